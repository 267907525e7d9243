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
from svm_kernels.compilation import compiled_sum
from svm_kernels.threads import checkpoint, single_threaded_blas

from svm_solvers.linear.normal_equations import factorise
from svm_solvers.linear.problem import LinearProblem, LinearSolution, Record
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


def newton(
    problem: LinearProblem, stopping: Stopping, start: LinearSolution | None = None
) -> LinearSolution:
    """Solve a problem with either loss and either kind of intercept."""
    with single_threaded_blas(), np.errstate(all="ignore"):
        return _iterate(problem, Record(stopping, patience=5 if problem.squared else 30), start)


def _iterate(
    problem: LinearProblem, record: Record, start: LinearSolution | None
) -> LinearSolution:
    design, penalty = problem.design, problem.penalty
    weights = np.zeros(design.size) if start is None else start.weights.copy()
    costs = np.maximum(problem.up, problem.down)
    unit = 1.0 if problem.squared else float(np.abs(problem.targets).mean()) or 1.0
    springs = _Springs(2 * costs / unit, np.zeros(len(costs)), *problem.bounds, problem.epsilon)
    sharpness, hessian = 1.0, _Hessian(problem)
    beta, curvatures = np.empty((2, len(costs)))

    n_iter = 0
    while True:
        residuals = problem.targets - design.times(weights)
        _pull(springs, residuals, residuals, 0.0, beta, curvatures)
        objectives = problem.objectives(weights, residuals, beta)
        if solution := record.verdict(weights, beta, objectives, n_iter):
            return solution
        n_iter += 1

        gradient = penalty * weights - design.combination(beta)
        direction = hessian.descent(curvatures, gradient, record.relative_gap)
        gain = -0.5 * float(gradient @ direction)
        slope, curvature = (float((penalty * part) @ direction) for part in (weights, direction))
        moves = design.times(direction)
        length = _line_search(springs, residuals, moves, slope, curvature, beta, curvatures)
        weights += length * direction
        rest = objectives[0] - objectives[1] - 0.5 * float(gradient @ gradient)
        if not problem.squared and gain < 0.01 * max(rest, 0.0) and gradient @ gradient < rest:
            # This rounded problem is solved well enough: recentre, and sharpen the corners.
            sharpness = min(_SHARPEN * sharpness, _SHARPEST)
            stiffness = 2 * sharpness * costs / unit
            shift = beta / np.where(stiffness > 0, stiffness, 1.0)
            springs = springs._replace(stiffness=stiffness, shift=shift)


class _Hessian:
    """diag(penalty) + Σ curvature × x xᵀ."""

    def __init__(self, problem: LinearProblem) -> None:
        self._design, self._penalty = problem.design, problem.penalty
        self._curvatures, self._products = np.zeros(problem.design.n_rows), np.empty((0, 0))

    def descent(self, curvatures: Floats, gradient: Floats, relative_gap: float) -> Floats:
        """Return the Newton direction."""
        if self._design.passes_per_factorisation > _FACTORISE_UP_TO:
            return self._conjugate_gradients(curvatures, -gradient, min(0.1, relative_gap**0.25))
        # Near the end only a few rows cross their margins, so only those are added or taken away.
        change = curvatures - self._curvatures
        if 4 * np.count_nonzero(change) < np.count_nonzero(curvatures):
            self._products += self._design.outer_products(change)
        else:
            self._products = self._design.outer_products(curvatures)
        self._curvatures = curvatures.copy()
        return factorise(self._products, self._penalty)(-gradient)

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


def _line_search(
    springs: _Springs,
    residuals: Floats,
    moves: Floats,
    slope: float,
    curvature: float,
    beta: Floats,
    curvatures: Floats,
) -> float:
    """Find the zero of the derivative along a direction: Newton's method, kept in a bracket."""
    low, high, length = 0.0, np.inf, 1.0
    for _ in range(60):
        force, resistance = _pull(springs, residuals, moves, length, beta, curvatures)
        derivative = slope + length * curvature - force
        low, high = (length, high) if derivative < 0 else (low, length)
        guess = length - derivative / np.float64(curvature + resistance)
        if abs(guess - length) <= 1e-6 * length or derivative == 0:
            break
        length = guess if low < guess < high else min((low + high) / 2, 4 * length)
    return float(length)


@compiled_sum
def _pull(
    springs: _Springs,
    residuals: Floats,
    moves: Floats,
    length: float,
    beta: Floats,
    curvatures: Floats,
) -> tuple[float, float]:
    """Set β and its derivative at `residuals − length × moves`; return their sums along `moves`."""
    stiffness, shift, lower, upper, epsilon = springs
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
