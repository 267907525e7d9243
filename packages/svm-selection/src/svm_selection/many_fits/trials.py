"""The cross-validations of a job, made one by one as they are needed."""

from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Indices

_SETS_AT_ONCE = 1024


class Folds(NamedTuple):
    """How often each row is in each fold's training and test rows, of shape (folds, rows)."""

    train: Any
    test: Any

    @classmethod
    def of(cls, splits: Iterable[tuple[Any, Any]], n_rows: int) -> "Folds":
        """Count the rows in pairs of index arrays or masks."""
        rows = np.arange(n_rows)
        parts = (rows[np.asarray(part)] for train, test in splits for part in (train, test))
        counts = [np.bincount(part, minlength=n_rows) for part in parts]
        return cls(*np.array(counts, np.int32).reshape(-1, 2, n_rows).swapaxes(0, 1))

    def splits(self) -> list[tuple[Indices, Indices]]:
        """Return the pairs of index arrays."""
        rows = np.arange(self.train.shape[1])
        return [(rows.repeat(train), rows.repeat(test)) for train, test in zip(*self, strict=True)]


class Trial(NamedTuple):
    """One cross-validation: its place in the results, targets, folds and any choice of columns."""

    number: int
    targets: Any
    folds: Folds
    columns: Indices | None = None


def permutations(n_rows: int, count: int, groups: Any, random: Any) -> Iterator[Indices]:
    """Yield the rows in their order, and then `count` times shuffled within their groups."""
    yield np.arange(n_rows)
    groups = np.zeros(n_rows) if groups is None else np.asarray(groups)
    members = [np.flatnonzero(groups == group) for group in np.unique(groups)]
    for _ in range(count):
        order = np.arange(n_rows)
        for rows in members:
            order[rows] = random.permutation(rows)
        yield order


class StratifiedFolds:
    """Stands in for a slow splitter that deals out each class's rows as they come.

    A row's fold must depend only on its rank in its class, and on the sizes of the classes in the
    order in which they first appear. Most permutations then reuse an earlier answer.
    """

    def __init__(self, codes: Indices, split: Callable[[Indices], Folds]) -> None:
        self._codes, self._sizes = codes, np.bincount(codes)
        self._of_sizes = lru_cache(128)(lambda sizes: split(np.arange(len(sizes)).repeat(sizes)))

    def __call__(self, order: Indices) -> Folds:
        codes, sizes, rows = self._codes[order], self._sizes, np.arange(len(order))
        firsts, places = np.full(len(sizes), len(codes)), np.empty_like(rows)
        np.minimum.at(firsts, codes, rows)
        places[firsts[codes].argsort(kind="stable")] = rows
        train, test = self._of_sizes(tuple(sizes[firsts.argsort()].tolist()))
        return Folds(train.take(places, axis=1), test.take(places, axis=1))


def column_sets(feature_sets: Any, n_features: int) -> Iterator[Indices]:
    """Yield the columns of each set, from a sparse matrix's rows, or lists of numbers, or masks."""
    if sparse.issparse(feature_sets):
        if feature_sets.shape[1:] != (n_features,):
            raise ValueError(
                f"feature_sets needs a row for each set and a column for each of X's {n_features} "
                f"features, not the shape {feature_sets.shape}."
            )
        feature_sets = _nonzero_columns(feature_sets)
    features = np.arange(n_features)
    for number, given in enumerate(feature_sets):
        try:
            columns = features[given if isinstance(given, slice) else np.asarray(given)]
            if columns.ndim != 1 or not len(columns):
                raise IndexError("it is not a list, or selects nothing")
        except IndexError as error:
            cause = error if np.size(given) else "it is empty"
            raise ValueError(f"Feature set {number} must list columns of X, but {cause}.") from None
        yield columns


def _nonzero_columns(matrix: Any) -> Iterator[Indices]:
    matrix = matrix if matrix.format in ("csr", "lil") else matrix.tocsr()
    for first in range(0, matrix.shape[0], _SETS_AT_ONCE):
        part = sparse.csr_array(matrix[first : first + _SETS_AT_ONCE] != 0)
        yield from np.split(part.indices, part.indptr[1:-1])
