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
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Record
from svm_solvers.linear.rows import Rows, combine, multiply
from svm_solvers.linear.terms import Terms, compiled_with_terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_FACTORISE_UP_TO = 60  # passes over the data, about what conjugate gradients would take
_MAX_CG_STEPS = 500
_SHARPEN, _SHARPEST = 3.0, 1e5


class _Springs(NamedTuple):
    """Each row pulls with β = clip(stiffness × (residual + shift, shrunk by ε), lower, upper)."""

    stiffness: Floats
    shift: Floats
    lower: Floats
    upper: Floats
    epsilon: float


class _State(NamedTuple):
    weights: Floats
    force: Floats  # minus the gradient
    residuals: Floats
    beta: Floats
    curvatures: Floats
    moves: Floats


def newton(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None
) -> LinearSolution:
    """Solve a problem with either loss and either kind of intercept."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        return _iterate(problem, Record(stopping, patience=5 if problem.squared else 30), start)


def _iterate(
    problem: LinearProblem, record: Record, start: LinearSolution | None
) -> LinearSolution:
    design, terms = problem.design, problem.terms
    weights = (
        np.zeros(design.size) if start is None else as_vector(start.weights, design.size).copy()
    )
    state = _State._make((weights, np.empty(design.size), *np.zeros((4, design.n_rows))))
    costs = np.maximum(problem.up, problem.down)
    unit = 1.0 if problem.squared else float(np.abs(problem.targets).mean()) or 1.0
    springs = _Springs(2 * costs / unit, np.zeros(len(costs)), *problem.bounds, terms.epsilon)
    sharpness, hessian, n_iter = 1.0, _Hessian(problem), 0

    if problem.squared and design.is_small:
        n_iter = _hurry(design.rows, terms, springs, state, *record.hurry)
    while True:
        primal, dual = _assess(design.rows, terms, springs, state)
        if solution := record.verdict(weights, state.beta, (primal, dual), n_iter):
            return solution
        n_iter += 1

        direction = hessian.descent(state.curvatures, state.force, record.relative_gap)
        _advance(design.rows, terms, springs, state, direction)
        gain, imbalance = 0.5 * float(state.force @ direction), float(state.force @ state.force)
        rest = primal - dual - 0.5 * imbalance
        if not problem.squared and gain < 0.01 * max(rest, 0.0) and imbalance < rest:
            # This rounded problem is solved well enough: recentre, and sharpen the corners.
            sharpness = min(_SHARPEN * sharpness, _SHARPEST)
            stiffness = 2 * sharpness * costs / unit
            shift = state.beta / np.where(stiffness > 0, stiffness, 1.0)
            springs = springs._replace(stiffness=stiffness, shift=shift)


@compiled_with_terms
def _hurry(
    data: Rows, terms: Terms, springs: _Springs, state: _State, n_iter: int, relative_gap: float
) -> int:
    """Iterate without Python while all goes well, and return how often."""
    factor = np.empty((len(state.weights), len(state.weights)))
    for done in range(n_iter):
        primal, dual = _assess(data, terms, springs, state)
        if not primal - dual > relative_gap * primal:
            return done
        if not try_to_factorise(data, state.curvatures, terms.penalty, factor):
            return done
        solve_in_place(factor, state.force)
        _advance(data, terms, springs, state, state.force)
    return n_iter


@compiled_with_terms
def _assess(data: Rows, terms: Terms, springs: _Springs, state: _State) -> tuple[float, float]:
    """Bring the state up to date with its weights, and return both objectives."""
    weights, force = state.weights, state.force
    fill_residuals(data, terms, weights, state.residuals)
    _pull(springs, state, 0.0)
    found = objectives(data, terms, weights, state.residuals, state.beta, force)
    if not terms.penalty[-1]:  # That was the force of the balanced β.
        combine(data, state.beta, force)
    for k in range(len(force)):
        force[k] -= terms.penalty[k] * weights[k]
    return found


class _Hessian:
    """diag(penalty) + Σ curvature × x xᵀ."""

    def __init__(self, problem: LinearProblem) -> None:
        self._design, self._penalty = problem.design, problem.terms.penalty
        self._curvatures, self._products = np.zeros(problem.design.n_rows), np.empty((0, 0))

    def descent(self, curvatures: Floats, force: Floats, relative_gap: float) -> Floats:
        """Return the Newton direction."""
        if self._design.passes_per_factorisation > _FACTORISE_UP_TO:
            return self._conjugate_gradients(curvatures, force.copy(), min(0.1, relative_gap**0.25))
        # Near the end only a few rows cross their margins, so only those are added or taken away.
        change = curvatures - self._curvatures
        if 4 * np.count_nonzero(change != 0) < np.count_nonzero(curvatures != 0):
            self._products += self._design.outer_products(change)
        else:
            self._products = self._design.outer_products(curvatures)
        self._curvatures = curvatures.copy()
        direction = force.copy()
        solve_in_place(factorise(self._products, self._penalty), direction)
        return direction

    def _conjugate_gradients(
        self, curvatures: Floats, remainder: Floats, accuracy: float
    ) -> Floats:
        used = np.flatnonzero(curvatures)
        if not len(used):
            return remainder
        design, curvatures = self._design.of_rows(used), curvatures[used]
        # The whole diagonal would spoil the many eigenvalues that are exactly 1.
        scaling = 1.0 + 0.01 * design.column_squares(curvatures)
        direction, search = np.zeros(len(remainder)), remainder / scaling
        size = first_size = remainder @ search
        for _ in range(_MAX_CG_STEPS):
            checkpoint()
            image = self._penalty * search + design.combination(curvatures * design.times(search))
            if not search @ image > 0:
                break
            length = size / (search @ image)
            direction += length * search
            remainder = remainder - length * image
            size, last_size = remainder @ (remainder / scaling), size
            if size <= accuracy**2 * first_size:
                break
            search = remainder / scaling + size / last_size * search
        return direction


@compiled_with_terms
def _advance(data: Rows, terms: Terms, springs: _Springs, state: _State, direction: Floats) -> None:
    """Step to the zero of the derivative along a direction: Newton's method, kept in a bracket."""
    multiply(data, direction, state.moves)
    slope = curvature = 0.0
    for k in range(len(direction)):
        slope += terms.penalty[k] * state.weights[k] * direction[k]
        curvature += terms.penalty[k] * direction[k] * direction[k]
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(60):
        force, resistance = _pull(springs, state, length)
        derivative = slope + length * curvature - force
        low, high = (length, high) if derivative < 0 else (low, length)
        guess = length - derivative / (curvature + resistance)
        if abs(guess - length) <= 1e-6 * length or derivative == 0:
            break
        length = guess if low < guess < high else min((low + high) / 2, 4 * length)
    for k in range(len(direction)):
        state.weights[k] += length * direction[k]


@inlined_sum
def _pull(springs: _Springs, state: _State, length: float) -> tuple[float, float]:
    """Set β and its derivative at `residuals − length × moves`; return their sums along `moves`."""
    stiffness, shift, lower, upper, epsilon = springs
    _, _, residuals, beta, curvatures, moves = state
    force = resistance = 0.0
    for row in range(len(residuals)):
        stretch = residuals[row] - length * moves[row] + shift[row]
        pull = stiffness[row] * (stretch - min(max(stretch, -epsilon), epsilon))
        is_elastic = (lower[row] < pull) & (pull < upper[row]) & (abs(stretch) >= epsilon)
        beta[row] = min(max(pull, lower[row]), upper[row])
        curvatures[row] = stiffness[row] * is_elastic
        force += beta[row] * moves[row]
        resistance += curvatures[row] * moves[row] * moves[row]
    return force, resistance
