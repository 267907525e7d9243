"""Rows with a value for every feature."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime import inlined
from svm_runtime.simd import SQUARE, filled, load, store, transpose_square, width

from svm_kernels.arrays import Indices
from svm_kernels.engine.layouts.interface import Scratch
from svm_kernels.kernel import Formula, term


class DensePoints(NamedTuple):
    """Point i is `values[i * n_features : (i + 1) * n_features]`."""

    values: NDArray[Any]
    half_norms: NDArray[Any]
    n_features: int

    @property
    def n_terms(self) -> NDArray[Any]:
        return np.array([self.n_features])

    @property
    def cost(self) -> int:
        return self.n_features

    def new_scratch(self) -> Scratch:
        return Scratch.new(self.values.dtype, self.values.dtype, self.n_features)

    def take(self, rows: Indices) -> "DensePoints":
        values = self.values.reshape(-1, self.n_features)[rows]
        return DensePoints(values.ravel(), self.half_norms[rows], self.n_features)

    def fill_panel(self, formula: Formula, rows: Indices, scratch: Scratch) -> None:
        transpose_rows(self.values, self.n_features, rows, scratch.panel, scratch.starts)

    def fill_sums(self, formula: Formula, columns: Indices, count: int, scratch: Scratch) -> None:
        """Six columns at a time, so that one load from the panel feeds six terms."""
        values, length, panel, chunk = self.values, self.n_features, scratch.panel, scratch.chunk
        for c in range(0, count, 6):
            at0, at1 = start_of(columns, c, length), start_of(columns, c + 1, length)
            at2, at3 = start_of(columns, c + 2, length), start_of(columns, c + 3, length)
            at4, at5 = start_of(columns, c + 4, length), start_of(columns, c + 5, length)
            sum0 = sum1 = sum2 = sum3 = sum4 = sum5 = filled(panel, 0.0)
            for feature in range(np.uint64(length)):
                x = load(panel, feature)
                sum0 += term(formula, x, values[at0 + feature])
                sum1 += term(formula, x, values[at1 + feature])
                sum2 += term(formula, x, values[at2 + feature])
                sum3 += term(formula, x, values[at3 + feature])
                sum4 += term(formula, x, values[at4 + feature])
                sum5 += term(formula, x, values[at5 + feature])
            store(chunk, c, sum0)
            store(chunk, c + 1, sum1)
            store(chunk, c + 2, sum2)
            store(chunk, c + 3, sum3)
            store(chunk, c + 4, sum4)
            store(chunk, c + 5, sum5)

    def clear_panel(self, rows: Indices, scratch: Scratch) -> None:
        pass


@inlined
def start_of(columns: Indices, c: int, length: int) -> Any:
    """Where column c starts. Unsigned, as Numba tests a signed index."""
    return np.uint64(columns[np.uint64(c)] * length)


@inlined
def transpose_rows(
    values: NDArray[Any], length: int, rows: Indices, panel: NDArray[Any], starts: Indices
) -> None:
    """Copy rows of this length into a panel, a square at a time. Spare lanes repeat the last."""
    in_squares = length - length % SQUARE
    for lane in range(0, width(panel), SQUARE):
        for k in range(SQUARE):
            starts[k] = rows[min(lane + k, len(rows) - 1)] * length
            for feature in range(in_squares, length):
                panel[feature, lane + k] = values[starts[k] + feature]
        for feature in range(0, in_squares, SQUARE):
            transpose_square(panel, (feature, lane), values, starts, feature)
