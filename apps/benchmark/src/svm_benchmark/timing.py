"""Time the contenders' calls. They take turns, since the machine's speed drifts."""

import gc
import time
import warnings
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from statistics import median
from typing import Any

from numba.core import event

Call = Callable[[], Any]

# A call that takes this many seconds is made only once: a rival's, and ours.
_SLOW, VERY_SLOW = 1.0, 20.0
_TURNS, _TURN_SECONDS, _MOST_RUNS = 3, 0.3, 100
_COMPILING_SHARE = 0.02


@dataclass(frozen=True)
class Timed:
    """What a call first returned, the time of each run, and the kinds of warning that it raised."""

    value: Any
    times: tuple[float, ...]
    warnings: tuple[str, ...] = ()

    @property
    def seconds(self) -> float:
        return median(self.times)

    @property
    def has_converged(self) -> bool:
        return "ConvergenceWarning" not in self.warnings


def values_of(runs: Mapping[str, Timed]) -> dict[str, Any]:
    return {who: run.value for who, run in runs.items()}


def timed_once(call: Call) -> Timed:
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        start = time.perf_counter()
        value = call()
        seconds = time.perf_counter() - start
    return Timed(value, (seconds,), tuple(sorted({each.category.__name__ for each in caught})))


def take_turn(call: Call, seconds: float = _TURN_SECONDS) -> Timed:
    """Repeat a call for this long. The first run counts only if no other follows it.

    A run that had to compile or load Numba code is thrown away.
    """
    compiling: list[float] = []
    with event.install_timer("numba:compiler_lock", compiling.append):
        first = timed_once(call)
    if sum(compiling) > _COMPILING_SHARE * first.seconds:
        first = timed_once(call)
    times: list[float] = []
    while first.seconds + sum(times) < seconds and len(times) < _MOST_RUNS:
        times.append(timed_once(call).seconds)
    return replace(first, times=tuple(times) or first.times)


def in_turns(
    calls: Mapping[str, Call],
    *,
    seconds: float = _TURN_SECONDS,
    rivals_once_from: float = _SLOW,
    run: Callable[[str, Call], Any] = lambda who, call: call(),
) -> dict[str, Timed]:
    """Time each contender's call; the first is ours. `run` makes a call in the right process."""
    gc.collect()
    turns = {who: partial(take_turn, call, seconds) for who, call in calls.items()}
    runs: dict[str, Timed] = {who: run(who, turn) for who, turn in turns.items()}
    for _ in range(_TURNS - 1):
        for place, (who, turn) in enumerate(turns.items()):
            if runs[who].seconds < (rivals_once_from if place else VERY_SLOW):
                runs[who] = replace(runs[who], times=runs[who].times + run(who, turn).times)
    return runs
