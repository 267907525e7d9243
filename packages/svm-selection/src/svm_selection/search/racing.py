"""Spend a search's fits on the settings that can win.

A race starts on one fold, in the middle of each family's grid. It steps from the leader to its
neighbours for as long as the score rises, so it reaches large C at large γ, which takes most of a
whole grid's time, only if that may pay. Further folds go to the few best settings, among those
within two standard errors of the leader. If the winner is on an edge, the grid is widened.
On small data the whole grid starts, and only the folds are raced.

Each round depends only on the scores of the rounds before, so threads change nothing.
"""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

import numpy as np
from svm_kernels.kernel import Basis

from svm_selection.search.families import Family, Setting, settings_in
from svm_selection.search.result import TIE, best_of, standing
from svm_selection.search.schedule import Scheduler
from svm_selection.splits import Splitter

_STANDARD_ERRORS = 2.0
_WORTH_A_STEP = 0.001  # The score must have risen by this share, for another step the same way.
_MOST_WIDENINGS = 3  # steps beyond each end of a grid
_LEAST_CASES = 300  # No setting is dropped on fewer test cases than this.
_FEW_CASES = 2000  # Below this, slopes are mostly noise and fits cheap: the whole grid starts.
_N_HALVES, _LEAST_TO_HALVE = 10, 20
# How many settings get all folds. The more cases the first round has, the surer is its order.
_FIELD_TIMES_ROOT_OF_CASES, _FIELD_ON_FEW_CASES = 80, 8
# Steps in task, C and γ. Good settings lie along a ridge on which C rises as γ falls.
_STEPS = (1, 0, 0), (-1, 0, 0), (0, 1, 0), (0, -1, 0), (0, 0, 1), (0, 0, -1)
_RIDGE_STEPS = (0, 1, -1), (0, -1, 1)

Step = tuple[int, int, int]


class Race:
    """Decides, round by round, what a scheduler runs."""

    def __init__(self, scheduler: Scheduler, splitter: Splitter) -> None:
        self._scheduler, self._trials, job = scheduler, scheduler.trials, scheduler.job
        self._families, self._splitter = job.families, splitter
        self._reach = [_widest(family) for family in job.families]
        self._bases: dict[int, Setting] = {}
        self._grid = set(settings_in(job.families))
        # The fold with the most training rows is most like the final fit.
        order = sorted(range(len(job.splits)), key=lambda k: -len(job.splits[k].train))
        cases = splitter.cases()
        n_cases = np.cumsum([len(np.unique(cases[job.splits[k].test])) for k in order])
        n_first = 1 + int(np.searchsorted(n_cases, _LEAST_CASES))
        # With wide data or a given kernel the matrix is the cost, and each round would pay it.
        is_matrix_dear = bool(job.wide) or any(family.given for family in job.families)
        self._first = order if is_matrix_dear or 2 * n_first > len(order) else order[:n_first]
        self._all, self._is_small = order, self._first == order or cases.max() < _FEW_CASES
        size = _FIELD_TIMES_ROOT_OF_CASES / math.sqrt(n_cases[len(self._first) - 1])
        self._field_size = _FIELD_ON_FEW_CASES if self._is_small else max(2, round(size))

    def run(self) -> list[Family]:
        """Run the race to its end, and return the families with their widened grids."""
        job = self._scheduler.job
        start = [each for each in self._grid if self._is_small or self._off_centre(each) == 0]
        # A fold may have no score, as for a ROC curve of one class. The next then joins it.
        for n_folds in range(len(self._first), len(self._all) + 1):
            self._first = self._all[:n_folds]
            for k in [] if self._is_small else self._first:
                if len(test := job.splits[k].test) >= _LEAST_TO_HALVE:
                    job.halves[k] = self._splitter[test].halves(_N_HALVES)
            self._try(start)
            if best_of(self._trials):
                while self._next_round():
                    pass
                break
        return [self._widened(number) for number in range(len(self._families))]

    def _off_centre(self, setting: Setting) -> int:
        """Count the axes on which a setting is outside the middle of its grid."""
        family = self._families[setting.family]
        is_outside = (
            setting.task != len(family.tasks) // 2,
            setting.C not in _middle_two(family.Cs),
            setting.gamma not in _middle_two([kernel.gamma for kernel in family.kernels]),
        )
        return sum(is_outside)

    def _next_round(self) -> bool:
        """Run the first thing that is still to do; return False if there is nothing."""
        field = self._ranked(list(self._trials), self._first)
        if not self._is_small:
            field = [each for each in field if not self._is_behind(each, field[0], self._first)]
            if self._explore(field):
                return True
        if self._scheduler.run(field[: self._field_size], self._all, wants_values=True):
            return True
        next_ones = self._past_the_winner(best_of(self._trials) or field[0])
        return self._scheduler.run(next_ones, self._all if self._is_small else self._first, True)

    def _try(self, settings: Iterable[Setting]) -> bool:
        return self._scheduler.run(settings, self._first, wants_values=False)

    def _explore(self, field: Sequence[Setting]) -> bool:
        """Try more of the grid, given the settings that may yet be the best."""
        if self._try(self._grid.intersection(self._to_explore(field))):
            return True
        if len(field) < len(self._trials):
            return False
        # There is no slope to follow. If even the smoothest machine, which is nearly constant,
        # does as well, then nothing has been learnt yet: look along each axis.
        smoothest = min(self._grid, key=lambda setting: setting.roughness)
        cross = [setting for setting in self._grid if self._off_centre(setting) == 1]
        return self._try([smoothest]) or self._try(cross)

    def _to_explore(self, field: Sequence[Setting]) -> Iterator[Setting | None]:
        """Yield the neighbours of each family's base, which moves only for more than noise."""
        first = self._first
        for number in {setting.family for setting in self._trials}:
            own = [setting for setting in self._trials if setting.family == number]
            leader = self._ranked(own, first)[0]
            if self._is_behind(self._bases.setdefault(number, leader), leader, first, 1.0):
                self._bases[number] = leader
            base = self._bases[number]
            for step in _STEPS + _RIDGE_STEPS:
                before = self._moved(base, step, -1)
                if before not in self._trials or self._has_gained(base, before, first):
                    yield self._moved(base, step, 1)
            # Fine structure shows only from some γ on, so γ goes on rising even on level ground.
            highest = max(setting.gamma for setting in own)
            level = [each for each in field if each.family == number and each.gamma == highest]
            if level:
                yield self._moved(level[0], (0, 0, 1), 1)

    def _past_the_winner(self, winner: Setting) -> Iterator[Setting]:
        """Yield the next setting on each slope that leads up to the winner.

        Inside the grid the slope must be clear, and at an edge less so. On small data, where fits
        are cheap, every neighbour inside is worth all folds, and any gain widens an edge.
        """
        for step in _STEPS:
            ahead, before = self._moved(winner, step, 1), self._moved(winner, step, -1)
            if ahead in self._grid and self._is_small:
                yield ahead
            elif ahead and before in self._trials and self._has_gained(winner, before, self._all):
                n_errors = _STANDARD_ERRORS if ahead in self._grid else 1.0
                if self._is_small or self._is_behind(before, winner, self._all, n_errors):
                    yield ahead

    def _standing(self, setting: Setting, folds: Sequence[int]) -> tuple[bool, int, float]:
        own = self._trials.get(setting, {})
        _, n_folds, mean = standing(own[k] for k in folds if k in own)
        return standing(own.values())[0], n_folds, mean

    def _ranked(self, settings: Sequence[Setting], folds: Sequence[int]) -> list[Setting]:
        smoothest_first = sorted(settings, key=lambda setting: setting.roughness)
        return sorted(smoothest_first, key=lambda each: self._standing(each, folds), reverse=True)

    def _is_behind(
        self,
        setting: Setting,
        leader: Setting,
        folds: Sequence[int],
        n_errors: float = _STANDARD_ERRORS,
    ) -> bool:
        """A score on a random half of the rows differs from that on all by its standard error."""
        own, leading = self._trials[setting], self._trials[leader]
        common = [k for k in folds if k in own and k in leading]
        if self._standing(setting, common)[:2] < self._standing(leader, common)[:2]:
            return True
        lags = [leading[k].scores - own[k].scores for k in common]
        lags = [lag for lag in lags if not np.isnan(lag[0])]
        if not lags:
            return False
        by_fold = np.array([lag[0] for lag in lags])
        deviations = np.concatenate([lag[1:] - lag[0] for lag in lags])
        within = np.mean(deviations**2) if len(deviations) else 0.0
        between = by_fold.var(ddof=1) if len(lags) > 1 else 0.0
        error = np.sqrt(np.maximum(within, between) / len(lags))
        return bool(by_fold.mean() > n_errors * error + TIE)

    def _has_gained(self, setting: Setting, before: Setting, folds: Sequence[int]) -> bool:
        common = [k for k in folds if k in self._trials[before]]
        now, then = self._standing(setting, common), self._standing(before, common)
        return now > (*then[:2], then[2] + _WORTH_A_STEP * abs(now[2]))

    def _moved(self, setting: Setting, step: Step, sign: int) -> Setting | None:
        reach = self._reach[setting.family]
        task = setting.task + sign * step[0]
        i = reach.Cs.index(setting.C) + sign * step[1]
        j = reach.kernels.index(setting.kernel) + sign * step[2]
        if 0 <= task < len(reach.tasks) and 0 <= i < len(reach.Cs) and 0 <= j < len(reach.kernels):
            return Setting(setting.family, task, reach.Cs[i], reach.kernels[j])
        return None

    def _widened(self, number: int) -> Family:
        seen = [each for each in self._grid | set(self._trials) if each.family == number]
        kernels = sorted({each.kernel for each in seen}, key=lambda kernel: kernel.gamma)
        Cs = sorted({each.C for each in seen})
        return replace(self._families[number], Cs=Cs, kernels=kernels)


def _middle_two(values: Sequence[float]) -> list[float]:
    """Return the middle value and the one before it."""
    middle = len(values) // 2
    return sorted(values)[max(middle - 1, 0) : middle + 1]


def _widest(family: Family) -> Family:
    """Extend a family's grid as far as a race may go.

    Kernels of dot products are not extended upwards, where their fits only get slow.
    """
    kernel = family.kernels[0]
    rises = bool(family.given) or not family.tasks[0].most_variables()
    rises = rises or kernel.definition.basis is not Basis.DOT_PRODUCT
    gammas = _extended([each.gamma for each in family.kernels], rises)
    kernels = [replace(kernel, gamma=gamma) for gamma in gammas]
    return replace(family, Cs=_extended(family.Cs, rises), kernels=kernels)


def _extended(given: Sequence[float], rises: bool) -> list[float]:
    """Go on from each end by the ratio of its last step."""
    values = sorted(set(given))
    if len(values) < 2:
        return values
    powers = range(1, _MOST_WIDENINGS + 1)
    below = [values[0] / (values[1] / values[0]) ** power for power in reversed(powers)]
    above = [values[-1] * (values[-1] / values[-2]) ** power for power in powers]
    return below + values + (above if rises else [])
