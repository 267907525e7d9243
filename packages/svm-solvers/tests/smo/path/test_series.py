"""A regression's paths for one ε after another, against the optimality conditions."""

import numpy as np
import pytest
from svm_kernels import Kernel, gram_of, kernel_matrix
from svm_kernels.gram.cached import HeldGram
from svm_solvers import Stopping, classification, nu_regression, regression
from svm_solvers.smo import ProgramBatch
from svm_solvers.smo.pairs import is_paired
from svm_solvers.smo.path import PathSeries

N_ROWS, CS, EPSILONS = 1100, [0.3, 3.0, 300.0], [0.3, 0.0, 0.1]
X = np.random.default_rng(0).normal(size=(N_ROWS, 12))
Y = np.sin(X[:, 0]) + 0.3 * np.random.default_rng(1).normal(size=N_ROWS)
KERNEL = Kernel(gamma=0.02)
SHARES = ((np.arange(N_ROWS) % 3 != np.arange(3)[:, None]) * (1.0 + (Y > 0))).repeat(2, axis=1)


def solve_all(cache_bytes, n_threads):
    series = PathSeries(gram_of(KERNEL, X), CS, Stopping(), cache_bytes, length=3, sharers=1)
    batches = (ProgramBatch.of([regression(Y, 1.0, epsilon)]) for epsilon in EPSILONS)
    return [series.solve(batch, SHARES, lambda: n_threads) for batch in batches]


@pytest.mark.parametrize(("cache_bytes", "held"), [(5 * N_ROWS**2, [N_ROWS]), (0, [])])
def test_every_fit_is_optimal_and_the_matrix_is_held_once(cache_bytes, held, monkeypatch):
    def counted(self, gram, rows):
        sizes.append(len(rows))
        hold(self, gram, rows)

    sizes, hold, matrix = [], HeldGram.__init__, kernel_matrix(KERNEL, X)
    monkeypatch.setattr(HeldGram, "__init__", counted)
    for epsilon, paths in zip(EPSILONS, solve_all(cache_bytes, 2), strict=True):
        program = regression(Y, 1.0, epsilon)
        assert (paths.stop_reason, paths.n_finished) == ("converged", 3)
        for fold, stage in np.ndindex(3, 3):
            beta, costs = paths.betas[fold, stage], CS[stage] * SHARES[fold]
            scores = program.linear - (matrix @ (beta[::2] + beta[1::2])).repeat(2)
            highest = scores[beta < program.upper * costs].max()
            assert highest - scores[beta > program.lower * costs].min() < 1.5e-3
            assert abs(beta.sum()) < 1e-6
            assert np.abs(paths.scores[fold, stage] - scores).max() < 1e-2
    assert sizes == held


def test_threads_change_no_bit():
    for one, two in zip(solve_all(2**25, 1), solve_all(2**25, 2), strict=True):
        np.testing.assert_array_equal(one.betas, two.betas)


def test_only_epsilon_regression_has_pairs():
    assert is_paired(regression([1.0, 2.0], 1.0, 0.0))
    assert not is_paired(nu_regression([1.0, 2.0], 1.0, 0.5))
    assert not is_paired(classification([1, -1, 1, -1], 1.0, np.array([0, 0, 1, 1])))
    assert not is_paired(classification([1, -1, 1], 1.0))
