"""`predict_proba` for every classifier: a sigmoid per machine, fitted on out-of-fold values."""

from functools import partial
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from svm_calibration.platt import fit_platts
from svm_kernels.arrays import Floats, Indices
from svm_models import Model
from svm_multiclass import Problems
from svm_runtime import map_in_threads, thread_count
from svm_selection import stratified_folds
from svm_solvers import StopReason

from svm_estimators._base.inputs import Labels
from svm_estimators._base.machine import Machine, View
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


def has_sigmoids(estimator: Any) -> bool:
    """Whether it was fitted with probabilities, and still offers them."""
    return hasattr(estimator, "predict_proba") and hasattr(estimator, "platt_")


class ProbabilityMixin(Machine):
    """For a classifier, whose model gets sigmoids when `probability` is on."""

    classes_, platt_, label_order_ = View(), View(), View()
    random_state: Any
    n_jobs: int | None

    @available_if(offers_probabilities)
    def predict_proba(self, X: Any) -> Floats:
        """Return class probabilities, of shape (n_samples, n_classes), in the order of `classes_`.

        As in scikit-learn, `predict` follows the decision values, and can differ from the most
        probable class.
        """
        probabilities: Floats = self._decide(X, _probabilities)
        return probabilities

    @available_if(offers_probabilities)
    def predict_log_proba(self, X: Any) -> Floats:
        """Return the logarithm of `predict_proba`."""
        logarithms: Floats = np.log(self.predict_proba(X))
        return logarithms

    def _calibration_folds(self, labels: Labels, named: ArrayLike | None) -> Indices:
        """Return each row's fold, numbered from 0; or −1 if the row is never held out."""
        rows, fold_of = np.flatnonzero(labels.codes >= 0), np.full(len(labels.codes), -1)
        if named is None:
            splits = stratified_folds(labels.codes[rows], N_FOLDS, seed_from(self.random_state))
            for fold, split in enumerate(splits):
                fold_of[rows[split.test]] = fold
            return fold_of
        numbers = np.asarray(named)
        if numbers.shape != fold_of.shape or numbers.dtype.kind not in "iu":
            raise ValueError(
                f"calibration_folds must be {len(fold_of)} integers, one for each row."
            )
        held_out = rows[numbers[rows] >= 0]
        if np.setdiff1d(labels.codes[rows], labels.codes[held_out]).size:
            raise ValueError("calibration_folds must hold out some row of every class.")
        fold_of[held_out] = np.unique(numbers[held_out], return_inverse=True)[1]
        if (fold_of[rows] == 0).all():
            raise ValueError("calibration_folds holds out all rows at once, leaving none to fit.")
        return fold_of

    def _fit_sigmoids(
        self, problems: Problems, values: Floats, labels: Labels, keep_values: bool
    ) -> None:
        """Fit the sigmoids to the value of each entry of `problems`, or NaN where it has none."""
        weights = labels.weights[problems.rows] * ~np.isnan(values)
        each = partial(map_in_threads, n_threads=thread_count(self.n_jobs))
        known = np.where(weights > 0, values, 0.0)
        sigmoids = fit_platts(problems.signs, known, weights, problems.starts, each)
        self._adopt(self.model_.with_sigmoids(sigmoids))
        if keep_values and len(problems) == 1:
            self.out_of_fold_values_ = np.full(len(labels.codes), np.nan)
            self.out_of_fold_values_[problems.rows] = values

    def _record_calibration_stop(self, reason: StopReason) -> None:
        if self.stop_reason_ == StopReason.CONVERGED:
            self._record_stop(
                reason,
                "The model itself converged, but not its refits for probability=True, so "
                "predict_proba may be far off.",
            )


def _probabilities(model: Model, decisions: Floats) -> Floats:
    if model.classes is None or model.classes.sigmoids is None:
        raise NotFittedError("predict_proba is not available when fitted with probability=False")
    return model.classes.probabilities(decisions)
