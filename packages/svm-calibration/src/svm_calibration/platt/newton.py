"""Newton's method with backtracking (Lin, Lin and Weng 2007), for many sigmoids at once."""

from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

from svm_calibration.outcomes import Floats

_MAX_ITERATIONS, _MAX_HALVINGS = 100, 40
_LARGEST_EXPONENT = 700.0
_ROUNDING = 1e-14  # of sums whose terms are about 1
_SUFFICIENT_DECREASE = 1e-4  # the share of its promised gain that a step must deliver
# The flattest slope allowed, per deviation of the scores. It is not 0, so that the probabilities
# still rank rows as the scores do.
_FLATTEST = -1e-3


def sigmoid(exponents: Floats) -> Floats:
    """Return 1 / (1 + exp(z)), without overflow."""
    return 1.0 / (1.0 + np.exp(np.minimum(exponents, _LARGEST_EXPONENT)))


class SigmoidProblems:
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
        varies = deviation > _ROUNDING
        self.scores = scores * self.spread(varies / np.maximum(deviation, _ROUNDING))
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


def best_sigmoids(rows: SigmoidProblems) -> Floats:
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


def _minimise(rows: SigmoidProblems, slope: Floats, offset: Floats) -> tuple[Floats, Floats]:
    loss, probabilities = rows.loss(slope, offset)
    for _ in range(_MAX_ITERATIONS):
        residuals, curvatures = rows.targets - probabilities, probabilities * (1 - probabilities)
        by_slope, by_offset = rows.total(residuals * rows.scores), rows.total(residuals)
        mixed = curvatures * rows.scores
        aa, ab = rows.total(mixed * rows.scores) + _ROUNDING, rows.total(mixed)
        bb = rows.total(curvatures) + _ROUNDING
        determinant = np.maximum(aa * bb - ab * ab, 1e-30)
        slope_step = (ab * by_offset - bb * by_slope) / determinant
        offset_step = (ab * by_slope - aa * by_offset) / determinant
        promised = -(by_slope * slope_step + by_offset * offset_step)
        if promised.max() < 1e-13:
            return slope + slope_step, offset + offset_step

        length = np.ones(len(slope))
        for _ in range(_MAX_HALVINGS):
            new_slope, new_offset = slope + length * slope_step, offset + length * offset_step
            new_loss, probabilities = rows.loss(new_slope, new_offset)
            too_long = new_loss > loss - _SUFFICIENT_DECREASE * length * promised + _ROUNDING
            if not too_long.any():
                break
            length[too_long] /= 2
        slope, offset, loss = new_slope, new_offset, new_loss
    return slope, offset
