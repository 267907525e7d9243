"""A child that is forked while another thread is in the middle of something."""

import importlib
import os
import signal
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import pytest
from numba.core.compiler_lock import global_compiler_lock
from svm_runtime import cached_property, map_in_threads, no_fork, single_threaded_blas
from threadpoolctl import threadpool_info

pytestmark = [
    pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork"),
    pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning"),
]


def is_true_in_a_child(check):
    if child := os.fork():
        return os.waitpid(child, 0)[1] == 0
    status = 1
    try:
        signal.signal(signal.SIGALRM, signal.SIG_DFL)
        signal.alarm(60)
        status = int(not check())
    finally:
        os._exit(status)


@contextmanager
def another_thread_inside(call, seconds=60):
    """`call(pause)` runs on another thread, which pauses until the block or `seconds` are over."""
    inside, done = threading.Event(), threading.Event()
    with ThreadPoolExecutor(1) as other:
        other.submit(call, lambda: (inside.set(), done.wait(seconds)))
        assert inside.wait(60)
        try:
            yield
        finally:
            done.set()


def holding(context):
    def call(pause):
        with context:
            pause()

    return call


class Model:
    def __init__(self):
        self.during, self.n_computations = lambda: None, 0

    @cached_property
    def weights(self):
        self.n_computations += 1
        self.during()
        return 42


@pytest.mark.parametrize("lock", [global_compiler_lock, no_fork], ids=["compiler", "ours"])
def test_the_child_can_compile_and_use_threads(empty_store, install, lock):
    source = "from svm_runtime import compiled\ndouble = compiled(lambda x: 2 * x)"
    double = install(sample=source).double

    def check():
        with single_threaded_blas():
            return map_in_threads(double, [1, 2], 2) == [2, 4]

    with another_thread_inside(holding(lock), seconds=0.2):
        assert is_true_in_a_child(check)


def test_the_child_can_read_a_property_that_was_being_computed():
    model = Model()

    def compute(pause):
        model.during = pause
        return model.weights

    with another_thread_inside(compute):
        model.during = lambda: None
        assert is_true_in_a_child(lambda: model.weights == 42)


def test_threads_that_ask_together_compute_a_property_once():
    model = Model()
    model.during = lambda: time.sleep(0.05)
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(lambda _: model.weights, range(4))) == [42] * 4
    assert model.n_computations == 1


def test_the_child_does_not_keep_another_threads_blas_limit():
    importlib.import_module("scipy.linalg")
    before = threadpool_info()
    with another_thread_inside(holding(single_threaded_blas())):
        assert is_true_in_a_child(lambda: threadpool_info() == before)
