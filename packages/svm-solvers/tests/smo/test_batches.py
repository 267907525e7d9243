"""Programs solved end to end give what each gives alone."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy import sparse
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_solvers import Stopping, classification, nu_classification, solve
from svm_solvers.smo import Plan, ProgramBatch, Settings, solve_batch
from svm_solvers.smo.decomposition import Decomposition
from svm_solvers.smo.path import solve_paths
from svm_solvers.smo.tile import SmallPrograms

KERNEL, TIGHT = Kernel(gamma=0.1), Stopping(1e-8)
SIZES = (300, 2, 65, 2100, 33, 700, 64)  # The fourth is too large for one tile.


def uneven(formulate, form=np.asarray):
    random = np.random.default_rng(0)
    shape, density = ((2200, 20), 1) if form is np.asarray else ((2200, 80), 0.15)
    X = random.normal(size=shape) * (random.random(shape) < density)
    chosen = [np.sort(random.choice(2200, size, replace=False)) for size in SIZES]
    halves = [X[rows, :9].sum(axis=1).argsort().argsort() < len(rows) / 2 for rows in chosen]
    return form(X), [formulate(2.0 * h - 1, rows) for h, rows in zip(halves, chosen, strict=True)]


def solve_small(gram, batch, stopping, cache_bytes=2**27):
    plans = {size: Plan.of(gram, size, Settings(cache_bytes)) for size in batch.sizes.tolist()}
    return SmallPrograms(gram, batch, plans, stopping).solve()


def with_costs(y, rows):
    return classification(y, 3.0, rows)


def decisions(X, program, beta, level):
    return kernel_matrix(KERNEL, X[program.rows]) @ beta + level


@pytest.mark.parametrize(
    ("formulate", "form", "solved"),
    [
        (with_costs, np.asarray, [0, 1, 2, 4, 5, 6]),
        (with_costs, sparse.csr_array, [0, 1, 2, 4, 6]),
        (lambda y, rows: nu_classification(y, 0.3, rows=rows), np.asarray, [0, 1, 2, 4, 5, 6]),
    ],
)
def test_small_programs_of_any_sizes_match_lone_solves_on_any_threads(
    formulate, form, solved, decomposed
):
    X, programs = uneven(formulate, form)
    batch = ProgramBatch.of(programs)
    (one, is_solved), (two, _) = (solve_small(gram_of(KERNEL, X, n), batch, TIGHT) for n in (1, 2))
    assert np.flatnonzero(is_solved).tolist() == solved
    for index in solved:
        solution = one[index]
        (alone,) = decomposed(gram_of(KERNEL, X), programs[index], TIGHT).solve()
        exact = programs[index].linear - decisions(X, programs[index], alone.beta, 0.0)
        assert_allclose(solution.scores, exact, atol=1e-6)
        assert_allclose(solution.levels, alone.levels, atol=1e-5)
        assert solution.objective == pytest.approx(alone.objective)
        assert_array_equal(solution.beta, two[index].beta)


@pytest.mark.parametrize("is_known", [False, True])
def test_paths_mix_small_and_large_programs(is_known):
    X, programs = uneven(with_costs)
    del programs[1]
    gram, batch, finished = gram_of(KERNEL, X, 2), ProgramBatch.of(programs), []
    shares = 1.0 * np.array([np.arange(len(batch.rows)) % 3 != fold for fold in range(3)])
    known = [solve(gram, program, TIGHT) for program in programs] if is_known else ()
    paths = solve_paths(
        gram, batch, shares, [1.0, 2.0], TIGHT, known=known, on_solved=finished.append
    )
    assert paths.stop_reason == "converged"
    assert sum(finished) == len(programs)
    for index, program in enumerate(batch):
        part = batch.part(index)
        fold = classification(program.linear, 6.0 * shares[2, part], program.rows)
        alone = solve(gram, fold, TIGHT)
        assert_allclose(
            decisions(X, program, paths.betas[2, 1, part], paths.intercepts[2, 1, index]),
            decisions(X, program, alone.beta, alone.levels[0]),
            atol=1e-5,
        )


@pytest.mark.parametrize("form", [np.asarray, sparse.csr_array])
@pytest.mark.parametrize("limit", [{"max_iter": 3}, {"max_iter": 0}, {"deadline": 0.0}], ids=str)
def test_a_limit_leaves_true_scores_without_a_decomposition_for_each(limit, form, monkeypatch):
    X, programs = uneven(with_costs, form)
    programs, gram, stopping = (
        [programs[m] for m in (0, 2, 4)],
        gram_of(KERNEL, X),
        Stopping(**limit),
    )
    reason = "max_iter" if "max_iter" in limit else "max_time"
    known = [solve(gram, program) for program in programs]
    monkeypatch.setattr(Decomposition, "__init__", None)
    with_nu = [nu_classification(program.linear, 0.3, rows=program.rows) for program in programs]
    for batch in map(ProgramBatch.of, (programs, with_nu)):
        found = solve_batch(
            gram, batch, stopping, Settings(), finds_margin=batch.joined.n_groups > 1
        )
        for program, solution in zip(batch, found, strict=True):
            assert (solution.stop_reason, solution.n_steps) == (reason, limit.get("max_iter", 0))
            assert_allclose(
                solution.scores, program.linear - decisions(X, program, solution.beta, 0)
            )

    batch = ProgramBatch.of(programs)
    shares = 1.0 * np.array([np.arange(len(batch.rows)) % 3 != fold for fold in range(3)])
    for solutions in known, ():
        paths = solve_paths(gram, batch, shares, [1.0], stopping, known=solutions)
        assert (paths.stop_reason, paths.n_finished) == (reason, int(reason == "max_iter"))
        beta, scores = paths.betas[2, 0, batch.part(1)], paths.scores[2, 0, batch.part(1)]
        assert_allclose(scores, programs[1].linear - decisions(X, programs[1], beta, 0), atol=1e-9)


def test_shares_and_solutions_of_other_programs_are_refused():
    gram, program = gram_of(KERNEL, np.eye(4)), classification([1, 1, -1, -1], 1.0)
    batch, other = ProgramBatch.of([program]), solve(gram, classification([1, -1], 1.0))
    with pytest.raises(ValueError, match="for 4 variables"):
        solve_paths(gram, batch, np.ones((1, 3)), [1.0], TIGHT)
    with pytest.raises(ValueError, match="one solution for each"):
        solve_paths(gram, batch, np.ones((1, 4)), [1.0], TIGHT, known=[other])


@pytest.mark.parametrize("seed", range(5))
def test_joined_nu_problems_each_start_with_their_own_sums(seed):
    random, starts, nus = np.random.default_rng(seed), np.array([0, 2, 32, 100]), [0.01, 0.3, 0.2]
    signs = np.tile([1.0, -1.0], 50)
    weights = random.uniform(0.5, 1, 100) * np.repeat([1e9, 1e-9, 1], np.diff(starts))
    batch = ProgramBatch(
        nu_classification(signs, nus, weights, starts=starts), np.arange(100), starts
    )
    for program, nu in zip(batch, nus, strict=True):
        half = nu * (program.upper - program.lower).sum() / 2
        assert_allclose(np.bincount(program.groups, program.start), [-half, half], rtol=1e-12)
    with pytest.raises(ValueError, match=r"infeasible: nu=1,"):
        nu_classification(signs, [0.1, 1, 0.1], weights, starts=starts)


def test_overlapping_tiles_have_the_same_bits_from_a_shared_matrix_or_on_their_own():
    X = sparse.random_array((90, 400), density=0.05, format="csr", rng=0)
    pairs = [np.flatnonzero(np.arange(90) % 3 != left_out) for left_out in range(3)]
    programs = [classification(np.resize([1, -1], 60), 5.0, rows) for rows in pairs]
    (shared, is_solved), (own, _) = (
        solve_small(gram_of(KERNEL, X), ProgramBatch.of(programs), TIGHT, cache_bytes)
        for cache_bytes in (2**20, 0)
    )
    assert is_solved.all()
    assert_array_equal(shared.beta, own.beta)
