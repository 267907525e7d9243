"""What both searches do: other kinds of kernel, limits, weights of features, and settings."""

import itertools

import numpy as np
import pandas as pd
import pytest
import sklearn
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.exceptions import ConvergenceWarning
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.model_selection import GridSearchCV, GroupKFold, cross_validate
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import SVC, SVCCV, SVR, SVRCV, load_model, save_model
from svm_solvers import Stopping

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
both = pytest.mark.parametrize("kind", [SVCCV, SVRCV])
CS = [0.5, 2, 8]


def problem(n_rows=90, n_classes=3):
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(0).normal(size=(n_rows, 4)) + 2 * np.eye(4)[y], y


def scores(search):
    return search.cv_results_["mean_test_score"]


def values(search, X):
    return getattr(search, "decision_function", search.predict)(X)


def rbf(A, B):
    return rbf_kernel(A, B, gamma=0.2)


@pytest.mark.parametrize(
    ("kind", "scoring"),
    [
        (SVCCV, None),
        (SVCCV, "f1_macro"),
        (SVCCV, "neg_log_loss"),
        (SVCCV, lambda model, X, y: model.score(X, y)),
        (SVRCV, None),
        (SVRCV, lambda model, X, y: model.score(X, y)),
    ],
)
def test_precomputed_and_callable_kernels_equal_the_built_in_one(kind, scoring):
    (X, y), options = problem(), {"Cs": CS, "scoring": scoring, "tol": 1e-7, "cv": 3}
    expected = kind(gammas=[0.2], **options).fit(X, y)
    texts = [" ".join(map(str, row)) for row in X]
    for kernel, rows, new in (
        ("precomputed", rbf(X, X), rbf(X[:7], X)),
        (lambda A, B: rbf(np.loadtxt(A, ndmin=2), np.loadtxt(B, ndmin=2)), texts, texts[:7]),
    ):
        found = kind(kernel=kernel, **options).fit(rows, y)
        assert_allclose(scores(found), scores(expected), atol=1e-4)
        assert_allclose(values(found, new), values(expected, X[:7]), atol=1e-4)


@both
def test_a_callable_kernel_too_large_for_the_cache_is_called_on_blocks(kind):
    def counted(A, B):
        sizes.append(len(A) * len(B))
        return rbf(A, B)

    (X, y), sizes, options = problem(900), [], {"Cs": [1], "cv": 2}
    options |= {"epsilons": [0.3, 0.2]} if kind is SVRCV else {}
    found = kind(kernel=counted, cache_size=4, **options).fit(X, y)
    assert max(sizes) < 900**2
    assert_allclose(scores(found), scores(kind(gammas=[0.2], **options).fit(X, y)), atol=2e-3)


@both
def test_a_precomputed_search_can_be_cross_validated_and_saved(kind, tmp_path):
    X, y = problem()
    search, matrix = kind(Cs=CS, kernel="precomputed", tol=1e-7), X @ X.T
    nested = cross_validate(search, matrix, y, cv=3)["test_score"]
    linear = cross_validate(kind(Cs=CS, kernel="linear", tol=1e-7), X, y, cv=3)["test_score"]
    assert_allclose(nested, linear, atol=1e-4)
    save_model(search.fit(matrix, y), tmp_path / "model.svm")
    assert_array_equal(load_model(tmp_path / "model.svm").predict(matrix), search.predict(matrix))
    with pytest.raises(ValueError, match="square"):
        search.fit(matrix[:, :50], y)
    with pytest.raises(ValueError, match="standardize=True needs a built-in kernel"):
        search.set_params(standardize=True).fit(matrix, y)


@both
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("standardize", [False, True])
def test_coef_is_in_the_units_of_the_data(kind, standardize, form):
    X, y = problem(n_classes=2)
    X = form(X * [1, 5, 0.2, 1] + 3)
    search = kind(Cs=[0.1, 1], kernel="linear", standardize=standardize).fit(X, y)
    sums = sparse.csr_array(X @ search.coef_.T).toarray()
    assert_allclose((sums + search.intercept_).ravel(), values(search, X), atol=1e-9)
    assert_array_equal(search.feature_importances_, search._best_machine.feature_importances_)
    assert not hasattr(kind(kernel="linear"), "coef_")
    assert not hasattr(kind(Cs=[1], gammas=[1]).fit(X, y), "coef_")


@both
@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_time_that_runs_out_leaves_the_finished_settings(kind, monkeypatch):
    (X, y), options = problem(2100, 2), {"Cs": CS, "gammas": [0.01, 0.1, 1], "cv": 2, "n_jobs": 1}
    looks = itertools.count()
    monkeypatch.setattr(Stopping, "is_overdue", property(lambda _: next(looks) < 0))
    whole, allowed = scores(kind(max_time=1e3, **options).fit(X, y)), next(looks) // 2
    looks = itertools.count()
    monkeypatch.setattr(Stopping, "is_overdue", property(lambda _: next(looks) > allowed))
    with pytest.warns(ConvergenceWarning, match="unfinished settings"):
        search = kind(max_time=1e3, **options).fit(X, y)
    finished = ~np.isnan(scores(search))
    assert finished[1]  # The middle γ goes first.
    assert not finished.all()
    assert_array_equal(scores(search)[finished], whole[finished])
    assert (search.best_score_, search.stop_reason_) == (whole[finished].max(), "max_time")


@both
def test_without_any_time_the_middle_of_the_grid_is_chosen(kind):
    with pytest.warns(ConvergenceWarning, match="max_time"):
        search = kind(Cs=[8, 0.5, 2], gammas=[0.1, 1, 10], max_time=1e-9).fit(*problem())
    assert (search.best_params_["C"], search.best_params_["gamma"]) == (2, 1)
    assert np.isnan(search.best_score_)
    assert len(search.predict(problem()[0])) == 90


@both
@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
def test_pandas_output_changes_nothing(kind, form):
    (X, y), options = problem(), {"Cs": [1], "gammas": [0.1], "standardize": True, "n_jobs": 1}
    options |= {"epsilons": [0.1]} if kind is SVRCV else {}
    expected = kind(**options).fit(form(X), y)
    with sklearn.config_context(transform_output="pandas"):
        found = kind(**options).fit(form(X), y)
        assert_array_equal(found.predict(form(X)), expected.predict(form(X)))
        assert found.score(form(X), y) == expected.score(form(X), y)


@both
@pytest.mark.filterwarnings("error:The groups parameter is ignored")
@pytest.mark.parametrize(("cv", "n_splits"), [(GroupKFold(4), 4), (3, 3)], ids=str)
def test_groups_are_routed_to_a_splitter_that_wants_them(kind, cv, n_splits):
    (X, y), search = problem(), kind(Cs=[1], gammas=[0.1], cv=cv)
    options = {"params": {"groups": np.arange(90) // 9}, "return_estimator": True}
    with sklearn.config_context(enable_metadata_routing=True):
        nested = cross_validate(search, X, y, cv=GroupKFold(2), error_score="raise", **options)
    assert [each.n_splits_ for each in nested["estimator"]] == [n_splits] * 2


@pytest.mark.parametrize("kernel", ["tanimoto", "laplacian", "chi2", "intersection"])
@pytest.mark.parametrize(("kind", "single"), [(SVCCV, SVC), (SVRCV, SVR)])
def test_standardising_keeps_amounts_and_the_default_gammas_follow_the_kernel(kind, single, kernel):
    X, y = problem(60)
    X, single = np.abs(X) * [1, 100, 0.01, 1], single(kernel=kernel, tol=1e-7)
    ours = kind(Cs=[2], kernel=kernel, standardize=True, cv=2, tol=1e-7).fit(X, y)
    scaler = StandardScaler(with_mean=False)
    scale = single.fit(scaler.fit_transform(X), y)._gamma
    assert ours.gammas_[len(ours.gammas_) // 2] == pytest.approx(scale)
    pipeline = Pipeline([("scaler", scaler), ("svm", single)])
    best = {f"svm__{name}": [value] for name, value in ours.best_params_.items()}
    theirs = GridSearchCV(pipeline, best, cv=2).fit(X, y)
    assert ours.best_score_ == pytest.approx(theirs.best_score_, abs=1e-4)
    assert_allclose(values(ours, X), values(theirs, X), atol=1e-4)


@both
def test_a_negative_amount_is_named_by_its_column(kind):
    X, y = problem()
    table = pd.DataFrame(np.abs(X), columns=list("abcd"))
    search = kind(Cs=[1], kernel="intersection", standardize=True).fit(table, y)
    table.loc[3, "c"] = -2.0
    for call in lambda: search.fit(table, y), lambda: search.predict(table):
        with pytest.raises(ValueError, match="column 'c' holds -2"):
            call()
