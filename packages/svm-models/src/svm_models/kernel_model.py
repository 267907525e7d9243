"""A model whose decision values are weighted sums of kernel values against support vectors."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, take_rows
from svm_kernels.gram import KernelFunction, count_points
from svm_multiclass import Machines, OnePerTarget
from svm_runtime import cached_property, thread_count
from svm_runtime.cluster import cluster_for

from svm_models.frozen import frozen
from svm_models.model import Model, widened
from svm_models.prediction.function_values import TrainingPoints, function_values
from svm_models.prediction.on_cluster import values_on_cluster
from svm_models.prediction.predictors import (
    Predictor,
    StoredPredictor,
    built_in_predictor,
    linear_weights,
)


@dataclass(frozen=True, eq=False)
class GivenKernel:
    """A kernel whose values the user supplies: by a function, or, without one, as X itself.

    Attributes
    ----------
    points : what the function was fitted on.
    takes_blocks : whether the fit called it on parts of the points, so that prediction may too.
    cache_bytes : the room for its values.
    """

    function: KernelFunction | None = None
    points: Any = None
    takes_blocks: bool = False
    cache_bytes: float = 200 * 2**20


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

    @property
    def machines(self) -> Machines:
        """The machines, without their data."""
        scheme = OnePerTarget(len(self.weights)) if self.classes is None else self.classes.scheme
        return Machines(scheme, self.support, self.n_support, self.weights, self.intercepts)

    @cached_property
    def coef(self) -> Matrix:
        """Under the linear kernel, each machine's w, of shape (machines, features)."""
        return frozen(linear_weights(self.machines, self.vectors))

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

    @cached_property
    def _predictor(self) -> Predictor:
        if isinstance(self.kernel, Kernel):
            return built_in_predictor(self.machines, self.kernel, self.vectors)
        columns = np.arange(len(self.support)) if self.kernel.takes_blocks else self.support
        return StoredPredictor(self.machines, columns)

    def _batches(self, X: Any, n_jobs: int | None, for_labels: bool) -> Iterable[Floats]:
        if self.function is None and X.shape[1] != self.n_features:
            raise ValueError(f"X has {X.shape[1]} features, but the model has {self.n_features}.")
        if self.classes is not None and len(self.classes.labels) == 1:  # It has no machines.
            return [np.empty((count_points(X), 0))]
        predictor = self._predictor
        if cluster := cluster_for(predictor.cost_per_row * count_points(X)):
            return values_on_cluster(cluster, predictor, X, for_labels)
        values = predictor.values_for_labels if for_labels else predictor.values
        n_threads = thread_count(n_jobs)
        return (values(rows, n_threads) for rows in self._split(X, predictor.rows_per_batch))

    def _split(self, X: Any, step: int) -> Iterable[Matrix]:
        """Split X into batches. For a callable kernel, the batches are its values."""
        kernel = self.kernel
        if isinstance(kernel, GivenKernel) and kernel.function is not None:
            support = self.support if kernel.takes_blocks else None
            training = TrainingPoints(kernel.points, self.n_rows, support)
            return function_values(kernel.function, X, training, step, kernel.cache_bytes)
        if X.shape[0] <= step:
            return [X]
        return (X[first : first + step] for first in range(0, X.shape[0], step))
