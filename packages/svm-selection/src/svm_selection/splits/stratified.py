"""Splits and folds that keep each class's share. The same seed always gives the same rows."""

from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Indices


class Split(NamedTuple):
    """Row numbers to train on and to test on."""

    train: Indices
    test: Indices


def stratified_split(y: ArrayLike, test_fraction: float = 0.25, seed: int = 0) -> Split:
    """Shuffle each class, and test on the first `round(test_fraction × count)` of its rows.

    >>> stratified_split(["a", "a", "b", "b"], 0.5)
    Split(train=array([1, 3]), test=array([0, 2]))
    """
    if not 0 < test_fraction < 1:
        raise ValueError(f"test_fraction must lie between 0 and 1, not {test_fraction!r}.")
    is_test = np.zeros(np.size(y), bool)
    for rows in _shuffled_classes(y, seed):
        is_test[rows[: round(test_fraction * len(rows))]] = True
    if is_test.all() or not is_test.any():
        raise ValueError(f"A test fraction of {test_fraction:g} leaves one side without rows.")
    return Split(np.flatnonzero(~is_test), np.flatnonzero(is_test))


def stratified_folds(y: ArrayLike, n_folds: int = 5, seed: int = 0) -> list[Split]:
    """Shuffle each class, and deal its rows to folds 0, 1, 2, ….

    There are fewer than `n_folds` folds if no class has that many rows.
    """
    return splits_of(stratified_fold_numbers(y, n_folds, seed))


def stratified_fold_numbers(y: ArrayLike, n_folds: int, seed: int) -> Indices:
    """Return the fold that `stratified_folds` gives each row."""
    if n_folds < 2:
        raise ValueError(f"n_folds must be at least 2, not {n_folds!r}.")
    fold_of = np.empty(np.size(y), np.int64)
    for rows in _shuffled_classes(y, seed):
        fold_of[rows] = np.arange(len(rows)) % n_folds
    return fold_of


def splits_of(fold_of: Indices) -> list[Split]:
    """Test on each fold in turn, and train on the others."""
    folds = np.unique(fold_of)
    return [Split(np.flatnonzero(fold_of != k), np.flatnonzero(fold_of == k)) for k in folds]


def _shuffled_classes(y: ArrayLike, seed: int) -> Iterator[Indices]:
    if np.ndim(y) != 1 or not np.size(y):
        raise ValueError(f"y must hold one label per row, not shape {np.shape(y)}.")
    random = np.random.default_rng(seed)
    _, codes, counts = np.unique(y, return_inverse=True, return_counts=True)
    for rows in np.split(np.argsort(codes, kind="stable"), np.cumsum(counts)[:-1]):
        yield random.permutation(rows)
