"""Where a fit's processor time goes: into work that threads share, or into which serial phase."""

import sys
import time
from collections import defaultdict
from types import FrameType
from typing import Any

from sklearn.base import clone
from svm_runtime import run_together

from svm_benchmark.timing import Timed, timed_once

SHARED, OTHER = "shared", "serial_other"
# The fit is told that it has this many threads, so it offers them all that it would share.
_THREADS = 64
_PHASE_OF_FUNCTION = {
    "_gram": "serial_packing",
    "choose_working_set": "serial_selection",
    "solve_subproblem": "serial_smo",
    "move": "serial_scores",
    "shrink": "serial_scores",
    "restore": "serial_scores",
    "recompute": "serial_rounding",
    "run": "serial_rounding",
}


def fit_by_phase(model: Any, X: Any, y: Any) -> tuple[Timed, dict[str, float]]:
    """Fit a copy of the model, and return each phase's share of the processor time."""
    model, clock = clone(model).set_params(n_jobs=_THREADS), _PhaseClock()
    before = sys.getprofile()
    sys.setprofile(clock.notice)
    try:
        fit = timed_once(lambda: model.fit(X, y))
    finally:
        sys.setprofile(before)
    clock.charge()
    total = sum(clock.seconds.values())
    shares = {phase: seconds / total for phase, seconds in clock.seconds.items()}
    shared = shares.pop(SHARED, 0.0)
    return fit, shares | {"serial": 1 - shared, "cpu_seconds": total}


class _PhaseClock:
    """Charges the whole process's time to the phase that the calling thread is in."""

    def __init__(self) -> None:
        self.seconds: dict[str, float] = defaultdict(float)
        self._stack: list[tuple[FrameType | None, str]] = [(None, OTHER)]
        self._charged_until = time.process_time()

    def notice(self, frame: FrameType, event: str, _: object) -> None:
        entered, phase = self._stack[-1]
        if event == "return" and frame is entered:
            self.charge()
            self._stack.pop()
        elif event == "call" and phase != SHARED and (inner := _phase_of(frame)):
            self.charge()
            self._stack.append((frame, inner))

    def charge(self) -> None:
        now = time.process_time()
        self.seconds[self._stack[-1][1]] += now - self._charged_until
        self._charged_until = now


def _phase_of(frame: FrameType) -> str | None:
    if frame.f_code is run_together.__code__:
        return SHARED if frame.f_locals["n_threads"] > 1 else None
    return _PHASE_OF_FUNCTION.get(frame.f_code.co_name)
