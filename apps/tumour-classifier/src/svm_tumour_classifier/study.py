"""Split the tumours, choose C and γ, refit, audit, test, calibrate and explain."""

import warnings
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray
from sklearn.datasets import load_breast_cancer
from svm_calibration import fit_platt
from svm_datasets import tumours
from svm_estimators import SVCCV, shapley_values
from svm_selection import Split, stratified_folds, stratified_split
from svm_solvers import kkt_audit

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


class Study:
    """A tuned, audited and calibrated classifier, and what it makes of the test rows."""

    def __init__(self, sample: TumourSample, tol: float) -> None:
        self.sample, X, y = sample, sample.X_train, sample.y_train
        self.search = SVCCV(Cs=CS, gammas=GAMMAS, cv=sample.folds, standardize=True, tol=tol)
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", UserWarning)
            self.search.fit(X, y)
            # The model's own values on its training rows are too confident to calibrate on.
            self.platt = fit_platt(y, self.search.held_out_values_)
        self.cautions = list(dict.fromkeys(str(warning.message) for warning in caught))

        svc, alpha = self.search.best_estimator_["svc"], np.zeros(len(y))
        alpha[svc.support_] = np.abs(svc.dual_coef_[0])
        training_values = self.search.decision_function(X)
        self.audit = kkt_audit(y, training_values, alpha, svc.C, svc.tol)

        self.test_values = self.search.decision_function(sample.X_test)
        self.test_probabilities = self.platt.probability(self.test_values)

        # Shapley values share out how far the highest test value lies from the training rows' mean.
        self.explained_row = int(self.test_values.argmax())
        self.mean_training_value = float(training_values.mean())
        self.reasons = shapley_values(self.search, sample.X_test[[self.explained_row]], X)[0]
