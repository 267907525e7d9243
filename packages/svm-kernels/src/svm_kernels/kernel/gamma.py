"""The default γ, which follows the spread of the data."""

import math

import numpy as np
from scipy import sparse

from svm_kernels.arrays import Floats, Indices, Matrix, as_matrix, read_only
from svm_kernels.runtime import compiled_sum


def scale_gamma(X: Matrix, weights: Floats | None = None) -> float:
    """Return `gamma="scale"`: 1 / (features × the variance of all of X's entries).

    A row of weight k counts as k rows.

    >>> scale_gamma([[0.0, 2.0], [2.0, 0.0]])
    0.5
    """
    X = as_matrix(X)
    n_rows, n_features = X.shape
    shares = np.full(n_rows, 1 / n_rows) if weights is None else weights / weights.sum()
    if sparse.issparse(X):
        values, starts = X.data, X.indptr.astype(np.int64)
    else:
        values, starts = X.ravel(), np.arange(n_rows + 1) * n_features
    variance = _variance(read_only(values), starts, shares, n_features)
    if variance == 0:
        return 1.0
    gamma = 1.0 / (n_features * variance)
    if not 0 < gamma < math.inf:
        raise ValueError(
            'X is too large or too small for gamma="scale" in float64. Scale it first.'
        )
    return float(gamma)


@compiled_sum
def _variance(values: Floats, starts: Indices, shares: Floats, n_features: int) -> float:
    """One pass over X: merge each row's own mean and spread into those of the rows before it."""
    mean = spread = seen = 0.0
    for row in range(len(shares)):
        if shares[row] == 0:
            continue
        stored = values[starts[row] : starts[row + 1]]
        row_mean = 0.0
        for at in range(len(stored)):
            row_mean += stored[at]
        row_mean /= n_features
        squares = (n_features - len(stored)) * row_mean * row_mean
        for at in range(len(stored)):
            squares += (stored[at] - row_mean) * (stored[at] - row_mean)
        seen += shares[row]
        shift = row_mean - mean
        mean += shift * (shares[row] / seen)
        spread += shares[row] * (squares / n_features + shift * (row_mean - mean))
    is_constant = spread**0.5 <= 1e-15 * abs(mean)  # All that spreads is rounding.
    return 0.0 if is_constant else spread
