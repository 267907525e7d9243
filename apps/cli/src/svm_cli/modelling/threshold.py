"""The one decision rule: where a classifier's boundary lies. It is built into the intercepts."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import betaincinv
from sklearn.metrics import precision_recall_curve
from svm_kernels.arrays import Floats, Indices
from svm_models import LinearModel

from svm_cli.modelling.intervals import design_effect
from svm_cli.options import TrainingOptions

# The chance of missing an aim. The search has chosen a machine that is lucky on the held-out rows,
# so the risk is kept lower where they allow it.
_MOST_RISK, _PREFERRED_RISK = 0.05, 0.01


@dataclass(frozen=True)
class Threshold:
    """Class number `positive` is predicted from the score `value` up. `aim` says why, in words.

    It is built into the estimator. Scores are measured from it, except in files of version 2.
    """

    positive: int
    value: float
    aim: str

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


def _lower_bound(share: Floats, n_rows: Any, risk: float) -> Floats:
    """Return Clopper and Pearson's bound, which a true share is below with this `risk`."""
    bounds: Floats = betaincinv(share * n_rows, (1 - share) * n_rows + 1, risk)
    return np.nan_to_num(bounds)


def choose_threshold(
    is_event: NDArray[np.bool_], scores: Floats, cases: Indices, options: TrainingOptions
) -> tuple[Threshold, str]:
    """Choose on held-out scores, by lower confidence bounds on precision and recall.

    If the aim cannot be met, the threshold comes closest, and the text says what can be.

    >>> is_event, rows = np.arange(200) >= 100, np.arange(200)
    >>> aim = TrainingOptions(positive=1, min_recall=0.9)
    >>> choose_threshold(is_event, rows * 1.0, rows, aim)[0].value
    99.5
    """
    assert options.positive is not None
    precision, recall, cuts = precision_recall_curve(is_event, scores)
    precision, recall = precision[:-1], recall[:-1]  # The last point predicts nothing.
    n_alarms = len(scores) - np.searchsorted(np.sort(scores), cuts)
    # Rows of one case tend to be found or missed together, so they count for less.
    ranks = np.searchsorted(cuts, scores[is_event])
    n_events = is_event.sum() / design_effect(ranks, cases[is_event])
    is_top = scores >= np.quantile(scores, 1 - is_event.mean())
    n_alarms = n_alarms / design_effect(is_event[is_top], cases[is_top])
    sure_precision = _lower_bound(precision, n_alarms, _PREFERRED_RISK)
    sure_recall = _lower_bound(recall, n_events, _PREFERRED_RISK)

    aim, shortfall = "the best F1", ""
    merit = sure_precision * sure_recall / (sure_precision + sure_recall).clip(1e-300)
    for name, least, found, bound, other in (
        ("recall", options.min_recall, (recall, n_events), sure_recall, sure_precision),
        ("precision", options.min_precision, (precision, n_alarms), sure_precision, sure_recall),
    ):
        if least is not None:
            aim, best = f"a {name} of {least:g} or more", _lower_bound(*found, _MOST_RISK).max()
            merit = np.where(bound >= min(least, bound.max()), other + 1e-9 * bound, -1)
            if best < least:
                shortfall = (
                    f"No threshold can be trusted to give {aim}. With {is_event.sum():,} held-out "
                    f"rows of the class, the best that can is --min-{name} "
                    f"{np.floor(1000 * best) / 1000:g}."
                )
    at = int(merit.argmax())
    return Threshold(options.positive, float(cuts[at] + cuts[max(at - 1, 0)]) / 2, aim), shortfall
