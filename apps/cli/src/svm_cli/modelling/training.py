"""Tune, test on rows that the tuning never saw, and refit on all rows."""

import math
import time
import warnings
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, NamedTuple

import numpy as np
from svm_calibration import NoSignalWarning
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices
from svm_selection import Split, Splitter

from svm_cli.messages import listed, log
from svm_cli.modelling.budget import Budget, mention_skipped
from svm_cli.modelling.choosing.tuning import Tuning, tune
from svm_cli.modelling.estimators import Hyperparameters, uses_linear_solver
from svm_cli.modelling.fitting import Fit, are_plenty, fit_predictor
from svm_cli.modelling.intervals import error_quantiles, score_intervals
from svm_cli.modelling.model import Baseline
from svm_cli.modelling.nystroem import component_count
from svm_cli.modelling.predictor import FittedSteps
from svm_cli.modelling.scores import Predictions, all_scores, novelty_scores
from svm_cli.modelling.targets import with_log_target_settled
from svm_cli.modelling.threshold import towards
from svm_cli.options import TrainingOptions
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.features import Features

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


class Round(NamedTuple):
    """One test, of a model that was tuned and fitted on the split's training rows alone."""

    split: Split
    tuning: Tuning
    fit: Fit
    answers: Predictions


@dataclass(frozen=True)
class TrainingRun:
    """`answers` belong to the rows `tested`, and `predictor` was fitted on the rows `fitted`.

    `solved` is its estimator as the solver left it. `score` and the `baselines` share their rows.
    """

    dataset: Dataset
    options: TrainingOptions
    tuning: Tuning
    predictor: FittedSteps
    fitted: Indices
    solved: Any
    rounds: tuple[Round, ...]
    answers: Predictions
    score: Baseline
    baselines: tuple[Baseline, ...]

    @property
    def tested(self) -> Indices:
        """The positions of the test rows."""
        return np.concatenate([each.split.test for each in self.rounds])

    @property
    def errors(self) -> Floats:
        """A regression's `error_quantiles`, on its machine's scale. Drift may go either way."""
        learnt = self.predictor.targets.learnt
        errors = learnt(self.answers.truth) - learnt(self.answers.predicted)
        return error_quantiles(errors if self.dataset.times is None else np.append(errors, -errors))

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
    n_rows, options = len(dataset.y), with_log_target_settled(options, dataset.y)
    if options.approximate:
        options = replace(options, components=options.components or component_count(n_rows))
    elif n_rows > _MANY_ROWS and not (options.is_one_class or options.has_text):
        log.info(f"An exact fit of {n_rows:,} rows can take long. --approximate is much faster.")
    trainer = _Trainer.of(dataset, options)
    splits = _test_splits(dataset, trainer.splitter)

    rounds, has_time = list[Round](), True
    for number, split in enumerate(splits, 1):
        began = time.monotonic()
        turn = f" (round {number} of {len(splits)})" if len(splits) > 1 else ""
        log.info(f"Training on {len(split.train):,} rows, to test on {len(split.test):,}{turn}.")
        rounds.append(trainer.round(split, budget))
        has_time = budget.seconds > _CAUTION * (time.monotonic() - began)
        if not has_time and number < len(splits):
            mention_skipped(f"only {number} of the {len(splits)} rounds of testing were run")
            break

    tuning, values = rounds[-1].tuning, trainer.test_values(rounds[-1])
    if n_rows <= MOST_NESTED_ROWS and has_time:
        repeated = tune(dataset.features, trainer.splitter, trainer.options, budget)
        tuning, values = (repeated, repeated.values) if repeated.n_rows else (tuning, values)
    elif n_rows <= MOST_NESTED_ROWS and tuning.n_rows:
        mention_skipped("the search was not repeated on all rows")
    final = trainer.final_fit(tuning.setting, rounds[-1].fit, values, budget)
    if final.shortfall:
        raise ValueError(f"{dataset.path}: {final.shortfall}")

    splits, parts = splits[: len(rounds)], [each.answers for each in rounds]
    tested = np.concatenate([split.test for split in splits])
    baselines = list(trainer.baselines(splits, tested, budget))
    if suspects and budget.seconds:
        log.info(f"Testing again without {listed(suspects)}.")
        other = _Trainer.of(dataset.without(dict.fromkeys(suspects, "")), options)
        without = [other.round(split, budget).answers for split in splits]
        baselines.append(trainer.scored(f"Without {listed(suspects, 2)}", without, tested))
    return TrainingRun(
        dataset,
        trainer.options,
        tuning,
        final.predictor,
        final.rows,
        final.solved,
        tuple(rounds),
        Predictions.joined(parts),
        trainer.allowing_for(final, trainer.scored("This model", parts, tested)),
        tuple(baselines),
    )


def _test_splits(dataset: Dataset, splitter: Splitter) -> list[Split]:
    if splits := splitter.test_splits():
        n_splits = math.ceil(_ENOUGH_GROUPS * len(splits) / splitter.n_cases)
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


@dataclass(frozen=True)
class _Trainer:
    """Some rows, and how to train on them."""

    features: Features
    splitter: Splitter
    options: TrainingOptions

    @classmethod
    def of(cls, dataset: Dataset, options: TrainingOptions) -> "_Trainer":
        sizes = tuple(len(each.categories) for each in dataset.schema.columns if each.categories)
        has_text = bool(dataset.features.word_counts)
        options = replace(options, has_text=has_text, category_sizes=sizes)
        return cls(dataset.features, dataset.splitter(options.seed), options)

    def __getitem__(self, rows: Indices) -> "_Trainer":
        return _Trainer(self.features[rows], self.splitter[rows], self.options)

    def round(self, split: Split, budget: Budget) -> Round:
        own = self[split.train]
        tuning = tune(own.features, own.splitter, self.options, budget.share(_SEARCH_SHARE))
        if tuning.is_sampled:
            sample = f"a stratified sample of {tuning.n_rows:,} rows"
            log.info(f"The search used {sample} (--search-rows).")
        with warnings.catch_warnings(action="ignore", category=NoSignalWarning):  # It is not kept.
            fit = own._largest_fit(tuning.setting, tuning.values, budget)
        if len(fit.rows) < len(split.train):
            saw = f"{len(fit.rows):,} of its {len(split.train):,} rows"
            mention_skipped(f"the tested model saw {saw}")
        fit = fit._replace(rows=split.train[fit.rows])
        return Round(split, tuning, fit, self._answers(split.test, fit.predictor))

    def test_values(self, tested: Round) -> Floats | None:
        """Return the solved machine's values for the test rows, if they are enough to calibrate.

        Later rows also hold the drift since the training rows, so they calibrate nothing.
        """
        answers, fit = tested.answers, tested.fit
        if answers.scores is None or self.splitter.times is not None:
            return None
        if not are_plenty(answers.truth, 2, self.options):
            return None
        shift = fit.solved.intercept_ - fit.predictor.estimator.intercept_
        values = np.full(len(self.features), np.nan)
        values[tested.split.test] = towards(answers.positive != 0, answers.scores) + shift
        return values

    def final_fit(
        self, setting: Hyperparameters, tested: Fit, values: Floats | None, budget: Budget
    ) -> Fit:
        """Refit on all rows if there is time, and otherwise keep the model that was tested."""
        n_rows, final = len(self.features), tested
        lacks_a_class = self.options.is_classification and (
            len(tested.predictor.labels) <= self.splitter.y.max()
        )
        if n_rows <= _FIRST_ROWS or lacks_a_class:
            log.info(f"Training the final model on all {n_rows:,} rows.")
            final = self._largest_fit(setting, values, budget)
        elif self._affordable_rows(tested, setting, budget) >= n_rows:
            log.info(f"Training the final model on all {n_rows:,} rows.")
            with suppress(TimeoutError):
                final = self._fit(setting, n_rows, budget, values)
        if len(final.rows) < n_rows:
            mention_skipped(f"the saved model saw {len(final.rows):,} of the {n_rows:,} rows")
        return final

    def scored(self, title: str, parts: Sequence[Predictions], tested: Indices) -> Baseline:
        """Score the answers for these rows."""

        def measure(answers: Predictions) -> dict[str, float]:
            if self.options.is_one_class:
                return novelty_scores(answers.predicted)
            return all_scores(answers, self.options.is_regression)

        answers, rows = Predictions.joined(parts), self.splitter[tested]
        intervals = score_intervals(answers, measure, rows.cases(), rows.times, _WIDENING)
        return Baseline(title, measure(answers), intervals)

    def allowing_for(self, final: Fit, score: Baseline) -> Baseline:
        """The final threshold is not a tested one, so let the intervals hold its own scores too."""
        if final.margins is None or (threshold := final.predictor.threshold) is None:
            return score
        rows, margins = final.rows[known := ~np.isnan(final.margins)], final.margins[known]
        truth, predicted = self.splitter.y[rows], threshold.classes(margins)
        answers = Predictions(truth, predicted, None, margins, threshold.positive)
        own, intervals = self.scored("", [answers], rows).intervals, {}
        for name, ends in score.intervals.items():
            intervals[name] = min(ends + own.get(name, ())), max(ends + own.get(name, ()))
        return replace(score, intervals=intervals)

    def baselines(
        self, splits: Sequence[Split], tested: Indices, budget: Budget
    ) -> Iterator[Baseline]:
        """Score the commonest class or the mean, and a linear machine that is not tuned."""
        y, options = self.splitter.y, self.options
        if options.is_one_class:
            return
        seen, truth = y[splits[0].train], y[tested]
        constant = Predictions(truth, np.full(len(truth), seen.mean()))
        if options.is_classification:
            shares = np.bincount(seen, minlength=y.max() + 1) / len(seen)
            predicted, table = (
                np.full(len(truth), shares.argmax()),
                np.tile(shares, (len(truth), 1)),
            )
            constant = Predictions(truth, predicted, table, np.zeros(len(truth)), options.positive)
        yield self.scored("Constant answer", [constant], tested)
        if options.is_precomputed or not budget.seconds:
            return
        y_scale = float(y.std()) if options.is_regression else 1.0
        setting = Hyperparameters(Kernel("linear"), y_scale, y_scale, is_balanced=options.balanced)
        linear, parts = replace(self, options=replace(options, kernel=None)), []
        for train, test in splits:
            with warnings.catch_warnings(action="ignore"):
                fit = linear[train]._fit(setting, _MOST_BASELINE_ROWS, Budget())
            parts.append(self._answers(test, fit.predictor))
        yield self.scored("Plain linear model", parts, tested)

    def _answers(self, rows: Indices, predictor: FittedSteps) -> Predictions:
        y, options = self.splitter.y, self.options
        unseen, table, scores = self.features[rows], None, None
        predicted = predictor.predict(unseen)
        if options.is_classification:  # A class of one row may be missing from the training side.
            predicted, table = predictor.labels[predicted], np.zeros((len(rows), y.max() + 1))
            table[:, predictor.labels] = predictor.probabilities(unseen)
        if not options.is_regression and y.max() == 1:
            scores = predictor.scores(unseen)
        return Predictions(y[rows], predicted, table, scores, options.positive)

    def _fit(
        self, setting: Hyperparameters, size: int, budget: Budget, values: Floats | None = None
    ) -> Fit:
        if size >= len(self.features):
            return fit_predictor(
                self.features, self.splitter, setting, self.options, budget, values
            )
        rows = self.splitter.sample(size)
        return self[rows]._fit(setting, len(rows), budget)._replace(rows=rows)

    def _affordable_rows(self, fit: Fit, setting: Hyperparameters, budget: Budget) -> float:
        """An exact fit takes time that grows with the square of the rows."""
        power = 1 if uses_linear_solver(setting.kernel, self.options) else 2
        times_as_long = budget.seconds / (_CAUTION * max(fit.seconds, 1e-3))
        return len(fit.rows) * math.pow(times_as_long, 1 / power)

    def _largest_fit(self, setting: Hyperparameters, values: Floats | None, budget: Budget) -> Fit:
        """Fit on all rows; or under a time limit on ever larger samples, and keep the last.

        A fit that converged on fewer rows is a far better model than one that was stopped.
        """
        n_rows = len(self.features)
        first_size = _FIRST_ROWS if budget.max_time else n_rows
        fit = self._fit(setting, first_size, Budget(), values)  # This one must finish.
        with suppress(TimeoutError):
            while len(fit.rows) < n_rows:
                size = self._affordable_rows(fit, setting, budget)
                if size < min(n_rows, _CAUTION * len(fit.rows)):
                    break
                if size < _LARGEST_STEP * n_rows:  # Otherwise there is ample time for all of them.
                    size = min(size, _LARGEST_STEP * len(fit.rows))
                fit = self._fit(setting, int(size), budget, values)
        return fit
