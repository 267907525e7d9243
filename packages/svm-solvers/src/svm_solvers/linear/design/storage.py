"""Choose how X is stored for a fit, without a float64 copy of data that has another type.

Whether it is dense or sparse depends on its shape and its zeros alone, and never on its type, so
that every type gives the bits of its float64 copy.
"""

import math
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import (
    Indices,
    Matrix,
    as_rows,
    is_mapped,
    is_quicker_sparse,
    row_slices,
    scattered_rows,
)

from svm_solvers.linear.design.conversion import READABLE_TYPES

_FEW_VALUES = 2**15  # A float64 copy of so few stays in the cache, and is the quickest to read.
_MOST_MADE_DENSE = 25_000_000  # values, which take 200 MB as float64
_VALUES_PER_BLOCK = 2**16  # NumPy's temporary arrays are kept to this length.


def stored_form(X: Matrix) -> Matrix:
    """Return an array, or CSR with sorted and distinct features, of one of `READABLE_TYPES`."""
    X = as_rows(_sorted(X) if sparse.issparse(X) else X)
    if 0 in X.shape:
        raise ValueError(f"X is empty: its shape is {X.shape}.")
    n_values = math.prod(X.shape)
    if not sparse.issparse(X):
        X = _readable(X)
        if n_values > _FEW_VALUES and _is_mostly_zero(X):
            return _as_csr(X)
        # Rows that lie apart are slow to read, and float64 is no larger in another order.
        return np.ascontiguousarray(X) if X.dtype == np.float64 and not is_mapped(X) else X
    X = _with_values(X, _readable(X.data))
    if not is_quicker_sparse(X.nnz / X.shape[0], X.shape[1]) and n_values <= _MOST_MADE_DENSE:
        narrowed = X.data.astype(_narrowest_type(X.data), copy=False)
        return _readable(_with_values(X, narrowed).toarray())
    return X


def for_random_access(X: Matrix) -> Matrix:
    """Bring each dense row's values together, unless that takes a copy of a file's float64."""
    if sparse.issparse(X) or X.strides[1] == X.itemsize:
        return X
    kind = _narrowest_type(X)
    return X if kind.itemsize == 8 and is_mapped(X) else np.ascontiguousarray(X, kind)


def without_empty_columns(X: Matrix, wide: int = _FEW_VALUES) -> tuple[Matrix, Indices | None]:
    """Return the columns of a CSR matrix that have entries, and where they were; or X, None.

    The others' weights are 0, but a solver would spend time and memory on each, as after hashing.
    A matrix of up to `wide` columns is left as it is.
    """
    if not sparse.issparse(X) or X.shape[1] <= wide:
        return X, None
    if X.shape[1] > len(X.indices):
        used, features = np.unique(X.indices, return_inverse=True)
    else:
        is_used = np.zeros(X.shape[1], bool)
        is_used[X.indices] = True
        if is_used.all():
            return X, None
        used, features = np.flatnonzero(is_used), (is_used.cumsum(dtype=np.int32) - 1)[X.indices]
    used = used if len(used) else np.zeros(1, np.int64)  # A design needs a column.
    return sparse.csr_array((X.data, features, X.indptr), (X.shape[0], len(used))), used


def _readable(values: NDArray[Any]) -> NDArray[Any]:
    if values.size <= _FEW_VALUES:
        return np.require(values, np.float64, ["C", "ALIGNED"])
    kind = values.dtype.newbyteorder("=")
    if kind.kind == "b":
        return values.view(np.uint8)
    return np.require(values, kind if kind in READABLE_TYPES else np.float32, ["ALIGNED"])


def _narrowest_type(values: NDArray[Any]) -> np.dtype[Any]:
    if values.dtype.kind == "f" or not values.size:
        return values.dtype
    low, high = int(values.min()), int(values.max())
    return np.min_scalar_type(high if low >= 0 else min(low, -high - 1))


def _with_values(X: Matrix, values: NDArray[Any]) -> Matrix:
    return X if values is X.data else sparse.csr_array((values, X.indices, X.indptr), X.shape)


def _sorted(X: Matrix) -> Matrix:
    """`as_rows` would sort a float64 copy, in case repeated entries overflow X's own type."""
    X = sparse.csr_array(X)
    return X if X.has_canonical_format else sparse.csr_array(X.sorted_indices())


def _is_mostly_zero(X: NDArray[Any]) -> bool:
    sample = X[scattered_rows(len(X))]
    if not is_quicker_sparse(np.count_nonzero(sample != 0) / len(sample), X.shape[1]):
        return False
    blocks = row_slices(X, len(X), _VALUES_PER_BLOCK)
    count = sum(np.count_nonzero(X[rows] != 0) for rows in blocks)
    return is_quicker_sparse(count / len(X), X.shape[1])


def _as_csr(X: NDArray[Any]) -> Matrix:
    """SciPy's own conversion is several times slower, and holds 16 more bytes for each non-zero."""
    values, features, counts = [], [], [np.zeros(1, np.int64)]
    for rows in row_slices(X, X.shape[0], _VALUES_PER_BLOCK):
        block = np.ascontiguousarray(X[rows])
        places = np.flatnonzero(block != 0)
        row_starts = np.arange(0, block.size + 1, X.shape[1])
        counts.append(np.diff(places.searchsorted(row_starts)))
        values.append(block.ravel()[places])
        features.append((places - row_starts[:-1].repeat(counts[-1])).astype(np.int32))
    starts = np.concatenate(counts).cumsum(dtype=np.int32 if X.size < 2**31 else np.int64)
    data = _readable(np.concatenate(values))
    return sparse.csr_array((data, np.concatenate(features), starts), X.shape)
