"""Threads for compiled loops that release the GIL.

Numba's own `parallel=True` aborts when two threads use it and kills forked children, so work runs
on one shared pool of Python threads instead. The calling thread always takes part, and helpers
that have not started by the time it finishes are called off. A busy pool therefore costs nothing,
and nested use can neither deadlock nor run more threads than there are cores.
"""

import math
import os
import queue
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError
from contextlib import contextmanager, nullcontext, suppress
from functools import partial
from typing import TypeVar

from svm_runtime.blas import is_blas_limited, single_threaded_blas
from svm_runtime.forks import in_forked_child, release_compiler_locks

Item = TypeVar("Item")
Result = TypeVar("Result")

# Waking a thread and leading it into a compiled loop takes as long as this many vector operations.
# It needs the GIL, so threads start one after another.
_THREAD_COST = 25_000


class _Pool:
    """Helper threads. `ThreadPoolExecutor` would refuse work once the main thread has ended."""

    def __init__(self) -> None:
        self.start_afresh()

    def start_afresh(self) -> None:
        self._tasks: queue.SimpleQueue[Callable[[], None]] = queue.SimpleQueue()
        self._idle: list[None] = []  # a count, which threads can change without a lock
        self._vacancies = iter(range(max(1, (os.cpu_count() or 1) - 1)))
        self._has_threads = False

    def offer(self, task: Callable[[], None]) -> None:
        """Offer a helper a task that raises nothing. None may ever take it."""
        try:
            self._idle.pop()
        except IndexError:
            if next(self._vacancies, None) is not None:
                with suppress(RuntimeError):  # The system may allow no more threads.
                    threading.Thread(target=self._serve, name="wide-margin", daemon=True).start()
                    self._has_threads = True
        if self._has_threads:
            self._tasks.put(task)

    def _serve(self) -> None:
        while True:
            self._tasks.get()()
            self._idle.append(None)


class _ThreadState(threading.local):
    # For each piece of work that the thread is inside, whether it should be given up.
    reasons_to_stop: tuple[Callable[[], object], ...] = ()


class _SharedWork:
    """One call of `run_together`. Each helper holds a lock of its own while it takes part."""

    def __init__(self, work: Callable[[], object]) -> None:
        self._work: Callable[[], object] | None = work
        self._locks: list[threading.Lock] = []
        self._limit = single_threaded_blas if is_blas_limited() else nullcontext
        self.errors: list[BaseException] = []
        has_failed: Callable[[], object] = partial(bool, self.errors)
        self.reasons_to_stop = (*_thread.reasons_to_stop, has_failed)

    def call_helper(self) -> None:
        self._locks.append(threading.Lock())
        _pool.offer(partial(self._help, self._locks[-1]))

    def _help(self, lock: threading.Lock) -> None:
        with lock:
            if (work := self._work) is not None:
                _thread.reasons_to_stop = self.reasons_to_stop
                try:
                    with self._limit():
                        work()
                except BaseException as error:
                    self.errors.append(error)
                _thread.reasons_to_stop = ()

    def finish(self) -> None:
        """Call off the helpers that have not started, and wait for the others."""
        self._work = None
        release_compiler_locks()  # They may be waiting for one.
        for lock in self._locks:
            with lock:
                pass


_pool, _thread = _Pool(), _ThreadState()
in_forked_child(_pool.start_afresh)


def checkpoint() -> None:
    """Give up if another thread on the same work has failed, or if the work is no longer wanted."""
    for should_stop in _thread.reasons_to_stop:
        if should_stop():
            raise CancelledError


@contextmanager
def cancelled_when(should_stop: Callable[[], object]) -> Iterator[None]:
    """Make every `checkpoint` inside, on this thread or its helpers, ask this question too."""
    outer = _thread.reasons_to_stop
    try:
        _thread.reasons_to_stop = (*outer, should_stop)
        yield
    finally:
        _thread.reasons_to_stop = outer


def run_together(work: Callable[[], object], n_threads: int) -> None:
    """Call `work` on up to `n_threads` threads; each call takes pieces until none is left."""
    if n_threads <= 1:
        work()
        return
    outer, shared = _thread.reasons_to_stop, _SharedWork(work)
    try:
        _thread.reasons_to_stop = shared.reasons_to_stop
        for _ in range(n_threads - 1):
            shared.call_helper()
        work()
        shared.finish()
    except BaseException as error:
        shared.errors.append(error)
        shared.finish()
        if not isinstance(error, CancelledError):  # Otherwise the first to fail says why.
            raise
    finally:
        _thread.reasons_to_stop = outer
    if shared.errors:
        raise shared.errors[0]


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


def worthwhile_threads(operations: float, n_threads: int) -> int:
    """Return the number of threads t, up to `n_threads`, at which some work ends soonest.

    It takes about `operations / t` plus t starts.

    >>> [worthwhile_threads(operations, 64) for operations in (1e4, 1e6, 1e7, 1e9)]
    [1, 6, 20, 64]
    """
    return max(1, min(n_threads, int(math.sqrt(operations / _THREAD_COST))))


def map_ranges(
    work: Callable[[int, int], Result], length: int, cost: float, n_threads: int
) -> list[Result]:
    """Return `work(first, last)` for ranges that cover `length` items of `cost` operations each."""
    count = worthwhile_threads(length * cost, n_threads)
    if count == 1:
        return [work(0, length)]
    return map_in_threads(
        lambda k: work(length * k // count, length * (k + 1) // count), range(count), count
    )
