"""Two layouts that only a float32 fit uses, since they depend on all the rows at once."""

import numpy as np
from numpy.typing import NDArray
from svm_runtime import compiled_sum
from svm_runtime.simd import HAS_PAIR_PRODUCTS

from svm_kernels.arrays import Matrix, for_row_slices, scattered_rows
from svm_kernels.engine.layouts import IntegerPoints, InvertedPoints, Points, SparsePoints
from svm_kernels.engine.packing import Packing
from svm_kernels.kernel import Basis

_WORTH_INTEGERS = 128  # features
_LARGEST_INTEGER, _LARGEST_SUM = 2**15 - 1, 2**31 - 1
_ROUNDING = 2.0**-24
_OFF_THE_GRID = 4 * _ROUNDING  # of a row's norm: the few roundings that float32 data has had
# In a larger share of the rows, a feature is cheaper in the panel than in the index.
_FREQUENT = 1 / 24
_WORTH_AN_INDEX = 24  # rare features in the average row


def points_for_fit(packing: Packing, X: Matrix, n_threads: int) -> Points:
    """Pack all the rows of X in float32, in the layout that is quickest for them."""
    sums_products = packing.kernel.definition.basis is not Basis.FEATURE_SUM
    if sums_products and (integers := _as_integers(packing, X, n_threads)):
        return integers
    points = packing.points(X, np.float32, n_threads)
    return _with_index(points) if sums_products and isinstance(points, SparsePoints) else points


def _with_index(points: SparsePoints) -> Points:
    n_rows, n_entries = len(points.half_norms), len(points.features)
    if n_entries < _WORTH_AN_INDEX * n_rows:
        return points
    counts = np.zeros(points.n_features, np.int64)
    np.add.at(counts, points.features, 1)
    is_frequent = counts > _FREQUENT * n_rows
    rare = np.flatnonzero((counts > 0) & ~is_frequent)
    if not _WORTH_AN_INDEX * n_rows <= counts[rare].sum() < 2**32:
        return points
    return InvertedPoints.of(points, np.flatnonzero(is_frequent), rare)


@np.errstate(all="ignore")
def _as_integers(packing: Packing, X: Matrix, n_threads: int) -> IntegerPoints | None:
    """Guess the step from a few rows, and return None unless all rows bear that out."""
    n_rows, n_features = X.shape
    if packing.is_sparse or n_features < _WORTH_INTEGERS or not HAS_PAIR_PRODUCTS:
        return None
    sample = packing.points(X[scattered_rows(n_rows)], np.float64).values
    sizes = np.abs(sample[sample != 0])
    if not (len(sizes) and sizes.max() / sizes.min() < _LARGEST_INTEGER):
        return None
    step, slack = sizes.max() / np.rint(sizes.max() / sizes.min()), _OFF_THE_GRID * sizes.max()
    if np.abs(sizes - step * np.rint(sizes / step)).max() > slack:
        return None
    integers = np.zeros((n_rows, n_features + n_features % 2), np.int16)
    squares, moves = np.empty((2, n_rows))
    # A distance needs its digits only beside the kernel's width, which packing has made about 1.
    least_norm = 1.0 if packing.kernel.definition.ignores_shifts else np.finfo(float).tiny

    def pack(rows: slice) -> float:
        """Return the largest move, as a share of its row's norm."""
        values = packing.points(X[rows], np.float32).values.reshape(-1, n_features)
        _round_to_grid(values, np.float32(step), integers[rows], squares[rows], moves[rows])
        norms = np.maximum(step * np.sqrt(squares[rows]), least_norm)
        with np.errstate(all="ignore"):
            return float((np.sqrt(moves[rows]) / norms).max())

    off_grid = np.max(for_row_slices(pack, X, n_threads, as_dense=True))
    if not off_grid <= _OFF_THE_GRID or squares.max() > _LARGEST_SUM:
        return None
    # This is rounded as the loop rounds a dot product, so equal rows are at distance 0.
    half_norms = squares.astype(np.float32) * np.float32(step**2 / 2)
    words, roundings = integers.view(np.int32), float(off_grid / _ROUNDING)
    return IntegerPoints(words.ravel(), half_norms, words.shape[1], float(step**2), roundings)


@compiled_sum
def _round_to_grid(
    values: NDArray[np.float32],
    step: np.float32,
    integers: NDArray[np.int16],
    squares: NDArray[np.float64],
    moves: NDArray[np.float64],
) -> None:
    """Fill in the integers, and each row's sums of their squares and of its squared moves."""
    inverse = np.float32(1.0) / step
    for row in range(np.uint64(values.shape[0])):
        for feature in range(np.uint64(values.shape[1])):
            rounded = np.rint(values[row, feature] * inverse)
            fits = abs(rounded) <= _LARGEST_INTEGER
            integers[row, feature] = np.int32(rounded if fits else np.float32(0.0))
        # In a loop that also stores, the arrays' addresses would decide the order of a sum.
        total = moved = 0.0
        for feature in range(np.uint64(values.shape[1])):
            whole = np.float64(integers[row, feature])
            move = np.float64(values[row, feature]) - whole * np.float64(step)
            total, moved = total + whole * whole, moved + move * move
        squares[row], moves[row] = total, moved
