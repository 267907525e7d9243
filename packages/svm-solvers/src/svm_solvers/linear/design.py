"""The data of a linear machine, with the intercept as the weight of one more, constant feature."""

import math
from functools import cached_property
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, read_only
from svm_kernels.compilation import compiled
from svm_kernels.frame import frame_for
from svm_kernels.threads import checkpoint

_LARGEST_DENSE_COPY = 200 * 2**20  # bytes
MAX_FACTORISED = 5000  # A square matrix of this size takes 200 MB.
_BLOCK_VALUES = 2**16  # A block of rows stays in the second-level cache.
_BLAS_SPEEDUP = 25  # of a dense matrix product over a scalar loop


class Rows(NamedTuple):
    """X for compiled loops. Row i is `values[starts[i]:starts[i + 1]]`, and then `bias`."""

    values: Floats
    starts: Indices
    features: NDArray[np.uint32]  # the feature of each value; empty for dense rows
    is_sparse: bool
    bias: float


class Design:
    """X and a last column that holds `bias`, which is never stored.

    Weight vectors have one entry more than X has features. A bias of 0 means no intercept.
    """

    def __init__(self, X: Matrix, bias: float = 1.0) -> None:
        X = as_matrix(X)
        if 0 in X.shape:
            raise ValueError(f"X is empty: its shape is {X.shape}.")
        self.X, self.bias = _in_faster_form(X), float(bias)
        self.n_rows, self.size = X.shape[0], X.shape[1] + 1
        self.is_sparse = sparse.issparse(self.X)
        if self.is_sparse:
            indices = self.X.indices.astype(np.int32, copy=False).view(np.uint32)
            parts = self.X.data, self.X.indptr.astype(np.int64), indices
        else:
            parts = self.X.ravel(), np.arange(self.n_rows + 1) * X.shape[1], np.empty(0, np.uint32)
        self.rows = Rows(
            read_only(parts[0]), parts[1], read_only(parts[2]), self.is_sparse, self.bias
        )
        with np.errstate(over="ignore"):
            total = float(np.einsum("i,i", self.rows.values, self.rows.values))
        if not total < 1e150:
            raise ValueError("X contains NaN, infinity or values too large to square. Scale it.")

    def times(self, weights: Floats) -> Floats:
        """Return the decision value of every row."""
        values: Floats = self.X @ weights[:-1] + self.bias * weights[-1]
        return values

    def combination(self, beta: Floats) -> Floats:
        """Return Σ βᵢ xᵢ."""
        return np.append(beta @ self.X, self.bias * beta.sum())

    def outer_products(self, factors: Floats) -> Floats:
        """Return Σ factorᵢ xᵢ xᵢᵀ. Rows whose factor is 0 cost nothing."""
        total = np.zeros((self.size, self.size))
        used = np.flatnonzero(factors)
        step = 2**16 if self.is_sparse else max(256, _BLOCK_VALUES // self.size)
        for first in range(0, len(used), step):
            checkpoint()
            rows = used[first : first + step]
            if self.is_sparse:
                _add_lower_products(self.rows, rows, factors, total)
            else:
                whole = rows[-1] - rows[0] == len(rows) - 1
                block = self.X[rows[0] : rows[-1] + 1] if whole else self.X[rows]
                total[:-1, :-1] += block.T @ (block * factors[rows, None])
                total[-1, :-1] += self.bias * (factors[rows] @ block)
        total[-1, -1] = self.bias**2 * factors.sum()
        return np.tril(total) + np.tril(total, -1).T

    def of_rows(self, rows: Indices) -> "Design":
        """Return the design of these rows alone, which are distinct and ascending."""
        return self if len(rows) == self.n_rows else Design(self.X[rows], self.bias)

    def column_squares(self, factors: Floats) -> Floats:
        """Return the diagonal of `outer_products`."""
        X = self.X
        sums = factors @ X.power(2) if self.is_sparse else np.einsum("i,ij,ij->j", factors, X, X)
        return np.append(sums, self.bias**2 * factors.sum())

    @cached_property
    def squared_norms(self) -> Floats:
        """‖xᵢ‖² for every row."""
        sums = (
            self.X.power(2).sum(axis=1) if self.is_sparse else np.einsum("ij,ij->i", self.X, self.X)
        )
        return np.asarray(sums + self.bias**2)

    @cached_property
    def passes_per_factorisation(self) -> float:
        """The time to form and factorise `outer_products`, in passes over the data."""
        lengths = np.diff(self.rows.starts).astype(np.float64)
        products = float((lengths**2).sum()) / (2 if self.is_sparse else _BLAS_SPEEDUP)
        if self.size > MAX_FACTORISED:
            return math.inf
        work = products + self.size**3 / (3 * _BLAS_SPEEDUP) + 10 * self.size**2
        return float(work / (len(self.rows.values) + 10 * self.n_rows + 20_000))


def _in_faster_form(X: Matrix) -> Matrix:
    """Make mostly zero data sparse, and well-filled data dense if the copy is small."""
    frame = frame_for(Kernel("linear"), X)
    if frame.is_sparse and not sparse.issparse(X):
        points = frame.points(X, np.float64)
        count = points.starts[-1]
        starts = points.starts.astype(np.int32) if count < 2**31 else points.starts
        parts = points.values[:count], points.features[:count].view(np.int32), starts
        return sparse.csr_array(parts, shape=X.shape)
    if not frame.is_sparse and sparse.issparse(X) and 8 * math.prod(X.shape) <= _LARGEST_DENSE_COPY:
        return X.toarray()
    return X


@compiled
def _add_lower_products(data: Rows, rows: Indices, factors: Floats, total: Floats) -> None:
    for row in rows:
        start = np.uint64(data.starts[row])
        for at in range(start, np.uint64(data.starts[row + 1])):
            scaled, line = factors[row] * data.values[at], total[data.features[at]]
            total[len(total) - 1, data.features[at]] += scaled * data.bias
            for other in range(start, at + np.uint64(1)):
                line[data.features[other]] += scaled * data.values[other]
