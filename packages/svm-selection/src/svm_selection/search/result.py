"""What a search found: its choice, every score, and the chosen machine's held-out values."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_solvers import StopReason

from svm_selection.search.families import Family, Setting
from svm_selection.tasks import FoldTrial

TIE = 1e-12  # Means of the same scores, summed in another order, differ by less.
PLATEAU_WIDTH = 0.005


def standing(trials: Iterable[FoldTrial]) -> tuple[bool, int, float]:
    """Return what makes a setting good: that it ranks, the folds that scored it, and their mean."""
    trials = list(trials)
    scores = [trial.scores[0] for trial in trials if not np.isnan(trial.scores[0])]
    if not scores:
        return False, 0, -np.inf
    return not any(trial.is_flat for trial in trials), len(scores), sum(scores) / len(scores)


def best_of(trials: Mapping[Setting, Mapping[int, FoldTrial]]) -> Setting | None:
    """Return the setting with the best `standing`, if any has a score. Ties go to the smoothest."""
    standings = {setting: standing(own.values()) for setting, own in trials.items()}
    ranks, n_folds, mean = max(standings.values(), default=standing([]))
    tied = [setting for setting, own in standings.items() if own >= (ranks, n_folds, mean - TIE)]
    return min(tied, key=lambda setting: setting.roughness) if n_folds else None


@dataclass(frozen=True)
class Grid:
    """`scores[i, j, k]` is the score of `Cs[i]` and `kernels[j]` on fold k.

    `seconds` has the same shape: each cell's share of the time of its piece of the search.
    `stop_reason` says whether every fit converged, or why not. A fit that ran out of time
    scores NaN. So does one whose scorer failed, and `failure` is then the first such error.
    """

    Cs: Floats
    kernels: tuple[Kernel, ...]
    scores: Floats
    seconds: Floats
    stop_reason: StopReason = StopReason.CONVERGED
    failure: Exception | None = None

    @property
    def means(self) -> Floats:
        """The mean of the folds' scores, of shape (Cs, kernels)."""
        return np.asarray(self.scores.mean(axis=2))

    @property
    def best(self) -> tuple[int, int]:
        """The indices of the best C and kernel. Ties go to the smoother model: lower γ, then C."""
        if np.isnan(self.means).all():
            raise ValueError("Every setting scored NaN on some fold. Use fewer folds.")
        tied = np.argwhere(self.means >= np.nanmax(self.means) - TIE).tolist()
        i, j = min(tied, key=lambda cell: (self.kernels[cell[1]].gamma, self.Cs[cell[0]]))
        return i, j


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

    def laid_out(self, settings: Sequence[Setting]) -> tuple[Floats, Floats]:
        """Return the scores and the seconds, each of shape (settings, splits)."""
        unknown = np.full(self.n_splits, np.nan)
        scores = np.array([self.scores.get(each, unknown) for each in settings])
        return scores, np.array([self.seconds.get(each, unknown) for each in settings])

    def grid(self, family: int, task: int = 0) -> Grid:
        """Lay out the scores of one task."""
        Cs, kernels = self.families[family].Cs, tuple(self.families[family].kernels)
        tables = self.laid_out([Setting(family, task, C, kernel) for C in Cs for kernel in kernels])
        scores, seconds = (table.reshape(len(Cs), len(kernels), -1) for table in tables)
        return Grid(np.array(Cs, float), kernels, scores, seconds, self.stop_reason, self.failure)

    def lag(self, setting: Setting) -> float:
        """Return how far a setting is behind the best, on the folds that scored both."""
        lags = self.scores.get(self.best, np.nan) - self.scores.get(setting, np.array([np.nan]))
        return np.inf if np.isnan(lags).all() else float(np.nanmean(lags))

    @property
    def n_plateau(self) -> int:
        """How many other settings are within `PLATEAU_WIDTH` of the best."""
        return sum(self.lag(each) <= PLATEAU_WIDTH for each in self.scores if each != self.best)

    def edges(self) -> dict[str, float]:
        """Say which of "C", "gamma" and "task" are best at an end of three or more values.

        Each comes with the best setting's lead over those that have other values.
        """
        family, edges = self.families[self.best.family], {}
        axes = {
            "C": family.Cs,
            "gamma": [k.gamma for k in family.kernels if "gamma" in k.definition.parameters],
            "task": range(len(family.tasks)),
        }
        related = [each for each in self.scores if each.family == self.best.family]
        for name, values in axes.items():
            own = getattr(self.best, name)
            lags = [self.lag(each) for each in related if getattr(each, name) != own]
            if lags and len(set(values)) > 2 and own in (min(values), max(values)):
                edges[name] = min(lags)
        return edges

    def edge_doubts(self, was_raced: bool) -> list[str]:
        """Say so in words. A race has already looked beyond an edge that gains little."""
        # The score is usually flat in ε too, so there only a clear lead matters.
        edges = [
            name.replace("task", "epsilon")
            for name, lead in self.edges().items()
            if lead > PLATEAU_WIDTH or not (was_raced or name == "task")
        ]
        if not edges:
            return []
        return [
            f"The best {' and '.join(edges)} is on the edge of the grid, so a better setting may "
            "lie beyond it. Widen the grid on that side."
        ]
