"""The scaler of `standardize=True`."""

from typing import Any

from scipy import sparse
from sklearn import config_context
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.runtime import no_fork


def fitted_scaler(X: Matrix, weights: Floats, kernel: str) -> Any:
    """Return a `StandardScaler`. It does not centre sparse data."""
    with no_fork:
        from sklearn.preprocessing import StandardScaler

    return StandardScaler(with_mean=not sparse.issparse(X)).fit(X, sample_weight=weights)


def standardized(X: Matrix, train: Indices, weights: Floats, kernel: str) -> Matrix:
    """Return all rows, scaled by what the training rows show."""
    with config_context(transform_output="default"):
        return fitted_scaler(X[train], weights[train], kernel).transform(X)
