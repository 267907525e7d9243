"""What must not change an answer: the order of the rows, an unscaled column, and the start."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy import sparse
from svm_kernels import Kernel, gram_of, kernel_product
from svm_solvers import (
    Stopping,
    classification,
    nu_classification,
    nu_regression,
    one_class,
    regression,
    solve,
    starting_near,
)
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.path import solve_paths

TOL = 1e-3
FORMS = {
    "C": lambda t: classification(np.sign(t), 0.7),
    "nu": lambda t: nu_classification(np.sign(t), 0.6),
    "one class": lambda t: one_class(len(t), 0.2),
    "regression": lambda t: regression(t, 0.7, 0.2),
    "nu regression": lambda t: nu_regression(t, 0.7, 0.3),
}


def with_incomes(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 4))
    targets = X @ [1, 1, -1, 0.5] + random.normal(size=n_rows)
    X[:, 3] = 60_000 + 20_000 * X[:, 3]
    return X, targets


def true_gap(program, beta, sums):
    scores = program.linear - sums[program.rows]
    return max(
        scores[(program.groups == group) & (beta < program.upper)].max()
        - scores[(program.groups == group) & (beta > program.lower)].min()
        for group in range(program.n_groups)
    )


def values_in_each_order(kernel, X, targets, form, layout, exact_sums):
    """Check the true gap of shuffled and of sorted rows, and return both fits' values."""
    values = []
    for order in np.arange(len(X)), np.argsort(targets):
        program = FORMS[form](targets[order])
        solution = solve(gram_of(kernel, layout(X[order])), program, Stopping(TOL))
        sums = exact_sums(X[order], np.bincount(program.rows, solution.beta))
        assert solution.stop_reason == "converged"
        assert true_gap(program, solution.beta, sums) <= 1.5 * TOL
        values.append(sums[np.argsort(order)] + solution.levels.mean())
    return values


@pytest.mark.parametrize(
    ("form", "n_rows", "layout"),
    [(form, 400, np.asarray) for form in FORMS]
    + [(form, 2500, sparse.csr_array) for form in FORMS]
    + [("C", 30_000, np.asarray), ("regression", 10_000, np.asarray)],
)
def test_the_linear_kernel_on_incomes_in_any_order(form, n_rows, layout):
    def exact_sums(X, beta):
        return kernel_product(Kernel("linear"), X, X, beta)

    X, targets = with_incomes(n_rows, seed=n_rows)
    shuffled, in_order = values_in_each_order(
        Kernel("linear"), X, targets, form, layout, exact_sums
    )
    assert_allclose(shuffled, in_order, atol=2 * TOL)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize(("scale", "reason"), [(20, "converged"), (1e5, "precision")])
def test_house_prices_converge_and_timestamps_say_why_not(form, scale, reason):
    X, targets = with_incomes(2500, seed=1)
    X[:, 3] *= scale
    assert solve(gram_of(Kernel("linear"), X), FORMS[form](targets)).stop_reason == reason


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("name", ["rbf", "laplacian"])
def test_the_offset_of_a_column_of_times_changes_nothing(form, name):
    random, kernel = np.random.default_rng(0), Kernel(name, 0.5)
    X, has_time = np.eye(41)[random.integers(40, size=700)], random.random(700) < 0.4
    times = np.round(64 * random.normal(size=700)) / 64
    targets = np.where(has_time, np.sin(2 * times), X[:, ::2].sum(axis=1) - 0.5) + 0.01
    near, X[:, 40] = X.copy(), has_time * (1.7e12 + times)
    near[:, 40] = has_time * (200 + times)

    def exact_sums(X, beta):
        X = np.where(X > 1e12, X - (1.7e12 - 200), X)
        return kernel_product(kernel, X, X, beta)

    values = [
        *values_in_each_order(kernel, X, targets, form, sparse.csr_array, exact_sums),
        *values_in_each_order(kernel, near, targets, form, np.asarray, exact_sums),
    ]
    assert np.ptp(values, axis=0).max() <= 3 * TOL < np.ptp(values[0])


@pytest.mark.parametrize("n_rows", [200, 1500])
@pytest.mark.parametrize("seed", range(3))
def test_no_start_leaves_dust_that_moves_the_level(n_rows, seed):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, 5))
    y, gram = np.sin(X[:, 0]) + 0.2 * random.normal(size=n_rows), gram_of(Kernel(gamma=0.2), X)
    guess = solve(gram, regression(y, 10.0, 0.1)).beta
    for program in regression(y, 10.0, 5.0), regression(y, 1e-4, 0.6):
        cold, warm = solve(gram, program), solve(gram, starting_near(program, guess))
        assert warm.levels == pytest.approx(cold.levels, abs=TOL)
        assert not ((warm.beta != 0) & (abs(warm.beta) < 1e-12)).any()
    wide = regression(y, 10.0, 5.0)
    assert not solve(gram, replace(wide, start=guess)).beta.any()

    y[0], shares = 20.0, np.ones((2, 2 * n_rows))
    shares[1, :2] = 0.0  # The second fold starts from the first, and lacks its one far target.
    paths = solve_paths(
        gram, ProgramBatch.of([regression(y, 1.0, 5.0)]), shares, [10.0], Stopping()
    )
    assert paths.betas[0].any()
    assert paths.intercepts[1, 0, 0] == pytest.approx((y[1:].max() + y[1:].min()) / 2, abs=TOL)
