"""Probabilities against CalibratedClassifierCV."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.base import clone
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import ConvergenceWarning, NotFittedError
from sklearn.metrics import log_loss
from svm_calibration import fit_platt
from svm_estimators import SVC, LinearSVC, NuSVC, PegasosSVC
from svm_selection import stratified_folds
from svm_solvers import Stopping


def problem(n_rows=150, n_classes=2, n_features=4, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, n_classes, n_rows)
    return random.normal(size=(n_rows, n_features)) + 2 * np.eye(n_features)[y], y


@pytest.mark.parametrize("n_rows", [150, 900])
@pytest.mark.parametrize(
    ("ours", "theirs"),
    [
        (SVC(gamma=0.2, tol=1e-7), svm.SVC(gamma=0.2, tol=1e-7)),
        (LinearSVC(), svm.LinearSVC(tol=1e-8)),
    ],
    ids=str,
)
def test_probabilities_equal_calibration_on_the_same_folds(ours, theirs, n_rows):
    X, y = problem(n_rows)
    reference = CalibratedClassifierCV(theirs, cv=stratified_folds(y, 5, 3), ensemble=False)
    ours.set_params(probability=True, random_state=3)
    assert_allclose(
        ours.fit(X, y).predict_proba(X), reference.fit(X, y).predict_proba(X), atol=1e-4
    )


@pytest.mark.parametrize(
    "model",
    [
        SVC(),
        SVC(multi_class="ovr"),
        NuSVC(nu=0.3),
        LinearSVC(multi_class="crammer_singer", C=0.1),
        PegasosSVC(C=0.1),
    ],
    ids=str,
)
def test_probabilities_are_close_to_the_true_ones(model):
    (X, y), (new, new_y) = problem(900, 4), problem(2000, 4, seed=1)
    truth = np.exp(2 * new) / np.exp(2 * new).sum(axis=1, keepdims=True)
    found = model.set_params(probability=True).fit(X, y).predict_proba(new)
    assert log_loss(new_y, found) < log_loss(new_y, truth) + 0.1
    assert_allclose(np.exp(model.predict_log_proba(new)), found)


def test_probabilities_exist_only_if_they_were_fitted():
    X, y = problem()
    model = SVC(probability=True).fit(X, y).set_params(probability=False).fit(X, y)
    assert not hasattr(model, "predict_proba")
    assert model.probA_.shape == (0,)
    with pytest.raises(NotFittedError, match="probability=False"):
        model.set_params(probability=True).predict_proba(X)


def test_time_that_runs_out_in_calibration_is_reported(monkeypatch):
    X, y = problem(3000)
    draw_folds = SVC._calibration

    def draw_folds_too_late(*arguments):
        monkeypatch.setattr(Stopping, "is_overdue", True)
        return draw_folds(*arguments)

    monkeypatch.setattr(SVC, "_calibration", draw_folds_too_late)
    with pytest.warns(ConvergenceWarning, match="max_time.*predict_proba") as caught:
        model = SVC(probability=True, max_time=1000).fit(X, y)
    assert (model.stop_reason_, model.fit_status_) == ("max_time", 1)
    assert model.kkt_gap_ <= model.tol
    assert caught[0].filename == __file__


@pytest.mark.parametrize("model", [SVC(), LinearSVC(loss="hinge", solver="dual_cd")], ids=str)
def test_iterations_that_run_out_in_calibration_are_reported(model):
    X, y = problem(300)
    model.set_params(warm_start=True).fit(X, y)  # The next fit starts at its solution.
    assert model.set_params(max_iter=2).fit(X, y).stop_reason_ == "converged"
    with pytest.warns(ConvergenceWarning, match="max_iter.*predict_proba"):
        assert model.set_params(probability=True).fit(X, y).stop_reason_ == "max_iter"


@pytest.mark.parametrize("model", [SVC(gamma=0.2, tol=1e-7), LinearSVC(tol=1e-8)], ids=str)
def test_named_folds_give_the_values_of_cold_fits(model):
    X, y = problem()
    folds, expected = 10 * (np.arange(150) % 8) - 1, np.full(150, np.nan)
    for fold in np.unique(folds)[1:]:
        cold = clone(model).fit(X[folds != fold], y[folds != fold])
        expected[folds == fold] = cold.decision_function(X[folds == fold])
    model = clone(model).set_params(probability=True).fit(X, y, calibration_folds=folds)
    assert_allclose(model.out_of_fold_values_, expected, atol=1e-4)
    platt = fit_platt(y[folds >= 0], expected[folds >= 0])
    assert_allclose(model.platt_[0], [platt.slope, platt.offset], atol=1e-3)
    assert not hasattr(model.fit(X, y), "out_of_fold_values_")


@pytest.mark.parametrize(
    ("folds", "cause"),
    [([0, 1], "4 integers"), ([0, 1, -1, -1], "every class"), ([3, 3, 3, 3], "all rows at once")],
)
def test_unusable_folds_are_refused(folds, cause):
    with pytest.raises(ValueError, match=cause):
        SVC(probability=True).fit(np.eye(4), [0, 0, 1, 1], calibration_folds=folds)


@pytest.mark.parametrize("model", [SVC(), SVC(multi_class="ovr"), LinearSVC(C=0.01)], ids=str)
@pytest.mark.parametrize("noise", [1, 2])
def test_many_classes_are_as_sure_as_they_are_right(model, noise):
    random, y = np.random.default_rng(0), np.arange(240) % 30
    centres = random.normal(size=(30, 64))
    X, new = (centres[y] + noise * random.normal(size=(240, 64)) for _ in range(2))
    found = model.set_params(probability=True).fit(X, y).predict_proba(new)
    assert found.max(axis=1).mean() == pytest.approx(np.mean(found.argmax(axis=1) == y), abs=0.09)


@pytest.mark.parametrize("n_classes", [2, 3])
@pytest.mark.parametrize("model", [SVC(gamma=0.2, tol=1e-7), LinearSVC(tol=1e-8)], ids=str)
def test_whole_weights_are_copies_and_their_scale_goes_into_C(model, n_classes):
    (X, y), weights = problem(90, n_classes), 1 + np.arange(90) % 3
    model = clone(model).set_params(probability=True)
    expected = model.fit(X.repeat(weights, axis=0), y.repeat(weights)).predict_proba(X)
    assert_allclose(model.fit(X, y, weights).predict_proba(X), expected, atol=1e-3)
    model.set_params(C=1000).fit(X, y, weights / 1000)
    assert_allclose(model.predict_proba(X), expected, atol=1e-3)


@pytest.mark.parametrize("model", [NuSVC(nu=0.3), PegasosSVC(n_steps=3000)], ids=str)
def test_small_weights_flatten_no_other_classifier(model):
    X, y = problem()
    expected = model.set_params(probability=True).fit(X, y).predict_proba(X)
    small = clone(model).set_params(**{"C": 150} if "C" in vars(model) else {})
    assert_allclose(small.fit(X, y, np.full(150, 1 / 150)).predict_proba(X), expected, atol=0.01)
