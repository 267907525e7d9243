"""Kernel matrices whose values are computed from the data each time that they are needed."""

import hashlib
import math
from abc import abstractmethod
from contextlib import suppress
from dataclasses import astuple
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray
from scipy import sparse

from svm_kernels.arrays import Floats, Indices, Matrix, row_slices
from svm_kernels.engine import (
    BinaryPacking,
    KernelEngine,
    NotBinaryError,
    Packing,
    RowSource,
    binary_packing_for,
    most_rows_on_demand,
    needs_far_formula,
    packing_for,
    points_for_fit,
    tile_on_demand,
)
from svm_kernels.engine.layouts import Points
from svm_kernels.gram.cached import BlockGram
from svm_kernels.gram.interface import Gram
from svm_kernels.kernel import Kernel

# Up to this many rows, float32 saves less than checking its rounding costs.
SMALL_GRAM = 600
# float32 holds these kernel values, and their squares.
_FLOAT32_VALUES = (1e-12, 1e12)
# Up to this many entries, X may be packed whole in float64. That takes 32 MB.
_MOST_IN_FLOAT64 = 2**22
# Up to this many, doing so is also cheaper than packing the rows of a few exact products.
_CHEAP_IN_FLOAT64 = 2**20


def computed_gram(kernel: Kernel, X: Matrix, n_threads: int = 1) -> Gram:
    """Return the matrix in float32, unless it is small or the data's range forbids that."""
    if 0 in X.shape:
        raise ValueError(f"X is empty: its shape is {X.shape}.")
    if binary := binary_packing_for(kernel, X):
        with suppress(NotBinaryError):
            return _in_best_precision(binary, X, n_threads)
    return _in_best_precision(packing_for(kernel, X), X, n_threads)


def _in_best_precision(packing: Packing | BinaryPacking, X: Matrix, n_threads: int) -> Gram:
    if X.shape[0] > SMALL_GRAM and not packing.kernel.definition.is_linear:
        gram = PackedGram(packing, X, np.float32, n_threads)
        if gram.fits_float32():
            return gram
        del gram
    exact = _in_float64(packing, X, n_threads)
    if needs_far_formula(packing.kernel, exact.largest_half_norm):
        del exact
        return _in_float64(packing_for(packing.kernel, X, is_far=True), X, n_threads)
    return exact


def _in_float64(packing: Packing | BinaryPacking, X: Matrix, n_threads: int) -> "KernelGram":
    is_small = X.size <= _MOST_IN_FLOAT64 or isinstance(packing, BinaryPacking)
    gram = (
        PackedGram(packing, X, np.float64, n_threads)
        if is_small
        else RepackedGram(packing, X, n_threads)
    )
    reach = float(gram.reach.max())
    if not math.isfinite(reach * reach + float(gram.rounding.max()) + gram.largest_half_norm):
        raise ValueError(
            "X contains NaN or infinity, or its kernel values overflow float64. "
            "Scale the features first."
        )
    return gram


class KernelGram(BlockGram):
    """The matrix of a built-in kernel on the rows of X."""

    def __init__(self, packing: Packing | BinaryPacking, X: Matrix, n_threads: int) -> None:
        self.packing, self.formula, self.X, self._n_threads = packing, packing.formula, X, n_threads

    @abstractmethod
    def packed(self, rows: Indices) -> Points:
        """Return a copy of some rows, as the products read them."""

    def column_parts(self, n_columns: int) -> list[slice]:
        """Return the parts of a product's columns whose sums it adds up, one after another."""
        return [slice(0, n_columns)]

    def in_float64(self) -> "KernelGram":
        return self

    def digest(self) -> str:
        name, *numbers = astuple(self.packing.kernel)
        # The last digits of gamma="scale" can differ between kinds of CPU.
        described = [name, *(f"{number:.11e}" for number in numbers), self.X.shape]
        digest = hashlib.sha256(repr(described).encode())
        for rows in row_slices(self.X, len(self), _CHEAP_IN_FLOAT64):
            X = self.X[rows]
            for part in (X.indptr, X.indices, X.data) if sparse.issparse(X) else (X,):
                digest.update(np.ascontiguousarray(part, "<f8").data)
        return digest.hexdigest()

    def _set_bounds(self, half_norms: NDArray[Any], n_terms: float) -> None:
        self.dtype, self.largest_half_norm = half_norms.dtype, float(half_norms.max())
        with np.errstate(over="ignore", invalid="ignore"):
            bounds = self.formula.bounds(2.0 * half_norms.astype(np.float64), n_terms)
        self.reach, self.rounding = bounds.reach, np.finfo(self.dtype).eps / 2 * bounds.roundings

    def _repacked_product(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None = None
    ) -> Floats:
        """Like `apply_and_store` in float64, packing a few megabytes of X at a time."""
        sums, threads = np.zeros((len(weights), len(rows))), self.n_threads
        for part in row_slices(self.X, len(columns), _CHEAP_IN_FLOAT64):
            column_points = self.packing.points(self.X[columns[part]], np.float64, threads)
            for own in row_slices(self.X, len(rows), _CHEAP_IN_FLOAT64):
                row_points = self.packing.points(self.X[rows[own]], np.float64, threads)
                engine = KernelEngine(self.formula, row_points, column_points)
                left, top = np.arange(own.stop - own.start), np.arange(part.stop - part.start)
                values = None if block is None else engine.empty_block(len(left), len(top))
                sums[:, own] += engine.product(left, top, weights[:, part], threads, values)
                if block is not None and values is not None:
                    block[part, own] = values[:, : len(left)]
        return sums


class PackedGram(KernelGram):
    """Packs all rows once."""

    def __init__(
        self, packing: Packing | BinaryPacking, X: Matrix, dtype: DTypeLike, n_threads: int
    ) -> None:
        super().__init__(packing, X, n_threads)
        if isinstance(packing, Packing) and dtype is np.float32:
            points = points_for_fit(packing, X, n_threads)
        else:
            points = packing.points(X, dtype, n_threads)
        self.engine = KernelEngine(packing.formula, points, points)
        self.value_cost = self.engine.cost
        self.most_rows_on_demand = most_rows_on_demand(points) if X.size <= _MOST_IN_FLOAT64 else 0
        self._set_bounds(points.half_norms, float(points.n_terms.sum()) / len(points.n_terms))
        self._float64: list[KernelGram] = []  # made once, for all views

    def packed(self, rows: Indices) -> Points:
        return self.engine.row_points.take(rows)

    def fits_float32(self) -> bool:
        """Whether the norms and the kernel values are in the range that float32 serves."""
        lowest, highest = self.formula.float32_norms
        small = np.flatnonzero(self.engine.row_points.half_norms < lowest)
        largest_reach = float(self.reach.max())
        return (
            self.largest_half_norm < highest
            and _FLOAT32_VALUES[0] < largest_reach * largest_reach < _FLOAT32_VALUES[1]
            and not (len(small) and (self.X[small] != 0).sum())
        )

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self.engine.tile(rows, self.n_threads)

    def apply_and_store(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        return self.engine.product(rows, columns, weights, self.n_threads, block)

    def tile_on_demand(self, size: int) -> tuple[Floats, RowSource]:
        if self.dtype != np.float64:
            return self.in_float64().tile_on_demand(size)
        return tile_on_demand(self.formula, self.engine.row_points, size)

    def apply_exactly(self, rows: Indices, columns: Indices, weights: Floats) -> Floats:
        if self.dtype == np.float64 or self.X.size <= _CHEAP_IN_FLOAT64:
            return self.in_float64().apply(rows, columns, weights)
        return self._repacked_product(rows, columns, weights)

    def in_float64(self) -> KernelGram:
        if self.dtype == np.float64:
            return self
        if not self._float64:
            self._float64.append(_in_float64(self.packing, self.X, self.n_threads))
        return self._float64[0].with_threads(self.n_threads)


class RepackedGram(KernelGram):
    """Large data in float64. Packing the rows of each call again costs little beside its values."""

    def __init__(self, packing: Packing | BinaryPacking, X: Matrix, n_threads: int) -> None:
        super().__init__(packing, X, n_threads)
        half_norms, n_terms, costs = np.empty(X.shape[0]), 0.0, []
        for rows in row_slices(X, X.shape[0], _CHEAP_IN_FLOAT64):
            points = packing.points(X[rows], np.float64, n_threads)
            half_norms[rows] = points.half_norms
            n_terms += float(points.n_terms.mean()) * len(points.half_norms)
            costs.append(KernelEngine(packing.formula, points, points).cost)
        self.value_cost = int(np.mean(costs))
        self._set_bounds(half_norms, n_terms / len(half_norms))

    def packed(self, rows: Indices) -> Points:
        return self.packing.points(self.X[rows], np.float64, self.n_threads)

    def column_parts(self, n_columns: int) -> list[slice]:
        return list(row_slices(self.X, n_columns, _CHEAP_IN_FLOAT64))

    def tile(self, rows: Indices) -> NDArray[Any]:
        points = self.packed(rows)
        engine = KernelEngine(self.formula, points, points)
        return engine.tile(np.arange(len(rows)), self.n_threads)

    def apply_and_store(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        if block is not None:
            block[:, len(rows) :] = 0.0
        return self._repacked_product(rows, columns, weights, block)
