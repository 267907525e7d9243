"""Split the tumours, choose C and γ, refit, audit, test, calibrate and explain."""

import warnings
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer
from svm_calibration import Platt, fit_platt
from svm_datasets import tumours
from svm_estimators import SVCCV, shapley_values
from svm_selection import Split, stratified_folds, stratified_split
from svm_solvers import KKTAudit, kkt_audit

Floats = NDArray[np.float64]
Labels = NDArray[np.int64]

MALIGNANT = 1
FEATURES = tuple(load_breast_cancer().feature_names)
CS = (0.3, 1, 3, 10, 30, 100)
GAMMAS = (0.001, 0.003, 0.01, 0.03, 0.1, 0.3)


@dataclass(frozen=True)
class TumourSample:
    """The training rows with their folds, and the test rows, which no choice ever sees."""

    X_train: Floats
    y_train: Labels
    folds: list[Split]
    X_test: Floats
    y_test: Labels


@dataclass(frozen=True)
class Study:
    """A tuned, audited and calibrated classifier, with its decision values.

    Attributes
    ----------
    cautions : the warnings that the search, the refit and the calibration raised.
    held_out_values : each training row's decision value from the fit without its fold.
    explained_row : the test row with the highest decision value.
    reasons : its Shapley values, against the training rows.
    """

    sample: TumourSample
    search: SVCCV
    cautions: list[str]
    audit: KKTAudit
    held_out_values: Floats
    platt: Platt
    test_values: Floats
    explained_row: int
    reasons: Floats

    @property
    def test_probabilities(self) -> Floats:
        return self.platt.probability(self.test_values)

    @property
    def mean_training_value(self) -> float:
        return float(self.search.decision_function(self.sample.X_train).mean())


def draw_sample(seed: int, test_fraction: float, n_folds: int) -> TumourSample:
    """Split the tumours so that both sides and every fold hold both classes."""
    if seed < 0:
        raise ValueError(f"The seed must not be negative, but is {seed}.")
    X, y = tumours()
    train, test = stratified_split(y, test_fraction, seed)
    # Malignant is the smaller class, so it is the first to run out.
    if MALIGNANT not in y[test]:
        raise ValueError(f"A test fraction of {test_fraction:g} leaves no malignant test row.")
    if (n_malignant := np.count_nonzero(y[train] == MALIGNANT)) < n_folds:
        raise ValueError(
            f"{n_folds} folds need {n_folds} malignant training rows, but there are {n_malignant}."
        )
    return TumourSample(
        X[train], y[train], stratified_folds(y[train], n_folds, seed), X[test], y[test]
    )


def run_study(sample: TumourSample, tol: float) -> Study:
    X, y = sample.X_train, sample.y_train
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always", UserWarning)
        search = SVCCV(Cs=CS, gammas=GAMMAS, cv=sample.folds, standardize=True, tol=tol).fit(X, y)
        model = search.best_estimator_
        # The model's own values on its training rows are too confident to calibrate on.
        held_out = search.held_out_values_
        platt = fit_platt(y, held_out)
    cautions = list(dict.fromkeys(str(warning.message) for warning in caught))
    test_values = model.decision_function(sample.X_test)
    row, audit = int(test_values.argmax()), _audit(model, X, y)
    reasons = shapley_values(search, sample.X_test[[row]], background=X)[0]
    return Study(sample, search, cautions, audit, held_out, platt, test_values, row, reasons)


def _audit(model: Any, X: Floats, y: Labels) -> KKTAudit:
    svc, alpha = model["svc"], np.zeros(len(y))
    alpha[svc.support_] = np.abs(svc.dual_coef_[0])
    return kkt_audit(y, model.decision_function(X), alpha, svc.C, svc.tol)
