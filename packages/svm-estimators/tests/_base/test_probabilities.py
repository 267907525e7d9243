"""Probabilities against CalibratedClassifierCV."""

import numpy as np
import pytest
from numpy.testing import assert_allclose
from sklearn import svm
from sklearn.calibration import CalibratedClassifierCV
from sklearn.exceptions import NotFittedError
from sklearn.metrics import log_loss
from svm_estimators import SVC, LinearSVC, NuSVC, PegasosSVC
from svm_selection import stratified_folds


def problem(n_rows=150, n_classes=2, n_features=4, seed=0):
    random = np.random.default_rng(seed)
    y = random.integers(0, n_classes, n_rows)
    return random.normal(size=(n_rows, n_features)) + 2 * np.eye(n_features)[y], y


@pytest.mark.parametrize("n_rows", [150, 900])
@pytest.mark.parametrize(
    ("ours", "theirs", "n_classes"),
    [
        (SVC(gamma=0.2, tol=1e-7), svm.SVC(gamma=0.2, tol=1e-7), 2),
        (LinearSVC(), svm.LinearSVC(tol=1e-8), 2),
        (LinearSVC(), svm.LinearSVC(tol=1e-8), 3),
    ],
    ids=str,
)
def test_probabilities_equal_calibration_on_the_same_folds(ours, theirs, n_classes, n_rows):
    X, y = problem(n_rows, n_classes)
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
