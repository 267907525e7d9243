"""The fast solver against hand solutions and the optimality conditions."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_kernels import Gram, Kernel, gram_of, kernel_matrix
from svm_kernels.engine import empty_tile
from svm_solvers import (
    Program,
    Stopping,
    classification,
    kkt_audit,
    nu_classification,
    nu_regression,
    one_class,
    regression,
    solve,
    starting_near,
)
from svm_solvers.batch import ProgramBatch
from svm_solvers.smo.path import solve_paths

POINTS = np.array([(2, 0), (0, 2), (4, 0), (1, 1), (2, 2), (3, 3), (1, 3), (5, 1), (3, 1)], float)
LABELS = np.array([-1, -1, -1, -1, 1, 1, 1, 1, -1])
FORMS = {
    "C": lambda y, w: classification(y, 5 * w),
    "nu": lambda y, w: nu_classification(y, 0.4, w),
    "one class": lambda y, w: one_class(len(y), 0.2, w),
    "regression": lambda y, w: regression(y, w, 0.2),
    "nu regression": lambda y, w: nu_regression(y, w, 0.3),
}


def overlapping(n_rows, n_features=4, seed=0):
    """Sorted by class, as files often are."""
    y = np.repeat([-1.0, 1.0], n_rows // 2)
    X = np.random.default_rng(seed).normal(size=(n_rows, n_features))
    return X + y[:, None] / np.sqrt(n_features), y


def assert_optimal(kernel, X, program, solution, tol):
    beta = solution.beta
    scores = (
        program.linear - (kernel_matrix(kernel, X) @ np.bincount(program.rows, beta))[program.rows]
    )
    assert solution.stop_reason == "converged"
    assert ((program.lower <= beta) & (beta <= program.upper)).all()
    for group in np.unique(program.groups):
        members = program.groups == group
        assert abs((beta - program.start)[members].sum()) <= 1e-10 * np.abs(beta).sum()
        top = scores[members & (beta < program.upper)].max()
        assert top - scores[members & (beta > program.lower)].min() <= 1.5 * tol


def test_the_eight_points_by_hand():
    gram = gram_of(Kernel("linear"), POINTS[:8])
    solution = solve(gram, classification(LABELS[:8], np.inf), Stopping(1e-12))
    assert_allclose(np.abs(solution.beta), [0, 1.5, 1, 0, 2.5, 0, 0, 0], atol=1e-10)
    assert_allclose(
        [*solution.levels, solution.objective, solution.duality_gap], [-5, -2.5, 0], atol=1e-10
    )


def test_the_audit_sorts_rows_and_finds_faults():
    solution = solve(
        gram_of(Kernel("linear"), POINTS), classification(LABELS, 0.1), Stopping(1e-12)
    )
    decision, alpha = POINTS @ [0.3, 0.5] - 1.7, np.abs(solution.beta)
    audit = kkt_audit(LABELS, decision, alpha, 0.1, 1e-9)
    assert audit.passed
    assert (audit.outside.tolist(), len(audit.inside), audit.misclassified.tolist()) == (
        [0],
        7,
        [4],
    )
    assert not kkt_audit(LABELS, decision + 0.5, alpha, 0.1).passed
    assert kkt_audit(LABELS, decision, np.append(alpha[:-1], 0), 0.1).imbalance == pytest.approx(
        0.1
    )


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("seed", range(8))
def test_every_route_through_the_solver_reaches_the_optimum(form, seed, decomposed):
    random = np.random.default_rng(seed)
    n_features = (4, 160)[seed % 2]
    X, y = overlapping((200, 900)[seed // 4], n_features, seed)
    kernel = Kernel(("rbf", "poly", "linear", "rbf")[seed % 4], 1 / n_features, 2, 1.0)
    program = FORMS[form](y, random.choice([0, 0.5, 1, 2], len(y)))
    tol = random.choice([1e-3, 1e-6, 1e-10])
    job = gram_of(kernel, X), program, Stopping(tol)
    solutions = [solve(*job)]
    for options in {}, {"size": 128, "shrinking": False}, {"cache_bytes": 300_000}:
        solutions += decomposed(*job, **options).solve()
    for solution in solutions:
        assert_optimal(kernel, X, program, solution, tol)
    objectives = [solution.objective for solution in solutions]
    assert_allclose(objectives, objectives[0], rtol=1e-4, atol=1e-4)


@pytest.mark.parametrize(("C", "gamma"), [(1e3, 0.1), (1e4, 1e-3), (1e6, 1e-2), (10, 300)])
def test_float32_never_fakes_convergence(C, gamma):
    X, y = overlapping(1600)
    X = np.round(X)  # Equal rows have equal rounding errors, which add up instead of cancelling.
    kernel, program = Kernel(gamma=gamma), classification(y, C)
    assert_optimal(kernel, X, program, solve(gram_of(kernel, X), program), 1e-3)


class Rounded(Gram):
    """A matrix of a user's own."""

    def __init__(self, values, dtype):
        self.values, self.dtype, self.reach = values, np.dtype(dtype), np.ones(len(values))
        self.rounding = np.finfo(dtype).eps * self.reach

    def tile(self, rows):
        tile = empty_tile(len(rows), self.dtype)
        tile[:, : len(rows)] = self.values[np.ix_(rows, rows)]
        return tile

    def apply(self, rows, columns, weights, keep=False):
        return weights @ self.values[np.ix_(columns, rows)].astype(self.dtype)


def test_a_matrix_in_float32_needs_its_exact_twin():
    class WithTwin(Rounded):
        def in_float64(self):
            return Rounded(self.values, np.float64)

    class ItsOwnTwin(Rounded):
        def in_float64(self):
            return self

    (X, y), kernel = overlapping(700), Kernel(gamma=0.01)
    values, program = kernel_matrix(kernel, X), classification(y, 1e4)
    with pytest.raises(TypeError, match="must define `in_float64`"):
        Rounded(values, np.float32)
    with pytest.raises(TypeError, match="gave a matrix in float32"):
        solve(ItsOwnTwin(values, np.float32), program)
    assert_optimal(kernel, X, program, solve(WithTwin(values, np.float32), program), 1e-3)


def test_newton_steps_spare_smo_the_long_valley():
    X, y = overlapping(200)
    solution = solve(gram_of(Kernel(gamma=0.01), X), classification(y, 1e8))
    assert solution.stop_reason == "converged"
    assert solution.n_steps < 1_000_000


def test_the_interior_point_head_start_leaves_smo_little_to_do():
    X, y = overlapping(3000)
    kernel, program = Kernel("linear"), classification(y, 100.0)
    solution = solve(gram_of(kernel, X), program)
    assert_optimal(kernel, X, program, solution, 1e-3)
    assert solution.n_steps < 3000


@pytest.mark.parametrize(
    ("n_rows", "n_features", "gamma", "cache_bytes"),
    [
        pytest.param(200, 4, 0.3, 0, id="one tile"),
        pytest.param(300, 90, 0.01, 0, id="one tile of wide rows"),
        pytest.param(900, 4, 0.3, 0, id="lines on demand"),
        pytest.param(900, 70, 0.002, 1e8, id="held"),
        pytest.param(900, 70, 0.002, 0, id="in step"),
        pytest.param(2200, 4, 9, 0, id="apart"),
    ],
)
def test_paths_over_costs_and_folds_equal_separate_solves(n_rows, n_features, gamma, cache_bytes):
    X, y = overlapping(n_rows, n_features)
    gram, Cs, stopping = gram_of(Kernel(gamma=gamma), X, 2), [0.3, 3.0, 1e3], Stopping(1e-7)
    is_used = np.array([np.arange(n_rows) % 4 != fold for fold in range(4)])
    shares = 1.0 * is_used
    paths = solve_paths(
        gram, ProgramBatch.of([classification(y, 1.0)]), shares, Cs, stopping, cache_bytes
    )
    assert paths.stop_reason == "converged"
    K = kernel_matrix(Kernel(gamma=gamma), X)
    for fold, stage in np.ndindex(4, 3):
        alone = solve(gram, classification(y, Cs[stage] * shares[fold]), stopping)
        assert not paths.betas[fold, stage][~is_used[fold]].any()
        exact, held_out = y - K @ alone.beta, ~is_used[fold]
        assert_allclose(y - K @ paths.betas[fold, stage], exact, atol=1e-4)
        assert_allclose(paths.scores[fold, stage, held_out], exact[held_out], atol=1e-4)
        assert paths.intercepts[fold, stage, 0] == pytest.approx(alone.levels[0], abs=1e-4)


@pytest.mark.parametrize("form", FORMS)
def test_any_guess_becomes_a_feasible_start(form):
    random = np.random.default_rng(0)
    program = FORMS[form](overlapping(50)[1], random.uniform(0, 2, 50))
    for scale in 0, 0.1, 100:
        start = starting_near(program, scale * random.normal(size=len(program.start))).start
        sums = np.bincount(program.groups, start - program.start)
        assert_allclose(sums, 0, atol=1e-12)


def test_threads_change_no_bit():
    X, y = overlapping(4000, 20)
    gram, program = gram_of(Kernel(gamma=0.05), X), classification(y, 10.0)
    assert_array_equal(solve(gram, program).beta, solve(gram.with_threads(2), program).beta)


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: classification([0, 1], 1.0), "must be −1 and \\+1"),
        (lambda: classification([-1, 1], -1.0), "negative"),
        (lambda: classification([-1, 1], [1, 1, 1]), "one per row"),
        (lambda: classification([-1, 1], 1.0, np.array([1, 0])), "ascending"),
        (lambda: replace(classification([-1, 1], 1.0), start=[1, 1]), "between"),
        (lambda: regression([np.nan], 1.0, 0.1), "finite"),
        (lambda: Program([1], [0], [1], [0], [0], [2]), "only 0 and 1"),
        (lambda: solve(gram_of(Kernel(), [[1]]), classification([-1, 1], 1.0)), "uses row 1"),
        (lambda: Stopping(0), "tol"),
    ],
)
def test_bad_input_names_its_cause(call, cause):
    with pytest.raises(ValueError, match=cause):
        call()


@pytest.mark.parametrize(
    ("alpha", "passes"), [([1e-4, 1e-4], True), ([9e-4, 9e-4], False), ([1e-4, 0.5e-4], False)]
)
def test_the_audit_holds_small_multipliers_to_their_constraints(alpha, passes):
    assert kkt_audit([-1, 1], [-1, 1], alpha, C=1e-4).passed == passes


def test_a_generous_limit_on_steps_changes_nothing_for_the_linear_kernel():
    X = np.random.default_rng(0).normal(size=(3000, 5))
    gram, program = gram_of(Kernel("linear"), X), classification(np.sign(np.sin(X[:, 0])), 100.0)
    free, guarded = (solve(gram, program, Stopping(1e-3, limit)) for limit in (None, 10**7))
    assert_array_equal(free.beta, guarded.beta)
