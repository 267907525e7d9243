"""Judge fitted linear classifiers: their objective, and a lower bound on the best one possible.

With zᵢ = yᵢ(xᵢ, 1), `LinearSVC` minimises ½‖w‖² + C Σ max(0, 1 − zᵢ·w), or the same with the loss
squared. Any α ≥ 0 proves that the minimum is at least Σα − ½‖Zᵀα‖² − ½ r‖α‖², where the hinge has
r = 0 and α ≤ C, and the squared hinge has r = 1 / 2C. A poor α can only weaken the bound, so the
claim holds whatever the two solvers below do.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import optimize, sparse
from threadpoolctl import threadpool_limits

Floats = NDArray[np.float64]

_WIDEST_NORMAL_EQUATIONS = 500
_NEAR_THE_MARGIN = 1.05
_MOST_CLASSES_SOLVED_AGAIN = 20
_MAX_NEWTON_STEPS, _MAX_RESTARTS = 200, 10


@dataclass(frozen=True)
class _Dual:
    Z: Any
    ridge: float
    upper: float

    def value_and_gradient(self, alpha: Floats) -> tuple[float, Floats]:
        """The negated bound, which is to be minimised."""
        curved = self.Z @ (self.Z.T @ alpha) + self.ridge * alpha
        return float(alpha @ curved / 2 - alpha.sum()), curved - 1

    def bound(self, alpha: Floats) -> float:
        return -self.value_and_gradient(alpha.clip(0, self.upper))[0]


def objective(model: Any, X: Any, y: NDArray[Any]) -> float:
    """Compute any linear model's objective, summed over its machines."""
    coef = np.atleast_2d(model.coef_).astype(np.float64)
    weights = np.column_stack([coef, np.broadcast_to(model.intercept_, len(coef))])
    values = X @ coef.T + model.intercept_
    is_l1 = getattr(model, "penalty", "l2") == "l1"
    penalty = np.abs(weights).sum() if is_l1 else np.square(weights).sum() / 2
    if not hasattr(model, "classes_"):
        slacks = np.abs(values[:, 0] - y) - model.epsilon
    else:
        is_own = (y[:, None] == model.classes_)[:, -len(coef) :]
        if model.multi_class == "crammer_singer":
            slacks = (values + ~is_own).max(axis=1) - values[is_own]
            return float(penalty + model.C * slacks.sum())
        slacks = 1 - np.where(is_own, values, -values)
    power = 2 if "squared" in model.loss else 1
    return float(penalty + model.C * (slacks.clip(0) ** power).sum())


def prove_linear_fits(models: Mapping[str, Any], X: Any, y: Any) -> dict[str, dict[str, float]]:
    """Return each objective, and for classifiers the most by which it exceeds the optimum."""
    objectives = {name: objective(model, X, y) for name, model in models.items()}
    best = models[min(objectives, key=objectives.__getitem__)]
    if not hasattr(best, "classes_"):
        return {name: {"objective": value} for name, value in objectives.items()}
    if best.loss == "squared_hinge" and len(best.classes_) > _MOST_CLASSES_SOLVED_AGAIN:
        bound = max(objectives[name] - _gradient_gap(models[name], X, y) for name in models)
    else:
        bound = sum(_dual_bound(best, machine, X, y) for machine in range(len(best.coef_)))
    return {
        name: {"objective": value, "above_optimum": value / bound - 1 if bound > 0 else np.inf}
        for name, value in objectives.items()
    }


def _gradient_gap(model: Any, X: Any, y: NDArray[Any]) -> float:
    """The objective's curvature is at least 1, so it is at most ½‖gradient‖² above its minimum."""
    rows = np.column_stack([X, np.ones(len(y))])
    signs = np.where(y[:, None] == model.classes_, 1.0, -1.0)
    weights = np.column_stack([model.coef_, model.intercept_]).astype(np.float64)
    slacks = (1 - signs * (rows @ weights.T)).clip(0)
    return float(np.square(weights - 2 * model.C * (signs * slacks).T @ rows).sum() / 2)


def _dual_bound(model: Any, machine: int, X: Any, y: NDArray[Any]) -> float:
    """Solve the dual of one of a one-vs-rest model's machines."""
    C, positive = model.C, model.classes_[machine - len(model.coef_)]
    # At the optimum α = 2C × slack, and no squared slack exceeds n, which w = 0 would cost.
    ridge, upper = (0.0, C) if model.loss == "hinge" else (1 / (2 * C), 2 * C * len(y) ** 0.5)
    rows = sparse.hstack([sparse.csr_array(X), np.ones((len(y), 1))], format="csr")
    Z = sparse.diags_array(np.where(y == positive, 1.0, -1.0)) @ rows
    if Z.shape[1] <= _WIDEST_NORMAL_EQUATIONS:
        return _interior_point_bound(_Dual(Z.toarray(), ridge, upper), C)
    # Rows well outside the model's margin keep α = 0.
    near = Z[Z @ np.append(model.coef_[machine], model.intercept_[machine]) < _NEAR_THE_MARGIN]
    with threadpool_limits(1):  # Its vectors are too short for threads to pay.
        return _quasi_newton_bound(_Dual(near[:, np.unique(near.indices)], ridge, upper))


def _interior_point_bound(dual: _Dual, C: float) -> float:
    """Follow the central path, solving each Newton system in the space of the features."""
    Z, n = dual.Z, len(dual.Z)
    alpha = np.full(n, C / 2)
    room, below, above = dual.upper - alpha, np.ones(n), alpha / (dual.upper - alpha)
    best, length = 0.0, 0.0
    for _ in range(_MAX_NEWTON_STEPS):
        slackness = alpha @ below + room @ above
        if slackness < 1e-9 * best:
            break
        target = (0.1 if length > 0.5 else 0.5) * slackness / (2 * n)
        diagonal = dual.ridge + below / alpha + above / room
        push = (target / alpha - target / room - dual.value_and_gradient(alpha)[1]) / diagonal
        scaled = Z / np.sqrt(diagonal)[:, None]
        normal = np.eye(Z.shape[1]) + scaled.T @ scaled
        step = push - Z @ np.linalg.solve(normal, Z.T @ push) / diagonal
        below_change = (target - below * step) / alpha - below
        above_change = (target + above * step) / room - above
        point = np.array([alpha, room, below, above])
        change = np.array([step, -step, below_change, above_change])
        length = 0.99 / max(0.99, (-change / point).max())
        alpha, room, below, above = point + length * change
        best = max(best, dual.bound(alpha))
    return best


def _quasi_newton_bound(dual: _Dual) -> float:
    """Run L-BFGS-B, which can stall on its way out of a corner, until a restart gains nothing."""
    alpha, best = np.zeros(dual.Z.shape[0]), 0.0
    for _ in range(_MAX_RESTARTS):
        alpha = optimize.minimize(
            dual.value_and_gradient,
            alpha,
            jac=True,
            method="L-BFGS-B",
            bounds=optimize.Bounds(0, dual.upper),
            options={"ftol": 1e-10, "gtol": 1e-7, "maxiter": 1000},
        ).x
        earlier, best = best, dual.bound(alpha)
        if best <= earlier * (1 + 1e-7):
            break
    return best
