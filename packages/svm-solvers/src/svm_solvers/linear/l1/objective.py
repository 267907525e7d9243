"""The L1 problem's primal and dual objective."""

from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_kernels.runtime import inlined

from svm_solvers.linear.problem import LinearProblem

# This curvature keeps the step finite for a feature that no row in the margin has.
FLATTEST = 1e-12


class Point(NamedTuple):
    """Weights and dual variables, and what follows from them."""

    weights: Floats
    residuals: Floats
    slopes: Floats  # Σ β x. A weight leaves 0 when its slope exceeds its penalty.
    feasible: Floats  # β, scaled down until the dual's constraints hold
    primal: float
    dual: float


@inlined
def shrunk(value: float, threshold: float) -> float:
    """Return the soft threshold: the value moved towards 0, but not past it."""
    return (
        value - threshold if value > threshold else value + threshold if value < -threshold else 0.0
    )


def curvatures_at(problem: LinearProblem, residuals: Floats) -> Floats:
    """Return the second derivative of each row's loss."""
    return 2 * np.where(residuals > 0, problem.up, problem.down)


def primal_at(problem: LinearProblem, weights: Floats, residuals: Floats) -> float:
    """Return the objective of weights that leave these residuals."""
    loss = 0.5 * (curvatures_at(problem, residuals) * residuals * residuals).sum()
    return float((problem.terms.penalty * np.abs(weights)).sum() + loss)


def point_at(problem: LinearProblem, weights: Floats, beta: Floats | None = None) -> Point:
    """Evaluate both objectives. Without `beta`, it is the derivative of the loss."""
    design, terms = problem.design, problem.terms
    residuals = terms.targets - design.times(weights)
    beta = curvatures_at(problem, residuals) * residuals if beta is None else beta
    slopes = feasible_slopes = design.combination(beta)
    if problem.free_intercept:  # Σβ must be 0.
        positive, negative = beta[beta > 0].sum(), -beta[beta < 0].sum()
        common = min(positive, negative)
        beta = beta * (np.where(beta > 0, common / positive, common / negative) if common else 0.0)
        feasible_slopes = design.combination(beta)
    beta = beta / max(1.0, np.abs(terms.penalty * feasible_slopes).max())
    dual = float((beta * (terms.targets - 0.5 * terms.dual_diagonal * beta)).sum())
    return Point(weights, residuals, slopes, beta, primal_at(problem, weights, residuals), dual)
