"""A tile whose rows are computed only when a compiled solver first asks for them.

SMO reads the kernel rows of the variables that it moves, which may be a tenth of all. One
alone costs more per value than a block does, so this pays only while the packed rows stay in the
second-level cache, and on wide data only for tiny tiles.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine.kernel_engine import KernelEngine
from svm_kernels.engine.panels import Points, pack_dense
from svm_kernels.kernel import RBF_BY_DIFFERENCES, Formula, apply_formula
from svm_kernels.runtime import inlined_short
from svm_kernels.simd import SQUARE, aligned_empty, filled, lane_count, load, padded, store, width

_MOST_ROWS, _NARROW = 2048, 64
_MOST_VALUES, _MOST_WIDE_VALUES = 100_000, 16_000


class RowSource(NamedTuple):
    """What `place_of` needs. `places` says where each kernel row is, or −1; then their count."""

    formula: Formula
    points: Points
    rows: Indices
    packed: Floats  # every panel of the rows, each with its norms as a last vector
    diagonal: Floats
    places: Indices
    starts: Indices


def most_rows_on_demand(engine: KernelEngine) -> int:
    """Return the size of the largest tile that `tile_on_demand` suits."""
    points = engine.row_points
    if points.is_sparse or engine.formula.kind == RBF_BY_DIFFERENCES:
        return 0
    values = _MOST_VALUES if points.n_features <= _NARROW else _MOST_WIDE_VALUES
    return min(_MOST_ROWS, values // points.n_features)


def tile_on_demand(engine: KernelEngine, size: int) -> tuple[Floats, RowSource]:
    """Return an empty tile for up to `size` rows of a float64 engine, and what fills it."""
    points, lanes, length = engine.row_points, lane_count(np.float64), padded(size, np.float64)
    source = RowSource(
        engine.formula,
        points,
        np.empty(size, np.int64),
        aligned_empty(length // lanes * (points.n_features + 1), lanes, np.float64),
        np.empty(length),
        np.empty(size + 1, np.int64),
        np.empty(SQUARE, np.int64),
    )
    return aligned_empty(size, length, np.float64), source


@inlined_short
def reset_tile(source: RowSource | None, rows: Indices) -> None:
    """Forget the tile's rows, and make it the tile of these rows."""
    if source is None:
        return
    points, height = source.points, source.points.n_features + 1
    for k in range(len(rows)):
        source.rows[k], source.places[k] = rows[k], -1
    source.places[len(source.places) - 1] = 0
    for first in range(0, len(rows), width(source.packed)):
        panel = source.packed[first // width(source.packed) * height :]
        pack_dense(points, rows, first, panel, source.starts)
        for lane in range(width(panel)):
            panel[height - 1, lane] = points.half_norms[rows[min(first + lane, len(rows) - 1)]]
        norms = load(panel, (height - 1, 0)) * 2.0
        store(source.diagonal, first, apply_formula(source.formula, norms, norms))


@inlined_short
def diagonal_of(source: RowSource | None, tile: NDArray[Any], k: int) -> float:
    """Return K[k, k]. Without a source the tile is complete; Numba compiles only one branch."""
    if source is None:
        return float(tile[k, k])
    return float(source.diagonal[k])


@inlined_short
def place_of(source: RowSource | None, tile: NDArray[Any], k: int) -> int:
    """Return where in the tile kernel row k is, computing it if this is its first use."""
    if source is None:
        return k
    places, points, packed = source.places, source.points, source.packed
    if places[k] < 0:
        places[k] = places[len(places) - 1]
        places[len(places) - 1] += 1
        row, at = source.rows[k], np.uint64(0)
        start = np.uint64(points.starts[row])
        for first in range(0, len(tile), width(tile)):
            dots = filled(tile, 0.0)
            for feature in range(np.uint64(points.n_features)):
                dots += load(packed, (at + feature, 0)) * points.values[start + feature]
            at += np.uint64(points.n_features + 1)
            norms = load(packed, (at - np.uint64(1), 0)) + points.half_norms[row]
            store(tile, (places[k], first), apply_formula(source.formula, dots, norms))
    return places[k]  # type: ignore[no-any-return]
