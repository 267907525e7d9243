"""The schedule that the coordinate methods share: shuffled passes, with shrinking."""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Indices
from svm_runtime import checkpoint, compiled_loop

from svm_solvers.linear.momentum import Momentum

VALUES_PER_CALL = 10_000_000  # so that Python sees Ctrl-C in time
_PASSES_PER_ROUND = 10  # Measuring the duality gap after a round costs about two more.
_VISIT_WORK, _PASS_WORK = 20, 4000  # the fixed costs of a row and of a pass, in values
# Knuth's linear congruential generator, whose upper bits are ample for an order of visits.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)

# visit(order, threshold, damping) updates the rows of `order` in turn, and moves to its front those
# that do not lie further than `threshold` on the right side of a bound. It returns their number and
# the largest violation of the optimality conditions that it met.
Visit = Callable[[Indices, float, float], tuple[int, float]]


class Epochs:
    """Rounds of passes. Each round starts with all rows, and drops those that have settled."""

    def __init__(self, rows: Indices, values_per_row: float, momentum: Momentum, seed: int) -> None:
        self._rows, self._random = rows, np.array([seed % 2**64], np.uint64)
        self._step = max(1, int(VALUES_PER_CALL / (values_per_row + _VISIT_WORK)))
        self._visits, self._violation, self._momentum = 0, np.inf, momentum
        # A pass over very few rows still takes Python's time, and moves every weight.
        fixed = (_PASS_WORK + len(momentum.weights) / 4) / (values_per_row + _VISIT_WORK)
        self._least_visits = min(math.ceil(fixed), 1 + len(rows) // 10)

    @property
    def count(self) -> int:
        """The work so far, in whole passes."""
        return math.ceil(self._visits / max(len(self._rows), 1))

    def run_round(self, visit: Visit, max_passes: float) -> None:
        """Work until the violation is a tenth of the first pass's, or for about ten passes."""
        budget = self._visits + min(_PASSES_PER_ROUND, max_passes) * len(self._rows)
        active, threshold, goal = self._rows.copy(), self._violation, None
        while self._visits < budget:
            self._visits += max(len(active), self._least_visits)
            active, violation = self._run_pass(visit, active, threshold)
            if goal is None:
                goal, self._violation = violation / 10, violation
            if violation <= goal:
                break
            threshold = violation

    def _run_pass(self, visit: Visit, active: Indices, threshold: float) -> tuple[Indices, float]:
        shuffle(active, self._random)
        damping = self._momentum.damping
        kept, violation = visit(active[: self._step], threshold, damping)
        for first in range(self._step, len(active), self._step):
            checkpoint()
            count, worst = visit(active[first : first + self._step], threshold, damping)
            active[kept : kept + count] = active[first : first + count]
            kept, violation = kept + count, max(violation, worst)
        self._momentum.end_pass(violation)
        return active[:kept], violation


@compiled_loop
def shuffle(order: Indices, random: NDArray[np.uint64]) -> None:
    """Fisher and Yates's shuffle. NumPy's took an eighth of a sparse fit."""
    state, half = random[0], np.uint64(32)
    for k in range(np.uint64(len(order))):
        state = state * _MULTIPLIER + _INCREMENT
        place = ((state >> half) * (k + np.uint64(1))) >> half
        order[k], order[place] = order[place], order[k]
    random[0] = state
