"""The data of a linear machine, with the intercept as the weight of one more, constant feature."""

import math
from functools import cached_property, reduce

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, read_only
from svm_kernels.engine import packing_for
from svm_kernels.runtime import checkpoint, map_in_threads

from svm_solvers.linear.rows import (
    Rows,
    add_outer_products,
    combine,
    fill_squared_norms,
    multiply,
)

_LARGEST_DENSE_COPY = 200 * 2**20  # bytes
MAX_FACTORISED = 5000  # A square matrix of this size takes 200 MB.
# Work is counted in steps of a scalar loop, which take about a nanosecond each.
_BLAS_SPEEDUP = 25  # of a dense matrix product over such a loop
_SMALL_WORK = 400_000  # a few times Python's share of an iteration
# A piece for a thread must be worth its start, and each piece has a square matrix of its own.
_PIECE_WORK, _MOST_PIECES, _LARGEST_SHARED_OUT = 250_000, 8, 1000
_BETWEEN_INTERRUPTS = 100_000_000  # so that Python sees Ctrl-C in time
_NARROW = 25  # Coordinate descent seldom beats ten factorisations of this many passes each.
_ROW_WORK, _CALL_WORK = 10, 20_000  # the fixed costs of a pass over the data


class Design:
    """X and a last column that holds `bias`, which is never stored.

    Weight vectors have one entry more than X has features. A bias of 0 means no intercept.
    """

    def __init__(self, X: Matrix, bias: float = 1.0, n_threads: int = 1) -> None:
        X = as_matrix(X)
        if 0 in X.shape:
            raise ValueError(f"X is empty: its shape is {X.shape}.")
        self.X, self.bias = _in_faster_form(X, n_threads), float(bias)
        self.n_threads = n_threads
        self.n_rows, self.size = int(X.shape[0]), int(X.shape[1]) + 1
        self.is_sparse = sparse.issparse(self.X)
        if self.is_sparse:
            indices = self.X.indices.astype(np.int32, copy=False).view(np.uint32)
            values, starts = self.X.data, self.X.indptr.astype(np.int64)
        else:
            indices = np.empty(0, np.uint32)
            values, starts = self.X.ravel(), np.arange(self.n_rows + 1) * X.shape[1]
        matrix = read_only(np.empty((0, 0)) if self.is_sparse else self.X)
        values, features = read_only(values), read_only(indices)
        self.rows = Rows(values, starts, features, matrix, self.is_sparse, self.bias)
        with np.errstate(over="ignore"):
            total = float(np.einsum("i,i", self.rows.values, self.rows.values))
        if not total < 1e150:
            raise ValueError("X contains NaN, infinity or values too large to square. Scale it.")

    def times(self, weights: Floats) -> Floats:
        """Return the decision value of every row."""
        values = np.empty(self.n_rows)
        multiply(self.rows, as_vector(weights, self.size), values)
        return values

    def combination(self, beta: Floats) -> Floats:
        """Return Σ βᵢ xᵢ."""
        weights = np.empty(self.size)
        combine(self.rows, as_vector(beta, self.n_rows), weights)
        return weights

    def outer_products(self, factors: Floats) -> Floats:
        """Return the lower half of Σ factorᵢ xᵢ xᵢᵀ. Rows whose factor is 0 cost nothing."""
        factors = as_vector(factors, self.n_rows)
        work = self._product_work * np.count_nonzero(factors != 0) / self.n_rows
        most = _MOST_PIECES if self.size <= _LARGEST_SHARED_OUT else 1
        # The pieces depend on the data alone, so that any number of threads gives the same bits.
        count = min(most, 2 ** int(math.log2(1 + work / (_PIECE_WORK + 4 * self.size**2))))
        step = math.ceil(self.n_rows / (1 + work // _BETWEEN_INTERRUPTS))

        def add_up(piece: int) -> Floats:
            total = np.zeros((self.size, self.size))
            end = self.n_rows * (piece + 1) // count
            for first in range(self.n_rows * piece // count, end, step):
                checkpoint()
                add_outer_products(self.rows, factors, first, min(first + step, end), total)
            return total

        return reduce(np.add, map_in_threads(add_up, range(count), self.n_threads))

    @cached_property
    def compact(self) -> tuple[Rows, Indices]:
        """The rows without their empty columns, and where each remaining weight belongs.

        The commonest features come first, which keeps their weights in the CPU's cache.
        """
        if not self.is_sparse:
            return self.rows, np.arange(self.size)
        counts = np.bincount(self.X.indices)
        used = np.flatnonzero(counts != 0)
        rarity = np.log2(self.n_rows / counts[used]).astype(np.int8)
        used = used[np.argsort(rarity, kind="stable")]
        places = np.empty(len(counts), np.uint32)
        places[used] = np.arange(len(used))
        features = read_only(places[self.X.indices])
        return self.rows._replace(features=features), np.append(used, self.size - 1)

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
        norms = np.empty(self.n_rows)
        fill_squared_norms(self.rows, norms)
        return norms

    @cached_property
    def _product_work(self) -> float:
        if not self.is_sparse:
            return self.n_rows * self.size * (1 + self.size / _BLAS_SPEEDUP)
        return float(np.square(np.diff(self.rows.starts), dtype=np.float64).sum()) / 2

    @property
    def is_small(self) -> bool:
        """Whether a Newton-type iteration is so quick that Python's part in it would count."""
        return self._product_work + self.size**3 / 6 < _SMALL_WORK

    @property
    def passes_per_factorisation(self) -> float:
        """The time to form and factorise `outer_products`, in passes over the data."""
        if self.size > MAX_FACTORISED:
            return math.inf
        work = self._product_work + self.size**3 / (3 * _BLAS_SPEEDUP) + 10 * self.size**2
        return work / (len(self.rows.values) + _ROW_WORK * self.n_rows + _CALL_WORK)

    @property
    def is_narrow(self) -> bool:
        """Whether the features are so few that a Newton-type method is the first choice."""
        return self.passes_per_factorisation <= _NARROW


def as_vector(values: Floats, length: int) -> Floats:
    """Prepare a vector for the compiled loops, which do not check their indices."""
    if np.shape(values) != (length,):
        raise ValueError(f"Expected {length} numbers, not shape {np.shape(values)}.")
    return np.ascontiguousarray(values, np.float64)


def _in_faster_form(X: Matrix, n_threads: int) -> Matrix:
    """Make mostly zero data sparse, and well-filled data dense if the copy is small."""
    packing = packing_for(Kernel("linear"), X)
    if packing.is_sparse and not sparse.issparse(X):
        points = packing.points(X, np.float64, n_threads)
        count = points.starts[-1]
        starts = points.starts.astype(np.int32) if count < 2**31 else points.starts
        parts = points.values[:count], points.features[:count].view(np.int32), starts
        return sparse.csr_array(parts, shape=X.shape)
    is_better_dense = sparse.issparse(X) and not packing.is_sparse
    return X.toarray() if is_better_dense and 8 * math.prod(X.shape) <= _LARGEST_DENSE_COPY else X
