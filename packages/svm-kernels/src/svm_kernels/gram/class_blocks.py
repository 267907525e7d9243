"""Assemble the tiles of pairs of classes, computing each class's own block only once.

The tile of classes a and b has the blocks aa, ab, ba and bb. The first and last serve every pair
that their class is in, and ba is ab transposed. So with many classes, a pair needs new values for
only a quarter of its tile. They are the values that `Gram.tile` gives, to the bit.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_runtime import cached_property, compiled_loop, inlined, map_in_threads
from svm_runtime.simd import padded

from svm_kernels.arrays import Indices
from svm_kernels.engine import KernelEngine, empty_tile

_STRIP = 16  # rows that are transposed together, to use up every cache line that is read
_WORTH_COPYING = 80  # A cheaper value is computed as fast as it is put in its place.


class ClassBlocks:
    """The blocks of an engine's rows, whose classes are `codes`; −1 for a row that is not used."""

    def __init__(self, engine: KernelEngine, codes: Indices, n_threads: int) -> None:
        self._engine, self._codes, self._n_threads = engine, codes, n_threads
        self._counts = np.bincount(codes[codes >= 0])

    @classmethod
    def of(
        cls, engine: KernelEngine, codes: Indices, n_bytes: float, n_threads: int
    ) -> "ClassBlocks | None":
        """Return them if they pay, and `n_bytes` hold them."""
        blocks = cls(engine, codes, n_threads)
        size = engine.dtype.itemsize * sum(n * padded(n, engine.dtype) for n in blocks._counts)
        # Other sums than dot products can be rounded differently in K[i, j] and K[j, i].
        is_symmetric = not engine.formula.has_own_term
        return (
            blocks if engine.cost >= _WORTH_COPYING and size <= n_bytes and is_symmetric else None
        )

    @cached_property
    def _own_blocks(self) -> list[NDArray[Any]]:
        by_class = np.argsort(self._codes, kind="stable")[len(self._codes) - self._counts.sum() :]
        members = np.split(by_class, self._counts.cumsum()[:-1])
        return map_in_threads(
            lambda rows: self._engine.tile(rows, 1), members, self._n_threads, len
        )

    def tile(self, rows: Indices, n_threads: int) -> NDArray[Any] | None:
        """Return the tile of these rows if they ascend through two whole classes, or else None."""
        codes = self._codes[rows]
        a, b = codes.min(), codes.max()
        in_a, in_b = np.flatnonzero(codes == a), np.flatnonzero(codes == b)
        is_pair = 0 <= a < b and len(in_a) + len(in_b) == len(rows)
        if not (
            is_pair and len(rows) == self._counts[[a, b]].sum() and (rows[1:] > rows[:-1]).all()
        ):
            return None
        between = self._engine.block(rows[in_b], rows[in_a], n_threads)
        tile, own = empty_tile(len(rows), between.dtype), self._own_blocks
        places, strip = np.empty(len(rows), np.uint32), np.empty((_STRIP, len(rows)), tile.dtype)
        places[np.concatenate([in_a, in_b])] = np.arange(len(rows))
        _assemble(own[a], own[b], between, in_a, in_b, places, strip, tile)
        return tile


@compiled_loop
def _assemble(
    aa: NDArray[Any],
    bb: NDArray[Any],
    ab: NDArray[Any],
    in_a: Indices,
    in_b: Indices,
    places: NDArray[np.uint32],
    strip: NDArray[Any],
    tile: NDArray[Any],
) -> None:
    """Lay each row out in `strip`, with class a first, and copy it in the tile's order."""
    n_a, n_b = np.uint64(len(in_a)), np.uint64(len(in_b))
    for i in range(n_a):
        for j in range(n_a):
            strip[0, j] = aa[i, j]
        for j in range(n_b):
            strip[0, n_a + j] = ab[i, j]
        _gather(strip[0], places, tile[in_a[i]])
    for first in range(0, len(in_b), _STRIP):
        start, count = np.uint64(first), np.uint64(min(_STRIP, len(in_b) - first))
        for i in range(n_a):
            for k in range(count):
                strip[k, i] = ab[i, start + k]
        for k in range(count):
            for j in range(n_b):
                strip[k, n_a + j] = bb[start + k, j]
            _gather(strip[k], places, tile[in_b[start + k]])


@inlined
def _gather(values: NDArray[Any], places: NDArray[np.uint32], into: NDArray[Any]) -> None:
    for k in range(np.uint64(len(places))):
        into[k] = values[places[k]]
