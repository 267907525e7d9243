"""Threads for compiled loops that release the GIL.

Numba's own `parallel=True` aborts when two threads use it and kills forked children, so work runs
on one shared pool of Python threads instead. The calling thread always takes part, and helpers
that have not started by the time it finishes are called off. A busy pool therefore costs nothing,
and nested use can neither deadlock nor run more threads than there are cores.
"""

import os
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, ThreadPoolExecutor
from contextlib import contextmanager
from functools import cache
from numbers import Integral
from typing import Any, TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


def usable_cores() -> int:
    """Count the cores that this process may use.

    joblib and Dask set `OMP_NUM_THREADS` in their worker processes to each one's share.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    share = os.environ.get("OMP_NUM_THREADS", "")
    return min(cores or 1, int(share)) if share.isdigit() and int(share) else cores or 1


def thread_count(n_jobs: int | None) -> int:
    """Turn `n_jobs` into a number of threads: None and −1 mean all cores, −2 all but one."""
    if n_jobs is None:
        return usable_cores()
    if not isinstance(n_jobs, Integral) or n_jobs == 0:
        raise ValueError(f"n_jobs must be None or a non-zero integer, not {n_jobs!r}.")
    return int(n_jobs) if n_jobs > 0 else max(1, usable_cores() + 1 + int(n_jobs))


class _Process:
    """What all fits of one process share. A forked child starts with a new one."""

    def __init__(self) -> None:
        self.pool = ThreadPoolExecutor(max(1, (os.cpu_count() or 1) - 1), "wide-margin")
        self.blas_lock = threading.Lock()
        self.blas_users = 0
        self.blas_limit: Any = None


class _ThreadState(threading.local):
    failures: tuple[threading.Event, ...] = ()  # one for each piece of shared work it is inside


_process = _Process()
_thread = _ThreadState()


def _start_afresh() -> None:
    global _process
    _process = _Process()


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_start_afresh)


def checkpoint() -> None:
    """Give up if another thread on the same work has failed or was interrupted."""
    for failure in _thread.failures:
        if failure.is_set():
            raise CancelledError


def run_together(work: Callable[[], object], n_threads: int) -> None:
    """Call `work` on up to `n_threads` threads; each call takes pieces until none is left."""
    if n_threads <= 1:
        work()
        return
    outer = _thread.failures
    failure = threading.Event()

    def take_part() -> None:
        before, _thread.failures = _thread.failures, (*outer, failure)
        try:
            work()
        except CancelledError:
            pass  # The thread that failed reports why.
        except BaseException:
            failure.set()
            raise
        finally:
            _thread.failures = before

    helpers = [_process.pool.submit(take_part) for _ in range(n_threads - 1)]
    try:
        take_part()
        for helper in helpers:
            if not helper.cancel():
                helper.result()
    except BaseException:
        failure.set()
        for helper in helpers:
            if not helper.cancel():
                helper.exception()
        raise
    checkpoint()


def map_in_threads(
    function: Callable[[Item], Result],
    items: Sequence[Item],
    n_threads: int,
    cost: Callable[[Item], float] = lambda _: 0.0,
) -> list[Result]:
    """Like `map`, on several threads. The costliest items start first, so that all end together."""
    waiting = iter(sorted(range(len(items)), key=lambda index: -cost(items[index])))
    results: dict[int, Result] = {}

    def work() -> None:
        for index in waiting:
            checkpoint()
            results[index] = function(items[index])

    run_together(work, min(n_threads, len(items)))
    return [results[index] for index in range(len(items))]


def for_slices(work: Callable[[slice], object], length: int, step: int, n_threads: int) -> None:
    """Call `work` on each slice of `step` items, of `length` in all."""
    slices = [slice(first, min(first + step, length)) for first in range(0, length, step)]
    map_in_threads(work, slices, n_threads)


@cache
def _blas_controller() -> Any:
    import scipy.linalg  # noqa: F401  SciPy brings a second BLAS, which must be loaded to be found.
    from threadpoolctl import ThreadpoolController

    return ThreadpoolController().select(user_api="blas")


@contextmanager
def _in_control_of_blas() -> Iterator[None]:
    """threadpoolctl ignores all threads but the first to set a limit, unless that is cleared."""
    from threadpoolctl import OpenBLASController

    OpenBLASController.clear_controlling_thread(force=True)
    yield
    OpenBLASController.clear_controlling_thread()


@contextmanager
def single_threaded_blas() -> Iterator[None]:
    """Hold BLAS to one thread: its threads would fight ours, and change the order of sums.

    The limit is process-wide, so the first user sets it and the last one restores it.
    """
    process = _process
    with process.blas_lock:
        if process.blas_users == 0:
            with _in_control_of_blas():
                process.blas_limit = _blas_controller().limit(limits=1)
        process.blas_users += 1
    try:
        yield
    finally:
        with process.blas_lock:
            process.blas_users -= 1
            if process.blas_users == 0:
                with _in_control_of_blas():
                    process.blas_limit.restore_original_limits()
