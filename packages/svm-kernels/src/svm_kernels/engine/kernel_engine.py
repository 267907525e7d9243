"""Run the compiled loop between two sets of points: its formula, its memory and its threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine.panels import CHUNK, Points, Scratch, Task, sweep
from svm_kernels.kernel import RBF, RBF_BY_DIFFERENCES, Formula, Kernel
from svm_kernels.runtime import checkpoint, run_together
from svm_kernels.simd import SQUARE, aligned_empty, lane_count, padded

# Work is counted in vector operations, which take about a nanosecond each.
_FUNCTION_COST = 20  # of turning one vector of dot products into kernel values
_WORTH_MIRRORING = 50
_WORTH_A_THREAD = 100_000
_BETWEEN_INTERRUPTS = 30_000_000

# Past this norm, a distance taken from a float64 dot product is wrong in the eleventh digit.
_FAR_FROM_CENTRE = 1e5


def formula_for(kernel: Kernel, points: Points) -> Formula:
    """Return the kernel's formula, or for rows far from their centre one that stays accurate."""
    formula = kernel.definition.formula(kernel)
    is_far = not points.is_sparse and points.half_norms.max(initial=0.0) > _FAR_FROM_CENTRE
    return Formula(RBF_BY_DIFFERENCES) if formula.kind == RBF and is_far else formula


class KernelEngine:
    """Kernel values between rows of one set of points and columns from another."""

    def __init__(self, kernel: Kernel, row_points: Points, column_points: Points) -> None:
        self.row_points, self.column_points = row_points, column_points
        self.formula = formula_for(kernel, column_points)
        self.dtype = row_points.values.dtype
        self._lanes = lane_count(self.dtype)
        self._panel_height = row_points.n_features
        mean_length = column_points.starts[-1] / max(len(column_points.half_norms), 1)
        self.cost = int(mean_length) + _FUNCTION_COST
        if row_points.is_sparse:
            longest = int(np.diff(row_points.starts).max(initial=0))
            self._panel_height = min(row_points.n_features, self._lanes * longest)
            self.cost += int(mean_length)
        self._spare_memory: list[Scratch] = []
        self._nothing = np.empty((0, 0), self.dtype)

    def block(self, rows: Indices, columns: Indices, n_threads: int) -> NDArray[Any]:
        """Return a kernel row for each column, over all rows, padded to whole vectors."""
        block = aligned_empty(len(columns), padded(len(rows), self.dtype), self.dtype)
        self.product(rows, columns, self._nothing, n_threads, keep=block)
        return block

    def tile(self, rows: Indices, n_threads: int) -> NDArray[Any]:
        """Like `block(rows, rows)`, for half the work where values cost more than copying them."""
        if self.cost < _WORTH_MIRRORING:
            return self.block(rows, rows, n_threads)
        side = padded(len(rows), self.dtype)
        tile = aligned_empty(side, side, self.dtype)
        self.product(rows, rows, self._nothing, n_threads, tile, is_symmetric=True)
        return tile[: len(rows)]

    def product(
        self,
        rows: Indices,
        columns: Indices,
        weights: NDArray[Any],
        n_threads: int,
        keep: NDArray[Any] | None = None,
        is_symmetric: bool = False,
    ) -> Floats:
        """Return `weights @ K[columns, rows]`, and copy that part of K into `keep`."""
        length = padded(len(rows), self.dtype)
        # Aligned, or threads on neighbouring panels would fight over a cache line at every chunk.
        sums = aligned_empty(len(weights), length, np.float64)
        sums.fill(0.0)
        weights = np.array(weights, self.dtype, order="C")
        block = self._nothing if keep is None else keep
        task = Task(self.row_points, rows, self.column_points, columns, weights, sums, block)
        panel_cost = 1 + len(columns) * (self.cost + len(weights))
        quota = max(1, _BETWEEN_INTERRUPTS // panel_cost)
        next_panel = np.zeros(1, np.int64)

        def work() -> None:
            memory = self._take_memory()
            while sweep(self.formula, task, is_symmetric, memory, next_panel, quota):
                checkpoint()
            self._spare_memory.append(memory)

        worthwhile = 1 + panel_cost * (length // self._lanes) // _WORTH_A_THREAD
        run_together(work, min(n_threads, worthwhile))
        return sums[:, : len(rows)]

    def _take_memory(self) -> Scratch:
        try:
            return self._spare_memory.pop()
        except IndexError:
            points = self.row_points
            vectors = aligned_empty(CHUNK + self._panel_height + 2, self._lanes, self.dtype)
            slots = np.zeros(points.n_features if points.is_sparse else 0, np.uint32)
            return Scratch(vectors, slots, np.empty(SQUARE, np.int64))
