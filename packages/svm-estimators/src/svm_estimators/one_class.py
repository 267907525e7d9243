"""Novelty detection."""

from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import OutlierMixin
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import count_points
from svm_models import Model, frozen
from svm_solvers import Stopping, one_class
from svm_solvers.smo import ProgramBatch, Settings, Solutions, with_outliers_outside

from svm_estimators._base.estimator import all_or_nothing
from svm_estimators._base.inputs import row_weights
from svm_estimators._base.kernel_machine import KernelMachine
from svm_estimators._base.parameters import GammaOption, KernelOption


class OneClassSVM(OutlierMixin, KernelMachine):
    """A boundary round most of the training rows; rows outside it are novel.

    Parameters
    ----------
    nu : float, default=0.5
        About this share of the weight lies outside: the most isolated rows. At least this share
        is support vectors. New rows fall outside more often; `OneClassSVMCV` corrects for that.

    The other parameters and the attributes are those of `SVC`, for one machine. `offset_` is
    `-intercept_`.

    Examples
    --------
    >>> OneClassSVM(gamma=0.1).fit([[0], [1], [2], [3]]).predict([[1.5], [9]])
    array([ 1, -1])
    """

    def __init__(
        self,
        *,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: GammaOption = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        nu: float = 0.5,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Any, y: Any = None, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model; y is ignored. A row of weight k counts as k rows."""
        X, ones, stopping = self._begin(X, np.ones(count_points(X)))
        weights = row_weights(sample_weight, len(ones))
        rows = weights.nonzero()[0]
        program = one_class(len(rows), self.nu, weights[rows], rows)
        # All scores are proportional to Σβ, so a small sum needs a tolerance to match.
        stopping = replace(stopping, tol=self.tol * min(1.0, program.start.sum()))
        self._fit_per_target(X, weights, ProgramBatch.of([program]), stopping)
        return self

    def _finished(
        self, gram: Gram, batch: ProgramBatch, solutions: Solutions, stopping: Stopping
    ) -> Solutions:
        settings = Settings(self._cache_bytes, self.shrinking)
        return with_outliers_outside(gram, batch.joined, solutions, stopping, settings)

    @property
    def offset_(self) -> Floats:
        """The decision values are `score_samples` less this. Assigning it moves the boundary."""
        offset: Floats = frozen(-self.model_.intercepts)
        return offset

    @offset_.setter
    def offset_(self, offset: ArrayLike) -> None:
        self.intercept_ = -np.atleast_1d(offset)

    def decision_function(self, X: Any) -> Floats:
        """Return values that are positive inside the boundary and negative outside."""
        return np.asarray(self._decide(X, lambda _, values: values[:, 0]))

    def score_samples(self, X: Any) -> Floats:
        """Return the decision values without the intercept."""
        return np.asarray(self._decide(X, lambda model, values: values[:, 0] - model.intercepts))

    def predict(self, X: Any) -> Indices:
        """Return +1 inside the boundary and −1 outside."""
        return np.asarray(self._decide(X, Model.predictions))
