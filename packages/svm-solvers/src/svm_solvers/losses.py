"""What a row costs, as a function of its margin y·f(x)."""

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats


def hinge(margins: ArrayLike) -> Floats:
    """max(0, 1 − margin).

    >>> hinge([-1, 0.5, 2])
    array([2. , 0.5, 0. ])
    """
    return np.maximum(0.0, 1.0 - np.asarray(margins, np.float64))


def squared_hinge(margins: ArrayLike) -> Floats:
    """max(0, 1 − margin)²."""
    return hinge(margins) ** 2


def logistic(margins: ArrayLike) -> Floats:
    """ln(1 + exp(−margin))."""
    return np.logaddexp(0.0, -np.asarray(margins, np.float64))


def zero_one(margins: ArrayLike) -> Floats:
    """1 for a mistake, which includes a row on the boundary, and otherwise 0."""
    return (np.asarray(margins) <= 0).astype(np.float64)
