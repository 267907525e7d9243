"""Primal coordinate descent (Yuan et al. 2010) inside the augmented Lagrangian method.

At large C the loss is so steep that a weight can hardly move alone. So each sweep sees the loss at
a share `damping` of C, with every margin shifted by the row's multiplier, and the multipliers are
updated after every sweep. The optimum is the same, and on text at C = 100 takes under half of the
rounds. Newton's method alone takes 3.7 times as long there.

Rows are scaled by y√C, which makes the loss Σ max(0, shortfall)².
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import checkpoint, compiled_loop, inlined, inlined_sum

from svm_solvers.linear.design.rows import Columns, Row, Rows, fetch_column
from svm_solvers.linear.epochs import VALUES_PER_CALL, shuffle
from svm_solvers.linear.l1.objective import FLATTEST, Point, shrunk
from svm_solvers.linear.problem import LinearProblem

# The check after a round costs two passes over the data, and Python's time of about 30,000 values.
_ROUND_PASSES, _ROUND_VALUES, _FEWEST_SWEEPS = 10, 60_000, 10
_ROUND_FALL = 1e-14  # A round ends early once a sweep gains this share of what the first did.
_COLUMN_WORK = 20  # the fixed cost of a column, in values
_NEAR = 0.9  # A weight of 0 is visited if its slope is this share of its penalty.
_SHIFT = 0.5  # The sweeps are fewest when the shifts are about half as large as the margin.


class _DescentState(NamedTuple):
    weights: Floats
    penalty: Floats
    scales: Floats  # y√C
    shortfalls: Floats  # with their shifts
    shifts: Floats
    multipliers: Floats  # At the optimum they are max(0, shortfall).
    mean_shift: float
    random: NDArray[np.uint64]


class CoordinateDescent:
    """The weights and the multipliers of a classifier, from round to round."""

    def __init__(self, problem: LinearProblem, start: Point) -> None:
        self._design, self._columns = problem.design, problem.design.columns
        self.weights, self.work = start.weights.copy(), 0
        scales = np.sqrt(problem.terms.up) - np.sqrt(problem.terms.down)
        shortfalls, margins = scales * start.residuals, np.abs(scales * problem.targets)
        self._state = _DescentState(
            weights=self.weights,
            penalty=problem.terms.penalty,
            scales=scales,
            shortfalls=shortfalls,
            shifts=np.zeros(len(scales)),
            multipliers=np.maximum(shortfalls, 0.0),
            mean_shift=_SHIFT * float(margins.sum()) / (int(np.count_nonzero(margins)) or 1),
            random=np.zeros(1, np.uint64),
        )

    @property
    def beta(self) -> Floats:
        """The dual variables."""
        return 2 * self._state.scales * self._state.multipliers

    @property
    def loss(self) -> float:
        """An estimate of the optimum's loss. At large C, that of the weights is far above it."""
        return float(np.square(self._state.multipliers).sum())

    def run_round(self, slopes: Floats) -> None:
        """Sweep over the features that are in use, or nearly so."""
        is_near = np.abs(slopes) >= _NEAR * self._state.penalty
        order = np.flatnonzero(is_near | (self.weights != 0))
        work = int(self._design.column_lengths[order].sum())
        work += _COLUMN_WORK * len(order) + self._design.n_rows
        # Early rounds are short, since the features in use are still changing.
        allowance = max(min(self.work, _ROUND_PASSES * self._design.n_values), _ROUND_VALUES)
        n_sweeps, step = max(_FEWEST_SWEEPS, allowance // work), 1 + VALUES_PER_CALL // work
        for done in range(0, n_sweeps, step):
            checkpoint()
            self.work += work * _sweep(
                self._columns, self._state, order, min(step, n_sweeps - done)
            )


@compiled_loop
def _sweep(columns: Columns, state: _DescentState, order: Indices, limit: int) -> int:
    """Sweep up to `limit` times, and return how often."""
    weights, penalty, scales, shortfalls, _, multipliers, _, random = state
    first_gain = 0.0
    for done in range(limit):
        damping, gain = _shift_margins(state), 0.0
        shuffle(order, random)
        for j in order:
            (data, x), threshold = fetch_column(columns, j), penalty[j] / (2 * damping)
            if data.is_sparse:
                new = _sparse_step(data, x, weights[j], threshold, scales, shortfalls)
            else:
                new = _dense_step(data, x, weights[j], threshold, scales, shortfalls)
            gain += (new - weights[j]) * (new - weights[j])
            weights[j] = new
        for row in range(len(multipliers)):
            multipliers[row] = damping * _positive(shortfalls[row])
        if done == 0:
            first_gain = gain
        if gain < _ROUND_FALL * first_gain:
            return done + 1
    return limit


@inlined
def _positive(value: float) -> float:
    return value if value > 0 else 0.0


@inlined_sum
def _shift_margins(state: _DescentState) -> float:
    """Shift them in proportion to the multipliers, and return the damping that goes with that."""
    _, _, _, shortfalls, shifts, multipliers, mean_shift, _ = state
    total, count = 0.0, 0
    for row in range(len(multipliers)):
        total += multipliers[row]
        count += multipliers[row] > 0
    stretch = mean_shift * count / total if count else 0.0
    for row in range(len(multipliers)):
        shortfalls[row] += stretch * multipliers[row] - shifts[row]
        shifts[row] = stretch * multipliers[row]
    return 1 / (1 + stretch)


def _step(
    data: Rows, x: Row, weight: float, threshold: float, scales: Floats, shortfalls: Floats
) -> float:
    """Take Newton's step in one weight, for ½ Σ max(0, shortfall)² + threshold × |weight|.

    If rows that enter the margin spoil it, count their curvature too, which ensures descent.
    """
    values, features, (first, start, length) = data.values, data.features, x
    slope = curvature = 0.0
    for k in range(length):
        row = np.uint64(features[start + k]) if data.is_sparse else k
        value = values[first + k] * scales[row]
        active = value if shortfalls[row] > 0 else 0.0
        slope, curvature = slope + active * shortfalls[row], curvature + active * value

    now, curvature = weight, curvature + FLATTEST * threshold
    for _ in range(2):
        new = shrunk(weight * curvature + slope, threshold) / curvature if curvature else weight
        if new == now:
            break
        surprise = entering = 0.0
        for k in range(length):
            row = np.uint64(features[start + k]) if data.is_sparse else k
            value, before = values[first + k] * scales[row], shortfalls[row]
            after = shortfalls[row] = before - (new - now) * value
            outside = 0.0 if before > 0 else after
            surprise += _positive(outside) * outside
            entering += value * value if outside > 0 else 0.0
        now = new
        if surprise <= 0.5 * curvature * (new - weight) * (new - weight):
            break
        curvature += entering
    return now


# Sums in a fixed order keep LLVM from using vector gathers, which many CPUs do slowly.
_sparse_step, _dense_step = inlined(_step), inlined_sum(_step)
