"""The active-set method, on programs where SMO alone takes far more steps."""

import numba
import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_solvers import (
    Stopping,
    classification,
    nu_classification,
    nu_regression,
    regression,
    solve,
)
from svm_solvers.smo import ProgramBatch, Settings, solve_batch
from svm_solvers.smo.tile import cholesky, inner_shrinking
from svm_solvers.smo.tile.subproblem import step_allowance

KERNEL = Kernel(gamma=0.3)
FORMS = {
    "C": lambda t, w: classification(np.sign(t), 1e5 * w),
    "regression": lambda t, w: regression(t, 1e4 * w, 0.1),
    "nu regression": lambda t, w: nu_regression(t, 1e4 * w, 0.4),
}


def noisy(n_rows, seed, n_features=2):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features))
    X[-5:] = X[:5]  # Equal rows make the matrix singular.
    return X, X[:, 0] + random.normal(size=n_rows), random.choice([0.0, 0.5, 1.0, 2.0], n_rows)


def true_gap(X, program, beta):
    scores = program.linear - kernel_matrix(KERNEL, X[program.rows]) @ beta
    gaps = []
    for group in range(program.n_groups):
        own = program.groups == group
        assert beta[own].sum() == pytest.approx(program.start[own].sum(), abs=1e-6)
        rising, falling = own & (beta < program.upper), own & (beta > program.lower)
        gaps.append(scores[rising].max() - scores[falling].min())
    assert ((program.lower <= beta) & (beta <= program.upper)).all()
    return max(gaps)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(4))
def test_a_large_C_takes_a_few_steps_for_each_variable(form, seed):
    X, targets, weights = noisy(150, seed)
    program = FORMS[form](targets, weights)
    solution = solve(gram_of(KERNEL, X), program)
    assert solution.stop_reason == "converged"
    assert true_gap(X, program, solution.beta) <= 1e-3
    assert solution.n_steps < 30 * len(program.rows)


def test_float32_tiles_take_pivots_too_with_the_same_bits_on_any_threads():
    X, targets, weights = noisy(2500, 0)
    program = classification(np.sign(targets), 1e3 * weights)
    one, two = (solve(gram_of(KERNEL, X, n_threads), program) for n_threads in (1, 2))
    assert true_gap(X, program, one.beta) <= 1.3e-3
    assert_array_equal(one.beta, two.beta)


def with_margin(X, programs, **limits):
    batch, stopping = ProgramBatch.of(programs), Stopping(**limits)
    return solve_batch(gram_of(KERNEL, X), batch, stopping, Settings(), finds_margin=True)


def test_a_narrow_margin_is_found_and_a_missing_one_is_named():
    X, targets, _ = noisy(200, 1)
    programs = [nu_classification(np.sign(targets), nu) for nu in (0.05, 0.42)]
    missing, narrow = with_margin(X, programs)
    assert (missing.stop_reason, narrow.stop_reason) == ("no_margin", "converged")
    margin = (narrow.levels[0] - narrow.levels[1]) / 2
    assert 0 < margin < 1e-3
    assert true_gap(X, programs[1], narrow.beta) <= 1e-3 * margin
    assert max(missing.n_steps, narrow.n_steps) < 30 * 200


@pytest.mark.parametrize("max_iter", [100, 500, 600])
def test_pivots_count_as_steps(max_iter):
    X, targets, _ = noisy(200, 1)
    (found,) = with_margin(X, [nu_classification(np.sign(targets), 0.05)], max_iter=max_iter)
    assert (found.stop_reason, found.n_steps) == ("max_iter", max_iter)


@pytest.mark.parametrize("max_iter", [50, step_allowance(400), step_allowance(400) + 1])
def test_a_hard_margin_that_runs_out_of_steps_keeps_its_progress(max_iter):
    X, targets, _ = (part[5:] for part in noisy(405, 0, n_features=3))  # No rows are equal.
    program = classification(np.sign(targets), np.inf)
    solution = solve(gram_of(KERNEL, X), program, Stopping(max_iter=max_iter))
    assert (solution.stop_reason, solution.n_steps) == ("max_iter", max_iter)
    assert np.count_nonzero(solution.beta) > 20
    assert solution.objective < 0


def test_the_first_program_to_need_pivots_and_momentum_has_the_bits_of_a_later_one(monkeypatch):
    X, targets, weights = noisy(150, 0)
    monkeypatch.setattr(inner_shrinking, "_addresses", addresses := {})
    solve(gram_of(KERNEL, X), classification(np.sign(targets), 1.0))
    assert len(addresses) == 1
    first, later = (solve(gram_of(KERNEL, X), FORMS["C"](targets, weights)) for _ in range(2))
    assert len(addresses) == 3
    assert_array_equal(first.beta, later.beta)


def test_scores_that_overflow_end_the_fit():
    for seed in range(60):
        X, targets, _ = noisy(100 + 10 * seed, seed)
        program = classification(np.sign(targets), np.inf)
        solution = solve(gram_of(Kernel("sigmoid", 0.5), X), program, Stopping(1e-6))
        assert solution.stop_reason == "unbounded"


def test_the_factor_follows_its_matrix():
    append = numba.njit(lambda *arguments: cholesky.append(*arguments))
    remove = numba.njit(lambda *arguments: cholesky.remove(*arguments))
    random = np.random.default_rng(0)
    matrix, b = np.cov(random.normal(size=(12, 40))), random.normal(size=(2, 12))
    factor, carried, members = np.zeros((12, 12)), np.zeros((2, 12)), []
    for k in random.integers(12, size=100).tolist():
        if k in members:
            remove(factor, len(members), members.index(k), carried)
            members.remove(k)
        else:
            carried[:, len(members)] = b[:, k]
            assert append(factor, len(members), matrix[k, [*members, k]], carried)
            members.append(k)
        R = np.triu(factor[: len(members), : len(members)])
        assert_allclose(R.T @ R, matrix[np.ix_(members, members)], atol=1e-12)
        assert_allclose(carried[:, : len(members)] @ R, b[:, members], atol=1e-12)
    assert not append(factor, 0, np.array([-1.0]), carried)
