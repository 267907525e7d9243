"""The solver's state and its working sets, against their slow and obvious twins."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_runtime import ranges
from svm_solvers import Stopping, classification, nu_regression, regression, solve
from svm_solvers.smo import active_set, working_set
from svm_solvers.smo.active_set import ActiveSet
from svm_solvers.smo.decomposition import Decomposition, Settings

KERNEL = Kernel(gamma=0.3)
FORMS = {
    "C": lambda t: classification(np.sign(t), 1.0),
    "rare class": lambda t: classification(np.sign(t - 3), 1.0),
    "regression": lambda t: regression(t, 1.0, 0.5),
    "nu regression": lambda t: nu_regression(t, 1.0, 0.2),
}


def problem(form, n_rows):
    random = np.random.default_rng(n_rows)
    X = random.normal(size=(n_rows, 3))
    return X, FORMS[form](X[:, 0] + X[:, 1] + 0.3 * random.normal(size=n_rows))


@pytest.mark.parametrize("form", FORMS)
def test_scores_that_were_set_aside_catch_up(form, monkeypatch):
    monkeypatch.setattr(active_set, "_MOST_COLUMNS", 50)
    X, program = problem(form, 1500)
    settings = Settings(working_set_size=64)
    decomposition = Decomposition(gram_of(KERNEL, X), [program], Stopping(0.01), settings)
    state, K = decomposition.state, kernel_matrix(KERNEL, X)
    while state.gap > 0.01:
        state.shrink()
        decomposition._round()
    assert len(state.active) < len(program.rows) / 2
    assert state.seconds_to_restore > 0
    state.restore()
    exact = program.linear - (K @ np.bincount(program.rows, state.beta[0]))[program.rows]
    assert_allclose(state.scores[0], exact, atol=1e-4)
    assert state.seconds_to_restore == 0


@pytest.mark.parametrize("form", FORMS)
def test_the_passes_give_the_same_bits_however_they_are_split(form, monkeypatch):
    X, program = problem(form, 2500)
    gram = gram_of(KERNEL, X)
    alone = solve(gram, program, working_set_size=64)
    monkeypatch.setattr(ranges, "_THREAD_COST", 50)
    shared = solve(gram.with_threads(7), program, working_set_size=64)
    assert_array_equal(shared.beta, alone.beta)
    assert_array_equal(shared.scores, alone.scores)


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("shortlisted", [3, 1], ids=["usual", "often too short"])
def test_a_shortlist_does_not_change_the_working_set(form, shortlisted, monkeypatch):
    X, program = problem(form, 4000)
    gram, previous = gram_of(KERNEL, X), np.arange(0, 4000, 7)
    state = ActiveSet(gram, [program], [])
    state.move(state.active, solve(gram, program, Stopping(max_iter=200)).beta[None])
    monkeypatch.setattr(working_set, "_SHORTLISTED", shortlisted)
    chosen = [working_set.choose_working_set(state, previous, 128, seed) for seed in range(8)]
    monkeypatch.setattr(working_set, "_WORTH_A_SHORTLIST", np.inf)
    for seed, found in enumerate(chosen):
        assert_array_equal(found, working_set.choose_working_set(state, previous, 128, seed))
