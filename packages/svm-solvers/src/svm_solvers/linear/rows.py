"""What coordinate and stochastic methods do with one row: a dot product, and an update.

Both cost only the row's non-zeros. Compiled loops in other files call them, so those loops are
declared with `compiled_with_rows`, whose disk cache watches this file too.
"""

import numpy as np
from svm_kernels.arrays import Floats
from svm_kernels.compilation import compiled_with, inlined_sum
from svm_kernels.lanes import prefetch

from svm_solvers.linear.design import Rows

compiled_with_rows = compiled_with(__file__)
_PREFETCHED_ENTRIES = 64  # After these, the CPU's own prefetcher has caught on.


@inlined_sum
def row_dot(data: Rows, row: int, weights: Floats) -> float:
    """Return x·w."""
    start, end = np.uint64(data.starts[row]), np.uint64(data.starts[row + 1])
    total = data.bias * weights[len(weights) - 1]
    if data.is_sparse:
        for at in range(start, end):
            total += data.values[at] * weights[data.features[at]]
    else:
        for at in range(start, end):
            total += data.values[at] * weights[at - start]
    return total  # type: ignore[no-any-return]


@inlined_sum
def add_row(data: Rows, row: int, factor: float, weights: Floats) -> None:
    """Add factor × x to w."""
    start, end = np.uint64(data.starts[row]), np.uint64(data.starts[row + 1])
    weights[len(weights) - 1] += factor * data.bias
    if data.is_sparse:
        for at in range(start, end):
            weights[data.features[at]] += factor * data.values[at]
    else:
        for at in range(start, end):
            weights[at - start] += factor * data.values[at]


@inlined_sum
def prefetch_rows(data: Rows, soon: int, later: int) -> None:
    """Rows come in random order, so start fetching one's entries, and where another one starts."""
    prefetch(data.starts, later)
    start = data.starts[soon]
    for at in range(start, min(data.starts[soon + 1], start + _PREFETCHED_ENTRIES), 8):
        prefetch(data.values, at)
        if data.is_sparse:
            prefetch(data.features, at)
