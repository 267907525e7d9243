"""w = Xᵀβ, to the last digit.

With a column of incomes, the two classes' terms are 10¹³ times as large as what is left of them. So
the rounding error of every product and every sum is kept, and added at the end. The result is that
of twice float64's precision (Ogita, Rump and Oishi 2005), in any order of the rows.
"""

from typing import Any

import numpy as np
from numba import types
from numpy.typing import NDArray
from scipy import sparse
from svm_runtime import compiled, inlined
from svm_runtime.simd import operation

from svm_kernels.arrays.matrices import Floats, Indices, Matrix, as_matrix, read_only

# Values, starts and features, as in CSR. Dense rows list no features.
FlatRows = tuple[NDArray[Any], Indices, NDArray[np.uint32]]


def weighted_row_sums(weights: Matrix, X: Matrix) -> Matrix:
    """Return `weights @ X` without cancellation: an array, or CSR if X is sparse.

    `weights` is a vector, or a dense or sparse matrix with a row for each sum. A sparse X costs
    nothing for its empty columns, and gives a row even for a vector.

    >>> weighted_row_sums([1.0, 1.0, -1.0], [[1e20], [3.0], [1e20]])
    array([3.])
    """
    X, is_vector = as_matrix(X), np.ndim(weights) == 1
    weights = sparse.csr_array(np.reshape(weights, (1, -1)) if is_vector else weights, dtype=float)
    if weights.shape[1] != X.shape[0]:
        raise ValueError(f"There are {weights.shape[1]} weights for {X.shape[0]} rows.")
    if sparse.issparse(X):
        used, features = np.unique(X.indices, return_inverse=True)
        rows = read_only(X.data), X.indptr.astype(np.int64), features.astype(np.uint32)
        n_features = len(used)
    else:
        rows, n_features = flat_rows(X), X.shape[1]
    which, factors, ends = weights.indices.astype(np.int64), np.array(weights.data), weights.indptr
    parts = map(slice, ends[:-1], ends[1:])
    sums = (add_rows(rows, which[part], factors[part], n_features) for part in parts)
    if not sparse.issparse(X):
        return next(sums) if is_vector else np.array(list(sums)).reshape(-1, n_features)
    entries = [(w[w != 0], used[w != 0]) for w in sums]
    values, columns = map(np.concatenate, zip(*entries, strict=True))
    starts = np.cumsum([0, *(len(each) for each, _ in entries)])
    return sparse.csr_array((values, columns, starts), (len(entries), X.shape[1]))


def flat_rows(X: NDArray[Any]) -> FlatRows:
    """Describe a C-ordered array, without copying it."""
    return read_only(X.ravel()), np.arange(len(X) + 1) * X.shape[1], np.empty(0, np.uint32)


@compiled
def add_rows(rows: FlatRows, which: Indices, weights: Floats, n_features: int) -> Floats:
    """Return the weighted sum of some of the rows."""
    values, starts, features = rows
    sums, errors = np.zeros(n_features), np.zeros(n_features)
    for j in range(len(which)):
        start, end = np.uint64(starts[which[j]]), np.uint64(starts[which[j] + 1])
        weight = weights[j]
        if len(features):
            for at in range(start, end):
                _add_product(weight, np.float64(values[at]), sums, errors, features[at])
        else:
            for feature in range(end - start):
                _add_product(weight, np.float64(values[start + feature]), sums, errors, feature)
    for k in range(n_features):
        sums[k] += errors[k]
    return sums


@inlined
def _add_product(weight: float, x: Any, sums: Floats, errors: Floats, k: Any) -> None:
    before, product = sums[k], weight * x
    after = before + product
    added = after - before
    lost_in_sum = (before - (after - added)) + (product - added)
    sums[k] = after
    errors[k] += lost_in_sum + _multiply_add(weight, x, -product)


@operation
def _multiply_add(_: Any, a: Any, b: Any, c: Any) -> Any:
    """a × b + c, rounded only once."""
    return types.float64(a, b, c), lambda context, builder, signature, args: builder.fma(*args)
