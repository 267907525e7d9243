"""Callable kernels: one call for a small problem, and blocks through the cache for a large one."""

import pickle
import threading
import time
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
import svm_estimators
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn.metrics.pairwise import rbf_kernel
from svm_estimators import SVC, SVR


def problem(n_rows, n_classes=2):
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(0).normal(size=(n_rows, 4)) + 3 * np.eye(4)[y], y


class Recorded:
    """The RBF kernel, which notes the shape of each call and fails if two overlap."""

    def __init__(self, numbers=lambda points: points):
        self.numbers, self.shapes, self.threads, self.is_busy = numbers, [], set(), False

    def __call__(self, A, B):
        assert not self.is_busy
        self.is_busy = True
        time.sleep(0)
        values = rbf_kernel(self.numbers(A), self.numbers(B))
        self.shapes.append(values.shape)
        self.threads.add(threading.get_ident())
        self.is_busy = False
        return values


def test_a_small_problem_makes_one_call_as_scikit_learn_does():
    (X, y), kernel = problem(1000, 3), Recorded()
    SVC(kernel=kernel, probability=True).fit(X, y).predict(X[:50])
    assert kernel.shapes == [(1000, 1000), (50, 1000)]


@pytest.mark.parametrize(
    ("name", "n_classes"), [("SVC", 3), ("NuSVC", 2), ("SVR", 2), ("NuSVR", 2), ("OneClassSVM", 2)]
)
def test_blocks_give_the_model_of_the_whole_matrix(name, n_classes):
    (X, y), kernel = problem(1100, n_classes), Recorded()
    kind = getattr(svm_estimators, name)
    method = "predict" if "SVR" in name else "decision_function"
    model = kind(kernel=kernel, cache_size=4, tol=1e-5, n_jobs=2).fit(X, y)
    expected = getattr(kind(gamma=0.25, tol=1e-5).fit(X, y), method)(X + 0.1)
    assert_allclose(getattr(model, method)(X + 0.1), expected, atol=2e-4)
    assert max(a * b for a, b in kernel.shapes) <= 512**2
    assert kernel.threads == {threading.get_ident()}
    kernel.shapes.clear()
    getattr(model, method)(X[:1])
    assert sum(b for _, b in kernel.shapes) == len(model.support_)


def from_words(words):
    return np.array([word.split() for word in words], float)


def as_words(X):
    return [" ".join(map(str, row)) for row in X.tolist()]


@pytest.mark.parametrize(
    ("form", "numbers"),
    [
        (as_words, from_words),
        (lambda X: np.array(as_words(X)), from_words),
        (lambda X: pd.Series(as_words(X), index=range(len(X), 0, -1)), from_words),
        (lambda X: pd.DataFrame(X, columns=list("abcd")), lambda frame: frame[list("abcd")]),
        (sparse.coo_matrix, lambda matrix: matrix.toarray()),
    ],
    ids=["list", "strings", "series", "frame", "sparse"],
)
def test_blocks_keep_the_kind_of_container(form, numbers):
    X, y = problem(700)
    model = SVC(kernel=Recorded(numbers), cache_size=0.5, tol=1e-5).fit(form(X), y)
    expected = SVC(gamma=0.25, tol=1e-5).fit(X, y).decision_function(X)
    assert_allclose(model.decision_function(form(X)), expected, atol=2e-4)


def test_probabilities_on_blocks_survive_a_pickle():
    X, y = problem(900)
    model = SVC(kernel=rbf_kernel, cache_size=2, probability=True, random_state=0).fit(X, y)
    expected = SVC(gamma=0.25, probability=True, random_state=0).fit(X, y).predict_proba(X)
    assert_allclose(pickle.loads(pickle.dumps(model)).predict_proba(X), expected, atol=0.01)


def test_memory_follows_the_cache():
    X, y = problem(6000)
    model = SVC(kernel=rbf_kernel, cache_size=2)
    model.fit(X[:900], y[:900]).predict(X[:9])  # Compile first.
    tracemalloc.start()
    try:
        assert model.fit(X, y).score(X, y) > 0.97
        assert tracemalloc.get_traced_memory()[1] < 0.1 * 8 * 6000**2
    finally:
        tracemalloc.stop()


def test_a_function_that_needs_all_the_points_still_gets_them():
    X, y = problem(700)
    K = rbf_kernel(X, gamma=1 / X.var())
    expected = SVC(kernel="precomputed").fit(K, y).decision_function(K)
    adapting = SVC(kernel=lambda A, B: rbf_kernel(A, B, gamma=1 / B.var()), cache_size=1).fit(X, y)
    assert_allclose(adapting.decision_function(X), expected, atol=1e-6)
    assert_allclose(
        SVC(kernel=lambda A, B: K, cache_size=1).fit(X, y).intercept_, adapting.intercept_
    )


def test_predictions_from_many_threads_take_turns_with_the_function():
    X, y = problem(200)
    model = SVC(kernel=Recorded()).fit(X, y)
    with ThreadPoolExecutor(6) as pool:
        assert all(labels.shape == (200,) for labels in pool.map(model.predict, [X] * 30))


def test_a_model_with_no_support_vectors_predicts_its_intercept():
    X, y = problem(700)
    model = SVR(kernel=rbf_kernel, epsilon=5, cache_size=1).fit(X, y)
    assert model.predict(X[:3]).tolist() == [model.intercept_[0]] * 3


@pytest.mark.parametrize(
    ("spoil", "error", "cause"),
    [
        (lambda K: K * np.nan, ValueError, "NaN"),
        (lambda K: K[:, 1:], ValueError, r"gave shape \(\d+, \d+\) for"),
        (lambda K: 1 / 0, ZeroDivisionError, "division"),
    ],
)
def test_a_fault_in_a_late_block_names_its_cause(spoil, error, cause):
    def kernel(A, B):
        return rbf_kernel(A, B) if len(B) < 200 else spoil(rbf_kernel(A, B))

    with pytest.raises(error, match=cause):
        SVC(kernel=kernel, cache_size=1).fit(*problem(700))
