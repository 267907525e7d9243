import importlib
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack

import pytest
from svm_runtime import blas, map_in_threads, single_threaded_blas
from threadpoolctl import threadpool_info, threadpool_limits


class OpenMPBuild(threading.local):
    """Stands for a BLAS whose limit belongs to the thread that sets it."""

    internal_api, threading_layer, num_threads = "openblas", "openmp", 4

    def set_num_threads(self, limit):
        self.num_threads = limit


@pytest.fixture
def library(monkeypatch):
    library = OpenMPBuild()
    monkeypatch.setattr(blas, "_libraries", lambda: ([], [library]))
    return library


def test_helpers_take_on_a_limit_that_is_per_thread_and_drop_it(library):
    both = threading.Barrier(2, timeout=60)

    def limit(_):
        both.wait()
        return library.num_threads

    with single_threaded_blas():
        assert map_in_threads(limit, [0, 1], 2) == [1, 1]
    assert map_in_threads(limit, [0, 1], 2) == [4, 4]


def test_the_first_thread_to_leave_gets_its_own_limit_back(library):
    with ThreadPoolExecutor(1) as other, ExitStack() as later:
        with single_threaded_blas():
            other.submit(later.enter_context, single_threaded_blas()).result()
        assert library.num_threads == 4
        assert other.submit(lambda: library.num_threads).result() == 1
        other.submit(later.close).result()


def counts():
    return {pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"}


def test_any_thread_can_set_the_blas_limit_and_any_other_restore_it():
    importlib.import_module("scipy.linalg")
    if blas._libraries()[1]:
        pytest.skip("This BLAS has no limit for the process.")
    with threadpool_limits(2), ThreadPoolExecutor(1) as other, ExitStack() as users:
        other.submit(users.enter_context, single_threaded_blas()).result()
        assert counts() == {1}
        users.close()
        assert counts() == {2}


def test_the_last_user_restores_blas():
    importlib.import_module("scipy.linalg")
    before = counts()
    with single_threaded_blas():
        with single_threaded_blas():
            pass
        assert counts() == {1}
    assert counts() == before
