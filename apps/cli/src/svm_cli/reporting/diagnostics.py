"""Warn, in plain words, of what makes a model or its score doubtful."""

import numpy as np
import pandas as pd
from svm_selection.grid import has_too_many_support_vectors, rising_edges

from svm_cli.messages import counted, log, quoted
from svm_cli.modelling.scores import (
    class_scores,
    interval,
    label_scores,
    novelty_scores,
    regression_scores,
)
from svm_cli.modelling.training import TrainingRun
from svm_cli.reading.features import Features

_MOSTLY, _SOME = 0.5, 0.05
_POOR_RECALL, _POOR_R2 = 0.5, 0.1
_FEW_ROWS, _FEW_GROUPS, _FEW_EVENTS = 50, 10, 20


def diagnose(training: TrainingRun) -> None:
    """Log every warning that applies."""
    _check_columns(training)
    if not (training.options.is_one_class or training.options.is_precomputed):
        _check_copies(training)
    _check_search(training)
    answers = training.answers
    if len(answers.truth) < _FEW_ROWS:
        log.warning(f"The scores rest on only {len(answers.truth)} rows, so they are rough.")
    elif 0 < (n_groups := training.n_tested_groups) < _FEW_GROUPS:
        log.warning(f"The scores rest on only {counted(n_groups, 'group')}, so they are rough.")
    if training.options.is_one_class:
        _check_novelty(training)
    elif training.options.positive is not None:
        _check_events(training, training.options.positive)
    elif training.options.is_classification:
        _check_classes(training)
    elif regression_scores(answers.truth, answers.predicted)["r2"] < _POOR_R2:
        log.warning("The model is hardly better than always answering with the mean.")


def _check_columns(training: TrainingRun) -> None:
    dataset = training.dataset
    columns, dense = dataset.schema.columns, dataset.features.dense
    measured = [column for column in columns if column.is_measured]
    cells = {column.name: values for column, values in zip(measured, dense.T, strict=False)}
    for name, values in cells.items():
        if (share := np.isnan(values).mean()) > _MOSTLY:
            log.warning(f"Column {quoted(name)} is {share:.0%} empty; its median fills the gaps.")
    if training.options.is_one_class:
        return
    # Each training row has exactly one feature of each category column.
    names = [column.name for column in columns if column.kind == "category"]
    if names:
        cells |= zip(names, dataset.features.sparse.indices.reshape(-1, len(names)).T, strict=True)

    n_labels = len(pd.unique(dataset.y))
    for name, values in cells.items():
        codes, distinct = pd.factorize(values, use_na_sentinel=False)
        is_as_fine = len(distinct) == n_labels and n_labels < len(codes) / 3
        is_finer = name in names and len(distinct) <= len(codes) / 10
        if is_as_fine or is_finer or np.array_equal(values, dataset.y):
            labels = np.empty(len(distinct), dataset.y.dtype)
            labels[codes] = dataset.y
            if (labels[codes] == dataset.y).all():
                log.warning(
                    f"Column {quoted(name)} gives the label away. If it will not be known when "
                    f"you predict, train again with --ignore {quoted(name)}."
                )


def _fingerprints(features: Features) -> np.ndarray:
    """Give equal rows equal numbers, and unequal rows almost surely not."""
    hashes = np.zeros(len(features), np.uint64)
    random, blocks = np.random.default_rng(0), (features.sparse, *features.word_counts)
    for values in (*features.dense.T, *(block @ random.random(block.shape[1]) for block in blocks)):
        hashes = hashes * np.uint64(1_000_003) + pd.util.hash_array(values, categorize=False)
    return hashes


def _check_copies(training: TrainingRun) -> None:
    prints = _fingerprints(training.dataset.features)
    splits = (each.split for each in training.rounds)
    copies = sum(int(np.isin(prints[test], prints[train]).sum()) for train, test in splits)
    if copies > _SOME * len(training.tested):
        log.warning(
            f"{copies:,} of the {len(training.tested):,} test rows have the same values as a "
            "training row. If those are one case entered twice, the scores are too hopeful."
        )


def _check_search(training: TrainingRun) -> None:
    tuning = training.tuning
    for grid in tuning.grids:
        if tuning.setting.kernel in grid.kernels:
            for axis, is_top in rising_edges(grid):
                name = ("C", "gamma")[axis]
                log.warning(
                    f"The {'highest' if is_top else 'lowest'} {name} that was tried scored best, "
                    f"so a value beyond it may be better still. --{name} sets one."
                )
    machine, n_rows = training.predictor.estimator, len(training.fitted)
    share, n_classes = (
        len(getattr(machine, "support_", ())) / n_rows,
        len(training.dataset.schema.classes),
    )
    if training.options.is_classification and has_too_many_support_vectors(
        share, n_rows, machine.n_features_in_, n_classes
    ):
        log.warning(
            f"{share:.0%} of the rows are support vectors: the classes overlap heavily, or the "
            "model leans on single rows. Go by the test scores."
        )


def _check_novelty(training: TrainingRun) -> None:
    share, nu = (
        novelty_scores(training.answers.predicted)["outlier_share"],
        training.options.nu or 0,
    )
    if interval(share, training.n_tested_groups or len(training.tested))[0] > 2 * nu:
        log.warning(
            f"{share:.0%} of the test rows count as outliers, where --nu aims at {nu * 100:g}%. "
            "The boundary is drawn tightly around the training rows, or the rows change over time."
        )


def _check_events(training: TrainingRun, positive: int) -> None:
    answers, options = training.answers, training.options
    each, name = (
        class_scores(answers.truth, answers.predicted, 2),
        quoted(training.dataset.schema.classes[positive]),
    )
    n_events, n_alarms = (
        int(each.rows[positive]),
        int(np.count_nonzero(answers.predicted == positive)),
    )
    if n_events < _FEW_EVENTS:
        log.warning(f"Precision and recall rest on only {counted(n_events, 'test row')} of {name}.")
    aims = (
        ("recall", options.min_recall, each.recall[positive], n_events),
        ("precision", options.min_precision, each.precision[positive], n_alarms),
    )
    for measure, aim, found, n_rows in aims:
        if aim and n_rows and interval(found, n_rows)[1] < aim:
            log.warning(f"The test rows give a {measure} of {found:.2f}, clearly short of {aim:g}.")
    n_cases = min(n_alarms, training.n_tested_groups or n_alarms)
    if n_alarms and interval(each.precision[positive], n_cases)[0] <= n_events / len(answers.truth):
        log.warning(f"The rows that the model picks as {name} are not clearly better than chance.")


def _check_classes(training: TrainingRun) -> None:
    answers, classes = training.answers, training.dataset.schema.classes
    each = class_scores(answers.truth, answers.predicted, len(classes))
    accuracy, n_rows = label_scores(answers.truth, answers.predicted)["accuracy"], each.rows.sum()
    commonest, is_balanced = int(each.rows.argmax()), training.options.balanced
    if (
        not is_balanced
        and interval(accuracy, training.n_tested_groups or n_rows)[0]
        <= each.rows[commonest] / n_rows
    ):
        log.warning(
            f"The model is not clearly better than always answering {quoted(classes[commonest])}, "
            f"which is right for {each.rows[commonest] / n_rows:.1%} of the test rows."
        )
    is_minority = (each.rows > 0) & (2 * each.rows < each.rows[commonest])
    if len(missed := np.flatnonzero(is_minority & (each.recall < _POOR_RECALL))):
        worst = min(missed, key=lambda code: (each.recall[code], -each.rows[code]))
        log.warning(
            f"Small classes are often missed: of {counted(int(each.rows[worst]), 'test row')} of "
            f"{quoted(classes[worst])}, {each.recall[worst]:.0%} were found."
            + ("" if is_balanced else " --balanced gives every class the same weight.")
        )
