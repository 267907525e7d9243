"""Batches of small fits give what scikit-learn's functions give on the same estimators."""

import _thread
import inspect
import tracemalloc
import warnings

import joblib
import numpy as np
import pandas as pd
import pytest
from distributed import Client, get_task_stream
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import config_context
from sklearn import model_selection as theirs
from sklearn.base import is_classifier
from sklearn.exceptions import ConvergenceWarning
from sklearn.linear_model import RidgeClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import MinMaxScaler, StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    cross_val_predict,
    cross_val_score,
    feature_set_scores,
    patch_sklearn,
    permutation_test_score,
    unpatch_sklearn,
)
from svm_estimators.cross_validation import functions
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


@pytest.fixture
def batched(monkeypatch):
    """Fail if any fit is left to scikit-learn."""
    for name in "plain_score", "plain_predict", "plain_permutation_test":
        monkeypatch.setattr(functions, name, None)


def scaled(model, **options):
    return make_pipeline(StandardScaler(**options), model)


def by_hand(model, X, y, sets, **options):
    return np.array([theirs.cross_val_score(model, X[:, each], y, **options) for each in sets])


def outcome(function, *arguments, **options):
    """Return the result or the error, and the kinds of warning."""
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")
        try:
            result = function(*arguments, **options)
        except Exception as error:
            result = type(error).__name__, str(error).strip()[:50]
    return result, {(each.category, str(each.message).strip()[:30]) for each in caught}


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


def test_bits_do_not_depend_on_threads(monkeypatch):
    monkeypatch.setattr(job, "_BATCH_VARIABLES", 500)
    one, three = (
        (
            permutation_test_score(NuSVR(), X, NUMBERS, n_permutations=20, n_jobs=n_jobs)[1],
            feature_set_scores(SVR(), X, NUMBERS, SETS * 4, n_jobs=n_jobs),
        )
        for n_jobs in (1, 3)
    )
    assert_array_equal(one[0], three[0])
    assert_array_equal(one[1], three[1])


def test_a_cluster_gives_the_same_bits_and_warnings(monkeypatch):
    def scores():
        with pytest.warns(ConvergenceWarning, match="affected: 100"):
            return feature_set_scores(SVR(max_iter=9), X, NUMBERS, SETS * 4)

    expected = scores()
    monkeypatch.setattr("svm_runtime.cluster.connection._WORTH_A_CLUSTER", 0)
    local = {"processes": False, "protocol": "tcp://", "host": "127.0.0.1"}
    client = Client(n_workers=1, dashboard_address="127.0.0.1:0", **local)
    with client, joblib.parallel_config("dask"), get_task_stream() as stream:
        assert_array_equal(scores(), expected)
    assert sum(task["key"].startswith("svm-task") for task in stream.data) == 3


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


@pytest.mark.usefixtures("batched")
def test_fits_that_do_not_converge_are_counted_in_one_warning(capsys):
    with pytest.warns(ConvergenceWarning, match=r"\(max_iter\).* affected: 10\.") as caught:
        feature_set_scores(SVC(max_iter=2), X, THREE, SETS, cv=2, verbose=1)
    assert [each.filename for each in caught] == [__file__]
    assert "Fits: 100%" in capsys.readouterr().err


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


def test_only_the_sets_that_need_it_go_to_scikit_learn(monkeypatch):
    widths, broken = [], np.where(np.eye(N, 8, 7), np.nan, X)

    def plain_score(model, X, y, **options):
        widths.append(X.shape[1])
        return np.nan

    monkeypatch.setattr(functions, "plain_score", plain_score)
    scores = feature_set_scores(SVC(), broken, TWO, SETS)
    assert widths == [3]
    assert np.isnan(scores).any(axis=1).tolist() == [7 in each for each in SETS]


def test_memory_does_not_grow_with_the_number_of_fits(monkeypatch):
    monkeypatch.setattr(job, "_BATCHES_PER_THREAD", 1)
    monkeypatch.setattr(job, "_BATCH_VARIABLES", 4000)

    def peak(count):
        sets = SETS[:1] * count
        tracemalloc.start()
        permutation_test_score(SVC(), X, TWO, cv=2, n_permutations=count, n_jobs=1)
        feature_set_scores(SVC(), X, TWO, sets, cv=2, n_jobs=1)
        most = tracemalloc.get_traced_memory()[1]
        tracemalloc.stop()
        return most

    peak(1)
    assert peak(500) < 1.2 * peak(100)


def test_ctrl_c_stops_an_endless_test():
    class Interrupting(theirs.KFold):
        calls = 0

        def split(self, *arguments, **options):
            self.calls += 1
            if self.calls == 20:
                _thread.interrupt_main()
            return super().split(*arguments, **options)

    with pytest.raises(KeyboardInterrupt):
        permutation_test_score(SVC(), X, TWO, cv=Interrupting(), n_permutations=10**7)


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
