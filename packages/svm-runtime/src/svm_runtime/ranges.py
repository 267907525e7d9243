"""Share one loop among as many threads as repay being woken."""

import math
from collections.abc import Callable
from typing import TypeVar

from svm_runtime.threads import map_in_threads

Result = TypeVar("Result")

# Waking a thread and leading it into a compiled loop takes as long as this many vector operations.
# It needs the GIL, so threads start one after another.
_THREAD_COST = 25_000


def worthwhile_threads(operations: float, n_threads: int) -> int:
    """Return the number of threads t, up to `n_threads`, at which some work ends soonest.

    It takes about `operations / t` plus t starts.

    >>> [worthwhile_threads(operations, 64) for operations in (1e4, 1e6, 1e7, 1e9)]
    [1, 6, 20, 64]
    """
    return max(1, min(n_threads, int(math.sqrt(operations / _THREAD_COST))))


def map_ranges(
    work: Callable[[int, int], Result], length: int, cost: float, n_threads: int
) -> list[Result]:
    """Return `work(first, last)` for ranges that cover `length` items of `cost` operations each."""
    count = worthwhile_threads(length * cost, n_threads)
    if count == 1:
        return [work(0, length)]
    return map_in_threads(
        lambda k: work(length * k // count, length * (k + 1) // count), range(count), count
    )
