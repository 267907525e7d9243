"""Tune, test on rows that the tuning never saw, and refit on all rows."""

import warnings
from dataclasses import dataclass, replace

import numpy as np
from svm_calibration import NoSignalWarning
from svm_kernels.arrays import Indices
from svm_selection import Split, stratified_folds, stratified_split

from svm_cli.examples import Examples
from svm_cli.landmarks import component_count
from svm_cli.messages import log
from svm_cli.predictor import Predictor, fit_predictor
from svm_cli.recipe import Recipe
from svm_cli.scores import Answers
from svm_cli.tuning import N_FOLDS, Tuning, strata, tune

# A fifth of a small file is too few rows to trust, so there every fifth takes its turn.
MOST_NESTED_ROWS = 2000
_MANY_ROWS = 200_000


@dataclass(frozen=True)
class Training:
    """`answers` belong to the rows `tested`, and come from models that were made without them."""

    examples: Examples
    recipe: Recipe
    tuning: Tuning
    predictor: Predictor
    splits: tuple[Split, ...]
    answers: Answers

    @property
    def tested(self) -> Indices:
        """The positions of the test rows."""
        return np.concatenate([split.test for split in self.splits])


def train(examples: Examples, recipe: Recipe) -> Training:
    """Return the final model, with an honest test of the way in which it was made."""
    features, y = examples.features, examples.y
    if recipe.approximate:
        recipe = replace(recipe, components=recipe.components or component_count(len(y)))
    elif len(y) > _MANY_ROWS:
        log.info(f"An exact fit of {len(y):,} rows can take long. --approximate is much faster.")
    if len(y) <= MOST_NESTED_ROWS:
        splits = stratified_folds(strata(y, recipe), N_FOLDS, recipe.seed)
    else:
        splits = [stratified_split(strata(y, recipe), 1 / N_FOLDS, recipe.seed)]

    parts = []
    for number, split in enumerate(splits, 1):
        turn = f" (round {number} of {len(splits)})" if len(splits) > 1 else ""
        log.info(f"Training on {len(split.train):,} rows, to test on {len(split.test):,}{turn}.")
        tuning, answers = _test(examples, split, recipe)
        parts.append(answers)
    log.info(f"Training the final model on all {len(y):,} rows.")
    if len(splits) > 1:
        tuning = tune(features, y, recipe)
    predictor = fit_predictor(features, y, tuning.setting, recipe)

    tables = [part.probabilities for part in parts if part.probabilities is not None]
    answers = Answers(
        np.concatenate([part.truth for part in parts]),
        np.concatenate([part.predicted for part in parts]),
        np.concatenate(tables) if tables else None,
    )
    return Training(examples, recipe, tuning, predictor, tuple(splits), answers)


def _test(examples: Examples, split: Split, recipe: Recipe) -> tuple[Tuning, Answers]:
    features, y = examples.features[split.train], examples.y[split.train]
    tuning = tune(features, y, recipe)
    if 0 < tuning.n_rows < len(y):
        log.info(f"The search used a stratified sample of {tuning.n_rows:,} rows (--search-rows).")
    with warnings.catch_warnings(action="ignore", category=NoSignalWarning):  # It is not kept.
        predictor = fit_predictor(features, y, tuning.setting, recipe)
    unseen, table = examples.features[split.test], None
    if not recipe.is_regression:  # A class of one row may be missing from the training side.
        table = np.zeros((len(unseen), len(examples.schema.classes)))
        table[:, predictor.estimator.classes_] = predictor.probabilities(unseen)
    return tuning, Answers(examples.y[split.test], predictor.predict(unseen), table)
