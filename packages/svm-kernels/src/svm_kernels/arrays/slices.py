"""Read a data matrix a part at a time, so that no conversion ever copies all of it."""

from collections.abc import Callable
from typing import TypeVar

import numpy as np
from scipy import sparse
from svm_runtime import map_in_threads

from svm_kernels.arrays.matrices import Floats, Indices, Matrix

_VALUES_PER_SLICE = 2**17  # In float64 they fit in the second-level cache.
# The sample is an eighth of the rows within these limits, so that it never costs much of a fit.
_FEWEST_SAMPLED, _MOST_SAMPLED = 7, 31
# Multiples of the golden section spread evenly over any range, and follow no period of the data.
_SAMPLE_PLACES = np.arange(_MOST_SAMPLED) * 0.6180339887498949 % 1

Result = TypeVar("Result")


def row_slices(X: Matrix, n_rows: int, n_values: int, *, as_dense: bool = False) -> list[slice]:
    """Split a range of rows into slices of about `n_values`, if they are as long as X's."""
    row_length = X.shape[1] if as_dense else X.size // max(X.shape[0], 1)
    step = 1 + n_values // max(row_length, 1)
    return [slice(first, min(first + step, n_rows)) for first in range(0, n_rows, step)]


def for_row_slices(
    work: Callable[[slice], Result], X: Matrix, n_threads: int, *, as_dense: bool = False
) -> list[Result]:
    """Call `work` on each slice of X's rows. They are short enough to densify, if `as_dense`."""
    slices = row_slices(X, X.shape[0], _VALUES_PER_SLICE, as_dense=as_dense)
    return [work(slices[0])] if len(slices) == 1 else map_in_threads(work, slices, n_threads)


def dense_rows(X: Matrix, rows: slice | Indices) -> Floats:
    """Return some rows as a C-ordered float64 array. It may be a view of X."""
    is_all = isinstance(rows, slice) and rows == slice(0, X.shape[0])
    block = X if is_all else X[rows]  # SciPy takes longer to slice one row than to fill it in.
    return np.ascontiguousarray(block if isinstance(X, np.ndarray) else block.toarray(), float)


def take_rows(X: Matrix, rows: Indices, n_threads: int) -> Matrix:
    """Return `X[rows]` in float64. Wide ones take long enough to copy on threads."""
    if sparse.issparse(X):
        return X[rows].astype(np.float64, copy=False)
    if len(rows) * X.shape[1] <= _VALUES_PER_SLICE:
        return dense_rows(X, rows)
    taken = np.empty((len(rows), X.shape[1]))

    def take_slice(part: slice) -> None:
        taken[part] = X[rows[part]]

    for_row_slices(take_slice, taken, n_threads)
    return taken


def entries_of(starts: Indices, rows: Indices) -> tuple[Indices, Indices]:
    """Return the starts of a copy of these sparse rows, and where its entries come from."""
    lengths = starts[rows + 1] - starts[rows]
    new_starts = np.concatenate(([0], lengths.cumsum()))
    return new_starts, np.arange(new_starts[-1]) + (starts[rows] - new_starts[:-1]).repeat(lengths)


def scattered_rows(n_rows: int) -> Indices:
    """Return the numbers of the few rows that stand for all of them."""
    if n_rows <= 2 * _FEWEST_SAMPLED:
        return np.arange(n_rows)
    rows = (_SAMPLE_PLACES[: max(_FEWEST_SAMPLED, n_rows // 8)] * n_rows).astype(np.int64)
    rows.sort()
    return rows


def sample_rows(X: Matrix) -> tuple[Floats, Indices]:
    """Return a few scattered rows, and their features: of a sparse matrix, only those in use."""
    rows = scattered_rows(X.shape[0])
    if not sparse.issparse(X):
        return dense_rows(X, rows), np.arange(X.shape[1])
    starts, entries = entries_of(X.indptr, rows)
    features, columns = np.unique(X.indices[entries], return_inverse=True)
    sample = np.zeros((len(rows), len(features)))
    sample[np.arange(len(rows)).repeat(np.diff(starts)), columns] = X.data[entries]
    return sample, features.astype(np.int64)
