"""Platt scaling: P(positive | f) = 1 / (1 + exp(A·f + B)).

A and B minimise the cross-entropy against smoothed targets, (N₊ + 1) / (N₊ + 2) for positives and
1 / (N₋ + 2) for negatives, which keeps them finite on separable scores (Platt 1999). Fit it on
scores of rows that the classifier has not seen.
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from svm_calibration.outcomes import Floats, as_outcomes, as_weights
from svm_calibration.platt.newton import SigmoidProblems, best_sigmoids, sigmoid

_ROWS_PER_BATCH = 32_768  # so that a batch's arrays stay in the CPU's cache


class NoSignalWarning(UserWarning):
    """The scores do not rise with the outcome, so the probabilities are almost constant."""


@dataclass(frozen=True)
class Platt:
    """A fitted sigmoid, with `slope` A and `offset` B. The slope is always negative."""

    slope: float
    offset: float

    def probability(self, scores: ArrayLike) -> Floats:
        """Return P(positive) for each score."""
        return sigmoid(self.slope * np.asarray(scores, dtype=np.float64) + self.offset)


def fit_platt(y: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Platt:
    """Fit the sigmoid to outcomes (boolean, 0/1 or ±1) and their scores.

    A row of weight k counts as k rows, but weights that are below 1 on average only say how the
    rows compare. Warns with `NoSignalWarning` if the best slope would have made the probability
    fall as the score rises.

    >>> platt = fit_platt([-1, 1], [-1.0, 1.0])
    >>> platt.probability([-1.0, 0.0, 1.0]).round(4)
    array([0.3333, 0.5   , 0.6667])
    """
    if weights is not None:
        weights = as_weights(weights, np.size(scores))
        weights = weights / min(1.0, weights[weights > 0].mean())
    ((slope, offset),) = fit_platts(y, scores, weights, [0, np.size(scores)]).tolist()
    return Platt(slope, offset)


def fit_platts(
    y: ArrayLike,
    scores: ArrayLike,
    weights: ArrayLike | None,
    starts: ArrayLike,
    each: Callable[[Callable[[int], Floats], range], Iterable[Floats]] = map,
) -> Floats:
    """Return A and B for many problems at once: one-vs-one has hundreds.

    Problem m has the rows from `starts[m]` to `starts[m + 1]`. `each` may be a parallel `map`.
    """
    positive, values = as_outcomes(y, scores)
    weights, starts = as_weights(weights, len(values)), np.asarray(starts)
    firsts = np.unique(starts[:-1] // _ROWS_PER_BATCH, return_index=True)[1]
    ends = np.append(firsts[1:], len(starts) - 1)

    def fit_batch(batch: int) -> Floats:
        own = starts[firsts[batch] : ends[batch] + 1]
        rows = slice(own[0], own[-1])
        problems = SigmoidProblems(positive[rows], values[rows], weights[rows], own - own[0])
        return best_sigmoids(problems)

    fitted = np.concatenate(list(each(fit_batch, range(len(firsts)))))
    if n_flat := np.count_nonzero(fitted[:, 2]):
        which = f" for {n_flat} of the {len(fitted)} machines" if len(fitted) > 1 else ""
        warnings.warn(
            f"The held-out scores show no signal{which}: they do not rise with the label, so the "
            "probabilities stay near the class shares. More rows or other settings may help.",
            NoSignalWarning,
            stacklevel=3,
        )
    return fitted[:, :2].copy()
