"""An estimator holds one frozen model, and its attributes are read-only views of that."""

import copy
import pickle
import sys
import threading
from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, OneClassSVM
from svm_kernels.engine import KernelExpansion

X = np.random.default_rng(0).normal(size=(60, 4))
Y = np.arange(60) % 3
EDITS = [
    *((SVC(), name) for name in ("dual_coef_", "support_vectors_", "intercept_")),
    *((SVR(kernel="linear"), name) for name in ("dual_coef_", "support_vectors_", "intercept_")),
    *((kind(), name) for kind in (LinearSVC, LinearSVR) for name in ("coef_", "intercept_")),
    (OneClassSVM(), "offset_"),
]


def values(model):
    return getattr(model, "decision_function", model.predict)(X[:2])


def entries(array):
    return array.data if sparse.issparse(array) else array


def test_a_model_is_prepared_once_whatever_is_read(monkeypatch):
    calls, prepare = [], KernelExpansion.__init__
    monkeypatch.setattr(KernelExpansion, "__init__", lambda *args: calls.append(prepare(*args)))
    model = SVC().fit(X, Y)
    for rows in X[:1], X, X[:2]:
        assert model.support_vectors_.shape[0] == model.dual_coef_.shape[1]
        model.predict(rows), model.decision_function(rows)
    assert len(calls) == 1


def test_predicting_leaves_no_trace_in_a_pickle():
    model = SVC().fit(X, Y)
    saved = pickle.dumps(model), pickle.dumps(model.model_)
    model.predict(X[:1]), model.predict(X)
    assert (pickle.dumps(model), pickle.dumps(model.model_)) == saved
    assert_array_equal(pickle.loads(saved[1]).predict(X), model.predict(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("model", "name"), EDITS)
def test_an_attribute_cannot_be_written_to_but_can_be_assigned(model, name, form):
    model = clone(model).fit(form(X), Y)
    before, twin = values(model), copy.copy(model)
    for each in model, pickle.loads(pickle.dumps(model)):
        with pytest.raises(ValueError, match="read-only"):
            entries(getattr(each, name))[...] *= 0.5

    halved = 0.5 * getattr(model, name)
    setattr(model, name, halved)
    after = values(model)
    assert not np.array_equal(after, before)
    entries(halved)[...] = 7  # The model has its own copy.
    assert_array_equal(values(model), after)
    assert_array_equal(values(copy.deepcopy(model)), after)
    assert_array_equal(values(twin), before)


def test_support_vectors_can_be_pruned_one_attribute_at_a_time():
    model = SVR(gamma=0.5).fit(X, Y)
    model.dual_coef_, model.support_vectors_ = model.dual_coef_[:, :1], model.support_vectors_[:1]
    model.support_, model.n_support_ = model.support_[:1], [1]
    kernel_values = np.exp(-0.5 * ((X - model.support_vectors_) ** 2).sum(axis=1))
    assert_allclose(model.predict(X), model.dual_coef_[0] * kernel_values + model.intercept_)


def test_a_linear_classifier_can_be_put_together_by_hand():
    model = LinearSVC()
    model.coef_, model.intercept_ = [[1.0, -1.0]], [0.5]
    with pytest.raises(NotFittedError):
        model.predict([[0, 0]])
    model.classes_ = ["no", "yes"]
    assert model.predict([[0, 0], [0, 1]]).tolist() == ["yes", "no"]


def test_with_model_leaves_the_estimator_alone():
    model = SVR().fit(X, Y)
    before = model.predict(X)
    moved = model.with_model(replace(model.model_, intercepts=model.intercept_ + 1))
    assert_allclose(moved.predict(X), before + 1)
    assert_array_equal(moved.intercept_, model.intercept_ + 1)
    assert_array_equal(model.predict(X), before)


def test_a_prediction_during_a_refit_is_the_old_model_or_the_new():
    labels = X[:, 0] > 0, X[:, 1] > 0.8
    answers = [values(SVC().fit(X, y)).tolist() for y in labels]
    model, interval = SVC().fit(X, labels[0]), sys.getswitchinterval()
    thread = threading.Thread(target=lambda: [model.fit(X, y) for y in labels * 100])
    sys.setswitchinterval(1e-6)
    try:
        thread.start()
        while thread.is_alive():
            assert values(model).tolist() in answers
    finally:
        sys.setswitchinterval(interval)
        thread.join()
