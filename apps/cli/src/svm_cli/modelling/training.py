"""Tune, test on rows that the tuning never saw, and refit on all rows."""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace

import numpy as np
from svm_calibration import NoSignalWarning
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices
from svm_selection import Split

from svm_cli.messages import listed, log
from svm_cli.modelling.choosing.tuning import Tuning, tune
from svm_cli.modelling.estimators import Hyperparameters, TargetScale, uses_linear_solver
from svm_cli.modelling.fitting import Fit, are_plenty, fit_predictor
from svm_cli.modelling.intervals import Scored, error_quantiles, scored
from svm_cli.modelling.job import Budget, Job, mention_skipped
from svm_cli.modelling.model import FittedSteps
from svm_cli.modelling.scaling import component_count
from svm_cli.modelling.scores import Predictions
from svm_cli.modelling.threshold import towards
from svm_cli.options import TrainingOptions
from svm_cli.reading.dataset import Dataset

# A fifth of a small file, or of few groups, is too little to trust, so more fifths take their turn.
MOST_NESTED_ROWS, _ENOUGH_GROUPS = 2000, 30
_MANY_ROWS = 200_000  # From here on an exact fit takes minutes.
_MOST_BASELINE_ROWS = 20_000
# Under a time limit: the search's share of it, and the first and the largest step in rows.
_SEARCH_SHARE, _FIRST_ROWS, _LARGEST_STEP = 0.4, 2000, 4
_CAUTION = 1.3  # A fit is started only if this many times its likely duration is left.
# The saved model is not the tested one, and the rounds share their training rows. Either makes a
# score vary more than its test rows show (Nadeau and Bengio 2003).
_WIDENING = 1.5


@dataclass(frozen=True)
class TrainingRun:
    """`answers` belong to the rows `tested`, which the `score` and the `baselines` share."""

    dataset: Dataset
    options: TrainingOptions
    tuning: Tuning
    final: Fit
    tested: Indices
    answers: Predictions
    score: Scored
    baselines: tuple[Scored, ...]

    @property
    def errors(self) -> Floats:
        """A regression's `error_quantiles`, on its machine's scale."""
        learnt, times = self.final.predictor.targets.learnt, self.dataset.times
        errors = learnt(self.answers.truth) - learnt(self.answers.predicted)
        return error_quantiles(errors, None if times is None else times[self.tested])

    @property
    def n_tested_groups(self) -> int:
        """How many groups the test rows come from; 0 if there are no groups."""
        groups = self.dataset.groups
        return 0 if groups is None else len(np.unique(groups[self.tested]))


def train_and_test(
    dataset: Dataset, options: TrainingOptions, budget: Budget, suspects: Sequence[str] = ()
) -> TrainingRun:
    """Return the final model, with an honest test of the way in which it was made.

    The test is repeated without the columns that are `suspects`.
    """
    n_rows = len(dataset.y)
    if options.approximate:
        options = replace(options, components=options.components or component_count(n_rows))
    elif n_rows > _MANY_ROWS and not (options.is_one_class or options.has_text):
        log.info(f"An exact fit of {n_rows:,} rows can take long. --approximate is much faster.")
    job = Job.of(dataset, options)
    splits, parts = _test_splits(dataset, job), []

    for number, split in enumerate(splits, 1):
        began = time.monotonic()
        turn = f" (round {number} of {len(splits)})" if len(splits) > 1 else ""
        log.info(f"Training on {len(split.train):,} rows, to test on {len(split.test):,}{turn}.")
        tuning, fit = _tuned_fit(job, split.train, budget)
        parts.append(_answers(job, split.test, fit.predictor))
        has_time = budget.seconds > _CAUTION * (time.monotonic() - began)
        if not has_time and number < len(splits):
            mention_skipped(f"only {number} of the {len(splits)} rounds of testing were run")
            break

    splits, values = splits[:number], _test_values(job, split.test, fit, parts[-1])
    if n_rows <= MOST_NESTED_ROWS and has_time:
        repeated = tune(job, budget)
        tuning, values = (repeated, repeated.values) if repeated.n_rows else (tuning, values)
    elif n_rows <= MOST_NESTED_ROWS and tuning.n_rows:
        mention_skipped("the search was not repeated on all rows")
    log.info(f"Training the final model on all {n_rows:,} rows.")
    lacks_a_class = options.is_classification and len(fit.predictor.labels) <= job.y.max()
    fallback = None if n_rows <= _FIRST_ROWS or lacks_a_class else fit
    final = _largest_fit(job, tuning.setting, values, budget, fallback)
    if len(final.rows) < n_rows:
        mention_skipped(f"the saved model saw {len(final.rows):,} of the {n_rows:,} rows")
    if final.shortfall:
        raise ValueError(f"{dataset.path}: {final.shortfall}")

    rivals = dict(_baselines(job, splits, budget))
    if suspects and budget.seconds:
        log.info(f"Testing again without {listed(suspects)}.")
        other = Job.of(dataset.without(dict.fromkeys(suspects, "")), options)
        rivals[f"Without {listed(suspects, 2)}"] = [
            _answers(other, test, _tuned_fit(other, train, budget)[1].predictor)
            for train, test in splits
        ]
    tested = np.concatenate([split.test for split in splits])
    baselines = tuple(_scored(job, title, own, tested) for title, own in rivals.items())
    score = _allowing_for(job, final, _scored(job, "This model", parts, tested))
    answers = Predictions.joined(parts)
    return TrainingRun(dataset, job.options, tuning, final, tested, answers, score, baselines)


def _test_splits(dataset: Dataset, job: Job) -> list[Split]:
    if splits := job.splitter.test_splits():
        n_splits = math.ceil(_ENOUGH_GROUPS * len(splits) / job.splitter.n_cases)
        return splits if len(dataset.y) <= MOST_NESTED_ROWS else splits[:n_splits]
    if dataset.times is None:
        why = "setting any groups, or copies of a row, aside leaves only one class to train on."
    elif np.ptp(dataset.times) == 0:
        why = "every row has the same time, so none are the latest."
    elif dataset.groups is None:
        why = "the rows before the latest fifth hold only one class."
    else:
        why = "the earlier rows of other groups than the latest hold too little to train on."
    raise ValueError(f"{dataset.path}: {why} The rows are split {dataset.split}")


def _tuned_fit(job: Job, train: Indices, budget: Budget) -> tuple[Tuning, Fit]:
    """Tune and fit a model to test, on these rows alone."""
    tuning = tune(job := job[train], budget.share(_SEARCH_SHARE))
    if tuning.is_sampled:
        log.info(f"The search used a stratified sample of {tuning.n_rows:,} rows (--search-rows).")
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):  # It is not kept.
        fit = _largest_fit(job, tuning.setting, tuning.values, budget)
    if len(fit.rows) < len(train):
        mention_skipped(f"the tested model saw {len(fit.rows):,} of its {len(train):,} rows")
    return tuning, fit._replace(rows=train[fit.rows])


def _largest_fit(
    job: Job,
    setting: Hyperparameters,
    values: Floats | None,
    budget: Budget,
    fit: Fit | None = None,
) -> Fit:
    """Fit on all rows; or under a time limit on ever larger samples, after any earlier `fit`.

    A fit that converged on fewer rows is a far better model than one that was stopped. An exact
    fit takes time that grows with the square of the rows.
    """
    n_rows, power = len(job.y), 1 if uses_linear_solver(setting.kernel, job.options) else 2
    # The search may have seen only some of the labels that bound the predictions.
    setting = replace(setting, targets=TargetScale.of(job.y, setting.targets.is_log, job.options))

    def fit_on(size: float, budget: Budget) -> Fit:
        if size >= n_rows:
            return fit_predictor(job, setting, budget, values)
        rows = job.splitter.sample(int(size))
        return fit_predictor(job[rows], setting, budget)._replace(rows=rows)

    fit = fit or fit_on(_FIRST_ROWS if budget.max_time else n_rows, Budget())  # It must finish.
    with suppress(TimeoutError):
        while len(fit.rows) < n_rows:
            times_as_long = budget.seconds / (_CAUTION * max(fit.seconds, 1e-3))
            size = len(fit.rows) * times_as_long ** (1 / power)
            if size < min(n_rows, _CAUTION * len(fit.rows)):
                break
            is_ample = size >= _LARGEST_STEP * n_rows
            fit = fit_on(size if is_ample else min(size, _LARGEST_STEP * len(fit.rows)), budget)
    return fit


def _answers(job: Job, rows: Indices, predictor: FittedSteps) -> Predictions:
    y, options, unseen = job.y, job.options, job.features[rows]
    predicted, table = predictor.predict(unseen), None
    if options.is_classification:  # A class of one row may be missing from the training side.
        predicted, table = predictor.labels[predicted], np.zeros((len(rows), y.max() + 1))
        table[:, predictor.labels] = predictor.probabilities(unseen)
    scores = predictor.scores(unseen) if not options.is_regression and y.max() == 1 else None
    truth = np.full(len(rows), -1) if options.is_one_class else y[rows]
    return Predictions(truth, predicted, table, scores, options.positive, options.is_one_class)


def _test_values(job: Job, test: Indices, fit: Fit, answers: Predictions) -> Floats | None:
    """Return the solved machine's values for the test rows, if they are enough to calibrate.

    Later rows also hold the drift since the training rows, so they calibrate nothing.
    """
    is_usable = answers.scores is not None and job.splitter.times is None
    if not (is_usable and are_plenty(job.y[test], 2, job.options)):
        return None
    shift = fit.solved.intercept_ - fit.predictor.estimator.intercept_
    values = np.full(len(job.y), np.nan)
    values[test] = towards(answers.positive != 0, np.asarray(answers.scores)) + shift
    return values


def _scored(job: Job, title: str, parts: Sequence[Predictions], tested: Indices) -> Scored:
    rows = job.splitter[tested]
    return scored(title, Predictions.joined(parts), rows.cases(), rows.times, _WIDENING)


def _allowing_for(job: Job, final: Fit, score: Scored) -> Scored:
    """The final threshold is not a tested one, so let the intervals hold its own scores too."""
    if final.margins is None or (positive := job.options.positive) is None:
        return score
    rows, margins = final.rows[known := ~np.isnan(final.margins)], final.margins[known]
    predicted = np.where(margins >= 0, positive, 1 - positive)
    answers = Predictions(job.y[rows], predicted, None, margins, positive)
    own = _scored(job, "", [answers], rows).intervals
    both = {name: ends + own.get(name, ()) for name, ends in score.intervals.items()}
    return replace(score, intervals={name: (min(ends), max(ends)) for name, ends in both.items()})


def _baselines(
    job: Job, splits: Sequence[Split], budget: Budget
) -> Iterator[tuple[str, list[Predictions]]]:
    """Answer with the commonest class or the mean, and by a linear machine that is not tuned."""
    y, options = job.y, job.options
    if options.is_one_class:
        return
    seen, truth = y[splits[0].train], np.concatenate([y[split.test] for split in splits])
    constant = Predictions(truth, np.full(len(truth), seen.mean()))
    if options.is_classification:
        table = np.tile(np.bincount(seen, minlength=y.max() + 1) / len(seen), (len(truth), 1))
        predicted, values = table.argmax(axis=1), np.zeros(len(truth))
        constant = Predictions(truth, predicted, table, values, options.positive)
    yield "Constant answer", [constant]
    if options.is_precomputed or not budget.seconds:
        return
    y_scale = float(y.std()) if options.is_regression else 1.0
    setting = Hyperparameters(Kernel("linear"), y_scale, y_scale, is_balanced=options.balanced)
    linear, parts = replace(job, options=replace(options, kernel=None)), []
    for train, test in splits:
        with warnings.catch_warnings(action="ignore"):
            fit = fit_predictor(linear[train].sample(_MOST_BASELINE_ROWS), setting, Budget())
        parts.append(_answers(job, test, fit.predictor))
    yield "Plain linear model", parts
