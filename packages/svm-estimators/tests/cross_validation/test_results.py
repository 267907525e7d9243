"""Batches of small fits give what scikit-learn's functions give on the same estimators."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import model_selection as theirs
from sklearn.base import is_classifier
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import (
    SVC,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    cross_val_predict,
    cross_val_score,
    feature_set_scores,
    permutation_test_score,
)
from svm_selection.many_fits import job

N = 48
RANDOM = np.random.default_rng(0)
THREE = RANDOM.permutation(np.repeat([0, 1, 2], [12, 16, 20]))
TWO = np.array(["no", "yes"])[THREE // 2]
X = RANDOM.gamma(2, size=(N, 8)) * (RANDOM.random((N, 8)) < 0.7) + np.eye(3, 8)[THREE]
NUMBERS = X @ np.cos(np.arange(8)) + RANDOM.normal(size=N)
GROUPS, WEIGHTS = np.arange(N) % 4, RANDOM.integers(0, 4, N) / 2
SETS = [[0, 1, 2], [5], [7, 3, 3], [2, 4], [1, 0, 6]]
TIGHT = {"tol": 1e-7}


def scaled(model, **options):
    return make_pipeline(StandardScaler(**options), model)


def by_hand(model, X, y, sets, **options):
    return np.array([theirs.cross_val_score(model, X[:, each], y, **options) for each in sets])


MODELS = [
    SVC(**TIGHT),
    SVC(kernel="linear", class_weight="balanced", **TIGHT),
    SVC(kernel="poly", degree=2, coef0=1, gamma="auto", **TIGHT),
    SVC(kernel="laplacian", C=3, **TIGHT),
    SVC(kernel="tanimoto", **TIGHT),
    scaled(SVC(gamma=0.3, **TIGHT), with_mean=False),
    scaled(NuSVC(nu=0.3, **TIGHT)),
    LinearSVC(**TIGHT),
    LinearSVC(class_weight="balanced", intercept_scaling=3, C=0.1, **TIGHT),
    scaled(LinearSVC(loss="hinge", fit_intercept=False, tol=1e-9)),
    SVR(C=3, epsilon=0.3, **TIGHT),
    scaled(NuSVR(kernel="linear", **TIGHT), with_std=False),
    LinearSVR(epsilon=0.2, tol=1e-9),
    LinearSVR(loss="squared_epsilon_insensitive", epsilon=0.2, **TIGHT),
]


@pytest.mark.usefixtures("batched")
@pytest.mark.parametrize("model", MODELS, ids=lambda model: " ".join(repr(model).split()))
def test_held_out_values_are_those_of_single_fits(model):
    name = f"{model.steps[-1][0]}__sample_weight" if hasattr(model, "steps") else "sample_weight"
    targets = (TWO, THREE) if is_classifier(model) else (NUMBERS, NUMBERS.round().astype(int))
    method = "decision_function" if is_classifier(model) else "predict"
    for y, params in zip(targets, (None, {name: WEIGHTS}), strict=True):
        options = {"cv": 3, "params": params, "method": method}
        expected = theirs.cross_val_predict(model, X, y, **options)
        assert_allclose(cross_val_predict(model, X, y, **options), expected, atol=1e-4)
    options = {"cv": theirs.GroupKFold(2), "groups": GROUPS, "params": params}
    expected = by_hand(model, X, y, SETS[::2], **options)
    assert_allclose(feature_set_scores(model, X, y, SETS[::2], **options), expected, atol=1e-4)


@pytest.mark.usefixtures("batched")
@pytest.mark.parametrize(
    ("y", "scorings"),
    [
        (TWO, [None, "roc_auc", "balanced_accuracy"]),
        (THREE, ["accuracy", "balanced_accuracy"]),
        (NUMBERS, [None, "neg_mean_absolute_error", "neg_mean_squared_error"]),
        (NUMBERS, ["r2", "neg_root_mean_squared_error"]),
    ],
)
def test_scores(y, scorings):
    model, tied = (SVR if y is NUMBERS else SVC)(**TIGHT), X[:, :2].round()
    for scoring in scorings:
        expected = theirs.cross_val_score(model, tied, y, scoring=scoring, cv=3)
        assert_allclose(cross_val_score(model, tied, y, scoring=scoring, cv=3), expected, 1e-5)


@pytest.mark.usefixtures("batched")
@pytest.mark.parametrize("most_dense", [0, 10**6])
def test_forms_of_data(monkeypatch, most_dense):
    monkeypatch.setattr(job, "_MOST_DENSE", most_dense)
    weighted = SVC(class_weight={"yes": 3}, **TIGHT)
    for model, data, y in [
        (weighted, sparse.csr_array(X), TWO),
        (LinearSVC(**TIGHT), sparse.coo_matrix(X), THREE.astype(float)),
        (weighted, pd.DataFrame(X.astype(np.float32)), pd.Series(TWO, dtype="category")),
        (SVC(**TIGHT), sparse.csr_array(X > 1), THREE),
        (SVC(kernel="linear", **TIGHT), np.asfortranarray(30 * X.clip(0, 8), np.uint8), THREE),
        (SVC(kernel="precomputed", **TIGHT), X @ X.T, list(THREE > 0)),
    ]:
        found, expected = (f(model, data, y) for f in (cross_val_predict, theirs.cross_val_predict))
        assert_array_equal(found, expected, strict=True)
    counts = (20 * X).astype(np.uint8)
    for model in SVC(**TIGHT), scaled(SVC(**TIGHT), with_mean=False):
        found = feature_set_scores(model, sparse.csr_array(counts), TWO, SETS, cv=2)
        assert_array_equal(found, by_hand(model, counts, TWO, SETS, cv=2))


@pytest.mark.usefixtures("batched")
@pytest.mark.parametrize(
    ("make_cv", "groups"),
    [
        (lambda: 3, None),
        (lambda: theirs.StratifiedKFold(3, shuffle=True, random_state=1), None),
        (lambda: theirs.KFold(2, shuffle=True, random_state=np.random.RandomState(1)), None),
        (lambda: theirs.StratifiedShuffleSplit(2, test_size=9, random_state=2), None),
        (theirs.LeaveOneGroupOut, GROUPS.astype(str)),
        (lambda: iter([(np.arange(60) % 40, GROUPS == 1), (np.arange(-30, 0), [0, 0, 5])]), None),
    ],
)
def test_permutations_and_folds_are_scikit_learns(make_cv, groups):
    options = {"groups": groups, "n_permutations": 7, "random_state": 5}
    model = scaled(SVC(C=5, **TIGHT))
    expected = theirs.permutation_test_score(model, X, THREE, cv=make_cv(), **options)
    found = permutation_test_score(model, X, THREE, cv=make_cv(), **options)
    assert (found[0], found[2]) == (expected[0], expected[2])
    assert_array_equal(found[1], expected[1])
    assert found[1].std() > 0


@pytest.mark.usefixtures("batched")
@pytest.mark.parametrize("model", [SVC(C=3, **TIGHT), MODELS[-1]])
def test_programs_too_large_for_a_tile_are_decomposed(monkeypatch, model):
    monkeypatch.setattr("svm_selection.many_fits.gram.FitsGram.most_rows_on_demand", 0)
    random = np.random.default_rng(1)
    wide, y = random.normal(size=(800, 800)), random.integers(0, 2, 800)
    folds = [(np.arange(640), np.arange(640, 800))]
    expected = theirs.cross_val_score(model, wide, y, cv=folds)
    assert_allclose(cross_val_score(model, wide, y, cv=folds), expected, atol=1e-5)


@pytest.mark.usefixtures("batched")
def test_tall_linear_fits_start_so_close_that_smo_hardly_moves(monkeypatch):
    def counted(*arguments, **options):
        solved = solve_batch(*arguments, **options)
        steps.extend(solved.n_steps)
        return solved

    random, steps, solve_batch = np.random.default_rng(1), [], job.solve_batch
    monkeypatch.setattr(job, "solve_batch", counted)
    tall, y = random.normal(size=(240, 6)), random.integers(0, 3, 240)
    model, options = LinearSVC(intercept_scaling=2), {"method": "decision_function"}
    expected = theirs.cross_val_predict(model, tall, y, **options)
    assert_allclose(cross_val_predict(model, tall, y, **options), expected, atol=1e-4)
    assert max(steps) < 10


@pytest.mark.parametrize("model", [SVC(**TIGHT), RidgeClassifier()])
def test_forms_of_feature_sets(model):
    sets = [[0, 1], [4], [2, 3, 4]]
    masks = np.array([np.isin(range(8), each) for each in sets])
    with_zero = sparse.csr_array(masks + np.eye(3, 8, 5))
    with_zero.data[with_zero.indices > 4] = 0
    expected = by_hand(model, X, TWO, sets, cv=2)
    slices = iter([slice(2), (4,), range(2, 5)])
    for given in sets, masks, slices, sparse.lil_matrix(masks), sparse.coo_array(masks), with_zero:
        assert_array_equal(feature_set_scores(model, pd.DataFrame(X), TWO, given, cv=2), expected)
    assert feature_set_scores(model, X, TWO, [], cv=2).shape == (0, 2)


@pytest.mark.parametrize(
    ("sets", "message"),
    [
        ([[0], []], "set 1 .* empty"),
        ([[0], [8]], "set 1 .* index 8 is out of bounds"),
        ([0, 1], "set 0 .* not a list"),
        ([[0.5]], "set 0 .* integer"),
        (sparse.eye_array(3, 7), "8 features"),
        (sparse.csr_array((2, 8)), "set 0 .* empty"),
    ],
)
def test_bad_feature_sets_are_named(sets, message):
    with pytest.raises(ValueError, match=message):
        feature_set_scores(SVC(), X, TWO, sets)
