"""Held-out values against cold fits with scikit-learn."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.model_selection import LeaveOneOut, cross_val_predict
from svm_kernels import Kernel, gram_of
from svm_selection import (
    leave_one_out_errors,
    out_of_fold_values,
    stratified_folds,
)
from svm_solvers import Stopping, classification


def data(n_rows):
    random = np.random.default_rng(0)
    y = random.choice([-1, 1], n_rows, p=[0.7, 0.3])
    return random.normal(size=(n_rows, 3)) + 0.6 * y[:, None], y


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


def test_a_fold_that_does_not_converge_is_reported():
    X, y = data(100)
    gram, folds = gram_of(Kernel(), X), [fold.test for fold in stratified_folds(y)]
    with pytest.warns(UserWarning, match="max_iter"):
        out_of_fold_values(gram, classification(y, 3.0), folds, Stopping(max_iter=2))
