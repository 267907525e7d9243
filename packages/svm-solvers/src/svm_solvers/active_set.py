"""The solver's state: the variables, their scores, and which of them are still in play.

Most variables soon settle at a bound. *Shrinking* sets those aside and stops updating their
scores. Each batch remembers what the others were when it left, so that catching up later costs
only the variables that have changed since.
"""

import math
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram, with_cache
from svm_kernels.arrays import Floats, Indices
from svm_kernels.compilation import compiled_brief, inlined

from svm_solvers.program import Program, Solution

_WORTH_SHRINKING = 1 / 6


class _Batch(NamedTuple):
    dropped: Indices
    remaining: Indices
    remaining_beta: Floats


class ActiveSet:
    """Variables and scores, kept consistent for the `active` ones.

    After `survey`, `gap` is their KKT gap and `middles` holds the middle of each group's gap.
    `urges` says how far each active score is from that middle, in the direction in which its
    variable can move, and `rises` gives that direction.
    """

    def __init__(self, gram: Gram, program: Program, cache_bytes: float, known: Solution | None = None) -> None:
        self.program, self._cache_bytes = program, cache_bytes
        self.gram = with_cache(gram, cache_bytes, len(program.rows))
        self.beta, self.scores = np.zeros(len(program.start)), program.linear.copy()
        self.active: Indices = np.arange(len(self.beta))
        self._shares_rows = bool((program.rows[1:] == program.rows[:-1]).any())
        self._batches: list[_Batch] = []
        self._reach = gram.reach[program.rows]
        self._squares = 0.0  # ‖reach × β‖²
        self.drift = 0.0  # Σ |reach × change|, in units of the first precision's rounding
        self._drift_rate = 1.0
        self.middles = np.zeros(2)
        self._rounding = float(gram.rounding[program.rows].mean())
        self._mean_reach = float(self._reach.mean())
        self._unbounded = np.flatnonzero(np.isinf(program.upper - program.lower))
        if known is not None:
            self.beta, self.scores, self.drift = known.beta.copy(), known.scores.copy(), known.drift
            self._squares = float(((self._reach * self.beta) ** 2).sum())
        self.move(self.active, program.start)
        self.first_gap = self.gap

    @property
    def noise(self) -> float:
        """The likely rounding error of a score, below which a smaller gap would mean nothing."""
        return 0.5 * self._rounding * math.sqrt(max(self._squares, 0.0))

    @property
    def trusted_change(self) -> float:
        """The change of one variable whose rounding would disturb the scores by a whole gap."""
        return self.gap / max(self._rounding * self._mean_reach, 1e-300)

    @property
    def runs_away(self) -> bool:
        """Whether unbounded variables are as large as a margin of 10⁻⁴ × the data's size needs."""
        unbounded = self._unbounded
        return bool((np.abs(self.beta[unbounded]) * self._reach[unbounded] ** 2).sum() > 1e8)

    @property
    def is_whole(self) -> bool:
        """Whether every variable is active."""
        return not self._batches

    def move(self, variables: Indices, values: Floats) -> bool:
        """Set some active variables; return whether any changed."""
        moved = np.flatnonzero(values != self.beta[variables])
        if len(moved):
            variables, values = variables[moved], values[moved]
            before, reach = self.beta[variables], self._reach[variables]
            self.beta[variables] = values
            product = self._product(self.active, variables, values - before, keep=True)
            _subtract(self.scores, self.active, product)
            self._squares += float(((reach * values) ** 2 - (reach * before) ** 2).sum())
            self.drift += self._drift_rate * float((reach * np.abs(values - before)).sum())
        self.survey()
        return len(moved) > 0

    def switch_to_float64(self) -> None:
        """Compute all further kernel values in float64."""
        self.gram = with_cache(self.gram.in_float64(), self._cache_bytes, len(self.beta))
        self._drift_rate = float(np.finfo(np.float64).eps / np.finfo(np.float32).eps)
        self._rounding *= self._drift_rate

    def survey(self) -> None:
        """Bring `gap`, `middles`, `urges` and `rises` up to date."""
        program = self.program
        self.urges, self.rises = np.empty(len(self.active)), np.empty(len(self.active), bool)
        self.gap = _survey(
            *(self.active, self.beta, self.scores, program.lower, program.upper, program.groups),
            *(self.middles, self.urges, self.rises),
        )

    def shrink(self) -> None:
        """Set aside the variables that no pair could move now, if there are enough of them."""
        stays = self.urges >= -0.5 * self.gap
        if np.count_nonzero(stays) <= (1 - _WORTH_SHRINKING) * len(stays):
            dropped, self.active = self.active[~stays], self.active[stays]
            self.urges, self.rises = self.urges[stays], self.rises[stays]
            self._batches.append(_Batch(dropped, self.active, self.beta[self.active]))

    def restore(self) -> None:
        """Make every variable active again, with its score up to date."""
        if self.is_whole:
            return
        for dropped, remaining, earlier in self._batches:
            change = self.beta[remaining] - earlier
            moved = np.flatnonzero(change)
            self.scores[dropped] -= self._product(dropped, remaining[moved], change[moved])
        self._batches.clear()
        self.active = np.arange(len(self.beta))
        self.survey()

    def recompute(self, variables: Indices) -> None:
        """Compute these scores from scratch, in float64."""
        rows, support = self.program.rows, np.flatnonzero(self.beta)
        exact = self.gram.apply_exactly(rows[variables], rows[support], self.beta[support])
        self.scores[variables] = self.program.linear[variables] - exact
        self.survey()

    def _product(
        self, targets: Indices, variables: Indices, change: Floats, keep: bool = False
    ) -> Floats:
        rows, columns = self.program.rows[targets], self.program.rows[variables]
        if not self._shares_rows:
            return self.gram.apply(rows, columns, change, keep)
        is_new = np.concatenate(([True], rows[1:] != rows[:-1]))
        return self.gram.apply(rows[is_new], columns, change, keep)[np.cumsum(is_new) - 1]


@compiled_brief
def _subtract(scores: Floats, active: Indices, product: Floats) -> None:
    for position in range(len(active)):
        scores[active[position]] -= product[position]


@inlined
def _middle(top: float, bottom: float) -> float:
    """A finite level between the two, either of which is infinite if no variable can set it."""
    return 0.5 * (top + bottom) if top - bottom > -np.inf else min(bottom, max(top, 0.0))


@compiled_brief
def _survey(
    active: Indices,
    beta: Floats,
    scores: Floats,
    lower: Floats,
    upper: Floats,
    groups: Indices,
    middles: Floats,
    urges: Floats,
    rises: NDArray[np.bool_],
) -> float:
    top0 = top1 = -np.inf
    bottom0 = bottom1 = np.inf
    for position in range(len(active)):
        k = np.uint64(active[position])
        rising = scores[k] if beta[k] < upper[k] else -np.inf
        falling = scores[k] if beta[k] > lower[k] else np.inf
        if groups[k] == 0:
            top0, bottom0 = max(top0, rising), min(bottom0, falling)
        else:
            top1, bottom1 = max(top1, rising), min(bottom1, falling)
    middles[0], middles[1] = _middle(top0, bottom0), _middle(top1, bottom1)

    for position in range(len(active)):
        k = np.uint64(active[position])
        height = scores[k] - middles[groups[k]]
        up = height if beta[k] < upper[k] else -np.inf
        down = -height if beta[k] > lower[k] else -np.inf
        urges[position], rises[position] = max(up, down), up > down
    return max(top0 - bottom0, top1 - bottom1, 0.0)
