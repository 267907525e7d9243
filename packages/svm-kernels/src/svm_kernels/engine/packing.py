"""Shift, scale and store data in the way that makes its kernel values cheap and accurate.

X may hold any type of number. It is converted to float64 a slice at a time, and never as a whole.
"""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse
from svm_runtime import compiled, compiled_sum

from svm_kernels.arrays import (
    Floats,
    Indices,
    Matrix,
    dense_rows,
    features_in_use,
    for_row_slices,
    is_quicker_sparse,
    read_only,
    row_slices,
    sample_rows,
)
from svm_kernels.engine.layouts import DensePoints, SparsePoints
from svm_kernels.kernel import Formula, Kernel

_ENTRIES_AT_ONCE = 2**17
# Past this half norm, a distance taken from a float64 dot product is wrong in the eleventh digit.
_FAR_FROM_CENTRE = 1e5


@dataclass(frozen=True)
class Packing:
    """The map x → scale × (x − centre), and whether its results are stored sparsely.

    The scale takes γ out of the loop. Only a kernel that ignores a shift has a centre. It needs
    one: ‖x‖² + ‖z‖² − 2 x·z loses all its digits far from the origin. If some rows are far from
    any centre, all are left as they are, since shifting or scaling them would round them.
    """

    kernel: Kernel
    shifted: Indices  # the features whose centre is not zero
    centre: Floats  # of those features
    is_sparse: bool
    in_use: Indices | None  # the features, if so few of them are in use that they get new numbers
    far_formula: Formula | None

    @property
    def scale(self) -> float:
        """The factor on every feature."""
        return 1.0 if self.far_formula else self.kernel.definition.scale(self.kernel)

    @property
    def formula(self) -> Formula:
        """What turns the packed rows into kernel values."""
        return self.far_formula or self.kernel.definition.formula(self.kernel)

    def points(self, X: Matrix, dtype: DTypeLike, n_threads: int = 1) -> DensePoints | SparsePoints:
        """Pack the rows of a matrix from `as_rows`."""
        if not self.is_sparse:
            return self._to_dense(X, dtype, n_threads)
        if sparse.issparse(X):
            points = self._from_sparse(X, dtype)
        else:
            points = self._to_sparse(X, dtype, n_threads)
        if self.in_use is None:
            return points
        # The features in use get the odd numbers, and all others the even numbers between them.
        below, up_to = (self.in_use.searchsorted(points.features, end) for end in ("left", "right"))
        features = (below + up_to).astype(np.uint32)
        return points._replace(features=features, n_features=2 * len(self.in_use) + 1)

    def _whole_centre(self, n_features: int) -> Floats:
        centre = np.zeros(n_features)
        centre[self.shifted] = self.centre
        return centre

    def _slice(self, X: Matrix, rows: slice) -> Floats:
        block = read_only(dense_rows(X, rows))
        self.kernel.check_signs(block)
        return block

    def _to_dense(self, X: Matrix, dtype: DTypeLike, n_threads: int) -> DensePoints:
        centre = self._whole_centre(X.shape[1])
        values, half_norms = np.empty(X.shape, dtype), np.empty(X.shape[0], dtype)

        def pack(rows: slice) -> None:
            _map_to_dense(self._slice(X, rows), centre, self.scale, values[rows], half_norms[rows])

        for_row_slices(pack, X, n_threads, as_dense=True)
        return DensePoints(values.ravel(), half_norms, X.shape[1])

    def _to_sparse(self, X: Matrix, dtype: DTypeLike, threads: int) -> SparsePoints:
        centre = self._whole_centre(X.shape[1])
        starts, half_norms = np.zeros(len(X) + 1, np.int64), np.empty(len(X), dtype)

        def count(rows: slice) -> None:
            _count_differing(self._slice(X, rows), centre, starts[1:][rows])

        def pack(rows: slice) -> None:
            own_starts = starts[rows.start : rows.stop + 1]
            _map_to_sparse(self._slice(X, rows), centre, self.scale, values, own_starts, features)
            _fill_half_norms(values, own_starts, half_norms[rows])

        for_row_slices(count, X, threads)
        starts.cumsum(out=starts)
        values, features = np.empty(starts[-1], dtype), np.empty(starts[-1], np.uint32)
        for_row_slices(pack, X, threads)
        return SparsePoints(values, starts, features, half_norms, X.shape[1])

    def _from_sparse(self, X: Matrix, dtype: DTypeLike) -> SparsePoints:
        self.kernel.check_signs(X)
        if len(self.shifted):
            values, starts, features = self._shifted_entries(X, dtype)
        else:
            values, starts = np.empty(len(X.data), dtype), X.indptr.astype(np.int64)
            features = X.indices.astype(np.uint32)
            with np.errstate(over="ignore"):  # An overflow shows in the norms, which callers check.
                np.multiply(X.data, self.scale, out=values, dtype=np.float64)
        half_norms = np.empty(X.shape[0], dtype)
        _fill_half_norms(values, starts, half_norms)
        return SparsePoints(values, starts, features, half_norms, X.shape[1])

    def _shifted_entries(self, X: Matrix, dtype: DTypeLike) -> tuple[Any, Indices, Any]:
        most = len(X.data) + X.shape[0] * len(self.shifted)
        starts = np.zeros(len(X.indptr), np.int64)
        values, features = np.empty(most, dtype), np.empty(most, np.uint32)
        for rows in row_slices(X, X.shape[0], _ENTRIES_AT_ONCE):
            given = X.indptr[rows.start : rows.stop + 1].astype(np.int64)
            own = slice(given[0], given[-1])
            source = X.data[own].astype(np.float64), given, X.indices[own].astype(np.int64)
            target = values, starts[rows.start :], features
            _merge_centre(source, self.shifted, self.centre, self.scale, target)
        return values[: starts[-1]], starts, features[: starts[-1]]


def needs_far_formula(kernel: Kernel, largest_half_norm: float) -> bool:
    """Say whether rows that were packed in the usual way must be packed again, with `is_far`."""
    return kernel.definition.far_formula is not None and largest_half_norm > _FAR_FROM_CENTRE


def packing_for(kernel: Kernel, X: Matrix, *, is_far: bool = False) -> Packing:
    """Choose a packing from a few scattered rows of X.

    The centre is their median, which leaves a mostly zero feature as it is.
    """
    n_rows, n_features = X.shape
    sample, present = sample_rows(X)
    centre = np.zeros(len(present))
    if kernel.definition.ignores_shifts and not is_far:
        centre = np.sort(sample, axis=0)[(len(sample) - 1) // 2]
        centre[~np.isfinite(centre)] = 0.0  # so that it shows in the norms, which callers check
    # Sparse data is checked whole, because a misleading sample would fill it in.
    if sparse.issparse(X) and centre.any():
        places = np.searchsorted(present, X.indices[np.isin(X.indices, present[centre != 0])])
        centre[2 * np.bincount(places, minlength=len(present)) <= n_rows] = 0.0
    per_row = np.count_nonzero(sample != centre) / len(sample)
    if sparse.issparse(X):
        per_row = min(per_row, 2 * X.nnz / n_rows)
    shifted, far_formula = centre.nonzero()[0], kernel.definition.far_formula
    return Packing(
        kernel,
        present[shifted],
        centre[shifted],
        is_sparse=is_quicker_sparse(per_row, n_features),
        in_use=features_in_use(X),
        far_formula=far_formula(kernel) if is_far and far_formula else None,
    )


@compiled_sum
def _map_to_dense(
    X: Floats, centre: Floats, scale: float, mapped: NDArray[Any], half_norms: NDArray[Any]
) -> None:
    for row in range(np.uint64(X.shape[0])):
        for feature in range(np.uint64(X.shape[1])):
            mapped[row, feature] = (X[row, feature] - centre[feature]) * scale
        # In a loop that also stores, the arrays' addresses would decide the order of this sum.
        total = 0.0
        for feature in range(np.uint64(X.shape[1])):
            total += np.float64(mapped[row, feature]) * np.float64(mapped[row, feature])
        half_norms[row] = 0.5 * total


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


@compiled
def _merge_centre(source: Any, shifted: Indices, centre: Floats, scale: float, target: Any) -> None:
    """Map sparse rows, which are values, starts and ascending features. Zeros are left out."""
    (data, given, indices), (values, starts, features) = source, target
    at, out = 0, starts[0]
    for row in range(len(given) - 1):
        end, k = given[row + 1] - given[0], 0
        while at < end or k < len(shifted):
            is_stored = at < end and (k == len(shifted) or indices[at] <= shifted[k])
            feature, x = (indices[at], data[at]) if is_stored else (shifted[k], 0.0)
            at += is_stored
            if k < len(shifted) and shifted[k] == feature:
                x, k = x - centre[k], k + 1
            values[out], features[out] = x * scale, feature
            out += x != 0
        starts[row + 1] = out


@compiled_sum
def _fill_half_norms(values: NDArray[Any], starts: Indices, half_norms: NDArray[Any]) -> None:
    for row in range(len(half_norms)):
        total = 0.0
        for at in range(np.uint64(starts[row]), np.uint64(starts[row + 1])):
            total += np.float64(values[at]) * np.float64(values[at])
        half_norms[row] = 0.5 * total
