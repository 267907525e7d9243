"""Warn, in plain words, of what makes a model or its score doubtful."""

import numpy as np
from svm_selection.grid import has_too_many_support_vectors

from svm_cli.messages import counted, log, quoted
from svm_cli.modelling.scores import (
    class_scores,
    interval,
    label_scores,
    novelty_scores,
    regression_scores,
)
from svm_cli.modelling.training import TrainingRun

_MOSTLY, _SOME = 0.5, 0.05
_POOR_RECALL, _POOR_R2 = 0.5, 0.1
_FEW_ROWS, _FEW_GROUPS, _FEW_EVENTS = 50, 10, 20


def diagnose(training: TrainingRun) -> None:
    """Log every warning that applies."""
    _check_columns(training)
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


def _check_search(training: TrainingRun) -> None:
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
