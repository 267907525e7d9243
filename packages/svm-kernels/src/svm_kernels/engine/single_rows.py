"""Kernel rows of a few new points against fixed ones, and their weighted sums.

The panel loop gives each new point a lane, so one point would leave all the others idle. Here the
fixed points take the lanes. Every sum has the panel loop's terms in the panel loop's order, so a
point gets the same bits from both.
"""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray
from svm_runtime import compiled_loop, compiled_with, for_slices
from svm_runtime.simd import aligned_empty, lane_count, load, padded, store, width

from svm_kernels.arrays import Floats, Indices, Matrix, dense_rows, for_row_slices, read_only
from svm_kernels.engine.layouts import CHUNK, DensePoints, SparsePoints
from svm_kernels.engine.on_demand import fill_kernel_row
from svm_kernels.kernel import Formula, value

# These may fuse a product with a sum, as vector arithmetic does, but not reorder them.
_compiled_fused = compiled_with(fastmath={"contract"}, _nrt=False)
_WORTH_A_THREAD = 2**18  # terms; waking a thread takes as long as a third of them


class FixedPanels:
    """Dense points, transposed into panels once."""

    def __init__(self, formula: Formula, points: DensePoints) -> None:
        n_points, n_features, lanes = len(points.half_norms), points.n_features, lane_count(float)
        self._formula, self._length = formula, padded(n_points, float)
        memory = aligned_empty(self._length // lanes * (n_features + 1), lanes, float)
        self._panels = memory.reshape(-1, n_features + 1, lanes)
        values = points.values.reshape(n_points, n_features)
        self._panels[-1] = 0.0
        for lane in range(min(lanes, n_points)):
            filled = self._panels[: len(values[lane::lanes]), :, lane]
            filled[:, :-1], filled[:, -1] = values[lane::lanes], points.half_norms[lane::lanes]

    def kernel_rows(self, points: DensePoints, n_threads: int) -> Floats:
        """Return each point's kernel values against the fixed ones, padded to whole vectors."""
        formula, panels = self._formula, self._panels
        rows = np.empty((len(points.half_norms), self._length))
        n_threads = min(n_threads, len(rows) * panels.size // _WORTH_A_THREAD)
        if n_threads <= 1:
            _fill_from_panels(formula, panels, 0, len(panels), points, rows)
            return rows

        def fill(part: slice) -> None:
            _fill_from_panels(formula, panels, part.start, part.stop, points, rows)

        for_slices(fill, len(panels), 1 + len(panels) // (4 * n_threads), n_threads)
        return rows


class InvertedIndex:
    """Sparse points, listed by feature. A dot product then reads only the features in common."""

    def __init__(self, formula: Formula, points: SparsePoints) -> None:
        n_points, order = len(points.half_norms), np.argsort(points.features, kind="stable")
        features, starts = np.unique(points.features[order], return_index=True)
        # A last feature, which is too large and lists no points, ends every search.
        self._features = np.append(features, np.uint32(2**32 - 1))
        owners = np.arange(n_points, dtype=np.uint32).repeat(np.diff(points.starts))
        half_norms = np.zeros(padded(n_points, float))
        half_norms[:n_points] = points.half_norms
        starts = np.append(starts, [len(order)] * 2)
        self._formula = formula
        self._by_feature = SparsePoints(
            points.values[order], starts, owners[order], half_norms, n_points
        )

    def kernel_rows(self, points: SparsePoints, n_threads: int) -> Floats:
        """Return each point's kernel values against the fixed ones, padded to whole vectors."""
        rows = np.zeros((len(points.half_norms), len(self._by_feature.half_norms)))
        places = self._features.searchsorted(points.features)
        _fill_from_index(self._formula, self._by_feature, self._features, points, places, rows)
        return rows


def weighted_sums(kernel_rows: Floats, weights: Floats, bounds: Indices) -> Floats:
    """Return `KernelExpansion.products` from the kernel rows. All arrays are in C order."""
    sums = np.empty((len(bounds) - 1, len(weights), len(kernel_rows)))
    _add_up(kernel_rows, weights, bounds, sums)
    return sums


def stored_products(
    values: Matrix, columns: Indices, weights: Floats, bounds: Sequence[int], n_threads: int
) -> Floats:
    """Like `KernelExpansion.products`, from kernel values that are `columns` of `values`."""
    weights, starts = checked_weights(weights, bounds, len(columns))

    def add_up(rows: slice) -> Floats:
        block = values[rows] if isinstance(values, np.ndarray) else dense_rows(values, rows)
        return weighted_sums(np.ascontiguousarray(block.take(columns, 1), float), weights, starts)

    parts = for_row_slices(add_up, values, n_threads, as_dense=True) or [add_up(slice(0))]
    return parts[0] if len(parts) == 1 else np.concatenate(parts, axis=2)


def checked_weights(
    weights: Floats, bounds: Sequence[int], n_points: int
) -> tuple[Floats, Indices]:
    """Return them as the compiled loops take them. Those check no index."""
    if weights.shape[1] != n_points or not all(0 <= bound <= n_points for bound in bounds):
        raise ValueError(f"There are {weights.shape[1]} weights for {n_points} rows of Z.")
    return read_only(np.ascontiguousarray(weights, float)), np.array(bounds, np.int64)


@compiled_loop
def _fill_from_panels(
    formula: Formula, panels: Floats, first: int, last: int, points: DensePoints, rows: Floats
) -> None:
    """All points use a panel while it is in the cache."""
    lanes = width(panels)
    for panel in range(first, last):
        for row in range(len(rows)):
            fill_kernel_row(formula, panels[panel], lanes, points, row, rows[row][panel * lanes :])


@_compiled_fused
def _fill_from_index(
    formula: Formula,
    by_feature: SparsePoints,
    features: NDArray[np.uint32],
    points: SparsePoints,
    places: Indices,
    rows: Floats,
) -> None:
    starts, owners, values = by_feature.starts, by_feature.features, by_feature.values
    for row in range(len(rows)):
        dots = rows[row]
        for at in range(points.starts[row], points.starts[row + 1]):
            place, x = places[at], points.values[at]
            if features[place] == points.features[at]:
                for k in range(np.uint64(starts[place]), np.uint64(starts[place + 1])):
                    dots[owners[k]] += x * values[k]
        for first in range(0, len(dots), width(dots)):
            half_norms = load(by_feature.half_norms, first) + points.half_norms[row]
            store(dots, first, value(formula, load(dots, first), half_norms))


@_compiled_fused
def _add_up(kernel_rows: Floats, weights: Floats, bounds: Indices, sums: Floats) -> None:
    """As in the panel loop, a group's terms are added a chunk at a time.

    Each addition waits for the one before, so three outputs go side by side. One at a time, a row's
    probabilities of 100 classes take a quarter longer.
    """
    last = len(weights) - 1
    for row in range(len(kernel_rows)):
        values = kernel_rows[row]
        for k0 in range(0, len(weights), 3):
            k1, k2 = min(k0 + 1, last), min(k0 + 2, last)
            factors0, factors1, factors2 = weights[k0], weights[k1], weights[k2]
            for group in range(len(bounds) - 1):
                sum0, sum1, sum2, end = 0.0, 0.0, 0.0, bounds[group + 1]
                for first in range(bounds[group], end, CHUNK):
                    part0 = part1 = part2 = 0.0
                    for c in range(np.uint64(first), np.uint64(min(first + CHUNK, end))):
                        part0 += values[c] * factors0[c]
                        part1 += values[c] * factors1[c]
                        part2 += values[c] * factors2[c]
                    sum0, sum1, sum2 = sum0 + part0, sum1 + part1, sum2 + part2
                found = sums[group, :, row]
                found[k0], found[k1], found[k2] = sum0, sum1, sum2
