"""Shapley values against their definition, a sum over all subsets."""

import math
from concurrent.futures import CancelledError

import numpy as np
import pandas as pd
import pytest
import sklearn.svm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse, stats
from sklearn import config_context
from sklearn.compose import make_column_transformer
from sklearn.decomposition import PCA
from sklearn.exceptions import NotFittedError
from sklearn.feature_selection import SelectKBest
from sklearn.impute import SimpleImputer
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import (
    MaxAbsScaler,
    Normalizer,
    OneHotEncoder,
    PolynomialFeatures,
    StandardScaler,
)
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    OneClassSVM,
    PegasosSVC,
    from_libsvm,
    shapley_values,
    to_libsvm,
)
from svm_models.explanation import quadrature, shapley
from svm_runtime.threads import cancelled_when

KERNELS = ["linear", "rbf", "laplacian", "chi2", "intersection", "tanimoto"]
GROUPS = [[5, 0, 3], [6], [1, 2], [4]]


def data(kernel="rbf", n_rows=90, n_features=7, n_classes=3):
    """Amounts with many zeros, and two empty rows of different classes."""
    rng = np.random.default_rng(0)
    X = rng.random((n_rows, n_features)) * (rng.random((n_rows, n_features)) < 0.6)
    X[[0, 4]] = 0
    return np.ceil(X) if kernel == "tanimoto" else X, np.arange(n_rows) % n_classes


def by_definition(function, X, background, groups=None):
    X, background = np.asarray(X), np.asarray(background)
    groups = groups or [[column] for column in range(X.shape[1])]
    n, subsets = len(groups), np.arange(2 ** len(groups))
    is_own = np.zeros((len(subsets), X.shape[1]), bool)
    for player, columns in enumerate(groups):
        is_own[:, columns] = (subsets >> player & 1)[:, None]
    mixed = np.where(is_own[:, None, None], X[:, None], background)
    worth = function(mixed.reshape(-1, X.shape[1]))
    worth = worth.reshape(*mixed.shape[:3], *worth.shape[1:]).mean(axis=2)
    values = [
        sum(
            (worth[subset | 1 << player] - worth[subset])
            / (n * math.comb(n - 1, subset.bit_count()))
            for subset in range(2**n)
            if not subset >> player & 1
        )
        for player in range(n)
    ]
    return np.stack(values, axis=1)


def assert_exact(values, expected):
    assert np.abs(expected).max() > 1e-3
    assert values.shape == expected.shape
    assert_allclose(values, expected, rtol=0, atol=1e-11)


@pytest.mark.parametrize("groups", [None, GROUPS])
@pytest.mark.parametrize("form", [np.array, sparse.csr_array])
@pytest.mark.parametrize("kernel", KERNELS)
def test_each_kernel_meets_the_definition(kernel, form, groups):
    X, y = data(kernel)
    model = SVC(kernel=kernel, C=3, decision_function_shape="ovo").fit(form(X), y)
    values = shapley_values(model, form(X[:4]), form(X[3:8]), groups=groups)
    assert_exact(values, by_definition(model.decision_function, X[:4], X[3:8], groups))


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (SVC(), 2),
        (SVC(multi_class="ovr"), 4),
        (NuSVC(decision_function_shape="ovo"), 4),
        (SVR(), 3),
        (OneClassSVM(), 2),
        (LinearSVC(), 3),
        (LinearSVR(), 3),
        (PegasosSVC(random_state=0), 2),
    ],
    ids=str,
)
def test_each_estimator_meets_the_definition(model, n_classes):
    X, y = data(n_classes=n_classes)
    function = getattr(model.fit(X, y), "decision_function", model.predict)
    assert_exact(shapley_values(model, X[:3], X[5:9]), by_definition(function, X[:3], X[5:9]))


@pytest.mark.parametrize("gamma", [1e-3, 0.3, 30, 1e6])
def test_the_shortened_rules_and_factors_of_zero_are_exact(gamma):
    X, y = data(n_features=13, n_classes=2)
    model = SVC(gamma=gamma, C=10).fit(X, y)
    expected = by_definition(model.decision_function, X[1:2], X[2:4])
    assert_exact(shapley_values(model, X[1:2], X[2:4]), expected)


@pytest.mark.parametrize(
    ("kernel", "gamma"), [("rbf", "scale"), ("rbf", 0.2), ("laplacian", 1e4), ("tanimoto", 1)]
)
def test_wide_rows_add_up(kernel, gamma):
    X, y = data(kernel, 40, 900, 2)
    model = SVC(kernel=kernel, gamma=gamma).fit(X, y)
    decisions = model.decision_function(X)
    for groups in None, np.arange(900) % 7:
        values = shapley_values(model, X[:2], X[2:5], groups=groups)
        assert_exact(values.sum(axis=1), decisions[:2] - decisions[2:5].mean())


def test_each_rule_integrates_every_expectation_up_to_its_degree():
    rules = quadrature.rules_below(1024)
    for first, last, degree in zip(rules.starts, rules.starts[1:], rules.degrees, strict=False):
        heads = np.arange(int(degree) + 1)[:, None]
        chances = stats.binom.pmf(heads, int(degree), rules.nodes[first:last])
        assert np.abs(chances @ rules.weights[first:last] - 1 / len(heads)).sum() < 1e-12
        power = int(((last - first) / 3.1) ** 2)
        assert (
            abs(rules.nodes[first:last] ** power @ rules.weights[first:last] - 1 / (power + 1))
            < 1e-14
        )


def test_large_offsets_and_a_wild_background_row_cost_no_digits():
    X, y = data(n_classes=2)
    X = np.round(X * 64) / 64
    model, shifted = (SVC(gamma=1.0, tol=1e-12).fit(X + shift, y) for shift in (0, 2.0**30))
    background = X[5:8].copy()
    background[0, 2] = 1e9
    values = shapley_values(shifted, X[:3] + 2.0**30, background + 2.0**30)
    assert_exact(values, by_definition(model.decision_function, X[:3], background))


@pytest.mark.parametrize("n_rows", [1, 20])
def test_threads_change_no_bit_and_blocks_no_value(n_rows, monkeypatch):
    X, y = data(n_rows=200)
    models = [SVC(n_jobs=n_jobs).fit(X, y) for n_jobs in (1, 3)]
    whole = shapley_values(models[0], X[:n_rows], X[:40])
    monkeypatch.setattr(shapley, "_VALUES_PER_BLOCK", 1)
    monkeypatch.setattr(shapley, "_SHARES_PER_CALL", 1)
    one, three = (shapley_values(model, X[:n_rows], X[:40]) for model in models)
    assert_array_equal(one, three)
    assert_exact(one, whole)
    with cancelled_when(lambda: True), pytest.raises(CancelledError):
        shapley_values(models[0], X[:n_rows], X[:40])


def test_a_million_empty_columns_get_nothing():
    X, y = data(n_classes=2)
    wide = sparse.hstack([sparse.csr_array((len(X), 10**6)), X], format="csr")
    values = shapley_values(SVC(gamma=1).fit(wide, y), wide[1:2], wide[5:7])
    assert_exact(values[:, 10**6 :], shapley_values(SVC(gamma=1).fit(X, y), X[1:2], X[5:7]))
    assert not values[:, : 10**6].any()


def test_a_model_without_support_vectors_has_no_reasons():
    X, y = data()
    assert_array_equal(shapley_values(SVR(epsilon=9).fit(X, y), X[:2], X), np.zeros((2, 7)))


def test_each_target_is_explained_as_if_alone():
    X, _ = data()
    Y = np.c_[X[:, 0] * X[:, 1], X[:, 2] - X[:, 3]]
    for model, method in (SVR().fit(X, Y), "predict"), (SVC().fit(X, Y > 0), "decision_function"):
        expected = by_definition(getattr(model, method), X[:3], X[5:9])
        assert_exact(shapley_values(model, X[:3], X[5:9]), expected)


def test_groups_by_position_name_and_label_agree():
    X, y = data(n_classes=2)
    X = pd.DataFrame(X, columns=list("abcdefg"))
    model = SVC().fit(X, y)
    expected = shapley_values(model, X[:3], X[3:6], groups=[[5, 0], [1, 2], [3], [4], [6]])
    for groups in [[5, 0], (1, 2)], {"x": ["f", "a"], "y": ["b", "c"]}, list("pqqrspt"):
        assert_array_equal(shapley_values(model, X[:3], X[3:6], groups=groups), expected)


@pytest.mark.filterwarnings("ignore::svm_estimators.SearchWarning")
@pytest.mark.parametrize(
    "model",
    [
        SVCCV(Cs=[1], gammas=[0.1], standardize=True),
        make_pipeline(MaxAbsScaler(), "passthrough", SVCCV(Cs=[1], gammas=[0.1])),
        GridSearchCV(make_pipeline(MaxAbsScaler(), SelectKBest(k=3), SVC()), {"svc__C": [2]}, cv=2),
    ],
    ids=["search", "search in a pipeline", "pipeline in a search"],
)
@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix])
def test_searches_and_pipelines_are_explained_in_the_columns_of_x(model, form):
    X, y = data(n_classes=2)
    model.fit(form(X), y)
    expected = by_definition(lambda rows: model.decision_function(form(rows)), X[:3], X[5:9])
    assert_exact(shapley_values(model, form(X[:3]), form(X[5:9])), expected)


@pytest.mark.filterwarnings("error::UserWarning")
def test_a_table_with_categories_and_gaps():
    X, y = data(n_features=3, n_classes=2)
    table = pd.DataFrame({"a": X[:, 0], "kind": np.array(list("uvw"))[np.arange(90) % 3]})
    table["b"], table["unused"] = np.where(X[:, 1] > 0, X[:, 1], np.nan), X[:, 2]
    columns = make_column_transformer(
        (OneHotEncoder(sparse_output=False), ["kind"]),
        (make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()), ["b", "a"]),
    )
    with config_context(transform_output="pandas"):
        model = make_pipeline(columns, SVC()).fit(table, y)
        values = shapley_values(model, table[:3], table[5:11])

        def function(rows):
            frame = pd.DataFrame(rows, columns=table.columns).astype(table.dtypes)
            return model.decision_function(frame)

        assert_exact(values, by_definition(function, table[:3], table[5:11]))


@pytest.mark.parametrize("step", [PCA(), Normalizer(), PolynomialFeatures()], ids=str)
def test_steps_that_mix_columns_need_them_in_one_group(step):
    X, y = data(n_classes=2)
    columns = make_column_transformer((step, [1, 2]), remainder="passthrough")
    model = make_pipeline(columns, SVC()).fit(X, y)
    with pytest.raises(ValueError, match="mixes columns"):
        shapley_values(model, X[:3], X[5:9])
    expected = by_definition(model.decision_function, X[:3], X[5:9], GROUPS)
    assert_exact(shapley_values(model, X[:3], X[5:9], groups=GROUPS), expected)


@pytest.mark.parametrize("width", [5, 7, 8])
def test_a_libsvm_model_takes_rows_of_any_width(width, tmp_path):
    X, y = data(n_features=8)
    to_libsvm(SVC().fit(X[:, :7], 2 - y), tmp_path / "model")
    model, X = (
        from_libsvm(tmp_path / "model").set_params(decision_function_shape="ovo"),
        X[:, :width],
    )
    expected = by_definition(model.decision_function, X[:2], X[5:7])
    assert_exact(shapley_values(model, X[:2], X[5:7]), expected)


@pytest.mark.parametrize(
    ("kernel", "changes", "cause"),
    [
        ("poly", {}, "poly kernel is neither a product nor a sum"),
        ("sigmoid", {}, "sigmoid kernel is neither"),
        ("tanimoto", {}, "only on zeros and ones"),
        ("precomputed", {}, "precomputed or callable"),
        (lambda A, B: A @ B.T, {}, "precomputed or callable"),
        ("chi2", {"background": -np.ones((1, 7))}, "values of 0 or more"),
        ("rbf", {"background": np.full((1, 7), np.nan)}, "NaN"),
        ("rbf", {"background": np.ones((0, 7))}, "background must have rows"),
        ("rbf", {"background": np.ones((1, 6))}, "but the background 6"),
        ("rbf", {"X": np.ones(7)}, "X must have rows"),
        ("rbf", {"groups": [0, 1]}, "lists of columns, or 7 labels"),
        ("rbf", {"groups": [[0, 7]]}, "7, which X does not have"),
        ("rbf", {"groups": [[0, 1], [1]]}, "1 twice"),
    ],
)
def test_refusals_name_their_cause(kernel, changes, cause):
    X, y = data(n_rows=7)
    model = SVC(kernel=kernel).fit(X @ X.T, y)
    with pytest.raises(ValueError, match=cause):
        shapley_values(model, **{"X": X, "background": X} | changes)


def test_other_and_unfitted_models_are_refused():
    X, y = data()
    with pytest.raises(TypeError, match="from_sklearn"):
        shapley_values(sklearn.svm.SVC().fit(X, y), X, X)
    for model in SVC(), SVCCV():
        with pytest.raises(NotFittedError):
            shapley_values(model, X, X)


def test_a_number_that_names_a_column_is_not_its_position():
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(30, 3)), columns=[1, 2, 3])
    model = SVR().fit(X, X[1] * X[2] + X[3])
    by_name = shapley_values(model, X, X[:5], groups=[[1, 2]])
    rows = X.to_numpy()
    assert_allclose(by_name, shapley_values(model, rows, rows[:5], groups=[[0, 1]]))
