"""The solve on the rows near the margin, against the interior-point method on all rows."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_kernels import Kernel, gram_of
from svm_solvers import Stopping, classification, solve
from svm_solvers.linear import Design, linear_classification, linear_regression, solve_linear
from svm_solvers.linear.aggregation import aggregated, suits_aggregation
from svm_solvers.linear.interior_point import interior_point
from svm_solvers.objectives import duality_gap

N_ROWS, TIGHT = 48_000, Stopping(1e-9)
ROWS = {
    "normal": lambda random: random.normal(size=(N_ROWS, 4)),
    "heavy tails": lambda random: random.standard_t(2, (N_ROWS, 4)),
    "few distinct": lambda random: random.integers(0, 3, (N_ROWS, 4), np.uint8),
    "sparse": lambda random: sparse.csr_array(
        (random.normal(size=N_ROWS), (np.arange(N_ROWS), random.integers(24, size=N_ROWS)))
    ),
}


def noisy(kind="normal", seed=0):
    random = np.random.default_rng(seed)
    X = ROWS[kind](random)
    values = X @ random.normal(size=X.shape[1])
    targets = (values - values.mean()) / values.std() + 0.5 * random.normal(size=N_ROWS)
    return X, targets, random.choice([0.0, 0.5, 1.0, 20.0], N_ROWS)


@pytest.mark.parametrize("free_intercept", [False, True])
@pytest.mark.parametrize("epsilon", [None, 0.0, 0.4], ids=["hinge", "absolute", "tube"])
@pytest.mark.parametrize("kind", ROWS)
def test_the_optimum_is_that_of_all_rows(kind, epsilon, free_intercept):
    X, targets, C = noisy(kind)
    if epsilon is None:
        problem = linear_classification(
            Design(X), np.sign(targets), C, free_intercept=free_intercept
        )
    else:
        problem = linear_regression(Design(X), targets, C, epsilon, free_intercept=free_intercept)
    assert suits_aggregation(problem)
    assert problem.design.is_sparse == (kind == "sparse")
    found, whole = aggregated(problem, TIGHT), interior_point(problem, TIGHT)
    assert found.stop_reason == "converged"
    assert found.objective == pytest.approx(whole.objective, rel=2e-9)
    assert_allclose(found.weights, whole.weights, atol=2e-3)
    assert (np.abs(found.beta) <= C * (1 + 1e-12)).all()


@pytest.mark.parametrize("seed", range(4))
@pytest.mark.parametrize("kind", ["normal", "heavy tails"])
def test_the_multipliers_of_all_rows_prove_the_gap_for_less_work(kind, seed):
    X, targets, C = noisy(kind, seed)
    problem = linear_classification(Design(X), y := np.sign(targets), C)
    found = aggregated(problem, TIGHT)
    assert found.stop_reason == "converged"
    assert found.n_iter < interior_point(problem, TIGHT).n_iter
    w, b = found.weights[:-1], found.weights[-1]
    gap = duality_gap(X, y, w, b, y * found.beta, C, penalize_intercept=True)
    assert gap <= 1.01e-9 * found.objective


@pytest.mark.parametrize(("n_features", "suits"), [(40, True), (100, False)])
def test_rows_too_large_to_copy_are_left_to_a_solve_on_all_rows(n_features, suits):
    # The kept rows, under half of all, would hold 7 and 32 million values.
    X = np.ones((1_000_000, n_features), np.uint8)
    problem = linear_classification(Design(X), np.resize([1.0, -1.0], len(X)), 1.0)
    assert suits_aggregation(problem) == suits


def test_labels_of_pure_noise_are_left_to_a_solve_on_all_rows():
    X, _, C = noisy()
    problem = linear_classification(Design(X), np.where(C == 20, 1, -1), 1.0)
    given_up, found = aggregated(problem, TIGHT), solve_linear(problem, TIGHT)
    assert (given_up.stop_reason, given_up.n_iter) == ("stalled", 1)
    assert_allclose(found.weights, [0, 0, 0, 0, -1], atol=1e-6)


def test_equal_rows_that_crowd_the_margin_are_left_to_a_solve_on_all_rows():
    X, targets, C = noisy()
    X[: 2 * N_ROWS // 3], targets[: 2 * N_ROWS // 3] = 0.0, np.resize([1, 1, -1], 2 * N_ROWS // 3)
    problem = linear_classification(Design(X), np.sign(targets), C)
    assert aggregated(problem, TIGHT).stop_reason == "stalled"
    found, whole = solve_linear(problem, TIGHT), interior_point(problem, TIGHT)
    assert found.stop_reason == "converged"
    assert found.objective == pytest.approx(whole.objective, rel=2e-9)


@pytest.mark.parametrize("max_iter", [1, 2])
def test_the_work_stays_within_max_iter(max_iter):
    X, targets, C = noisy()
    found = solve_linear(linear_regression(Design(X), targets, C), Stopping(1e-9, max_iter))
    assert (found.stop_reason, found.n_iter) == ("max_iter", max_iter)


def test_a_deadline_that_has_passed_ends_the_fit():
    X, targets, C = noisy()
    found = solve_linear(linear_regression(Design(X), targets, C), Stopping(1e-9, deadline=0.0))
    assert found.stop_reason == "max_time"


@pytest.mark.parametrize("seed", [0, 1, 42])
def test_the_sample_is_fair_to_data_from_the_usual_seeds(seed):
    x = np.random.default_rng(seed).random(N_ROWS)
    y = np.sign(x - 0.5 + 0.1 * np.random.default_rng(7).normal(size=N_ROWS))
    found = aggregated(linear_classification(Design(x[:, None]), y, 1.0), TIGHT)
    assert found.stop_reason == "converged"


def test_the_linear_kernel_reaches_the_same_optimum():
    X, targets, C = noisy()
    problem = linear_classification(Design(X), y := np.sign(targets), C, free_intercept=True)
    solution = solve(gram_of(Kernel("linear"), X), classification(y, C))
    assert solution.stop_reason == "converged"
    assert -solution.objective == pytest.approx(interior_point(problem, TIGHT).objective, rel=1e-6)


def test_float32_rows_on_two_threads_have_the_bits_of_their_float64_copy():
    X, targets, C = noisy()
    designs = Design(X := X.astype(np.float32), 1.0, 2), Design(X.astype(np.float64))
    one, other = (solve_linear(linear_regression(each, targets, C), TIGHT) for each in designs)
    assert_array_equal(one.weights, other.weights)
