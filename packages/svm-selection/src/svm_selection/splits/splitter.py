"""One description of which rows belong together. Every split is drawn from it."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats, Indices
from svm_runtime import no_fork

from svm_selection.splits.stratified import Split, splits_of, stratified_fold_numbers

N_FOLDS = 5
_LEAST_IN_STRATUM, _MOST_STRATA = 2 * N_FOLDS, 10
_SORTED = 0.95  # Targets count as sorted if this share of their changes go the same way.


@dataclass(frozen=True)
class Splitter:
    """What a split must keep in proportion, together and in order.

    Attributes
    ----------
    y : class numbers from 0, or with `is_regression` the targets.
    groups : a label for each row. No group is on both sides of a split.
    times : a split trains on earlier rows, and tests on later ones.
    copies : the result of `copies_in`. No row is tested by a model that has seen its copy.

    Examples
    --------
    >>> patients = Splitter(np.array([0, 0, 1, 1, 0, 1]), groups=np.array(list("aabbcd")))
    >>> [split.test.tolist() for split in patients.folds(2)]
    [[4, 5], [0, 1, 2, 3]]
    """

    y: NDArray[Any]
    is_regression: bool = False
    groups: NDArray[Any] | None = None
    times: Floats | None = None
    copies: Indices | None = None
    seed: int = 0

    def __post_init__(self) -> None:
        for name in "groups", "times", "copies":
            values = getattr(self, name)
            if values is not None and np.shape(values) != (len(self.y),):
                raise ValueError(
                    f"{name} needs one value for each of the {len(self.y)} rows, but has shape "
                    f"{np.shape(values)}."
                )

    def __getitem__(self, rows: Indices) -> "Splitter":
        """Describe these rows alone."""
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        taken: dict[str, Any] = {name: values[rows] for name, values in arrays.items()}
        return replace(self, **taken)

    @property
    def n_cases(self) -> int:
        """The number of independent cases: groups, or else distinct rows."""
        return int(self.cases().max(initial=-1)) + 1

    def cases(self) -> Indices:
        """Number the independent cases from 0. Groups that share a row are one case.

        A common row could join most of the groups. They then stay apart, and a split instead
        leaves the copies of its test rows out of its training rows.
        """
        if self.groups is None:
            return np.arange(len(self.y)) if self.copies is None else _numbered(self.copies)
        groups = _numbered(self.groups)
        if self.copies is None:
            return groups
        joined = _joined(groups, _numbered(self.copies))
        largest_allowed = max(len(groups) / N_FOLDS, np.bincount(groups).max())
        return joined if np.bincount(joined).max() <= largest_allowed else groups

    def folds(self, n_folds: int = N_FOLDS) -> list[Split]:
        """Return up to `n_folds` splits for a search. In time, the latest comes first."""
        if self.times is None:
            return self._usable(splits_of(self.fold_numbers(n_folds)))
        return self._usable(self._forwards(self.times, n_folds + 1)[::-1])

    def test_splits(self, n_folds: int = N_FOLDS) -> list[Split]:
        """Return splits that each test on one of `n_folds` parts; in time, only on the latest.

        The first has the fewest rows of a rare class, which are then left to train on.
        """
        if self.times is None:
            return self.folds(n_folds)[::-1]
        return self._usable(self._forwards(self.times, n_folds)[-1:])

    def calibration_splits(self, n_folds: int = N_FOLDS) -> list[Split]:
        """Hold out every row once. Without groups, the folds in time are periods, latest first."""
        if self.times is not None and self.groups is None and np.ptp(self.times) > 0:
            fold_of = -_periods(self.times, n_folds)
        else:
            fold_of = self.fold_numbers(n_folds)
        return [self._without_copies(split) for split in splits_of(fold_of)]

    def amended(self, folds: Sequence[Split]) -> list[Split]:
        """Return folds that were drawn without this description, changed only where it demands.

        Groups, times, and a regression's rows that are sorted by target get folds of their own.
        Otherwise only copies move.
        """
        if self.groups is not None or self.times is not None or self._is_sorted():
            return self.folds(len(folds))
        if self.copies is None:
            return list(folds)
        fold_of = np.empty(len(self.y), np.int64)
        for fold, split in enumerate(folds):
            fold_of[split.test] = fold
        return splits_of(self._dealt(fold_of, len(folds)))

    def fold_numbers(self, n_folds: int = N_FOLDS) -> Indices:
        """Deal the cases to folds at random, each class in proportion. Time plays no part."""
        strata = self._strata()
        if self.groups is not None:
            return self._dealt(stratified_fold_numbers(strata, n_folds, self.seed), n_folds)
        # Copies follow their first row, so k copies get the folds of one row of weight k.
        cases = self.cases()
        firsts = np.unique(cases, return_index=True)[1]
        return stratified_fold_numbers(strata[firsts], n_folds, self.seed)[cases]

    def halves(self, n_halves: int) -> list[Indices]:
        """Return the rows of random halves of the cases."""
        reseeded = (replace(self, seed=self.seed + k) for k in range(n_halves))
        return [np.flatnonzero(each.fold_numbers(2) == 0) for each in reseeded]

    def sample(self, size: int) -> Indices:
        """Draw about `size` rows in proportion, but enough of a rare class for each fold."""
        strata = self._strata()
        counts = np.bincount(strata)
        quotas = np.maximum(np.round(counts * size / len(strata)), _LEAST_IN_STRATUM)
        shuffled = np.random.default_rng(self.seed).permutation(len(strata))
        order = shuffled[np.argsort(strata[shuffled], kind="stable")]
        places = np.arange(len(order)) - (np.cumsum(counts) - counts)[strata[order]]
        return np.sort(order[places < quotas[strata[order]]])

    def _strata(self) -> Indices:
        """Return the classes, or ranges of the target."""
        if not self.is_regression:
            return self.y
        n_rows, ranks = len(self.y), np.argsort(np.argsort(self.y, kind="stable"))
        return ranks * min(_MOST_STRATA, max(1, n_rows // _LEAST_IN_STRATUM)) // n_rows

    def _is_sorted(self) -> bool:
        changes = np.diff(self.y.astype(np.float64))
        rises, falls = np.count_nonzero(changes > 0), np.count_nonzero(changes < 0)
        return self.is_regression and bool(max(rises, falls) > _SORTED * (rises + falls))

    def _dealt(self, fold_of: Indices, n_folds: int) -> Indices:
        """Move each case of several rows, largest first, to the fold that most lacks its strata."""
        cases, strata, fold_of = self.cases(), self._strata(), fold_of.copy()
        sizes, totals = np.bincount(cases), np.bincount(strata)
        members = np.argsort(cases, kind="stable")
        starts, is_single = np.cumsum(sizes) - sizes, sizes[cases] == 1
        shares = np.zeros((n_folds, len(totals)))  # of each stratum, in each fold
        np.add.at(shares, (fold_of[is_single], strata[is_single]), 1 / totals[strata[is_single]])
        n_rows = np.bincount(fold_of[is_single], minlength=n_folds)
        order = np.random.default_rng(self.seed).permutation(np.flatnonzero(sizes > 1))
        for case in order[np.argsort(-sizes[order], kind="stable")]:
            rows = members[starts[case] : starts[case] + sizes[case]]
            own = strata[rows]
            fold = np.lexsort((n_rows, shares[:, own].sum(axis=1)))[0]
            np.add.at(shares[fold], own, 1 / totals[own])
            fold_of[rows] = fold
            n_rows[fold] += len(rows)
        return fold_of

    def _forwards(self, times: Floats, n_periods: int) -> list[Split]:
        """Test on each period after the first, and train on all that came before it.

        With groups, each belongs to one period too, by its mean time. It is tested only there, and
        is then left out of the training rows.
        """
        period = home = _periods(times, n_periods)
        if self.groups is not None:
            groups = _numbered(self.groups)
            means = np.bincount(groups, times) / np.bincount(groups)
            ranks = np.argsort(np.argsort(means, kind="stable"))
            home = _periods(ranks[groups], period.max() + 1)
            home += period.max() - home.max()
        return [
            Split(
                np.flatnonzero((period < k) & (home != k)),
                np.flatnonzero((period == k) & (home == k)),
            )
            for k in range(1, period.max() + 1)
        ]

    def _without_copies(self, split: Split) -> Split:
        if self.copies is None:
            return split
        train, test = split
        return Split(train[~np.isin(self.copies[train], self.copies[test])], test)

    def _usable(self, splits: list[Split]) -> list[Split]:
        """Drop the splits with an empty side, or with only one of several classes to train on."""
        least = 1 if self.is_regression else min(2, len(np.unique(self.y)))
        return [
            split
            for split in map(self._without_copies, splits)
            if len(split.test) and len(np.unique(self.y[split.train])) >= least
        ]


def _numbered(labels: NDArray[Any]) -> Indices:
    return np.asarray(np.unique(labels, return_inverse=True)[1])


def _joined(groups: Indices, copies: Indices) -> Indices:
    """Number the sets of groups that copies link."""
    with no_fork:
        from scipy.sparse.csgraph import connected_components

    n_groups, n_nodes = groups.max() + 1, groups.max() + copies.max() + 2
    links = sparse.coo_array((np.ones(len(groups)), (groups, n_groups + copies)), (n_nodes,) * 2)
    return _numbered(connected_components(links, directed=False)[1][groups])


def _periods(times: NDArray[Any], n_periods: int) -> Indices:
    """Cut the rows into periods of about equal size, never between rows of the same time.

    >>> _periods(np.array([9, 1, 1, 1, 5, 7]), 3)
    array([2, 0, 0, 0, 1, 2])
    """
    _, moments, counts = np.unique(times, return_inverse=True, return_counts=True)
    middles = np.cumsum(counts) - counts / 2
    return _numbered((middles * n_periods // len(times))[moments])
