"""The loop that computes every kernel value.

A *panel* is one vector's worth of rows, transposed so that each feature is one vector. Other
points, the *columns*, stream past it in chunks, and each chunk goes through three steps while it
is in the first-level cache: dot products, the kernel's function of them, and then a weighted sum
or a copy to memory.

Threads claim whole panels. Every value and every sum is made by the same operations in the same
order, whichever thread makes it, so results do not depend on the number of threads.
"""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from svm_kernels.arrays import Floats, Indices
from svm_kernels.kernel import RBF, RBF_BY_DIFFERENCES, Formula, apply_formula, formulas
from svm_kernels.runtime import compiled_with, inlined
from svm_kernels.simd import (
    SQUARE,
    add_into,
    claim,
    exp2,
    filled,
    load,
    store,
    transpose_square,
    width,
)

# Columns in a chunk. A float32 sum runs over one chunk only, and then joins a float64 total.
CHUNK = 24

Slots = NDArray[np.uint32]


class Points(NamedTuple):
    """Rows in the form that the loop reads. Point i is `values[starts[i]:starts[i + 1]]`."""

    values: NDArray[Any]
    starts: Indices
    features: NDArray[np.uint32]  # the feature of each value; empty for dense points
    half_norms: NDArray[Any]  # ½‖x‖²
    n_features: int
    is_sparse: bool


class Task(NamedTuple):
    """Compute K[columns, rows], add `weights @ K` to `sums`, and copy K into `block`.

    `weights` and `block` may be empty. `sums` and `block` are padded to whole vectors.
    """

    row_points: Points
    rows: Indices
    column_points: Points
    columns: Indices
    weights: NDArray[Any]
    sums: Floats
    block: NDArray[Any]


class Scratch(NamedTuple):
    """One thread's memory: vectors for a chunk and a panel, and places of features and rows."""

    vectors: NDArray[Any]
    slots: Slots
    starts: Indices


@inlined
def pack_dense(
    points: Points, rows: Indices, first: int, panel: NDArray[Any], starts: Indices
) -> None:
    """Transpose rows into a panel, a square at a time. Spare lanes repeat the last row."""
    in_squares = points.n_features - points.n_features % SQUARE
    for lane in range(0, width(panel), SQUARE):
        for k in range(SQUARE):
            starts[k] = points.starts[rows[min(first + lane + k, len(rows) - 1)]]
            for feature in range(in_squares, points.n_features):
                panel[feature, lane + k] = points.values[starts[k] + feature]
        for feature in range(0, in_squares, SQUARE):
            transpose_square(panel, (feature, lane), points.values, starts, feature)


@inlined
def _pack_sparse(
    points: Points, rows: Indices, first: int, last: int, panel: NDArray[Any], slots: Slots
) -> None:
    """Give the panel a vector only for the features that its rows have.

    `slots` maps those features to their vectors, and all the others to vector 0, which holds zeros.
    """
    store(panel, (0, 0), 0.0)
    used = 0
    for lane in range(last - first):
        row = rows[first + lane]
        for at in range(np.uint64(points.starts[row]), np.uint64(points.starts[row + 1])):
            feature = points.features[at]
            if slots[feature] == 0:
                used += 1
                slots[feature] = used
                store(panel, (used, 0), 0.0)
            panel[slots[feature], lane] = points.values[at]


@inlined
def _mirror(block: NDArray[Any], first: int, starts: Indices) -> None:
    """Copy the part of a panel's values that lies above the diagonal to below it."""
    for i in range(0, first, SQUARE):
        for k in range(SQUARE):
            starts[k] = (i + k) * block.shape[1]
        for j in range(first, first + width(block), SQUARE):
            transpose_square(block, (j, i), block, starts, j)


@inlined
def _release_slots(points: Points, rows: Indices, first: int, last: int, slots: Slots) -> None:
    for position in range(first, last):
        row = rows[position]
        for at in range(np.uint64(points.starts[row]), np.uint64(points.starts[row + 1])):
            slots[points.features[at]] = 0


@inlined
def _dense_dots(
    panel: NDArray[Any], points: Points, columns: Indices, first: int, count: int, chunk: Any
) -> None:
    """Six columns at a time, so that one load from the panel feeds six multiply-adds."""
    values, last = points.values, first + count - 1
    for c in range(0, count, 6):
        # Unsigned, because Numba tests every signed index for being negative.
        at0 = np.uint64(points.starts[columns[first + c]])
        at1 = np.uint64(points.starts[columns[min(first + c + 1, last)]])
        at2 = np.uint64(points.starts[columns[min(first + c + 2, last)]])
        at3 = np.uint64(points.starts[columns[min(first + c + 3, last)]])
        at4 = np.uint64(points.starts[columns[min(first + c + 4, last)]])
        at5 = np.uint64(points.starts[columns[min(first + c + 5, last)]])
        dot0 = dot1 = dot2 = dot3 = dot4 = dot5 = filled(panel, 0.0)
        for feature in range(np.uint64(points.n_features)):
            vector = load(panel, (feature, 0))
            dot0 += vector * values[at0 + feature]
            dot1 += vector * values[at1 + feature]
            dot2 += vector * values[at2 + feature]
            dot3 += vector * values[at3 + feature]
            dot4 += vector * values[at4 + feature]
            dot5 += vector * values[at5 + feature]
        store(chunk, (c, 0), dot0)
        store(chunk, (c + 1, 0), dot1)
        store(chunk, (c + 2, 0), dot2)
        store(chunk, (c + 3, 0), dot3)
        store(chunk, (c + 4, 0), dot4)
        store(chunk, (c + 5, 0), dot5)


@inlined
def _sparse_dot(panel: NDArray[Any], slots: Slots, points: Points, column: int) -> Any:
    dot, starts = filled(panel, 0.0), points.starts
    for at in range(np.uint64(starts[np.uint64(column)]), np.uint64(starts[np.uint64(column + 1)])):
        dot += load(panel, (slots[points.features[at]], 0)) * points.values[at]
    return dot


@inlined
def _squared_distance(panel: NDArray[Any], points: Points, column: int) -> Any:
    total = filled(panel, 0.0)
    for feature in range(points.n_features):
        difference = load(panel, (feature, 0)) - points.values[points.starts[column] + feature]
        total += difference * difference
    return total


@inlined
def _kernel_values(
    formula: Formula,
    panel: NDArray[Any],
    slots: Slots,
    points: Points,
    columns: Indices,
    first: int,
    count: int,
    chunk: NDArray[Any],
) -> None:
    """Fill `chunk` with the kernel values between the panel and `count` columns."""
    if formula.kind == RBF_BY_DIFFERENCES:
        for c in range(count):
            store(chunk, (c, 0), exp2(-0.5 * _squared_distance(panel, points, columns[first + c])))
        return

    if points.is_sparse:
        for c in range(count):
            store(chunk, (c, 0), _sparse_dot(panel, slots, points, columns[first + c]))
    else:
        _dense_dots(panel, points, columns, first, count, chunk)

    half_norms = load(panel, (len(panel) - 1, 0))
    if formula.kind == RBF:  # In a loop of its own, the exponential's constants stay in registers.
        for c in range(np.uint64(count)):
            norms = half_norms + points.half_norms[np.uint64(columns[np.uint64(first) + c])]
            store(chunk, (c, 0), exp2(load(chunk, (c, 0)) - norms))
    else:
        for c in range(count):
            norms = half_norms + points.half_norms[columns[first + c]]
            store(chunk, (c, 0), apply_formula(formula, load(chunk, (c, 0)), norms))


@compiled_with(formulas.__file__)
def sweep(
    formula: Formula,
    task: Task,
    is_symmetric: bool,
    scratch: Scratch,
    next_panel: Indices,
    quota: int,
) -> bool:
    """Work on a task, with other threads that share the counter `next_panel`.

    If `is_symmetric`, rows and columns are the same: only half of K is computed, and `block` must
    be square. After `quota` panels the call returns True, so that Python can notice Ctrl-C.
    """
    row_points, rows, column_points, columns, weights, sums, block = task
    vectors, slots, starts = scratch
    chunk, panel = vectors[:CHUNK], vectors[CHUNK:]
    for _ in range(quota):
        first_row = claim(next_panel, 0) * width(panel)
        if first_row >= len(rows):
            return False
        last_row = min(first_row + width(panel), len(rows))
        if row_points.is_sparse:
            _pack_sparse(row_points, rows, first_row, last_row, panel, slots)
        else:
            pack_dense(row_points, rows, first_row, panel, starts)
        for lane in range(width(panel)):  # The panel's last vector takes the norms.
            row = rows[min(first_row + lane, len(rows) - 1)]
            panel[len(panel) - 1, lane] = row_points.half_norms[row]
        n_columns = last_row if is_symmetric else len(columns)
        for first in range(0, n_columns, CHUNK):
            count = min(CHUNK, n_columns - first)
            _kernel_values(formula, panel, slots, column_points, columns, first, count, chunk)
            for output in range(len(weights)):
                total = filled(chunk, 0.0)
                for c in range(np.uint64(count)):
                    total += load(chunk, (c, 0)) * weights[output, np.uint64(first) + c]
                add_into(sums, (output, first_row), total)
            if len(block):
                for c in range(count):
                    store(block, (first + c, first_row), load(chunk, (c, 0)))
        if is_symmetric:
            _mirror(block, first_row, starts)
        if row_points.is_sparse:
            _release_slots(row_points, rows, first_row, last_row, slots)
    return True
