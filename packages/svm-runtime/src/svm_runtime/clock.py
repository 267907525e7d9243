"""The time that this process has spent compiling, which a fit's time limit leaves out."""

import time
from typing import Any

from numba.core import event


class _Stopwatch(event.Listener):  # type: ignore[misc]
    """Numba compiles on one thread at a time, and a callee within its caller."""

    def __init__(self) -> None:
        self.depth = 0
        # The seconds of finished compilations, and when the current one began. They are one
        # value, because other threads read them.
        self.reading: tuple[float, float | None] = 0.0, None

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.reading = self.reading[0], time.monotonic()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth = max(0, self.depth - 1)
        if self.depth == 0:
            self.reading = seconds_compiling(), None


_stopwatch = _Stopwatch()
event.register("numba:compile", _stopwatch)


def seconds_compiling() -> float:
    """Return the seconds so far, with those of a compilation that is under way."""
    finished, began = _stopwatch.reading
    return finished if began is None else finished + time.monotonic() - began
