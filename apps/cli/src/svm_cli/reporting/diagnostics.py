"""Warn, in plain words, of what makes a model or its score doubtful."""

import numpy as np

from svm_cli.messages import counted, log, quoted
from svm_cli.modelling.intervals import Scored
from svm_cli.modelling.scores import ERRORS, TITLES, class_scores, confusion_matrix
from svm_cli.modelling.training import TrainingRun
from svm_cli.reading.dataset import measurement_names

_MOSTLY, _POOR_RECALL = 0.5, 0.5
_FEW_ROWS, _FEW_GROUPS, _FEW_EVENTS = 50, 10, 20


def diagnose(training: TrainingRun) -> None:
    """Log every warning that applies."""
    dataset, options = training.dataset, training.options
    names = measurement_names(dataset.schema, dataset.indices)
    for name, values in zip(names, dataset.features.dense.T, strict=False):
        if (share := np.isnan(values).mean()) > _MOSTLY:
            log.warning(f"Column {quoted(name)} is {share:.0%} empty; its median fills the gaps.")
    if (n_rows := len(training.tested)) < _FEW_ROWS:
        log.warning(f"The scores rest on only {n_rows} rows, so they are rough.")
    elif 0 < (n_groups := training.n_tested_groups) < _FEW_GROUPS:
        log.warning(f"The scores rest on only {counted(n_groups, 'group')}, so they are rough.")
    if options.is_one_class:
        return
    if comparison(training.score, training.baselines[0], options.metric) != "better than":
        log.warning(
            f"By {TITLES[options.metric]}, the model is not clearly better than always answering "
            "the same."
        )
    if options.positive is not None:
        _check_events(training, options.positive)
    elif options.is_classification:
        _check_small_classes(training)


def comparison(model: Scored, other: Scored, name: str) -> str:
    """Say how a model compares with another, by whether its interval holds that one's score."""
    low, high = model.intervals.get(name, (-np.inf, np.inf))
    score = other.scores.get(name, low)
    if low <= score <= high:
        return "not clearly different from"
    return "better than" if (score > high if name in ERRORS else score < low) else "worse than"


def _check_events(training: TrainingRun, positive: int) -> None:
    options, score = training.options, training.score
    if (n_events := int(np.count_nonzero(training.answers.truth == positive))) < _FEW_EVENTS:
        name = quoted(training.dataset.schema.classes[positive])
        log.warning(f"Precision and recall rest on only {counted(n_events, 'test row')} of {name}.")
    for name, aim in ("recall", options.min_recall), ("precision", options.min_precision):
        if aim and name in score.intervals and score.intervals[name][1] < aim:
            found = score.scores[name]
            log.warning(f"The test rows give a {name} of {found:.2f}, clearly short of {aim:g}.")


def _check_small_classes(training: TrainingRun) -> None:
    classes = training.dataset.schema.classes
    lines = class_scores(classes, confusion_matrix(training.answers, len(classes)))
    largest = max(each["rows"] for each in lines)
    small = [each for each in lines if 0 < 2 * each["rows"] < largest]
    worst = min(small, key=lambda each: (each["recall"], -each["rows"]), default=None)
    if worst and worst["recall"] < _POOR_RECALL:
        advice = " --balanced gives every class the same weight."
        log.warning(
            f"Small classes are often missed: of {counted(worst['rows'], 'test row')} of "
            f"{quoted(worst['class'])}, {worst['recall']:.0%} were found."
            + ("" if training.tuning.setting.is_balanced else advice)
        )
