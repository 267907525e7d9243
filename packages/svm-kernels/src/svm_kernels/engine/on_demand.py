"""Kernel rows of single points against dense rows that are packed in panels once.

A tile *on demand* has its rows computed only when a compiled solver first asks for them. SMO reads
the kernel rows of the variables that it moves, which may be a tenth of all. One alone costs more
per value than a block does, so this pays only while the panels stay in the second-level cache, and
on wide data only for tiny tiles. Many tiles of a small matrix copy their rows from it instead.

The solver calls the formula by its address, so it is compiled once for all kernels.
"""

from functools import lru_cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime import call_at, callback_with, inlined, inlined_short
from svm_runtime.simd import (
    aligned_empty,
    filled,
    lane_count,
    load,
    padded,
    padded_like,
    store,
    width,
)

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine.layouts import DensePoints, Points
from svm_kernels.kernel import Formula, term, value

_MOST_ROWS, _NARROW = 2048, 64
_MOST_VALUES, _MOST_WIDE_VALUES = 100_000, 16_000
_BEGIN = -1  # in place of a row's position


class RowSource(NamedTuple):
    """What fills a tile. One whose address is 0 stands for a tile that is complete."""

    address: int
    parameters: Formula  # as the base class, whatever the formula
    points: DensePoints
    panels: Floats  # or the whole matrix
    diagonal: Floats
    rows: Indices  # the tile's rows among the points
    places: Indices  # where in the tile each kernel row is, or −1; and last, their count


def most_rows_on_demand(points: Points) -> int:
    """Return the size of the largest tile that `tile_on_demand` suits."""
    if not isinstance(points, DensePoints):
        return 0
    values = _MOST_VALUES if points.n_features <= _NARROW else _MOST_WIDE_VALUES
    return min(_MOST_ROWS, values // points.n_features)


def tile_on_demand(formula: Formula, points: Points, size: int) -> tuple[Floats, RowSource]:
    """Return an empty tile for up to `size` rows of dense float64 points, and what fills it."""
    assert isinstance(points, DensePoints)
    lanes = lane_count(np.float64)
    n_panels = padded(size, np.float64) // lanes
    panels = aligned_empty(n_panels * (points.n_features + 1), lanes, np.float64)
    return _empty_tile(size, _address(type(formula)()), Formula(*formula), points, panels)


def tile_from_matrix(matrix: Floats, size: int) -> tuple[Floats, RowSource]:
    """Do the same for a tile whose values are copied from the whole matrix."""
    return _empty_tile(size, _copying_address(), Formula(), COMPLETE_TILE.points, matrix)


def _empty_tile(
    size: int, address: int, parameters: Formula, points: DensePoints, panels: Floats
) -> tuple[Floats, RowSource]:
    length, rows, places = padded(size, np.float64), np.empty(size, int), np.empty(size + 1, int)
    source = RowSource(address, parameters, points, panels, np.empty(length), rows, places)
    return aligned_empty(size, length, np.float64), source


_NONE, _NO_INDICES = np.empty(0), np.empty(0, np.int64)
COMPLETE_TILE = RowSource(
    0, Formula(), DensePoints(_NONE, _NONE, 0), np.empty((0, 0)), _NONE, _NO_INDICES, _NO_INDICES
)


@lru_cache(typed=True)
def _address(example: Formula) -> int:
    return _serve.address(example, COMPLETE_TILE, _BEGIN, 0, _NONE)


@lru_cache
def _copying_address() -> int:
    return _copy.address(Formula(), COMPLETE_TILE, _BEGIN, 0, _NONE)


@inlined_short
def begin_tile(source: RowSource, rows: Indices) -> None:
    """Forget the tile's kernel rows, and make it the tile of these rows."""
    if source.address:
        for k in range(len(rows)):
            source.rows[k], source.places[k] = rows[k], -1
        source.places[len(source.places) - 1] = 0
        call_at(
            source.address,
            (source.parameters, source, np.int64(_BEGIN), len(rows), source.diagonal),
        )


@inlined_short
def place_of(source: RowSource, tile: NDArray[Any], k: int) -> int:
    """Return where in the tile kernel row k is, computing it if this is its first use."""
    if not source.address:
        return k
    places = source.places
    if places[k] < 0:
        places[k] = places[len(places) - 1]
        places[len(places) - 1] += 1
        call_at(source.address, (source.parameters, source, k, len(tile), tile[places[k]]))
    return places[k]  # type: ignore[no-any-return]


@inlined_short
def diagonal_of(source: RowSource, tile: NDArray[Any], k: int) -> float:
    """Return the tile's diagonal entry k, without computing its kernel row."""
    return source.diagonal[k] if source.address else tile[k, k]  # type: ignore[no-any-return]


@callback_with(_nrt=False)
def _serve(formula: Formula, source: RowSource, k: int, n_rows: int, out: Floats) -> None:
    """Write kernel row k; or to begin with, pack the panels and write the diagonal."""
    points, panels = source.points, source.panels
    if k != _BEGIN:
        fill_kernel_row(formula, panels, n_rows, points, source.rows[k], out)
        return
    lanes, n_features = width(panels), points.n_features
    for position in range(padded_like(panels, n_rows)):
        row, at = source.rows[min(position, n_rows - 1)], position // lanes * (n_features + 1)
        lane, half_norm = np.uint64(position % lanes), points.half_norms[row]
        for feature in range(np.uint64(n_features)):
            x = points.values[np.uint64(row * n_features) + feature]
            panels[np.uint64(at) + feature, lane] = x
        panels[at + n_features, lane] = half_norm
    for first in range(0, n_rows, lanes):
        sums, at = filled(panels, 0.0), first // lanes * (n_features + 1)
        for index in range(at, at + n_features):
            sums += term(formula, load(panels, index), load(panels, index))
        store(out, first, value(formula, sums, load(panels, at + n_features) * 2.0))


@callback_with(_nrt=False)
def _copy(formula: Formula, source: RowSource, k: int, n_rows: int, out: Floats) -> None:
    """Like `_serve`, from the whole matrix."""
    matrix, rows = source.panels, source.rows
    for at in range(np.uint64(n_rows)):
        column = np.uint64(rows[at])
        out[at] = matrix[column if k == _BEGIN else np.uint64(rows[k]), column]
    for spare in range(n_rows, padded_like(matrix, n_rows)):
        out[spare] = 0.0


@inlined
def fill_kernel_row(
    formula: Formula, panels: Floats, n_rows: int, points: DensePoints, row: int, out: Floats
) -> None:
    """Write the kernel values between one of `points` and the panels' rows, padded to vectors.

    Each panel is a vector for each feature, and then one of half norms.
    """
    n_features, at = np.uint64(points.n_features), np.uint64(0)
    start, half_norm = np.uint64(row) * n_features, points.half_norms[row]
    for first in range(0, n_rows, width(panels)):
        sums = filled(panels, 0.0)
        for feature in range(n_features):
            sums += term(formula, load(panels, at + feature), points.values[start + feature])
        store(out, first, value(formula, sums, load(panels, at + n_features) + half_norm))
        at += n_features + np.uint64(1)
