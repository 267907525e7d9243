"""SVRCV against GridSearchCV."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from sklearn import svm
from sklearn.model_selection import GridSearchCV, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import SVRCV, SearchWarning

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
GRID = {"C": [3.0, 0.5], "epsilon": [0.1, 0.0, 0.4], "gamma": [0.03, 0.3]}
OURS = {f"{name}s": values for name, values in GRID.items()}


def problem(n_rows=100):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 3))
    return X, np.sin(2 * X[:, 0]) + X[:, 1] + 0.2 * random.normal(size=n_rows)


def sum_of_support_and_predictions(model, X, y):
    return np.abs(model.dual_coef_[0]) @ model.support_ / 1000 + model.predict(X).mean()


@pytest.mark.parametrize(
    ("n_rows", "options"),
    [
        (100, {}),
        (100, {"scoring": "neg_mean_absolute_error", "cv": ShuffleSplit(7, random_state=0)}),
        (100, {"scoring": sum_of_support_and_predictions}),
        (1100, {"cv": 2}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_results_are_grid_search_cvs(n_rows, options):
    X, y = problem(n_rows)
    ours = SVRCV(**OURS, tol=1e-6, **options).fit(X, y)
    theirs = GridSearchCV(svm.SVR(tol=1e-6), GRID, **options).fit(X, y)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in "split1_test_score", "mean_test_score", "param_epsilon":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=2e-3)
    assert (ours.best_params_, ours.stop_reason_) == (theirs.best_params_, "converged")
    assert_allclose(ours.predict(X), theirs.predict(X), atol=1e-3)
    assert ours.score(X, y) == pytest.approx(theirs.score(X, y), abs=2e-3)


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
def test_the_scaler_is_refitted_in_every_fold(form):
    X, y = problem()
    X = form(X * [1, 100, 0.01])
    pipeline = make_pipeline(StandardScaler(with_mean=False), svm.SVR(tol=1e-6))
    theirs = GridSearchCV(pipeline, {f"svr__{name}": each for name, each in GRID.items()}).fit(X, y)
    ours = SVRCV(**OURS, standardize=True).fit(X, y)
    assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-3
    )
    assert list(ours.best_estimator_.named_steps) == ["scaler", "svr"]


def test_weights_count_in_the_fits_and_the_scores():
    (X, y), weights = problem(), 1.0 + np.arange(100) % 4
    ours = SVRCV(**OURS).fit(X, y, weights)
    theirs = GridSearchCV(svm.SVR(tol=1e-6), GRID).fit(X, y, sample_weight=weights)
    assert_allclose(
        ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"], atol=1e-3
    )


@pytest.mark.parametrize(("factor", "offset"), [(1e-6, 0), (1e5, 1e7)])
def test_the_default_grids_follow_the_targets_scale(factor, offset):
    X, y = problem()
    plain, scaled = SVRCV().fit(X, y), SVRCV().fit(X, factor * y + offset)
    assert plain.best_score_ > 0.85
    assert_allclose(scaled.Cs_, factor * plain.Cs_)
    assert_allclose(scaled.epsilons_, factor * plain.epsilons_)
    assert scaled.best_index_ == plain.best_index_
    assert_allclose((scaled.predict(X) - offset) / factor, plain.predict(X), atol=0.02)


def test_ties_go_to_the_widest_tube():
    X, _ = problem()
    search = SVRCV(**OURS, scoring="neg_mean_squared_error").fit(X, np.full(100, 0.3))
    assert search.best_params_ == {"C": 0.5, "epsilon": 0.4, "gamma": 0.03}
    assert_allclose(search.predict(X), 0.3)


def test_an_epsilon_that_clearly_wins_at_the_edge_is_reported():
    with pytest.warns(SearchWarning, match="best epsilon is on the edge"):
        SVRCV(Cs=[3], gammas=[0.3], epsilons=[0.5, 1, 2]).fit(*problem())


def test_a_negative_epsilon_is_named():
    with pytest.raises(ValueError, match="'epsilons' parameter"):
        SVRCV(epsilons=[-1]).fit(*problem())


@pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")
def test_with_no_time_the_middle_epsilon_is_chosen_whatever_their_order():
    X = np.random.default_rng(0).normal(size=(60, 3))
    search = SVRCV(epsilons=[0.03, 0.3, 0.1], max_time=1e-9).fit(X, X[:, 0])
    assert search.best_params_["epsilon"] == 0.1
