"""Linear regression with the ε-insensitive loss."""

from functools import partial
from typing import Any, Literal, Self, get_args

import numpy as np
from numpy.typing import ArrayLike
from sklearn.base import RegressorMixin
from svm_kernels.arrays import Floats
from svm_models import Model
from svm_models.files import one_of
from svm_solvers.linear import (
    SolverName,
    aiming_past,
    linear_regression,
    solve_linear,
    without_empty_columns,
)

from svm_estimators._base.estimator import all_or_nothing
from svm_estimators._base.inputs import row_weights
from svm_estimators._base.linear_machine import LINEAR_RULES, ConvergentLinearMachine, solve_alone
from svm_estimators._base.parameters import seed_from
from svm_estimators._base.validation import training_data

Loss = Literal["epsilon_insensitive", "squared_epsilon_insensitive"]


class LinearSVR(RegressorMixin, ConvergentLinearMachine):
    """Linear support vector regression, for any number of rows and features.

    Parameters
    ----------
    epsilon : float, default=0.0
        Errors up to this size, in the units of y, cost nothing.
    loss : {"epsilon_insensitive", "squared_epsilon_insensitive"}, default="epsilon_insensitive"

    The other parameters and the attributes are those of `LinearSVC`; `coef_` has shape
    (n_features,).

    Examples
    --------
    >>> LinearSVR(C=100).fit([[0], [1], [2]], [1, 3, 5]).predict([[3]]).round(3)
    array([7.])
    """

    _rules = LINEAR_RULES | {"loss": one_of(*get_args(Loss))}

    def __init__(
        self,
        *,
        epsilon: float = 0.0,
        tol: float = 1e-4,
        C: float = 1.0,
        loss: Loss = "epsilon_insensitive",
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        dual: bool | Literal["auto"] = "auto",
        verbose: int = 0,
        random_state: Any = None,
        max_iter: int = 1000,
        penalize_intercept: bool = True,
        solver: SolverName = "auto",
        warm_start: bool = False,
    ) -> None:
        self._keep_parameters(locals())

    @all_or_nothing
    def fit(self, X: Any, y: ArrayLike, sample_weight: ArrayLike | None = None) -> Self:
        """Fit the model. A row of weight k counts as k rows."""
        self._check_parameters()
        X, targets = training_data(self, X, y, numeric=True, as_given=True)
        X, columns = without_empty_columns(X)
        problem = linear_regression(
            self._design(X),
            targets,
            self.C * row_weights(sample_weight, len(targets)),
            self.epsilon,
            squared=self.loss == "squared_epsilon_insensitive",
            free_intercept=self._has_free_intercept,
        )
        seed = seed_from(self.random_state)
        stopping = aiming_past(self.tol, self.max_iter, problem.squared)
        solver = partial(solve_linear, problem, solver=self.solver, seed=seed)
        (solution,) = self._solve_all(problem.design, partial(solve_alone, solver, stopping))
        self._keep_weights(solution.weights[None], columns)
        return self

    def predict(self, X: Any) -> Floats:
        """Return the predicted value of each row."""
        return np.asarray(self._decide(X, Model.predictions))
