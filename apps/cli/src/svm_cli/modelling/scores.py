"""The measures of a model's answers, shared by the search, the report and `svm evaluate`."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_calibration import brier_score, log_loss
from svm_kernels.arrays import Floats, Indices

from svm_cli.modelling.estimators import TargetScale
from svm_cli.options import TrainingOptions

Confusion = tuple[tuple[int, ...], ...]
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
# A machine whose values stay far inside its margins may rank well, but its intercept changes so
# much from fit to fit that no threshold carries over. It loses up to this much of its score.
_NARROW_PENALTY = 0.02


@dataclass(frozen=True)
class Predictions:
    """The truth beside a model's predictions, as class numbers or as targets.

    `scores` are the decision values of a one-class or a two-class model. They favour the class
    `positive`, if the model looks for one. A one-class model's truth is −1 if it is unknown.
    """

    truth: NDArray[Any]
    predicted: NDArray[Any]
    probabilities: Floats | None = None
    scores: Floats | None = None
    positive: int | None = None
    is_novelty: bool = False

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


def average_precision(is_positive: NDArray[np.bool_], scores: Floats) -> float:
    """Return the area under the precision-recall curve; 0 if no row is positive."""
    if not is_positive.any():
        return 0.0
    own, every = np.sort(-scores[is_positive]), np.sort(-scores)
    return float(np.mean(np.searchsorted(own, own, "right") / np.searchsorted(every, own, "right")))


def regression_scores(truth: Floats, predicted: Floats, variance: float = 0.0) -> dict[str, float]:
    """Return R², RMSE and MAE. If the truth does not vary, R² is against `variance`, or else 0."""
    squared = float(np.mean((truth - predicted) ** 2))
    variance = float(truth.var()) if np.ptp(truth) else variance
    return {
        "r2": 1 - squared / variance if variance else 0.0,
        "rmse": math.sqrt(squared),
        "mae": float(np.mean(np.abs(truth - predicted))),
    }


def search_score(
    targets: TargetScale, variance: float, options: TrainingOptions, truth: Any, answers: Any
) -> float:
    """Return the chosen metric, so that higher is better. The `RANKINGS` take decision values."""
    metric, positive, penalty = options.metric, options.positive, 0.0
    if options.is_regression:
        scores = regression_scores(targets.restored(truth), targets.restored(answers), variance)
        return -scores[metric] if metric in ERRORS else scores[metric]
    if metric not in RANKINGS:
        return label_scores(truth, answers)[metric]
    if answers.ndim == 1:
        penalty = _NARROW_PENALTY * max(0.0, 1 - float(np.ptp(answers)))
        answers = np.column_stack([-answers, answers])
    if metric == "average_precision":
        return average_precision(truth == positive, answers[:, positive]) - penalty
    area = auc(truth, answers)
    return (0.5 if area is None else area) - penalty


def all_scores(answers: Predictions) -> dict[str, float]:
    """Return every measure that applies."""
    truth, predicted, table = answers.truth, answers.predicted, answers.probabilities
    if predicted.dtype.kind == "f":
        return regression_scores(truth, predicted)
    scores = {}
    if answers.is_novelty:  # Its class 0 is the outliers.
        scores["outlier_share"] = float(np.mean(predicted == 0))
    if truth.min() < 0:
        return scores
    if answers.scores is not None and (is_event := truth == answers.positive).any():
        is_alarm = predicted == answers.positive
        scores["precision"] = float(is_event[is_alarm].sum() / max(1, is_alarm.sum()))
        scores["recall"] = float(is_alarm[is_event].mean())
        scores["average_precision"] = average_precision(is_event, answers.scores)
    scores |= label_scores(truth, predicted)
    if answers.is_novelty and answers.scores is not None:
        table = np.column_stack([-answers.scores, answers.scores])
    if table is not None and truth.max() < table.shape[1]:
        if (area := auc(truth, table)) is not None:
            scores["auc"] = area
        if not answers.is_novelty:
            scores |= {"log_loss": log_loss(truth, table), "brier_score": brier_score(truth, table)}
    return scores


def confusion_matrix(answers: Predictions, n_classes: int) -> Confusion:
    """Count the rows of each true class by their predicted class."""
    counts = np.zeros((n_classes, n_classes), np.int64)
    np.add.at(counts, (answers.truth, answers.predicted), 1)
    return tuple(map(tuple, counts.tolist()))


def class_scores(classes: Sequence[str], confusion: Confusion) -> list[dict[str, Any]]:
    """Score each class. A ratio with nothing to count is 0.

    >>> class_scores(["a", "b"], ((1, 3), (0, 2)))[0]
    {'class': 'a', 'rows': 4, 'precision': 1.0, 'recall': 0.25, 'f1': 0.4}
    """
    lines = []
    for code, (name, counts) in enumerate(zip(classes, confusion, strict=False)):
        right, rows, claimed = counts[code], sum(counts), sum(each[code] for each in confusion)
        ratios = {"precision": right / (claimed or 1), "recall": right / (rows or 1)}
        ratios["f1"] = 2 * right / (rows + claimed or 1)
        lines.append({"class": name, "rows": rows, **ratios})
    return lines
