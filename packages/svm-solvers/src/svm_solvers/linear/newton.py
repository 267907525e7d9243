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
from svm_runtime import compiled_loop, inlined_sum

from svm_solvers.linear.design.matrix import as_vector
from svm_solvers.linear.design.normal_equations import solve_in_place
from svm_solvers.linear.design.products import Products, combine, multiply, try_to_factorise
from svm_solvers.linear.hessian import Hessian
from svm_solvers.linear.monitor import ONE_STEP, Monitor, StepLimits
from svm_solvers.linear.problem import LinearProblem, LinearSolution
from svm_solvers.linear.terms import Terms, fill_residuals, objectives
from svm_solvers.stopping import Stopping

_MOST_TRIALS, _LENGTH_ACCURACY = 60, 1e-6  # of a line search, which seldom needs five
# The augmented Lagrangian's penalty grows slowly and stops, to keep the Hessian well conditioned.
_SHARPEN, _SHARPEST = 3.0, 1e5


class _Loss(NamedTuple):
    """A smooth loss of slope β = clip(curvature × (residual + shift, less ε), lower, upper)."""

    curvature: Floats
    shift: Floats
    lower: Floats
    upper: Floats
    epsilon: float


class _NewtonState(NamedTuple):
    weights: Floats
    descent: Floats  # minus the gradient
    direction: Floats
    residuals: Floats
    beta: Floats
    curvatures: Floats
    moves: Floats
    factor: Floats  # of a small Hessian


def newton(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None
) -> LinearSolution:
    """Solve a problem with either loss and either kind of intercept."""
    design, terms = problem.design, problem.terms
    monitor = Monitor(stopping, patience=5 if problem.squared else 30)
    state, (lower, upper) = _start(problem, start), problem.bounds
    unit = 1.0 if problem.squared else float(np.abs(problem.targets).mean()) or 1.0
    curvature = 2 / unit * np.maximum(problem.up, problem.down)
    loss = _Loss(curvature, np.zeros(design.n_rows), lower, upper, terms.epsilon)
    limits = monitor.limits if problem.squared else monitor.limits._replace(n_steps=0)
    products, hessian = design.products(), Hessian(design, terms.penalty)
    sharpness, n_iter, is_solved = 1.0, 0, False
    while True:
        n_steps, primal, dual = _iterate(products, terms, loss, state, limits)
        n_iter += n_steps
        if solution := monitor.check(state.weights, state.beta, (primal, dual), n_iter):
            return solution
        if is_solved:  # Recentre the rounded problem, and sharpen its corners.
            sharpness = min(_SHARPEN * sharpness, _SHARPEST)
            shift = state.beta / np.where(curvature > 0, sharpness * curvature, 1.0)
            loss = loss._replace(curvature=sharpness * curvature, shift=shift)
            limits, is_solved = StepLimits(False, 0, 0.0), False
            continue
        with np.errstate(all="ignore"):
            accuracy = min(0.1, monitor.relative_gap**0.25)
            state.direction[:] = hessian.solve(state.curvatures, state.descent, accuracy)
            is_solved = not problem.squared and _is_solved(state, primal - dual)
        limits = ONE_STEP


def _start(problem: LinearProblem, start: LinearSolution | None) -> _NewtonState:
    design = problem.design
    weights, descent, direction = np.zeros((3, design.size))
    if start is not None:
        weights[:] = as_vector(start.weights, design.size)
    residuals, beta, curvatures, moves = np.zeros((4, design.n_rows))
    factor = np.empty((design.size, design.size) if design.is_small else (0, 0))
    return _NewtonState(weights, descent, direction, residuals, beta, curvatures, moves, factor)


def _is_solved(state: _NewtonState, gap: float) -> bool:
    """Whether more of the gap comes from rounding the corners than from the rounded problem."""
    gain = 0.5 * (state.descent * state.direction).sum()
    gradient_norm = np.square(state.descent).sum()
    rest = gap - 0.5 * gradient_norm
    return bool(gain < 0.01 * max(rest, 0.0) and gradient_norm < rest)


@compiled_loop
def _iterate(
    products: Products, terms: Terms, loss: _Loss, state: _NewtonState, limits: StepLimits
) -> tuple[int, float, float]:
    """Take steps without Python while all goes well; return their number and both objectives."""
    weights, descent, direction, residuals, beta, curvatures, moves, factor = state
    penalty, n_steps, has_step = terms.penalty, 0, limits.has_step
    while True:
        if has_step:
            multiply(products, direction, moves)
            length = _line_search(penalty, loss, state)
            for k in range(len(weights)):
                weights[k] += length * direction[k]
            n_steps += 1
        fill_residuals(products, terms, weights, residuals)
        _differentiate(loss, state, 0.0)
        for row in range(len(moves)):
            moves[row] = residuals[row]
        primal, dual = objectives(products, terms, weights, moves, beta, descent)
        if not penalty[len(penalty) - 1]:  # That was Σ β x of the feasible β.
            combine(products, beta, descent)
        for k in range(len(weights)):
            direction[k] = descent[k] = descent[k] - penalty[k] * weights[k]

        may_go_on = n_steps < limits.n_steps and primal - dual > limits.gap * primal
        has_step = may_go_on and try_to_factorise(products, curvatures, penalty, factor)
        if not has_step:
            return n_steps, primal, dual
        solve_in_place(factor, direction)


@inlined_sum
def _line_search(penalty: Floats, loss: _Loss, state: _NewtonState) -> float:
    """Find the zero of the derivative along the direction: Newton's method, kept in a bracket."""
    direction = state.direction
    slope = curvature = 0.0
    for k in range(len(direction)):
        slope += penalty[k] * state.weights[k] * direction[k]
        curvature += penalty[k] * direction[k] * direction[k]
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(_MOST_TRIALS):
        loss_slope, loss_curvature = _differentiate(loss, state, length)
        derivative = slope + length * curvature - loss_slope
        low, high = (length, high) if derivative < 0 else (low, length)
        guess = length - derivative / (curvature + loss_curvature)
        if abs(guess - length) <= _LENGTH_ACCURACY * length or derivative == 0:
            break
        length = guess if low < guess < high else min((low + high) / 2, 4 * length)
    return length


@inlined_sum
def _differentiate(loss: _Loss, state: _NewtonState, length: float) -> tuple[float, float]:
    """Set β and its derivative at `residuals − length × moves`; return their sums along `moves`."""
    curvature, shift, lower, upper, epsilon = loss
    _, _, _, residuals, beta, curvatures, moves, _ = state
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
