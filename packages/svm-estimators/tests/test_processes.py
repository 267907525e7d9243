"""Fits among threads, in forked children, under Ctrl-C and without a writable disk."""

import _thread
import multiprocessing
import os
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from svm_estimators import SVC, SVCCV, LinearSVC, PegasosSVC
from threadpoolctl import threadpool_info


def noise(n_rows, n_features, n_classes=2):
    X = np.random.default_rng(0).normal(size=(n_rows, n_features))
    return X, np.arange(n_rows) % n_classes


def fingerprint(_=None):
    X, y = noise(1500, 8)
    return np.append(SVC().fit(X, y).decision_function(X), LinearSVC(loss="hinge").fit(X, y).coef_)


def blas_threads():
    return [pool["num_threads"] for pool in threadpool_info() if pool["user_api"] == "blas"]


def test_fits_from_several_threads_give_a_lone_fits_bits():
    expected, before = fingerprint(), blas_threads()
    with ThreadPoolExecutor(4) as pool:
        for result in pool.map(fingerprint, range(8)):
            assert_array_equal(result, expected)
    assert blas_threads() == before


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
@pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")
def test_a_child_forked_after_a_fit_gives_the_same_bits():
    expected = fingerprint()
    context = multiprocessing.get_context("fork")
    results = context.Queue()
    context.Process(target=lambda: results.put(fingerprint()), daemon=True).start()
    assert_array_equal(results.get(timeout=120), expected)


@pytest.mark.parametrize(
    ("model", "shape"),
    [
        (SVC(C=1e3), (100_000, 20, 2)),
        (SVC(C=1e3), (100_000, 20, 3)),
        (SVCCV(), (100_000, 20, 2)),
        (LinearSVC(solver="dual_cd", C=1e4, max_iter=10**9), (50_000, 20, 3)),
        (PegasosSVC(n_steps=10**10), (1000, 20, 3)),
    ],
    ids=str,
)
def test_ctrl_c_ends_a_fit_that_would_take_minutes(model, shape):
    expected, before = fingerprint(), blas_threads()
    timer = threading.Timer(1.0, _thread.interrupt_main)
    data = noise(*shape)
    timer.start()
    with pytest.raises(KeyboardInterrupt):
        model.fit(*data)
    assert_array_equal(fingerprint(), expected)
    assert blas_threads() == before


def run_python(code, **environment):
    command = [sys.executable, "-c", code]
    done = subprocess.run(command, env=os.environ | environment, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    return done.stdout


@pytest.mark.slow
def test_a_second_process_compiles_nothing():
    code = """
import numpy as np
from numba.core import event
from svm_estimators import SVC, LinearSVC
X, y = np.random.default_rng(0).normal(size=(1500, 8)), np.arange(1500) % 2
with event.install_recorder("numba:compile") as recorder:
    SVC().fit(X, y).predict(X), LinearSVC().fit(X, y)
print(len(recorder.buffer))
"""
    run_python(code)
    assert run_python(code).strip() == "0"
