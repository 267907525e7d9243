"""X Wᵀ for prediction.

Every row's sums are taken in one fixed order, so a row gives the same bits alone as in a batch,
which BLAS does not promise. X is converted to float64 a block of rows at a time.
"""

from functools import partial

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix, dense, read_only
from svm_runtime import compiled, for_slices, thread_count
from svm_runtime.simd import SQUARE, load_short, summed

_VALUES_PER_BLOCK = 2**17  # A converted block stays in the cache, and is worth a call.
# Sparse weights are multiplied ten times as fast in an array, which may take this much more room.
_ROOM_FOR_DENSE, _ALWAYS_DENSE = 4, 2**20
_FEW_WEIGHTS = 2**19  # So few are kept for all features, which saves looking the features up.


class LinearWeights:
    """Each machine's w, from a dense or CSR matrix of shape (machines, features).

    Wide sparse weights keep only the features that are in use. Neither time nor memory then depends
    on the number of features, which hashing makes huge.
    """

    def __init__(self, coef: Matrix) -> None:
        self._features: Indices | None = None
        (n_machines, self._width), self._coef = coef.shape, coef
        if not sparse.issparse(coef):
            self._coef = coef.astype(np.float64, order="A", copy=False)
            return
        if n_machines * self._width > _FEW_WEIGHTS:
            # The last is zero, and stands for all the features that are not in use.
            self._features = np.append(np.unique(coef.indices), self._width)
        self._coef = self._narrowed(coef).astype(np.float64).tocsc()
        if n_machines * self._coef.shape[1] <= max(_ROOM_FOR_DENSE * coef.nnz, _ALWAYS_DENSE):
            self._coef = self._coef.toarray(order="F")

    def products(self, X: Matrix, n_jobs: int | None) -> Floats:
        """Return each row's dot product with each w. X is an array or CSR."""
        (n_rows, width), n_values = X.shape, X.size if isinstance(X, np.ndarray) else len(X.data)
        if width != self._width:
            raise ValueError(f"X has {width} features, but coef_ has {self._width}.")
        coef, values = self._coef, np.empty((n_rows, self._coef.shape[0]))
        if isinstance(coef, np.ndarray) and isinstance(X, np.ndarray):
            coef = np.ascontiguousarray(coef)
        elif isinstance(coef, np.ndarray) and n_values > coef.shape[1]:
            coef = np.asfortranarray(coef)  # For many sparse rows, a copy by feature pays.
        fill = partial(self._fill, X, coef, values)
        if n_values <= _VALUES_PER_BLOCK:
            fill(slice(0, n_rows))
        else:
            step = 2 + _VALUES_PER_BLOCK * n_rows // n_values
            for_slices(fill, n_rows, step, thread_count(n_jobs))
        return values

    def _fill(self, X: Matrix, coef: Matrix, values: Floats, rows: slice) -> None:
        if not isinstance(coef, np.ndarray):
            product = self._narrowed(X if rows == slice(0, len(values)) else X[rows]) @ coef.T
            values[rows] = dense(product)
        elif isinstance(X, np.ndarray):
            _fill_dense(_as_floats(self._narrowed(X[rows])), read_only(coef), values[rows])
        else:
            starts = X.indptr[rows.start : rows.stop + 1].astype(np.int64)
            entries = slice(starts[0], starts[-1])
            data, weights = _as_floats(X.data[entries]), read_only(coef.ravel("A"))
            columns = read_only(np.ascontiguousarray(self._columns(X.indices[entries]), np.int32))
            strides = (coef.shape[0], 1) if coef.flags.f_contiguous else (1, coef.shape[1])
            _fill_sparse(data, columns, starts, weights, strides, values[rows])

    def _columns(self, features: Indices) -> Indices:
        if self._features is None:
            return features
        columns = self._features.searchsorted(features)
        columns[self._features[columns] != features] = len(self._features) - 1
        return columns

    def _narrowed(self, X: Matrix) -> Matrix:
        """Return X with a column for each of `_features`."""
        if self._features is None:
            return X
        if isinstance(X, np.ndarray):
            return X.take(self._features, 1, mode="clip")
        shape = X.shape[0], len(self._features)
        return sparse.csr_array((X.data, self._columns(X.indices), X.indptr), shape)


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
