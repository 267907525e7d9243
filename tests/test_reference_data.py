"""The published values on tumours, digits, moons, rings and blobs.

Accuracies are compared to the digits that were published. Where the draw behind a value is not
known, its behaviour is asserted instead.
"""

import numpy as np
import pytest
from matplotlib.figure import Figure
from pytest import approx  # noqa: PT013
from svm_datasets import blobs, digits, moons, rings
from svm_estimators import SVC, LinearSVC, PegasosSVC
from svm_figures import classes, pitfalls, samples, tuning
from svm_kernels import Kernel, kernel_matrix
from svm_selection import stratified_split
from svm_solvers import Stopping
from svm_solvers.linear import Design, linear_classification, pegasos, solve_linear
from svm_solvers.objectives import primal_objective, regularised_risk
from svm_solvers.textbook import textbook_smo

LINEAR_OPTIMUM = 13.673293


@pytest.fixture(scope="module")
def tumours():
    return samples.tumour_sample().standardised()


def hinge_objective(sample, model):
    w, b = model.coef_[0], model.intercept_[0]
    return primal_objective(sample.X, sample.y, w, b, 1.0, penalize_intercept=True)


def test_dual_coordinate_descent_on_tumours(tumours):
    assert (len(tumours.y), len(tumours.y_test)) == (427, 142)
    model = LinearSVC(loss="hinge", solver="dual_cd", tol=1e-8, max_iter=100_000)
    assert hinge_objective(tumours, model.fit(tumours.X, tumours.y)) == approx(
        LINEAR_OPTIMUM, abs=5e-7
    )
    assert model.score(tumours.X_test, tumours.y_test) == approx(0.9507, abs=5e-5)
    problem = linear_classification(
        Design(tumours.X), tumours.y, 1.0, squared=False, free_intercept=False
    )
    assert np.count_nonzero(solve_linear(problem, Stopping(1e-10), "dual_cd").beta) == 27


def test_pegasos_on_tumours_ends_a_few_percent_above_the_optimum(tumours):
    models = (PegasosSVC(n_steps=100_000, random_state=seed) for seed in range(5))
    objectives = [hinge_objective(tumours, model.fit(tumours.X, tumours.y)) for model in models]
    assert 0.01 < np.median(objectives) / LINEAR_OPTIMUM - 1 < 0.04


def test_tumours_need_scaling(tumours):
    for sample, support, accuracy in (samples.tumour_sample(), 427, 0.6268), (tumours, 101, 0.9789):
        report = sample.report(SVC(gamma=1 / 30))
        assert report["support vectors"] == support
        assert report["test accuracy"] == approx(accuracy, abs=5e-5)


def test_linear_svc_against_svc():
    squared, hinge, both_options = (
        v["largest difference in f"] for v in pitfalls.linear_svc_for_svc().values()
    )
    assert squared == approx(6.9, abs=0.05)
    assert hinge == approx(0.0020, abs=5e-5)
    assert both_options < 1e-4


@pytest.mark.parametrize(("scheme", "machines", "score"), [("ovo", 45, 0.9844), ("ovr", 10, 0.98)])
def test_digits(scheme, machines, score):
    X, y = digits()
    train, test = stratified_split(y)
    assert (len(train), len(test)) == (1347, 450)
    model = SVC(C=10, gamma=1 / 64, multi_class=scheme)
    report = samples.Sample(X[train], X[test], y[train], y[test]).standardised().report(model)
    assert len(model.intercept_) == machines
    assert report["test accuracy"] == approx(score, abs=5e-5)


MOONS = {
    0.1: [(142, 0.815, 0.793), (87, 0.855, 0.848), (59, 0.905, 0.898)],
    1: [(119, 0.920, 0.884), (59, 0.925, 0.926), (43, 0.945, 0.912)],
    30: [(200, 0.950, 0.908), (150, 0.950, 0.927), (112, 1.000, 0.879)],
}


@pytest.mark.parametrize("gamma", MOONS)
def test_moons(gamma):
    sample = samples.drawn_twice(moons, noise=0.25)
    for C, (support, *accuracies) in zip((0.1, 1, 100), MOONS[gamma], strict=True):
        count, *scores = sample.report(SVC(C=C, gamma=gamma)).values()
        assert count == approx(support, abs=3)
        assert scores == approx(accuracies)


def test_the_best_moons_settings_lie_on_a_diagonal_and_memorising_loses():
    best, band, perfect = tuning.validation(Figure()).values()
    assert best["accuracy"] == approx(0.945, abs=0.01)
    assert band["correlation of log C with log γ"] < -0.6
    # Published: 0.85 to 0.87, on another grid and other folds.
    assert 0.8 < perfect["held-out accuracy from"] <= perfect["to"] <= 0.87


def test_a_hard_margin_on_moons_grows_without_bound():
    X, y = moons()
    early, late = (textbook_smo(X @ X.T, y, max_steps=steps) for steps in (500, 5000))
    assert late.gap == approx(early.gap, rel=0.5)
    assert late.gap > 2
    assert late.alpha.sum() == approx(10 * early.alpha.sum(), rel=0.1)


def test_rings_need_degree_two():
    sample = samples.drawn_twice(rings, noise=0.1)
    assert sample.report(SVC(kernel="linear"))["test accuracy"] == approx(0.5, abs=0.1)
    assert sample.report(SVC(kernel="poly", degree=2))["test accuracy"] > 0.99


def test_textbook_smo_is_slow_on_overlapping_blobs():
    X, codes = blobs(1000, radius=1)
    K, y = kernel_matrix(Kernel("rbf", 0.5), X), 2 * codes - 1
    loose, tight = (textbook_smo(K, y, 1.0, tol).n_steps for tol in (1e-3, 1e-6))
    assert 1000 < loose < 10_000
    assert 5 < tight / loose < 20


@pytest.mark.parametrize("strength", [0.01, 0.1])
def test_the_error_of_pegasos_falls_like_one_over_t(strength):
    X, codes = blobs(1000, radius=1)
    y = 2 * codes - 1

    def risk(w, b):
        return regularised_risk(X, y, w, b, strength, penalize_intercept=True)

    def error(rows, n_steps, seed=0):
        weights = pegasos(Design(X[rows]), y[rows], strength, n_steps, seed=seed).weights
        return risk(weights[:-1], weights[-1]) - risk(exact.coef_[0], exact.intercept_[0])

    exact = LinearSVC(loss="hinge", C=1 / (strength * 1000), tol=1e-8).fit(X, y)
    assert 0 < error(np.arange(1000), 100_000) < 1e-4
    # The rate is that of rows drawn independently. Shuffled passes, as above, converge faster.
    draws = np.random.default_rng(0).integers(1000, size=(10, 100_000))
    early, late = (np.mean([error(rows[:t], t) for rows in draws]) for t in (1000, 100_000))
    assert np.log(late / early) / np.log(100) == approx(-1, abs=0.2)
    assert late < 2e-4


def test_one_vs_rest_leaves_much_unclear_and_one_vs_one_little():
    rest, pairs = classes.schemes(Figure()).values()
    assert sum(rest.values()) == approx(0.3, abs=0.03)
    assert 0 < pairs["share with a cycle of votes"] < 0.001
