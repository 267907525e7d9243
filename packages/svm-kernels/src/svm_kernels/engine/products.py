"""Weighted sums of the kernel values between new rows and fixed ones, such as support vectors."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from itertools import pairwise
from typing import Any

import numpy as np
from scipy import sparse
from svm_runtime import cached_property
from svm_runtime.simd import lane_count

from svm_kernels.arrays import Floats, Matrix, as_rows
from svm_kernels.engine.binary_packing import BinaryPacking, NotBinaryError, binary_packing_for
from svm_kernels.engine.kernel_engine import FUNCTION_COST, KernelEngine
from svm_kernels.engine.layouts import DensePoints, Points
from svm_kernels.engine.packing import Packing, needs_far_formula, packing_for
from svm_kernels.engine.single_rows import (
    FixedPanels,
    InvertedIndex,
    checked_weights,
    weighted_sums,
)
from svm_kernels.kernel import Formula, Kernel

_VALUES_PER_BATCH = 2**21
_FEWEST_IN_BATCH = 256
# The panel loop's calls, one for each group, each cost as much as this many multiply-adds.
_COST_OF_A_CALL = 100_000


class KernelExpansion:
    """The functions x → Σ weights[k, j] × kernel(x, Z[j]), each summed over a group of Z's rows.

    Group g runs from `bounds[g]` to the next bound. With a group for each class, one-vs-one
    evaluates each support vector once for all its pairs.

    Z is packed once, in each form when that is first needed. Any number of threads may call at the
    same time, and a row's sums have the same bits whatever rows come with it.
    """

    def __init__(self, kernel: Kernel, Z: Matrix, weights: Floats, bounds: Sequence[int]) -> None:
        self.kernel, self.Z = kernel, as_rows(Z)
        self.weights, self.bounds = checked_weights(weights, bounds, self.Z.shape[0])
        self._packed: dict[tuple[type, type], Points | None] = {}

    def products(self, X: Matrix, n_threads: int = 1) -> Floats:
        """Return the sums, of shape (groups, outputs, len(X)), for an array or CSR."""
        if not 0 < X.shape[0] <= self._most_single_rows or X.shape[1] != self.Z.shape[1]:
            return self.products_in_panels(X, n_threads)
        # SciPy's own `has_canonical_format` is stale once a caller has refilled the row.
        is_ready = isinstance(X, np.ndarray) or (X.indices[1:] > X.indices[:-1]).all()
        points = _without_nan(self._packing.points(X if is_ready else as_rows(X), np.float64))
        kernel_rows = self._for_single_rows.kernel_rows(points, n_threads)
        return require_finite(weighted_sums(kernel_rows, self.weights, self.bounds))

    def products_in_panels(self, X: Matrix, n_threads: int) -> Floats:
        """Like `products`, always by the panel loop."""
        products = np.zeros((len(self.bounds) - 1, len(self.weights), X.shape[0]))
        for batch, engine in self.batches(X, len(self.weights), np.float64, n_threads):
            for group, sums in enumerate(self.group_sums(engine, self.weights, n_threads)):
                products[group, :, batch] = sums
        return require_finite(products)

    def group_sums(self, engine: KernelEngine, weights: Floats, n_threads: int) -> Iterator[Floats]:
        """Yield each group's sums for one batch, with these weights."""
        rows = np.arange(len(engine.row_points.half_norms))
        for first, last in pairwise(self.bounds.tolist()):
            yield engine.product(rows, np.arange(first, last), weights[:, first:last], n_threads)

    def batches(
        self, X: Matrix, n_outputs: int, dtype: type, n_threads: int
    ) -> Iterator[tuple[slice, KernelEngine]]:
        """Pack X a few megabytes at a time. Each engine has those rows, and Z as its columns."""
        X, n_rows = as_rows(X), X.shape[0]
        if X.shape[1] != self.Z.shape[1]:
            raise ValueError(f"The points have {X.shape[1]} and {self.Z.shape[1]} features.")
        if n_rows == 0 or self.Z.shape[0] == 0:
            return
        length = X.nnz // n_rows if sparse.issparse(X) and self._packing.is_sparse else X.shape[1]
        step = max(_FEWEST_IN_BATCH, _VALUES_PER_BATCH // (length + n_outputs + 1))
        for first in range(0, n_rows, step):
            batch = slice(first, min(first + step, n_rows))
            yield batch, self._engine(X if step >= n_rows else X[batch], dtype, n_threads)

    def _engine(self, X: Matrix, dtype: type, n_threads: int) -> KernelEngine:
        # One row can change its batch's packing, which must not change the bits in float64.
        binary = self._binary_packing if dtype is np.float32 or self._packs_exactly else None
        if binary and (columns := self._points(binary, dtype, n_threads)):
            with suppress(NotBinaryError):
                return KernelEngine(binary.formula, binary.points(X, dtype, n_threads), columns)
        columns = self._points(self._packing, dtype, n_threads)
        assert columns is not None
        rows = _without_nan(self._packing.points(X, dtype, n_threads))
        return KernelEngine(self.formula, rows, columns)

    def _points(self, packing: Packing | BinaryPacking, dtype: type, threads: int) -> Points | None:
        """Return Z packed, or None if it does not suit a binary packing after all."""
        key = type(packing), dtype
        if key not in self._packed:
            try:
                self._packed[key] = _without_nan(packing.points(self.Z, dtype, threads))
            except NotBinaryError:
                self._packed[key] = None
        return self._packed[key]

    @cached_property
    def _packing(self) -> Packing:
        packing = packing_for(self.kernel, self.Z)
        if self.kernel.definition.far_formula:
            points = _without_nan(packing.points(self.Z, np.float64))
            if needs_far_formula(self.kernel, points.half_norms.max()):
                return packing_for(self.kernel, self.Z, is_far=True)
            self._packed[Packing, np.float64] = points
        return packing

    @property
    def formula(self) -> Formula:
        """The kernel's formula, or for rows far from their centre one that stays accurate."""
        return self._packing.formula

    @cached_property
    def _binary_packing(self) -> BinaryPacking | None:
        return binary_packing_for(self.kernel, self.Z)

    @property
    def _packs_exactly(self) -> bool:
        return self._packing.scale == 1 and not len(self._packing.shifted)

    @cached_property
    def _most_single_rows(self) -> int:
        """Up to this many rows are faster one at a time than in a panel."""
        if 0 in self.Z.shape:
            return 0
        if self._packing.is_sparse and self.formula.has_own_term:
            return 0  # Features that only one point has count too, so no index can skip them.
        row_cost: int = self.Z.size + self.weights.size + FUNCTION_COST * self.Z.shape[0]
        return lane_count(np.float64) // 4 + _COST_OF_A_CALL * len(self.bounds) // row_cost

    @cached_property
    def _for_single_rows(self) -> Any:
        points: Any = self._points(self._packing, np.float64, 1)
        if isinstance(points, DensePoints):
            return FixedPanels(self.formula, points)
        return InvertedIndex(self.formula, points)


def require_finite(values: Floats) -> Floats:
    """Return the values, unless they have overflowed."""
    if np.count_nonzero(np.isfinite(values)) < values.size:
        raise ValueError("Kernel values overflow float64. Scale the features first.")
    return values


def _without_nan(points: Any) -> Any:
    if np.count_nonzero(np.isnan(points.half_norms)):
        raise ValueError("The points contain NaN.")
    return points
