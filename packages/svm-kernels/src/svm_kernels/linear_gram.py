"""The linear kernel's matrix, whose products need no kernel values at all."""

import numpy as np

from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.compilation import compiled_sum
from svm_kernels.gram import ComputedGram
from svm_kernels.kernel import Kernel
from svm_kernels.panels import Points


class LinearGram(ComputedGram):
    """K β = X (Xᵀβ), which is one pass over the data. It is so cheap that it is done in float64."""

    def __init__(self, X: Matrix) -> None:
        super().__init__(Kernel("linear"), X, np.float64)
        self.is_worth_caching = False

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        product, w = np.empty(len(rows)), np.zeros(self.X.shape[1])
        _through_weights(self.sweeper.row_points, rows, columns, weights, w, product)
        return product


@compiled_sum
def _through_weights(
    points: Points, rows: Indices, columns: Indices, weights: Floats, w: Floats, product: Floats
) -> None:
    values, starts, features = points.values, points.starts, points.features
    for j in range(len(columns)):
        start, end = np.uint64(starts[columns[j]]), np.uint64(starts[columns[j] + 1])
        for at in range(start, end):
            w[np.uint64(features[at]) if points.is_sparse else at - start] += weights[j] * values[at]
    for i in range(len(rows)):
        start, end = np.uint64(starts[rows[i]]), np.uint64(starts[rows[i] + 1])
        total = 0.0
        for at in range(start, end):
            total += values[at] * w[np.uint64(features[at]) if points.is_sparse else at - start]
        product[i] = total
