"""Momentum on a tile, and the running mean that ranks violators between tiles."""

import numpy as np
import pytest
from sklearn import svm
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_solvers import (
    Stopping,
    classification,
    nu_classification,
    nu_regression,
    one_class,
    regression,
    solve,
)
from svm_solvers.smo import working_set

KERNEL = Kernel(gamma=0.3)
FORMS = {
    "C": lambda t, w: classification(np.sign(t), 100 * w),
    "nu": lambda t, w: nu_classification(np.sign(t), 0.3, w),
    "one class": lambda t, w: one_class(len(t), 0.05, w),
    "regression": lambda t, w: regression(t, 30 * w, 0.1),
    "nu regression": lambda t, w: nu_regression(t, 30 * w, 0.5),
}


def noisy(n_rows, seed=0, n_features=4):
    random = np.random.default_rng(seed)
    X = random.normal(size=(n_rows, n_features))
    return X, X[:, 0] + random.normal(size=n_rows)


def test_it_takes_under_half_of_libsvms_steps():
    X, targets = noisy(600, n_features=6)
    found = solve(gram_of(KERNEL, X), classification(np.sign(targets), 100.0), Stopping(1e-5))
    theirs = svm.SVC(C=100, gamma=KERNEL.gamma, tol=1e-5).fit(X, targets > 0)
    assert np.count_nonzero(found.beta) == len(theirs.support_)
    assert found.n_steps < theirs.n_iter_[0] / 2


@pytest.mark.parametrize("form", FORMS)
@pytest.mark.parametrize("max_iter", [257, 400, 1000, None])
def test_a_push_keeps_the_bounds_the_sums_and_the_scores(form, max_iter):
    X, targets = noisy(280, seed=max_iter or 0)
    X[-20:] = X[:20]
    program = FORMS[form](targets, np.random.default_rng(1).choice([0, 0.01, 1, 3], len(X)))
    found = solve(gram_of(KERNEL, X), program, Stopping(1e-8, max_iter))
    assert max_iter or found.stop_reason == "converged"
    assert ((program.lower <= found.beta) & (found.beta <= program.upper)).all()
    sums = np.bincount(program.groups, found.beta - program.start)
    assert sums == pytest.approx(0, abs=1e-9)
    scores = program.linear - kernel_matrix(KERNEL, X[program.rows]) @ found.beta
    assert found.scores == pytest.approx(scores, abs=1e-9)


def test_the_running_mean_saves_rounds(decomposed, monkeypatch):
    X, targets = noisy(4000)

    def rounds():
        gaps = []
        stopping = Stopping(0.1, on_progress=gaps.append)
        program = classification(np.sign(targets), 10.0)
        (found,) = decomposed(gram_of(KERNEL, X), program, stopping, size=256).solve()
        assert found.stop_reason == "converged"
        return len(gaps)

    with_mean = rounds()
    monkeypatch.setattr(working_set, "_LATEST", 1.0)
    assert with_mean < 0.8 * rounds()
