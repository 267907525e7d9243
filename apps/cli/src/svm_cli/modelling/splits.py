"""Split rows for the test, the search and the calibration, by class, group and time."""

import warnings
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.stats import rankdata
from sklearn.model_selection import GroupKFold, StratifiedGroupKFold
from svm_kernels.arrays import Floats, Indices
from svm_selection import Split, stratified_folds, stratified_split

from svm_cli.options import TrainingOptions

N_FOLDS = 5
# A fifth of a small file is too few rows to trust, so there every fifth takes its turn.
MOST_NESTED_ROWS = 2000
_LEAST_SAMPLED = 2 * N_FOLDS
_MOST_STRATA = 10
# StratifiedGroupKFold is slow for more groups than this, and chance then balances the folds.
_MOST_STRATIFIED_GROUPS = 2000


@dataclass(frozen=True)
class Splitter:
    """What must be kept in proportion (`y`), together (`groups`) and in order (`times`)."""

    y: NDArray[Any]
    options: TrainingOptions
    groups: Indices | None = None
    times: Floats | None = None

    def __getitem__(self, rows: Indices) -> "Splitter":
        groups = None if self.groups is None else self.groups[rows]
        times = None if self.times is None else self.times[rows]
        return replace(self, y=self.y[rows], groups=groups, times=times)

    @property
    def n_cases(self) -> int:
        """The number of independent cases: groups, or else rows."""
        return len(self.y if self.groups is None else np.unique(self.groups))

    def test_splits(self) -> list[Split]:
        """Return one split that tests on a fifth of the rows, or for a small file all five."""
        is_small = len(self.y) <= MOST_NESTED_ROWS
        if self.times is not None:
            return self._learnable(self._forwards(self.times, N_FOLDS)[-1:])
        if self.groups is None and not is_small:
            return [stratified_split(self._strata(), 1 / N_FOLDS, self.options.seed)]
        return self._learnable(self._folds())[: None if is_small else 1]

    def search_splits(self) -> list[Split]:
        """Return up to five splits. In time, the one with the most training rows comes first."""
        if self.times is None:
            return self._learnable(self._folds())
        return self._learnable(self._forwards(self.times, N_FOLDS + 1)[::-1])

    def calibration_folds(self) -> Indices:
        """Return each row's fold. Without groups, folds in time are periods, the latest first."""
        if self.times is not None and self.groups is None:
            periods = _periods(self.times, N_FOLDS)
            if periods.any():
                return np.asarray(periods.max() - periods)
        fold_of = np.zeros(len(self.y), np.int64)
        for fold, split in enumerate(self._folds()):
            fold_of[split.test] = fold
        return fold_of

    def sample(self, size: int) -> Indices:
        """Draw about `size` rows in proportion, but enough of a rare class for each fold."""
        strata = self._strata()
        counts = np.bincount(strata)
        quotas = np.maximum(np.round(counts * size / len(strata)), _LEAST_SAMPLED)
        shuffled = np.random.default_rng(self.options.seed).permutation(len(strata))
        order = shuffled[np.argsort(strata[shuffled], kind="stable")]
        places = np.arange(len(order)) - (np.cumsum(counts) - counts)[strata[order]]
        return np.sort(order[places < quotas[strata[order]]])

    def _strata(self) -> Indices:
        """Return the classes, or ranges of the target."""
        if not self.options.is_regression:
            return self.y
        n_rows, ranks = len(self.y), np.argsort(np.argsort(self.y, kind="stable"))
        return ranks * min(_MOST_STRATA, max(1, n_rows // _LEAST_SAMPLED)) // n_rows

    def _folds(self) -> list[Split]:
        strata, seed = self._strata(), self.options.seed
        if self.groups is None:
            return stratified_folds(strata, N_FOLDS, seed)
        n_folds = min(N_FOLDS, n_groups := self.n_cases)
        if n_folds < 2:
            return []
        can_stratify = n_groups <= _MOST_STRATIFIED_GROUPS and np.bincount(strata).max() >= n_folds
        kind = StratifiedGroupKFold if can_stratify else GroupKFold
        folds = kind(n_folds, shuffle=True, random_state=seed).split(strata, strata, self.groups)
        with warnings.catch_warnings(action="ignore"):  # Rare classes have been spoken of.
            return [Split(train, test) for train, test in folds]

    def _forwards(self, times: Floats, n_periods: int) -> list[Split]:
        """Test on each period after the first, and train on all that came before it.

        With groups, each belongs to one period too, by its mean time. It is tested only there, and
        is then left out of the training rows.
        """
        period = home = _periods(times, n_periods)
        if self.groups is not None:
            codes = np.unique(self.groups, return_inverse=True)[1]
            means = np.bincount(codes, times) / np.bincount(codes)
            home = _periods(rankdata(means, "ordinal")[codes], period.max() + 1)
            home += period.max() - home.max()
        return [
            Split(
                np.flatnonzero((period < k) & (home != k)),
                np.flatnonzero((period == k) & (home == k)),
            )
            for k in range(1, period.max() + 1)
        ]

    def _learnable(self, splits: list[Split]) -> list[Split]:
        """Drop the splits with an empty side, or with only one class to train on."""
        least = 2 if self.options.is_classification else 1
        return [s for s in splits if len(s.test) and len(np.unique(self.y[s.train])) >= least]


def _periods(times: Floats, n_periods: int) -> Indices:
    """Cut the rows into periods of about equal size, never between rows of the same time.

    >>> _periods(np.array([9, 1, 1, 1, 5, 7]), 3)
    array([2, 0, 0, 0, 1, 2])
    """
    periods = ((rankdata(times) - 0.5) * n_periods / len(times)).astype(np.int64)
    return np.asarray(np.unique(periods, return_inverse=True)[1])
