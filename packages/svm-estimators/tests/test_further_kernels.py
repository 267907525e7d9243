"""The kernels that scikit-learn's SVMs lack, against its fits on their precomputed matrices."""

import numpy as np
import pandas as pd
import pytest
import svm_estimators as ours
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel

GAMMA = 0.3


def tanimoto(X, Z):
    dots = X @ Z.T
    unions = (X * X).sum(axis=1)[:, None] + (Z * Z).sum(axis=1) - dots
    return np.divide(dots, unions, out=np.ones_like(dots), where=unions > 0)


MATRICES = {
    "tanimoto": tanimoto,
    "laplacian": lambda X, Z: laplacian_kernel(X, Z, gamma=GAMMA),
    "chi2": lambda X, Z: chi2_kernel(X, Z, gamma=GAMMA),
    "intersection": lambda X, Z: np.array([np.minimum(x, Z).sum(axis=1) for x in X]),
}


def amounts(n_rows, is_sparse, seed=0):
    """Rows that are not negative, two of them zero, and a noisy target."""
    random = np.random.default_rng(seed)
    n_features, density = (40, 0.15) if is_sparse else (8, 0.8)
    X = random.exponential(size=(n_rows, n_features))
    X *= random.random(X.shape) < density
    X[[3, -3]] = 0.0
    return X, np.sqrt(X) @ np.cos(np.arange(n_features)) + 0.3 * random.normal(size=n_rows)


def values(model, X):
    return getattr(model, "decision_function", model.predict)(X)


@pytest.mark.parametrize("estimator", ["SVC", "NuSVC", "SVR", "NuSVR", "OneClassSVM"])
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("kernel", MATRICES)
def test_a_fit_matches_scikit_learns_on_the_matrix(kernel, is_sparse, estimator):
    X, target = amounts(190, is_sparse)
    y = np.digitize(target, np.quantile(target, [0.3, 0.6])) if "SVC" in estimator else target
    K, form = MATRICES[kernel](X, X[:150]), sparse.csr_array if is_sparse else np.asarray
    model = getattr(ours, estimator)(kernel=kernel, gamma=GAMMA, tol=1e-8)
    twin = getattr(svm, estimator)(kernel="precomputed", tol=1e-8).fit(K[:150], y[:150])
    model.fit(form(X[:150]), y[:150])
    assert_allclose(values(model, form(X[150:])), values(twin, K[150:]), atol=1e-4)


@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("kernel", MATRICES)
def test_a_fit_in_float32_is_optimal_and_the_same_on_any_threads(kernel, is_sparse):
    X, target = amounts(2200, is_sparse)
    y, C = np.where(target > np.median(target), 1.0, -1.0), 5.0
    one, two = (ours.SVC(kernel=kernel, C=C, gamma=GAMMA, n_jobs=n).fit(X, y) for n in (1, 2))
    assert_array_equal(one.dual_coef_, two.dual_coef_)
    assert_array_equal(one.intercept_, two.intercept_)

    beta = np.zeros(len(y))
    beta[one.support_] = one.dual_coef_[0]
    scores = y - MATRICES[kernel](X, X[one.support_]) @ one.dual_coef_[0]
    gap = scores[beta < C * (y > 0)].max() - scores[beta > -C * (y < 0)].min()
    assert gap <= 1.5 * one.tol


@pytest.mark.parametrize("kernel", MATRICES)
def test_probabilities_survive_a_model_file_and_libsvm_is_refused(kernel, tmp_path):
    X, target = amounts(300, is_sparse=False)
    y = target > np.median(target)
    model = ours.SVC(kernel=kernel, probability=True).fit(X[:200], y[:200])
    ours.save_model(model, tmp_path / "model.svm")
    probabilities = ours.load_model(tmp_path / "model.svm").predict_proba(X[200:])
    assert_array_equal(probabilities, model.predict_proba(X[200:]))
    assert np.mean(probabilities.argmax(axis=1) == y[200:]) > 0.75
    with pytest.raises((TypeError, ValueError), match=kernel):
        ours.to_libsvm(model, tmp_path / "model.txt")


@pytest.mark.parametrize("gamma", ["scale", 1.0])
@pytest.mark.parametrize("kernel", ["chi2", "intersection"])
def test_a_negative_value_is_refused_by_the_name_of_its_column(kernel, gamma):
    good = pd.DataFrame({"red": [1.0, 2, 3, 4], "blue": [4.0, 3, 2, 1]})
    bad, y = good.assign(blue=[4, 3, -0.5, 1]), [0, 0, 1, 1]
    model = ours.SVC(kernel=kernel, gamma=gamma).fit(good, y)
    for call in model.predict, lambda X: model.fit(X, y):
        with pytest.raises(ValueError, match=r"column 'blue' holds -0\.5"):
            call(bad)
