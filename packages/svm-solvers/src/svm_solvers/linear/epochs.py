"""The schedule that the two dual coordinate methods share: shuffled passes, with shrinking."""

from collections.abc import Callable

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import checkpoint, compiled

_VALUES_PER_CALL = 10_000_000  # so that Python sees Ctrl-C in time
_PASSES_PER_ROUND = 10  # Measuring the duality gap after a round costs about two more.
_VISIT_WORK = 20  # the fixed cost of a row, in values

# visit(order, threshold) updates the rows of `order` in turn, and moves to its front those that do
# not lie further than `threshold` on the right side of a bound. It returns their number and the
# largest violation of the optimality conditions that it met.
Visit = Callable[[Indices, float], tuple[int, float]]


class Epochs:
    """Rounds of passes. Each round starts with all rows, and drops those that have settled."""

    def __init__(self, rows: Indices, values_per_row: float, seed: int) -> None:
        self._rows, self._random = rows, np.random.default_rng(seed)
        self._step = max(1, int(_VALUES_PER_CALL / (values_per_row + _VISIT_WORK)))
        self._visits, self._violation = 0, np.inf

    @property
    def count(self) -> int:
        """The work so far, in whole passes."""
        return -(-self._visits // max(len(self._rows), 1))

    def run_round(self, visit: Visit, max_passes: float) -> None:
        """Work until the violation is a tenth of the first pass's, or for about ten passes."""
        budget = self._visits + min(_PASSES_PER_ROUND, max_passes) * len(self._rows)
        active, threshold, goal = self._rows, self._violation, None
        while len(active) and self._visits < budget:
            order, kept, violation = _shuffled(active, self._random.random(len(active))), [], 0.0
            for first in range(0, len(order), self._step):
                checkpoint()
                part = order[first : first + self._step]
                count, worst = visit(part, threshold)
                kept.append(part[:count])
                violation = max(violation, worst)
            # A pass over very few rows still takes Python's time.
            self._visits += max(len(active), len(self._rows) // 100)
            if goal is None:
                goal, self._violation = violation / 10, violation
            if violation <= goal:
                break
            active, threshold = np.concatenate(kept), violation


@compiled
def _shuffled(rows: Indices, chances: Floats) -> Indices:
    """Fisher and Yates's shuffle. NumPy's took an eighth of a sparse fit."""
    order = np.empty_like(rows)
    for k in range(len(rows)):
        place = np.uint64(chances[k] * (k + 1))
        order[k] = order[place]
        order[place] = rows[k]
    return order
