"""Run the tests on several processes, without compiling the same code in each."""

import gc
import os
import signal

import pytest
from filelock import FileLock
from numba.core.compiler_lock import global_compiler_lock
from numba.core.dispatcher import Dispatcher

# A cold run spends much of its time compiling, which further workers could only wait for.
_MOST_WORKERS = 4


def pytest_xdist_auto_num_workers(config):
    """Tests that are named on the command line run in one process, unless `-n` says otherwise."""
    is_whole_suite = not config.option.file_or_dir
    return min(os.cpu_count() or 1, _MOST_WORKERS) if is_whole_suite else 0


@pytest.fixture(scope="session", autouse=True)
def one_worker_compiles_each_function(worker_id, tmp_path_factory):
    """A worker that needs a function which another is compiling waits, and finds it on disk."""
    folder, compile_now = tmp_path_factory.getbasetemp().parent, Dispatcher.compile

    def compile_in_turn(dispatcher, signature):
        function = dispatcher.py_func
        lock = folder / f"{function.__module__}.{function.__name__}.lock"
        # Numba's own lock comes first, or two threads could each hold what the other waits for.
        with global_compiler_lock, FileLock(lock, is_singleton=True):
            return compile_now(dispatcher, signature)

    with pytest.MonkeyPatch.context() as patch:
        if worker_id != "master":
            patch.setattr(Dispatcher, "compile", compile_in_turn)
        yield


def pytest_configure(config):
    """Slow tests run when they are named, or chosen by `-m`."""
    if not (config.option.file_or_dir or config.option.markexpr):
        config.option.markexpr = "not slow"
    # A shell starts background jobs with Ctrl-C ignored, and some tests need it to end a fit.
    signal.signal(signal.SIGINT, signal.default_int_handler)


def pytest_collection_finish():
    """Each full garbage collection would otherwise walk through all tests and modules again."""
    gc.freeze()
    gc.set_threshold(20_000)
