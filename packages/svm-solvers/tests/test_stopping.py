import time

from numba.core import event
from svm_solvers import Stopping


def test_compiling_postpones_the_deadline(monkeypatch):
    now = [0.0]
    monkeypatch.setattr(time, "monotonic", lambda: now[0])

    def compile_for(seconds):
        with event.trigger_event("numba:compile"), event.trigger_event("numba:compile"):
            now[0] += seconds
            return stopping.is_overdue  # as another thread would ask

    stopping = Stopping(max_iter=9)
    compile_for(100)  # This was before the fit, and earns it nothing.
    stopping = Stopping(max_iter=9, deadline=102)
    assert not compile_for(50)
    now[0] += 1
    assert not stopping.after(1).is_overdue
    now[0] += 2
    assert stopping.after(1).is_overdue
