"""Machines with intercepts, what their values mean, and the linear kind of them."""

from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats, Matrix
from svm_multiclass import OneVsOne
from svm_runtime import cached_property

from svm_models.classes import Classes
from svm_models.frozen import FrozenValue
from svm_models.prediction.linear_weights import LinearWeights


@dataclass(frozen=True, eq=False)
class LibsvmFacts(FrozenValue):
    """What a file of LIBSVM or LIBLINEAR says beyond the machines.

    Attributes
    ----------
    zero_based : whether the first column is the feature that the file gives the index 0.
    laplace_scale, density_marks : what `svm-train -b 1` adds to a regressor and to a detector.
    """

    zero_based: bool = False
    laplace_scale: float | None = None
    density_marks: Floats | None = None


@dataclass(frozen=True, eq=False, kw_only=True)
class Model(FrozenValue, ABC):
    """A fitted classifier, novelty detector or regressor. Any number of threads may use it.

    X is an array or a CSR matrix of finite numbers, or whatever a callable kernel takes. `n_jobs`
    counts threads as for the estimators. A row gives the same bits alone as in a batch.

    Attributes
    ----------
    intercepts : one for each machine.
    classes : None for a detector or a regressor.
    """

    intercepts: Floats
    classes: Classes | None = None
    is_detector: bool = False
    libsvm: LibsvmFacts | None = None

    @property
    @abstractmethod
    def n_features(self) -> int:
        """The number of columns of X."""

    @abstractmethod
    def _batches(self, X: Any, n_jobs: int | None, for_labels: bool) -> Iterable[Floats]:
        """Return the decision values of consecutive batches of rows."""

    def read_decisions(
        self,
        X: Any,
        read: Callable[[Floats], Any],
        n_jobs: int | None = None,
        for_labels: bool = False,
    ) -> Any:
        """Return `read` of the decision values, which for many classes are too many to hold.

        With `for_labels`, the values need only pick the same classes, which can be quicker.
        """
        results = [read(values) for values in self._batches(X, n_jobs, for_labels)]
        return results[0] if len(results) == 1 else np.concatenate(results)

    def decisions(self, X: Any, n_jobs: int | None = None) -> Floats:
        """Return the decision values, of shape (rows, machines)."""
        values: Floats = self.read_decisions(X, np.asarray, n_jobs)
        return values

    def predict(self, X: Any, n_jobs: int | None = None) -> NDArray[Any]:
        """Return each row's label, or its value, or for a detector +1 inside and −1 outside.

        A model of many targets returns a column for each.
        """
        for_labels = self.classes is not None
        return np.asarray(self.read_decisions(X, self.predictions, n_jobs, for_labels))

    def predictions(self, decisions: Floats) -> NDArray[Any]:
        """Return what `predict` makes of these decision values."""
        if self.classes is not None:
            return self.classes.predictions(decisions)
        if self.is_detector:
            return np.where(decisions[:, 0] > 0, 1, -1)
        return decisions[:, 0] if decisions.shape[1] == 1 else decisions

    def with_sigmoids(self, sigmoids: Floats | None) -> Self:
        """Return the same classifier with other probabilities, or with none."""
        assert self.classes is not None
        return replace(self, classes=replace(self.classes, sigmoids=sigmoids))

    def machine(self, number: int) -> Self:
        """Return one machine of a model that is not one-vs-one. Its labels, if any, are 0 and 1."""
        classes = None if self.classes is None else Classes(np.arange(2), OneVsOne(2))
        return replace(self, classes=classes, intercepts=self.intercepts[[number]])

    def matched(self, X: Matrix) -> tuple[Self, Matrix]:
        """Return a model and rows of one width, as LIBSVM does: what either lacks is zero."""
        if X.shape[1] == self.n_features:
            return self, X
        return self, widened(X[:, : self.n_features], self.n_features)


@dataclass(frozen=True, eq=False, kw_only=True)
class LinearModel(Model):
    """A linear model, which holds no training rows.

    Attributes
    ----------
    coef : dense or sparse, of shape (machines, features).
    """

    coef: Matrix

    @property
    def n_features(self) -> int:
        return int(self.coef.shape[1])

    def machine(self, number: int) -> Self:
        return replace(super().machine(number), coef=self.coef[[number]])

    @cached_property
    def _weights(self) -> LinearWeights:
        return LinearWeights(self.coef)

    def _batches(self, X: Matrix, n_jobs: int | None, for_labels: bool) -> Iterable[Floats]:
        values = self._weights.products(X, n_jobs)
        values += self.intercepts
        return [values]


def widened(matrix: Matrix, width: int) -> Matrix:
    """Add empty columns."""
    rows = sparse.csr_array(matrix)
    return sparse.csr_array((rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], width))
