"""Rows of zeros and a few ones, such as fingerprints, as lists of the features that are 1.

A panel has one byte for each row and feature, so a column's dot products are a sum of a few short
vectors. Under about one 1 in ten, that is quicker than population counts over all the features.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime import inlined
from svm_runtime.simd import as_floats, load_like, store

from svm_kernels.arrays import Indices, entries_of
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula

MOST_ONES = 255  # in a row, so that a count fits in a byte
MOST_INDICATORS = 16_384  # features, so that the panel stays in the second-level cache
_AT_ONCE = 8  # Lists of few different lengths make the end of the loop easier to predict.


class IndicatorPoints(NamedTuple):
    """Point i has `features[starts[i] : starts[i + 1]]`, padded with `n_features`, which none has.

    A dot product is `unit` times the number of shared ones.
    """

    starts: Indices
    features: NDArray[np.uint16]
    half_norms: NDArray[Any]
    n_features: int
    unit: float

    @classmethod
    def of(
        cls, counts: Indices, features: Any, half_norms: Any, n_features: int, unit: float
    ) -> "IndicatorPoints":
        """Pad lists that lie end to end, and have these lengths."""
        spare = -counts % _AT_ONCE
        starts = np.concatenate(([0], (counts + spare).cumsum()))
        padded = np.full(starts[-1], n_features, np.uint16)
        padded[np.arange(len(features)) + (spare.cumsum() - spare).repeat(counts)] = features
        return cls(starts, padded, half_norms, n_features, unit)

    @property
    def n_terms(self) -> NDArray[Any]:
        return np.array([1])

    @property
    def cost(self) -> int:
        return len(self.features) // len(self.half_norms)

    def new_scratch(self) -> Scratch:
        scratch = Scratch.new(self.half_norms.dtype, np.uint8, self.n_features + 1)
        scratch.panel.fill(0)
        return scratch

    def take(self, rows: Indices) -> "IndicatorPoints":
        starts, entries = entries_of(self.starts, rows)
        features, half_norms = self.features[entries], self.half_norms[rows]
        return IndicatorPoints(starts, features, half_norms, self.n_features, self.unit)

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        _mark(self, rows, scratch.panel, 1)

    def fill_sums(self, formula: Formula, columns: Indices, count: int, scratch: Scratch) -> None:
        chunk, panel = scratch.chunk, scratch.panel
        for c in range(np.uint64(count)):
            column, counts = np.uint64(columns[c]), load_like(panel, self.n_features, chunk)
            at, end = np.uint64(self.starts[column]), np.uint64(self.starts[column + np.uint64(1)])
            while at < end:
                for k in range(np.uint64(_AT_ONCE)):
                    counts += load_like(panel, self.features[at + k], chunk)
                at += np.uint64(_AT_ONCE)
            store(chunk, c, as_floats(counts, chunk) * self.unit)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        _mark(self, rows, scratch.panel, 0)


@inlined
def _mark(points: IndicatorPoints, rows: Indices, panel: NDArray[np.uint8], byte: int) -> None:
    for lane in range(np.uint64(len(rows))):
        first, last = points.starts[rows[lane]], points.starts[rows[lane] + 1]
        for at in range(np.uint64(first), np.uint64(last)):
            panel[points.features[at], lane] = byte
        panel[points.n_features, lane] = 0
