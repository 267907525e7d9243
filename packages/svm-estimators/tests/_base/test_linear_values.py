"""Linear predictions: the plain product's values, with the same bits alone as in a batch."""

import pickle
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_estimators import LinearSVC, LinearSVR

COEF_FORMS = {
    "c": np.ascontiguousarray,
    "fortran": np.asfortranarray,
    "strided": lambda coef: np.repeat(coef, 2, axis=1)[:, ::2],
    "float32": lambda coef: coef.astype(np.float32),
    "csr": sparse.csr_array,
    "csc": sparse.csc_matrix,
}


def model_with(coef):
    model = LinearSVC()
    model.coef_, model.intercept_ = coef, np.arange(coef.shape[0]) / 7
    model.classes_, model.n_features_in_ = np.arange(max(2, coef.shape[0])), coef.shape[1]
    return model


@pytest.mark.parametrize("form", COEF_FORMS)
@pytest.mark.parametrize("is_sparse", [False, True])
@pytest.mark.parametrize("shape", [(5, 3, 1), (9, 8, 4), (7, 43, 3), (1501, 301, 5)], ids=str)
def test_a_row_has_the_same_bits_alone_as_in_a_batch(shape, is_sparse, form):
    (n_rows, n_features, n_machines), random = shape, np.random.default_rng(0)
    plain = random.normal(size=(n_rows, n_features)) * (random.random((n_rows, n_features)) < 0.4)
    plain[1], plain[2, 10:] = 0, 0
    coef = random.normal(size=(n_machines, n_features)).astype(np.float32).astype(np.float64)
    coef[random.random(coef.shape) < 0.3] = coef[1:2] = 0
    X, model = sparse.csr_array(plain) if is_sparse else plain, model_with(COEF_FORMS[form](coef))
    batch = model.decision_function(X)
    assert_allclose(batch, (plain @ coef.T + model.intercept_).squeeze(), atol=1e-12)
    for row in 0, 1, 2, 3, n_rows - 1:
        assert_array_equal(model.decision_function(X[row : row + 1])[0], batch[row])


@pytest.mark.parametrize("form", [np.asarray, np.asfortranarray, sparse.csr_array])
@pytest.mark.parametrize("dtype", [bool, np.uint8, np.int64, np.float32])
def test_narrow_input_is_converted_a_block_at_a_time(dtype, form):
    random = np.random.default_rng(0)
    plain, model = (
        random.integers(0, 4, (8000, 200)).astype(dtype),
        model_with(np.ones((1, 200)) / 3),
    )
    X, model.n_jobs = form(plain), 1
    expected = model.decision_function(form(plain.astype(np.float64)))
    tracemalloc.start()
    found, (_, peak) = model.decision_function(X), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_array_equal(found, expected)
    assert peak < 2 * plain.size


@pytest.mark.parametrize("form", COEF_FORMS)
def test_one_sparse_row_reads_only_its_own_weights(form):
    coef = np.zeros((3, 2**18))
    coef[:, ::5] = [[1], [2], [3]]
    model = model_with(COEF_FORMS[form](coef))
    model.coef_ = model.coef_.tocsr() if form == "csc" else model.coef_
    row = sparse.csr_array(([1.0, 2.0, 4.0], [5, 7, 100], [0, 3]), (1, 2**18))
    model.predict(row)
    tracemalloc.start()
    found, (_, peak) = model.decision_function(row), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert_allclose(found - model.intercept_, [[5, 10, 15]])
    assert peak < 20_000


def test_predictions_follow_coef_and_leave_nothing_in_the_pickle():
    X = np.array([[0.0, 1], [1, 0], [2, 2]])
    model = LinearSVR().fit(X, [0, 1, 2])
    before = pickle.dumps(model)
    with ThreadPoolExecutor(4) as pool:
        assert np.ptp(list(pool.map(model.predict, [X] * 50)), axis=0).max() == 0
    assert pickle.dumps(model) == before
    model.coef_, model.intercept_ = np.array([1, 2]), 0.0
    assert model.predict(X).tolist() == [2, 1, 6]
    model.coef_ = [3, 2]
    assert model.predict(X).tolist() == [2, 3, 10]
    model.coef_ = np.ones(3)
    with pytest.raises(ValueError, match="expecting 3 features"):
        model.predict(X)
