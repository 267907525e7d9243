"""`predict_proba` for every classifier: a sigmoid per machine, fitted on out-of-fold values."""

from functools import partial
from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from svm_calibration import couple
from svm_calibration.platt import fit_platts, sigmoid
from svm_kernels.arrays import Floats, Indices
from svm_kernels.runtime import map_in_threads, thread_count
from svm_multiclass import OneVsOne, Problems, Scheme
from svm_selection import stratified_folds

from svm_estimators._base.inputs import Labels
from svm_estimators._base.parameters import seed_from

N_FOLDS = 5


def wants_probabilities(estimator: Any) -> bool:
    """Whether `probability` is on."""
    return bool(estimator.probability) and estimator.probability != "deprecated"


def offers_probabilities(estimator: Any) -> bool:
    """For `available_if`: True, or an error that says why there is no `predict_proba`."""
    if not wants_probabilities(estimator):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


def calibration_folds(labels: Labels, random_state: Any) -> Indices:
    """Return each row's fold, or −1 if it has no weight."""
    rows = np.flatnonzero(labels.codes >= 0)
    fold_of = np.full(len(labels.codes), -1)
    for fold, split in enumerate(
        stratified_folds(labels.codes[rows], N_FOLDS, seed_from(random_state))
    ):
        fold_of[rows[split.test]] = fold
    return fold_of


def fit_sigmoids(problems: Problems, values: Floats, weights: Floats, n_jobs: int | None) -> Floats:
    """Return Platt's A and B for each machine, from the out-of-fold values of all their rows."""
    each = partial(map_in_threads, n_threads=thread_count(n_jobs))
    return fit_platts(problems.signs, values, weights[problems.rows], problems.starts, each)


class ProbabilityMixin:
    """For a classifier that sets `platt_`, of shape (machines, 2), when `probability` is on."""

    platt_: Floats

    def _scheme(self) -> Scheme:
        raise NotImplementedError

    def _map_decisions(self, X: Any, function: Any) -> Any:
        """Apply `function` to the machines' decision values of X, perhaps some rows at a time."""
        raise NotImplementedError

    @available_if(offers_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return class probabilities, of shape (n_samples, n_classes), in the order of `classes_`.

        As in scikit-learn, `predict` follows the decision values, and can differ from the most
        probable class.
        """
        probabilities: Floats = self._map_decisions(X, self._probabilities)
        return probabilities

    @available_if(offers_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _forget_sigmoids(self) -> None:
        if hasattr(self, "platt_"):
            del self.platt_

    def _probabilities(self, decisions: Floats) -> Floats:
        if not hasattr(self, "platt_"):
            raise NotFittedError(
                "predict_proba is not available when fitted with probability=False"
            )
        exponents, scheme = decisions * self.platt_[:, 0] + self.platt_[:, 1], self._scheme()
        if scheme.n_classes == 2:
            return sigmoid(np.hstack([-exponents, exponents]))
        positive = sigmoid(exponents)
        if isinstance(scheme, OneVsOne):
            return couple(positive, scheme.n_classes)
        return np.asarray(positive / positive.sum(axis=1, keepdims=True))
