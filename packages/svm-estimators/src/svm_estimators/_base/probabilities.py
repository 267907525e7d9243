"""`predict_proba` for every classifier: a sigmoid per machine, fitted on out-of-fold values."""

from dataclasses import replace
from functools import partial
from typing import Any, NamedTuple

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from svm_calibration import sharpness
from svm_calibration.platt import fit_platts
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import take_points
from svm_models import Model
from svm_multiclass import Problems
from svm_runtime import map_in_threads, thread_count
from svm_selection import Splitter, copies_in
from svm_solvers import StopReason

from svm_estimators._base.inputs import Labels
from svm_estimators._base.machine import Machine, View
from svm_estimators._base.parameters import seed_from

# So many rows show how sure a model is: fewer, within these bounds, if it has many machines.
_VALUES_TO_SHARPEN, _ROWS_TO_SHARPEN = 2**21, (100, 2000)


class Calibration(NamedTuple):
    """The rows to calibrate on.

    Attributes
    ----------
    folds : for each refit, the rows that it tests, and all those that it does not train on.
    shares : 1 for each row, or 1 / k for each of k copies.
    """

    X: Any
    labels: Labels
    folds: list[tuple[Indices, Indices]]
    shares: Floats
    keeps_values: bool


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
        """Draw five stratified folds that keep copies together, or read the user's."""
        rows, copies = np.flatnonzero(labels.codes >= 0), copies_in(X)
        splitter = Splitter(labels.codes, copies=copies, seed=seed_from(self.random_state))[rows]
        if given is None:
            fold_of = splitter.fold_numbers()
            folds = [(test, test) for test in (rows[fold_of == k] for k in np.unique(fold_of))]
        else:
            folds = _given_folds(given, labels.codes)
        cases, shares = splitter.cases(), np.zeros(len(labels.codes))
        shares[rows] = 1 / np.bincount(cases)[cases]
        return Calibration(X, labels, folds, shares, keeps_values=given is not None)

    def _fit_sigmoids(self, problems: Problems, values: Floats, calibration: Calibration) -> None:
        """Fit the sigmoids to the value of each entry of `problems`, or NaN where it has none."""
        labels, is_known, firsts = calibration.labels, ~np.isnan(values), problems.starts[:-1]
        weights = labels.weights[problems.rows] * is_known
        # Platt's targets are as sure as the total weight. Weights only say how rows compare, so
        # each machine's are scaled to add up to its number of distinct rows.
        n_cases = np.add.reduceat(calibration.shares[problems.rows] * is_known, firsts)
        weights *= np.repeat(n_cases / np.add.reduceat(weights, firsts), np.diff(problems.starts))
        each = partial(map_in_threads, n_threads=thread_count(self.n_jobs))
        known = np.where(weights > 0, values, 0.0)
        sigmoids = fit_platts(problems.signs, known, weights, problems.starts, each)
        if len(problems) > 1 and labels.is_positive is None:  # Labels of a matrix do not compete.
            sigmoids *= self._sharpness(sigmoids, problems, values, calibration)
        if len(problems) == 1 and calibration.keeps_values:
            self.out_of_fold_values_ = np.full(len(labels.codes), np.nan)
            self.out_of_fold_values_[problems.rows] = values
        self._adopt(self.model_.with_sigmoids(sigmoids))

    def _sharpness(
        self, sigmoids: Floats, problems: Problems, values: Floats, calibration: Calibration
    ) -> float:
        """Return the factor on all sigmoids with which held-out rows are as sure as they are right.

        The machines that a row takes no part in have never seen it, so the model's own serve.
        """
        model, (X, labels, _, shares, _) = self.model_, calibration
        assert model.classes is not None
        classes = model.classes
        rows = np.unique(problems.rows[~np.isnan(values)])
        size = np.clip(_VALUES_TO_SHARPEN // len(problems), *_ROWS_TO_SHARPEN)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:size])
        decisions = np.array(model.decisions(take_points(X, rows), self.n_jobs))
        own = np.flatnonzero(np.isin(problems.rows, rows))
        machines = np.searchsorted(problems.starts, own, side="right") - 1
        decisions[np.searchsorted(rows, problems.rows[own]), machines] = values[own]
        weights = labels.weights[rows] * shares[rows].sum() / labels.weights[rows].sum()

        def probabilities(factor: float) -> Floats:
            return replace(classes, sigmoids=factor * sigmoids).probabilities(decisions)

        return sharpness(probabilities, labels.codes[rows], weights)

    def _record_calibration_stop(self, reason: StopReason) -> None:
        if self.stop_reason_ == StopReason.CONVERGED:
            self._record_stop(
                reason,
                "The model itself converged, but not its refits for probability=True, so "
                "predict_proba may be far off.",
            )


def _given_folds(given: Any, codes: Indices) -> list[tuple[Indices, Indices]]:
    """Read `calibration_folds`: a fold number for each row, or pairs of training and test rows."""
    rows, is_used = np.arange(len(codes)), codes >= 0
    if isinstance(given, list | tuple) and given and isinstance(given[0], tuple):
        folds = [(rows[test], np.delete(rows, train)) for train, test in given]
    else:
        numbers = np.asarray(given)
        if numbers.shape != rows.shape or numbers.dtype.kind not in "iu":
            raise ValueError(
                f"calibration_folds must be {len(rows)} integers, one for each row, or a list of "
                "(train, test) tuples."
            )
        tests = [rows[numbers == fold] for fold in np.unique(numbers[is_used & (numbers >= 0)])]
        folds = [(test, test) for test in tests]
    tested = np.concatenate([rows[:0], *(test for test, _ in folds)])
    if np.setdiff1d(codes[is_used], codes[tested]).size:
        raise ValueError("calibration_folds must hold out some row of every class.")
    if any(is_used[left_out].sum() == is_used.sum() for _, left_out in folds):
        raise ValueError("calibration_folds holds out all rows at once, leaving none to fit.")
    return folds


def _probabilities(model: Model, decisions: Floats) -> Floats:
    if model.classes is None or model.classes.sigmoids is None:
        raise NotFittedError("predict_proba is not available when fitted with probability=False")
    return model.classes.probabilities(decisions)
