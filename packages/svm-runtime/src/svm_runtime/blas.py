"""Hold BLAS to one thread: its threads would fight ours, and change the order of sums.

In most builds the limit belongs to the process, so the first user sets it and the last one restores
it. In MKL and in OpenMP builds of OpenBLAS it belongs to a thread, and each thread sets its own.
"""

import sys
from collections.abc import Iterator
from contextlib import contextmanager
from functools import cache
from typing import Any

from svm_runtime.forks import in_forked_child, no_fork

_users: set[object] = set()
_limits_before: list[tuple[Any, int]] = []


def is_blas_limited() -> bool:
    """Whether any thread is inside `single_threaded_blas`."""
    return bool(_users)


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Limit BLAS in this thread, and in the helpers that `run_together` gives it."""
    user = object()
    try:
        with no_fork:
            per_process, per_thread = _libraries()
            if not _users:
                _limits_before[:] = [(each, each.num_threads) for each in per_process]
                _set_for_process([(each, 1) for each in per_process])
            _users.add(user)
        with _limited_in_this_thread(per_thread):
            yield
    finally:
        with no_fork:
            _users.discard(user)
            _restore_if_unused()


@cache
def _libraries() -> tuple[list[Any], list[Any]]:
    """Return those whose limit belongs to the process, and those whose belongs to a thread."""
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    found = ThreadpoolController().select(user_api="blas").lib_controllers
    per_thread = [library for library in found if _has_a_limit_per_thread(library)]
    return [library for library in found if library not in per_thread], per_thread


def _has_a_limit_per_thread(library: Any) -> bool:
    if library.internal_api == "openblas":  # Microsoft's OpenMP has one limit for the process.
        return library.threading_layer == "openmp" and sys.platform != "win32"
    return bool(library.internal_api == "mkl")


@contextmanager
def _limited_in_this_thread(libraries: list[Any]) -> Iterator[None]:
    before = []
    for library in libraries:
        limit = library.num_threads
        replaced = library.set_num_threads(1)
        # MKL returns the thread's own limit, which is 0 if it follows the process's.
        before.append((library, replaced if library.internal_api == "mkl" else limit))
    try:
        yield
    finally:
        for library, limit in reversed(before):
            library.set_num_threads(limit)


def _set_for_process(limits: list[tuple[Any, int]]) -> None:
    """threadpoolctl ignores all threads but the first to set a limit, unless that is cleared."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    for library, limit in limits:
        library.set_num_threads(limit)
    OpenBLASController.clear_controlling_thread()


def _restore_if_unused() -> None:
    if _limits_before and not _users:
        _set_for_process(_limits_before)
        _limits_before.clear()


def _forget_the_parents_users() -> None:
    _users.clear()
    _restore_if_unused()


in_forked_child(_forget_the_parents_users)
