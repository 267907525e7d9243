"""Tune, test on rows that the tuning never saw, and refit on all rows."""

import math
import time
import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from svm_calibration import NoSignalWarning
from svm_kernels.arrays import Indices
from svm_selection import Split

from svm_cli.messages import log
from svm_cli.modelling.budget import Budget, mention_skipped
from svm_cli.modelling.estimators import Hyperparameters, uses_linear_solver
from svm_cli.modelling.nystroem import component_count
from svm_cli.modelling.predictor import FittedSteps, fit_predictor
from svm_cli.modelling.scores import Predictions
from svm_cli.modelling.splits import MOST_NESTED_ROWS, Splitter
from svm_cli.modelling.tuning import Tuning, tune
from svm_cli.options import TrainingOptions
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.features import Features

_MANY_ROWS = 200_000  # From here on an exact fit takes minutes.
# Under a time limit: the search's share of it, and the first and the largest step in rows.
_SEARCH_SHARE, _FIRST_ROWS, _LARGEST_STEP = 0.4, 2000, 4
_CAUTION = 1.3  # A fit is started only if this many times its likely duration is left.


class Fit(NamedTuple):
    """A predictor, the positions of the rows that it was fitted on, and how long that took."""

    predictor: FittedSteps
    rows: Indices
    seconds: float


class Round(NamedTuple):
    """One test, of a model that was tuned and fitted on the split's training rows alone."""

    split: Split
    tuning: Tuning
    fit: Fit


@dataclass(frozen=True)
class TrainingRun:
    """`answers` belong to the rows `tested`, and `predictor` was fitted on the rows `fitted`."""

    dataset: Dataset
    options: TrainingOptions
    tuning: Tuning
    predictor: FittedSteps
    fitted: Indices
    rounds: tuple[Round, ...]
    answers: Predictions

    @property
    def tested(self) -> Indices:
        """The positions of the test rows."""
        return np.concatenate([each.split.test for each in self.rounds])

    @property
    def n_tested_groups(self) -> int:
        """How many groups the test rows come from; 0 if there are no groups."""
        groups = self.dataset.groups
        return 0 if groups is None else len(np.unique(groups[self.tested]))


def train_and_test(
    dataset: Dataset, options: TrainingOptions, budget: Budget | None = None
) -> TrainingRun:
    """Return the final model, with an honest test of the way in which it was made."""
    features, n_rows, budget = dataset.features, len(dataset.y), budget or Budget()
    if options.approximate:
        options = replace(options, components=options.components or component_count(n_rows))
    elif n_rows > _MANY_ROWS and not (options.is_one_class or options.has_text):
        log.info(f"An exact fit of {n_rows:,} rows can take long. --approximate is much faster.")
    splitter = Splitter(dataset.y, options, dataset.groups, dataset.times)
    if not (splits := splitter.test_splits()):
        raise ValueError(f"{dataset.path}: {_why_no_split(dataset)}")

    rounds: list[Round] = []
    parts, has_time = [], True
    for number, split in enumerate(splits, 1):
        began = time.monotonic()
        turn = f" (round {number} of {len(splits)})" if len(splits) > 1 else ""
        log.info(f"Training on {len(split.train):,} rows, to test on {len(split.test):,}{turn}.")
        rounds.append(_round(features, splitter, split, budget))
        parts.append(_answers(dataset, split.test, rounds[-1].fit.predictor, options))
        has_time = budget.seconds > _CAUTION * (time.monotonic() - began)
        if not has_time and number < len(splits):
            mention_skipped(f"only {number} of the {len(splits)} rounds of testing were run")
            break

    tuning = rounds[-1].tuning
    if n_rows <= MOST_NESTED_ROWS and has_time:
        repeated = tune(features, splitter, budget)
        tuning = repeated if repeated.grids else tuning
    elif n_rows <= MOST_NESTED_ROWS and tuning.grids:
        mention_skipped("the search was not repeated on all rows")
    answers = Predictions.joined(parts)
    # Answers on later rows also hold the drift since the training rows, so they calibrate nothing.
    held_out = answers if dataset.times is None else None
    final = _final_fit(features, splitter, tuning.setting, rounds[-1].fit, held_out, budget)
    return TrainingRun(
        dataset, options, tuning, final.predictor, final.rows, tuple(rounds), answers
    )


def _why_no_split(dataset: Dataset) -> str:
    if dataset.times is None:
        return "setting any groups aside leaves only one class to train on."
    if np.ptp(dataset.times) == 0:
        return "every row has the same time, so none are the latest."
    if dataset.groups is None:
        return "the rows before the latest fifth hold only one class."
    return "the earlier rows of other groups than the latest hold too little to train on."


def _round(features: Features, splitter: Splitter, split: Split, budget: Budget) -> Round:
    features, splitter = features[split.train], splitter[split.train]
    tuning = tune(features, splitter, budget.share(_SEARCH_SHARE))
    if tuning.is_sampled:
        log.info(f"The search used a stratified sample of {tuning.n_rows:,} rows (--search-rows).")
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):  # It is not kept.
        fit = _largest_fit(features, splitter, tuning.setting, budget)
    if len(fit.rows) < len(split.train):
        mention_skipped(f"the tested model saw {len(fit.rows):,} of its {len(split.train):,} rows")
    return Round(split, tuning, fit._replace(rows=split.train[fit.rows]))


def _answers(
    dataset: Dataset, rows: Indices, predictor: FittedSteps, options: TrainingOptions
) -> Predictions:
    unseen, table, scores = dataset.features[rows], None, None
    if options.is_classification:  # A class of one row may be missing from the training side.
        table = np.zeros((len(rows), len(dataset.schema.classes)))
        table[:, predictor.labels] = predictor.probabilities(unseen)
    if len(dataset.schema.classes) == 2:
        scores = predictor.scores(unseen)
    predicted = predictor.predict(unseen)
    if options.is_classification:
        predicted = predictor.labels[predicted]
    return Predictions(dataset.y[rows], predicted, table, scores, options.positive)


def _timed_fit(
    features: Features,
    splitter: Splitter,
    setting: Hyperparameters,
    size: int,
    budget: Budget,
    held_out: Predictions | None = None,
) -> Fit:
    began, rows = time.monotonic(), np.arange(len(features))
    if size < len(features):
        rows = splitter.sample(size)
        features, splitter = features[rows], splitter[rows]
    predictor = fit_predictor(features, splitter, setting, budget, held_out)
    return Fit(predictor, rows, time.monotonic() - began)


def _affordable_rows(
    fit: Fit, setting: Hyperparameters, options: TrainingOptions, budget: Budget
) -> float:
    """An exact fit takes time that grows with the square of the rows."""
    power = 1 if uses_linear_solver(setting.kernel, options) else 2
    times_as_long = budget.seconds / (_CAUTION * max(fit.seconds, 1e-3))
    return len(fit.rows) * math.pow(times_as_long, 1 / power)


def _largest_fit(
    features: Features, splitter: Splitter, setting: Hyperparameters, budget: Budget
) -> Fit:
    """Fit on all rows; or under a time limit on ever larger samples, and keep the last to finish.

    A fit that converged on fewer rows is a far better model than one that was stopped.
    """
    n_rows = len(features)
    first_size = _FIRST_ROWS if budget.max_time else n_rows
    fit = _timed_fit(features, splitter, setting, first_size, Budget())  # This one must finish.
    with suppress(TimeoutError):
        while len(fit.rows) < n_rows:
            size = _affordable_rows(fit, setting, splitter.options, budget)
            if size < min(n_rows, _CAUTION * len(fit.rows)):
                break
            if size < _LARGEST_STEP * n_rows:  # Otherwise there is ample time for all of them.
                size = min(size, _LARGEST_STEP * len(fit.rows))
            fit = _timed_fit(features, splitter, setting, int(size), budget)
    return fit


def _final_fit(
    features: Features,
    splitter: Splitter,
    setting: Hyperparameters,
    tested: Fit,
    held_out: Predictions | None,
    budget: Budget,
) -> Fit:
    """Refit on all rows if there is time, and otherwise keep the model that was tested."""
    n_rows, options = len(features), splitter.options
    lacks_a_class = options.is_classification and len(tested.predictor.labels) <= splitter.y.max()
    final = tested
    if n_rows <= _FIRST_ROWS or lacks_a_class:
        log.info(f"Training the final model on all {n_rows:,} rows.")
        final = _largest_fit(features, splitter, setting, budget)
    elif _affordable_rows(tested, setting, options, budget) >= n_rows:
        log.info(f"Training the final model on all {n_rows:,} rows.")
        with suppress(TimeoutError):
            final = _timed_fit(features, splitter, setting, n_rows, budget, held_out)
    if len(final.rows) < n_rows:
        mention_skipped(f"the saved model saw {len(final.rows):,} of the {n_rows:,} rows")
    return final
