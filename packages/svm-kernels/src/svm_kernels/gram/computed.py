"""A kernel matrix whose values are computed from the data each time that they are needed."""

import math
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray

from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, take_rows
from svm_kernels.engine import (
    KernelEngine,
    RowSource,
    most_rows_on_demand,
    packing_for,
    tile_on_demand,
)
from svm_kernels.evaluation import kernel_product
from svm_kernels.gram.cached import BlockGram
from svm_kernels.kernel import POLYNOMIAL, Kernel

# Up to this many rows, float32 saves less than checking its rounding costs.
SMALL_GRAM = 600
# float32 holds these kernel values, their squares, and enough digits of an RBF exponent.
_FLOAT32_VALUES = (1e-12, 1e12)
_FLOAT32_HALF_NORM = 2e4
# Up to this many entries, a float64 copy of all of X is cheaper than copies of the rows needed.
_SMALL = 2**20


class ComputedGram(BlockGram):
    """A kernel matrix that is never stored. It uses float32 unless the data's range forbids it."""

    def __init__(
        self, kernel: Kernel, X: Matrix, dtype: DTypeLike = np.float32, n_threads: int = 1
    ) -> None:
        self.kernel, self.X, self.n_threads = kernel, as_matrix(X), n_threads
        if 0 in self.X.shape:
            raise ValueError(f"X is empty: its shape is {self.X.shape}.")
        self._float64: list[ComputedGram] = []  # made once, for all views
        self._packing = packing_for(kernel, self.X)
        self._prepare(np.float64 if self.X.shape[0] <= SMALL_GRAM else dtype)
        if self.dtype == np.float32 and not self._fits_float32():
            self._prepare(np.float64)
        sizes = self._largest_value(), self.rounding.max(), self.engine.row_points.half_norms.max()
        if not (np.isfinite(sizes).all() and np.isfinite(self._packing.centre).all()):
            raise ValueError(
                "X contains NaN or infinity, or its kernel values overflow float64. "
                "Scale the features first."
            )

    def _prepare(self, dtype: DTypeLike) -> None:
        points = self._packing.points(self.X, dtype, self.n_threads)
        self.engine = KernelEngine(self.kernel, points, points)
        self.dtype = points.values.dtype
        self.value_cost = self.engine.cost
        self.most_rows_on_demand = most_rows_on_demand(self.engine)
        norms = 2.0 * points.half_norms.astype(np.float64)
        # A dot product of m terms is off by about √m / 4 roundings of its norm.
        roundings = 1.0 + math.sqrt(points.starts[-1] / len(norms)) / 4
        with np.errstate(over="ignore", invalid="ignore"):
            self.reach, amplified = self.engine.formula.bounds(norms, roundings)
        self.rounding = float(np.finfo(self.dtype).eps) / 2 * amplified

    def _largest_value(self) -> float:
        largest = float(self.reach.max())
        return largest * largest

    def _fits_float32(self) -> bool:
        smallest, largest = _FLOAT32_VALUES
        half_norm = self.engine.row_points.half_norms.max()
        limit = largest if self.engine.formula.kind == POLYNOMIAL else _FLOAT32_HALF_NORM
        return bool(half_norm < limit and smallest < self._largest_value() < largest)

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self.engine.tile(rows, self.n_threads)

    def block(self, rows: Indices, columns: Indices) -> NDArray[Any]:
        return self.engine.block(rows, columns, self.n_threads)

    def apply_and_store(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        return self.engine.product(rows, columns, weights, self.n_threads, block)

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        return tile_on_demand(self.in_float64().engine, size)

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        if self.dtype == np.float64 or self.X.size <= _SMALL:
            return self.in_float64().apply(rows, columns, weights)
        X, Z = (take_rows(self.X, part, self.n_threads) for part in (rows, columns))
        return kernel_product(self.kernel, X, Z, weights.T, n_threads=self.n_threads).T

    def in_float64(self) -> "ComputedGram":
        if self.dtype == np.float64:
            return self
        if not self._float64:
            self._float64.append(ComputedGram(self.kernel, self.X, np.float64, self.n_threads))
        twin = self._float64[0]
        twin.n_threads = self.n_threads  # No result depends on it, so views can share the twin.
        return twin
