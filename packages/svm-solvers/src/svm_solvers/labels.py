"""Checks of the labels and costs that the low-level solvers take."""

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats


def as_signs(y: ArrayLike) -> Floats:
    """Return labels as floats, refusing any but −1 and +1."""
    labels = np.asarray(y)
    if labels.ndim != 1 or not labels.size:
        raise ValueError(f"y must hold one label per row, not shape {labels.shape}.")
    if labels.dtype.kind not in "if" or (np.abs(labels) != 1).any():
        raise ValueError(
            f"Labels must be −1 and +1, not {np.unique(labels)[:5].tolist()}: the margin y·f(x) "
            "takes its side from the label's sign. The estimators accept any labels."
        )
    return labels.astype(np.float64)


def as_costs(C: ArrayLike, n_rows: int) -> Floats:
    """Return one cost per row, from one number or an array. Zero leaves a row out."""
    costs = np.asarray(C, dtype=np.float64)
    if costs.shape not in ((), (n_rows,)):
        raise ValueError(
            f"C must be one number or one per row ({n_rows}), not shape {costs.shape}."
        )
    if np.count_nonzero(costs >= 0) < costs.size:
        raise ValueError("C must not be negative or NaN.")
    return np.full(n_rows, costs)
