"""Each route of docs/architecture.md, seen in what the solver does, and the one budget."""

import math

import numpy as np
import pytest
from scipy import sparse
from svm_kernels import Kernel, gram_of
from svm_kernels.gram import cached, computed
from svm_solvers import Stopping, classification, nu_regression, regression, solve
from svm_solvers.smo import Plan, ProgramBatch, Settings, decomposition, solve_batch
from svm_solvers.smo.path import solve_paths
from svm_solvers.smo.tile import small_programs

MB = 2**20
X = np.random.default_rng(0).normal(size=(2100, 200))
SIGNS = np.where(X[:, 0] > 0, 1.0, -1.0)
DATA = {
    "narrow": lambda n: gram_of(Kernel(gamma=0.1), X[:n, :10]),
    "wide": lambda n: gram_of(Kernel(gamma=0.003), X[:n]),
    "sparse": lambda n: gram_of(Kernel(), sparse.csr_array(X[:n] * (X[:n] > 2))),
    "linear": lambda n: gram_of(Kernel("linear"), X[:n, :10]),
    "precomputed": lambda n: gram_of("precomputed", X[:n, :10] @ X[:n, :10].T / 100),
}
STEPS = {
    "on demand": (computed, "tile_on_demand"),
    "copied": (small_programs, "tile_from_matrix"),
    "decomposed": (decomposition, "SolverState"),
    "interior point": (decomposition, "interior_point_start"),
    "held": (cached, "HeldGram"),
    "cached": (cached, "CachedGram"),
}


@pytest.fixture
def steps(monkeypatch):
    """The names of the steps that the solver has taken, in order."""
    taken = []

    def noting(name, step):
        return lambda *args: taken.append(name) or step(*args)

    for name, (module, attribute) in STEPS.items():
        monkeypatch.setattr(module, attribute, noting(name, getattr(module, attribute)))
    return taken


@pytest.mark.parametrize(
    ("data", "n_rows", "cache_bytes", "expected"),
    [
        ("narrow", 2048, 200 * MB, {"on demand"}),
        ("narrow", 2049, 200 * MB, {"decomposed"}),
        ("wide", 80, 200 * MB, {"on demand"}),
        ("wide", 600, 200 * MB, set()),
        ("wide", 601, 200 * MB, {"decomposed", "cached"}),
        ("wide", 601, 0, {"decomposed"}),
        ("sparse", 10, 200 * MB, set()),
        ("linear", 2048, 200 * MB, {"on demand"}),
        ("linear", 2049, 200 * MB, {"decomposed", "interior point"}),
        ("precomputed", 600, 200 * MB, set()),
        ("precomputed", 601, 200 * MB, {"decomposed"}),
    ],
)
def test_one_fit_follows_its_shape(data, n_rows, cache_bytes, expected, steps):
    solution = solve(
        DATA[data](n_rows), classification(SIGNS[:n_rows], 0.3), cache_bytes=cache_bytes
    )
    assert (solution.stop_reason, set(steps)) == ("converged", expected)


@pytest.mark.parametrize(
    ("data", "n_rows", "n_costs", "cache_bytes", "n_held"),
    [
        ("narrow", 2049, 1, 200 * MB, 0),
        ("narrow", 2049, 3, 200 * MB, 1),
        ("wide", 700, 1, 200 * MB, 1),
        ("wide", 700, 1, MB, 0),
        ("precomputed", 700, 3, 200 * MB, 0),
    ],
)
def test_enough_fits_hold_their_matrix_once(data, n_rows, n_costs, cache_bytes, n_held, steps):
    batch = ProgramBatch.of([classification(SIGNS[:n_rows], 1.0)])
    shares, Cs = 1.0 * (np.arange(n_rows) % 4 != np.arange(4)[:, None]), [0.1, 0.2, 0.4][:n_costs]
    solve_paths(DATA[data](n_rows), batch, shares, Cs, Stopping(), cache_bytes)
    assert steps.count("held") == n_held
    assert ("cached" in steps) == (data == "wide" and not n_held)


@pytest.mark.parametrize(
    ("formulate", "n_held"),
    [
        (lambda targets: regression(targets, 1.0, 0.1), 1),
        (lambda targets: classification(np.sign(targets), 1.0), 1),
        (lambda targets: nu_regression(targets, 1.0, 0.3), 0),
    ],
)
def test_programs_on_the_same_rows_share_one_matrix(formulate, n_held, steps):
    gram, programs = DATA["wide"](700), [formulate(column) for column in X[:700, :4].T]
    found = solve_batch(gram, ProgramBatch.of(programs), Stopping(1e-5), Settings())
    assert steps.count("held") == n_held
    for program, solution in zip(programs, found, strict=True):
        np.testing.assert_allclose(
            solution.scores, solve(gram, program, Stopping(1e-5)).scores, atol=1e-4
        )


@pytest.mark.parametrize(("cache_bytes", "expected"), [(200 * MB, ["copied"]), (MB, [])])
def test_a_regression_on_few_rows_is_one_tile(cache_bytes, expected, steps):
    solve(DATA["wide"](600), regression(X[:600, 0], 1.0, 0.1), cache_bytes=cache_bytes)
    assert steps == expected


@pytest.mark.parametrize(
    ("n_rows", "n_classes", "first"),
    [(1700, 2, "cached"), (1700, 3, "held"), (1800, 3, "cached"), (2100, 20, "held")],
)
def test_pairs_of_many_classes_are_held_while_that_takes_few_values(
    n_rows, n_classes, first, steps
):
    batch = ProgramBatch.of([classification(SIGNS[:n_rows], 1.0)])
    solve_batch(DATA["wide"](n_rows), batch, Stopping(max_iter=1), Settings(n_classes=n_classes))
    assert steps == [first, "decomposed"]


def test_a_running_fit_takes_over_threads_without_changing_its_matrix():
    gram, program = DATA["wide"](700), classification(SIGNS[:700], 1.0)
    plan = Plan.of(gram, 700, Settings(threads=lambda: 2))
    running = decomposition.Decomposition(gram, [program], Stopping(), plan)
    np.testing.assert_array_equal(running.solve()[0].beta, solve(gram, program).beta)
    assert (gram.n_threads, running.state.gram.inner.n_threads) == (1, 2)
    with pytest.raises(AttributeError):
        gram.n_threads = 2


def test_programs_side_by_side_stay_within_the_budget():
    wide, narrow = DATA["wide"](1024), DATA["narrow"](1024)  # The wide one's values take 4 MB.
    assert Plan.of(wide, 1024, Settings(200 * MB)).room == 50
    assert Plan.of(wide, 1024, Settings(200 * MB, sharers=2)).room == 25
    assert Plan.of(wide, 1024, Settings(MB, sharers=2)).room == 1
    assert Plan.of(narrow, 1024, Settings(MB)).room == math.inf
    assert not Plan.of(wide, 8193, Settings(900 * MB), n_fits=25).holds_matrix
