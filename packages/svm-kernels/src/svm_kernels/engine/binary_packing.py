"""Pack data of zeros and ones, whose dot products are whole numbers and can be counted exactly."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from svm_kernels.arrays import Matrix, dense, for_row_slices, sample_rows
from svm_kernels.engine.layouts import (
    MOST_INDICATORS,
    MOST_ONES,
    WORD_COST,
    BitPoints,
    IndicatorPoints,
)
from svm_kernels.kernel import Basis, Formula, Kernel

# With fewer entries, no loop is long enough to repay looking at them all.
_WORTH_COUNTING = 100_000
# Such rows are not centred, so their norms must be small enough for distances in float32.
_LARGEST_NORM = 1e4
_PADDING = 4  # entries that a list of features gains, on average


class NotBinaryError(ValueError):
    """The rows do not suit a `BinaryPacking`."""


@dataclass(frozen=True)
class BinaryPacking:
    """Stores rows as bits or, where ones are rare, as lists of their features."""

    kernel: Kernel
    is_sparse: bool

    @property
    def formula(self) -> Formula:
        """What turns the packed rows into kernel values."""
        return self.kernel.definition.formula(self.kernel)

    def points(
        self, X: Matrix, dtype: DTypeLike, n_threads: int = 1
    ) -> BitPoints | IndicatorPoints:
        """Pack the rows of a matrix from `as_rows`, or raise `NotBinaryError`."""
        unit, size = self.kernel.definition.scale(self.kernel) ** 2, np.dtype(dtype).itemsize
        n_words = -(-X.shape[1] // (8 * size))

        def pack(rows: slice) -> tuple[NDArray[Any], NDArray[Any]]:
            """Return the rows' numbers of ones, and their features or their words."""
            block = X[rows]
            if sparse.issparse(block) and self.is_sparse:
                ones = _ones(block.data)
                before = np.concatenate(([0], ones.cumsum()))
                return np.diff(before[block.indptr]), block.indices[ones].astype(np.uint16)
            ones = _ones(dense(block))
            if self.is_sparse:
                owners, features = np.divmod(np.flatnonzero(ones), X.shape[1])
                return np.bincount(owners, minlength=len(ones)), features.astype(np.uint16)
            words = np.zeros((len(ones), n_words * size), np.uint8)
            words[:, : -(-X.shape[1] // 8)] = np.packbits(ones, axis=1)
            return np.bitwise_count(words).sum(axis=1, dtype=int), words.view(f"u{size}").ravel()

        pieces = for_row_slices(pack, X, n_threads, as_dense=not self.is_sparse)
        counts, stored = (np.concatenate(parts) for parts in zip(*pieces, strict=True))
        if unit * counts.max() > _LARGEST_NORM or (self.is_sparse and counts.max() > MOST_ONES):
            raise NotBinaryError
        # This is rounded as the loop rounds a dot product, so equal rows are at distance 0.
        half_norms = counts.astype(dtype) * np.array(unit / 2, dtype)
        if self.is_sparse:
            return IndicatorPoints.of(counts, stored, half_norms, X.shape[1], unit)
        return BitPoints(stored, half_norms, n_words, unit)


def binary_packing_for(kernel: Kernel, X: Matrix) -> BinaryPacking | None:
    """Return a packing if the kernel is one of dot products, and a sample of X is 0 and 1."""
    if kernel.definition.basis is Basis.FEATURE_SUM or X.shape[0] * X.shape[1] <= _WORTH_COUNTING:
        return None
    sample, _ = sample_rows(X)
    if not ((sample == 0) | (sample == 1)).all():
        return None
    n_ones, bits_cost = sample.sum(axis=1), WORD_COST * -(-X.shape[1] // 32)
    can_list = n_ones.max() <= MOST_ONES and X.shape[1] <= MOST_INDICATORS
    if can_list and n_ones.mean() + _PADDING < bits_cost:
        return BinaryPacking(kernel, is_sparse=True)
    # Otherwise the rival is the general sparse loop, whose terms cost two operations each.
    return (
        BinaryPacking(kernel, is_sparse=False)
        if can_list or bits_cost < 2 * n_ones.mean()
        else None
    )


def _ones(values: NDArray[Any]) -> NDArray[np.bool_]:
    ones: NDArray[np.bool_] = values != 0
    if np.count_nonzero(ones) != np.count_nonzero(values == 1):
        raise NotBinaryError
    return ones
