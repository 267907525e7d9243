"""X Wᵀ for prediction.

Every row's sums are taken in one fixed order, so a row gives the same bits alone as in a batch,
which BLAS does not promise. X is converted to float64 a block of rows at a time.
"""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix, read_only
from svm_runtime import compiled, for_slices, thread_count
from svm_runtime.simd import SQUARE, load_short, summed

_VALUES_PER_BLOCK = 2**17  # A converted block stays in the cache, and is worth a call.
_Filler = Callable[[slice, Floats], None]  # writes the values of these rows


def linear_values(X: Matrix, coef: Matrix, n_jobs: int | None) -> Floats:
    """Return each row's dot product with each row of `coef`. X is an array or CSR.

    A sparse `coef` must have sorted indices without repeats.
    """
    (n_rows, n_features), is_dense = X.shape, isinstance(X, np.ndarray)
    if coef.shape[1] != n_features:
        raise ValueError(f"X has {n_features} features, but coef_ has {coef.shape[1]}.")
    n_values = X.size if is_dense else len(X.data)
    if not isinstance(coef, np.ndarray):
        fill = _sparse_coef_filler(X, coef.tocsr(), n_values)
    else:
        fill = _dense_filler(X, coef) if is_dense else _sparse_filler(X, coef)

    values = np.empty((n_rows, coef.shape[0]))
    if n_values <= _VALUES_PER_BLOCK:
        fill(slice(0, n_rows), values)
    else:
        step = 2 + _VALUES_PER_BLOCK * n_rows // n_values
        for_slices(lambda rows: fill(rows, values[rows]), n_rows, step, thread_count(n_jobs))
    return values


def _dense_filler(X: Matrix, coef: Matrix) -> _Filler:
    weights = _as_floats(coef)
    return lambda rows, values: _fill_dense(_as_floats(X[rows]), weights, values)


def _sparse_filler(X: Matrix, coef: Matrix) -> _Filler:
    """A few rows read their weights where they lie. For many, a transposed copy pays."""
    n_machines, n_features = coef.shape
    is_many = len(X.data) > n_features
    if not is_many and (coef.dtype != np.float64 or not coef.flags.forc):
        return _gathered_filler(X, coef[:, X.indices])
    by_feature = is_many or not coef.flags.c_contiguous
    weights = _as_floats((coef.T if by_feature else coef).ravel())
    strides = (n_machines, 1) if by_feature else (1, n_features)

    def fill(rows: slice, values: Floats) -> None:
        starts = X.indptr[rows.start : rows.stop + 1].astype(np.int64)
        entries = slice(starts[0], starts[-1])
        indices = read_only(np.ascontiguousarray(X.indices[entries], np.int32))
        _fill_sparse(_as_floats(X.data[entries]), indices, starts, weights, strides, values)

    return fill


def _gathered_filler(X: Matrix, weights: Matrix) -> _Filler:
    """`weights` has a column for each non-zero of X."""
    columns = np.arange(len(X.data), dtype=X.indptr.dtype)
    narrow = sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], len(columns)))
    return _sparse_filler(narrow, np.ascontiguousarray(weights, np.float64))


def _sparse_coef_filler(X: Matrix, coef: Matrix, n_values: int) -> _Filler:
    """SciPy's product first transposes all of `coef`, so a few rows look their weights up."""
    if sparse.issparse(X) and n_values * coef.shape[0] < max(coef.nnz, coef.shape[1]):
        weights, wanted = np.zeros((coef.shape[0], n_values)), X.indices.astype(coef.indices.dtype)
        for machine in np.flatnonzero(np.diff(coef.indptr)):
            start, end = coef.indptr[machine : machine + 2]
            places = start + coef.indices[start : end - 1].searchsorted(wanted)
            weights[machine] = coef.data[places] * (coef.indices[places] == wanted)
        return _gathered_filler(X, weights)
    transposed = coef.T.astype(np.float64).asformat("csr" if sparse.issparse(X) else "csc")

    def fill(rows: slice, values: Floats) -> None:
        product = X[rows] @ transposed
        values[:] = product.toarray() if sparse.issparse(product) else product

    return fill


def _as_floats(array: Matrix) -> Floats:
    return read_only(np.ascontiguousarray(array, np.float64))


@compiled
def _fill_sparse(
    data: Floats,
    indices: NDArray[np.int32],
    starts: Indices,
    weights: Floats,
    strides: tuple[int, int],
    values: Floats,
) -> None:
    """Add each row's terms in the order in which they are stored, as SciPy does."""
    feature_stride, machine_stride = np.uint64(strides[0]), np.uint64(strides[1])
    for row in range(len(values)):
        start, end = np.uint64(starts[row] - starts[0]), np.uint64(starts[row + 1] - starts[0])
        if values.shape[1] == 1:  # One sum can stay in a register.
            total = 0.0
            for at in range(start, end):
                total += data[at] * weights[np.uint64(indices[at])]
            values[row, 0] = total
            continue
        for machine in range(values.shape[1]):
            values[row, machine] = 0.0
        for at in range(start, end):
            value, first = data[at], np.uint64(indices[at]) * feature_stride
            for machine in range(np.uint64(values.shape[1])):
                values[row, machine] += value * weights[first + machine * machine_stride]


@compiled
def _fill_dense(X: Floats, coef: Floats, values: Floats) -> None:
    """Take two rows and two machines at a time. An odd one out is paired with itself."""
    n_rows, n_machines, n_features = X.shape[0], coef.shape[0], X.shape[1]
    in_vectors = n_features - n_features % SQUARE
    for i in range(0, n_rows, 2):
        j = i + (i + 1 < n_rows)
        for m in range(0, n_machines, 2):
            n = m + (m + 1 < n_machines)
            im = jm = in_ = jn = 0.0
            if in_vectors:
                x, z = load_short(X, (i, 0)), load_short(X, (j, 0))
                v, w = load_short(coef, (m, 0)), load_short(coef, (n, 0))
                xv, zv, xw, zw = x * v, z * v, x * w, z * w
                for k in range(SQUARE, in_vectors, SQUARE):
                    x, z = load_short(X, (i, k)), load_short(X, (j, k))
                    v, w = load_short(coef, (m, k)), load_short(coef, (n, k))
                    xv, zv, xw, zw = xv + x * v, zv + z * v, xw + x * w, zw + z * w
                im, jm, in_, jn = summed(xv), summed(zv), summed(xw), summed(zw)
            for k in range(in_vectors, n_features):
                im, jm = im + X[i, k] * coef[m, k], jm + X[j, k] * coef[m, k]
                in_, jn = in_ + X[i, k] * coef[n, k], jn + X[j, k] * coef[n, k]
            values[i, m], values[j, m], values[i, n], values[j, n] = im, jm, in_, jn
