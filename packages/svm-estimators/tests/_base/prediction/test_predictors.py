"""A row's answer depends on neither its batch nor its type of number, and costs little memory."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm
from sklearn.metrics.pairwise import rbf_kernel
from svm_estimators import SVC, SVR


def problem(n_classes, n_features=13, density=1.0, n_rows=240):
    """The first feature is never zero, so that sparse rows are centred too."""
    random, y = np.random.default_rng(n_classes), np.arange(n_rows) % n_classes
    X = random.normal(size=(n_rows, n_features)) * (random.random((n_rows, n_features)) < density)
    X[:, 0] = 1 + y + random.random(n_rows)
    return X, y


def assert_same_alone(method, X):
    together = method(X)
    for rows in slice(0, 1), slice(7, 8), slice(100, 101), slice(11, 14):
        assert_array_equal(method(X[rows]), together[rows])


@pytest.mark.filterwarnings("ignore:The held-out scores show no signal")
@pytest.mark.parametrize("kernel", ["rbf", "linear"])
@pytest.mark.parametrize(("n_classes", "scheme"), [(2, "ovo"), (12, "ovo"), (12, "ovr")])
@pytest.mark.parametrize("form", [np.asarray, sparse.csr_matrix])
@pytest.mark.parametrize(("n_features", "density"), [(13, 1.0), (200, 0.1)])
def test_a_row_has_the_same_bits_alone(kernel, n_classes, scheme, form, n_features, density):
    X, y = problem(n_classes, n_features, density)
    model = SVC(kernel=kernel, multi_class=scheme, probability=True, random_state=0).fit(form(X), y)
    new = np.tile(X * 1.1, (4, 1))
    for method in model.decision_function, model.predict_proba, model.predict:
        assert_same_alone(method, new)
        assert_same_alone(method, sparse.csr_array(new))


def test_given_kernel_values_have_the_same_bits_alone():
    X, y = problem(4)
    K = rbf_kernel(X)
    assert_same_alone(SVC(kernel="precomputed").fit(K, y).decision_function, K)
    assert_same_alone(SVR(kernel="precomputed").fit(K, y).predict, sparse.csr_array(K))


@pytest.mark.parametrize("n_classes", [2, 40])
def test_a_sparse_linear_model_costs_nothing_for_unused_features(n_classes):
    random, y = np.random.default_rng(0), np.arange(200) % n_classes
    X = sparse.random_array((200, 2**20), density=2e-5, format="csr", rng=random)
    model, theirs = (k(kernel="linear", tol=1e-8).fit(X, y) for k in (SVC, svm.SVC))
    new = X[:150] + sparse.random_array((150, 2**20), density=2e-5, format="csr", rng=random)
    assert peak_bytes(lambda: model.predict(new[:1])) < 8 * 2**20
    assert_same_alone(model.decision_function, new)
    model.decision_function_shape = theirs.decision_function_shape = "ovo"
    expected = theirs.decision_function(new)
    assert_allclose(model.decision_function(new), expected, atol=1e-5)
    assert_allclose(model.decision_function(new[:2].toarray()), expected[:2], atol=1e-5)


def test_a_linear_model_with_more_machines_than_support_vectors():
    X, y = problem(20, n_rows=60)
    ours, theirs = (
        k(kernel="linear", tol=1e-8, decision_function_shape="ovo").fit(X, y)
        for k in (SVC, svm.SVC)
    )
    assert_allclose(ours.decision_function(X), theirs.decision_function(X), atol=1e-4)


def peak_bytes(call):
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def in_form(X, form, folder):
    if form.startswith("mapped"):
        np.save(folder / "X.npy", X.copy("F" if form == "mapped-by-column" else "C"))
        return np.load(folder / "X.npy", mmap_mode="r")
    return X.astype(form)


@pytest.mark.parametrize("form", ["float32", "int16", "bool", "mapped", "mapped-by-column"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_any_type_of_number_gives_the_bits_of_float64(kernel, form, tmp_path):
    X, y = problem(2, n_rows=700)
    X = (X > 0.5).astype(float)
    if kernel == "precomputed":
        X = np.equal.outer(*[X[:, :4] @ [1, 2, 4, 8] + y * X[:, 5]] * 2).astype(float)
    given = in_form(X, form, tmp_path)
    model, expected = SVC(kernel=kernel).fit(given, y), SVC(kernel=kernel).fit(X, y)
    assert_array_equal(model.dual_coef_, expected.dual_coef_)
    assert_array_equal(model.decision_function(given), expected.decision_function(X))
    assert_array_equal(model.decision_function(given[:1]), expected.decision_function(X[:1]))


@pytest.mark.parametrize("form", ["float32", "uint8", "mapped"])
@pytest.mark.parametrize("kernel", ["rbf", "linear", "precomputed"])
def test_input_is_not_copied_whole_to_float64(kernel, form, tmp_path):
    y = np.arange(2500 if kernel == "precomputed" else 12_000) % 2
    if kernel == "precomputed":
        X = np.equal.outer(y, y) + np.eye(len(y))
    else:
        X = np.random.default_rng(0).integers(0, 2, (len(y), 700)) + 9.0 * y[:, None]
    given, few = in_form(X, form, tmp_path), slice(700 if kernel == "precomputed" else None)
    model = SVC(kernel=kernel, cache_size=1)
    model.fit(given[:700, few], y[:700]).predict(given[:700, few])  # Compile first.
    assert peak_bytes(lambda: model.fit(given, y)) < 0.9 * X.nbytes
    assert peak_bytes(lambda: model.decision_function(given)) < 0.6 * X.nbytes


def test_many_threads_can_make_the_first_predictions_at_once():
    X, y = problem(5)
    expected, model = SVC().fit(X, y).decision_function(X), SVC().fit(X, y)
    parts = [slice(row, row + (1 if row % 3 else 200)) for row in range(120)]
    with ThreadPoolExecutor(8) as pool:
        results = pool.map(lambda rows: model.decision_function(X[rows]), parts)
        for rows, result in zip(parts, results, strict=True):
            assert_array_equal(result, expected[rows])


def test_a_negative_value_is_reported_by_its_columns_name():
    X, y = pd.DataFrame({"red": [1.0, 2, 3, 4], "blue": [1.0, 0, 2, 1]}), [0, 0, 1, 1]
    wrong = X.assign(blue=[1.0, -2, 0, 0])
    with pytest.raises(ValueError, match="column 'blue' holds -2"):
        SVC(kernel="chi2").fit(wrong, y)
    with pytest.raises(ValueError, match="column 'blue' holds -2"):
        SVC(kernel="chi2").fit(X, y).predict(wrong)
