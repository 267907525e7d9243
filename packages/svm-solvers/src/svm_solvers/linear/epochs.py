"""The schedule that the dual coordinate methods share: shuffled passes, shrinking and momentum.

Heavy-ball momentum saves most passes at large C. Each pass works on the problem with a proximal
term that ties w to its value after the last pass, the `centre`. That makes
w = damping × Σ β x + (1 − damping) × centre, so a change of β moves w less and can be that much
larger. The optimum is the same. An unpenalised intercept has the proximal term alone, which frees
the β from their constraint Σβ = 0 within a pass.

Without momentum, text takes 2.4 times as many passes at C = 100, and 3.3 times with the hinge at
C = 1.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import checkpoint, compiled_loop

VALUES_PER_CALL = 10_000_000  # so that Python sees Ctrl-C in time
_PASSES_PER_ROUND = 10  # Measuring the duality gap after a round costs about two more.
_VISIT_WORK, _PASS_WORK = 20, 4000  # the fixed costs of a row and of a pass, in values
# With enough momentum, errors die away as exp(−damping × passes / 2): to 0.22 between two reviews.
# If the violation has fallen by less than that, the damping is lowered.
_REVIEW_AFTER, _EXPECTED_FALL, _LOWERING = 3.0, 0.25, 0.6
_RUNAWAY = 3.0  # A pass solves its problem only roughly, so too much momentum can be unstable.
_LEAST_DAMPING = 1e-3  # Below it, reviews would be too rare.
# Knuth's linear congruential generator, whose upper bits are ample for an order of visits.
_MULTIPLIER, _INCREMENT = np.uint64(6364136223846793005), np.uint64(1442695040888963407)

# visit(order, threshold, damping) updates the rows of `order` in turn, and moves to its front those
# that do not lie further than `threshold` on the right side of a bound. It returns their number and
# the largest violation of the optimality conditions that it met.
Visit = Callable[[Indices, float, float], tuple[int, float]]


class Epochs:
    """Rounds of passes. Each round starts with all rows, and drops those that have settled.

    The passes change `weights`, a flat array, in place. `centre` is the primal point to report.
    """

    def __init__(
        self, rows: Indices, values_per_row: float, weights: Floats, is_free: bool, seed: int
    ) -> None:
        self._rows, self._random = rows, np.array([seed % 2**64], np.uint64)
        self._weights, self.centre, self._is_free = weights, weights.copy(), bool(is_free)
        self._step = max(1, int(VALUES_PER_CALL / (values_per_row + _VISIT_WORK)))
        self._visits, self._violation = 0, math.inf
        self._damping, self._next_review, self._reviewed_violation = 1.0, 0.0, math.inf
        # A pass over very few rows still takes Python's time, and moves every weight.
        fixed = (_PASS_WORK + len(weights) / 4) / (values_per_row + _VISIT_WORK)
        self._least_visits = min(math.ceil(fixed), 1 + len(rows) // 10)

    @property
    def dual_weights(self) -> Floats:
        """Σ β x, for the penalised weights."""
        return self.centre + (self._weights - self.centre) / self._damping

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
        damping = self._damping
        kept, violation = visit(active[: self._step], threshold, damping)
        for first in range(self._step, len(active), self._step):
            checkpoint()
            count, worst = visit(active[first : first + self._step], threshold, damping)
            active[kept : kept + count] = active[first : first + count]
            kept, violation = kept + count, max(violation, worst)
        if self._next_review <= 0:
            self._review(violation)
        self._next_review -= 1
        _recentre(self._weights, self.centre, damping, self._damping, self._is_free)
        return active[:kept], violation

    def _review(self, violation: float) -> None:
        if violation > _RUNAWAY * self._reviewed_violation:
            self._damping = min(1.0, 2 * self._damping)
        elif violation > _EXPECTED_FALL * self._reviewed_violation:
            self._damping = max(_LEAST_DAMPING, _LOWERING * self._damping)
        self._next_review, self._reviewed_violation = _REVIEW_AFTER / self._damping, violation


@compiled_loop
def _recentre(
    weights: Floats, centre: Floats, before: float, damping: float, is_free: bool
) -> None:
    last = len(weights) - 1
    intercept_move, share = weights[last] - centre[last], damping / before - damping
    for k in range(len(weights)):
        move, centre[k] = weights[k] - centre[k], weights[k]
        weights[k] += share * move
    if is_free:
        weights[last] += damping * intercept_move


@compiled_loop
def shuffle(order: Indices, random: NDArray[np.uint64]) -> None:
    """Fisher and Yates's shuffle. NumPy's would take an eighth of a sparse fit."""
    state, half = random[0], np.uint64(32)
    for k in range(np.uint64(len(order))):
        state = state * _MULTIPLIER + _INCREMENT
        place = ((state >> half) * (k + np.uint64(1))) >> half
        order[k], order[place] = order[place], order[k]
    random[0] = state
