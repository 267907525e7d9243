"""A race against the whole grid."""

from dataclasses import replace

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import svm
from sklearn.metrics import roc_auc_score
from svm_kernels import Kernel
from svm_selection import Classification, Family, Split, Splitter, search_families
from svm_selection.search import default_gammas
from svm_selection.tasks import OwnFits
from svm_solvers import StopReason

DEFAULT_CS = [0.1, 1.0, 10.0, 100.0, 1000.0]
KERNELS = [Kernel(gamma=gamma) for gamma in default_gammas("rbf", 0.5)]
RULES = {
    "ring": lambda a, b: a**2 + b**2 - 2,
    "chessboard": lambda a, b: np.sin(4 * a) * np.sin(4 * b),
    "trend with ripples": lambda a, b: a + 1.2 * np.sin(9 * b),
}


def problem(rule, n_rows=2100):
    random = np.random.default_rng(0)
    X = random.uniform(-1.7, 1.7, (n_rows, 2))
    y = (RULES[rule](*X.T) + 0.15 * random.normal(size=n_rows) > 0).astype(int)
    return X, Classification(y, np.ones(n_rows)), Splitter(y)


@pytest.mark.parametrize("rule", RULES)
def test_a_race_finds_the_whole_grids_score_and_makes_none_up(rule):
    X, task, rows = problem(rule)
    families, fits = [Family([task], DEFAULT_CS, KERNELS)], []
    # The highest C takes most of the whole grid's time, and wins none of these.
    whole = search_families(X, [replace(families[0], Cs=DEFAULT_CS[:-1])], rows.folds())
    raced = search_families(X, families, rows.folds(), race=rows, on_progress=fits.append)
    assert raced.best_score > whole.best_score - 0.005
    assert sum(fits) == sum(np.isfinite(own).sum() for own in raced.scores.values()) < 50
    assert np.isfinite(raced.scores[raced.best]).all()
    for setting in raced.scores.keys() & whole.scores.keys():
        was_run = np.isfinite(raced.scores[setting])
        assert_allclose(raced.scores[setting][was_run], whole.scores[setting][was_run], atol=0.008)


def test_threads_change_nothing():
    X, task, rows = problem("ring")
    families = [Family([task], DEFAULT_CS, KERNELS)]
    one, many = (search_families(X, families, rows.folds(), race=rows, n_jobs=n) for n in (1, 3))
    assert_array_equal(one.grid(0).scores, many.grid(0).scores)
    assert_array_equal(one.held_out_values, many.held_out_values)


@pytest.mark.parametrize("n_rows", [600, 2100])
def test_a_grid_is_widened_until_its_best_is_inside(n_rows):
    X, task, rows = problem("chessboard", n_rows)
    result = search_families(X, [Family([task], [1, 10], KERNELS[1:4])], rows.folds(), race=rows)
    assert KERNELS[3].gamma < result.best.gamma < result.families[0].kernels[-1].gamma


@pytest.mark.parametrize(("rule", "winner"), [("ring", 1), ("trend with ripples", 0)])
def test_a_machine_with_its_own_solver_races_a_kernel(rule, winner):
    def fit(fold):
        train, test = fold.split
        for C in fold.Cs:
            model = svm.LinearSVC(C=C).fit(fold.X[train], task.codes[train])
            yield model.decision_function(fold.X[test]), StopReason.CONVERGED

    X, task, rows = problem(rule, 500)
    task = replace(task, metric=roc_auc_score, ranks=True)
    too_rough = [Kernel(gamma=3000.0)] if winner == 0 else KERNELS[2:4]
    families = [Family([OwnFits(task, fit)], [0.1, 1]), Family([task], [1], too_rough)]
    result = search_families(X, families, rows.folds(), race=rows)
    assert result.best.family == winner
    by_fold = [roc_auc_score(task.codes[t], result.held_out_values[t]) for _, t in rows.folds()]
    assert result.best_score == pytest.approx(np.mean(by_fold))


@pytest.mark.parametrize("races", [False, True])
def test_a_flat_machine_loses_to_one_that_ranks_even_with_a_higher_score(races):
    random = np.random.default_rng(0)
    X, y = random.normal(size=(200, 2)), (np.arange(200) < 20).astype(int)
    family, rows = Family([Classification(y, np.ones(200))], [1e-6, 1e3], [Kernel()]), Splitter(y)
    result = search_families(X, [family], rows.folds(), race=rows if races else None)
    assert result.best_score < np.nanmax(result.grid(0).means)
    assert np.ptp(result.held_out_values) > 1


def test_a_first_fold_without_a_score_does_not_decide_the_race():
    def accuracy(true, predicted):
        return np.mean(true == predicted) if len(true) != 300 else np.nan

    X, task, rows = problem("chessboard")
    folds = [(np.arange(300, 2100), np.arange(300)), (np.arange(1700), np.arange(1700, 2100))]
    families = [Family([replace(task, metric=accuracy)], DEFAULT_CS, KERNELS)]
    assert search_families(X, families, [Split(*f) for f in folds], race=rows).best_score > 0.8
