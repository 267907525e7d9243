"""The variables that SMO's steps act on: a tile's table, and the members' work array."""

from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices
from svm_runtime import inlined_short
from svm_runtime.simd import aligned_empty, padded

# The rows of the float64 table that holds all of a tile's variables.
SCORE, BETA, LOWER, UPPER, GROUP = range(5)
# The rows of the work array, which holds the members. Each group has its own pair of penalties.
HEIGHT, HALF_DIAGONAL, NO_RISE, NO_FALL = range(4)
PENALTY = 1e36
ROUNDING = 1e-13  # of β, after hundreds of steps


class Subset(NamedTuple):
    """The memory for steps on the first few of `members`.

    Up to half of the variables get short copies of their kernel rows, over the members alone. More
    than that must be all of them, and use the tile's own rows.
    """

    members: NDArray[np.uint32]
    offsets: Indices  # where each member's kernel row starts, or −1 before its first use
    short_rows: NDArray[Any]
    work: NDArray[Any]
    earlier: Floats  # their `SCORE` and `BETA` before the last push of momentum
    pause: Indices  # the number of steps from that push to the next
    momentum: int  # the address of `push`, or 0 until some program needs it
    n_groups: int


def new_subset(n_variables: int, n_groups: int, dtype: np.dtype[Any], momentum: int) -> Subset:
    """Allocate it. Only the short rows that are used ever take up memory."""
    length, half = padded(n_variables, dtype), padded(n_variables // 2, dtype)
    return Subset(
        np.empty(length, np.uint32),
        np.empty(length, np.int64),
        aligned_empty(1, half * half, dtype)[0],
        aligned_empty(2 + 2 * n_groups, length, dtype),
        np.empty((2, length)),
        np.empty(1, np.int64),
        momentum,
        n_groups,
    )


@inlined_short
def mark_bounds(work: NDArray[Any], k: Any, group: Any, can_rise: bool, can_fall: bool) -> None:
    work[np.uint64(NO_RISE + 2 * group), k] = 0.0 if can_rise else PENALTY
    work[np.uint64(NO_FALL + 2 * group), k] = 0.0 if can_fall else PENALTY
