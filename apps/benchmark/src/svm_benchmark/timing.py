"""Time a call: a slow one once, and a quick one as the best of several."""

import gc
import time
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from numba.core import event

QUICK_SECONDS = 1.0
_REPEAT_FOR, _MOST_RUNS = 1.5, 7
_COMPILING_SHARE = 0.02


@dataclass(frozen=True)
class Timed:
    """What a call returned, its best time, and the kinds of warning that it raised."""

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


def timed(call: Callable[[], Any], repeat_for: float = _REPEAT_FOR) -> Timed:
    """Time a warm call. A first run that had to compile or load Numba code is thrown away."""
    gc.collect()
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        best = timed_once(call)
    if sum(compiling) > _COMPILING_SHARE * best.seconds:
        best = timed_once(call)
    spent, n_runs = best.seconds, 1
    while best.seconds < QUICK_SECONDS and spent < repeat_for and n_runs < _MOST_RUNS:
        again = timed_once(call)
        best = min(best, again, key=lambda run: run.seconds)
        spent, n_runs = spent + again.seconds, n_runs + 1
    return best
