"""A tile whose lines are computed only when a compiled solver first asks for them.

SMO reads the lines of the variables that it moves, which may be a tenth of all. One line alone
costs more per value than a block does, so this pays only for narrow data, whose packed rows stay
in the second-level cache.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_kernels import panels
from svm_kernels.arrays import Floats, Indices
from svm_kernels.compilation import compiled_with, inlined
from svm_kernels.gram import ComputedGram, Gram
from svm_kernels.lanes import SQUARE, aligned_empty, filled, lane_count, load, padded, store, width
from svm_kernels.panels import Formula, Points, apply_formula, pack_dense

_MOST_FEATURES = 48


class LineSource(NamedTuple):
    """What `line_of` needs. `places` says where each line is, or −1, and ends with their count."""

    formula: Formula
    points: Points
    rows: Indices
    packed: Floats  # every panel of the rows, each with its norms as a last line
    diagonal: Floats
    places: Indices


def offers_lines(gram: Gram) -> bool:
    """Whether `lines_on_demand` suits this matrix."""
    if not isinstance(gram, ComputedGram):
        return False
    points, formula = gram.sweeper.row_points, gram.sweeper.formula
    is_plain = not points.is_sparse and formula.kind != panels.RBF_BY_DIFFERENCES
    return is_plain and points.n_features <= _MOST_FEATURES


def lines_on_demand(gram: Gram, rows: Indices) -> tuple[Floats, LineSource]:
    """Return an empty float64 tile for these rows, and the source that fills it."""
    exact = gram.in_float64()
    assert isinstance(exact, ComputedGram)
    points, lanes = exact.sweeper.row_points, lane_count(np.float64)
    length = padded(len(rows), np.float64)
    packed = aligned_empty(length // lanes * (points.n_features + 1), lanes, np.float64)
    diagonal, places = np.empty((length // lanes, lanes)), np.full(len(rows) + 1, -1)
    places[-1] = 0
    source = LineSource(exact.sweeper.formula, points, rows, packed, diagonal.ravel(), places)
    _pack_all(source, diagonal, np.empty(SQUARE, np.int64))
    return aligned_empty(len(rows), length, np.float64), source


@compiled_with(panels.__file__, nogil=False)
def _pack_all(source: LineSource, diagonal: Floats, starts: Indices) -> None:
    points, rows, height = source.points, source.rows, source.points.n_features + 1
    for index in range(len(diagonal)):
        panel, first = source.packed[index * height : (index + 1) * height], index * width(diagonal)
        pack_dense(points, rows, first, panel, starts)
        for lane in range(width(panel)):
            panel[height - 1, lane] = points.half_norms[rows[min(first + lane, len(rows) - 1)]]
        norms = load(panel, (height - 1, 0)) * 2.0
        store(diagonal, (index, 0), apply_formula(source.formula, norms, norms))


@inlined
def diagonal_of(source: LineSource | None, tile: NDArray[Any], k: int) -> float:
    """Return K[k, k]. Without a source the tile is complete; Numba compiles only one branch."""
    if source is None:
        return float(tile[k, k])
    return float(source.diagonal[k])


@inlined
def line_of(source: LineSource | None, tile: NDArray[Any], k: int) -> int:
    """Return where in the tile row k's line is, computing it if this is its first use."""
    if source is None:
        return k
    places, points, packed = source.places, source.points, source.packed
    if places[k] < 0:
        places[k] = places[len(places) - 1]
        places[len(places) - 1] += 1
        row, at = source.rows[k], np.uint64(0)
        start = np.uint64(points.starts[row])
        for first in range(0, tile.shape[1], width(tile)):
            dots = filled(tile, 0.0)
            for feature in range(np.uint64(points.n_features)):
                dots += load(packed, (at + feature, 0)) * points.values[start + feature]
            at += np.uint64(points.n_features + 1)
            norms = load(packed, (at - np.uint64(1), 0)) + points.half_norms[row]
            store(tile, (places[k], first), apply_formula(source.formula, dots, norms))
    return places[k]  # type: ignore[no-any-return]
