"""The decision value from which a rare class is predicted."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from sklearn.metrics import precision_recall_curve
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import log
from svm_cli.options import TrainingOptions


@dataclass(frozen=True)
class Threshold:
    """Class number `positive` is predicted from the score `value` up. `aim` says why, in words."""

    positive: int
    value: float
    aim: str

    def classes(self, scores: Floats) -> Indices:
        """Return the class number for each score."""
        return np.where(scores >= self.value, self.positive, 1 - self.positive)

    def built_into(self, estimator: Any) -> Any:
        """Return a copy whose boundary is at the threshold. Its sigmoid moves back by as much."""
        shift, model = self.value if self.positive else -self.value, estimator.model_
        slope, offset = model.classes.sigmoids[0]
        moved = replace(model, intercepts=model.intercepts - shift)
        return estimator.with_model(
            moved.with_sigmoids(np.array([[slope, offset + shift * slope]]))
        )


def towards(positive: int, values: Floats) -> Floats:
    """Turn decision values, which favour the second class, into scores that favour this one."""
    return values if positive else -values


def choose_threshold(
    y: Indices, values: Floats, positive: int, options: TrainingOptions
) -> Threshold:
    """Choose on out-of-fold decision values, which are NaN for rows that were never held out.

    >>> y, values = np.array([0, 1, 0, 0, 1, 1]), np.arange(6.0)
    >>> choose_threshold(y, values, 1, TrainingOptions(min_recall=0.9)).value
    0.5
    >>> choose_threshold(y, values, 1, TrainingOptions(min_precision=0.9)).value
    3.5
    """
    is_known = ~np.isnan(values)
    precision, recall, cuts = precision_recall_curve(
        y[is_known] == positive, towards(positive, values[is_known])
    )
    precision, recall = precision[:-1], recall[:-1]  # The last point predicts nothing.
    if options.min_recall is not None:
        aim = f"a recall of {options.min_recall:g} or more"
        merit = np.where(recall >= options.min_recall, precision, -1)
    elif options.min_precision is not None:
        aim = f"a precision of {options.min_precision:g} or more"
        merit = np.where(
            precision >= options.min_precision, 1 + recall + precision * 1e-9, precision
        )
        if precision.max() < options.min_precision:
            log.warning(f"No threshold gives {aim}, so the most precise one is used.")
    else:
        aim, merit = "the best F1", precision * recall / (precision + recall).clip(1e-300)
    best = int(merit.argmax())
    return Threshold(positive, float(cuts[best] + cuts[max(best - 1, 0)]) / 2, aim)
