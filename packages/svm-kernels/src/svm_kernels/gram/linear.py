"""The linear kernel's matrix, whose products need no kernel values at all."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_runtime import compiled_sum

from svm_kernels.arrays import Floats, Indices, Matrix, as_rows, read_only
from svm_kernels.engine import RowSource, packing_for
from svm_kernels.engine.layouts import SparsePoints
from svm_kernels.gram.computed import computed_gram
from svm_kernels.gram.interface import Gram
from svm_kernels.kernel import Kernel

_EXACT_IN_FLOAT32 = 2**24  # whole numbers up to this size


class LinearGram(Gram):
    """K β = X (Xᵀβ), which is one pass over the data. It is so cheap that it is done in float64."""

    def __init__(self, X: Matrix, n_threads: int = 1) -> None:
        kernel, X = Kernel("linear"), as_rows(X)
        self._tiles = tiles = computed_gram(kernel, X, n_threads)
        self.dtype, self.reach, self.rounding = tiles.dtype, tiles.reach, tiles.rounding
        self.most_rows_on_demand, self.n_threads = tiles.most_rows_on_demand, n_threads
        self.linear_features = X
        self._packed: list[SparsePoints] = []  # by the first product, for all views

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self._tiles.with_threads(self.n_threads).tile(rows)

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        return self._tiles.tile_on_demand(size)

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        points, products = self._points(), np.empty((len(weights), len(rows)))
        for output, product in zip(np.ascontiguousarray(weights), products, strict=True):
            _through_weights(points, rows, columns, output, np.zeros(points.n_features), product)
        return products

    def _points(self) -> SparsePoints:
        """Return the rows. Dense ones list no features."""
        if not self._packed:
            self._packed.append(_rows_of(self.linear_features, self.n_threads))
        return self._packed[0]


def _rows_of(X: Matrix, n_threads: int) -> SparsePoints:
    """Use dense floats where they lie. Pack others, in float32 if that holds them exactly."""
    packing = packing_for(Kernel("linear"), X)
    is_plain = isinstance(X, np.ndarray) and X.flags.c_contiguous and not packing.is_sparse
    if is_plain and X.dtype in (np.float32, np.float64):
        values = X.ravel()
    else:
        is_whole = X.dtype.kind in "iu" and max(X.max(), -float(X.min())) <= _EXACT_IN_FLOAT32
        dtype = np.float32 if is_whole or np.can_cast(X.dtype, np.float32) else np.float64
        with np.errstate(over="ignore"):
            points = packing.points(X, dtype, n_threads)
        if isinstance(points, SparsePoints):
            return points._replace(values=read_only(points.values))
        values = points.values
    starts, no_features = np.arange(X.shape[0] + 1) * X.shape[1], np.empty(0, np.uint32)
    return SparsePoints(
        read_only(values), starts, no_features, np.empty(0, values.dtype), X.shape[1]
    )


@compiled_sum
def _through_weights(
    points: SparsePoints, rows: Indices, columns: Indices, weights: Floats, w: Floats, out: Floats
) -> None:
    values, starts, features = points.values, points.starts, points.features
    for j in range(len(columns)):
        start, end = np.uint64(starts[columns[j]]), np.uint64(starts[columns[j] + 1])
        for at in range(start, end):
            feature = np.uint64(features[at]) if len(features) else at - start
            w[feature] += weights[j] * values[at]
    for i in range(len(rows)):
        start, end = np.uint64(starts[rows[i]]), np.uint64(starts[rows[i] + 1])
        total = 0.0
        for at in range(start, end):
            total += values[at] * w[np.uint64(features[at]) if len(features) else at - start]
        out[i] = total
