"""Models go to LIBSVM and back with the same predictions."""

import ctypes

import numpy as np
import pytest
from libsvm import svmutil
from libsvm.svm import gen_svm_nodearray, libsvm
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from sklearn import svm as reference
from sklearn.exceptions import NotFittedError
from sklearn.metrics.pairwise import rbf_kernel
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from svm_estimators import (
    SVC,
    SVCCV,
    SVR,
    LinearSVC,
    LinearSVR,
    NuSVC,
    NuSVR,
    OneClassSVM,
    PegasosSVC,
    from_libsvm,
    load_model,
    save_model,
    to_libsvm,
)
from threadpoolctl import threadpool_limits

FORMULATIONS = [SVC, NuSVC, OneClassSVM, SVR, NuSVR]  # in the order of LIBSVM's -s
KERNELS = ["linear", "poly", "rbf", "sigmoid"]  # in the order of its -t
LABEL_ORDERS = [[1, -1], [0, 1], [7, 3], [1, 2, 3], [3, 1, 2], [40, -5, 0, 12, 7]]
NEW_ROWS = 1.5 * np.random.default_rng(1).normal(size=(300, 4))


def rows_for(labels):
    """Overlapping classes, which first appear in the given order. A third of the values are 0."""
    rng = np.random.default_rng(0)
    codes = np.arange(90) % len(labels)
    X = rng.normal(size=(90, 4)) + rng.normal(size=(len(labels), 4))[codes]
    return X * (rng.random(X.shape) > 0.3), np.array(labels)[codes]


def as_dicts(X, first=1):
    return [dict(enumerate(row, first)) for row in X.tolist()]


def numbered(K):
    """LIBSVM's layout of a precomputed kernel: feature 0 is the row's number."""
    return as_dicts(np.column_stack([np.arange(len(K)) + 1, K]), first=0)


def train_in_libsvm(path, rows, y, options):
    problem = svmutil.svm_problem(y.tolist(), rows, isKernel="-t 4" in options)
    model = svmutil.svm_train(problem, svmutil.svm_parameter(f"{options} -q"))
    svmutil.svm_save_model(str(path), model)


def predict_in_libsvm(path, rows, function=libsvm.svm_predict_values):
    """Call the C library. `svmutil.svm_predict` overruns its buffer on a many-class ν-SVC."""
    model = svmutil.svm_load_model(str(path))
    is_kernel, values = model.param.kernel_type == 4, (ctypes.c_double * model.nr_class**2)()
    nodes = (gen_svm_nodearray(row, isKernel=is_kernel)[0] for row in rows)
    table = np.array([[function(model, row, values), *values] for row in nodes])
    return table[:, 0], table[:, 1:], model.get_labels()


def assert_agrees_with_libsvm(model, path, X=NEW_ROWS, rows=None):
    rows = rows or as_dicts(X)
    predictions, values, _ = predict_in_libsvm(path, rows)
    assert len(set(predictions)) > 1
    assert_allclose(model.predict(X), predictions, atol=1e-9)
    if isinstance(model, OneClassSVM):
        assert_allclose(model.decision_function(X), values[:, 0], atol=1e-9)
    if hasattr(model, "predict_proba"):
        _, expected, labels = predict_in_libsvm(path, rows, libsvm.svm_predict_probability)
        ours = model.predict_proba(X)[:, np.searchsorted(model.classes_, labels)]
        # LIBSVM keeps a pair's probability 1e-7 away from 0 and 1.
        assert_allclose(ours, expected[:, : len(labels)], atol=1.1e-7, rtol=0)


@pytest.fixture(autouse=True, scope="module")
def serial_libsvm():
    """Its OpenMP threads wait for each other at every row, which is slow on a busy machine."""
    with threadpool_limits(1, "openmp"):
        yield


@pytest.fixture
def path(tmp_path):
    return tmp_path / "model.txt"


@pytest.mark.parametrize("kernel", KERNELS)
@pytest.mark.parametrize("kind", FORMULATIONS)
def test_each_formulation_goes_to_libsvm_and_back(path, kind, kernel):
    model = kind(kernel=kernel, gamma=0.1, coef0=0.5, degree=2)
    if kind is NuSVC:
        model.set_params(nu=0.8)  # At 0.5 these classes overlap too much for a linear margin.
    model.fit(*rows_for([1, 2, 3]))
    to_libsvm(model, path)
    assert_agrees_with_libsvm(model, path)
    back = from_libsvm(path)
    assert isinstance(back, kind)
    for name in ("support_vectors_", "dual_coef_", "intercept_", "n_support_"):
        assert_array_equal(getattr(back, name), getattr(model, name))


@pytest.mark.parametrize("kernel", range(4))
@pytest.mark.parametrize("kind", range(5))
def test_each_formulation_comes_from_libsvm(path, kind, kernel):
    X, y = rows_for([3, 1, 2])
    train_in_libsvm(path, as_dicts(X), y, f"-s {kind} -t {kernel} -g 0.1 -r 0.5 -d 2 -n 0.8 -b 1")
    model = from_libsvm(path)
    assert isinstance(model, FORMULATIONS[kind])
    assert model.kernel == KERNELS[kernel]
    assert_agrees_with_libsvm(model, path)


@pytest.mark.parametrize("labels", LABEL_ORDERS, ids=str)
@pytest.mark.parametrize("kind", range(2))
def test_labels_in_any_order_with_probabilities(path, kind, labels):
    X, y = rows_for(labels)
    ours = FORMULATIONS[kind](probability=True).fit(sparse.csr_array(X), y)
    to_libsvm(ours, path)
    assert_agrees_with_libsvm(ours, path)

    train_in_libsvm(path, as_dicts(X), y, f"-s {kind} -b 1")
    theirs = from_libsvm(path)
    assert theirs.classes_.tolist() == sorted(labels)
    assert_agrees_with_libsvm(theirs, path)
    save_model(theirs, path.with_suffix(".svm"))
    assert_agrees_with_libsvm(load_model(path.with_suffix(".svm")), path)
    to_libsvm(theirs, path)
    assert_agrees_with_libsvm(theirs, path)


@pytest.mark.parametrize("labels", [[7, 3], [3, 1, 2]], ids=str)
def test_an_imported_model_has_scikit_learns_signs(path, labels):
    X, y = rows_for(labels)
    train_in_libsvm(path, as_dicts(X), y, "-t 0 -e 1e-8")
    model, expected = from_libsvm(path), reference.SVC(kernel="linear", tol=1e-8).fit(X, y)
    assert_allclose(model.coef_, expected.coef_, atol=1e-4)
    assert_allclose(model.intercept_, expected.intercept_, atol=1e-4)


def test_a_tie_goes_to_the_files_first_label_until_a_new_fit(path):
    path.write_text(
        "svm_type c_svc\nkernel_type linear\nnr_class 3\ntotal_sv 0\nrho -1 1 -1\n"
        "label 9 4 6\nnr_sv 0 0 0\nSV\n"
    )
    model = from_libsvm(path)
    assert model.predict([[1.0]]).tolist() == predict_in_libsvm(path, [{1: 1.0}])[0].tolist() == [9]
    X, y = rows_for([1, 2])
    assert_array_equal(model.fit(X, y).predict(X), SVC(kernel="linear").fit(X, y).predict(X))


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("width", [2, 6])
@pytest.mark.parametrize("kind", [0, 3])
def test_rows_may_be_narrower_or_wider_than_the_model(path, kind, width, form):
    X, y = rows_for([2, 1, 3])
    train_in_libsvm(path, as_dicts(X), y, f"-s {kind} -b 1")
    X = np.random.default_rng(2).normal(size=(50, width))
    model = from_libsvm(path)
    assert_agrees_with_libsvm(model, path, form(X), as_dicts(X))
    assert model.n_features_in_ == 4


@pytest.mark.parametrize("kind", range(5))
def test_precomputed_kernels_both_ways(path, kind):
    X, y = rows_for([3, 1, 2])
    K, new = (X @ X.T + 1) ** 2, (NEW_ROWS @ X.T + 1) ** 2
    ours = FORMULATIONS[kind](kernel="precomputed").fit(K, y)
    to_libsvm(ours, path)
    assert_agrees_with_libsvm(ours, path, new, numbered(new))
    train_in_libsvm(path, numbered(K), y, f"-s {kind} -t 4")
    assert_agrees_with_libsvm(from_libsvm(path), path, new, numbered(new))
    with pytest.raises(ValueError, match="features"):
        from_libsvm(path).predict(new[:, :5])


@pytest.mark.parametrize("seed", range(24))
def test_random_models_agree_for_either_index_base_in_both_directions(path, seed):
    rng = np.random.default_rng(seed)
    first, kind, kernel = seed % 2, rng.integers(5), rng.integers(3)
    X, y = rows_for(LABEL_ORDERS[rng.integers(len(LABEL_ORDERS))])
    X[:, 0] *= seed % 3 > 0  # With an empty first column, the vectors do not show the base.
    stored = [{j: value for j, value in row.items() if value} for row in as_dicts(X, first)]
    rows = as_dicts(NEW_ROWS, first)

    ours = FORMULATIONS[kind](kernel=KERNELS[kernel], gamma=0.3)
    ours.set_params(**{"nu": 0.8} if kind == 1 else {})
    to_libsvm(ours.fit(sparse.csr_array(X) if seed % 4 > 1 else X, y), path, zero_based=first == 0)
    assert_agrees_with_libsvm(ours, path, rows=rows)
    assert from_libsvm(path).zero_based_ == (first == 0)
    assert_agrees_with_libsvm(from_libsvm(path), path, rows=rows)

    train_in_libsvm(path, stored, y, f"-s {kind} -t {kernel} -g 0.3 -n 0.8")
    theirs = from_libsvm(path, zero_based=None if X[:, 0].any() else first == 0)
    assert_agrees_with_libsvm(theirs, path, rows=rows)
    save_model(theirs, path.with_suffix(".svm"))
    to_libsvm(load_model(path.with_suffix(".svm")), path)
    assert_agrees_with_libsvm(theirs, path, rows=rows)


@pytest.mark.parametrize("seed", range(10))
def test_random_precomputed_models_agree_whatever_base_is_asked_for(path, seed):
    rng, kind, zero_based = np.random.default_rng(seed), seed % 5, bool(seed % 2)
    X, y = rows_for(LABEL_ORDERS[rng.integers(len(LABEL_ORDERS))])
    gamma = rng.uniform(0.1, 1)
    K, new = rbf_kernel(X, gamma=gamma), rbf_kernel(NEW_ROWS[:80], X, gamma=gamma)
    ours = FORMULATIONS[kind](kernel="precomputed").fit(K, y)
    to_libsvm(ours, path, zero_based=zero_based)
    assert_agrees_with_libsvm(ours, path, new, numbered(new))
    train_in_libsvm(path, numbered(K), y, f"-s {kind} -t 4")
    assert_agrees_with_libsvm(from_libsvm(path, zero_based=zero_based), path, new, numbered(new))


def test_the_index_base_lasts_until_a_new_fit(path):
    X, y = rows_for([1, 2])
    to_libsvm(SVC().fit(X, y), path, zero_based=True)
    with pytest.raises(ValueError, match="index 0, so zero_based cannot be False"):
        from_libsvm(path, zero_based=False)
    assert not hasattr(from_libsvm(path).fit(X, y), "zero_based_")


@pytest.mark.parametrize("options", ["-s 0 -b 1", "-s 1 -t 0"])
def test_a_classifier_with_one_label(path, options):
    train_in_libsvm(path, as_dicts(NEW_ROWS[:9]), np.full(9, 7), options)
    save_model(from_libsvm(path), path.with_suffix(".svm"))
    model = load_model(path.with_suffix(".svm"))
    assert model.predict(NEW_ROWS[:3]).tolist() == [7, 7, 7]
    assert model.decision_function(NEW_ROWS[:3]).shape == (3, 1)
    if "-b 1" in options:
        assert model.predict_proba(NEW_ROWS[:2]).tolist() == [[1], [1]]
    to_libsvm(model, path)
    assert predict_in_libsvm(path, as_dicts(NEW_ROWS[:3]))[0].tolist() == [7, 7, 7]


@pytest.mark.parametrize("labels", [[5, 2], [4, 1, 3]], ids=str)
def test_an_empty_row_is_a_tie_that_a_linear_model_decides_alike(path, labels):
    model = LinearSVC(fit_intercept=False).fit(*rows_for(labels))
    to_libsvm(model, path)
    assert_agrees_with_libsvm(model, path, np.vstack([np.zeros(4), NEW_ROWS]))


@pytest.mark.parametrize(
    ("model", "labels"),
    [
        (LinearSVC(probability=True), [5, 2]),
        (LinearSVC(fit_intercept=False), [5, 2]),
        (LinearSVC(), [4, 1, 3, 2]),
        (PegasosSVC(n_steps=500), [1, 2, 3]),
        (LinearSVR(), [1, 2, 3]),
        (SVC(multi_class="ovr", break_ties=True), [1.0, 0.0]),
        (SVC(), [True, False]),
        (make_pipeline(SVC()), [1, 2]),
        (SVCCV(Cs=[1], gammas=[0.1], cv=2), [1, 2]),
    ],
    ids=str,
)
def test_other_models_that_the_format_can_hold(path, model, labels):
    to_libsvm(model.fit(*rows_for(labels)), path)
    assert_agrees_with_libsvm(model, path)


def test_one_vs_rest_probabilities_are_left_out_with_a_warning(path):
    with pytest.warns(UserWarning, match="labels only"):
        to_libsvm(LinearSVC(probability=True).fit(*rows_for([1, 2, 3])), path)
    assert not hasattr(from_libsvm(path), "predict_proba")


def test_a_model_without_support_vectors(path):
    model = SVR(epsilon=9).fit(*rows_for([1, 2]))
    to_libsvm(model, path)
    assert_array_equal(from_libsvm(path).predict(NEW_ROWS), model.predict(NEW_ROWS))


@pytest.mark.parametrize(
    ("model", "labels", "cause"),
    [
        (SVC(), ["no", "yes"], "integers, and 'no'"),
        (SVC(), [0, 2**31], "32-bit"),
        (SVC(multi_class="ovr"), [1, 2, 3], "ovo"),
        (SVC(break_ties=True), [1, 2, 3], "break_ties"),
        (SVC(kernel=lambda X, Z: X @ Z.T), [1, 2], "callable"),
        (make_pipeline(StandardScaler(), SVC()), [1, 2], "scaler"),
        (SVCCV(Cs=[1], gammas=[0.1], cv=2, standardize=True), [1, 2], "scaler"),
    ],
)
def test_an_export_that_would_lose_something_is_refused(path, model, labels, cause):
    path.write_text("before")
    model.fit(*rows_for(labels))
    with pytest.raises(ValueError, match=cause):
        to_libsvm(model, path)
    assert path.read_text() == "before"


def test_only_our_fitted_models_are_exported(path):
    with pytest.raises(NotFittedError):
        to_libsvm(SVC(), path)
    with pytest.raises(TypeError, match="sklearn"):
        to_libsvm(reference.SVC().fit(*rows_for([1, 2])), path)
