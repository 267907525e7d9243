"""Small inputs on which other SVM software fails, and degenerate problems."""

import warnings

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone, is_classifier
from sklearn.exceptions import ConvergenceWarning
from svm_calibration import NoSignalWarning
from svm_estimators import (
    SVC,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PegasosSVC,
)

KERNEL = [kind(tol=1e-9) for kind in (SVC, NuSVC, SVR, NuSVR, OneClassSVM)]
EXACT = [*KERNEL, LinearSVC(tol=1e-10), LinearSVR(tol=1e-10)]
CLASSIFIERS = [model for model in EXACT if is_classifier(model)]
CALIBRATED = [SVC(), NuSVC(nu=0.02), SVC(multi_class="ovr"), LinearSVC(), PegasosSVC(n_steps=2000)]


def blobs(n_rows, n_classes, radius=2.0, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % n_classes)
    angles = 2 * np.pi * y / n_classes
    centres = radius * np.column_stack([np.cos(angles), np.sin(angles)])
    return centres + random.normal(size=(n_rows, 2)), y


def values(model, X):
    return model.decision_function(X) if hasattr(model, "decision_function") else model.predict(X)


@pytest.mark.parametrize("model", EXACT, ids=str)
def test_weight_zero_equals_a_dropped_row(model):
    X, y = blobs(80, 2)
    weighted = clone(model).fit(X, y, np.arange(80) >= 20)
    dropped = clone(model).fit(X[20:], y[20:])
    assert_allclose(values(weighted, X), values(dropped, X), atol=1e-5)
    if hasattr(weighted, "support_"):
        assert_array_equal(weighted.support_, dropped.support_ + 20)
        assert_array_equal(X[weighted.support_], weighted.support_vectors_)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("model", CLASSIFIERS, ids=str)
def test_a_class_without_weight_is_absent(model, form):
    X, y = blobs(90, 3)
    expected = clone(model).fit(form(X[y > 0]), y[y > 0]).predict(X)
    assert_array_equal(clone(model).fit(form(X), y, y > 0).predict(X), expected)
    by_class = clone(model).set_params(class_weight={0: 0})
    assert_array_equal(by_class.fit(form(X), y).predict(X), expected)


@pytest.mark.parametrize("model", EXACT, ids=str)
def test_weight_k_equals_k_copies(model):
    X, y = blobs(60, 3)
    counts = np.random.default_rng(1).integers(1, 4, 60) + 2 * (y == 0)
    model = clone(model).set_params(**{"class_weight": "balanced"} if is_classifier(model) else {})
    repeated = clone(model).fit(X.repeat(counts, axis=0), y.repeat(counts))
    assert_allclose(values(model.fit(X, y, counts), X), values(repeated, X), atol=1e-5)


def test_nu_svc_honours_class_weights():
    X, y = blobs(80, 2, radius=1)
    by_class = NuSVC(nu=0.3, gamma=0.5, tol=1e-8, class_weight={1: 3}).fit(X, y)
    by_row = NuSVC(nu=0.3, gamma=0.5, tol=1e-8).fit(X, y, 1 + 2 * y)
    plain = NuSVC(nu=0.3, gamma=0.5, tol=1e-8).fit(X, y)
    assert_allclose(values(by_class, X), values(by_row, X), atol=1e-6)
    assert np.abs(values(by_class, X) - values(plain, X)).max() > 0.1


@pytest.mark.parametrize("model", CALIBRATED, ids=str)
def test_probability_never_falls_as_the_decision_value_rises(model):
    warned = 0
    for seed in range(20):
        X, y = np.random.default_rng(seed).normal(size=(30, 20)), np.arange(30) % 2
        X[:, 0] += 0.3 * y
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", NoSignalWarning)
            fitted = clone(model).set_params(probability=True).fit(X, y)
        warned += len(caught)
        ranked = fitted.predict_proba(X)[np.argsort(values(fitted, X)), 1]
        assert (np.diff(ranked) >= 0).all()
        assert ranked[-1] > ranked[0]
    assert 0 < warned < 20


@pytest.mark.filterwarnings("ignore::svm_calibration.NoSignalWarning")
@pytest.mark.parametrize("counts", [(30, 30, 1), (30, 30, 3), (30, 1), (1, 1)], ids=str)
@pytest.mark.parametrize("model", CALIBRATED, ids=str)
def test_tiny_classes_can_be_calibrated(model, counts):
    y = np.repeat(np.arange(len(counts)), counts)
    X = np.random.default_rng(0).normal(size=(len(y), 3)) + 4 * np.eye(3)[y]
    probabilities = clone(model).set_params(probability=True).fit(X, y).predict_proba(X)
    assert probabilities.shape == (len(y), len(counts))
    assert_allclose(probabilities.sum(axis=1), 1)


def test_a_hopeless_polynomial_ends_and_suggests_scaling():
    X, y = blobs(40, 2, radius=0.2)
    with pytest.warns(ConvergenceWarning, match="(?i)scaling"):
        model = SVC(kernel="poly", gamma=1).fit(X * 100 + 1000, y)
    assert np.isfinite(model.dual_coef_).all()


@pytest.mark.parametrize("nu", [1e-6, 0.01, 0.3])
def test_at_most_a_share_nu_is_outside_even_if_nu_is_tiny(nu):
    X = np.random.default_rng(0).normal(size=(300, 2))
    model = OneClassSVM(nu=nu).fit(X)
    assert np.mean(model.predict(X) < 0) <= nu <= len(model.support_) / 300
    assert model.predict([[9.0, 9.0]]) == -1


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_rows", [100, 800])
@pytest.mark.parametrize("model", KERNEL, ids=str)
def test_a_timestamp_offset_changes_nothing(model, n_rows, form):
    X, y = blobs(n_rows, 2)
    X = np.hstack([np.round(X * 1024) / 1024, np.zeros((n_rows, 30 * (form is not np.asarray)))])
    shifted = X + 1.7e9 * (np.arange(X.shape[1]) == 0)
    model = clone(model).set_params(gamma=0.5, tol=1e-3)
    plain = values(clone(model).fit(form(X), y), form(X))
    assert_array_equal(values(model.fit(form(shifted), y), form(shifted)), plain)


def test_clusters_far_apart_keep_their_digits():
    X, y = blobs(100, 2)
    far = np.vstack([X, X + 1e9])
    both = SVC(gamma=0.5, tol=1e-8).fit(far, np.tile(y, 2))
    alone = SVC(gamma=0.5, tol=1e-8).fit(X, y)
    assert_allclose(values(both, far), np.tile(values(alone, X), 2), atol=1e-5)


@pytest.mark.parametrize("model", [*EXACT, PegasosSVC(n_steps=500)], ids=str)
def test_wide_indices_give_the_same_model(model):
    X, y = blobs(80, 2)
    narrow = sparse.csr_array(np.hstack([X, np.zeros((80, 20))]))
    wide = narrow.copy()
    wide.indices, wide.indptr = wide.indices.astype(np.int64), wide.indptr.astype(np.int64)
    assert_array_equal(
        values(clone(model).fit(wide, y), wide), values(clone(model).fit(narrow, y), narrow)
    )


@pytest.mark.parametrize("n_rows", [40, 2000])
def test_a_hard_margin_that_does_not_exist_is_reported(n_rows):
    X, y = blobs(n_rows, 2, radius=0.5)
    with pytest.warns(ConvergenceWarning, match="No hard margin exists"):
        model = SVC(kernel="linear", C=np.inf).fit(X, y)
    assert model.stop_reason_ == "unbounded"
    assert np.isfinite(values(model, X)).all()


@pytest.mark.parametrize("n_rows", [40, 2000])
def test_a_hard_margin_that_exists_is_found(n_rows):
    X, y = blobs(n_rows, 2, radius=5)
    margins = values(SVC(kernel="linear", C=np.inf, tol=1e-8).fit(X, y), X) * (2 * y - 1)
    assert margins.min() == pytest.approx(1, abs=1e-7)


def test_a_huge_cache_size_is_harmless():
    X, y = np.random.default_rng(0).normal(size=(1200, 200)), np.arange(1200) % 2
    assert_array_equal(SVC(cache_size=1e7).fit(X, y).dual_coef_, SVC().fit(X, y).dual_coef_)


X40, Y40 = blobs(40, 2)
DEGENERATE = {
    "opposite labels on equal rows": (np.vstack([X40, X40]), np.append(Y40, 1 - Y40)),
    "constant features": (np.full((40, 3), 7.0), Y40),
    "all zeros": (np.zeros((40, 3)), Y40),
    "empty sparse": (sparse.csr_array((40, 3)), Y40),
    "two rows": (np.array([[0.0], [1.0]]), np.array([0, 1])),
    "tiny": (X40 * 1e-150, Y40),
    "huge": (X40 * 1e150, Y40),
}


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
@pytest.mark.parametrize("case", DEGENERATE)
@pytest.mark.parametrize(
    "model",
    [
        *EXACT,
        *(SVC(kernel=kernel, gamma=1) for kernel in ("linear", "poly", "rbf", "sigmoid")),
        NuSVC(kernel="linear"),
        LinearSVC(loss="hinge"),
        LinearSVC(loss="hinge", solver="dual_cd", fit_intercept=False),
        LinearSVC(penalty="l1"),
        PegasosSVC(n_steps=500, projection=True),
    ],
    ids=str,
)
def test_degenerate_data_gives_finite_values_or_says_to_scale(model, case):
    X, y = DEGENERATE[case]
    try:
        result = values(clone(model).fit(X, y), X)
    except ValueError as error:
        result = error
    if isinstance(result, ValueError):
        assert case == "huge"
        assert "Scale" in str(result)
    else:
        assert np.isfinite(result).all()


@pytest.mark.parametrize("factor", [1e-150, 1e150])
@pytest.mark.parametrize("model", KERNEL, ids=str)
def test_the_default_gamma_undoes_any_scale(model, factor):
    scaled = values(clone(model).fit(X40 * factor, Y40), X40 * factor)
    assert_allclose(scaled, values(clone(model).fit(X40, Y40), X40), atol=1e-7)


@pytest.mark.parametrize("C", [1e-8, 1e-4, 1e4, 1e8])
@pytest.mark.parametrize(
    "model",
    [SVC(), SVC(kernel="linear"), SVR(), LinearSVC(), LinearSVC(loss="hinge"), LinearSVR()],
    ids=str,
)
def test_any_cost_converges(model, C):
    X, y = blobs(60, 2, radius=1)
    assert clone(model).set_params(C=C).fit(X, y).stop_reason_ == "converged"


def test_no_free_support_vectors_puts_the_boundary_in_the_middle():
    model = SVC(kernel="linear", C=0.01).fit([[1.0], [3.0]], [0, 1])
    assert_allclose(model.dual_coef_, [[-0.01, 0.01]])
    assert values(model, [[2.0]]) == pytest.approx(0)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
def test_no_support_vectors_predicts_a_constant(kernel, form):
    model = SVR(kernel=kernel, epsilon=5).fit(form(X40), Y40)
    assert model.support_.shape == (0,)
    assert_allclose(model.predict(form(X40)), 0.5)


@pytest.mark.parametrize("n_rows", [50, 900])
def test_an_indefinite_kernel_reaches_a_kkt_point(n_rows):
    X, y = blobs(n_rows, 2)
    assert SVC(kernel="sigmoid", gamma=2, coef0=-1, C=10).fit(X, y).kkt_gap_ <= 1e-3
    assert SVC(kernel="precomputed").fit(-X @ X.T, y).kkt_gap_ <= 1e-3


@pytest.mark.parametrize("n_rows", [200, 1000, 2500])
@pytest.mark.parametrize("seed", range(4))
def test_rounding_does_not_choose_the_intercept_when_no_vector_is_free(n_rows, seed):
    random = np.random.default_rng(seed)
    y = random.integers(2, size=n_rows)
    X = random.normal(size=(n_rows, 3)) + y[:, None]
    model = SVC(C=10 / n_rows, gamma=0.005, class_weight="balanced").fit(X, y)
    assert abs(model.intercept_[0]) < 0.1


@pytest.mark.parametrize("kernel", ["linear", "rbf"])
def test_a_nu_too_small_for_any_margin_is_reported(kernel):
    X, y = blobs(500, 2, radius=0.5)
    with pytest.warns(ConvergenceWarning, match="Raise nu"):
        assert NuSVC(nu=0.1, kernel=kernel).fit(X, y).stop_reason_ == "no_margin"


def test_once_nu_regression_interpolates_a_larger_c_costs_no_more_steps():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(1100, 30))
    y = X[:, 0] + 0.3 * rng.normal(size=len(X))
    small, large = (NuSVR(C=C).fit(X, y) for C in (1e2, 1e5))
    assert large.n_iter_ < 2 * small.n_iter_
    assert large.predict(X) == pytest.approx(y, abs=2e-3)
