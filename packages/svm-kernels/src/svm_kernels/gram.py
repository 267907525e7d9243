"""The kernel matrix of a training set, as a solver sees it: square tiles and products."""

import math
from abc import ABC, abstractmethod
from copy import copy
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, take_rows
from svm_kernels.evaluation import kernel_product
from svm_kernels.frame import frame_for
from svm_kernels.kernel import Kernel
from svm_kernels.lines import copy_lines, empty_tile, weighted_sum
from svm_kernels.panels import POLYNOMIAL, RBF_BY_DIFFERENCES
from svm_kernels.sweeper import Sweeper

# Up to this many rows, float32 saves less than checking its rounding costs.
SMALL_GRAM = 600
# Below this many vector operations, computing a value again is as fast as reading it from memory.
_WORTH_STORING = 150
# float32 holds these kernel values, their squares, and enough digits of an RBF exponent.
_FLOAT32_VALUES = (1e-12, 1e12)
_FLOAT32_HALF_NORM = 2e4
# Up to this many entries, a float64 copy of all of X is cheaper than copies of the rows needed.
_SMALL = 2**20


class Gram(ABC):
    """The matrix K[i, j] = kernel(xᵢ, xⱼ). Indices are int64 arrays, and are not checked."""

    n_threads = 1
    is_worth_caching = False
    dtype: np.dtype[Any]
    # |K[i, j]| is at most about reach[i] × reach[j] …
    reach: Floats
    # … and a computed K[i, j] is off by about rounding[i] × reach[j].
    rounding: Floats

    @cached_property
    def largest_rounding(self) -> float:
        """The error of the least accurate value."""
        return float(self.rounding.max() * self.reach.max())

    def __len__(self) -> int:
        return len(self.reach)

    @abstractmethod
    def tile(self, rows: Indices) -> NDArray[Any]:
        """Return K[rows, rows], with each line padded to whole vectors by finite numbers."""

    @abstractmethod
    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        """Return weights @ K[columns, rows], for weights of shape (outputs, len(columns)).

        `keep` hints that these values will be needed again; `rows` must then ascend.
        """

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        """Like `apply`, in float64 whatever this matrix's precision."""
        return self.apply(rows, columns, weights)

    def in_float64(self) -> "Gram":
        """Return the same matrix, computed in float64."""
        return self

    def with_threads(self, n_threads: int) -> Self:
        """Return a view of the same matrix that uses this many threads."""
        view = copy(self)
        view.n_threads = n_threads
        return view


class ComputedGram(Gram):
    """A kernel matrix that is never stored. It uses float32 unless the data's range forbids it."""

    def __init__(
        self, kernel: Kernel, X: Matrix, dtype: DTypeLike = np.float32, n_threads: int = 1
    ) -> None:
        self.kernel, self.X, self.n_threads = kernel, as_matrix(X), n_threads
        if 0 in self.X.shape:
            raise ValueError(f"X is empty: its shape is {self.X.shape}.")
        self._float64: list[ComputedGram] = []  # made once, for all views
        self._frame = frame_for(kernel, self.X)
        self._prepare(np.float64 if self.X.shape[0] <= SMALL_GRAM else dtype)
        if self.dtype == np.float32 and not self._fits_float32():
            self._prepare(np.float64)
        sizes = self._largest_value(), self.rounding.max(), self.sweeper.row_points.half_norms.max()
        if not (np.isfinite(sizes).all() and np.isfinite(self._frame.centre).all()):
            raise ValueError(
                "X contains NaN or infinity, or its kernel values overflow float64. "
                "Scale the features first."
            )

    def _prepare(self, dtype: DTypeLike) -> None:
        points = self._frame.points(self.X, dtype, self.n_threads)
        self.sweeper = Sweeper(self.kernel, points, points)
        self.dtype = points.values.dtype
        self.is_worth_caching = self.sweeper.cost >= _WORTH_STORING
        norms = 2.0 * points.half_norms.astype(np.float64)
        formula = self.sweeper.formula
        # A dot product of m terms is off by about √m / 4 roundings of its norm.
        roundings = 1.0 + math.sqrt(points.starts[-1] / len(norms)) / 4
        with np.errstate(over="ignore", invalid="ignore"):
            if formula.kind == POLYNOMIAL:
                self.reach = (norms + abs(formula.offset)) ** (formula.degree / 2)
                amplified = self.reach * (1 + formula.degree * roundings)
            else:
                self.reach = np.ones(len(norms))
                amplified = 1 + roundings * norms * (formula.kind != RBF_BY_DIFFERENCES)
        self.rounding = float(np.finfo(self.dtype).eps) / 2 * amplified

    def _largest_value(self) -> float:
        largest = float(self.reach.max())
        return largest * largest

    def _fits_float32(self) -> bool:
        smallest, largest = _FLOAT32_VALUES
        half_norm = self.sweeper.row_points.half_norms.max()
        limit = largest if self.sweeper.formula.kind == POLYNOMIAL else _FLOAT32_HALF_NORM
        return bool(half_norm < limit and smallest < self._largest_value() < largest)

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self.sweeper.tile(rows, self.n_threads)

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        return self.sweeper.product(rows, columns, weights, self.n_threads)

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        if self.dtype == np.float64 or self.X.size <= _SMALL:
            return self.in_float64().apply(rows, columns, weights)
        X, Z = (take_rows(self.X, part, self.n_threads) for part in (rows, columns))
        return kernel_product(self.kernel, X, Z, weights.T, n_threads=self.n_threads).T

    def in_float64(self) -> Gram:
        if self.dtype == np.float64:
            return self
        if not self._float64:
            self._float64.append(ComputedGram(self.kernel, self.X, np.float64, self.n_threads))
        twin = self._float64[0]
        twin.n_threads = self.n_threads  # No result depends on it, so views can share the twin.
        return twin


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
        copy_lines(self._values, rows * len(self), rows, tile, np.arange(len(rows)), self.n_threads)
        return tile

    def apply(self, rows: Indices, columns: Indices, weights: Floats, keep: bool = False) -> Floats:
        return weighted_sum(self._values, columns * len(self), weights, rows, self.n_threads)
