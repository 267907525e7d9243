"""The kernel matrix of a user's function, computed a block at a time."""

from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_runtime import single_threaded_blas

from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram.cached import BlockGram
from svm_kernels.gram.function import (
    KernelFunction,
    count_points,
    function_block,
    function_blocks,
    take_points,
)

_NEIGHBOURS = 128  # A row's reach is taken from its values against this many points.
_TRIAL_POINTS = 48
_SAME_VALUES = 1e-4  # of the largest one; this leaves room for a function that works in float32


class CallableGram(BlockGram):
    """A matrix that stores nothing, and asks the function for each block that a solver needs."""

    value_cost = 1500  # unknown, but always more than reading a value

    def __init__(self, function: KernelFunction, X: Any) -> None:
        self._function, self._points = function, X.tocsr() if sparse.issparse(X) else X
        self.dtype = np.dtype(np.float64)
        rows, largest = np.arange(count_points(X)), []
        for neighbours in np.array_split(rows, 1 + len(rows) // _NEIGHBOURS):
            points = take_points(self._points, neighbours)
            largest.append(np.abs(function_block(function, points, points)).max(axis=1))
        self.reach = np.sqrt(np.concatenate(largest))
        self.rounding = np.finfo(np.float64).eps / 2 * self.reach

    def tile(self, rows: Indices) -> NDArray[Any]:
        return self.block(rows, rows)

    def apply_and_store(
        self, rows: Indices, columns: Indices, weights: Floats, block: NDArray[Any] | None
    ) -> Floats:
        sums, X = np.zeros((len(weights), len(rows))), self._points
        with single_threaded_blas():
            for which, part, values in function_blocks(self._function, X, columns, X, rows):
                sums[:, part] += weights[:, which] @ values
                if block is not None:
                    block[which, part] = values
        if block is not None:
            block[:, len(rows) :] = 0.0
        return sums

    def with_threads(self, n_threads: int) -> Self:
        """The function's calls take turns, so more threads would only wait for each other."""
        return self


def obstacle_to_blocks(function: KernelFunction, X: Any) -> str | None:
    """Say why the function cannot be called on parts of X, if a trial shows that it cannot.

    A function may take its width from all the points that it is given, or ignore them and return
    a matrix that it has kept.
    """
    rows = np.linspace(0, count_points(X) - 1, _TRIAL_POINTS).astype(np.int64)
    left, right = slice(None, None, 3), slice(_TRIAL_POINTS // 2)
    try:
        points = take_points(X, rows)
        whole = function_block(function, points, points)
        part = function_block(function, take_points(X, rows[left]), take_points(X, rows[right]))
    except Exception as error:  # If the fault is not the blocks', the one call raises it again.
        return f"it fails on a part of X ({type(error).__name__}: {error})"
    if np.abs(part - whole[left, right]).max() > _SAME_VALUES * np.abs(whole).max():
        return "its value for two points depends on the other points that it is given"
    return None
