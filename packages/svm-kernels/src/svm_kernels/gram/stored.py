"""A precomputed kernel matrix."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_runtime import for_slices

from svm_kernels.arrays import Floats, Indices, Matrix, as_rows, dense, is_mapped
from svm_kernels.engine import copy_rows, empty_tile, weighted_sum
from svm_kernels.gram.interface import Gram

_VALUES_PER_BLOCK = 2**17


class StoredGram(Gram):
    """A symmetric kernel matrix that the caller has computed. It keeps its type of number."""

    def __init__(self, matrix: Matrix) -> None:
        matrix = as_rows(dense(matrix))
        if matrix.shape[0] != matrix.shape[1]:
            raise ValueError(
                "Precomputed matrix must be a square matrix. "
                f"Input is a {matrix.shape[0]}x{matrix.shape[1]} matrix."
            )
        largest = np.maximum(matrix.max(axis=1), -matrix.min(axis=1).astype(np.float64))
        if not np.isfinite(largest).all():
            raise ValueError("The kernel matrix contains NaN or infinity.")
        is_float = matrix.dtype in (np.float32, np.float64)
        # A data frame's values are in Fortran order, in which rows are slow to read.
        self._matrix = (
            np.ascontiguousarray(matrix) if is_float and not is_mapped(matrix) else matrix
        )
        # The compiled loops take these. Any other is read by NumPy, several times slower.
        self._is_plain = is_float and self._matrix.flags.c_contiguous
        self.dtype = np.dtype(np.float64)
        self.reach = np.sqrt(largest)
        self.rounding = np.finfo(np.float64).eps / 2 * self.reach

    def tile(self, rows: Indices) -> NDArray[Any]:
        tile, places = empty_tile(len(rows), self.dtype), np.arange(len(rows))
        if self._is_plain:
            copy_rows(self._matrix.ravel(), rows * len(self), rows, tile, places, self.n_threads)
        else:
            tile[:, : len(rows)] = self._matrix[np.ix_(rows, rows)]
        return tile

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        if self._is_plain:
            values = self._matrix.ravel()
            return weighted_sum(values, columns * len(self), weights, rows, self.n_threads)
        sums = np.empty((len(weights), len(rows)))

        def add_up(part: slice) -> None:
            block = np.ascontiguousarray(self._matrix[np.ix_(columns, rows[part])], np.float64)
            offsets, places = np.arange(len(columns)) * block.shape[1], np.arange(block.shape[1])
            sums[:, part] = weighted_sum(block.ravel(), offsets, weights, places, 1)

        for_slices(add_up, len(rows), 16 + _VALUES_PER_BLOCK // (1 + len(columns)), self.n_threads)
        return sums
