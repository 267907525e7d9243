"""The scaler of `standardize=True`."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from svm_kernels import scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import KERNELS, Basis
from svm_runtime import no_fork


def fitted_scaler(X: Matrix, weights: Floats, kernel: str, centres: bool = True) -> Any:
    """Return a `StandardScaler`. It centres neither sparse data nor amounts, such as counts."""
    with no_fork:
        from sklearn.preprocessing import StandardScaler

    with_mean = centres and not (sparse.issparse(X) or KERNELS[kernel].compares_amounts)
    return StandardScaler(with_mean=with_mean).fit(X, sample_weight=weights)


def scaled_by(scaler: Any, X: Matrix) -> Matrix:
    """Return X as the scaler leaves it, or as it is if that is None."""
    with config_context(transform_output="default"):
        return X if scaler is None else scaler.transform(X)


def standardized(X: Matrix, train: Indices, weights: Floats, kernel: str) -> Matrix:
    """Return all rows, scaled by what the training rows show."""
    return scaled_by(fitted_scaler(X[train], weights[train], kernel), X)


def unevenness(X: Matrix, weights: Floats, kernel: str) -> float:
    """Return the largest deviation of a column, over the median of those that vary."""
    variances = fitted_scaler(X, weights, kernel).var_
    rising = np.sort(variances[variances > 0])
    return float(np.sqrt(rising[-1] / rising[(len(rising) - 1) // 2])) if len(rising) else 1.0


def standardized_scale_gamma(X: Matrix, weights: Floats, kernel: Any) -> float:
    """Return `gamma="scale"` for the standardised rows."""
    if KERNELS[kernel].basis is Basis.FEATURE_SUM:
        rows = standardized(X, np.arange(len(weights)), weights, kernel)
        return scale_gamma(rows, weights, kernel=kernel)
    # Each feature that varies has variance 1, centred or not.
    return 1 / max(int(np.count_nonzero(fitted_scaler(X, weights, kernel).var_)), 1)
