"""The primal and the dual objective of `svm_solvers.linear.problem`, for compiled loops."""

from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_kernels.runtime import REORDER, compiled_with

from svm_solvers.linear import normal_equations, rows
from svm_solvers.linear.rows import Rows, combine, multiply

# For the loops that call anything here, in `rows` or in `normal_equations`.
compiled_with_terms = compiled_with(
    __file__, rows.__file__, normal_equations.__file__, fastmath=REORDER
)


class Terms(NamedTuple):
    """A `LinearProblem` without its data."""

    targets: Floats
    up: Floats
    down: Floats
    dual_diagonal: Floats  # added to the dual's Hessian: 1 / 2C for a squared loss, else 0
    penalty: Floats  # 1 for each weight that is penalised, else 0
    epsilon: float
    squared: bool


@compiled_with_terms
def total_loss(terms: Terms, residuals: Floats) -> float:
    """Return the sum of the rows' losses."""
    total = 0.0
    for row in range(len(residuals)):
        over = max(residuals[row] - terms.epsilon, 0.0)
        under = max(-residuals[row] - terms.epsilon, 0.0)
        loss = terms.up[row] * over + terms.down[row] * under
        total += loss * (over + under) if terms.squared else loss
    return total


@compiled_with_terms
def balanced(terms: Terms, beta: Floats) -> Floats:
    """A free intercept needs Σβ = 0: scale down the β of the sign whose sum is larger."""
    if terms.penalty[-1]:
        return beta
    up = down = 0.0
    for row in range(len(beta)):
        up, down = up + max(beta[row], 0.0), down + max(-beta[row], 0.0)
    common, scaled = min(up, down), np.empty(len(beta))
    keep_up, keep_down = (common / up, common / down) if common else (0.0, 0.0)
    for row in range(len(beta)):
        scaled[row] = beta[row] * (keep_up if beta[row] > 0 else keep_down)
    return scaled


@compiled_with_terms
def separable_dual(terms: Terms, beta: Floats) -> float:
    """Return the dual objective without its term in Σ β x."""
    total = 0.0
    for row in range(len(beta)):
        slope = terms.targets[row] - 0.5 * terms.dual_diagonal[row] * beta[row]
        total += beta[row] * slope - terms.epsilon * abs(beta[row])
    return total


@compiled_with_terms
def objectives(
    data: Rows, terms: Terms, weights: Floats, residuals: Floats, beta: Floats, dual_weights: Floats
) -> tuple[float, float]:
    """Return the primal objective of the weights, and the dual of a β within its bounds.

    `dual_weights` becomes Σ β x of the `balanced` β.
    """
    beta = balanced(terms, beta)
    combine(data, beta, dual_weights)
    norm = dual_norm = 0.0
    for k in range(len(weights)):
        norm += terms.penalty[k] * weights[k] * weights[k]
        dual_norm += terms.penalty[k] * dual_weights[k] * dual_weights[k]
    return 0.5 * norm + total_loss(terms, residuals), separable_dual(terms, beta) - 0.5 * dual_norm


@compiled_with_terms
def fill_residuals(data: Rows, terms: Terms, weights: Floats, residuals: Floats) -> None:
    """Set them to each row's target − x·w."""
    multiply(data, weights, residuals)
    for row in range(len(residuals)):
        residuals[row] = terms.targets[row] - residuals[row]
