"""Threads for compiled loops that release the GIL.

Numba's own `parallel=True` aborts when two threads use it and kills forked children, so work runs
on one shared pool of Python threads instead. The calling thread always takes part, and helpers
that have not started by the time it finishes are called off. A busy pool therefore costs nothing,
and nested use can neither deadlock nor run more threads than there are cores.
"""

import os
import queue
import threading
from collections.abc import Callable, Sequence
from concurrent.futures import CancelledError, Future
from contextlib import nullcontext, suppress
from typing import TypeVar

from svm_kernels.runtime.blas import is_blas_limited, single_threaded_blas
from svm_kernels.runtime.forks import in_forked_child

Item = TypeVar("Item")
Result = TypeVar("Result")


class _Pool:
    """Helper threads. `ThreadPoolExecutor` would refuse work once the main thread has ended."""

    def __init__(self) -> None:
        self._tasks: queue.SimpleQueue[tuple[Future[None], Callable[[], None]]]
        self._tasks = queue.SimpleQueue()
        self._idle = threading.Semaphore(0)
        self._vacancies = threading.Semaphore(max(1, (os.cpu_count() or 1) - 1))
        self._has_threads = False

    def submit(self, work: Callable[[], None]) -> Future[None]:
        """Offer work to a helper. None may ever take it, so cancel it before waiting for it."""
        future: Future[None] = Future()
        if not self._idle.acquire(blocking=False) and self._vacancies.acquire(blocking=False):
            with suppress(RuntimeError):  # The system may allow no more threads.
                threading.Thread(target=self._serve, name="wide-margin", daemon=True).start()
                self._has_threads = True
        if self._has_threads:
            self._tasks.put((future, work))
        return future

    def _serve(self) -> None:
        while True:
            self._run_next()
            self._idle.release()

    def _run_next(self) -> None:
        """In a call of its own, so that an idle thread keeps no task's arrays alive."""
        future, work = self._tasks.get()
        if future.set_running_or_notify_cancel():
            try:
                future.set_result(work())
            except BaseException as error:
                future.set_exception(error)


class _ThreadState(threading.local):
    failures: tuple[threading.Event, ...] = ()  # one for each piece of shared work it is inside


_pool = _Pool()
_thread = _ThreadState()


def _start_afresh() -> None:
    global _pool
    _pool = _Pool()


in_forked_child(_start_afresh)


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

    limit = single_threaded_blas if is_blas_limited() else nullcontext

    def help_out() -> None:
        with limit():
            take_part()

    helpers = []
    try:
        for _ in range(n_threads - 1):
            helpers.append(_pool.submit(help_out))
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
