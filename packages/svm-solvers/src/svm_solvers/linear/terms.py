"""The primal and the dual objective of `svm_solvers.linear.problem`, for compiled loops."""

from typing import NamedTuple

from svm_kernels.arrays import Floats
from svm_runtime import inlined_sum

from svm_solvers.linear.design.products import Products, combine, multiply


class Terms(NamedTuple):
    """A `LinearProblem` without its data."""

    targets: Floats
    up: Floats
    down: Floats
    dual_diagonal: Floats  # added to the dual's Hessian: 1 / 2C for a squared loss, else 0
    penalty: Floats  # 1 for each weight that is penalised, else 0
    epsilon: float
    squared: bool


@inlined_sum
def fill_residuals(products: Products, terms: Terms, weights: Floats, residuals: Floats) -> None:
    """Set them to each row's target − x·w."""
    multiply(products, weights, residuals)
    for row in range(len(residuals)):
        residuals[row] = terms.targets[row] - residuals[row]


@inlined_sum
def objectives(
    products: Products,
    terms: Terms,
    weights: Floats,
    residuals: Floats,
    beta: Floats,
    dual_weights: Floats,
) -> tuple[float, float]:
    """Return the primal objective of the weights, and the dual of a β within its bounds.

    A free intercept needs Σβ = 0, so then the β of the sign whose sum is larger are scaled down.
    `residuals` is overwritten with that feasible β, and `dual_weights` with its Σ β x.
    """
    targets, ups, downs, dual_diagonal, penalty, epsilon, squared = terms
    positive = negative = primal = dual = 0.0
    if penalty[len(penalty) - 1] == 0:
        for row in range(len(beta)):
            positive += beta[row] if beta[row] > 0 else 0.0
            negative -= beta[row] if beta[row] < 0 else 0.0
    keep_positive = negative / positive if positive > negative else 1.0
    keep_negative = positive / negative if negative > positive else 1.0

    for row in range(len(beta)):
        residual, up, down = residuals[row], ups[row], downs[row]
        excess = abs(residual) - epsilon
        excess = 0.0 if excess < 0 else excess
        primal += (up if residual > 0 else down) * excess * (excess if squared else 1.0)
        own = beta[row] * (keep_positive if beta[row] > 0 else keep_negative)
        residuals[row] = own
        dual += own * (targets[row] - 0.5 * dual_diagonal[row] * own) - epsilon * abs(own)

    combine(products, residuals, dual_weights)
    for k in range(len(weights)):
        primal += 0.5 * penalty[k] * weights[k] * weights[k]
        dual -= 0.5 * penalty[k] * dual_weights[k] * dual_weights[k]
    return primal, dual
