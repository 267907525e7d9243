"""The objectives of a linear classifier f(x) = w·x + b, written as plainly as possible.

They judge the solvers and share no code with them. Labels are −1 and +1, and C is a number or one
cost per row. With `penalize_intercept`, b counts as the weight of a feature that is always 1.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Matrix, as_matrix

from svm_solvers.labels import as_costs, as_signs
from svm_solvers.losses import hinge, squared_hinge

Loss = Callable[[ArrayLike], Floats]


def slacks(X: Matrix, y: ArrayLike, w: ArrayLike, b: float = 0.0) -> Floats:
    """How far each row falls short of its margin."""
    return hinge(_margins(X, y, w, b))


def primal_objective(
    X: Matrix,
    y: ArrayLike,
    w: ArrayLike,
    b: float,
    C: ArrayLike,
    *,
    loss: Loss = hinge,
    penalize_intercept: bool = False,
) -> float:
    """½‖w‖² + Σ C × loss(margin).

    >>> primal_objective([[1, 1], [3, 3]], [-1, 1], [0.5, 0.5], -2.0, C=1.0)
    0.25
    """
    losses = loss(_margins(X, y, w, b))
    costs = np.where(losses > 0, as_costs(C, len(losses)), 0.0)  # ∞ × 0 is 0 here.
    return float(0.5 * (np.square(w).sum() + penalize_intercept * b * b) + (costs * losses).sum())


def regularised_risk(
    X: Matrix,
    y: ArrayLike,
    w: ArrayLike,
    b: float,
    regularisation: float,
    *,
    loss: Loss = hinge,
    penalize_intercept: bool = False,
) -> float:
    """λ/2 ‖w‖² + the mean loss, which is λ × the primal objective at C = 1 / (λn)."""
    penalty = np.square(w).sum() + penalize_intercept * b * b
    return float(0.5 * regularisation * penalty + loss(_margins(X, y, w, b)).mean())


def dual_objective(
    X: Matrix,
    y: ArrayLike,
    alpha: ArrayLike,
    C: ArrayLike = np.inf,
    *,
    loss: Loss = hinge,
    penalize_intercept: bool = False,
) -> float:
    """Σα − ½‖Σ α y x‖², less Σ α² / 4C for the squared hinge.

    For feasible multipliers it is at most any primal objective.

    >>> dual_objective([[1, 1], [3, 3]], [-1, 1], [0.25, 0.25])
    0.25
    """
    if loss not in (hinge, squared_hinge):
        raise ValueError("Only the hinge and the squared hinge have this dual.")
    multipliers = np.asarray(alpha, np.float64)
    beta = multipliers * as_signs(y)
    value = multipliers.sum() - 0.5 * np.square(beta @ as_matrix(X)).sum()
    value -= 0.5 * penalize_intercept * beta.sum() ** 2
    if loss is squared_hinge:
        used = multipliers > 0
        value -= (multipliers[used] ** 2 / (4 * as_costs(C, len(beta))[used])).sum()
    return float(value)


def duality_gap(
    X: Matrix,
    y: ArrayLike,
    w: ArrayLike,
    b: float,
    alpha: ArrayLike,
    C: ArrayLike,
    *,
    loss: Loss = hinge,
    penalize_intercept: bool = False,
) -> float:
    """The primal objective minus the dual: a bound on how far each is from the optimum."""
    primal = primal_objective(X, y, w, b, C, loss=loss, penalize_intercept=penalize_intercept)
    return primal - dual_objective(X, y, alpha, C, loss=loss, penalize_intercept=penalize_intercept)


def _margins(X: Matrix, y: ArrayLike, w: ArrayLike, b: float) -> Floats:
    margins: Floats = as_signs(y) * (as_matrix(X) @ np.asarray(w, np.float64) + b)
    return margins
