"""Locks that a forked child cannot inherit in a held state.

A child has only the thread that forked it, so a lock that another thread held stays held for good.
Each lock of the project is therefore either waited for by the fork, or forgotten by the child.
"""

import functools
import os
import threading
from collections.abc import Callable
from typing import Any, TypeVar

from llvmlite.binding import ffi
from numba.core.compiler_lock import global_compiler_lock

Value = TypeVar("Value")

# A fork waits for this lock. Hold it around short work that takes other locks, such as an import.
no_fork = threading.RLock()
_properties_under_way: dict[tuple[int, str], threading.RLock] = {}


def in_forked_child(action: Callable[[], object]) -> None:
    """Have each forked child call `action` first."""
    if hasattr(os, "register_at_fork"):
        os.register_at_fork(after_in_child=action)


def release_compiler_locks() -> None:
    """Let go of Numba's and LLVM's locks, on a thread that is not compiling.

    Python code takes and releases them, so Ctrl-C can come in between and leave them held.
    """
    for lock in ffi.lib._lock._lock, global_compiler_lock._lock:
        while lock._is_owned():
            lock.release()


def _hold_during_forks(lock: Any) -> None:
    def release() -> None:
        lock.__exit__(None, None, None)

    if hasattr(os, "register_at_fork"):
        os.register_at_fork(before=lock.__enter__, after_in_parent=release, after_in_child=release)


# A fork takes them in the opposite order. The garbage collector takes LLVM's on any thread.
_hold_during_forks(ffi.lib._lock)
_hold_during_forks(no_fork)
_hold_during_forks(global_compiler_lock)
in_forked_child(_properties_under_way.clear)


class cached_property(functools.cached_property[Value]):
    """A property that is computed once for each object, however many threads ask for it.

    The standard library's has one lock for all objects in Python 3.11, and none after that.
    """

    def __get__(self, instance: object, _: type | None = None) -> Value:  # type: ignore[override]
        if instance is None:
            return self  # type: ignore[return-value]
        name, values = str(self.attrname), vars(instance)
        key = id(instance), name
        with _properties_under_way.setdefault(key, threading.RLock()):
            try:
                if name not in values:
                    values[name] = self.func(instance)
            finally:
                _properties_under_way.pop(key, None)
        return values[name]  # type: ignore[no-any-return]
