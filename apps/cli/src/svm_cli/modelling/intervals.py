"""How far a score, or a prediction, may be from what new rows will give."""

from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.special import stdtrit
from svm_kernels.arrays import Floats, Indices

from svm_cli.modelling.scores import Predictions, all_scores

Intervals = dict[str, tuple[float, float]]
_N_BLOCKS, _N_PERIODS = 20, 5
_LOSSES = ("rmse", "mae", "log_loss", "brier_score")
_MOST_QUANTILES = 999


@dataclass(frozen=True)
class Scored:
    """The test scores of a way to answer, each with its 95 % interval."""

    title: str
    scores: dict[str, float]
    intervals: Intervals


def _wilson(share: Any, n_cases: Any, z: float) -> tuple[Any, Any]:
    """Return Wilson's bounds on a share, at z standard errors.

    >>> np.round(_wilson(0.9, 100, 1.96), 3)
    array([0.826, 0.945])
    """
    pull = z**2 / n_cases
    middle, half = share + pull / 2, np.sqrt(pull * share * (1 - share) + pull**2 / 4)
    return (middle - half) / (1 + pull), (middle + half) / (1 + pull)


def design_effect(values: NDArray[Any], cases: Indices) -> float:
    """Return how many rows are worth one independent row, for the mean of these values."""
    deviations = values - values.mean()
    together, apart = np.sum(np.bincount(cases, deviations) ** 2), np.sum(deviations**2)
    return max(1.0, float(together / apart)) if apart else 1.0


def periods_of(times: Floats, n_periods: int) -> Indices:
    """Number equal runs of rows in the order of time."""
    return np.argsort(np.argsort(times, kind="stable")) * n_periods // len(times)


def scored(
    title: str,
    answers: Predictions,
    cases: Indices | None = None,
    times: Floats | None = None,
    widening: float = 1.0,
) -> Scored:
    """Return every score with its interval, by a jackknife over blocks of whole cases.

    With `times` the interval is for a later period. That has its own luck, and may drift by as much
    as the parts of this one do. `widening` multiplies the variance.
    """
    cases = np.arange(len(answers.truth)) if cases is None else np.unique_inverse(cases)[1]
    if (n_cases := int(cases.max()) + 1) < 2:
        return Scored(title, all_scores(answers), {})
    n_blocks, scores = min(n_cases, _N_BLOCKS), all_scores(answers)
    blocks = np.random.default_rng(0).permutation(n_cases)[cases] % n_blocks
    variances = _jackknife(answers, blocks)
    if times is not None:
        for name, variance in _jackknife(answers, periods_of(times, _N_PERIODS)).items():
            by_chance = variances.setdefault(name, 0.0)
            variances[name] += by_chance + (_N_PERIODS + 1) * max(0.0, variance - by_chance)
    t, intervals = float(stdtrit(n_blocks - 1, 0.975)), {}
    for name, score in scores.items():
        variance = widening * variances.get(name, 0.0)
        if name in _LOSSES or name == "r2":  # These are skewed, and their logarithms much less.
            loss = 1 - score if name == "r2" else score
            factor = np.exp(min(t * np.sqrt(variance) / (loss or 1.0), 10))
            low, high = loss / factor, loss * factor
            low, high = (1 - high, 1 - low) if name == "r2" else (low, high)
        elif 0 < score < 1:
            low, high = _wilson(score, score * (1 - score) / (variance or 1e-300), t)
        else:  # A perfect score does not vary, and is as sure as its cases are many.
            classes, counts = np.unique(answers.truth, return_counts=True)
            n_rarest = len(np.unique(cases[answers.truth == classes[counts.argmin()]]))
            low, high = _wilson(score, n_cases if name == "accuracy" else n_rarest, t)
        intervals[name] = float(min(low, score)), float(max(high, score))
    return Scored(title, scores, intervals)


def _jackknife(answers: Predictions, blocks: Indices) -> dict[str, float]:
    """Estimate each score's variance from its values with one block left out."""
    found: dict[str, list[float]] = {}
    for block in np.unique(blocks):
        for name, score in all_scores(answers[blocks != block]).items():
            found.setdefault(name, []).append(score)
    return {name: float((len(own) - 1) * np.var(own)) for name, own in found.items()}


def error_quantiles(errors: Floats, times: Floats | None) -> Floats:
    """Return n values that cut the error of a new row into n + 1 equally likely ranges.

    With `times`, the next period may drift either way, and once more by as much as this one's
    parts have: by the root mean square of their mean errors, less what chance gives.
    """
    n = min(len(errors) * (1 if times is None else 2), _MOST_QUANTILES)
    if times is not None:
        periods = np.unique_inverse(periods_of(times, _N_PERIODS))[1]
        means = np.bincount(periods, errors) / np.bincount(periods)
        by_chance = np.var(errors - means[periods]) * len(means) / len(errors)
        drift = np.sqrt(max(0.0, np.mean(means**2) - by_chance))
        errors = np.concatenate([errors + drift, errors - drift, drift - errors, -drift - errors])
    return np.quantile(errors, np.arange(1, n + 1) / (n + 1), method="weibull")
