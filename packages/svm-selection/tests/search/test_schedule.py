"""A search that shares its work, against cold fits with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.model_selection import GridSearchCV
from svm_kernels import Kernel
from svm_selection import (
    Classification,
    Regression,
    search_grid,
    stratified_folds,
)


def data(n_rows):
    random = np.random.default_rng(0)
    y = random.choice([-1, 1], n_rows, p=[0.7, 0.3])
    return random.normal(size=(n_rows, 3)) + 0.6 * y[:, None], y


@pytest.mark.parametrize("n_rows", [100, 500])
def test_a_regression_search_equals_cold_fits(n_rows):
    X, y = data(n_rows)
    targets, folds, done = np.sin(X[:, 0]) + 0.2 * y, stratified_folds(y, 3), []
    kernels = [Kernel(gamma=0.03), Kernel(gamma=1.0)]
    grid = search_grid(
        X, Regression(targets), folds, [5, 0.1], kernels, tol=1e-7, on_progress=done.append
    )
    settings = {"C": [5, 0.1], "gamma": [0.03, 1.0]}
    oracle = GridSearchCV(svm.SVR(tol=1e-7), settings, cv=folds, scoring="neg_mean_squared_error")
    assert_allclose(
        grid.means.ravel(), oracle.fit(X, targets).cv_results_["mean_test_score"], atol=1e-5
    )
    assert (sum(done), grid.stop_reason) == (12, "converged")


def test_preprocessing_learns_from_training_rows_only():
    (X, y), seen = data(60), set()

    def preprocess(table, train):
        seen.add(tuple(train))
        return table["columns"]

    folds, task = stratified_folds(y, 3), Classification((y + 1) // 2, np.ones(60))
    grid = search_grid({"columns": X}, task, folds, [1], [Kernel()], preprocess=preprocess)
    assert seen == {tuple(fold.train) for fold in folds}
    assert_array_equal(grid.scores, search_grid(X, task, folds, [1], [Kernel()]).scores)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: search_grid([[1]], None, [], [1], [Kernel()]), "at least one"),
        (lambda: search_grid([[1]], None, [([0], [0])], [-1], [Kernel()]), "positive"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
