"""Newton's method on the primal (Keerthi and DeCoste 2005).

With a squared loss the objective is piecewise quadratic, so a few Newton steps with exact line
searches reach the optimum itself. Narrow data factorises the Hessian; wide data uses conjugate
gradients.

The hinge has corners. It is solved as a series of problems with the corners rounded off, each
centred on the last one's multipliers, which is the augmented Lagrangian method.
"""

from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats
from svm_kernels.runtime import checkpoint, inlined_sum, single_threaded_blas

from svm_solvers.linear.design import as_vector
from svm_solvers.linear.normal_equations import factorise, solve_in_place, try_to_factorise
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Monitor
from svm_solvers.linear.rows import Rows, combine, multiply
from svm_solvers.linear.terms import Terms, compiled_with_terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_FACTORISE_UP_TO = 60  # passes over the data, about what conjugate gradients would take
_MAX_CG_STEPS = 500  # An inexact direction still descends.
# The augmented Lagrangian's penalty grows slowly and stops, to keep the Hessian well conditioned.
_SHARPEN, _SHARPEST = 3.0, 1e5


class _Loss(NamedTuple):
    """A smooth loss of slope β = clip(curvature × (residual + shift, less ε), lower, upper)."""

    curvature: Floats
    shift: Floats
    lower: Floats
    upper: Floats
    epsilon: float


class _State(NamedTuple):
    weights: Floats
    descent: Floats  # minus the gradient
    residuals: Floats
    beta: Floats
    curvatures: Floats
    moves: Floats


def newton(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None
) -> LinearSolution:
    """Solve a problem with either loss and either kind of intercept."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        return _iterate(problem, Monitor(stopping, patience=5 if problem.squared else 30), start)


def _iterate(
    problem: LinearProblem, monitor: Monitor, start: LinearSolution | None
) -> LinearSolution:
    design, terms = problem.design, problem.terms
    weights = as_vector(start.weights, design.size).copy() if start else np.zeros(design.size)
    residuals, beta, curvatures, moves = np.zeros((4, design.n_rows))
    state = _State(weights, np.empty(design.size), residuals, beta, curvatures, moves)
    costs, (lower, upper) = np.maximum(problem.up, problem.down), problem.bounds
    unit = 1.0 if problem.squared else float(np.abs(problem.targets).mean()) or 1.0
    loss = _Loss(2 * costs / unit, np.zeros(len(costs)), lower, upper, terms.epsilon)
    sharpness, hessian, n_iter = 1.0, _Hessian(problem), 0

    if problem.squared and design.is_small:
        n_iter = _iterate_unchecked(design.rows, terms, loss, state, monitor.unchecked_limits)
    while True:
        primal, dual = _evaluate(design.rows, terms, loss, state)
        if solution := monitor.check(weights, state.beta, (primal, dual), n_iter):
            return solution
        n_iter += 1

        direction = hessian.direction(state.curvatures, state.descent, monitor.relative_gap)
        _line_search(design.rows, terms, loss, state, direction)
        gain, gradient_norm = state.descent @ direction / 2, float(state.descent @ state.descent)
        rest = primal - dual - 0.5 * gradient_norm
        if not problem.squared and gain < 0.01 * max(rest, 0.0) and gradient_norm < rest:
            # This rounded problem is solved well enough: recentre, and sharpen the corners.
            sharpness = min(_SHARPEN * sharpness, _SHARPEST)
            curvature = 2 * sharpness * costs / unit
            shift = state.beta / np.where(curvature > 0, curvature, 1.0)
            loss = loss._replace(curvature=curvature, shift=shift)


@compiled_with_terms
def _iterate_unchecked(
    data: Rows, terms: Terms, loss: _Loss, state: _State, limits: tuple[int, float]
) -> int:
    """Iterate without Python while all goes well, and return how often."""
    (n_iter, relative_gap), factor = limits, np.empty((len(state.weights), len(state.weights)))
    for done in range(n_iter):
        primal, dual = _evaluate(data, terms, loss, state)
        if not primal - dual > relative_gap * primal:
            return done
        if not try_to_factorise(data, state.curvatures, terms.penalty, factor):
            return done
        solve_in_place(factor, state.descent)
        _line_search(data, terms, loss, state, state.descent)
    return n_iter


@compiled_with_terms
def _evaluate(data: Rows, terms: Terms, loss: _Loss, state: _State) -> tuple[float, float]:
    """Bring the state up to date with its weights, and return both objectives."""
    weights, descent = state.weights, state.descent
    fill_residuals(data, terms, weights, state.residuals)
    _differentiate(loss, state, 0.0)
    found = objectives(data, terms, weights, state.residuals, state.beta, descent)
    if not terms.penalty[-1]:  # That was Σ β x of the balanced β.
        combine(data, state.beta, descent)
    for k in range(len(descent)):
        descent[k] -= terms.penalty[k] * weights[k]
    return found


class _Hessian:
    """diag(penalty) + Σ curvature × x xᵀ."""

    def __init__(self, problem: LinearProblem) -> None:
        self._design, self._penalty = problem.design, problem.terms.penalty
        self._curvatures, self._products = np.zeros(problem.design.n_rows), np.empty((0, 0))

    def direction(self, curvatures: Floats, descent: Floats, relative_gap: float) -> Floats:
        """Return the Newton direction."""
        if self._design.passes_per_factorisation > _FACTORISE_UP_TO:
            return self._conjugate_gradients(curvatures, descent, min(0.1, relative_gap**0.25))
        # Near the end only a few rows cross their margins, so only those are added or taken away.
        change = curvatures - self._curvatures
        if 4 * np.count_nonzero(change != 0) < np.count_nonzero(curvatures != 0):
            self._products += self._design.outer_products(change)
        else:
            self._products = self._design.outer_products(curvatures)
        self._curvatures = curvatures.copy()
        direction = descent.copy()
        solve_in_place(factorise(self._products, self._penalty), direction)
        return direction

    def _conjugate_gradients(self, curvatures: Floats, residual: Floats, accuracy: float) -> Floats:
        used = np.flatnonzero(curvatures)
        if not len(used):
            return residual.copy()
        design, curvatures = self._design.of_rows(used), curvatures[used]
        # The whole diagonal would spoil the many eigenvalues that are exactly 1.
        scaling = 1.0 + 0.01 * design.column_squares(curvatures)
        direction, search = np.zeros(len(residual)), residual / scaling
        size = first_size = residual @ search
        for _ in range(_MAX_CG_STEPS):
            checkpoint()
            image = self._penalty * search + design.combination(curvatures * design.times(search))
            if not search @ image > 0:
                break
            length = size / (search @ image)
            direction += length * search
            residual = residual - length * image
            size, last_size = residual @ (residual / scaling), size
            if size <= accuracy**2 * first_size:
                break
            search = residual / scaling + size / last_size * search
        return direction


@compiled_with_terms
def _line_search(data: Rows, terms: Terms, loss: _Loss, state: _State, direction: Floats) -> None:
    """Step to the zero of the derivative along a direction: Newton's method, kept in a bracket."""
    multiply(data, direction, state.moves)
    slope = curvature = 0.0
    for k in range(len(direction)):
        slope += terms.penalty[k] * state.weights[k] * direction[k]
        curvature += terms.penalty[k] * direction[k] * direction[k]
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(60):
        loss_slope, loss_curvature = _differentiate(loss, state, length)
        derivative = slope + length * curvature - loss_slope
        low, high = (length, high) if derivative < 0 else (low, length)
        guess = length - derivative / (curvature + loss_curvature)
        if abs(guess - length) <= 1e-6 * length or derivative == 0:
            break
        length = guess if low < guess < high else min((low + high) / 2, 4 * length)
    for k in range(len(direction)):
        state.weights[k] += length * direction[k]


@inlined_sum
def _differentiate(loss: _Loss, state: _State, length: float) -> tuple[float, float]:
    """Set β and its derivative at `residuals − length × moves`; return their sums along `moves`."""
    curvature, shift, lower, upper, epsilon = loss
    _, _, residuals, beta, curvatures, moves = state
    loss_slope = loss_curvature = 0.0
    for row in range(len(residuals)):
        shifted = residuals[row] - length * moves[row] + shift[row]
        slope = curvature[row] * (shifted - min(max(shifted, -epsilon), epsilon))
        is_quadratic = (lower[row] < slope) & (slope < upper[row]) & (abs(shifted) >= epsilon)
        beta[row] = min(max(slope, lower[row]), upper[row])
        curvatures[row] = curvature[row] * is_quadratic
        loss_slope += beta[row] * moves[row]
        loss_curvature += curvatures[row] * moves[row] * moves[row]
    return loss_slope, loss_curvature
