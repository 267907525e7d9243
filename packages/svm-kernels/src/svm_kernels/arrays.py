"""Names for the kinds of array that cross package boundaries, and the check of a data matrix."""

from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Matrix: TypeAlias = Any  # a dense array, or a SciPy sparse matrix or array

MAX_FEATURES = 2**31 - 1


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


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view. Numba compiles twice if an argument is only sometimes writable."""
    view = array.view()
    view.flags.writeable = False
    return view
