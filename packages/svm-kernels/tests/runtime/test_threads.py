import importlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from svm_kernels.runtime import (
    checkpoint,
    map_in_threads,
    single_threaded_blas,
    thread_count,
    usable_cores,
)
from threadpoolctl import threadpool_info, threadpool_limits


def test_n_jobs_counts_as_in_joblib(monkeypatch):
    assert thread_count(None) == thread_count(-1) == usable_cores()
    assert (thread_count(3), thread_count(-1000)) == (3, 1)
    monkeypatch.setenv("OMP_NUM_THREADS", "1")
    assert thread_count(None) == 1
    with pytest.raises(ValueError, match="n_jobs"):
        thread_count(0)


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


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_any_thread_can_set_the_blas_limit_and_any_other_restore_it():
    importlib.import_module("scipy.linalg")
    with threadpool_limits(2), ThreadPoolExecutor(1) as other, ExitStack() as users:
        other.submit(users.enter_context, single_threaded_blas()).result()
        assert counts() == {1}
        users.close()
        assert counts() == {2}


def test_the_last_user_restores_blas():
    before = counts()
    with single_threaded_blas():
        with single_threaded_blas():
            pass
        assert counts() == {1}
    assert counts() == before
