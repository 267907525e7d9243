"""The L1 penalty with the squared hinge: minimise ‖w‖₁ + Σ C × max(0, 1 − y f)².

Each iteration takes the features that are in use or want to be, builds the loss's quadratic model
over them, and minimises that by coordinate descent (after Yuan, Ho and Lin 2012). Over few features
the model is a small dense matrix, so the many sweeps that correlated features need never touch the
data. Over many, `l1_columns` does without the matrix.
"""

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import compiled, single_threaded_blas

from svm_solvers.linear.design import Design
from svm_solvers.linear.l1_columns import Quadratic, minimum_by_columns
from svm_solvers.linear.normal_equations import factorise, solve_in_place
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Monitor
from svm_solvers.linear.terms import balanced, separable_dual, total_loss
from svm_solvers.stopping import Stopping

_FACTORISE_UP_TO = 30  # passes over the chosen columns
_FIRST_FEATURES = 128  # so that narrow data has all its features from the start
_SWEEP_WORK = 5_000_000  # multiplications; after these, a factorisation does better


def l1_coordinate_descent(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None
) -> LinearSolution:
    """Solve a squared-hinge problem with ‖w‖₁ in place of ½‖w‖²."""
    if not problem.squared or problem.epsilon:
        raise ValueError("The L1 penalty goes with the squared hinge only.")
    design, terms, monitor = problem.design, problem.terms, Monitor(stopping, patience=5)
    penalty = terms.penalty
    weights = np.zeros(design.size) if start is None else start.weights.copy()
    n_iter = 0
    with single_threaded_blas(), np.errstate(all="ignore"):
        while True:
            residuals = problem.targets - design.times(weights)
            curvatures = 2 * np.where(residuals > 0, problem.up, problem.down)
            beta = curvatures * residuals
            # The dual asks that no |Σ β x| exceed its feature's penalty.
            feasible = balanced(terms, beta)
            feasible = feasible / max(1.0, np.abs(penalty * design.combination(feasible)).max())
            primal = float(penalty @ np.abs(weights)) + total_loss(terms, residuals)
            objectives = primal, separable_dual(terms, feasible)
            if solution := monitor.check(weights, feasible, objectives, n_iter):
                return solution
            n_iter += 1

            slopes = design.combination(beta)
            chosen = _choose_features(weights, slopes, penalty)
            part = Design(design.X[:, chosen[:-1]], design.bias)
            model = Quadratic(part, curvatures, slopes[chosen], penalty[chosen], weights[chosen])
            direction = np.zeros(design.size)
            if part.passes_per_factorisation <= _FACTORISE_UP_TO:
                direction[chosen] = _minimum_by_matrix(model)
            else:
                accuracy = min(0.1, monitor.relative_gap**0.5)
                direction[chosen] = minimum_by_columns(model, accuracy)
            moves, length = design.times(direction), 1.0
            while length > 1e-12 and (
                penalty @ np.abs(weights + length * direction)
                + total_loss(terms, residuals - length * moves)
                > primal * (1 + 1e-15)
            ):
                length /= 2
            weights += length * direction


def _choose_features(weights: Floats, slopes: Floats, penalty: Floats) -> Indices:
    """The features in use, as many again of the worst violators, and last the intercept."""
    is_chosen = weights != 0
    is_chosen[[0, -1]] = True  # A design needs a feature, even where only the intercept moves.
    violators = np.flatnonzero((np.abs(slopes) > penalty) & ~is_chosen)
    ranks = np.argsort(-np.abs(slopes[violators]), kind="stable")
    is_chosen[violators[ranks[: np.count_nonzero(is_chosen) + _FIRST_FEATURES]]] = True
    return np.flatnonzero(is_chosen)


def _minimum_by_matrix(model: Quadratic) -> Floats:
    """Return the change Δ that minimises the model, from its Hessian."""
    design, curvatures, slopes, penalty, weights = model
    half = design.outer_products(curvatures)
    hessian = half + np.tril(half, -1).T
    # The ridge keeps the step finite for a feature that no row in the margin has.
    diagonal = hessian.diagonal()
    np.fill_diagonal(hessian, diagonal + (1e-12 * diagonal + 1e-12 * (diagonal == 0)))
    new = weights.copy()
    _sweep(hessian, slopes, penalty, new, max(10, _SWEEP_WORK // hessian.size))
    # With the signs settled the model is a plain quadratic: solve it, up to the first sign change.
    for _ in range(max(1, min(len(new), 10 * _SWEEP_WORK // len(new) ** 3))):
        used = np.flatnonzero(new)
        if not len(used):
            break
        step = (slopes - penalty * np.sign(new))[used]
        solve_in_place(factorise(hessian[np.ix_(used, used)], np.zeros(len(used))), step)
        crossings = np.where(step * new[used] < 0, -new[used] / step, np.inf)
        length = min(1.0, crossings.min())
        new[used] = np.where(crossings == length, 0.0, new[used] + length * step)
        slopes -= length * (step @ hessian[used])
        if length == 1.0:
            break
    return new - weights


@compiled
def _sweep(hessian: Floats, slopes: Floats, penalty: Floats, weights: Floats, limit: int) -> None:
    first_gain = 0.0
    for _ in range(limit):
        gain = 0.0
        for j in range(len(weights)):
            raw = weights[j] * hessian[j, j] + slopes[j]
            change = (raw - min(max(raw, -penalty[j]), penalty[j])) / hessian[j, j] - weights[j]
            if change != 0:
                weights[j] += change
                gain += hessian[j, j] * change * change
                for k in range(len(weights)):
                    slopes[k] -= change * hessian[j, k]
        first_gain = max(first_gain, gain)
        if gain <= 1e-6 * first_gain:
            break
