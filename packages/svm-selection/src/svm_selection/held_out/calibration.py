"""A sigmoid for each machine of a classifier, fitted to its values on rows that it has not seen."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from typing import Any, Self

import numpy as np
from svm_calibration import sharpness
from svm_calibration.platt import fit_platts
from svm_kernels import Gram
from svm_kernels.arrays import Floats, Indices
from svm_kernels.gram import take_points
from svm_models import KernelModel, Model
from svm_multiclass import Labels, Problems
from svm_runtime import map_in_threads, thread_count, worthwhile_threads
from svm_solvers.linear import Design
from svm_solvers.smo import ProgramBatch

from svm_selection.decisions import decisions_from
from svm_selection.splits import Splitter, copies_in

# So many rows show how sure a model is: fewer, within these bounds, if it has many machines.
_VALUES_TO_SHARPEN, _ROWS_TO_SHARPEN = 2**21, (100, 2000)


@dataclass(frozen=True)
class Calibration:
    """The rows to calibrate on.

    Attributes
    ----------
    folds : for each refit, the rows that it tests, and all those that it does not train on.
    shares : 1 for each row, or 1 / k for each of k copies.
    gram : the matrix of a callable kernel, which saves calling that again.
    """

    X: Any
    labels: Labels
    folds: list[tuple[Indices, Indices]]
    shares: Floats
    has_given_folds: bool
    gram: Gram | None = None

    @classmethod
    def of(cls, X: Any, labels: Labels, given: Any, seed: int) -> Self:
        """Draw five stratified folds that keep copies together, or read the `given` ones."""
        rows = np.flatnonzero(labels.codes >= 0)
        splitter = Splitter(labels.codes, copies=copies_in(X), seed=seed)[rows]
        if given is None:
            fold_of = splitter.fold_numbers()
            tests = [rows[fold_of == fold] for fold in np.unique(fold_of)]
            folds = [(test, test) for test in tests]
        else:
            folds = _given_folds(given, labels.codes)
        cases, shares = splitter.cases(), np.zeros(len(labels.codes))
        shares[rows] = 1 / np.bincount(cases)[cases]
        return cls(X, labels, folds, shares, has_given_folds=given is not None)

    def folds_in(self, batch: ProgramBatch) -> list[tuple[Indices, Indices]]:
        """Return the folds with a batch's variables in place of the rows."""
        folds = []
        for test, left_out in self.folds:
            tested = self._places_of(test, batch.rows)
            others = tested if left_out is test else self._places_of(left_out, batch.rows)
            folds.append((tested, others))
        return folds

    def _places_of(self, rows: Indices, among: Indices) -> Indices:
        is_wanted = np.zeros(len(self.shares), bool)
        is_wanted[rows] = True
        return np.flatnonzero(is_wanted.take(among))

    def linear_values(
        self, design: Design, problems: Problems, refit: Callable[[Labels], Floats]
    ) -> Floats:
        """Return each entry's held-out value. `refit` returns every linear machine's weights."""

        def predict_fold(fold: tuple[Indices, Indices]) -> Any:
            (test, left_out), costs = fold, self.labels.costs.copy()
            costs[left_out] = 0.0
            if not (costs.any() and len(test)):
                return 0.0
            tested = Design(design.X[test], design.bias)
            return [tested.times(machine) for machine in refit(replace(self.labels, costs=costs))]

        found = map_in_threads(predict_fold, self.folds, design.threads_for_problems)
        values = np.full((len(problems), design.n_rows), np.nan)
        for (test, _), own in zip(self.folds, found, strict=True):
            values[:, test] = own
        return values.ravel()[problems.cells]

    def sigmoids(
        self, model: Model, problems: Problems, values: Floats, n_jobs: int | None
    ) -> Floats:
        """Fit the sigmoids to the value of each entry of `problems`, or NaN where it has none."""
        labels, is_known, firsts = self.labels, ~np.isnan(values), problems.starts[:-1]
        weights = labels.weights[problems.rows] * is_known
        # Platt's targets are as sure as the total weight. Weights only say how rows compare, so
        # each machine's are scaled to add up to its number of distinct rows.
        n_cases = np.add.reduceat(self.shares[problems.rows] * is_known, firsts)
        weights *= np.repeat(n_cases / np.add.reduceat(weights, firsts), np.diff(problems.starts))
        each = partial(map_in_threads, n_threads=thread_count(n_jobs))
        known = np.where(weights > 0, values, 0.0)
        sigmoids = fit_platts(problems.signs, known, weights, problems.starts, each)
        if len(problems) > 1 and labels.is_positive is None:  # Labels of a matrix do not compete.
            sigmoids *= self._sharpness(model, sigmoids, problems, values, n_jobs)
        return sigmoids

    def _sharpness(
        self, model: Model, sigmoids: Floats, problems: Problems, values: Floats, n_jobs: int | None
    ) -> float:
        """Return the factor on all sigmoids with which held-out rows are as sure as they are right.

        The machines that a row takes no part in have never seen it, so the model's own serve.
        """
        assert model.classes is not None
        classes, labels = model.classes, self.labels
        rows = np.flatnonzero(np.bincount(problems.rows, ~np.isnan(values)))
        size = np.clip(_VALUES_TO_SHARPEN // len(problems), *_ROWS_TO_SHARPEN)
        rows = np.sort(np.random.default_rng(0).permutation(rows)[:size])
        if self.gram is not None and isinstance(model, KernelModel):
            decisions = decisions_from(self.gram, model.machines, rows)
        else:
            decisions = np.array(model.decisions(take_points(self.X, rows), n_jobs))
        own = self._places_of(rows, problems.rows)
        machines = np.searchsorted(problems.starts, own, side="right") - 1
        decisions[np.searchsorted(rows, problems.rows[own]), machines] = values[own]
        weights = labels.weights[rows] * self.shares[rows].sum() / labels.weights[rows].sum()
        parts = np.array_split(decisions, worthwhile_threads(decisions.size, thread_count(n_jobs)))

        def probabilities(factor: float) -> Floats:
            sharpened = replace(classes, sigmoids=factor * sigmoids)
            return np.vstack(map_in_threads(sharpened.probabilities, parts, len(parts)))

        return sharpness(probabilities, labels.codes[rows], weights)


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
