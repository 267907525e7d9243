"""A model whose decision values are weighted sums of kernel values against support vectors."""

import math
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, take_rows, weighted_row_sums
from svm_kernels.engine import (
    FUNCTION_COST,
    KernelExpansion,
    bounded_products,
    bounded_products_pay,
    require_finite,
    stored_products,
)
from svm_kernels.gram import KernelFunction, count_points
from svm_multiclass import Machines, OnePerTarget
from svm_runtime import cached_property, thread_count
from svm_runtime.cluster import Cluster, cluster_for

from svm_models.frozen import frozen
from svm_models.model import Model, widened
from svm_models.prediction.given_kernel import GivenKernel
from svm_models.prediction.linear_weights import LinearWeights

_BATCHES_PER_WORKER = 3  # at a time, so that neither all rows nor all values are held at once
_VALUES_PER_BATCH = 2**22  # of X, on a cluster


@dataclass(frozen=True, eq=False, kw_only=True)
class KernelModel(Model):
    """Machines that share one table of support vectors. The first prediction packs them.

    Attributes
    ----------
    support, n_support, weights : as in `svm_multiclass.Machines`. Only a classifier with
        one label for each row has more than one group of support vectors.
    vectors : dense or sparse, with a row for each support vector; empty for a `GivenKernel`.
    n_rows : the number of training rows.
    """

    kernel: Kernel | GivenKernel
    support: Indices
    n_support: Indices
    weights: Floats
    vectors: Matrix
    n_rows: int

    @classmethod
    def of(
        cls,
        kernel: Kernel | GivenKernel,
        machines: Machines,
        X: Any,
        n_threads: int = 1,
        **meaning: Any,
    ) -> Self:
        """Return the model of machines that were fitted on X. `meaning` are fields of `Model`."""
        is_given = isinstance(kernel, GivenKernel)
        return cls(
            kernel=kernel,
            support=machines.support,
            n_support=machines.n_support,
            weights=machines.weights,
            intercepts=machines.intercepts,
            vectors=np.empty((0, 0)) if is_given else take_rows(X, machines.support, n_threads),
            n_rows=count_points(X),
            **meaning,
        )

    @property
    def n_features(self) -> int:
        return self.n_rows if isinstance(self.kernel, GivenKernel) else int(self.vectors.shape[1])

    @property
    def function(self) -> KernelFunction | None:
        """The kernel, if it is a function of the user's."""
        return self.kernel.function if isinstance(self.kernel, GivenKernel) else None

    @property
    def is_linear(self) -> bool:
        """Whether it has `coef`."""
        return isinstance(self.kernel, Kernel) and self.kernel.definition.is_linear

    @cached_property
    def machines(self) -> Machines:
        """The machines, without their data."""
        scheme = OnePerTarget(len(self.weights)) if self.classes is None else self.classes.scheme
        return Machines(scheme, self.support, self.n_support, self.weights, self.intercepts)

    def weights_by_machine(self) -> Matrix:
        """Unpack the table of weights into one sparse row for each machine."""
        codes = np.repeat(np.arange(len(self.n_support)), self.n_support)
        problems = self.machines.scheme.problems(codes)
        parts = self.weights.ravel()[problems.cells], problems.rows, problems.starts
        return sparse.csr_array(parts, shape=(len(problems), len(codes)))

    @cached_property
    def coef(self) -> Matrix:
        """Under the linear kernel, each machine's w = Σ β x, of shape (machines, features)."""
        return frozen(weighted_row_sums(self.weights_by_machine(), self.vectors))

    def machine(self, number: int) -> Self:
        """It keeps only its own support vectors, those of a classifier's label 0 first."""
        weights = self.weights[number]
        sides = np.flatnonzero(weights < 0), np.flatnonzero(weights > 0)
        used = np.concatenate(sides)
        groups = [used] if self.classes is None else sides
        return replace(
            super().machine(number),
            support=self.support[used],
            n_support=np.array([len(group) for group in groups]),
            weights=weights[None, used],
            vectors=self.vectors[used] if self.vectors.shape[0] else self.vectors,
        )

    def matched(self, X: Matrix) -> tuple[Self, Matrix]:
        """Extra features count, since they add to a distance. Kernel values cannot be made up."""
        if isinstance(self.kernel, GivenKernel):  # Later columns are no support vectors.
            return self, X[:, : self.n_features]
        if X.shape[1] > self.n_features:
            return replace(self, vectors=widened(self.vectors, X.shape[1])), X
        return super().matched(X)

    # Predicting

    @cached_property
    def _predictor(self) -> KernelExpansion | LinearWeights | None:
        """The form that is fastest to evaluate. A `GivenKernel` needs none."""
        if isinstance(self.kernel, GivenKernel):
            return None
        is_compact = sparse.issparse(self.vectors) or len(self.intercepts) <= len(self.support)
        if self.is_linear and is_compact:
            return LinearWeights(self.coef)
        return KernelExpansion(self.kernel, self.vectors, self.weights, self.machines.bounds)

    def _batches(self, X: Any, n_jobs: int | None, for_labels: bool) -> Iterable[Floats]:
        if self.function is None and X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features, but the model has {self.n_features}.")
        n_rows = count_points(X)
        if len(self.intercepts) == 0:  # A classifier with one label has no machines.
            return [np.empty((n_rows, 0))]
        if isinstance(self._predictor, KernelExpansion):
            cost_per_row = self.vectors.size + FUNCTION_COST * len(self.support)
            if cluster := cluster_for(cost_per_row * n_rows):
                return self._batches_on(cluster, X, for_labels)
        step, n_threads = self.machines.rows_per_batch, thread_count(n_jobs)
        batches: Iterable[Matrix] = [X]
        if isinstance(self.kernel, GivenKernel) and self.function is not None:
            batches = self.kernel.batches(X, self.support, step)
        elif n_rows > step:
            batches = (X[rows] for rows in self.machines.batches(n_rows))
        return (self._values(rows, for_labels, n_threads) for rows in batches)

    def _batches_on(self, cluster: Cluster, X: Matrix, for_labels: bool) -> Iterator[Floats]:
        """Each worker gets the model once and packs it for itself. The rows go in batches."""
        with cluster:
            n_rows, at_once = X.shape[0], _BATCHES_PER_WORKER * len(cluster.workers())
            most_rows = 1 + _VALUES_PER_BATCH * n_rows // max(X.size, 1)
            step = min(most_rows, self.machines.rows_per_batch, math.ceil(n_rows / at_once))
            firsts, held = range(0, n_rows, step), cluster.hold(self)
            for k in range(0, len(firsts), at_once):
                batches = (X[first : first + step] for first in firsts[k : k + at_once])
                tasks = (partial(KernelModel._values, X=X, for_labels=for_labels) for X in batches)
                yield from cluster.map(tasks, held)

    def _values(self, X: Matrix, for_labels: bool, n_threads: int) -> Floats:
        """Return one batch's decision values. For a `GivenKernel`, X holds the kernel's values."""
        machines, predictor = self.machines, self._predictor
        if isinstance(predictor, LinearWeights):
            return require_finite(predictor.products(X, n_threads)) + self.intercepts
        if predictor is None:
            is_narrowed = isinstance(self.kernel, GivenKernel) and self.kernel.takes_blocks
            columns = np.arange(len(self.support)) if is_narrowed else self.support
            sums = stored_products(X, columns, self.weights, machines.bounds, n_threads)
            return machines.combine(sums)
        if not (for_labels and bounded_products_pay(predictor, X.shape[0])):
            return machines.combine(predictor.products(X, n_threads))
        # Float32 takes half the time. Rows that its error could sway are done again.
        sums, errors = bounded_products(predictor, X, n_threads)
        values = machines.combine(sums)
        close = np.flatnonzero(~machines.scheme.is_clear(values, errors))
        if len(close):
            values[close] = machines.combine(predictor.products(X[close], n_threads))
        return values
