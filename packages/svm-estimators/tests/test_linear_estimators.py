"""The linear estimators against scikit-learn run to convergence."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.ensemble import BaggingClassifier
from sklearn.exceptions import ConvergenceWarning
from svm_estimators import SVC, SVR, LinearSVC, LinearSVR, PegasosSVC, l1_min_c
from svm_solvers.objectives import primal_objective

EXACT = {"tol": 1e-9, "max_iter": 1_000_000}


def problem(n_rows=200, n_features=8, n_classes=2, seed=0):
    random = np.random.default_rng(seed)
    y = random.permutation(np.arange(n_rows) % n_classes)
    return random.normal(size=(n_rows, n_features)) + 2 * np.eye(n_features)[y], y


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "settings",
    [
        {},
        {"loss": "hinge"},
        {"penalty": "l1", "C": 0.1},
        {"multi_class": "crammer_singer", "C": 0.1},
        {"fit_intercept": False},
        {"loss": "hinge", "intercept_scaling": 3, "C": 0.2},
    ],
    ids=str,
)
def test_linear_svc_matches_scikit_learn(settings, n_classes, form):
    X, y = problem(n_classes=n_classes)
    X = form(X * (np.abs(X) > (1.3 if form is sparse.csr_array else 0)))
    ours, theirs = (kind(**EXACT, **settings).fit(X, y) for kind in (LinearSVC, svm.LinearSVC))
    assert np.abs(theirs.coef_).max() > 0.1
    assert np.shape(ours.intercept_) == np.shape(theirs.intercept_)
    assert type(ours.n_iter_) is type(theirs.n_iter_)
    assert_allclose(ours.coef_, theirs.coef_, atol=1e-4)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-3)


@pytest.mark.parametrize("solver", ["auto", "dual_cd", "newton"])
@pytest.mark.parametrize("loss", ["epsilon_insensitive", "squared_epsilon_insensitive"])
@pytest.mark.parametrize("epsilon", [0.0, 0.3])
def test_linear_svr_matches_scikit_learn(epsilon, loss, solver):
    X, y = problem()
    targets, weights = X[:, 0] - X[:, 3] + y, np.linspace(0.5, 2, len(y))
    settings = {"epsilon": epsilon, "loss": loss, "C": 0.1, **EXACT}
    ours = LinearSVR(solver=solver, **settings).fit(X, targets, weights)
    theirs = svm.LinearSVR(**settings).fit(X, targets, weights)
    assert (ours.coef_.shape, ours.intercept_.shape) == (
        theirs.coef_.shape,
        theirs.intercept_.shape,
    )
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-4)


def test_a_free_intercept_gives_the_kernel_estimators_answer():
    X, y = problem(3000)
    X += 10
    linear = LinearSVC(loss="hinge", penalize_intercept=False, tol=1e-9).fit(X, y)
    kernel = SVC(kernel="linear", tol=1e-7).fit(X, y)
    assert_allclose(linear.decision_function(X), kernel.decision_function(X), atol=1e-4)
    assert_array_equal(kernel.support_, svm.SVC(kernel="linear", tol=1e-7).fit(X - 10, y).support_)
    linear = LinearSVR(epsilon=0.1, penalize_intercept=False, tol=1e-9).fit(X, y)
    assert_allclose(
        linear.predict(X), SVR(kernel="linear", tol=1e-7).fit(X, y).predict(X), atol=1e-4
    )


@pytest.mark.parametrize("C", [1, 100, 1e4])
def test_the_defaults_converge_on_badly_scaled_data(C):
    X, y = problem(2000)
    X *= np.logspace(-2, 3, 8)
    model, best = (LinearSVC(loss="hinge", C=C, tol=tol).fit(X, y) for tol in (1e-4, 1e-7))
    ours, optimum = (
        primal_objective(X, 2 * y - 1, m.coef_[0], m.intercept_[0], C, penalize_intercept=True)
        for m in (model, best)
    )
    assert ours - optimum <= model.duality_gap_ + 1e-12 * ours <= 1e-4 * ours


def test_too_few_iterations_warn():
    with pytest.warns(ConvergenceWarning, match="max_iter"):
        assert LinearSVC(loss="hinge", max_iter=2).fit(*problem()).n_iter_ == 2


@pytest.mark.parametrize(
    "settings", [{}, {"solver": "dual_cd"}, {"penalty": "l1", "C": 100}], ids=str
)
def test_a_warm_start_saves_iterations(settings):
    X, y = problem(n_classes=3)
    model = LinearSVC(warm_start=True, **settings).fit(X, y)
    cold = model.n_iter_
    assert model.fit(X, y).n_iter_ < cold / 2
    assert model.fit(X[:50], y[:50]).score(X, y) > 0.7


@pytest.mark.parametrize(
    "model", [LinearSVC(solver="dual_cd", C=0.01), PegasosSVC(n_steps=999)], ids=str
)
def test_randomness_belongs_to_the_fit(model):
    X, y = problem(4000, n_classes=3)
    before = np.random.get_state()[1].copy()  # noqa: NPY002
    first, second, other = (
        model.set_params(n_jobs=n_jobs, random_state=seed).fit(X, y).coef_
        for n_jobs, seed in [(1, 5), (2, 5), (2, 6)]
    )
    assert_array_equal(first, second)
    assert not np.array_equal(first, other)
    assert_array_equal(np.random.get_state()[1], before)  # noqa: NPY002


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"penalty": "l1", "loss": "hinge"}, "Unsupported set of arguments"),
        ({"solver": "interior_point"}, "for the hinge"),
        ({"multi_class": "crammer_singer", "penalize_intercept": False}, "penalize_intercept"),
        ({"C": np.inf}, "'C' parameter"),
    ],
)
def test_impossible_settings_say_why(settings, cause):
    with pytest.raises(ValueError, match=cause):
        LinearSVC(**settings).fit(*problem())


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("settings", [{}, {"fit_intercept": False}, {"intercept_scaling": 50}])
def test_l1_min_c_is_where_the_first_weight_appears(settings, n_classes):
    X, y = problem(n_classes=n_classes)
    C = l1_min_c(X, y, **settings)
    assert pytest.approx(svm.l1_min_c(X, y, **settings)) == C
    assert l1_min_c(X, y, loss="log", **settings) == pytest.approx(4 * C)
    for factor, is_used in (0.99, False), (1.01, True):
        model = LinearSVC(penalty="l1", C=factor * C, **settings).fit(X, y)
        assert (model.coef_.any() or np.any(model.intercept_)) == is_used


def test_sparsify_keeps_the_decisions():
    X, y = problem(n_classes=3)
    model = LinearSVC(penalty="l1", C=0.02).fit(X, y)
    expected = model.decision_function(X)
    assert model.sparsify().coef_.nnz < 12
    assert_allclose(model.decision_function(sparse.csr_array(X)), expected)
    assert isinstance(model.densify().coef_, np.ndarray)


@pytest.mark.parametrize("n_classes", [2, 3])
def test_pegasos_approaches_the_optimum_at_once_or_in_batches(n_classes):
    X, y = problem(1000, n_classes=n_classes)
    best = LinearSVC(loss="hinge", C=0.05).fit(X, y).coef_
    whole = PegasosSVC(C=0.05).fit(X, y)
    assert_allclose(whole.coef_, best, atol=0.03)
    assert whole.objective_curve_[-1, 1] < whole.objective_curve_[0, 1]
    stream = PegasosSVC(alpha=whole.alpha_)
    for rows in 30 * np.split(np.arange(1000), 4):
        stream.partial_fit(X[rows], y[rows], classes=range(n_classes))
    assert stream.t_ == 30_000
    assert_allclose(stream.coef_, best, atol=0.05)


def test_partial_fit_takes_one_class_at_a_time_but_no_strangers():
    model = PegasosSVC(alpha=0.1)
    with pytest.raises(ValueError, match="classes must be passed"):
        model.partial_fit([[1.0]], ["a"])
    for _ in range(50):
        model.partial_fit([[1.0]], ["a"], classes=["a", "b"]).partial_fit([[-1.0]], ["b"])
    assert model.predict([[2.0], [-2.0]]).tolist() == ["a", "b"]
    with pytest.raises(ValueError, match="not in classes"):
        model.partial_fit([[1.0]], ["c"])


@pytest.mark.filterwarnings("ignore::svm_calibration.NoSignalWarning")
@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize(
    "model",
    [
        LinearSVC(),
        LinearSVC(loss="hinge", probability=True),
        LinearSVC(penalty="l1", class_weight="balanced"),
        LinearSVC(penalize_intercept=False),
        LinearSVC(loss="hinge", penalize_intercept=False),
        LinearSVC(multi_class="crammer_singer"),
        PegasosSVC(n_steps=2000),
    ],
    ids=str,
)
def test_a_bootstrap_may_miss_every_rare_class(model, n_classes):
    X, y = np.random.default_rng(0).normal(size=(40, 3)), np.zeros(40, int)
    y[:n_classes], X[1:n_classes] = range(n_classes), 20 * np.eye(3)[1:n_classes]
    bagging = BaggingClassifier(model, n_estimators=12, random_state=0).fit(X, y)
    assert any(not y[rows].any() for rows in bagging.estimators_samples_)
    assert not bagging.predict(X)[y == 0].any()
    assert_allclose(bagging.predict_proba(X).sum(axis=1), 1)


def test_one_weighted_class_gives_scikit_learns_model():
    X, y = problem()
    ours, theirs = (kind(tol=1e-8).fit(X, y, y == 1) for kind in (LinearSVC, svm.LinearSVC))
    assert_array_equal(ours.classes_, theirs.classes_)
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def test_many_classes_on_dense_rows_give_the_model_of_each_class_alone():
    X, y = problem(12_000, 24, 10)
    settings = {"probability": True, "class_weight": {3: 2.0}}
    together = LinearSVC(**settings).fit(X.astype(np.float32), y)
    alone = LinearSVC(solver="newton", **settings).fit(X.astype(np.float32), y)
    assert not np.array_equal(together.coef_, alone.coef_)
    assert_allclose(together.coef_, alone.coef_, atol=1e-5)
    assert_allclose(together.predict_proba(X[:100]), alone.predict_proba(X[:100]), atol=1e-4)


def with_an_income():
    X, y = problem()
    X[:, 5] = 60_000 + 20_000 * X[:, 5]
    return X, y


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize(("data", "C"), [(with_an_income(), 1), (problem(n_classes=3), 1000)])
def test_pegasos_reaches_the_optimum_where_its_steps_are_too_coarse(data, C, form):
    (X, y), settings = data, {"class_weight": {1: 2.0}, "intercept_scaling": 2, "probability": True}
    weights = 1.0 + np.arange(len(y)) % 3
    found = PegasosSVC(alpha=1 / (C * len(y)), **settings).fit(form(X), y, weights)
    best = LinearSVC(loss="hinge", C=C, **settings).fit(X, y, weights)
    assert found.score(X, y) > 0.7
    assert_allclose(found.predict_proba(X), best.predict_proba(X), atol=0.02)
    assert_allclose(found.decision_function(X), best.decision_function(X), atol=0.01)
    assert_allclose(found.last_weights_, np.c_[found.coef_, found.intercept_ / 2])


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_a_stream_refuses_a_column_that_dwarfs_the_others(form):
    X, y = with_an_income()
    model = PegasosSVC()
    with pytest.raises(ValueError, match=r"Column 5 is unscaled.*Standardise"):
        model.partial_fit(form(X), y, classes=[0, 1])
    assert not hasattr(model, "t_")
    pixels = np.random.default_rng(0).integers(0, 256, X.shape)
    assert model.partial_fit(form(pixels), y, classes=[0, 1]).t_ == len(y)


def test_a_batch_after_an_exact_fit_cannot_undo_it():
    Z = np.random.default_rng(0).normal(size=(300, 3))
    X, y = Z * [3e4, 10, 1] + [6e4, 40, 0], Z[:, 0] + Z[:, 1] > 0
    model = PegasosSVC().fit(X, y)
    with pytest.raises(ValueError, match="Column 0 is unscaled"):
        model.partial_fit(X[:50], y[:50])
    assert model.score(X, y) > 0.95
