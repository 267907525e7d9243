"""Names for the kinds of array that cross package boundaries, and the forms of a data matrix."""

from mmap import mmap
from typing import Any, TypeAlias

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

Floats: TypeAlias = NDArray[np.float64]
Indices: TypeAlias = NDArray[np.int64]
Matrix: TypeAlias = Any  # a dense array, or a SciPy sparse matrix or array

MAX_FEATURES = 2**31 - 1
# A sparse multiply-add needs two more loads than a dense one. The CPU cannot foresee where a sparse
# row ends either, which costs as much as a few more values.
_SPARSE_BELOW, _ROW_END = 0.25, 3
_ALWAYS_AFFORDABLE = 2**16  # features, for each of which a loop may keep a number
_MASKED_UP_TO = 2**16  # values; a longer array is checked without a mask of its own length


def as_matrix(X: Matrix) -> Matrix:
    """Like `as_rows`, in float64 and, if dense, in C order."""
    X = as_rows(X)
    return X.astype(np.float64, copy=False) if sparse.issparse(X) else np.asarray(X, float, "C")


def as_rows(X: Matrix) -> Matrix:
    """Return X as an array or as CSR without repeated entries, in its own type of number.

    It is copied only where it has another form, and never changed.
    """
    # A new object also forgets SciPy's cached flags, which an edit in place leaves stale.
    X = sparse.csr_array(X) if sparse.issparse(X) else np.asarray(X)
    if X.dtype.kind not in "biuf" or X.dtype.itemsize > 8:
        X = X.astype(np.float64)
    if sparse.issparse(X) and not X.has_canonical_format:
        X = X.astype(np.float64, copy=True)
        X.sum_duplicates()
    if X.ndim != 2:
        raise ValueError(f"X must have one row per point and two dimensions, not shape {X.shape}.")
    if X.shape[1] > MAX_FEATURES:
        raise ValueError(f"X has {X.shape[1]:,} features; the limit is {MAX_FEATURES:,}.")
    return X


def dense(matrix: Matrix) -> Any:
    """Return an array."""
    return matrix.toarray() if sparse.issparse(matrix) else np.asarray(matrix)


def with_sound_indices(X: Matrix) -> Matrix:
    """Compiled loops do not check bounds, and SciPy does not check a CSR matrix's own indices."""
    if isinstance(X, np.ndarray):
        return X
    starts, indices, (n_rows, n_features) = X.indptr, X.indices, X.shape
    is_sound = (
        len(starts) == n_rows + 1
        and 0 == starts[0] <= starts[-1] <= len(indices) == len(X.data)
        and (n_rows == 1 or (starts[:-1] <= starts[1:]).all())
    )
    if is_sound and len(indices):
        # Read without their sign, negative indices are too large as well.
        unsigned = indices.view(f"u{indices.itemsize}")
        is_sound = unsigned[unsigned.argmax()] < min(n_features, 2 ** (8 * indices.itemsize - 1))
    if not is_sound:
        raise ValueError("The sparse matrix X has indices outside its shape.")
    return X


def is_finite(values: NDArray[Any]) -> bool:
    """Say whether there is no NaN or infinity. Values whose sum overflows may count as such."""
    if values.dtype.kind != "f":
        return True
    if values.size <= _MASKED_UP_TO:
        return bool(np.count_nonzero(np.isfinite(values)) == values.size)
    with np.errstate(over="ignore", invalid="ignore"):
        return bool(np.isfinite(values.sum()))


def features_in_use(X: Matrix) -> Indices | None:
    """List them if X is sparse and has more columns than entries, as after hashing."""
    is_mostly_empty = sparse.issparse(X) and X.shape[1] > max(X.nnz, _ALWAYS_AFFORDABLE)
    return np.unique(X.indices).astype(np.int64) if is_mostly_empty else None


def is_quicker_sparse(nonzeros_per_row: float, n_features: int) -> bool:
    """Say whether loops over such rows are quicker if they skip the zeros."""
    return bool(nonzeros_per_row + _ROW_END < _SPARSE_BELOW * n_features)


def read_only(array: NDArray[Any]) -> NDArray[Any]:
    """Return a read-only view. Numba compiles twice if an argument is only sometimes writable."""
    view = array.view()
    view.setflags(write=False)
    return view


def is_mapped(array: Any) -> bool:
    """Say whether an array is a view of a memory map, which may be too large to copy."""
    while array is not None and not isinstance(array, mmap):
        array = getattr(array, "base", None)
    return array is not None
