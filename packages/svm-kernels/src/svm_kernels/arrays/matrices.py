"""Names for the kinds of array that cross package boundaries, and the forms of a data matrix."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_kernels.runtime import for_slices

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Matrix: TypeAlias = Any  # a dense array, or a SciPy sparse matrix or array

MAX_FEATURES = 2**31 - 1
_VALUES_PER_PIECE = 2**17


def as_matrix(X: Matrix) -> Matrix:
    """Return X as a C-ordered float64 array or as CSR without repeated entries.

    It is copied only where it has another form, and never changed.
    """
    if sparse.issparse(X):
        X = sparse.csr_array(X, dtype=np.float64)
        if not X.has_canonical_format:
            X = X.copy()
            X.sum_duplicates()
    else:
        X = np.asarray(X, dtype=np.float64, order="C")
    if X.ndim != 2:
        raise ValueError(f"X must have one row per point and two dimensions, not shape {X.shape}.")
    if X.shape[1] > MAX_FEATURES:
        raise ValueError(f"X has {X.shape[1]:,} features; the limit is {MAX_FEATURES:,}.")
    return X


def take_rows(X: Matrix, rows: Indices, n_threads: int) -> Matrix:
    """Return `X[rows]` for rows that exist. Wide ones take long enough to copy on threads."""
    if sparse.issparse(X):
        return X[rows]
    taken = np.empty((len(rows), X.shape[1]))

    def take_piece(piece: slice) -> None:
        X.take(rows[piece], 0, taken[piece], "clip")

    for_slices(take_piece, len(rows), 1 + _VALUES_PER_PIECE // (1 + X.shape[1]), n_threads)
    return taken


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view. Numba compiles twice if an argument is only sometimes writable."""
    view = array.view()
    view.flags.writeable = False
    return view
