"""A proximal Newton step (after Yuan, Ho and Lin 2012).

It takes the features that are in use or want to be, and minimises the loss's quadratic model over
them, ½ ΔᵀHΔ − slopesᵀΔ + ‖w + Δ‖₁. Over few features H is a small matrix, so the many sweeps that
correlated features need never touch the data. Over many, `matrix_free` does without it.

On narrow data (a9a and cod-rna), a fit without the matrix takes three to five times as long, and
one by coordinate descent alone 2.6 to 37 times.
"""

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_runtime import REORDER, compiled_loop, compiled_with

from svm_solvers.linear.design.normal_equations import factorise, solution_of
from svm_solvers.linear.l1.matrix_free import MatrixFreeModel
from svm_solvers.linear.l1.objective import FLATTEST, Point, primal_objective, shrunk
from svm_solvers.linear.problem import LinearProblem
from svm_solvers.linear.terms import Terms

_FIRST_FEATURES = 128  # so that narrow data has all its features from the start
_SWEEP_WORK = 500_000  # multiplications; after these, a factorisation does better
_FACTORISING_WORK = 50_000_000  # Then the model had better be brought up to date.
_SHORTEST_STEP, _LENGTH_ACCURACY = 1e-12, 1e-3


def newton_step(problem: LinearProblem, point: Point, gap: float) -> Floats:
    """Return better weights. The smaller the relative gap, the more exactly the model is solved."""
    design, penalty, weights = problem.design, problem.terms.penalty, point.weights
    chosen = _choose_features(weights, point.slopes, penalty)
    if design.is_narrow:
        half = design.outer_products(point.curvatures)[np.ix_(chosen, chosen)]
        hessian, new = half + np.tril(half, -1).T, weights.copy()
        new[chosen] = _minimum(hessian, point.slopes[chosen], penalty[chosen], weights[chosen])
    else:
        new = MatrixFreeModel(problem, point).minimum(chosen, accuracy=min(0.1, gap**0.5))

    direction = new - weights
    moves, spare = design.times(direction), np.empty(design.n_rows)

    def is_no_worse(length: float) -> bool:
        trial, residuals = weights + length * direction, point.residuals - length * moves
        primal = primal_objective(problem.terms, trial, residuals, spare)
        return primal <= point.primal * (1 + 1e-15)

    if is_no_worse(1.0):
        return new
    short, long = _bracket_minimum(problem.terms, weights, direction, point.residuals, moves)
    if short == 0:
        return weights
    # A step that ends short of the minimum leaves rows just outside the margin, where they block
    # the next one. The long one takes them in.
    return weights + (long if is_no_worse(long) else short) * direction


def _choose_features(weights: Floats, slopes: Floats, penalty: Floats) -> Indices:
    """The features in use, as many again of the worst violators, and last the intercept."""
    is_chosen = weights != 0
    is_chosen[-1] = True
    violators = np.flatnonzero((np.abs(slopes) > penalty) & ~is_chosen)
    ranks = np.argsort(-np.abs(slopes[violators]), kind="stable")
    is_chosen[violators[ranks[: np.count_nonzero(is_chosen) + _FIRST_FEATURES]]] = True
    return np.flatnonzero(is_chosen)


def _minimum(hessian: Floats, slopes: Floats, penalty: Floats, weights: Floats) -> Floats:
    """Return the weights that minimise the model."""
    diagonal = hessian.diagonal()
    np.fill_diagonal(hessian, diagonal + FLATTEST * (diagonal + (diagonal == 0)))
    _sweep(hessian, slopes, penalty, weights, max(10, _SWEEP_WORK // hessian.size))
    # With the signs settled the model is a plain quadratic: solve it, up to the first sign change.
    for _ in range(max(1, min(len(weights), _FACTORISING_WORK // len(weights) ** 3))):
        used = np.flatnonzero(weights)
        if not len(used):
            break
        factor = factorise(hessian[np.ix_(used, used)], np.zeros(len(used)))
        step = solution_of(factor, (slopes - penalty * np.sign(weights))[used])
        crossings = np.where(step * weights[used] < 0, -weights[used] / step, np.inf)
        length = min(1.0, crossings.min())
        weights[used] = np.where(crossings == length, 0.0, weights[used] + length * step)
        slopes -= length * np.einsum("i,ij", step, hessian[used])
        if length == 1.0:
            break
    return weights


@compiled_with(_nrt=False, fastmath=REORDER)
def _bracket_minimum(
    terms: Terms, weights: Floats, direction: Floats, residuals: Floats, moves: Floats
) -> tuple[float, float]:
    """Return two close lengths between which the objective stops falling, by bisection."""
    short, long = 0.0, 1.0
    while long - short > _LENGTH_ACCURACY * short and long > _SHORTEST_STEP:
        length, slope = (short + long) / 2, 0.0
        for row in range(len(moves)):
            residual, up, down = residuals[row], terms.up[row], terms.down[row]
            residual -= length * moves[row]
            slope -= 2 * (up if residual > 0 else down) * residual * moves[row]
        for k in range(len(weights)):
            sign = 1.0 if weights[k] + length * direction[k] > 0 else -1.0
            slope += terms.penalty[k] * sign * direction[k]
        short, long = (length, long) if slope < 0 else (short, length)
    return short, long


@compiled_loop
def _sweep(hessian: Floats, slopes: Floats, penalty: Floats, weights: Floats, limit: int) -> None:
    first_gain = 0.0
    for _ in range(limit):
        gain = 0.0
        for j in range(len(weights)):
            raw = weights[j] * hessian[j, j] + slopes[j]
            change = shrunk(raw, penalty[j]) / hessian[j, j] - weights[j]
            if change != 0:
                weights[j] += change
                gain += hessian[j, j] * change * change
                for k in range(len(weights)):
                    slopes[k] -= change * hessian[j, k]
        first_gain = max(first_gain, gain)
        if gain <= 1e-6 * first_gain:
            break
