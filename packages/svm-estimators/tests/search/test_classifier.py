"""SVCCV against GridSearchCV."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from scipy.stats import rankdata
from sklearn import svm
from sklearn.exceptions import ConvergenceWarning, FitFailedWarning
from sklearn.metrics import make_scorer
from sklearn.model_selection import GridSearchCV, GroupKFold, KFold, ShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils import compute_sample_weight
from svm_estimators import SVC, SVCCV, SearchWarning
from svm_estimators.search import scoring

pytestmark = pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
CS, GAMMAS = [10.0, 0.1, 1.0], [0.01, 0.3]


def problem(n_rows=150, n_classes=2, n_features=4, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, n_classes, n_rows)
    return random.normal(size=(n_rows, n_features)) + 2 * np.eye(n_features)[y], y


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((150, 2), {}),
        ((150, 4), {"scoring": "f1_macro"}),
        ((150, 3), {"cv": GroupKFold(3)}),
        ((150, 2), {"cv": ShuffleSplit(3, random_state=0), "scoring": "roc_auc"}),
        ((150, 2), {"scoring": lambda model, X, y: -float(len(model.support_))}),
        ((2100, 2), {"cv": 3}),
        ((1000, 2, 140), {"cv": 3}),
    ],
    ids=lambda value: str(value)[:30],
)
def test_the_results_are_grid_search_cvs(shape, options):
    X, y = problem(*shape)
    groups = np.arange(len(y)) % 7 if isinstance(options.get("cv"), GroupKFold) else None
    ours = SVCCV(Cs=CS, gammas=GAMMAS, tol=1e-7, **options).fit(X, y, groups=groups)
    theirs = GridSearchCV(svm.SVC(tol=1e-7), {"C": CS, "gamma": GAMMAS}, **options)
    theirs.fit(X, y, groups=groups)
    assert ours.cv_results_["params"] == theirs.cv_results_["params"]
    for key in "split0_test_score", "mean_test_score", "std_test_score":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=1e-9)
    ranks = rankdata(-theirs.cv_results_["mean_test_score"].round(10), method="min")
    assert_array_equal(ours.cv_results_["rank_test_score"], ranks)
    assert ours.best_score_ == pytest.approx(theirs.best_score_)
    assert_array_equal(ours.predict(X), svm.SVC(tol=1e-7, **ours.best_params_).fit(X, y).predict(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("class_weight", [None, "balanced", {0: 4}], ids=str)
def test_the_scaler_and_the_class_weights_are_refitted_in_every_fold(class_weight, form):
    X, y = problem(n_classes=3)
    X = form(X * [1, 100, 0.01, 1])
    common = {"class_weight": class_weight, "tol": 1e-7}
    Cs = [1, 10]  # At a smaller C no vector is free, and the intercept is not unique.
    ours = SVCCV(Cs=Cs, gammas=GAMMAS, standardize=True, **common).fit(X, y)
    pipeline = make_pipeline(StandardScaler(with_mean=False), svm.SVC(**common))
    aim = make_scorer(
        lambda a, b: np.average(a == b, weights=compute_sample_weight(class_weight, a))
    )
    theirs = GridSearchCV(pipeline, {"svc__C": Cs, "svc__gamma": GAMMAS}, scoring=aim).fit(X, y)
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.score(X, y) == pytest.approx(aim(ours.best_estimator_, X, y))


def test_a_small_cache_or_one_thread_changes_no_score():
    X, y = problem(1000, n_features=140)
    first, *others = (
        SVCCV(Cs=CS, gammas=[0.003], cv=2, tol=1e-6, **options).fit(X, y).cv_results_
        for options in ({}, {"cache_size": 1.5}, {"n_jobs": 1})
    )
    for other in others:
        assert_array_equal(other["mean_test_score"], first["mean_test_score"])


def test_a_scorer_of_probabilities_gets_them():
    X, y = problem()
    search = SVCCV(Cs=[1], gammas=[0.1], scoring="neg_log_loss", probability=True).fit(X, y)
    twin = GridSearchCV(SVC(gamma=0.1, probability=True), {"C": [1]}, scoring="neg_log_loss")
    assert search.best_score_ == pytest.approx(twin.fit(X, y).best_score_)
    assert_array_equal(search.predict_proba(X), twin.predict_proba(X))


def test_ties_go_to_the_smoother_model_and_edges_are_reported():
    X, y = problem()
    with pytest.warns(SearchWarning, match="best C and gamma is on the edge"):
        search = SVCCV(Cs=[100, 10, 1000], gammas=[0.01, 0.001, 0.1]).fit(X + 20 * y[:, None], y)
    assert search.best_params_ == {"C": 10, "gamma": 0.001}
    assert search.n_plateau_ == 8


def test_memorising_is_reported():
    with pytest.warns(SearchWarning, match="Nearly every row"):
        SVCCV(Cs=[1], gammas=[100]).fit(*problem())


def test_the_default_grid_follows_the_scale_of_the_data(capsys):
    X, y = problem()
    small, large = SVCCV(verbose=True).fit(X, y), SVCCV().fit(1024 * X, y)
    assert "100%" in capsys.readouterr().err
    assert_allclose(small.gammas_, large.gammas_ * 1024**2)
    assert small.best_score_ == large.best_score_ > 0.85


@pytest.mark.filterwarnings("ignore:The least populated class")
def test_a_class_may_be_missing_from_a_fold():
    X, y = problem()
    y[0] = 7
    assert SVCCV(Cs=[1], gammas=[0.1]).fit(X, y).classes_.tolist() == [0, 1, 7]


@pytest.mark.parametrize(
    "bad", [{"Cs": []}, {"Cs": [0, 1]}, {"gammas": ["big"]}, {"kernel": "cubic"}]
)
def test_a_bad_grid_is_named(bad):
    with pytest.raises(ValueError, match=f"'{next(iter(bad))}' parameter"):
        SVCCV(**bad).fit(*problem())


@pytest.mark.parametrize("shape", [(30, 2, 60), (60, 12, 12)], ids=["wide", "many classes"])
def test_many_support_vectors_are_normal_with_few_rows_per_feature(shape, recwarn):
    y = np.arange(shape[0]) % shape[1]
    search = SVCCV(Cs=[1], gammas=[1]).fit(problem(*shape)[0], y)
    assert len(search.best_estimator_.support_) == len(y)
    assert not recwarn.list


@pytest.mark.parametrize(
    "scorer", [make_scorer(lambda a, b: np.mean(a == b)), lambda model, X, y: model.score(X, y)]
)
def test_a_metric_without_weights_scores_weighted_fits(scorer):
    X, y = problem()
    weights, grid = 1.0 + 9 * y, {"C": CS, "gamma": GAMMAS}
    with pytest.warns(SearchWarning, match="takes no sample_weight"):
        ours = SVCCV(Cs=CS, gammas=GAMMAS, scoring=scorer, tol=1e-7).fit(X, y, weights)
    with pytest.warns(UserWarning, match="does not support sample_weight"):
        theirs = GridSearchCV(svm.SVC(tol=1e-7), grid, scoring=scorer).fit(
            X, y, sample_weight=weights
        )
    assert_allclose(ours.cv_results_["mean_test_score"], theirs.cv_results_["mean_test_score"])
    assert ours.score(X, y, weights) == ours.best_estimator_.score(X, y)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize(
    ("n_rare", "scorer", "warning"),
    [
        (20, None, FitFailedWarning),  # One fold trains on one class.
        (70, "roc_auc", None),  # One fold tests on one class, which scores NaN,
        (70, "neg_log_loss", SearchWarning),  # or is an error.
    ],
)
def test_a_fold_with_one_class_scores_as_in_grid_search_cv(n_rare, scorer, warning):
    y = (np.arange(150) < n_rare) & (np.arange(150) % 2 == 0)
    X, options = problem()[0][:, 2:] + 4 * y[:, None], {"cv": KFold(3), "scoring": scorer}
    ours = SVCCV(Cs=[1e-3, 10], gammas=[0.1], **options)
    with pytest.warns(warning or UserWarning):
        ours.fit(X, y)
    theirs = GridSearchCV(SVC(gamma=0.1, probability=True), {"C": [1e-3, 10]}, **options).fit(X, y)
    assert np.isnan(ours.best_score_)
    for key in *(f"split{k}_test_score" for k in range(3)), "mean_test_score", "rank_test_score":
        assert_allclose(ours.cv_results_[key], theirs.cv_results_[key], atol=0.01)


def test_the_folds_that_have_scores_choose_the_setting():
    X, y = problem()
    folds = [(np.flatnonzero(y), np.flatnonzero(1 - y)), (np.arange(100), np.arange(100, 150))]
    with pytest.warns(FitFailedWarning, match="1 of the 2 folds hold only one class"):
        assert SVCCV(Cs=[1e-3, 1], gammas=[0.1], cv=folds).fit(X, y).best_params_["C"] == 1
    with pytest.raises(ValueError, match="only one class"):
        SVCCV(cv=folds[:1]).fit(X, y)


def test_a_scorer_that_always_fails_is_an_error():
    with pytest.raises(ValueError, match="multiclass"):
        SVCCV(Cs=[1], gammas=[0.1], scoring="f1").fit(*problem(n_classes=3))


def test_a_scorers_own_fits_report_how_they_stopped(monkeypatch):
    monkeypatch.setattr(scoring._QuietSVC, "max_iter", property(lambda _: 1), raising=False)
    with pytest.warns(ConvergenceWarning, match="fits of the search"):
        search = SVCCV(Cs=[1], gammas=[0.1], scoring="neg_log_loss").fit(*problem())
    assert (search.stop_reason_, search.best_estimator_.stop_reason_) == ("max_iter", "converged")
