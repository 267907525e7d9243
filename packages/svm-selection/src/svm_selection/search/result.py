"""What a search found: its choice, every score, and the chosen machine's held-out values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from svm_kernels.arrays import Floats
from svm_solvers import StopReason

from svm_selection.grid import PLATEAU_WIDTH, TIE, Grid
from svm_selection.search.families import Family, Setting
from svm_selection.search.schedule import Scheduler
from svm_selection.splits import Split
from svm_selection.tasks import FoldTrial

Trials = Mapping[Setting, Mapping[int, FoldTrial]]


def standing(trials: Iterable[FoldTrial]) -> tuple[bool, int, float]:
    """Return what makes a setting good: that it ranks, the folds that scored it, and their mean."""
    trials = list(trials)
    scores = [trial.scores[0] for trial in trials if not np.isnan(trial.scores[0])]
    if not scores:
        return False, 0, -np.inf
    return not any(trial.is_flat for trial in trials), len(scores), sum(scores) / len(scores)


def best_of(trials: Trials) -> Setting:
    """Return the setting with the best `standing`. Ties go to the smoothest."""
    standings = {setting: standing(own.values()) for setting, own in trials.items()}
    ranks, n_folds, mean = max(standings.values())
    tied = [setting for setting, own in standings.items() if own >= (ranks, n_folds, mean - TIE)]
    return min(tied, key=lambda setting: setting.roughness)


@dataclass(frozen=True)
class SearchResult:
    """The outcome of `search_families`.

    Attributes
    ----------
    families : those that were given, with the grids as far as they were widened.
    best : the choice. If time ran out before any score, it is the middle of the first family.
    best_score : its mean over the folds that scored it, or NaN.
    scores, seconds : of each setting that was run, with NaN for the splits on which it was not.
    held_out_values : the best setting's value for each row, from the splits that test it (their
        mean, if several do), and NaN if none does. None if no values were reached in time.
    failure : the first error of a scorer, whose score is then NaN.
    """

    families: Sequence[Family]
    best: Setting
    best_score: float
    scores: Mapping[Setting, Floats]
    seconds: Mapping[Setting, Floats]
    held_out_values: Floats | None
    n_splits: int
    stop_reason: StopReason
    failure: Exception | None

    @classmethod
    def of(cls, scheduler: Scheduler, families: Sequence[Family], keeps_values: bool) -> Self:
        """Choose among the trials that the scheduler has run."""
        trials, splits = scheduler.trials, scheduler.job.splits
        best, best_score, values = _middle(families[0]), np.nan, None
        if any(standing(own.values())[1] for own in trials.values()):
            best = best_of(trials)
            best_score = float(standing(trials[best].values())[2])
            if keeps_values:
                scheduler.add_values(best)
                values = _by_row(trials[best], splits)
        scores, seconds = {}, {}
        for setting, own in trials.items():
            scores[setting], seconds[setting] = np.full((2, len(splits)), np.nan)
            for split, trial in own.items():
                scores[setting][split], seconds[setting][split] = trial.scores[0], trial.seconds
        reason, failure = StopReason.overall(scheduler.log.stop_reasons), scheduler.log.failure
        reason = StopReason.MAX_TIME if scheduler.is_out_of_time else reason
        return cls(
            families, best, best_score, scores, seconds, values, len(splits), reason, failure
        )

    def grid(self, family: int, task: int = 0) -> Grid:
        """Lay out the scores of one task."""
        Cs, kernels = self.families[family].Cs, tuple(self.families[family].kernels)
        cells = [[Setting(family, task, C, kernel) for kernel in kernels] for C in Cs]
        unknown = np.full(self.n_splits, np.nan)
        scores, seconds = (
            np.array([[table.get(cell, unknown) for cell in row] for row in cells])
            for table in (self.scores, self.seconds)
        )
        return Grid(np.array(Cs, float), kernels, scores, seconds, self.stop_reason, self.failure)

    def lag(self, setting: Setting) -> float:
        """Return how far a setting is behind the best, on the folds that scored both."""
        lags = self.scores.get(self.best, np.nan) - self.scores.get(setting, np.array([np.nan]))
        return np.inf if np.isnan(lags).all() else float(np.nanmean(lags))

    @property
    def n_plateau(self) -> int:
        """How many other settings are within `PLATEAU_WIDTH` of the best."""
        return sum(self.lag(each) <= PLATEAU_WIDTH for each in self.scores if each != self.best)

    def edges(self, least_lead: float = -np.inf) -> list[str]:
        """List which of "C", "gamma" and "task" are best at an end of three or more values.

        The best must be ahead of the settings with other values by more than `least_lead`.
        """
        family, edges = self.families[self.best.family], []
        axes = {
            "C": family.Cs,
            "gamma": [kernel.gamma for kernel in family.kernels],
            "task": range(len(family.tasks)),
        }
        related = [each for each in self.scores if each.family == self.best.family]
        for name, values in axes.items():
            own = getattr(self.best, name)
            lags = [self.lag(each) for each in related if getattr(each, name) != own]
            is_at_an_end = len(set(values)) > 2 and own in (min(values), max(values))
            if is_at_an_end and lags and min(lags) > least_lead:
                edges.append(name)
        return edges


def _middle(family: Family) -> Setting:
    Cs, kernels = sorted(family.Cs), sorted(family.kernels, key=lambda kernel: kernel.gamma)
    i, j = (len(Cs) - 1) // 2, (len(kernels) - 1) // 2
    return Setting(0, len(family.tasks) // 2, Cs[i], kernels[j])


def _by_row(trials: Mapping[int, FoldTrial], splits: Sequence[Split]) -> Floats | None:
    parts = [(splits[k].test, own.values) for k, own in trials.items() if own.values is not None]
    if not parts:
        return None
    rows, values = (np.concatenate(part) for part in zip(*parts, strict=True))
    n_rows = 1 + max(side.max(initial=0) for split in splits for side in split)
    sums, counts = np.zeros((2, n_rows, *values.shape[1:]))
    np.add.at(sums, rows, np.nan_to_num(values))
    np.add.at(counts, rows, ~np.isnan(values))
    return np.asarray(sums / np.where(counts > 0, counts, np.nan))
