"""What batches cannot do exactly goes to scikit-learn, with its results, errors and warnings."""

import inspect
import warnings

import numpy as np
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    LinearSVC,
    NuSVC,
    cross_val_predict,
    cross_val_score,
    feature_set_scores,
    patch_sklearn,
    permutation_test_score,
    unpatch_sklearn,
)
from svm_estimators.cross_validation import functions

N = 48
RANDOM = np.random.default_rng(0)
THREE = RANDOM.permutation(np.repeat([0, 1, 2], [12, 16, 20]))
TWO = np.array(["no", "yes"])[THREE // 2]
X = RANDOM.gamma(2, size=(N, 8)) * (RANDOM.random((N, 8)) < 0.7) + np.eye(3, 8)[THREE]
NUMBERS = X @ np.cos(np.arange(8)) + RANDOM.normal(size=N)
GROUPS, WEIGHTS = np.arange(N) % 4, RANDOM.integers(0, 4, N) / 2
SETS = [[0, 1, 2], [5], [7, 3, 3], [2, 4], [1, 0, 6]]


def scaled(model, **options):
    return make_pipeline(StandardScaler(**options), model)


def outcome(function, *arguments, **options):
    """Return the result or the error, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = type(error).__name__, str(error).strip()[:50]
    return result, {(each.category, str(each.message).strip()[:30]) for each in caught}


class Contrary(SVC):
    def predict(self, X):
        return super().predict(X)[::-1]


RARE = np.where(np.arange(N) == 0, 3, THREE)
UNUSUAL = [
    (Contrary(), X, THREE, {}),
    (RidgeClassifier(), X, THREE, {}),
    (make_pipeline(MinMaxScaler(), SVC()), X, THREE, {}),
    (SVC(multi_class="ovr"), X, THREE, {}),
    (SVC(C=-1), X, THREE, {}),
    (SVC(kernel="precomputed"), X, THREE, {}),
    (SVC(kernel="chi2"), -X, THREE, {}),
    (SVC(), X + 1e9 * (np.arange(N) == 3)[:, None], THREE, {}),
    (NuSVC(nu=0.9), X, THREE, {}),
    (LinearSVC(max_iter=1), X, THREE, {}),
    (scaled(SVC()), sparse.csr_array(X), THREE, {}),
    (SVC(), np.where(np.eye(N, 8), np.nan, X), THREE, {}),
    (SVC(), X, RARE, {}),
    (SVC(), X, np.sort(TWO), {"cv": theirs.KFold(2)}),
    (SVC(), X, NUMBERS, {}),
    (SVC(), X, THREE[:, None], {}),
    (SVC(), X, THREE[1:], {}),
    (SVR(), X[:4], NUMBERS[:4], {"cv": theirs.LeaveOneOut()}),
    (SVC(), X, THREE, {"cv": theirs.GroupKFold(2)}),
    (SVC(), X, THREE, {"cv": theirs.ShuffleSplit(2, random_state=0)}),
    (SVC(), X, THREE, {"cv": 30}),
    (SVC(), X, THREE, {"cv": "five"}),
    (SVC(), X, THREE, {"groups": GROUPS}),
    (SVC(), X, THREE, {"n_jobs": 1.5}),
    (SVC(), X, THREE, {"params": {"weight": WEIGHTS}}),
    (SVC(), X, THREE, {"params": {"sample_weight": -WEIGHTS}}),
    (SVC(), X, THREE, {"scoring": "roc_auc"}),
    (SVC(), X, THREE, {"scoring": "no such score"}),
    (SVC(), X, THREE, {"scoring": lambda model, X, y: len(model.support_)}),
]


@pytest.mark.parametrize(("model", "X", "y", "options"), UNUSUAL)
def test_results_errors_and_warnings_are_scikit_learns(model, X, y, options):
    for ours in cross_val_score, cross_val_predict, permutation_test_score:
        if ours is cross_val_predict and ("scoring" in options or type(model) is SVR):
            continue
        given = {"cv": 2} | options | ({"n_permutations": 1} if "perm" in ours.__name__ else {})
        expected = outcome(getattr(theirs, ours.__name__), model, X, y, **given)
        np.testing.assert_equal(outcome(ours, model, X, y, **given), expected)


def test_scikit_learn_gets_the_same_random_splits_when_it_takes_over():
    def scores(function):
        cv = theirs.ShuffleSplit(6, test_size=0.5, random_state=np.random.RandomState(0))
        return function(SVC(), X, RARE, cv=cv)

    assert_array_equal(scores(cross_val_score), scores(theirs.cross_val_score))


@pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
def test_metadata_routing_and_searches_work():
    with config_context(enable_metadata_routing=True):
        model = SVC().set_fit_request(sample_weight=True).set_score_request(sample_weight=True)
        options = {"params": {"sample_weight": WEIGHTS}}
        expected = theirs.cross_val_score(model, X, TWO, **options)
        assert_array_equal(cross_val_score(model, X, TWO, **options), expected)
    search = SVCCV(Cs=[1], gammas=[0.1], cv=2)
    expected = theirs.cross_val_score(search, X, TWO, cv=2)
    assert_array_equal(cross_val_score(search, X, TWO, cv=2), expected)


@pytest.mark.parametrize("model", [SVC(), RidgeClassifier()])
def test_a_list_of_group_names_is_shuffled_like_an_array(model):
    options = {"cv": theirs.GroupKFold(4), "n_permutations": 5}
    names = [f"site {group}" for group in GROUPS]
    _, found, _ = permutation_test_score(model, X, TWO, groups=names, **options)
    _, expected, _ = permutation_test_score(model, X, TWO, groups=np.array(names), **options)
    assert_array_equal(found, expected)
    assert len(set(found)) > 1


def test_only_the_sets_that_need_it_go_to_scikit_learn(monkeypatch):
    widths, broken = [], np.where(np.eye(N, 8, 7), np.nan, X)

    def plain_score(model, X, y, **options):
        widths.append(X.shape[1])
        return np.nan

    monkeypatch.setattr(functions, "plain_score", plain_score)
    scores = feature_set_scores(SVC(), broken, TWO, SETS)
    assert widths == [3]
    assert np.isnan(scores).any(axis=1).tolist() == [7 in each for each in SETS]


def test_the_patch_swaps_in_functions_of_the_same_signatures():
    ours = cross_val_score, cross_val_predict, permutation_test_score
    originals = [getattr(theirs, each.__name__) for each in ours]
    for pair in zip(ours, originals, strict=True):
        mine, other = (
            [(p.name, p.kind, repr(p.default)) for p in inspect.signature(f).parameters.values()]
            for f in pair
        )
        assert mine == other
    expected = theirs.cross_val_score(RidgeClassifier(), X, TWO)
    patch_sklearn()
    try:
        assert tuple(getattr(theirs, each.__name__) for each in ours) == ours
        assert_array_equal(theirs.cross_val_score(RidgeClassifier(), X, TWO), expected)
    finally:
        unpatch_sklearn()
    assert [getattr(theirs, each.__name__) for each in ours] == originals
