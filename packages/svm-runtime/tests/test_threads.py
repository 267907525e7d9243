import subprocess
import sys
import threading
from concurrent.futures import CancelledError

import pytest
from llvmlite.binding import ffi
from numba.core.compiler_lock import global_compiler_lock
from svm_runtime import checkpoint, map_in_threads, map_ranges, threads
from svm_runtime.threads import cancelled_when


def test_nested_maps_keep_their_order():
    def row(i):
        return map_in_threads(lambda j: i * j, range(5), 4)

    assert map_in_threads(row, range(5), 4, cost=float) == [
        [i * j for j in range(5)] for i in range(5)
    ]


def test_one_failure_stops_the_other_thread():
    started, ended = threading.Event(), threading.Event()

    def work(item):
        if item:
            assert started.wait(30)
            raise KeyError(item)
        started.set()
        try:
            while True:
                checkpoint()
        finally:
            ended.set()

    with pytest.raises(KeyError):
        map_in_threads(work, [0, 1], 2)
    assert ended.is_set()


def test_unwanted_work_stops_on_every_thread():
    both, unwanted = threading.Barrier(2, timeout=30), threading.Event()

    def work(_):
        both.wait()
        unwanted.set()
        while True:
            checkpoint()

    with pytest.raises(CancelledError), cancelled_when(unwanted.is_set):
        map_in_threads(work, [0, 1], 2)
    assert map_in_threads(abs, [-1, -2], 2) == [1, 2]


@pytest.mark.parametrize(("length", "n_ranges"), [(0, 1), (5000, 1), (10**6 + 1, 10), (10**9, 64)])
def test_ranges_cover_the_items_and_are_no_more_than_pay(length, n_ranges):
    firsts, lasts = zip(*map_ranges(lambda first, last: (first, last), length, 3, 64), strict=True)
    assert len(firsts) == n_ranges
    assert (*firsts, length) == (0, *lasts)


def test_the_caller_does_the_work_when_no_thread_can_start(monkeypatch):
    def refuse(_):
        raise RuntimeError("can't start new thread")

    monkeypatch.setattr(threads, "_pool", threads._Pool())
    monkeypatch.setattr(threading.Thread, "start", refuse)
    assert map_in_threads(abs, [-1, -2, -3], 3) == [1, 2, 3]


def test_a_thread_that_outlives_the_main_thread_still_has_helpers():
    code = """
import threading
from svm_runtime import map_in_threads, single_threaded_blas, thread_count
map_in_threads(abs, [1, 2], 2)
def serve():
    threading.main_thread().join()
    both = threading.Barrier(2, timeout=60)
    with single_threaded_blas():
        print(sorted(map_in_threads(lambda _: both.wait(), [1, 2], 2)), thread_count(None) > 0)
threading.Thread(target=serve).start()
"""
    run = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True)
    assert run.stdout == "[0, 1] True\n", run.stderr


@pytest.mark.parametrize("lock", [global_compiler_lock, ffi.lib._lock], ids=["Numba", "LLVM"])
def test_ctrl_c_that_leaves_a_compiler_lock_held_does_not_hang_the_helpers(lock):
    caller, is_held, has_helper, got_it = threading.get_ident(), *(threading.Event() for _ in "abc")

    def work():
        if threading.get_ident() == caller:
            lock.__enter__()
            is_held.set()
            has_helper.wait(10)
            raise KeyboardInterrupt
        is_held.wait(10)
        has_helper.set()
        if lock._lock.acquire(timeout=10):
            lock._lock.release()
            got_it.set()

    with pytest.raises(KeyboardInterrupt):
        threads.run_together(work, 2)
    assert got_it.is_set()
