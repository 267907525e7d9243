"""The L1 problem's primal and dual objective."""

import math
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import REORDER, compiled_with, inlined

from svm_solvers.linear.problem import LinearProblem
from svm_solvers.linear.terms import Terms

# This curvature keeps the step finite for a feature that no row in the margin has.
FLATTEST = 1e-12


class Point(NamedTuple):
    """Weights and dual variables, and what follows from them."""

    weights: Floats
    residuals: Floats
    curvatures: Floats  # the second derivative of each row's loss
    slopes: Floats  # Σ β x. A weight leaves 0 when its slope exceeds its penalty.
    feasible: Floats  # β, scaled down until the dual's constraints hold
    primal: float
    dual: float


def point_at(problem: LinearProblem, weights: Floats, beta: Floats | None = None) -> Point:
    """Evaluate both objectives. Without `beta`, it is the derivative of the loss."""
    design, terms = problem.design, problem.terms
    residuals, curvatures = terms.targets - design.times(weights), np.empty(design.n_rows)
    primal = primal_objective(terms, weights, residuals, curvatures)
    beta = curvatures * residuals if beta is None else beta
    slopes = feasible_slopes = design.combination(beta)
    if problem.free_intercept:  # Σβ must be 0.
        positive, negative = beta[beta > 0].sum(), -beta[beta < 0].sum()
        common = min(positive, negative)
        kept = np.where(beta > 0, common / positive, common / negative) if common else 0.0
        beta = beta * kept
        feasible_slopes = design.combination(beta)
    feasible = np.empty(len(beta))
    dual = _dual_objective(terms, beta, feasible_slopes, feasible)
    return Point(weights, residuals, curvatures, slopes, feasible, primal, dual)


@compiled_with(_nrt=False, fastmath=REORDER)
def primal_objective(terms: Terms, weights: Floats, residuals: Floats, curvatures: Floats) -> float:
    """Return the objective of weights that leave these residuals, and fill in `curvatures`."""
    total = 0.0
    for row in range(len(residuals)):
        residual, up, down = residuals[row], terms.up[row], terms.down[row]
        cost = up if residual > 0 else down
        total += cost * residual * residual
        curvatures[row] = 2 * cost
    for k in range(len(weights)):
        total += terms.penalty[k] * abs(weights[k])
    return total


@compiled_with(_nrt=False, fastmath=REORDER)
def _dual_objective(terms: Terms, beta: Floats, slopes: Floats, feasible: Floats) -> float:
    """The dual asks that no slope exceed its penalty."""
    steepest, total = 1.0, 0.0
    for k in range(len(slopes)):
        if not terms.penalty[k] * abs(slopes[k]) <= steepest:
            steepest = abs(slopes[k])
    for row in range(len(beta)):
        own = feasible[row] = beta[row] / steepest
        total += own * (terms.targets[row] - 0.5 * terms.dual_diagonal[row] * own)
    return total


@inlined
def shrunk(value: float, threshold: float) -> float:
    """Return the soft threshold: the value moved towards 0, but not past it."""
    return value - math.copysign(threshold, value) if abs(value) > threshold else 0.0
