"""Read kernel values that are already in memory.

A *line* is one column of the kernel matrix, stored contiguously from an offset in a flat array.
"""

from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from svm_kernels.arrays import Floats, Indices, read_only
from svm_kernels.compilation import compiled, inlined_short
from svm_kernels.lanes import add_into, aligned_empty, filled, load, padded, width
from svm_kernels.threads import for_slices

_VALUES_PER_PIECE = 2**17
_STREAMS = 12  # lines read side by side; the CPU's prefetcher follows only so many


def weighted_sum(
    values: NDArray[Any], offsets: Indices, weights: Floats, positions: Indices, n_threads: int
) -> Floats:
    """Return the sum over j of `weights[:, j] * values[offsets[j] + positions]`."""
    totals = np.zeros((len(weights), len(positions)))
    values, unsigned = read_only(values), positions.astype(np.uint64)
    factors = [(offsets[line != 0], line[line != 0]) for line in weights]

    def add_piece(piece: slice) -> None:
        for used, total in zip(factors, totals, strict=True):
            _add_lines(values, *used, unsigned[piece], total[piece])

    for_slices(
        add_piece, len(positions), max(512, _VALUES_PER_PIECE // max(len(offsets), 1)), n_threads
    )
    return totals


def whole_line_sums(lines: NDArray[Any], which: Indices, weights: Floats, n_threads: int) -> Floats:
    """Return `weights @ lines[which]`. Vectors are read much faster than single values."""
    totals, factors = (
        np.zeros((len(weights), lines.shape[1])),
        np.array(weights, lines.dtype, order="C"),
    )
    step = padded(max(2048, 32 * _VALUES_PER_PIECE // max(len(which), 1)), lines.dtype)

    def add_piece(piece: slice) -> None:
        _add_whole_lines(lines, which, factors, piece.start, piece.stop, totals)

    for_slices(add_piece, lines.shape[1], step, n_threads)
    return totals


@compiled
def _add_whole_lines(
    lines: NDArray[Any], which: Indices, weights: Any, first: int, last: int, totals: Floats
) -> None:
    add_whole_lines(lines, which, weights, first, last, totals)


@inlined_short
def add_whole_lines(
    lines: NDArray[Any], which: Indices, weights: Any, first: int, last: int, totals: Floats
) -> None:
    """Add `weights @ lines[which]` to the first lines of `totals`, from one column to another."""
    for group in range(0, len(which), _STREAMS):
        for at in range(first, last, width(lines)):
            for output in range(len(weights)):
                total = filled(lines, 0.0)
                for j in range(np.uint64(group), np.uint64(min(group + _STREAMS, len(which)))):
                    total += load(lines, (which[j], at)) * weights[output, j]
                add_into(totals, (output, at), total)


def empty_tile(size: int, dtype: DTypeLike) -> NDArray[Any]:
    """Allocate a square tile whose lines are padded to whole vectors with zeros."""
    tile = aligned_empty(size, padded(size, dtype), dtype)
    tile[:, size:] = 0.0
    return tile


def copy_lines(
    values: NDArray[Any],
    offsets: Indices,
    positions: Indices,
    tile: NDArray[Any],
    into: Indices,
    n_threads: int,
) -> None:
    """Set the start of `tile[into[j]]` to `values[offsets[j] + positions]`."""
    values, unsigned = read_only(values), positions.astype(np.uint64)

    def copy_piece(piece: slice) -> None:
        _copy_lines(values, offsets[piece], unsigned, tile, into[piece])

    for_slices(copy_piece, len(offsets), 1 + _VALUES_PER_PIECE // len(positions), n_threads)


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
