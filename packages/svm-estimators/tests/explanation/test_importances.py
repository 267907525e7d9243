"""`feature_importances_` against a slow twin, and inside scikit-learn's selectors."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.feature_selection import RFE, SelectFromModel
from svm_estimators import SVC, SVR, OneClassSVM
from svm_kernels.kernel import KERNELS
from svm_models.explanation import importances


def amounts():
    rng = np.random.default_rng(0)
    X = rng.random((80, 6)) * (rng.random((80, 6)) < [0.9, 0.7, 0.5, 0.3, 0, 0.1])
    return X, np.arange(80) % 3


def slowly(model):
    Z, weights = sparse.csr_array(model.vectors).toarray(), model.weights_by_machine()
    changes = []
    for is_changed in np.eye(Z.shape[1], dtype=bool):
        losses = model.decisions(Z) - model.decisions(np.where(is_changed, np.median(Z, axis=0), Z))
        changes.append(np.abs(np.diag(weights @ losses)).sum())
    return changes / np.sum(changes)


@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
def test_every_kernel_agrees_with_the_slow_twin(kernel, form):
    X, y = amounts()
    model = SVC(kernel=kernel, gamma=0.7, coef0=0.3).fit(form(X), y)
    assert_allclose(model.feature_importances_, slowly(model.model_), atol=1e-11)
    assert model.feature_importances_[4] == 0


@pytest.mark.parametrize("model", [SVR(), OneClassSVM()], ids=str)
def test_other_machines_agree_with_it_in_batches(model, monkeypatch):
    monkeypatch.setattr(importances, "_VALUES_AT_ONCE", 100)
    assert_allclose(model.fit(*amounts()).feature_importances_, slowly(model.model_), atol=1e-11)


def test_the_linear_kernel_has_squared_weights_and_selectors_keep_to_coef():
    X, _ = amounts()
    y = X[:, 0] > X[:, 1] + 2 * X[:, 2]
    model = SVC(kernel="linear", C=10).fit(X, y)
    squares = model.coef_[0] ** 2
    assert_allclose(model.feature_importances_, squares / squares.sum(), atol=1e-11)
    assert SelectFromModel(model).fit(X, y).threshold_ == np.abs(model.coef_).mean()


def test_elimination_keeps_the_five_features_that_act_through_products():
    X = np.random.default_rng(0).normal(size=(500, 100))
    y = X[:, 3] * X[:, 20] + X[:, 41] * X[:, 77] + X[:, 77] * X[:, 99] > 0
    selector = RFE(SVC(), n_features_to_select=5, step=3).fit(X, y)
    assert_array_equal(selector.get_support(indices=True), [3, 20, 41, 77, 99])


def test_they_are_computed_when_read_and_once_for_each_fit():
    X, y = amounts()
    model = SVC().fit(X, y)
    assert "support_" in dir(model)
    assert model._repr_html_()
    assert model.model_ not in importances._known
    first = model.feature_importances_
    assert model.feature_importances_ is first
    assert_allclose(model.fit(X[:, ::-1], y).feature_importances_, first[::-1], atol=1e-3)


def test_models_that_cannot_have_any():
    X, y = amounts()
    assert not hasattr(SVC(), "feature_importances_")
    assert not hasattr(SVC(kernel="precomputed").fit(X @ X.T, y), "feature_importances_")
    assert_array_equal(SVR(epsilon=9).fit(X, y).feature_importances_, np.zeros(6))
