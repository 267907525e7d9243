"""The data of a linear machine, with the intercept as the weight of one more, constant feature."""

import math
from functools import reduce
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_runtime import cached_property, checkpoint, map_in_threads

from svm_solvers.linear.design import dense_passes, sparse_passes
from svm_solvers.linear.design.products import (
    Products,
    add_column_squares,
    fill_squared_norms,
    products_of,
)
from svm_solvers.linear.design.rows import Columns, Rows, for_this_thread, rows_of
from svm_solvers.linear.design.storage import for_random_access, stored_form

MAX_FACTORISED = 5000  # A square matrix of this size takes 200 MB.
# Work is counted in steps of a scalar loop, which take about a nanosecond each.
_BLAS_SPEEDUP = 25  # of a dense matrix product over such a loop
_SMALL_WORK = 400_000  # a few times Python's share of an iteration
# A piece for a thread must be worth its start, and each piece has a square matrix of its own.
_PIECE_WORK, _MOST_PIECES, _LARGEST_SHARED_OUT = 250_000, 8, 1000
_WORTH_THREADS = 30_000  # values
_BETWEEN_INTERRUPTS = 100_000_000  # so that Python sees Ctrl-C in time
_NARROW = 25  # Coordinate descent seldom beats ten factorisations of this many passes each.
_FAR, _SAMPLE_ROWS = 1e-4, 8  # At this spread, XᵀX has lost half of its digits.
_ROW_WORK, _CALL_WORK = 10, 20_000  # the fixed costs of a pass over the data


class Design:
    """X and a last column that holds `bias`, which is never stored.

    Weight vectors have one entry more than X has features. A bias of 0 means no intercept. Large
    data keeps its own type of number, and is converted to float64 a row at a time.
    """

    def __init__(self, X: Matrix, bias: float = 1.0, n_threads: int = 1) -> None:
        self.X, self.bias, self.n_threads = stored_form(X), float(bias), n_threads
        self.n_rows, self.size = int(self.X.shape[0]), int(self.X.shape[1]) + 1
        self.is_sparse = sparse.issparse(self.X)
        self._passes = sparse_passes if self.is_sparse else dense_passes
        self._rows = rows_of(self.X, self.bias)
        self.n_values = int(self._rows.starts[-1])
        if not self.squared_norms.max() < 1e150:
            raise ValueError("X contains NaN, infinity or values too large to square. Scale it.")

    def __reduce__(self) -> tuple[Any, ...]:
        """A copy must find its own addresses."""
        return Design, (self.X, self.bias, self.n_threads)

    @property
    def rows(self) -> Rows:
        """The rows, for one thread's compiled loops."""
        return for_this_thread(self._rows)

    def products(self) -> Products:
        """Return the passes of a Newton-type method, for one thread."""
        return products_of(self.rows, self.is_small)

    def times(self, weights: Floats) -> Floats:
        """Return the decision value of every row."""
        values = np.empty(self.n_rows)
        self._passes.fill_product(self.rows, as_vector(weights, self.size), values)
        return values

    def combination(self, beta: Floats) -> Floats:
        """Return Σ βᵢ xᵢ."""
        weights = np.empty(self.size)
        self._passes.fill_combination(self.rows, as_vector(beta, self.n_rows), weights)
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
                last = min(first + step, end)
                self._passes.add_outer_products(self.rows, factors, first, last, total)
            return total

        return reduce(np.add, map_in_threads(add_up, range(count), self.n_threads))

    @property
    def rows_in_any_order(self) -> Rows:
        """Like `rows`, but quick to visit at random. That may take a copy of X in its own type."""
        _, data = self._gathered
        return for_this_thread(data)

    @cached_property
    def _gathered(self) -> tuple[Matrix, Rows]:
        X = for_random_access(self.X)
        return X, self._rows if X is self.X else rows_of(X, self.bias)

    def of_rows(self, rows: Indices) -> "Design":
        """Return the design of these rows alone, which are distinct and ascending."""
        return self if len(rows) == self.n_rows else Design(self.X[rows], self.bias)

    @property
    def columns(self) -> Columns:
        """The columns, for one thread's compiled loops. They take a copy of X in its own type."""
        (_, features), (_, bias) = self._columns
        return Columns(for_this_thread(features), bias)

    @cached_property
    def _columns(self) -> list[tuple[Matrix, Rows]]:
        features = self.X.T.tocsr() if self.is_sparse else for_random_access(self.X.T)
        return [(X, rows_of(X, 0.0)) for X in (features, np.full((1, self.n_rows), self.bias))]

    @cached_property
    def column_lengths(self) -> Indices:
        """The number of values in each of `columns`."""
        return np.append(np.diff(self.columns.features.starts), self.n_rows)

    def column_squares(self, factors: Floats) -> Floats:
        """Return the diagonal of `outer_products`."""
        sums = np.zeros(self.size)
        add_column_squares(self.rows, as_vector(factors, self.n_rows), sums)
        return sums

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
        return float(np.square(np.diff(self._rows.starts), dtype=np.float64).sum()) / 2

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
        return work / self.work_per_pass

    @property
    def threads_for_problems(self) -> int:
        """How many problems to solve at once. Small ones are mostly Python, which takes turns."""
        return self.n_threads if self.n_values >= _WORTH_THREADS else 1

    @property
    def work_per_pass(self) -> int:
        """The time of one pass over the data, in values."""
        return self.n_values + _ROW_WORK * self.n_rows + _CALL_WORK

    @cached_property
    def is_far_from_origin(self) -> bool:
        """Whether the rows' spread is tiny beside their mean, in several features at once.

        Then steps in one row hardly move, and rounding swamps a factorisation.
        """
        if self.is_sparse:
            return False
        sample = self.X[:: math.ceil(self.n_rows / _SAMPLE_ROWS)].astype(np.float64, order="C")
        spreads = np.abs(sample - sample[0]).sum(axis=0) / len(sample)
        is_far = (spreads > 0) & (spreads < _FAR * np.abs(sample[0]))
        return bool(np.count_nonzero(is_far) > 1)

    @property
    def is_narrow(self) -> bool:
        """Whether the features are so few that a Newton-type method is the first choice."""
        return self.passes_per_factorisation <= _NARROW


def as_vector(values: Floats, length: int) -> Floats:
    """Prepare a vector for the compiled loops, which do not check their indices."""
    if np.shape(values) != (length,):
        raise ValueError(f"Expected {length} numbers, not shape {np.shape(values)}.")
    vector = np.ascontiguousarray(values, np.float64)
    return vector if vector.flags.writeable else vector.copy()  # which would compile them again
