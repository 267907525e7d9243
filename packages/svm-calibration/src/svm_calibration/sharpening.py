"""Make the probabilities of many classes as sure as they are right.

A sigmoid fitted to n rows of a class leaves about 1 / n to the other side, however clear the case.
Among k classes those doubts add up, so with k near n the top probability falls far below the
accuracy. One factor on every sigmoid's A and B takes that back, and leaves them sigmoids.
"""

import math
from collections.abc import Callable

import numpy as np
from numpy.typing import ArrayLike

from svm_calibration.outcomes import Floats, as_weights

_MOST_STEPS, _LARGEST_FACTOR = 12, 16.0


def sharpness(
    probabilities: Callable[[float], Floats], y: ArrayLike, weights: ArrayLike | None = None
) -> float:
    """Return the factor with which the mean top probability matches the accuracy.

    `probabilities(factor)` has a column for each class, for held-out rows of the class numbers y.
    The factor is 1 if they are within a standard error, in which a row of weight k counts k times.

    >>> def three_to_one(factor):
    ...     return np.tile([3**factor, 1], (1000, 1)) / (3**factor + 1)
    >>> round(sharpness(three_to_one, np.arange(1000) < 100), 1)
    2.0
    """
    table = probabilities(1.0)
    weights = as_weights(weights, len(table))
    n_rows, n_right = weights.sum(), weights[table.argmax(axis=1) == np.asarray(y)].sum()
    accuracy = (n_right + 1) / (n_rows + 2)
    error = math.sqrt(accuracy * (1 - accuracy) / n_rows)
    sureness = np.average(table.max(axis=1), weights=weights)
    if abs(sureness - accuracy) <= error:
        return 1.0

    # Sureness rises with the factor, so bisect its logarithm.
    low, high, factor = 1 / _LARGEST_FACTOR, _LARGEST_FACTOR, 1.0
    for _ in range(_MOST_STEPS):
        low, high = (factor, high) if sureness < accuracy else (low, factor)
        factor = math.sqrt(low * high)
        sureness = np.average(probabilities(factor).max(axis=1), weights=weights)
        if abs(sureness - accuracy) <= error / 2:
            break
    return factor
