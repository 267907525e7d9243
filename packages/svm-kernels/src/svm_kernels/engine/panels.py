"""The loop that computes every block and product of kernel values.

One vector's worth of rows is transposed into a *panel*. Other points, the *columns*, stream past it
in chunks, and each chunk goes through three steps while it is in the first-level cache: sums over
the features, the kernel's function of them, and then a weighted sum or a copy to memory. The loop
is compiled for each formula, layout and precision that is used.

Threads claim whole panels. Every value and every sum is made by the same operations in the same
order, whichever thread makes it, so results do not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_runtime import compiled_loop, inlined
from svm_runtime.simd import (
    SQUARE,
    add_into,
    claim,
    filled,
    load,
    prefetch_vector,
    store,
    transpose_square,
    width,
)

from svm_kernels.arrays import Floats, Indices
from svm_kernels.engine.layouts import CHUNK, Points, Scratch, clear_panel, fill_panel, fill_sums
from svm_kernels.kernel import Formula, value


class PanelJob(NamedTuple):
    """Compute K[columns, rows], put `weights @ K` in `sums`, and copy K into `block`.

    `weights` and `block` may be empty. `sums` and `block` are padded to whole vectors, and
    `columns` from `n_columns` to whole chunks. If `is_symmetric`, rows and columns are the same,
    `block` is square, and half of K is computed.
    """

    rows: Indices
    columns: Indices
    n_columns: int
    weights: NDArray[Any]
    sums: Floats
    block: NDArray[Any]
    is_symmetric: bool
    next_panel: Indices  # a counter that the threads share


@compiled_loop
def sweep(
    formula: Formula,
    row_points: Points,
    column_points: Points,
    task: PanelJob,
    scratch: Scratch,
    quota: int,
) -> bool:
    """Work on a task. After `quota` panels, return True so that Python can notice Ctrl-C."""
    chunk, weights, block = scratch.chunk, task.weights, task.block
    for _ in range(quota):
        first_row = claim(task.next_panel, 0) * width(chunk)
        if first_row >= len(task.rows):
            return False
        rows = task.rows[first_row : first_row + width(chunk)]
        fill_panel(row_points, formula, rows, scratch)
        for lane in range(width(chunk)):
            scratch.norms[0, lane] = row_points.half_norms[rows[min(lane, len(rows) - 1)]]
            for output in range(len(weights)):
                task.sums[output, first_row + lane] = 0.0
        n_columns = first_row + len(rows) if task.is_symmetric else task.n_columns
        for first in range(0, n_columns, CHUNK):
            columns, count = task.columns[first : first + CHUNK], min(CHUNK, n_columns - first)
            for k in range(count if len(block) else 0):  # These lie too far apart for the CPU
                prefetch_vector(block, (first + k, first_row))  # to foresee.
            fill_sums(column_points, formula, columns, count, scratch)
            # The first weighted sum is free while the CPU waits for the formula's long chain.
            half_norms, total = load(scratch.norms, 0), filled(chunk, 0.0)
            for c in range(np.uint64(count)):
                norms = half_norms + column_points.half_norms[np.uint64(columns[c])]
                values = value(formula, load(chunk, c), norms)
                store(chunk, c, values)
                if len(weights):
                    total += values * weights[0, np.uint64(first) + c]
            for output in range(len(weights)):
                if output:
                    total = filled(chunk, 0.0)
                    for c in range(np.uint64(count)):
                        total += load(chunk, c) * weights[output, np.uint64(first) + c]
                add_into(task.sums, (output, first_row), total)
            for k in range(count if len(block) else 0):
                store(block, (first + k, first_row), load(chunk, k))
        if task.is_symmetric:
            _mirror(block, first_row, scratch.starts)
        clear_panel(row_points, rows, scratch)
    return True


@inlined
def _mirror(block: NDArray[Any], first: int, starts: Indices) -> None:
    """Copy the part of a panel's values that lies above the diagonal to below it."""
    for i in range(0, first, SQUARE):
        for k in range(SQUARE):
            starts[k] = (i + k) * block.shape[1]
        for j in range(first, first + width(block), SQUARE):
            transpose_square(block, (j, i), block, starts, j)
