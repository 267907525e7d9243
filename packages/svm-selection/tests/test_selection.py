"""Splits by their definition, and shared work against cold fits with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.model_selection import GridSearchCV, LeaveOneOut, cross_val_predict
from svm_kernels import Kernel, gram_of
from svm_selection import (
    Classification,
    Regression,
    leave_one_out_errors,
    out_of_fold_values,
    search_grid,
    stratified_folds,
    stratified_split,
)
from svm_solvers import Stopping, classification


def data(n_rows):
    random = np.random.default_rng(0)
    y = random.choice([-1, 1], n_rows, p=[0.7, 0.3])
    return random.normal(size=(n_rows, 3)) + 0.6 * y[:, None], y


def test_the_split_and_the_folds_follow_one_generator_through_the_sorted_classes():
    y = np.array(list("babbabbbabab"))
    random = np.random.default_rng(7)
    a, b = (random.permutation(np.flatnonzero(y == label)) for label in "ab")
    train, test = stratified_split(y, 0.25, 7)
    assert test.tolist() == sorted([*a[:1], *b[:2]])
    assert sorted([*train, *test]) == list(range(12))
    for k, fold in enumerate(stratified_folds(y, 3, 7)):
        assert fold.test.tolist() == sorted([*a[k::3], *b[k::3]])
        assert_array_equal(fold.train, np.setdiff1d(np.arange(12), fold.test))


@pytest.mark.parametrize("n_rows", [100, 1500])
def test_out_of_fold_values_equal_cold_fits(n_rows):
    X, y = data(n_rows)
    folds = stratified_folds(y)
    gram, tests = gram_of(Kernel(gamma=0.5), X).with_threads(2), [fold.test for fold in folds]
    found = out_of_fold_values(gram, classification(y, 3.0), tests, Stopping(1e-7))
    oracle = svm.SVC(C=3, gamma=0.5, tol=1e-7)
    assert_allclose(
        found, cross_val_predict(oracle, X, y, cv=folds, method="decision_function"), atol=1e-4
    )


def test_leave_one_out_equals_leaving_every_row_out():
    X, y = data(80)
    found = leave_one_out_errors(
        gram_of(Kernel(gamma=0.5), X), classification(y, 3.0), Stopping(1e-7)
    )
    expected = cross_val_predict(svm.SVC(C=3, gamma=0.5, tol=1e-7), X, y, cv=LeaveOneOut()) != y
    assert expected.any()
    assert_array_equal(found, expected)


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
    assert (sum(done), grid.converged) == (12, True)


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
        (lambda: stratified_split([0, 1], 1.5), "between 0 and 1"),
        (lambda: stratified_split([0, 1], 0.1), "without rows"),
        (lambda: stratified_folds([0, 1], 1), "at least 2"),
        (lambda: stratified_folds([]), "one label per row"),
        (lambda: search_grid([[1]], None, [], [1], [Kernel()]), "at least one"),
        (lambda: search_grid([[1]], None, [([0], [0])], [-1], [Kernel()]), "positive"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()
