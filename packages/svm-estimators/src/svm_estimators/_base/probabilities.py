"""`predict_proba` for every classifier: a sigmoid per machine, fitted on out-of-fold values."""

from typing import Any

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from svm_kernels.arrays import Floats
from svm_models import Model
from svm_multiclass import Labels, Problems
from svm_selection.held_out import Calibration
from svm_solvers import StopReason

from svm_estimators._base.machine import Machine, View
from svm_estimators._base.parameters import seed_from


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

    def _calibration(self, X: Any, labels: Labels, given: Any) -> Calibration:
        return Calibration.of(X, labels, given, seed_from(self.random_state))

    def _fit_sigmoids(self, problems: Problems, values: Floats, calibration: Calibration) -> None:
        """Give the model sigmoids, from the held-out value of each entry of `problems`."""
        sigmoids = calibration.sigmoids(self.model_, problems, values, self.n_jobs)
        if len(problems) == 1 and calibration.has_given_folds:
            self.out_of_fold_values_ = np.full(len(calibration.labels.codes), np.nan)
            self.out_of_fold_values_[problems.rows] = values
        self._adopt(self.model_.with_sigmoids(sigmoids))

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
