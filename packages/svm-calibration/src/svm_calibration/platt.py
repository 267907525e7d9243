"""Platt scaling: P(positive | f) = 1 / (1 + exp(A·f + B)).

A and B minimise the cross-entropy against smoothed targets, (N₊ + 1) / (N₊ + 2) for positives and
1 / (N₋ + 2) for negatives, which keeps them finite on separable scores (Platt 1999). The method is
Newton's with backtracking (Lin, Lin and Weng 2007). Fit it on scores of rows that the classifier
has not seen.
"""

import warnings
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svm_calibration.outcomes import Floats, as_outcomes, as_weights

_MAX_ITERATIONS = 100
_MAX_HALVINGS = 40
_LARGEST_EXPONENT = 700.0
_ROWS_PER_BATCH = 32_768  # so that a batch's arrays stay in the CPU's cache
# The flattest slope allowed, per deviation of the scores. It is not 0, so that the probabilities
# still rank rows as the scores do.
_FLATTEST = -1e-3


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


def sigmoid(exponents: Floats) -> Floats:
    """Return 1 / (1 + exp(z)), without overflow."""
    return 1.0 / (1.0 + np.exp(np.minimum(exponents, _LARGEST_EXPONENT)))


def fit_platt(y: ArrayLike, scores: ArrayLike, weights: ArrayLike | None = None) -> Platt:
    """Fit the sigmoid to outcomes (boolean, 0/1 or ±1) and their scores.

    A row of weight k counts as k rows. Warns with `NoSignalWarning` if the best slope would have
    made the probability fall as the score rises.

    >>> platt = fit_platt([-1, 1], [-1.0, 1.0])
    >>> platt.probability([-1.0, 0.0, 1.0]).round(4)
    array([0.3333, 0.5   , 0.6667])
    """
    return Platt(*fit_platts(y, scores, weights, [0, np.size(scores)])[0].tolist())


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
        return _fit(_Rows(positive[rows], values[rows], weights[rows], own - own[0]))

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


class _Rows:
    """Problems end to end, each with standardised scores and weights that sum to 1."""

    def __init__(
        self, positive: NDArray[np.bool_], scores: Floats, weights: Floats, starts: NDArray[Any]
    ) -> None:
        self._lengths, self._starts, self._weights = np.diff(starts), starts[:-1], weights
        positives, negatives = self.total(positive), self.total(~positive)
        high, low = (positives + 1) / (positives + 2), 1 / (negatives + 2)
        self.targets = self.spread(high) * positive + self.spread(low) * ~positive
        self._weights = self._weights / self.spread(positives + negatives)

        # Dividing by the largest score first keeps the squares in range.
        scores = scores * (self._weights > 0)
        unit = np.maximum(np.maximum.reduceat(np.abs(scores), self._starts), 1e-300)
        scores = scores / self.spread(unit)
        mean = self.total(scores)
        scores -= self.spread(mean)
        deviation = np.sqrt(self.total(scores**2))
        varies = deviation > 1e-14
        self.scores = scores * self.spread(varies / np.maximum(deviation, 1e-14))
        self.mean, self.deviation = mean * unit, np.where(varies, deviation * unit, 1.0)

    def total(self, values: ArrayLike) -> Floats:
        """Each problem's weighted sum."""
        return np.add.reduceat(self._weights * np.asarray(values), self._starts)

    def spread(self, values: Floats) -> Floats:
        """Repeat each problem's value over its rows."""
        return np.repeat(values, self._lengths)

    def loss(self, slope: Floats, offset: Floats) -> tuple[Floats, Floats]:
        """Each problem's cross-entropy, and each row's probability."""
        z = self.spread(slope) * self.scores + self.spread(offset)
        probabilities = sigmoid(z)
        losses = self.targets * z - np.minimum(z, _LARGEST_EXPONENT) - np.log(probabilities)
        return self.total(losses), probabilities


def _fit(rows: _Rows) -> Floats:
    """Return each problem's A and B, and whether it has no signal."""
    positives, negatives = rows.total(rows.targets), rows.total(1 - rows.targets)
    covariance, prior = rows.total(rows.targets * rows.scores), np.log(negatives / positives)
    # The guess treats the classes as two bells. It halves Newton's steps on well-separated scores.
    distance = covariance / (positives * negatives)
    guess = -distance / np.sqrt(np.maximum(1 - distance * covariance, 0.05))
    slope, offset = _minimise(rows, guess, prior - guess * distance * (0.5 - positives))
    # The loss is convex, so its derivative at a flat slope says on which side the best slope lies.
    flat = (covariance <= 1e-12) | (slope > _FLATTEST)
    slope, offset = np.where(flat, _FLATTEST, slope) / rows.deviation, np.where(flat, prior, offset)
    return np.column_stack([slope, offset - slope * rows.mean, flat])


def _minimise(rows: _Rows, slope: Floats, offset: Floats) -> tuple[Floats, Floats]:
    loss, probabilities = rows.loss(slope, offset)
    for _ in range(_MAX_ITERATIONS):
        residuals, curvatures = rows.targets - probabilities, probabilities * (1 - probabilities)
        by_slope, by_offset = rows.total(residuals * rows.scores), rows.total(residuals)
        mixed = curvatures * rows.scores
        aa, ab = rows.total(mixed * rows.scores) + 1e-14, rows.total(mixed)
        bb = rows.total(curvatures) + 1e-14
        determinant = np.maximum(aa * bb - ab * ab, 1e-30)
        slope_step = (ab * by_offset - bb * by_slope) / determinant
        offset_step = (ab * by_slope - aa * by_offset) / determinant
        promised = -(by_slope * slope_step + by_offset * offset_step)
        if promised.max() < 1e-13:
            return slope + slope_step, offset + offset_step

        length = np.ones(len(slope))
        for _ in range(_MAX_HALVINGS):
            trial = slope + length * slope_step, offset + length * offset_step
            new_loss, probabilities = rows.loss(*trial)
            too_long = new_loss > loss - 1e-4 * length * promised + 1e-14
            if not too_long.any():
                break
            length[too_long] /= 2
        (slope, offset), loss = trial, new_loss
    return slope, offset
