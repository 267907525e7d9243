"""Search a large sample quickly: only the settings that do well on one split see the others."""

import math
from collections.abc import Sequence
from dataclasses import replace

import numpy as np
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_selection import Grid
from svm_solvers import StopReason

from svm_cli.modelling.scores import ERRORS
from svm_cli.modelling.search import GridScorer

_STANDARD_ERRORS = 2.0  # A setting further behind than this is dropped.
_SPREAD_OF_ERRORS = 2.0  # Squared errors spread about this many times as widely as their mean.
# With this many cases in each, three splits measure a score to within about 0.01.
_PLENTY_OF_CASES, _FEWER_SPLITS = 800, 3


class Race:
    """Stands in for a `GridScorer`. `n_cases` counts the independent cases among its test rows.

    A dropped setting is taken to trail the leader on every split by as much as on the first.
    """

    def __init__(self, search: GridScorer, n_cases: int) -> None:
        self._first = replace(search, splits=search.splits[:1])
        if search.options.is_classification and search.options.metric != "accuracy":
            counts = np.bincount(search.y[search.splits[0].test], minlength=2)
            n_cases = min(n_cases, max(1, counts.min()))  # These are as rough as the rarest class.
        n_splits = _FEWER_SPLITS if n_cases >= _PLENTY_OF_CASES else None
        self._others = replace(search, splits=search.splits[1:n_splits])
        self._n_cases = n_cases
        # Each γ needs its own Nyström features, which cost as much as several fits.
        self._most_kernels = 2 if search.options.approximate else 3
        self._previews: dict[tuple[tuple[float, ...], tuple[Kernel, ...]], Grid] = {}
        self._best = -math.inf
        self._offsets: Floats = np.zeros(1 + len(self._others.splits))

    def preview(self, Cs: Sequence[float], kernels: Sequence[Kernel]) -> float:
        """Score a grid on the first split, and return its best score."""
        key = tuple(Cs), tuple(kernels)
        if key not in self._previews:
            self._previews[key] = self._first.run(Cs, kernels)
        best = float(np.nanmax(self._previews[key].scores, initial=-math.inf))
        self._best = max(self._best, best)
        return best

    def run(self, Cs: Sequence[float], kernels: Sequence[Kernel]) -> Grid:
        """Score a grid. Of several grids, the one with the best preview must come first."""
        has_leader = self.preview(Cs, kernels) == self._best > -math.inf
        grid = self._previews[tuple(Cs), tuple(kernels)]
        scores = np.full((len(Cs), len(kernels), len(self._offsets)), np.nan)
        first = scores[..., 0] = grid.scores[..., 0]
        reasons = [grid.stop_reason]
        is_close = first >= self._best - self._margin()
        ranking = np.argsort(-np.nan_to_num(first, nan=-np.inf).max(axis=0), kind="stable")
        for j in ranking[: self._most_kernels].tolist():
            if len(rows := np.flatnonzero(is_close[:, j])):
                span = slice(rows[0], rows[-1] + 1)
                more = self._others.run(Cs[span], [kernels[j]])
                scores[span, j, 1:] = more.scores[:, 0]
                reasons.append(more.stop_reason)
        if has_leader:
            leader = scores[first == self._best][0]
            self._offsets = np.nan_to_num(leader - leader[0])
        scores = np.where(np.isnan(scores), first[..., None] + self._offsets, scores)
        reason, seconds = StopReason.overall(reasons), np.broadcast_to(grid.seconds, scores.shape)
        return Grid(grid.Cs, grid.kernels, scores, seconds, reason == "converged", reason)

    def _margin(self) -> float:
        options, n = self._first.options, self._n_cases
        if options.is_regression:
            error = -self._best if options.metric in ERRORS else 1 - self._best
            return _STANDARD_ERRORS * _SPREAD_OF_ERRORS * error / math.sqrt(n)
        share = max(self._best, 0.0)
        return _STANDARD_ERRORS * math.sqrt((share * (1 - share) + 1 / n) / n)
