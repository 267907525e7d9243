"""Run the compiled loop between two sets of points: its formula, its memory and its threads."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_runtime import checkpoint, run_together, worthwhile_threads
from svm_runtime.simd import HAS_AVX512, aligned_empty, lane_count, padded

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine.layouts import CHUNK, InvertedPoints, Points, Scratch
from svm_kernels.engine.panels import PanelJob, sweep
from svm_kernels.kernel import Formula

# Work is counted in vector operations, which take about a nanosecond each.
FUNCTION_COST = 20  # of turning one vector of dot products into kernel values
_WORTH_MIRRORING = 50 if HAS_AVX512 else 25  # Transposing gains nothing from AVX-512.
_BETWEEN_INTERRUPTS = 30_000_000


class KernelEngine:
    """Kernel values between rows of one set of points and columns from another, packed alike."""

    def __init__(self, formula: Formula, row_points: Points, column_points: Points) -> None:
        self.formula, self.row_points, self.column_points = formula, row_points, column_points
        self.dtype = row_points.half_norms.dtype
        self.cost = column_points.cost * self.formula.term_cost + FUNCTION_COST
        self._spare_memory: list[Scratch] = []
        self._nothing = np.empty((0, 0), self.dtype)

    def __getstate__(self) -> dict[str, Any]:
        return self.__dict__ | {"_spare_memory": []}  # A copy would not be aligned.

    def empty_block(self, n_rows: int, n_columns: int) -> NDArray[Any]:
        """Allocate a kernel row for each column, padded to whole vectors."""
        return aligned_empty(n_columns, padded(n_rows, self.dtype), self.dtype)

    def block(self, rows: Indices, columns: Indices, n_threads: int) -> NDArray[Any]:
        """Return K[columns, rows], padded to whole vectors."""
        block = self.empty_block(len(rows), len(columns))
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
        weights = np.array(weights, self.dtype, order="C")
        block = self._nothing if keep is None else keep
        chunks = np.concatenate((columns, columns[-1:].repeat(-len(columns) % CHUNK)))
        next_panel = np.zeros(1, np.int64)
        task = PanelJob(rows, chunks, len(columns), weights, sums, block, is_symmetric, next_panel)
        panel_cost = 1 + len(columns) * (self.cost + len(weights))
        quota = max(1, _BETWEEN_INTERRUPTS // panel_cost)

        row_points, column_points, spare = self.row_points, self.column_points, self._spare_memory
        if isinstance(row_points, InvertedPoints) and isinstance(column_points, InvertedPoints):
            index, spare = column_points.indexing(columns), []  # It decides the memory's size.
            row_points = row_points._replace(inverted=index)
            column_points = column_points._replace(inverted=index)

        def work() -> None:
            try:
                memory = spare.pop()
            except IndexError:
                memory = row_points.new_scratch()
            while sweep(self.formula, row_points, column_points, task, memory, quota):
                checkpoint()
            spare.append(memory)

        operations = panel_cost * (length // lane_count(self.dtype))
        run_together(work, worthwhile_threads(operations, n_threads))
        return sums[:, : len(rows)]
