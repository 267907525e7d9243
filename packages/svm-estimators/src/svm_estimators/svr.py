"""The two kernel regressors."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from svm_kernels.arrays import Floats, Indices
from svm_models import Model
from svm_solvers import Program, nu_regression, regression
from svm_solvers.smo import ProgramBatch

from svm_estimators._base.estimator import ManyTargetsMixin, all_or_nothing
from svm_estimators._base.inputs import row_weights
from svm_estimators._base.kernel_machine import KernelMachine
from svm_estimators._base.parameters import GammaOption, KernelOption


class KernelRegressor(ManyTargetsMixin, RegressorMixin, KernelMachine):
    """The base of `SVR` and `NuSVR`."""

    C: float

    def _program(self, targets: Floats, costs: Floats, rows: Indices) -> Program:
        raise NotImplementedError

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. A row of weight k counts as k rows.

        y may have a column for each of many targets, whose machines share their kernel values and
        one table of support vectors.
        """
        X, targets, stopping = self._begin(X, y, numeric=True)
        weights = row_weights(sample_weight, len(targets))
        rows = weights.nonzero()[0]
        columns = targets[rows].reshape(len(rows), -1).T
        batch = ProgramBatch.of([self._program(y, self.C * weights[rows], rows) for y in columns])
        self._fit_per_target(X, weights, batch, stopping)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the predicted value of each row; for many targets, a column for each."""
        return np.asarray(self._decide(X, Model.predictions))


class SVR(KernelRegressor):
    """Support vector regression: the flattest function, plus C times the errors beyond ε.

    Parameters
    ----------
    epsilon : float, default=0.1
        Errors up to this size, in the units of y, cost nothing.

    The other parameters and the attributes are those of `SVC`, with a machine for each target.

    Examples
    --------
    >>> SVR(kernel="linear", C=10, epsilon=0.5).fit([[0], [2]], [0, 5]).coef_
    array([[2.]])
    """

    def __init__(
        self,
        *,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: GammaOption = "scale",
        coef0: float = 0.0,
        tol: float = 1e-3,
        C: float = 1.0,
        epsilon: float = 0.1,
        shrinking: bool = True,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _program(self, targets: Floats, costs: Floats, rows: Indices) -> Program:
        return regression(targets, costs, self.epsilon, rows)


class NuSVR(KernelRegressor):
    """Support vector regression that finds its own ε.

    Parameters
    ----------
    nu : float, default=0.5
        At most this share of the weight lies outside the tube, and at least this share is support
        vectors.

    The other parameters and the attributes are those of `SVC`, with a machine for each target.

    Examples
    --------
    >>> NuSVR(kernel="linear", C=10).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(2)
    array([7.])
    """

    def __init__(
        self,
        *,
        nu: float = 0.5,
        C: float = 1.0,
        kernel: KernelOption = "rbf",
        degree: int = 3,
        gamma: GammaOption = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        tol: float = 1e-3,
        cache_size: float = 200,
        verbose: int = False,
        max_iter: int = -1,
        n_jobs: int | None = None,
        max_time: float | None = None,
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    def _program(self, targets: Floats, costs: Floats, rows: Indices) -> Program:
        return nu_regression(targets, costs, self.nu, rows)
