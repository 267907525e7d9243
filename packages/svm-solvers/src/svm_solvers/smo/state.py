"""The solver's state: the variables, their scores, and which of them are still in play.

Most variables soon settle at a bound. *Shrinking* sets those aside and stops updating their
scores, which catch up later.

The state can hold several programs that differ only in their bounds, such as the folds of a
cross-validation. They move nearly the same variables, so one kernel value then serves them all.
"""

import math
import time
from collections.abc import Sequence
from dataclasses import replace
from functools import partial, reduce
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_runtime import compiled_brief, map_ranges

from svm_solvers.feasible import first_point
from svm_solvers.program import Program, Solution, middle_of
from svm_solvers.smo.score_passes import (
    CAN_FALL,
    CAN_RISE,
    FREE,
    PASS_COST,
    SECOND_GROUP,
    Scores,
    measure_violations,
    subtract_and_find_ends,
)
from svm_solvers.smo.set_aside import SetAside
from svm_solvers.solutions import Solutions
from svm_solvers.stopping import StopReason

_WORTH_SHRINKING = 1 / 6  # of the active variables
_SETTLED = -0.5  # × the gap. No pair could move a variable whose violation is lower.
_NARROWEST_MARGIN = 1e-4  # that counts as a hard margin, in units of the data's size
# Columns in one product. They stay in the processor's cache, or make a small message to a worker.
_MOST_COLUMNS = 8192
_NO_PRODUCT, _NO_PLACES = np.empty((0, 0)), np.empty(0, np.int64)


class KnownScores(NamedTuple):
    """A point whose scores are known, as in a `Solution`. It need not be within the bounds."""

    beta: Floats
    scores: Floats
    drift: float


Known = Solution | KnownScores


class _Targets(NamedTuple):
    """Variables whose scores are updated together, and their rows, each of those only once."""

    variables: Indices
    rows: Indices
    places: Indices  # of each variable among `rows`; empty if no two share a row


class _Variables(NamedTuple):
    """The variables and their bounds, with a row for each program."""

    beta: Floats
    lower: Floats
    upper: Floats
    status: NDArray[np.uint8]


class SolverState:
    """Variables and scores, kept consistent for the `active` ones.

    `beta`, `scores`, `lower`, `upper` and `middles` have a row for each program.

    Attributes
    ----------
    gap : the largest KKT gap among the active variables.
    middles : the middle of each group's gap.
    violations : how far each active score is from that middle, in a direction in which its
        variable can move; the largest over the programs. `can_increase` gives that direction.
    n_violators : how many of those are above 0.
    drift : Σ |reach × change|, which bounds the scores' errors in units of their rows' rounding.
    """

    violations: Floats
    can_increase: NDArray[np.bool_]
    _set_aside: SetAside
    _n_settled: int

    def __init__(self, gram: Gram, programs: Sequence[Program], known: Sequence[Known]) -> None:
        self.gram, self.programs = gram, programs
        self.rows, self.groups = programs[0].rows, programs[0].groups
        self.lower = _stacked([program.lower for program in programs])
        self.upper = _stacked([program.upper for program in programs])
        self.middles = np.zeros((len(programs), 2))
        self._shares_rows = bool((self.rows[1:] == self.rows[:-1]).any())
        self._unbounded = np.flatnonzero(np.isinf(self.upper - self.lower).any(axis=0))
        self._seconds_per_value = math.inf
        self._activate_all()

        self._mean_reach = float(gram.reach[self.rows].mean())
        self._rounding, self._drift_rate = float(gram.rounding[self.rows].mean()), 1.0
        self._weights = np.zeros((len(programs), len(gram)))  # β, summed over each row's variables
        self._squares = np.zeros(len(programs))  # Σ (reach × weight)²
        if known:
            self.beta = np.array([solution.beta for solution in known])
            self.scores = np.array([solution.scores for solution in known])
            self._add_weights(*self._by_row(self.active, self.beta))
        else:
            self.beta = np.zeros(self.lower.shape)
            self.scores = np.array([program.linear for program in programs])
        self.drift = max((solution.drift for solution in known), default=0.0)
        self._variables = _Variables(
            self.beta, self.lower, self.upper, np.empty(self.beta.shape, np.uint8)
        )
        self.move(self.active, _stacked([first_point(program) for program in programs]))
        self.first_gap = self.gap

    @property
    def active(self) -> Indices:
        """The variables whose scores are up to date, in ascending order."""
        return self._active.variables

    @property
    def noise(self) -> float:
        """The likely rounding error of a score, below which a smaller gap would mean nothing."""
        return 0.5 * self._rounding * math.sqrt(self._squares.max(initial=0.0))

    @property
    def resolution(self) -> float:
        """The smallest difference that float64 can show between free variables' scores."""
        sizes = np.abs(self.scores[self._variables.status & FREE == FREE])
        return float(np.spacing(sizes.max())) if len(sizes) > len(self.scores) else 0.0

    @property
    def trusted_change(self) -> float:
        """The change of one variable whose rounding would disturb the scores by a whole gap."""
        return self.gap / max(self._rounding * self._mean_reach, 1e-300)

    @property
    def runs_away(self) -> bool:
        """Whether unbounded variables are as large as the narrowest margin needs."""
        reach = self.gram.reach[self.rows[self._unbounded]]
        sizes = np.abs(self.beta[:, self._unbounded]) * reach**2
        return bool(sizes.sum(axis=1).max() > _NARROWEST_MARGIN**-2)

    @property
    def is_whole(self) -> bool:
        """Whether every variable is active."""
        return not self._set_aside

    @property
    def values_to_restore(self) -> int:
        """How many kernel values `restore` would take, at most."""
        return self._set_aside.missed

    @property
    def seconds_to_restore(self) -> float:
        """About how long `restore` would take, at the best speed that products have had."""
        missed = self.values_to_restore
        return missed * self._seconds_per_value if missed else 0.0

    def are_free(self, variables: Indices) -> NDArray[np.bool_]:
        """Say which variables are between their bounds in any program."""
        return np.asarray((self._variables.status.take(variables, 1) & FREE == FREE).any(axis=0))

    def move(self, variables: Indices, values: Floats) -> bool:
        """Set some active variables; return whether any changed."""
        moved, before = _assign(self._variables, self.groups, variables, values)
        rows, change = self._by_row(moved, self.beta.take(moved, 1) - before)
        self._set_aside.note_move(moved, before)
        self._measure(self._update_scores(self._active, rows, change, keep=True))
        self._add_weights(rows, change)
        sizes = np.abs(change) * self.gram.reach[rows]
        self.drift += self._drift_rate * float(sizes.sum(axis=1).max())
        return len(moved) > 0

    def switch_to_float64(self, gram: Gram) -> None:
        """Take all further kernel values from this float64 form of the matrix."""
        self.gram = gram
        self._drift_rate = float(np.finfo(np.float64).eps / np.finfo(np.float32).eps)
        self._rounding *= self._drift_rate

    def shrink(self) -> None:
        """Set aside the variables that no pair could move now, if there are enough of them."""
        if self._n_settled >= _WORTH_SHRINKING * len(self.active):
            is_settled = self.violations < _SETTLED * self.gap
            self._set_aside.add(self.active.compress(is_settled))
            kept = np.flatnonzero(~is_settled)
            self._active, self._n_settled = self._targets(self.active[kept]), 0
            self.violations, self.can_increase = self.violations[kept], self.can_increase[kept]

    def restore(self) -> None:
        """Make every variable active again, with its score up to date."""
        if not self.is_whole:
            for variables, moved, change in self._set_aside.missed_changes(self.beta):
                self._update_scores(self._targets(variables), *self._by_row(moved, change))
            self._activate_all()
            self._measure(self._subtract(self._active, _NO_PRODUCT))

    def recompute(self, variables: Indices) -> None:
        """Compute these scores from scratch, in float64."""
        support = np.flatnonzero(self.beta.any(axis=0))
        columns, weights = self._by_row(support, self.beta[:, support])
        order = _balanced_order(weights.sum(axis=0) * self.gram.reach[columns])
        exact = self.gram.apply_exactly(self.rows[variables], columns[order], weights[:, order])
        self.scores[:, variables] = self.programs[0].linear[variables] - exact
        self._measure(self._subtract(self._active, _NO_PRODUCT))

    def solutions(self, n_steps: int, reason: StopReason) -> list[Solution]:
        """Describe where each program stands."""
        whole, steps = np.array([0, len(self.rows)]), np.array([n_steps])
        points = zip(self.programs, self.beta, self.scores, strict=True)
        found = [Solutions.at(each, whole, beta, scores, steps)[0] for each, beta, scores in points]
        return [replace(solution, stop_reason=reason, drift=self.drift) for solution in found]

    def _activate_all(self) -> None:
        n_variables = len(self.rows)
        self._active, self._set_aside = self._targets(np.arange(n_variables)), SetAside(n_variables)
        self.violations, self.can_increase = np.empty(n_variables), np.empty(n_variables, bool)

    def _targets(self, variables: Indices) -> _Targets:
        rows = self.rows if len(variables) == len(self.rows) else self.rows[variables]
        if not self._shares_rows:
            return _Targets(variables, rows, _NO_PLACES)
        is_new = np.concatenate(([True], rows[1:] != rows[:-1]))
        return _Targets(variables, rows[is_new], np.cumsum(is_new) - 1)

    def _by_row(self, variables: Indices, values: Floats) -> tuple[Indices, Floats]:
        """Add up the values of variables that share a row.

        ν-regression has pulls of ±C that cancel, and their rounding errors would not.
        """
        if not self._shares_rows:
            return self.rows[variables], values
        rows, places = np.unique(self.rows[variables], return_inverse=True)
        sums = np.array([np.bincount(places, each, len(rows)) for each in values], np.float64)
        is_left = sums.any(axis=0)
        return rows[is_left], sums[:, is_left]

    def _add_weights(self, rows: Indices, change: Floats) -> None:
        before = self._weights.take(rows, 1)
        self._weights[:, rows] = after = before + change
        reach = self.gram.reach[rows]
        if self.gram.linear_features is None:
            self._squares += ((after * reach) ** 2 - (before * reach) ** 2).sum(axis=1)
        else:  # w is summed exactly, which leaves only the last digit of the largest weight.
            self._squares = np.maximum(self._squares, ((after * reach) ** 2).max(initial=0.0))

    def _update_scores(
        self, targets: _Targets, columns: Indices, change: Floats, keep: bool = False
    ) -> Floats:
        """Bring some scores up to date with a change of weights; return the ends of their gap."""
        product, began = _NO_PRODUCT, time.perf_counter()
        # The parts of a linear kernel's w may cancel, so it is summed whole.
        step = _MOST_COLUMNS if self.gram.linear_features is None else len(self.rows)
        for first in range(0, len(columns), step):
            own = slice(first, first + step)
            part = self.gram.apply(targets.rows, columns[own], change[:, own], keep)
            product = part if first == 0 else np.add(product, part, out=product)
        if len(columns):
            pace = (time.perf_counter() - began) / (len(targets.variables) * len(columns))
            self._seconds_per_value = min(self._seconds_per_value, pace)
        return self._subtract(targets, np.ascontiguousarray(product))

    def _subtract(self, targets: _Targets, product: Floats) -> Floats:
        scores = Scores(self.scores, self._variables.status, targets.variables)
        work = partial(subtract_and_find_ends, scores, product, targets.places)
        cost = PASS_COST * len(self.scores)
        return reduce(np.maximum, map_ranges(work, len(scores.active), cost, self.gram.n_threads))

    def _measure(self, ends: Floats) -> None:
        self.gap = _find_middles(ends, self.middles)
        scores = Scores(self.scores, self._variables.status, self.active)
        work = partial(
            measure_violations,
            scores,
            self.middles,
            self.violations,
            self.can_increase,
            _SETTLED * self.gap,
        )
        cost = PASS_COST * len(self.scores)
        counts = map_ranges(work, len(self.active), cost, self.gram.n_threads)
        self.n_violators, self._n_settled = map(sum, zip(*counts, strict=True))


def _balanced_order(terms: Floats) -> Indices:
    """Mix the two signs, so that no partial sum grows large: its rounding would outlast it."""
    so_far = np.where(terms > 0, np.maximum(terms, 0).cumsum(), np.maximum(-terms, 0).cumsum())
    return np.argsort(so_far, kind="stable")


def _stacked(arrays: list[Floats]) -> Floats:
    """Make the arrays the rows of one, which for a single array takes no memory."""
    return arrays[0][None] if len(arrays) == 1 else np.array(arrays)


@compiled_brief
def _assign(
    point: _Variables, groups: Indices, variables: Indices, values: Floats
) -> tuple[Indices, Floats]:
    """Set the variables and their status; return those that changed, and what they were."""
    beta, n_moved = point.beta, 0
    moved, before = np.empty(len(variables), np.int64), np.empty((len(variables), len(beta)))
    for position in range(len(variables)):
        k, has_moved = variables[position], False
        for fold in range(len(beta)):
            value = values[fold, position]
            has_moved |= value != beta[fold, k]
            before[n_moved, fold], beta[fold, k] = beta[fold, k], value
            can_rise, can_fall = value < point.upper[fold, k], value > point.lower[fold, k]
            status = CAN_RISE * can_rise + CAN_FALL * can_fall + SECOND_GROUP * groups[k]
            point.status[fold, k] = status
        moved[n_moved] = k
        n_moved += has_moved
    return moved[:n_moved], before[:n_moved].T


@compiled_brief
def _find_middles(ends: Floats, middles: Floats) -> float:
    """Fill in the middle of each gap, and return the largest gap."""
    gap = 0.0
    for fold in range(len(ends)):
        for group in range(2):
            top, depth = ends[fold, group, 0], ends[fold, group, 1]
            middles[fold, group], gap = middle_of(top, -depth), max(gap, top + depth)
    return gap
