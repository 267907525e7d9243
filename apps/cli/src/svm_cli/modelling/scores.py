"""The measures of a model's answers, shared by the search, the report and `svm evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn import metrics
from svm_calibration import brier_score, log_loss
from svm_kernels.arrays import Floats, Indices

from svm_cli.options import TrainingOptions

TITLES = {
    "accuracy": "Accuracy",
    "balanced_accuracy": "Balanced accuracy",
    "f1": "Macro F1",
    "auc": "ROC AUC",
    "precision": "Precision",
    "recall": "Recall",
    "average_precision": "Average precision",
    "outlier_share": "Share of outliers",
    "log_loss": "Log loss",
    "brier_score": "Brier score",
    "r2": "R²",
    "rmse": "RMSE",
    "mae": "MAE",
}
ERRORS = ("rmse", "mae")  # The search maximises, so it sees these negated.
RANKINGS = ("auc", "average_precision")  # These judge decision values, and not labels.
SHARES = ("accuracy", "outlier_share")  # These are shares of all rows.


@dataclass(frozen=True)
class Predictions:
    """The truth beside a model's predictions, as class numbers or as targets.

    `scores` are the decision values of a one-class or a two-class model. They favour the class
    `positive`, if the model looks for one.
    """

    truth: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: Floats | None = None
    scores: Floats | None = None
    positive: int | None = None

    def __getitem__(self, rows: Any) -> "Predictions":
        arrays = {name: own for name, own in vars(self).items() if isinstance(own, np.ndarray)}
        taken: dict[str, Any] = {name: values[rows] for name, values in arrays.items()}
        return replace(self, **taken)

    @classmethod
    def joined(cls, parts: Sequence["Predictions"]) -> "Predictions":
        """Put the rows of several parts together."""
        names = [name for name, value in vars(parts[0]).items() if isinstance(value, np.ndarray)]
        arrays: dict[str, Any] = {n: np.concatenate([getattr(p, n) for p in parts]) for n in names}
        return replace(parts[0], **arrays)


@dataclass(frozen=True)
class ClassScores:
    """For each class; a ratio with nothing to count is 0."""

    rows: Indices
    precision: Floats
    recall: Floats
    f1: Floats


def class_scores(
    truth: Indices, predicted: Indices, n_classes: int, counts: Any = None
) -> ClassScores:
    """Score every class. Each pair of a truth and a prediction may stand for `counts` rows.

    >>> class_scores(np.array([0, 0, 1]), np.array([0, 1, 1]), 2).recall
    array([0.5, 1. ])
    """
    precision, recall, f1, rows = metrics.precision_recall_fscore_support(
        truth,
        predicted,
        labels=range(n_classes),
        average=None,
        zero_division=0,
        sample_weight=counts,
    )
    return ClassScores(rows.astype(np.int64), precision, recall, f1)


def label_scores(truth: Indices, predicted: Indices) -> dict[str, float]:
    """Return accuracy, and the mean recall and F1 of the classes that occur in the truth.

    The search calls this and the functions below for every fit, where the input checks of
    sklearn.metrics would cost more than a small fit does.
    """
    classes, rows = np.unique(truth, return_counts=True)
    claimed = np.bincount(predicted, minlength=classes[-1] + 1)[classes]
    right = np.bincount(truth[truth == predicted], minlength=classes[-1] + 1)[classes]
    return {
        "accuracy": float(np.mean(truth == predicted)),
        "balanced_accuracy": float(np.mean(right / rows)),
        "f1": float(np.mean(2 * right / (rows + claimed))),
    }


def auc(truth: Indices, scores: Floats) -> float | None:
    """Return the mean ROC AUC of each class against the rest; None if only one class occurs."""
    areas = []
    for code, values in enumerate(scores.T):
        own, others = values[truth == code], np.sort(values[truth != code])
        if len(own) and len(others):
            beaten = np.searchsorted(others, own) + np.searchsorted(others, own, side="right")
            areas.append(beaten.mean() / (2 * len(others)))
    return float(np.mean(areas)) if areas else None


def average_precision(is_positive: NDArray[np.bool_], scores: Floats) -> float | None:
    """Return the area under the precision-recall curve; None if no row is positive."""
    if not is_positive.any():
        return None
    own, every = np.sort(-scores[is_positive]), np.sort(-scores)
    return float(np.mean(np.searchsorted(own, own, "right") / np.searchsorted(every, own, "right")))


def novelty_scores(predicted: Indices) -> dict[str, float]:
    """Return the share of the rows that a one-class model calls outliers, its class 0."""
    return {"outlier_share": float(np.mean(predicted == 0))}


def regression_scores(truth: Floats, predicted: Floats) -> dict[str, float]:
    """Return R², RMSE and MAE. R² is 0 for a truth that does not vary."""
    squared, variance = float(np.mean((truth - predicted) ** 2)), float(truth.var())
    return {
        "r2": 1 - squared / variance if variance else 0.0,
        "rmse": math.sqrt(squared),
        "mae": float(np.mean(np.abs(truth - predicted))),
    }


def search_score(truth: NDArray[Any], answers: NDArray[Any], options: TrainingOptions) -> float:
    """Return the chosen metric, with the sign that makes higher better.

    `answers` are predictions; or for the `RANKINGS`, a column of scores for each class.
    """
    metric = options.metric
    if options.is_regression:
        return regression_scores(truth, answers)[metric] * (-1 if metric in ERRORS else 1)
    if metric == "average_precision":
        return average_precision(truth == options.positive, answers[:, options.positive]) or 0.0
    if metric == "auc":
        area = auc(truth, answers)
        return 0.5 if area is None else area
    return label_scores(truth, answers)[metric]


def all_scores(answers: Predictions, is_regression: bool) -> dict[str, float]:
    """Return every measure that applies."""
    truth, table = answers.truth, answers.probabilities
    if is_regression:
        return regression_scores(truth, answers.predicted)
    scores = label_scores(truth, answers.predicted)
    if answers.scores is not None and answers.positive is not None:
        each = class_scores(truth, answers.predicted, 2)
        if (area := average_precision(truth == answers.positive, answers.scores)) is not None:
            found = each.precision[answers.positive], each.recall[answers.positive]
            scores = {
                "precision": float(found[0]),
                "recall": float(found[1]),
                "average_precision": area,
            } | scores
    elif table is None and answers.scores is not None and len(np.unique(truth)) == 2:
        scores["auc"] = float(metrics.roc_auc_score(truth, answers.scores))
    if table is not None and truth.max() < table.shape[1]:
        if (area := auc(truth, table)) is not None:
            scores["auc"] = area
        scores |= {"log_loss": log_loss(truth, table), "brier_score": brier_score(truth, table)}
    return scores


def confusion_matrix(answers: Predictions, n_classes: int) -> list[list[int]]:
    """Count the rows of each true class by their predicted class."""
    labels = range(n_classes + 1)  # With a single label, it would warn.
    counts = metrics.confusion_matrix(answers.truth, answers.predicted, labels=labels)
    return list(counts[:n_classes, :n_classes].tolist())


def class_details(classes: Sequence[str], confusion: Sequence[Sequence[int]]) -> dict[str, Any]:
    """Return the keys `classes` and `confusion` of the JSON scores."""
    counts = np.array(confusion)
    truth, predicted = np.indices(counts.shape).reshape(2, -1)
    each = vars(class_scores(truth, predicted, len(classes), counts.ravel()))
    lines = [
        {"class": name, **{key: values[code].item() for key, values in each.items()}}
        for code, name in enumerate(classes)
    ]
    return {"classes": lines, "confusion": counts.tolist()}
