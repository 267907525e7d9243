"""A precomputed or callable kernel."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import (
    KernelFunction,
    count_points,
    function_block,
    function_blocks,
    take_points,
)

_BATCH_BYTES = 2**25  # A larger batch is no faster.


@dataclass(frozen=True, eq=False)
class GivenKernel:
    """A kernel whose values the user supplies: by a function, or, without one, as X itself.

    Attributes
    ----------
    points : what the function was fitted on.
    takes_blocks : whether the fit called it on parts of the points, so that prediction may too.
        Otherwise it is given all of them, as in scikit-learn, and may rely on that.
    cache_bytes : the room for its values.
    """

    function: KernelFunction | None = None
    points: Any = None
    takes_blocks: bool = False
    cache_bytes: float = 200 * 2**20

    def batches(self, X: Any, support: Indices, most_rows: int) -> Iterator[Floats]:
        """Yield the function's values against `support` if it takes blocks, and else all points."""
        function, points, n_rows = self.function, self.points, count_points(X)
        assert function is not None
        row_bytes = 8 * max(len(support) if self.takes_blocks else count_points(points), 1)
        if not self.takes_blocks and n_rows <= min(most_rows, self.cache_bytes / row_bytes):
            yield function_block(function, X, points)
            return
        step = max(1, min(most_rows, int(min(self.cache_bytes, _BATCH_BYTES) / row_bytes)))
        X = X.tocsr() if hasattr(X, "tocsr") else X
        for rows in np.split(np.arange(n_rows), range(step, n_rows, step)):
            if not self.takes_blocks:
                yield function_block(function, take_points(X, rows), points)
                continue
            values = np.empty((len(rows), len(support)))
            for own_rows, columns, block in function_blocks(function, X, rows, points, support):
                values[own_rows, columns] = block
            yield values
