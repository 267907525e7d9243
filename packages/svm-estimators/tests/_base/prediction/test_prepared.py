"""What a model prepares is made once, is never stale, and is no part of the model."""

import copy
import gc
import pickle
import weakref

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from svm_estimators import SVC, SVR

X = np.random.default_rng(0).normal(size=(60, 4))
Y = np.arange(60) % 3


def test_a_model_is_prepared_once(monkeypatch):
    calls, prepare = [], SVC._prepare
    monkeypatch.setattr(SVC, "_prepare", lambda model: calls.append(1) or prepare(model))
    model = SVC().fit(X, Y)
    for rows in X[:1], X, X[:2]:
        model.predict(rows), model.decision_function(rows)
    assert len(calls) == 1


def test_predicting_leaves_no_trace_in_the_model_or_its_pickle():
    model = SVC().fit(X, Y)
    names, saved = set(vars(model)), pickle.dumps(model)
    model.predict(X[:1]), model.predict(X)
    assert set(vars(model)) == names
    assert pickle.dumps(model) == saved


def halve_in_place(array):
    (array.data if sparse.issparse(array) else array)[...] *= 0.5


@pytest.mark.parametrize(
    "change",
    [
        lambda model: model.fit(2 * model.support_vectors_[:9], Y[:9]),
        lambda model: model.set_params(kernel="sigmoid"),
        lambda model: model.set_params(degree=2),
        lambda model: model.set_params(coef0=0.5),
        lambda model: vars(model).update(dual_coef_=vars(model)["dual_coef_"] * 2),
        lambda model: setattr(model, "support_vectors_", model.support_vectors_ * 2),
        lambda model: halve_in_place(model.dual_coef_),
        lambda model: halve_in_place(model.support_vectors_),
        lambda model: halve_in_place(model.intercept_),
    ],
)
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("kind", "method"), [(SVC, "decision_function"), (SVR, "predict")])
def test_a_change_takes_effect(kind, method, form, change):
    model = kind(kernel="poly").fit(form(X), Y)
    before = getattr(model, method)(X[:1])
    change(model)
    after = getattr(model, method)(X[:1])
    assert not np.array_equal(after, before)
    assert_array_equal(after, getattr(copy.deepcopy(model), method)(X[:1]))


def test_a_change_to_a_copy_leaves_the_model_alone():
    model = SVR().fit(X, Y)
    before, twin = model.predict(X[:1]), copy.copy(model)
    twin.dual_coef_ = 0 * twin.dual_coef_
    assert_array_equal(twin.predict(X[:1]), model.intercept_)
    assert_array_equal(model.predict(X[:1]), before)


def test_what_was_prepared_goes_with_its_model_even_if_the_kernel_refers_to_it():
    class Owner:
        def kernel(self, A, B):
            return A @ B.T

    owner = Owner()
    owner.model = SVC(kernel=owner.kernel).fit(X, Y)
    owner.model.predict(X)
    weights = weakref.ref(owner.model.dual_coef_)
    owner.model.predict(X)
    del owner
    gc.collect()
    assert weights() is None


def test_an_unfitted_model_has_no_fitted_arrays():
    assert not hasattr(SVC(), "dual_coef_")
    model = SVC().fit(X, Y)
    del model.support_vectors_
    assert not hasattr(model, "support_vectors_")
