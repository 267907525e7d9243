"""Where a fit's processor time goes: into work that threads share, or into which serial phase."""

import sys
import time
from collections import defaultdict
from types import FrameType

from svm_runtime import run_together

from svm_benchmark.bench import Bench, Case
from svm_benchmark.contenders import OURS
from svm_benchmark.results import Measurements, gathered
from svm_benchmark.timing import timed_once

SHARED, OTHER = "shared", "serial_other"
_ROWS_FOR_ALL_CODE = 60_000  # A fit of this size runs every compiled loop that a larger one does.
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


def serial_share(bench: Bench, case: Case) -> Measurements:
    """The answer has the bits of any other fit of the same case, which carries the proof."""
    data = bench.data(case)
    case.fit_call(OURS, data.sample(_ROWS_FOR_ALL_CODE))()
    clock, before = _PhaseClock(), sys.getprofile()
    sys.setprofile(clock.notice)
    try:
        fit = timed_once(case.having(n_jobs=_THREADS).fit_call(OURS, data))
    finally:
        sys.setprofile(before)
    clock.charge()
    total = sum(clock.seconds.values())
    shares = {phase: seconds / total for phase, seconds in clock.seconds.items()}
    serial = 1 - shares.pop(SHARED, 0.0)
    return gathered({OURS: fit}, {OURS: shares | {"serial": serial, "cpu_seconds": total}})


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
