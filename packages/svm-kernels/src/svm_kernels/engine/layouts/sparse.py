"""Rows that list their non-zero features.

A panel has a vector only for the features that its rows have. `Scratch.slots` maps those to their
vectors, and all the others to vector 0, which holds zeros.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime import inlined
from svm_runtime.simd import filled, lane_count, largest, load, store

from svm_kernels.arrays import Indices, entries_of
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula, lone_term, sums_products, term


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
        dtype, longest = self.values.dtype, int(self.n_terms.max(initial=0))
        height = 1 + min(self.n_features, lane_count(dtype) * longest)
        scratch = Scratch.new(dtype, dtype, height, self.n_features)
        scratch.norms.fill(0.0)  # Spare lanes are never written.
        return scratch

    def take(self, rows: Indices) -> "SparsePoints":
        starts, entries = entries_of(self.starts, rows)
        features, half_norms = self.features[entries], self.half_norms[rows]
        return SparsePoints(self.values[entries], starts, features, half_norms, self.n_features)

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        panel, slots, used = scratch.panel, scratch.slots, 0
        store(panel, 0, 0.0)
        for lane in range(len(rows)):
            with_zeros = filled(panel, 0.0)
            for at in stored(self.starts, rows[lane]):
                feature = self.features[at]
                if slots[feature] == 0:
                    used += 1
                    slots[feature] = used
                    store(panel, used, 0.0)
                panel[slots[feature], lane] = self.values[at]
                if not sums_products(formula):
                    with_zeros += lone_term(formula, filled(scratch.chunk, self.values[at]))
            scratch.norms[1, lane] = largest(with_zeros)

    def fill_sums(self, formula: Formula, columns: Indices, count: int, scratch: Scratch) -> None:
        """Start from the sum with a row of zeros, and correct it where the column has a value."""
        for c in range(count):
            total = filled(scratch.chunk, 0.0)
            for at in stored(self.starts, columns[c]):
                x = load(scratch.panel, scratch.slots[self.features[at]])
                if sums_products(formula):
                    total += x * self.values[at]
                else:
                    total += term(formula, x, self.values[at]) - lone_term(formula, x)
            if not sums_products(formula):
                total += load(scratch.norms, 1)
            store(scratch.chunk, c, total)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        for lane in range(len(rows)):
            for at in stored(self.starts, rows[lane]):
                scratch.slots[self.features[at]] = 0


@inlined
def stored(starts: NDArray[Any], row: int) -> range:
    """The places of a row's entries. Unsigned, as Numba tests a signed index for being negative."""
    return range(np.uint64(starts[np.uint64(row)]), np.uint64(starts[np.uint64(row + 1)]))
