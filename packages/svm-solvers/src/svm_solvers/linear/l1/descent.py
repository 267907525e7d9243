"""Primal coordinate descent (Yuan et al. 2010) inside the augmented Lagrangian method.

At large C the loss is so steep that a weight can hardly move alone. So each pass sees the loss at a
share `damping` of C, with every margin shifted by the row's multiplier, and the multipliers are
updated after every pass. The optimum is the same, and the passes that it takes hardly grow with C.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import REORDER, checkpoint, compiled_with, inlined_sum

from svm_solvers.linear.design import Columns, Row, Rows, fetch_column
from svm_solvers.linear.epochs import VALUES_PER_CALL, shuffle
from svm_solvers.linear.l1.objective import FLATTEST, Point, curvatures_at, shrunk
from svm_solvers.linear.problem import LinearProblem

_PASSES_PER_ROUND = 10  # The check after a round costs about two.
_MOST_SWEEPS = 100  # in a round, over however few features
_NEAR = 0.9  # A weight of 0 is visited if its slope is this share of its penalty.
# The passes are fewest when the shifts are about half as large as the targets.
_SHIFT = 0.5


class _State(NamedTuple):
    weights: Floats
    penalty: Floats
    residuals: Floats  # with their shifts
    shifts: Floats
    multipliers: Floats  # β / 2C, which at the optimum is the row's slack
    up: Floats
    down: Floats
    shift: float  # the mean shift of the rows that have one


class CoordinateDescent:
    """The weights and the multipliers, from round to round."""

    def __init__(self, problem: LinearProblem, start: Point) -> None:
        design, terms = problem.design, problem.terms
        self._problem, self._random = problem, np.zeros(1, np.uint64)
        self._columns = design.columns
        self._lengths = np.append(np.diff(self._columns.features.starts), design.n_rows)
        self.weights, self.work = start.weights.copy(), 0
        multipliers = start.residuals * (curvatures_at(problem, start.residuals) > 0)
        self._state = _State(
            weights=self.weights,
            penalty=terms.penalty,
            residuals=start.residuals.copy(),
            shifts=np.zeros(design.n_rows),
            multipliers=multipliers,
            up=terms.up,
            down=terms.down,
            shift=_SHIFT * (float(np.abs(terms.targets).mean()) or 1.0),
        )

    @property
    def beta(self) -> Floats:
        """The dual variables."""
        return curvatures_at(self._problem, self._state.multipliers) * self._state.multipliers

    def run_round(self, slopes: Floats) -> None:
        """Sweep over the features that are in use, or nearly so."""
        is_near = np.abs(slopes) >= _NEAR * self._state.penalty
        order = np.flatnonzero(is_near | (self.weights != 0))
        work = int(self._lengths[order].sum()) + len(self._state.residuals)
        n_sweeps = min(_MOST_SWEEPS, _PASSES_PER_ROUND * self._problem.design.n_values // work)
        n_sweeps = max(_PASSES_PER_ROUND, min(n_sweeps, self.work // work))
        step = 1 + VALUES_PER_CALL // work
        for done in range(0, n_sweeps, step):
            checkpoint()
            count = min(step, n_sweeps - done)
            _sweep(self._columns, self._state, order, self._random, count)
        self.work += n_sweeps * work


@compiled_with(_nrt=False, fastmath=REORDER)
def _sweep(
    columns: Columns, state: _State, order: Indices, random: NDArray[np.uint64], count: int
) -> None:
    weights, penalty, residuals, shifts, multipliers, up, down, shift = state
    for _ in range(count):
        total, n_active = 0.0, 0
        for row in range(len(residuals)):
            total, n_active = total + abs(multipliers[row]), n_active + (multipliers[row] != 0)
        stretch = shift * n_active / total if total > 0 else 0.0
        for row in range(len(residuals)):
            residuals[row] += stretch * multipliers[row] - shifts[row]
            shifts[row] = stretch * multipliers[row]

        damping = 1 / (1 + stretch)
        shuffle(order, random)
        for j in order:
            (data, x), threshold = fetch_column(columns, j), penalty[j] / (2 * damping)
            weights[j] = _minimise(data, x, weights[j], threshold, residuals, up, down)

        for row in range(len(residuals)):
            residual, above, below = residuals[row], up[row], down[row]
            multipliers[row] = damping * residual if (above if residual > 0 else below) else 0.0


@inlined_sum
def _minimise(
    data: Rows, x: Row, weight: float, threshold: float, residuals: Floats, up: Floats, down: Floats
) -> float:
    """Take Newton's step in one weight, for ½ Σ cost × residual² + threshold × |weight|.

    If rows that enter the margin spoil it, count their curvature too, which ensures descent.
    """
    values, features, (first, start, length) = data.values, data.features, x
    slope = curvature = 0.0
    for k in range(length):
        row = np.uint64(features[start + k]) if data.is_sparse else k
        value, residual, above, below = values[first + k], residuals[row], up[row], down[row]
        weighted = value * (above if residual > 0 else below)
        slope, curvature = slope + weighted * residual, curvature + weighted * value

    now, curvature = weight, curvature + FLATTEST * threshold
    for _ in range(2):
        new = shrunk(weight * curvature + slope, threshold) / curvature if curvature else weight
        if new == now:
            break
        surprise = entering = 0.0
        for k in range(length):
            row = np.uint64(features[start + k]) if data.is_sparse else k
            value, before, above, below = values[first + k], residuals[row], up[row], down[row]
            after = residuals[row] = before - (new - now) * value
            rise = (above if after > 0 else below) - (above if before > 0 else below)
            surprise += rise * after * after
            entering += (rise if rise > 0 else 0.0) * value * value
        now = new
        if surprise <= 0.5 * curvature * (new - weight) * (new - weight):
            break
        curvature += entering
    return now
