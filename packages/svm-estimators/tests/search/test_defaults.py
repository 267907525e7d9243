"""With nothing but the data given, a search is not misled."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn.base import clone
from sklearn.model_selection import (
    GridSearchCV,
    GroupKFold,
    KFold,
    LeaveOneGroupOut,
    LeaveOneOut,
    TimeSeriesSplit,
    cross_val_predict,
)
from svm_calibration import fit_platt
from svm_estimators import SVC, SVCCV, SVR, SVRCV, SearchWarning, load_model, save_model
from svm_estimators.search.standardizing import is_uneven

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
GRID = {"Cs": [1, 10], "gammas": [0.1, 0.5], "tol": 1e-7}


def problem(n_rows=90, n_classes=2):
    y = np.arange(n_rows) % n_classes
    return np.random.default_rng(0).normal(size=(n_rows, 4)) + 2 * np.eye(4)[y], y


def coin_flips(noise):
    random = np.random.default_rng(0)
    groups = random.permutation(np.arange(50).repeat(4))
    X = random.normal(size=(50, 6))[groups] + noise * random.normal(size=(200, 6))
    return X, random.integers(2, size=50)[groups], groups


@pytest.mark.filterwarnings("ignore::svm_calibration.NoSignalWarning")
@pytest.mark.parametrize("kind", ["groups", "splitter", "copies"])
def test_coin_flips_that_repeat_are_neither_learnt_nor_believed(kind):
    X, y, groups = coin_flips(0 if kind == "copies" else 0.05)
    search = SVCCV(cv=GroupKFold(5) if kind == "splitter" else 5, probability=True)
    search.fit(X, y, groups=None if kind == "copies" else groups.astype(str))
    assert search.best_score_ < 0.75
    new = np.random.default_rng(1).normal(size=(200, 6))
    assert search.predict_proba(new).max(axis=1).mean() < 0.7


def test_a_splitter_in_time_calibrates_on_earlier_rows_alone():
    X, y = problem()
    search = SVCCV(cv=TimeSeriesSplit(), probability=True, **GRID).fit(X, y)
    assert np.isnan(search.held_out_values_[:15]).all()
    platt = fit_platt(y[15:], search.held_out_values_[15:])
    assert_allclose(search.best_estimator_.platt_[0], [platt.slope, platt.offset], atol=1e-4)
    with pytest.raises(ValueError, match="test no row of the class 2"):
        search.fit(X, np.where(np.arange(90) < 3, 2, y))


@pytest.mark.parametrize(("kind", "n_classes"), [(SVCCV, 2), (SVCCV, 3), (SVRCV, 3)])
@pytest.mark.parametrize(
    "options", [GRID, {"tol": 1e-7, "standardize": True}], ids=["grid", "race"]
)
def test_held_out_values_are_those_of_cold_fits(kind, n_classes, options):
    X, y = problem(n_classes=n_classes)
    search = kind(cv=KFold(3), **options).fit(X, y)
    method = "predict" if kind is SVRCV else "decision_function"
    expected = cross_val_predict(search.best_estimator_, X, y, cv=KFold(3), method=method)
    assert_allclose(search.held_out_values_, expected, atol=1e-4)


@pytest.mark.parametrize("scoring", [None, "roc_auc", lambda model, X, y: model.score(X, y)])
def test_a_race_leaves_nan_where_it_ran_nothing(scoring):
    search = SVCCV(scoring=scoring).fit(*problem(800))
    folds = np.array([search.cv_results_[f"split{k}_test_score"] for k in range(5)])
    n_run = np.isfinite(folds).sum(axis=0)
    assert {2, 5} <= set(n_run) <= {0, 2, 5}
    assert_array_equal(np.isfinite(search.cv_results_["mean_test_score"]), n_run == 5)
    assert search.best_score_ == np.nanmax(search.cv_results_["mean_test_score"]) > 0.9


def test_a_list_of_kernels_is_scored_as_in_grid_search_cv():
    (X, y), kernels = problem(), ["rbf", "linear", "laplacian"]
    ours = SVCCV(kernel=kernels, **GRID).fit(X, y).cv_results_
    grid = {"C": GRID["Cs"], "gamma": GRID["gammas"], "kernel": kernels}
    theirs = GridSearchCV(SVC(tol=1e-7), grid).fit(X, y).cv_results_
    assert ours["params"] == theirs["params"]
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"])


def test_kernels_race_each_other_and_the_result_is_saved(tmp_path):
    X = problem(400)[0][:, 2:]
    search = SVRCV(kernel=["linear", "rbf"]).fit(X, X[:, 0] * X[:, 1])
    assert search.best_params_["kernel"] == search.best_estimator_.kernel == "rbf"
    save_model(search, tmp_path / "model.svm")
    loaded = load_model(tmp_path / "model.svm")
    assert loaded.cv_results_["params"] == search.cv_results_["params"]
    assert_array_equal(loaded.held_out_values_, search.held_out_values_)


def test_balanced_classes_are_scored_as_such_even_one_row_at_a_time():
    X, y = problem(60)
    X, y = X[(y == 0) | (np.arange(60) < 12)], y[(y == 0) | (np.arange(60) < 12)]
    search = SVCCV(cv=LeaveOneOut(), class_weight="balanced", **GRID).fit(X / 3 + X[::-1], y)
    is_right = (search.held_out_values_ > 0) == y
    assert search.best_score_ == pytest.approx(np.mean([is_right[y == k].mean() for k in (0, 1)]))


@pytest.mark.parametrize(
    ("kind", "scales", "form"),
    [
        (SVCCV, [1, 1, 1, 1e4], sparse.csr_array),
        (SVCCV, [1e-4, 1e-4, 1, 1], np.asarray),
        (SVRCV, [1, 1, 1, 1e4], np.asarray),
    ],
    ids=["wide", "narrow", "regression"],
)
def test_a_race_standardises_columns_that_drown_the_signal(kind, scales, form, tmp_path):
    X, y = problem(60)
    X = form(np.column_stack([X, X[::-1, 2:]]) * [*scales, 1, 1])
    with pytest.warns(SearchWarning, match="the search had standardised them"):
        search = kind().fit(X, y)
    told = kind(standardize=True).fit(X, y)
    assert search.best_score_ == pytest.approx(told.best_score_, abs=0.02)
    assert search.score(X, y) > kind(standardize=False).fit(X, y).best_score_ + 0.2
    save_model(search, tmp_path / "model.svm")
    loaded = load_model(tmp_path / "model.svm")
    assert loaded.cv_results_["params"] == search.cv_results_["params"]
    assert_array_equal(loaded.predict(X), search.predict(X))


def test_a_given_grid_takes_unscaled_columns_as_they_are_and_names_them_as_the_cause():
    (X, y), grid = problem(120), {"C": [0.1, 1, 10], "gamma": [1e-8]}
    X = X * [1, 1, 1, 1e4]
    with pytest.warns(SearchWarning) as caught:
        ours = SVCCV(Cs=grid["C"], gammas=grid["gamma"]).fit(X, y).cv_results_
    assert ["Pass standardize=True" in str(each.message) for each in caught] == [True]
    theirs = GridSearchCV(SVC(), grid).fit(X, y).cv_results_
    assert_allclose(ours["mean_test_score"], theirs["mean_test_score"], atol=0.01)


def test_rare_categories_are_not_taken_for_narrow_columns():
    X = np.random.default_rng(0).random((2000, 12)) < np.geomspace(0.5, 0.001, 12)
    assert not is_uneven(X * 1.0, np.ones(2000), "rbf")
    assert not is_uneven(X * np.append(2.9, np.ones(11)), np.ones(2000), "rbf")
    assert is_uneven(X * np.append(3.1, np.ones(11)), np.ones(2000), "rbf")


def test_a_wide_column_that_holds_the_signal_is_left_as_it_is(recwarn):
    X, y = problem(120)
    SVCCV().fit(np.column_stack([100 * (X[:, 0] - X[:, 1]), *X[:, 2:].T, *X[::-1, 2:].T]), y)
    assert not [each for each in recwarn if "unscaled" in str(each.message)]


@pytest.mark.parametrize(
    ("kind", "options"),
    [
        (SVRCV, {"epsilons": [0.1]}),
        (SVRCV, {"epsilons": [0.1], "scoring": lambda model, X, y: model.score(X, y)}),
        (SVCCV, {}),
        (SVCCV, {"scoring": "roc_auc"}),
        (SVCCV, {"scoring": lambda model, X, y: model.score(X, y)}),
        (SVCCV, {"class_weight": "balanced", "probability": True}),
    ],
)
@pytest.mark.parametrize("n_targets", [2, 3])
def test_many_targets_are_scored_as_in_grid_search_cv(kind, options, n_targets):
    X = problem()[0]
    Y = (X + 0.5 * X[::-1])[:, :n_targets]
    Y = Y if kind is SVRCV else (np.median(Y, axis=0) < Y).astype(int)
    ours = kind(**GRID, **options).fit(X, Y)
    single = SVR(tol=1e-7) if kind is SVRCV else SVC(tol=1e-7, class_weight=ours.class_weight)
    grid = {"C": GRID["Cs"], "gamma": GRID["gammas"]}
    theirs = GridSearchCV(single, grid, scoring=ours.scorer_).fit(X, Y)
    for key in "mean_test_score", "split2_test_score":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-5)
    train, test = next(KFold().split(X))
    cold = clone(ours.best_estimator_).fit(X[train], Y[train])
    expected = getattr(cold, "decision_function", cold.predict)(X[test])
    assert_allclose(ours.held_out_values_[test], expected, atol=1e-4)


@pytest.mark.parametrize(("n_groups", "cv"), [(5, 5), (8, LeaveOneGroupOut())])
def test_folds_that_each_have_one_target_still_tell_settings_apart(n_groups, cv):
    groups = np.arange(n_groups).repeat(12)
    y = 0.1 * groups
    X = y[:, None] + 0.01 * np.random.default_rng(0).normal(size=(len(y), 1))
    search = SVRCV(cv=cv).fit(X, y, groups=groups)
    assert search.best_score_ > 0.9
    errors = (search.held_out_values_ - y) ** 2
    assert search.best_score_ == pytest.approx(1 - errors.mean() / y.var())


@pytest.mark.parametrize("kernel", ["linear", "precomputed"])
def test_a_race_on_wide_data_reaches_a_soft_margin(kernel):
    X, y = np.random.default_rng(0).normal(size=(60, 1000)), np.arange(60) % 2
    X[:, :50] += 0.5 * y[:, None]
    X = X @ X.T if kernel == "precomputed" else X
    Cs = SVCCV(kernel=kernel).fit(X, y).Cs_
    assert_allclose(Cs[-8:], 10.0 ** np.arange(-4, 4))
    largest = [np.abs(SVC(kernel=kernel, C=C).fit(X, y).dual_coef_).max() for C in (1e-4, 0.1)]
    assert largest[0] == pytest.approx(1e-4)
    assert largest[1] < 0.01


@pytest.mark.filterwarnings("error::svm_estimators.SearchWarning")
def test_a_kernel_without_gamma_is_never_on_its_edge():
    X, y = problem()
    search = SVCCV(kernel=["linear", "rbf"], Cs=[1], gammas=[1e3, 1e4, 1e5]).fit(X, y)
    assert search.best_params_["kernel"] == "linear"


def test_points_of_unequal_length_are_searched_and_calibrated():
    def shared(left, right):
        return np.array([[len(set(a) & set(b)) for b in right] for a in left])

    y = np.arange(40) % 2
    X = [[label, *range(10 + row, 11 + row + row % 3)] for row, label in enumerate(y)]
    search = SVCCV(kernel=shared, probability=True).fit(X, y)
    assert search.predict_proba([[0], [1, 99]]).argmax(axis=1).tolist() == [0, 1]
