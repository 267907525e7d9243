"""Rows that list their non-zero features.

A panel has a vector only for the features that its rows have. `Scratch.slots` maps those to their
vectors, and all the others to vector 0, which holds zeros.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_kernels.arrays import Indices
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula, sums_products, term
from svm_kernels.runtime import inlined
from svm_kernels.simd import as_floats, filled, lane_count, largest, load, load_like, store, width

MOST_INDICATORS = 255  # in a row, so that a count fits in a byte


class SparsePoints(NamedTuple):
    """Point i has `values` and `features` from `starts[i]` to `starts[i + 1]`."""

    values: NDArray[Any]
    starts: Indices
    features: NDArray[np.uint32]
    half_norms: NDArray[Any]
    n_features: int

    @property
    def n_terms(self) -> NDArray[Any]:
        return np.diff(self.starts)

    @property
    def cost(self) -> int:
        """A term needs two more loads than a dense one, and the loop's end is hard to predict."""
        return 2 * (len(self.features) // len(self.half_norms))

    def new_scratch(self) -> Scratch:
        return _new_scratch(self, self.values.dtype)

    def take(self, rows: Indices) -> "SparsePoints":
        starts, entries = _entries(self.starts, rows)
        features, half_norms = self.features[entries], self.half_norms[rows]
        return SparsePoints(self.values[entries], starts, features, half_norms, self.n_features)

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        used = _open_slot(scratch, -1)
        for lane in range(len(rows)):
            with_zeros = filled(scratch.chunk, 0.0)
            for at in _stored(self.starts, rows[lane]):
                used = _find_slot(scratch, self.features[at], used)
                scratch.panel[scratch.slots[self.features[at]], lane] = self.values[at]
                if not sums_products(formula):
                    with_zeros += term(formula, filled(scratch.chunk, self.values[at]), 0.0)
            scratch.norms[1, lane] = largest(with_zeros)

    def fill_sums(self, formula: Formula, columns: Indices, scratch: Scratch) -> None:
        """Start from the sum with a row of zeros, and correct it where the column has a value."""
        for c in range(len(columns)):
            total = filled(scratch.chunk, 0.0)
            for at in _stored(self.starts, columns[c]):
                x = load(scratch.panel, (scratch.slots[self.features[at]], 0))
                if sums_products(formula):
                    total += x * self.values[at]
                else:
                    total += term(formula, x, self.values[at]) - term(formula, x, 0.0)
            if not sums_products(formula):
                total += load(scratch.norms, (1, 0))
            store(scratch.chunk, (c, 0), total)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        _release_slots(self.starts, self.features, rows, scratch)


class IndicatorPoints(NamedTuple):
    """Rows of zeros and a few ones, such as fingerprints. A panel has one byte for each entry.

    A dot product is `unit` times the number of shared ones.
    """

    starts: Indices
    features: NDArray[np.uint32]
    half_norms: NDArray[Any]
    n_features: int
    unit: float

    @property
    def n_terms(self) -> NDArray[Any]:
        return np.broadcast_to(1, len(self.half_norms))

    @property
    def cost(self) -> int:
        return len(self.features) // len(self.half_norms)

    def new_scratch(self) -> Scratch:
        return _new_scratch(self, np.uint8)

    def take(self, rows: Indices) -> "IndicatorPoints":
        starts, entries = _entries(self.starts, rows)
        features, half_norms = self.features[entries], self.half_norms[rows]
        return IndicatorPoints(starts, features, half_norms, self.n_features, self.unit)

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        used = _open_slot(scratch, -1)
        for lane in range(len(rows)):
            for at in _stored(self.starts, rows[lane]):
                used = _find_slot(scratch, self.features[at], used)
                scratch.panel[scratch.slots[self.features[at]], lane] = 1

    def fill_sums(self, formula: Formula, columns: Indices, scratch: Scratch) -> None:
        chunk, panel = scratch.chunk, scratch.panel
        for c in range(len(columns)):
            counts = load_like(panel, (0, 0), chunk)
            for at in _stored(self.starts, columns[c]):
                counts += load_like(panel, (scratch.slots[self.features[at]], 0), chunk)
            store(chunk, (c, 0), as_floats(counts, chunk) * self.unit)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        _release_slots(self.starts, self.features, rows, scratch)


def _new_scratch(points: SparsePoints | IndicatorPoints, panel_dtype: Any) -> Scratch:
    dtype, longest = points.half_norms.dtype, int(np.diff(points.starts).max(initial=0))
    height = 1 + min(points.n_features, lane_count(dtype) * longest)
    scratch = Scratch.new(dtype, panel_dtype, height, points.n_features)
    scratch.norms.fill(0.0)  # Spare lanes are never written.
    return scratch


def _entries(starts: Indices, rows: Indices) -> tuple[Indices, Indices]:
    """Return the starts of a copy of these rows, and where its entries come from."""
    lengths = starts[rows + 1] - starts[rows]
    new_starts = np.concatenate(([0], lengths.cumsum()))
    return new_starts, np.arange(new_starts[-1]) + (starts[rows] - new_starts[:-1]).repeat(lengths)


@inlined
def _stored(starts: Indices, row: int) -> range:
    """Unsigned, because Numba tests every signed index for being negative."""
    return range(np.uint64(starts[np.uint64(row)]), np.uint64(starts[np.uint64(row + 1)]))


@inlined
def _open_slot(scratch: Scratch, used: int) -> int:
    for lane in range(width(scratch.chunk)):
        scratch.panel[np.uint64(used + 1), lane] = 0
    return used + 1


@inlined
def _find_slot(scratch: Scratch, feature: int, used: int) -> int:
    """Give a new feature the next vector of the panel; return the last vector in use."""
    if scratch.slots[feature] == 0:
        used = _open_slot(scratch, used)
        scratch.slots[feature] = used
    return used


@inlined
def _release_slots(starts: Indices, features: Any, rows: Indices, scratch: Scratch) -> None:
    for lane in range(len(rows)):
        for at in _stored(starts, rows[lane]):
            scratch.slots[features[at]] = 0
