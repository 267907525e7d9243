"""The solver's state: the variables, their scores, and which of them are still in play.

Most variables soon settle at a bound. *Shrinking* sets those aside and stops updating their
scores. Each such set remembers what the others were when it left, so that catching up later costs
only the variables that have changed since.

The state can hold several programs that differ only in their bounds, such as the folds of a
cross-validation. They move nearly the same variables, so one kernel value then serves them all.
"""

import math
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import compiled_brief, compiled_with

from svm_solvers import program as program_module
from svm_solvers.program import FORBIDDEN, Program, Solution, middle_of, solutions_at
from svm_solvers.stopping import StopReason

_WORTH_SHRINKING = 1 / 6  # of the active variables
_NARROWEST_MARGIN = 1e-4  # that counts as a hard margin, in units of the data's size


class _Shrunk(NamedTuple):
    dropped: Indices
    remaining: Indices
    remaining_beta: Floats


class ActiveSet:
    """Variables and scores, kept consistent for the `active` ones.

    `beta`, `scores`, `lower`, `upper` and `middles` have a row for each program.

    Attributes
    ----------
    gap : the largest KKT gap among the active variables.
    middles : the middle of each group's gap.
    violations : how far each active score is from that middle, in a direction in which its
        variable can move; the largest over the programs. `can_increase` gives that direction.
    drift : Σ |reach × change|, which bounds the scores' errors in units of their rows' rounding.
    """

    gap: float
    violations: Floats
    can_increase: NDArray[np.bool_]

    def __init__(self, gram: Gram, programs: Sequence[Program], known: Sequence[Solution]) -> None:
        self.gram, self.programs = gram, programs
        self.rows, self.groups = programs[0].rows, programs[0].groups
        self.lower = np.array([program.lower for program in programs])
        self.upper = np.array([program.upper for program in programs])
        self.active: Indices = np.arange(len(self.rows))
        self.middles = np.zeros((len(programs), 2))
        self._shrunk: list[_Shrunk] = []
        self._shares_rows = bool((self.rows[1:] == self.rows[:-1]).any())
        self._unbounded = np.flatnonzero(np.isinf(self.upper - self.lower).any(axis=0))

        self._reach = gram.reach[self.rows]
        self._mean_reach = float(self._reach.mean())
        self._rounding, self._drift_rate = float(gram.rounding[self.rows].mean()), 1.0
        if known:
            self.beta = np.array([solution.beta for solution in known])
            self.scores = np.array([solution.scores for solution in known])
        else:
            self.beta = np.zeros_like(self.lower)
            self.scores = np.array([program.linear for program in programs])
        self.drift = max((solution.drift for solution in known), default=0.0)
        self._squares = ((self._reach * self.beta) ** 2).sum(axis=1)
        self.move(self.active, np.array([program.start for program in programs]))
        self.first_gap = self.gap

    @property
    def noise(self) -> float:
        """The likely rounding error of a score, below which a smaller gap would mean nothing."""
        return 0.5 * self._rounding * math.sqrt(self._squares.max(initial=0.0))

    @property
    def trusted_change(self) -> float:
        """The change of one variable whose rounding would disturb the scores by a whole gap."""
        return self.gap / max(self._rounding * self._mean_reach, 1e-300)

    @property
    def runs_away(self) -> bool:
        """Whether unbounded variables are as large as the narrowest margin needs."""
        sizes = np.abs(self.beta[:, self._unbounded]) * self._reach[self._unbounded] ** 2
        return bool(sizes.sum(axis=1).max() > _NARROWEST_MARGIN**-2)

    @property
    def is_whole(self) -> bool:
        """Whether every variable is active."""
        return not self._shrunk

    def are_free(self, variables: Indices) -> NDArray[np.bool_]:
        """Say which variables are between their bounds in any program."""
        beta = self.beta.take(variables, 1)
        is_free = (self.lower.take(variables, 1) < beta) & (beta < self.upper.take(variables, 1))
        return np.asarray(is_free.any(axis=0))

    def move(self, variables: Indices, values: Floats) -> bool:
        """Set some active variables; return whether any changed."""
        before = self.beta.take(variables, 1)
        moved = np.flatnonzero((values != before).any(axis=0))
        if len(moved):
            variables, values, before = variables[moved], values[:, moved], before[:, moved]
            self.beta[:, variables] = values
            self._update_scores(self.active, variables, values - before, keep=True)
            values, before = values * self._reach[variables], before * self._reach[variables]
            self._squares += (values**2 - before**2).sum(axis=1)
            self.drift += self._drift_rate * float(np.abs(values - before).sum(axis=1).max())
        self._measure_violations()
        return len(moved) > 0

    def switch_to_float64(self, gram: Gram) -> None:
        """Take all further kernel values from this float64 form of the matrix."""
        self.gram = gram
        self._drift_rate = float(np.finfo(np.float64).eps / np.finfo(np.float32).eps)
        self._rounding *= self._drift_rate

    def shrink(self) -> None:
        """Set aside the variables that no pair could move now, if there are enough of them."""
        stays = self.violations >= -0.5 * self.gap
        if np.count_nonzero(stays) <= (1 - _WORTH_SHRINKING) * len(stays):
            dropped, kept = self.active.compress(~stays), np.flatnonzero(stays)
            self.active, self.violations = self.active[kept], self.violations[kept]
            self.can_increase = self.can_increase[kept]
            self._shrunk.append(_Shrunk(dropped, self.active, self.beta.take(self.active, 1)))

    def restore(self) -> None:
        """Make every variable active again, with its score up to date."""
        if self.is_whole:
            return
        for dropped, remaining, earlier in self._shrunk:
            change = self.beta.take(remaining, 1) - earlier
            moved = np.flatnonzero(change.any(axis=0))
            self._update_scores(dropped, remaining[moved], change[:, moved])
        self._shrunk.clear()
        self.active = np.arange(len(self.rows))
        self._measure_violations()

    def recompute(self, variables: Indices) -> None:
        """Compute these scores from scratch, in float64."""
        support = np.flatnonzero(self.beta.any(axis=0))
        exact = self.gram.apply_exactly(
            self.rows[variables], self.rows[support], self.beta[:, support]
        )
        self.scores[:, variables] = self.programs[0].linear[variables] - exact
        self._measure_violations()

    def solutions(self, n_steps: int, reason: StopReason) -> list[Solution]:
        """Describe where each program stands."""
        whole, steps = np.array([[0, len(self.rows)]]), np.array([n_steps])
        points = zip(self.programs, self.beta, self.scores, strict=True)
        found = [solutions_at(each, beta, scores, whole, steps)[0] for each, beta, scores in points]
        return [replace(solution, stop_reason=reason, drift=self.drift) for solution in found]

    def _update_scores(
        self, targets: Indices, variables: Indices, change: Floats, keep: bool = False
    ) -> None:
        """Bring the scores of `targets` up to date with a change of `variables`."""
        rows, columns = self.rows[targets], self.rows[variables]
        if self._shares_rows:
            is_new = np.concatenate(([True], rows[1:] != rows[:-1]))
            product = self.gram.apply(rows[is_new], columns, change, keep)[:, np.cumsum(is_new) - 1]
        else:
            product = self.gram.apply(rows, columns, change, keep)
        for scores, own in zip(self.scores, product, strict=True):
            _subtract(scores, targets, np.ascontiguousarray(own))

    def _measure_violations(self) -> None:
        self.violations = np.empty(len(self.active))
        self.can_increase = np.empty(len(self.active), bool)
        variables = self.beta, self.scores, self.lower, self.upper
        self.gap = _measure_violations(
            self.active, variables, self.groups, self.middles, self.violations, self.can_increase
        )


@compiled_brief
def _subtract(scores: Floats, targets: Indices, product: Floats) -> None:
    for position in range(len(targets)):
        scores[np.uint64(targets[position])] -= product[position]


@compiled_with(program_module.__file__, nogil=False)
def _measure_violations(
    active: Indices,
    variables: tuple[Floats, Floats, Floats, Floats],
    groups: Indices,
    middles: Floats,
    violations: Floats,
    can_increase: NDArray[np.bool_],
) -> float:
    gap, (betas, all_scores, lowers, uppers) = 0.0, variables
    for fold in range(len(betas)):
        beta, scores, lower, upper = betas[fold], all_scores[fold], lowers[fold], uppers[fold]
        top0 = top1 = -np.inf
        bottom0 = bottom1 = np.inf
        for position in range(len(active)):
            k = np.uint64(active[position])
            rising = scores[k] - FORBIDDEN[np.uint64(beta[k] < upper[k])]
            falling = scores[k] + FORBIDDEN[np.uint64(beta[k] > lower[k])]
            if groups[k] == 0:
                top0, bottom0 = max(top0, rising), min(bottom0, falling)
            else:
                top1, bottom1 = max(top1, rising), min(bottom1, falling)
        middles[fold, 0], middles[fold, 1] = middle_of(top0, bottom0), middle_of(top1, bottom1)
        gap = max(gap, max(top0 - bottom0, top1 - bottom1))

        for position in range(len(active)):
            k = np.uint64(active[position])
            height = scores[k] - middles[fold, np.uint64(groups[k])]
            up = height - FORBIDDEN[np.uint64(beta[k] < upper[k])]
            down = -height - FORBIDDEN[np.uint64(beta[k] > lower[k])]
            if fold == 0 or max(up, down) > violations[position]:
                violations[position], can_increase[position] = max(up, down), up > down
    return gap
