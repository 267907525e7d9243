"""Time a call as the median of several runs, or once if it is slow."""

import gc
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass, replace
from statistics import median
from typing import Any

from numba.core import event

QUICK_SECONDS = 1.0
_REPEAT_FOR, _FEWEST_RUNS, _MOST_RUNS = 1.5, 3, 15
_COMPILING_SHARE = 0.02


@dataclass(frozen=True)
class Timed:
    """What a call returned, its time, and the kinds of warning that it raised."""

    value: Any
    seconds: float
    warnings: tuple[str, ...] = ()


def timed_once(call: Callable[[], Any]) -> Timed:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = time.perf_counter()
        value = call()
        seconds = time.perf_counter() - start
    return Timed(value, seconds, tuple(sorted({warning.category.__name__ for warning in caught})))


def timed(
    call: Callable[[], Any], repeat_for: float = _REPEAT_FOR, once_from: float = QUICK_SECONDS
) -> Timed:
    """Time a warm call. A first run that had to compile or load Numba code is thrown away."""
    gc.collect()
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        first = timed_once(call)
    if sum(compiling) > _COMPILING_SHARE * first.seconds:
        first = timed_once(call)
    if first.seconds >= once_from:
        return first
    times = [first.seconds]
    while len(times) < _FEWEST_RUNS or (sum(times) < repeat_for and len(times) < _MOST_RUNS):
        times.append(timed_once(call).seconds)
    return replace(first, seconds=median(times))
