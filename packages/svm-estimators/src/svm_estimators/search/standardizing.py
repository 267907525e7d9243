"""The scaler of `standardize`, and whether columns may need it."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import config_context
from svm_kernels import scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix, dense
from svm_kernels.kernel import KERNELS, Basis
from svm_runtime import no_fork, single_threaded_blas

from svm_estimators._base.parameters import is_given

_UNEVEN = 1.5  # At this ratio, the columns' deviations differ about tenfold.
_NARROW_SHARE = 0.1  # Fewer narrow columns than this are usual, such as a picture's corners.


def fitted_scaler(X: Matrix, weights: Floats, kernel: str, centres: bool = True) -> Any:
    """Return a `StandardScaler`. It centres neither sparse data nor amounts, such as counts."""
    with no_fork:
        from sklearn.preprocessing import StandardScaler

    with_mean = centres and not (sparse.issparse(X) or KERNELS[kernel].compares_amounts)
    with single_threaded_blas():  # Its idle threads would spin, and slow the fits that follow.
        return StandardScaler(with_mean=with_mean).fit(X, sample_weight=weights)


def scaled_by(scaler: Any, X: Matrix) -> Matrix:
    """Return X as the scaler leaves it, or as it is if that is None."""
    with config_context(transform_output="default"):
        return X if scaler is None else scaler.transform(X)


def standardized(X: Matrix, train: Indices, weights: Floats, kernel: str) -> Matrix:
    """Return all rows, scaled by what the training rows show."""
    return scaled_by(fitted_scaler(X[train], weights[train], kernel), X)


def is_uneven(X: Matrix, weights: Floats, kernel: Any) -> bool:
    """Say whether some column's deviation is well above the whole range of a narrow one.

    The narrow one's deviation would not do: that of a rare word or category is small at any scale.
    """
    if is_given(kernel):
        return False
    X, weights = X[weights > 0], weights[weights > 0]
    ranges = np.ravel(dense(X.max(axis=0) - X.min(axis=0)))
    if not ranges.any():
        return False
    narrow = np.quantile(ranges[ranges > 0], _NARROW_SHARE, method="lower")
    return bool(np.sqrt(fitted_scaler(X, weights, "rbf").var_.max()) > _UNEVEN * narrow)


def standardized_scale_gamma(X: Matrix, weights: Floats, kernel: Any) -> float:
    """Return `gamma="scale"` for the standardised rows."""
    if KERNELS[kernel].basis is Basis.FEATURE_SUM:
        rows = standardized(X, np.arange(len(weights)), weights, kernel)
        return scale_gamma(rows, weights, kernel=kernel)
    # Each feature that varies has variance 1, centred or not.
    return 1 / max(int(np.count_nonzero(fitted_scaler(X, weights, kernel).var_)), 1)
