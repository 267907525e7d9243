"""A precomputed kernel matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix
from svm_kernels.engine import copy_rows, empty_tile, weighted_sum
from svm_kernels.gram.interface import Gram


class StoredGram(Gram):
    """A symmetric kernel matrix that the caller has computed."""

    def __init__(self, matrix: Matrix) -> None:
        matrix = as_matrix(matrix.toarray() if sparse.issparse(matrix) else matrix)
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                "Precomputed matrix must be a square matrix. "
                f"Input is a {matrix.shape[0]}x{matrix.shape[1]} matrix."
            )
        largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1))
        if not np.isfinite(largest).all():
            raise ValueError("The kernel matrix contains NaN or infinity.")
        self._values = matrix.ravel()
        self.dtype = matrix.dtype
        self.reach = np.sqrt(largest)
        self.rounding = np.finfo(np.float64).eps / 2 * self.reach

    def tile(self, rows: Indices) -> NDArray[Any]:
        tile = empty_tile(len(rows), self.dtype)
        copy_rows(self._values, rows * len(self), rows, tile, np.arange(len(rows)), self.n_threads)
        return tile

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        return weighted_sum(self._values, columns * len(self), weights, rows, self.n_threads)
