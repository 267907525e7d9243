"""The linear kernel's matrix, whose products need no kernel values at all."""

import numpy as np
from svm_runtime import compiled_sum

from svm_kernels.arrays import Floats, Indices, Matrix, read_only
from svm_kernels.arrays.row_sums import FlatRows, add_rows, flat_rows
from svm_kernels.engine import packing_for
from svm_kernels.engine.layouts import SparsePoints
from svm_kernels.gram.computed import computed_gram
from svm_kernels.gram.interface import Gram, GramWrapper
from svm_kernels.kernel import Kernel

_EXACT_IN_FLOAT32 = 2**24  # whole numbers up to this size


class LinearGram(GramWrapper[Gram]):
    """K β = X (Xᵀβ), which is one pass over the data. It is so cheap that it is done in float64."""

    def __init__(self, X: Matrix, n_threads: int = 1) -> None:
        super().__init__(computed_gram(Kernel("linear"), X, n_threads))
        self.linear_features, self.most_rows_on_demand = X, self.inner.most_rows_on_demand
        self._packed: list[FlatRows] = []  # for all views, by the first product of any thread

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        if not self._packed:
            self._packed.append(_rows_of(self.linear_features, self.n_threads))
        points, n_features = self._packed[0], self.linear_features.shape[1]
        products = np.empty((len(weights), len(rows)))
        for output, product in zip(np.ascontiguousarray(weights), products, strict=True):
            _multiply(points, rows, add_rows(points, columns, output, n_features), product)
        return products


def _rows_of(X: Matrix, n_threads: int) -> FlatRows:
    """Use dense floats where they lie. Pack others, in float32 if that holds them exactly."""
    packing = packing_for(Kernel("linear"), X)
    is_plain = isinstance(X, np.ndarray) and X.flags.c_contiguous and not packing.is_sparse
    if is_plain and X.dtype in (np.float32, np.float64):
        return flat_rows(X)
    is_whole = X.dtype.kind in "iu" and max(X.max(), -float(X.min())) <= _EXACT_IN_FLOAT32
    dtype = np.float32 if is_whole or np.can_cast(X.dtype, np.float32) else np.float64
    with np.errstate(over="ignore"):
        points = packing.points(X, dtype, n_threads)
    if isinstance(points, SparsePoints):
        return read_only(points.values), points.starts, points.features
    return flat_rows(points.values.reshape(X.shape))


@compiled_sum
def _multiply(points: FlatRows, rows: Indices, w: Floats, out: Floats) -> None:
    values, starts, features = points
    for i in range(len(rows)):
        start, end = np.uint64(starts[rows[i]]), np.uint64(starts[rows[i] + 1])
        total = 0.0
        for at in range(start, end):
            total += values[at] * w[np.uint64(features[at]) if len(features) else at - start]
        out[i] = total
