"""Newton steps and tiles of neighbours, on programs with many free variables at a large C."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_solvers import Stopping, classification, nu_regression, regression, solve
from svm_solvers.smo import ProgramBatch, newton, working_set
from svm_solvers.smo.box_optimum import optimum_in_box
from svm_solvers.smo.path import solve_paths

KERNEL = Kernel(gamma=0.15)
FORMS = {
    "C": lambda t: classification(np.sign(t), 1e5),
    "regression": lambda t: regression(t, 3e4, 0.1),
    "nu regression": lambda t: nu_regression(t, 3e4, 0.5),
}


def noisy(n_rows):
    random = np.random.default_rng(0)
    X = random.normal(size=(n_rows, 5))
    X[-5:] = X[:5]  # Equal rows make the matrix singular.
    return X, X[:, 0] + random.normal(size=n_rows)


def true_gap(X, program, beta, shares=1.0):
    scores = program.linear - kernel_matrix(KERNEL, X[program.rows]) @ beta
    lower, upper, gaps = program.lower * shares, program.upper * shares, []
    assert ((lower <= beta) & (beta <= upper)).all()
    for own in program.groups == np.arange(program.n_groups)[:, None]:
        assert beta[own].sum() == pytest.approx(program.start[own].sum(), abs=1e-6)
        gaps.append(scores[own & (beta < upper)].max() - scores[own & (beta > lower)].min())
    return max(gaps)


@pytest.mark.parametrize(("size", "n_groups"), [(3, 1), (40, 2), (300, 1), (530, 2)])
def test_the_optimum_in_a_box_meets_its_conditions(size, n_groups):
    random = np.random.default_rng(size)
    matrix, linear = kernel_matrix(KERNEL, random.normal(size=(size, 5))), random.normal(size=size)
    low, high = -random.choice([0, 30, np.inf], size), random.choice([1.0, 40.0], size)
    groups = np.arange(size) % n_groups
    x = optimum_in_box(matrix.copy(), 0.02, linear, (low, high), groups, 2)
    scores = linear - matrix @ x - 0.02 * x
    assert ((low <= x) & (x <= high)).all()
    assert_allclose(np.bincount(groups, x), 0, atol=1e-10)
    for own in groups == np.arange(n_groups)[:, None]:
        assert scores[own & (x < high)].max() - scores[own & (x > low)].min() < 1e-7


def test_an_indefinite_matrix_has_no_optimum_in_a_box():
    matrix, ones = np.diag([1.0, -1.0, 1.0]), np.ones(3)
    assert optimum_in_box(matrix, 0.1, ones, (-ones, ones), np.zeros(3, int), 1) is None


@pytest.mark.parametrize("form", FORMS)
def test_newton_steps_save_most_steps_with_the_same_bits_on_any_threads(form, monkeypatch):
    X, targets = noisy(900)
    program = FORMS[form](targets)
    one, two = (solve(gram_of(KERNEL, X, n_threads), program) for n_threads in (1, 2))
    assert one.stop_reason == "converged"
    assert true_gap(X, program, one.beta) <= 1.3e-3
    assert_array_equal(one.beta, two.beta)
    monkeypatch.setattr(newton, "_MOST_MEMBERS", 0)
    alone = solve(gram_of(KERNEL, X), program, Stopping(max_iter=3 * one.n_steps))
    assert alone.stop_reason == "max_iter"


def test_folds_in_step_each_take_their_own_newton_steps():
    X, targets = noisy(700)
    program, shares = classification(np.sign(targets), 1.0), 1.0 - np.eye(9)[:2, np.arange(700) % 9]
    paths = solve_paths(gram_of(KERNEL, X), ProgramBatch.of([program]), shares, [1e4], Stopping())
    for beta, own in zip(paths.betas[:, 0], shares, strict=True):
        assert true_gap(X, program, beta, 1e4 * own) <= 1.3e-3


def test_neighbours_save_rounds(decomposed, monkeypatch):
    X, targets = noisy(900)
    program, rounds = classification(np.sign(targets), 100.0), []
    monkeypatch.setattr(newton, "_MOST_MEMBERS", 0)
    for turns in working_set._TURNS, np.inf:
        monkeypatch.setattr(working_set, "_TURNS", turns)
        gaps = []
        limits = Stopping(on_progress=gaps.append)
        (found,) = decomposed(gram_of(Kernel(gamma=0.5), X), program, limits).solve()
        assert found.stop_reason == "converged"
        rounds.append(len(gaps))
    assert rounds[0] < 0.8 * rounds[1]
