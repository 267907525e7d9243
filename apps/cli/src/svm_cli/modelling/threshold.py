"""The one decision rule: where a classifier's boundary lies. It is built into the intercepts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics import precision_recall_curve
from svm_kernels.arrays import Floats, Indices
from svm_models import LinearModel

from svm_cli.modelling.intervals import design_effect, wilson
from svm_cli.options import TrainingOptions

_Z = 1.645  # A normal variable stays above minus this in 95 % of cases.


@dataclass(frozen=True)
class Threshold:
    """Class number `positive` is predicted from the score `value` up. `aim` says why, in words.

    Training builds the threshold into the estimator, so only old model files have a value but 0.
    """

    positive: int
    value: float
    aim: str

    def classes(self, scores: Floats) -> Indices:
        """Return the class number for each score."""
        return np.where(scores >= self.value, self.positive, 1 - self.positive)

    def built_into(self, estimator: Any) -> Any:
        """Return a copy whose boundary is at the threshold. Its sigmoid moves back by as much."""
        return _moved(estimator, towards(self.positive, np.array([self.value])))


def _moved(estimator: Any, shifts: Floats) -> Any:
    model = estimator.model_
    slopes, offsets = model.classes.sigmoids.T
    moved = replace(model, intercepts=model.intercepts - shifts)
    sigmoids = np.column_stack([slopes, offsets + shifts * slopes])
    return estimator.with_model(moved.with_sigmoids(sigmoids))


def following_probabilities(estimator: Any) -> Any:
    """Return a copy whose machines each have their boundary where their sigmoid is ½.

    The machines of one class against the rest are compared by value, so they become log-odds.
    """
    model = estimator.model_
    slopes, offsets = model.classes.sigmoids.T
    if isinstance(model, LinearModel) and len(slopes) > 1:
        coef, intercepts = -slopes[:, None] * model.coef, -slopes * model.intercepts - offsets
        sigmoids = np.tile([-1.0, 0.0], (len(slopes), 1))
        log_odds = replace(model, coef=coef, intercepts=intercepts)
        return estimator.with_model(log_odds.with_sigmoids(sigmoids))
    return _moved(estimator, -offsets / slopes)


def towards(positive: int, values: Floats) -> Floats:
    """Turn decision values, which favour the second class, into scores that favour this one."""
    return values if positive else -values


def choose_threshold(
    is_event: NDArray[np.bool_], scores: Floats, cases: Indices, options: TrainingOptions
) -> tuple[Threshold, str]:
    """Choose on held-out scores, by lower 95 % confidence bounds on precision and recall.

    If the aim cannot be met, the threshold comes closest, and the text says what can be.

    >>> is_event, rows = np.arange(200) >= 100, np.arange(200)
    >>> aim = TrainingOptions(positive=1, min_recall=0.9)
    >>> choose_threshold(is_event, rows * 1.0, rows, aim)[0].value
    99.5
    """
    assert options.positive is not None
    precision, recall, cuts = precision_recall_curve(is_event, scores)
    precision, recall = precision[:-1], recall[:-1]  # The last point predicts nothing.
    n_alarms, ranks = (
        len(scores) - np.searchsorted(np.sort(scores), cuts),
        np.searchsorted(cuts, scores),
    )
    # Rows of one case tend to be found or missed together, so they count for less.
    n_events = is_event.sum() / design_effect(ranks[is_event], cases[is_event])
    is_top = scores >= np.quantile(scores, 1 - is_event.mean())
    n_alarms = n_alarms / design_effect(is_event[is_top], cases[is_top])
    precision, recall = wilson(precision, n_alarms, _Z)[0], wilson(recall, n_events, _Z)[0]

    aim, shortfall = "the best F1", ""
    merit = precision * recall / (precision + recall).clip(1e-300)
    for name, least, bound, other in (
        ("recall", options.min_recall, recall, precision),
        ("precision", options.min_precision, precision, recall),
    ):
        if least is not None:
            aim, best = f"a {name} of {least:g} or more", bound.max()
            merit = np.where(bound >= min(least, best), other + 1e-9 * bound, -1)
            if best < least:
                shortfall = (
                    f"No threshold can be trusted to give {aim}. With {is_event.sum():,} held-out "
                    f"rows of the class, the best that can is --min-{name} "
                    f"{np.floor(1000 * best) / 1000:g}."
                )
    at = int(merit.argmax())
    return Threshold(options.positive, float(cuts[at] + cuts[max(at - 1, 0)]) / 2, aim), shortfall
