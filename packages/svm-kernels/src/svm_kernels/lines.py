"""Read kernel values that are already in memory.

A *line* is one column of the kernel matrix, stored contiguously from an offset in a flat array.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from svm_kernels.arrays import Floats, Indices, read_only
from svm_kernels.compilation import compiled
from svm_kernels.lanes import aligned_empty, padded
from svm_kernels.threads import checkpoint, map_in_threads

_VALUES_PER_PIECE = 2**19


def weighted_sum(
    values: NDArray[Any], offsets: Indices, weights: Floats, positions: Indices, n_threads: int
) -> Floats:
    """Return the sum over j of `weights[j] * values[offsets[j] + positions]`."""
    total = np.zeros(len(positions))
    values, unsigned = read_only(values), positions.astype(np.uint64)
    step = max(1024, _VALUES_PER_PIECE // max(len(offsets), 1))

    def add_piece(first: int) -> None:
        checkpoint()
        piece = slice(first, first + step)
        _add_lines(values, offsets, weights, unsigned[piece], total[piece])

    map_in_threads(add_piece, range(0, len(positions), step), n_threads)
    return total


def empty_tile(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate a square tile whose lines are padded to whole vectors with zeros."""
    tile = aligned_empty(size, padded(size, dtype), dtype)
    tile[:, size:] = 0.0
    return tile


def copy_lines(
    values: NDArray[Any], offsets: Indices, positions: Indices, tile: NDArray[Any], into: Indices
) -> None:
    """Set the start of `tile[into[j]]` to `values[offsets[j] + positions]`."""
    _copy_lines(read_only(values), offsets, positions.astype(np.uint64), tile, into)


@compiled
def _add_lines(
    values: NDArray[Any], offsets: Indices, weights: Floats, positions: Any, total: Floats
) -> None:
    """Four lines at a time, which keeps four streams of memory in flight."""
    whole = len(offsets) - len(offsets) % 4
    for j in range(0, whole, 4):
        a, b = values[offsets[j] :], values[offsets[j + 1] :]
        c, d = values[offsets[j + 2] :], values[offsets[j + 3] :]
        wa, wb, wc, wd = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for row in range(len(positions)):
            at = positions[row]
            total[row] += (wa * a[at] + wb * b[at]) + (wc * c[at] + wd * d[at])
    for j in range(whole, len(offsets)):
        line = values[offsets[j] :]
        for row in range(len(positions)):
            total[row] += weights[j] * line[positions[row]]


@compiled
def _copy_lines(
    values: NDArray[Any], offsets: Indices, positions: Any, tile: NDArray[Any], into: Indices
) -> None:
    for j in range(len(offsets)):
        line, target = values[offsets[j] :], tile[into[j]]
        for row in range(len(positions)):
            target[row] = line[positions[row]]
