"""The linear kernel's matrix, whose products need no kernel values at all."""

import numpy as np

from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.engine import Points
from svm_kernels.gram.computed import ComputedGram
from svm_kernels.kernel import Kernel
from svm_kernels.runtime import compiled_sum


class LinearGram(ComputedGram):
    """K β = X (Xᵀβ), which is one pass over the data. It is so cheap that it is done in float64."""

    def __init__(self, X: Matrix, n_threads: int = 1) -> None:
        super().__init__(Kernel("linear"), X, np.float64, n_threads)
        self.value_cost, self.linear_features = 0, self.X

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        points, products = self.engine.row_points, np.empty((len(weights), len(rows)))
        for output, product in zip(np.ascontiguousarray(weights), products, strict=True):
            _through_weights(points, rows, columns, output, np.zeros(points.n_features), product)
        return products


@compiled_sum
def _through_weights(
    points: Points, rows: Indices, columns: Indices, weights: Floats, w: Floats, product: Floats
) -> None:
    values, starts, features = points.values, points.starts, points.features
    for j in range(len(columns)):
        start, end = np.uint64(starts[columns[j]]), np.uint64(starts[columns[j] + 1])
        for at in range(start, end):
            feature = np.uint64(features[at]) if points.is_sparse else at - start
            w[feature] += weights[j] * values[at]
    for i in range(len(rows)):
        start, end = np.uint64(starts[rows[i]]), np.uint64(starts[rows[i] + 1])
        total = 0.0
        for at in range(start, end):
            total += values[at] * w[np.uint64(features[at]) if points.is_sparse else at - start]
        product[i] = total
