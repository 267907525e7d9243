"""The check of numbers, outcomes and weights that the whole package shares."""

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]


def as_weights(weights: ArrayLike | None, n_rows: int) -> Floats:
    """Return one weight per row; None means all ones."""
    if weights is None:
        return np.ones(n_rows)
    checked = np.asarray(weights, dtype=np.float64)
    if checked.shape != (n_rows,):
        raise ValueError(f"There are {n_rows} rows, but weights has shape {checked.shape}.")
    if not (np.isfinite(checked).all() and checked.min() >= 0 and checked.max() > 0):
        raise ValueError("Weights must be finite, not negative, and not all zero.")
    return checked


def as_outcomes(y: ArrayLike, values: ArrayLike) -> tuple[NDArray[np.bool_], Floats]:
    """Return which rows are positive, and their finite values. y is boolean, 0/1 or ±1."""
    labels, numbers = np.asarray(y), np.asarray(values, dtype=np.float64)
    if labels.ndim != 1 or labels.shape != numbers.shape or not len(labels):
        raise ValueError(f"Expected one value per label, not {numbers.shape} for {labels.shape}.")
    if labels.dtype.kind not in "biuf" or not ((labels == 0) | (np.abs(labels) == 1)).all():
        raise ValueError("Binary labels must be booleans, 0 and 1, or −1 and +1.")
    if not np.isfinite(numbers).all():
        raise ValueError("The values contain NaN or infinity.")
    return labels > 0, numbers
