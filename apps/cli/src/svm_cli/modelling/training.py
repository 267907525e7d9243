"""Tune, test on rows that the tuning never saw, and refit on all rows."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from svm_calibration import NoSignalWarning
from svm_kernels.arrays import Indices
from svm_selection import Split, stratified_folds, stratified_split

from svm_cli.messages import log
from svm_cli.modelling.nystroem import component_count
from svm_cli.modelling.predictor import Predictor, fit_predictor
from svm_cli.modelling.scores import Predictions
from svm_cli.modelling.tuning import N_FOLDS, Tuning, strata, tune
from svm_cli.options import TrainingOptions
from svm_cli.reading import Dataset

# A fifth of a small file is too few rows to trust, so there every fifth takes its turn.
MOST_NESTED_ROWS = 2000
_MANY_ROWS = 200_000  # From here on an exact fit takes minutes.


@dataclass(frozen=True)
class Training:
    """`answers` belong to the rows `tested`, and come from models that were made without them."""

    dataset: Dataset
    options: TrainingOptions
    tuning: Tuning
    predictor: Predictor
    splits: tuple[Split, ...]
    answers: Predictions

    @property
    def tested(self) -> Indices:
        """The positions of the test rows."""
        return np.concatenate([split.test for split in self.splits])


def train_and_test(dataset: Dataset, options: TrainingOptions) -> Training:
    """Return the final model, with an honest test of the way in which it was made."""
    features, y = dataset.features, dataset.y
    if options.approximate:
        options = replace(options, components=options.components or component_count(len(y)))
    elif len(y) > _MANY_ROWS:
        log.info(f"An exact fit of {len(y):,} rows can take long. --approximate is much faster.")
    if len(y) <= MOST_NESTED_ROWS:
        splits = stratified_folds(strata(y, options), N_FOLDS, options.seed)
    else:
        splits = [stratified_split(strata(y, options), 1 / N_FOLDS, options.seed)]

    parts = []
    for number, split in enumerate(splits, 1):
        turn = f" (round {number} of {len(splits)})" if len(splits) > 1 else ""
        log.info(f"Training on {len(split.train):,} rows, to test on {len(split.test):,}{turn}.")
        tuning, answers = _test(dataset, split, options)
        parts.append(answers)
    log.info(f"Training the final model on all {len(y):,} rows.")
    if len(splits) > 1:
        tuning = tune(features, y, options)
    predictor = fit_predictor(features, y, tuning.setting, options)

    tables = [part.probabilities for part in parts if part.probabilities is not None]
    answers = Predictions(
        np.concatenate([part.truth for part in parts]),
        np.concatenate([part.predicted for part in parts]),
        np.concatenate(tables) if tables else None,
    )
    return Training(dataset, options, tuning, predictor, tuple(splits), answers)


def _test(dataset: Dataset, split: Split, options: TrainingOptions) -> tuple[Tuning, Predictions]:
    features, y = dataset.features[split.train], dataset.y[split.train]
    tuning = tune(features, y, options)
    if 0 < tuning.n_rows < len(y):
        log.info(f"The search used a stratified sample of {tuning.n_rows:,} rows (--search-rows).")
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):  # It is not kept.
        predictor = fit_predictor(features, y, tuning.setting, options)
    unseen, table = dataset.features[split.test], None
    if not options.is_regression:  # A class of one row may be missing from the training side.
        table = np.zeros((len(unseen), len(dataset.schema.classes)))
        table[:, predictor.estimator.classes_] = predictor.probabilities(unseen)
    return tuning, Predictions(dataset.y[split.test], predictor.predict(unseen), table)
