"""Shift, scale and store data in the way that makes its kernel values cheap and accurate."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from svm_kernels.arrays import Floats, Indices, Matrix, read_only
from svm_kernels.engine.panels import Points
from svm_kernels.kernel import Basis, Kernel
from svm_kernels.runtime import compiled, compiled_sum, for_slices

_SAMPLE_ROWS = 31
# A sparse multiply-add needs two more loads than a dense one, and its loop is harder to predict.
_SPARSE_BELOW = 0.25
_VALUES_PER_PIECE = 2**18


@dataclass(frozen=True)
class Packing:
    """The map x → scale × (x − centre), and whether its results are stored sparsely.

    The scale takes γ out of the loop. Only a kernel of a distance has a centre: it does not see a
    shift, and ‖x‖² + ‖z‖² − 2 x·z loses all its digits far from the origin.
    """

    scale: float
    shifted: Indices  # the features whose centre is not zero
    centre: Floats  # of those features
    is_sparse: bool

    def points(self, X: Matrix, dtype: DTypeLike, n_threads: int = 1) -> Points:
        """Map the rows of a matrix from `as_matrix`."""
        n_rows, n_features = X.shape
        half_norms = np.empty(n_rows, dtype)
        if sparse.issparse(X) and self.is_sparse:
            values, starts, features = self._from_sparse(X, dtype)
            _fill_half_norms(values, starts, half_norms)
            return Points(values, starts, features, half_norms, n_features, True)

        dense, centre = read_only(X.toarray() if sparse.issparse(X) else X), np.zeros(n_features)
        centre[self.shifted] = self.centre
        step = 1 + _VALUES_PER_PIECE // max(n_features, 1)
        starts = np.arange(n_rows + 1) * n_features
        if self.is_sparse:
            counts = starts[1:]
            for_slices(
                lambda rows: _count_differing(dense[rows], centre, counts[rows]),
                n_rows,
                step,
                n_threads,
            )
            starts = starts.cumsum()
        values = np.empty(starts[-1], dtype)
        features = np.empty(starts[-1] * self.is_sparse, np.uint32)

        def map_piece(rows: slice) -> None:
            own_starts = starts[rows.start : rows.stop + 1]
            if self.is_sparse:
                _map_to_sparse(dense[rows], centre, self.scale, values, own_starts, features)
            else:
                _map_to_dense(dense[rows], centre, self.scale, values.reshape(dense.shape)[rows])
            _fill_half_norms(values, own_starts, half_norms[rows])

        for_slices(map_piece, n_rows, step, n_threads)
        return Points(values, starts, features, half_norms, n_features, self.is_sparse)

    def _from_sparse(
        self, X: Matrix, dtype: DTypeLike
    ) -> tuple[NDArray[Any], Indices, NDArray[np.uint32]]:
        n_rows, n_shifted = X.shape[0], len(self.shifted)
        if n_shifted:
            starts = np.arange(n_rows + 1) * n_shifted
            centres = (np.tile(self.centre, n_rows), np.tile(self.shifted, n_rows), starts)
            X = X - sparse.csr_array(centres, shape=X.shape)
        with np.errstate(over="ignore"):  # An overflow shows in the norms, which callers check.
            values = np.multiply(X.data, self.scale, out=np.empty(len(X.data), dtype))
        return values, X.indptr.astype(np.int64), X.indices.astype(np.uint32)


def packing_for(kernel: Kernel, X: Matrix) -> Packing:
    """Choose a packing from a few evenly spaced rows of X.

    The centre is their median, which leaves a mostly zero feature as it is.
    """
    n_rows, n_features = X.shape
    sample = X[:: -(-n_rows // _SAMPLE_ROWS)]
    if sparse.issparse(X):
        present = np.unique(sample.indices).astype(np.int64)
        columns = np.searchsorted(present, sample.indices)
        shape = (sample.shape[0], len(present))
        sample = sparse.csr_array((sample.data, columns, sample.indptr), shape=shape).toarray()
    else:
        present = np.arange(n_features)

    centre = np.zeros(len(present))
    if kernel.definition.basis is Basis.DISTANCE:
        centre = np.sort(sample, axis=0)[(len(sample) - 1) // 2]
    density = np.count_nonzero(sample != centre) / (len(sample) * max(n_features, 1))
    if sparse.issparse(X):  # Never trust the sample so far as to make a large dense copy.
        density = min(density, 2 * X.nnz / (n_rows * n_features))

    shifted = np.flatnonzero(centre)
    is_sparse = bool(density < _SPARSE_BELOW)
    return Packing(kernel.definition.scale(kernel), present[shifted], centre[shifted], is_sparse)


@compiled
def _map_to_dense(X: Floats, centre: Floats, scale: float, mapped: NDArray[Any]) -> None:
    for row in range(X.shape[0]):
        for feature in range(X.shape[1]):
            mapped[row, feature] = (X[row, feature] - centre[feature]) * scale


@compiled
def _count_differing(X: Floats, centre: Floats, counts: Indices) -> None:
    for row in range(X.shape[0]):
        count = 0
        for feature in range(X.shape[1]):
            count += X[row, feature] != centre[feature]
        counts[row] = count


@compiled
def _map_to_sparse(
    X: Floats,
    centre: Floats,
    scale: float,
    values: NDArray[Any],
    starts: Indices,
    features: NDArray[np.uint32],
) -> None:
    """Write every entry, but move on only past non-zeros: a branch would often be mispredicted."""
    for row in range(X.shape[0]):
        at, end, feature = np.uint64(starts[row]), np.uint64(starts[row + 1]), np.uint64(0)
        while at < end:
            values[at] = (X[row, feature] - centre[feature]) * scale
            features[at] = feature
            at += np.uint64(X[row, feature] != centre[feature])
            feature += np.uint64(1)


@compiled_sum
def _fill_half_norms(values: NDArray[Any], starts: Indices, half_norms: NDArray[Any]) -> None:
    for row in range(len(half_norms)):
        point = values[starts[row] : starts[row + 1]]
        total = 0.0
        for at in range(len(point)):
            total += np.float64(point[at]) * np.float64(point[at])
        half_norms[row] = 0.5 * total
