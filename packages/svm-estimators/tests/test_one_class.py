"""A share ν of the training rows falls outside, and they are the most isolated ones."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.preprocessing import scale
from svm_estimators import OneClassSVM


def with_outliers(seed, n_rows, n_features, n_outliers):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(n_rows, n_features))
    lengths = np.linalg.norm(X[:n_outliers], axis=1, keepdims=True)
    X[:n_outliers] *= 10 * np.sqrt(n_features) / lengths
    return scale(X)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "laplacian"])
@pytest.mark.parametrize(("n_rows", "n_features"), [(200, 30), (1000, 10), (3000, 5)])
def test_gross_outliers_are_the_ones_outside(n_rows, n_features, kernel, form):
    X = form(with_outliers(n_rows, n_rows, n_features, 10))
    model = OneClassSVM(nu=10 / n_rows, kernel=kernel)
    labels = model.fit_predict(X)
    assert np.flatnonzero(labels < 0).tolist() == list(range(10))
    assert_array_equal(model.predict(X), labels)


@pytest.mark.parametrize("seed", range(12))
def test_about_a_share_nu_is_outside_and_the_values_are_the_optimums(seed):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rng.integers(100, 900), rng.integers(2, 20)))
    settings = {"nu": rng.choice([0.03, 0.1, 0.5]), "gamma": rng.choice([0.3, 1, 4]) / X.shape[1]}
    model, exact = OneClassSVM(**settings).fit(X), svm.OneClassSVM(**settings, tol=1e-8).fit(X)
    allowed = settings["nu"] * len(X)
    assert 0.9 * allowed - 2 <= np.sum(model.predict(X) < 0) <= allowed
    assert_allclose(model.decision_function(X), exact.decision_function(X), atol=model.tol)
    assert model.kkt_gap_ <= model.tol


def test_copies_of_an_outlier_go_outside_together_as_its_weight_would():
    X, weights = with_outliers(0, 300, 10, 3), np.ones(300, int)
    X, weights[:3] = X * np.where(np.arange(300) < 3, 5, 1)[:, None], 2
    copied = OneClassSVM(nu=0.05, gamma=0.02).fit(X.repeat(weights, axis=0))
    weighted = OneClassSVM(nu=0.05, gamma=0.02).fit(X, sample_weight=weights)
    assert_array_equal(copied.predict(X), weighted.predict(X))
    assert (copied.predict(X[:3]) < 0).all()


@pytest.mark.parametrize("kernel", ["linear", "poly"])
def test_rows_round_the_origin_give_a_flat_function_and_still_a_share_nu_outside(kernel):
    X = np.random.default_rng(0).normal(size=(1500, 6))
    model = OneClassSVM(kernel=kernel, nu=0.3).fit(X)
    assert_allclose(model.decision_function(X), 0, atol=2 * model.tol)
    assert np.mean(model.predict(X) < 0) == pytest.approx(0.3, abs=0.01)
    assert model.n_iter_ < len(X)


@pytest.mark.parametrize("seed", range(6))
def test_few_rows_end_alike_on_their_own_tile_and_through_the_solver(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(60, 4))[rng.integers(60, size=90)]
    on_tile = OneClassSVM(nu=0.2).fit(X)
    monkeypatch.setattr("svm_solvers.smo.outliers._FEW_ROWS", 0)
    plain = OneClassSVM(nu=0.2).fit(X)
    assert_array_equal(on_tile.predict(X), plain.predict(X))
    assert_allclose(on_tile.decision_function(X), plain.decision_function(X), atol=1e-4)
