"""Kernel values in memory: a whole matrix, or a cache that survives a solver's shrinking.

The matrix is symmetric, so the cache's columns are what the solver calls kernel rows.
"""

from abc import abstractmethod
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime.simd import aligned_empty, padded

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine import copy_rows, empty_tile, whole_row_sums
from svm_kernels.gram.interface import Gram, GramWrapper

_USEFUL_COVERAGE = 0.5


class BlockGram(Gram):
    """A matrix that can compute any block of itself, and so can have a cache."""

    def block(self, rows: Indices, columns: Indices) -> NDArray[Any]:
        """Return K[columns, rows], padded like a tile."""
        block = aligned_empty(len(columns), padded(len(rows), self.dtype), self.dtype)
        self.apply_and_store(rows, columns, np.empty((0, len(columns))), block)
        return block

    @abstractmethod
    def apply_and_store(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        """Like `apply`, and write the values that it uses into `block`, if there is one."""

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        return self.apply_and_store(rows, columns, weights, None)

    def with_cache(self, n_bytes: int) -> Gram:
        return CachedGram(self, n_bytes)

    def holding(self, rows: Indices) -> Gram:
        return HeldGram(self, rows)


class _Hit(NamedTuple):
    """Columns that were stored over one set of rows, and where the wanted rows are in it."""

    columns: Indices  # positions among the wanted columns
    offsets: Indices
    positions: Indices
    covered: NDArray[np.bool_]


class _PartlyStored(GramWrapper[BlockGram]):
    """A `BlockGram` with some of its values in memory."""

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        return self.inner.apply_exactly(rows, columns, weights)

    def in_float64(self) -> Gram:
        return self if self.dtype == np.float64 else self.inner.in_float64()


class HeldGram(_PartlyStored):
    """Holds the whole tile of some ascending rows, for all the folds and costs of a search."""

    is_held = True

    def __init__(self, gram: BlockGram, rows: Indices) -> None:
        super().__init__(gram)
        self._rows, self._tile = rows, gram.tile(rows)
        self._place = np.zeros(len(gram), np.int64)
        self._place[rows] = np.arange(len(rows))

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self._tile if np.array_equal(rows, self._rows) else self.inner.tile(rows)

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        offsets = self._place[columns] * self._tile.shape[1]
        sums = whole_row_sums(self._tile, offsets, len(self._rows), weights, self.n_threads)
        return sums.take(self._place[rows], 1)


class CachedGram(_PartlyStored):
    """Keeps its latest columns, for one problem on one thread.

    A column is stored over the rows that were asked for, so columns get shorter as the solver
    shrinks, and an older, longer one serves any later request. The store is a ring: new columns
    overwrite the oldest.
    """

    def __init__(self, gram: BlockGram, n_bytes: int) -> None:
        super().__init__(gram)
        self._capacity = padded(max(n_bytes // self.dtype.itemsize, 1), self.dtype)
        self._ring = aligned_empty(1, self._capacity, self.dtype)[0]
        self._written = 0  # values ever stored; a column lives until the ring comes round to it
        self._written_at = np.full(len(gram), -2 * self._capacity)
        self._row_sets: dict[int, Indices] = {}  # by the value of `_written` at their first use
        self._row_set_of = np.zeros(len(gram), np.int64)

    def tile(self, rows: Indices) -> NDArray[Any]:
        hits = list(self._hits(rows, rows))
        if 2 * sum(len(hit.columns) for hit in hits) < len(rows):
            return self.inner.tile(rows)  # Symmetry saves more.
        tile = empty_tile(len(rows), self.dtype)
        missing = np.ones(len(rows), bool)
        for hit in hits:
            copy_rows(self._ring, hit.offsets, hit.positions, tile, hit.columns, self.n_threads)
            missing[hit.columns] = False
            if not hit.covered.all():
                absent = np.flatnonzero(~hit.covered)
                block = self.inner.block(rows[absent], rows[hit.columns])
                tile[np.ix_(hit.columns, absent)] = block[:, : len(absent)]
        if missing.any():
            tile[missing] = self.inner.block(rows, rows[missing])
        return tile

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        total = np.zeros((len(weights), len(rows)))
        missing = np.ones(len(columns), bool)
        for hit in self._hits(rows, columns):
            part, absent = weights[:, hit.columns], np.flatnonzero(~hit.covered)
            length = int(hit.positions.max(initial=0)) + 1
            sums = whole_row_sums(self._ring, hit.offsets, length, part, self.n_threads)
            sums = sums.take(hit.positions, 1)
            if len(absent):
                sums[:, absent] = self.inner.apply(rows[absent], columns[hit.columns], part)
            total += sums
            missing[hit.columns] = False
        if missing.any():
            columns, weights = columns[missing], weights[:, missing]
            block = self._make_room(rows, columns) if keep else None
            total += self.inner.apply_and_store(rows, columns, weights, block)
        return total

    def _hits(self, rows: Indices, columns: Indices) -> Iterator[_Hit]:
        written_at = self._written_at[columns]
        alive = np.flatnonzero(written_at >= self._written - self._capacity)
        row_sets = self._row_set_of[columns[alive]]
        place = np.zeros(len(self), np.int64)
        for key in np.unique(row_sets):
            stored_rows = self._row_sets[key]
            place[stored_rows] = np.arange(len(stored_rows))
            positions = np.minimum(place[rows], len(stored_rows) - 1)
            covered = stored_rows[positions] == rows
            if np.count_nonzero(covered) >= _USEFUL_COVERAGE * len(rows):
                found = alive[row_sets == key]
                yield _Hit(found, written_at[found] % self._capacity, positions, covered)

    def _make_room(self, rows: Indices, columns: Indices) -> NDArray[Any] | None:
        """Reserve a contiguous block for these columns, if the ring is large enough."""
        length = padded(len(rows), self.dtype)
        size = length * len(columns)
        if size > self._capacity:
            return None
        if self._written % self._capacity + size > self._capacity:
            self._written += -self._written % self._capacity
        key = next(reversed(self._row_sets), None)
        if key is None or not np.array_equal(self._row_sets[key], rows):
            key = self._written
            in_use = set(self._row_set_of[self._written_at >= key - self._capacity].tolist())
            self._row_sets = {k: kept for k, kept in self._row_sets.items() if k in in_use}
            self._row_sets[key] = rows
        self._row_set_of[columns] = key
        self._written_at[columns] = self._written + length * np.arange(len(columns))
        start = self._written % self._capacity
        self._written += size
        return np.asarray(self._ring[start : start + size].reshape(len(columns), length))
