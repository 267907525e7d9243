"""The linear estimators fit narrow types and memory maps in place, with float64's results."""

import tracemalloc

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_array_equal
from scipy import sparse
from svm_estimators import LinearSVC, LinearSVR, PegasosSVC

MODELS = {
    "newton": LinearSVC(C=0.01, n_jobs=2),
    "interior-point": LinearSVC(C=0.01, loss="hinge", solver="interior_point", tol=0.1, n_jobs=1),
    "descent": LinearSVC(C=1e-4, solver="dual_cd", n_jobs=2),
    "l1": LinearSVC(penalty="l1", C=0.01, n_jobs=2),
    "crammer-singer": LinearSVC(multi_class="crammer_singer", C=1e-4, tol=0.1),
    "regression": LinearSVR(C=0.01, tol=0.1),
    "pegasos": PegasosSVC(n_steps=2000, n_jobs=2),
}


def mapped(X, folder):
    np.save(folder / "X.npy", X)
    return np.load(folder / "X.npy", mmap_mode="r")


FORMS = {
    "float32": lambda X, _: X.astype(np.float32),
    "int64-frame": lambda X, _: pd.DataFrame(X),
    "mapped-fortran": lambda X, folder: mapped(np.asfortranarray(X, np.uint8), folder),
    "mapped-float64": lambda X, folder: mapped(np.hstack([X, X]) / 1, folder)[:, : X.shape[1]],
}


def fit_and_peak(model, X, y):
    tracemalloc.start()
    try:
        return model.fit(X, y).coef_, tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


@pytest.mark.slow
@pytest.mark.parametrize("name", MODELS)
def test_dense_input_is_not_copied_to_float64(name, tmp_path):
    y = np.arange(12_000) % 3
    plain = np.random.default_rng(0).integers(0, 4, (12_000, 100)) + (
        np.arange(100) % 3 == y[:, None]
    )
    expected = MODELS[name].fit(plain.astype(np.float64), y).coef_
    assert expected.any()
    for number, (form, make) in enumerate(FORMS.items()):
        (tmp_path / str(number)).mkdir()
        X = make(plain, tmp_path / str(number))
        PegasosSVC(n_steps=1).fit(X, y)  # Compile its converter first.
        found, peak = fit_and_peak(MODELS[name], X, y)
        assert_array_equal(found, expected, form)
        assert peak < 0.7 * 8 * plain.size, form


@pytest.mark.parametrize("name", ["descent", "l1", "crammer-singer", "pegasos"])
def test_sparse_input_is_not_copied_to_float64(name):
    random, y = np.random.default_rng(0), np.arange(3000) % 3
    X = sparse.csr_array(random.random((3000, 2000)) < 0.15)
    model = MODELS[name]
    expected = model.fit(X.astype(np.float64), y).coef_
    PegasosSVC(n_steps=1).fit(X, y)
    found, peak = fit_and_peak(model, X, y)
    assert_array_equal(found, expected)
    assert peak < 8 * X.nnz


@pytest.mark.parametrize("name", MODELS)
def test_empty_columns_cost_only_their_place_in_the_model(name):
    random, y = np.random.default_rng(0), np.arange(300) % 3
    X = sparse.random_array((300, 200), density=0.05, format="csr", rng=random)
    places = np.sort(random.choice(2**20, 200, replace=False))
    hashed = sparse.csr_array((X.data, places[X.indices], X.indptr), (300, 2**20))
    expected = MODELS[name].fit(X, y).coef_
    found, peak = fit_and_peak(MODELS[name], hashed, y)
    assert_array_equal(found[..., places], expected)
    assert np.count_nonzero(found) == np.count_nonzero(expected)
    n_copies = 2 if name == "pegasos" else 1  # It also keeps its last iterate.
    assert peak < (n_copies + 0.2) * found.nbytes
