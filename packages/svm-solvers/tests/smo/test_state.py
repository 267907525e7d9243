"""The solver's state, against its slow and obvious twin."""

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_runtime import threads
from svm_solvers import Stopping, classification, nu_regression, regression
from svm_solvers.smo import state as state_module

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
def test_scores_that_were_set_aside_catch_up(form, monkeypatch, decomposed):
    monkeypatch.setattr(state_module, "_MOST_COLUMNS", 50)
    X, program = problem(form, 1500)
    decomposition = decomposed(gram_of(KERNEL, X), program, Stopping(0.01))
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
def test_the_passes_give_the_same_bits_however_they_are_split(form, monkeypatch, decomposed):
    X, program = problem(form, 2500)
    gram = gram_of(KERNEL, X)
    (alone,) = decomposed(gram, program, Stopping()).solve()
    monkeypatch.setattr(threads, "_THREAD_COST", 50)
    (shared,) = decomposed(gram.with_threads(7), program, Stopping()).solve()
    assert_array_equal(shared.beta, alone.beta)
    assert_array_equal(shared.scores, alone.scores)
