"""Read kernel values that are already in memory.

A *kernel row* is one row of the matrix, stored contiguously from an offset in a flat array.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from svm_runtime import compiled, for_slices, inlined_short
from svm_runtime.simd import add_into, aligned_empty, filled, lane_count, load, padded, width

from svm_kernels.arrays import Floats, Indices, read_only

_VALUES_PER_PIECE = 2**17
_STREAMS = 12  # rows read side by side; the CPU's prefetcher follows only so many


def weighted_sum(
    values: NDArray[Any], offsets: Indices, weights: Floats, positions: Indices, n_threads: int
) -> Floats:
    """Return the sum over j of `weights[:, j] * values[offsets[j] + positions]`."""
    totals = np.zeros((len(weights), len(positions)))
    values, unsigned = read_only(values), positions.astype(np.uint64)
    factors = [(offsets[output != 0], output[output != 0]) for output in weights]

    def add_piece(piece: slice) -> None:
        for (starts, nonzero), total in zip(factors, totals, strict=True):
            _add_rows(values, starts, nonzero, unsigned[piece], total[piece])

    for_slices(
        add_piece, len(positions), max(512, _VALUES_PER_PIECE // max(len(offsets), 1)), n_threads
    )
    return totals


def whole_row_sums(
    values: NDArray[Any], offsets: Indices, length: int, weights: Floats, n_threads: int
) -> Floats:
    """Do the same for the first `length` positions, of kernel rows that are whole vectors.

    Picking out even a tenth of their values would touch most of their cache lines anyway.
    """
    length, lanes = padded(length, values.dtype), lane_count(values.dtype)
    totals, factors = np.zeros((len(weights), length)), np.array(weights, values.dtype, order="C")
    # In this view, a kernel row runs on from the vector at which it starts.
    vectors, which = values.reshape(-1, lanes), offsets // lanes

    def add_piece(piece: slice) -> None:
        _add_whole_rows(vectors, which, factors, piece.start, piece.stop, totals)

    step = padded(max(2048, 8 * _VALUES_PER_PIECE // max(len(which), 1)), values.dtype)
    for_slices(add_piece, length, step, n_threads)
    return totals


@compiled
def _add_whole_rows(
    tile: NDArray[Any], which: Indices, weights: Any, first: int, last: int, totals: Floats
) -> None:
    add_whole_rows(tile, which, weights, first, last, totals)


@inlined_short
def add_whole_rows(
    tile: NDArray[Any], which: Indices, weights: Any, first: int, last: int, totals: Floats
) -> None:
    """Add `weights @ tile[which]` to the first rows of `totals`, from one column to another."""
    for group in range(0, len(which), _STREAMS):
        for at in range(first, last, width(tile)):
            for output in range(len(weights)):
                total = filled(tile, 0.0)
                for j in range(np.uint64(group), np.uint64(min(group + _STREAMS, len(which)))):
                    total += load(tile, (which[j], at)) * weights[output, j]
                add_into(totals, (output, at), total)


def empty_tile(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate a square tile whose rows are padded to whole vectors with zeros."""
    tile = aligned_empty(size, padded(size, dtype), dtype)
    tile[:, size:] = 0.0
    return tile


def copy_rows(
    values: NDArray[Any],
    offsets: Indices,
    positions: Indices,
    tile: NDArray[Any],
    into: Indices,
    n_threads: int,
) -> None:
    """Set the start of `tile[into[j]]` to `values[offsets[j] + positions]`."""
    order = np.argsort(positions).astype(np.uint64)  # The CPU can foresee ascending reads.
    values, ascending = read_only(values), positions[order].astype(np.uint64)

    def copy_piece(piece: slice) -> None:
        _copy_rows(values, offsets[piece], ascending, order, tile, into[piece])

    for_slices(copy_piece, len(offsets), 1 + _VALUES_PER_PIECE // len(positions), n_threads)


@compiled
def _add_rows(
    values: NDArray[Any], offsets: Indices, weights: Floats, positions: Any, total: Floats
) -> None:
    """Four rows at a time, which keeps four streams of memory in flight."""
    whole = len(offsets) - len(offsets) % 4
    for j in range(0, whole, 4):
        a, b = values[offsets[j] :], values[offsets[j + 1] :]
        c, d = values[offsets[j + 2] :], values[offsets[j + 3] :]
        wa, wb, wc, wd = weights[j], weights[j + 1], weights[j + 2], weights[j + 3]
        for k in range(len(positions)):
            at = positions[k]
            total[k] += (wa * a[at] + wb * b[at]) + (wc * c[at] + wd * d[at])
    for j in range(whole, len(offsets)):
        kernel_row = values[offsets[j] :]
        for k in range(len(positions)):
            total[k] += weights[j] * kernel_row[positions[k]]


@compiled
def _copy_rows(
    values: NDArray[Any],
    offsets: Indices,
    ascending: NDArray[np.uint64],
    order: NDArray[np.uint64],
    tile: NDArray[Any],
    into: Indices,
) -> None:
    """Read each kernel row at `ascending`, and write the values to the columns in `order`."""
    for j in range(len(offsets)):
        kernel_row, target = values[offsets[j] :], tile[into[j]]
        for k in range(len(ascending)):
            target[order[k]] = kernel_row[ascending[k]]
