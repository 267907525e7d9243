"""The L1 solver against the optimality conditions."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from scipy.optimize import linprog
from svm_solvers import Stopping
from svm_solvers.linear import (
    Design,
    l1_coordinate_descent,
    linear_classification,
    linear_regression,
)
from svm_solvers.objectives import slacks

TIGHT = Stopping(1e-10, 200_000)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("shape", [(150, 20), (60, 3000, 0.05)], ids=str)
def test_l1_weights_meet_the_subgradient_conditions(data, shape, free_intercept):
    X, y = data(*shape)
    problem = linear_classification(Design(X), y, 0.15, squared=True, free_intercept=free_intercept)
    found = l1_coordinate_descent(problem, TIGHT)
    w, b = found.weights[:-1], found.weights[-1]
    slopes = (0.3 * y * slacks(X, y, w, b)) @ X
    assert 0 < np.count_nonzero(w) < len(w)
    assert_allclose(slopes[w != 0], np.sign(w[w != 0]), atol=1e-6)
    assert np.abs(slopes).max() <= 1 + 1e-6


def test_rows_just_outside_the_margin_do_not_block_newtons_steps():
    """Every row with a one is positive, and their optimum is barely inside the margin."""
    X = np.repeat([[0.0, 0], [0, 0], [0, 1], [1, 0], [1, 1]], [1600, 245, 144, 375, 36], axis=0)
    y = np.where(np.arange(2400) < 1600, -1.0, 1.0)
    problem = linear_classification(Design(X), y, 47.0, squared=True)
    found = l1_coordinate_descent(problem, Stopping(1e-10))
    assert found.stop_reason == "converged"
    assert found.n_iter <= 8
    # The rows with a single one stop 1 / (2 C × their number) short of the margin.
    assert_allclose(1 - found.weights[:2] - found.weights[2], 1 / (94 * np.array([375, 144])), 1e-4)


def one_hot_data(n_rows):
    """Each variable's columns sum to the bias, so the loss's Hessian is singular."""
    random = np.random.default_rng(0)
    columns = [np.eye(size)[random.integers(size, size=n_rows)] for size in (2, 3, 10, 400, 1500)]
    X = sparse.csr_array(np.hstack(columns))
    return X, np.sign(X @ random.normal(size=X.shape[1]) + random.normal(size=n_rows))


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize(
    ("shape", "least_used"), [((3000, 2000, 0.01), 1200), ("one-hot", 1200), ((300, 900), 150)]
)
def test_l1_converges_with_many_features_in_use(data, shape, least_used, free_intercept):
    X, y = one_hot_data(5000) if shape == "one-hot" else data(*shape)
    problem = linear_classification(Design(X), y, 3.0, squared=True, free_intercept=free_intercept)
    found = l1_coordinate_descent(problem, Stopping(1e-8, 1000))
    w, b = found.weights[:-1], found.weights[-1]
    slopes = (6 * y * slacks(X, y, w, b)) @ X
    assert found.stop_reason == "converged"
    assert np.count_nonzero(w) > least_used
    assert_allclose(slopes[w != 0], np.sign(w[w != 0]), atol=1e-4)
    assert np.abs(slopes).max() <= 1 + 1e-4


def test_l1_on_separable_data_at_large_c_is_nearly_the_linear_program(data):
    X, y = data(200, 400, 0.05)
    signed = sparse.diags_array(y) @ sparse.hstack([X, np.ones((200, 1))])
    exact = linprog(np.ones(802), A_ub=sparse.hstack([-signed, signed]), b_ub=-np.ones(200))
    problem = linear_classification(Design(X), y, 1e5, squared=True)
    found = l1_coordinate_descent(problem, Stopping(1e-4, 1000))
    assert found.stop_reason == "converged"
    assert found.objective == pytest.approx(exact.fun, rel=2e-4)


@pytest.mark.parametrize("shape", [(100, 5), (40, 1500)], ids=str)
def test_l1_on_a_regression_problem_is_the_lasso(data, shape):
    X, y = data(*shape)
    found = l1_coordinate_descent(linear_regression(Design(X, 0.0), y, 0.05, squared=True), TIGHT)
    w = found.weights[:-1]
    slopes = 0.1 * (y - X @ w) @ X
    assert w.any()
    assert_allclose(slopes[w != 0], np.sign(w[w != 0]), atol=1e-6)
    assert np.abs(slopes).max() <= 1 + 1e-6
