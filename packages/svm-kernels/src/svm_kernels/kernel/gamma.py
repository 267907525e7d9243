"""The default γ, which follows the spread of the data."""

import math
from functools import partial

import numpy as np
from scipy import sparse

from svm_kernels.arrays import Floats, Matrix, as_rows, dense_rows, for_row_slices
from svm_kernels.kernel.table import Basis, Kernel, KernelName

_ONLY_ROUNDING = 1e-15  # A spread under this share of the data's size means that it is constant.


def scale_gamma(
    X: Matrix, weights: Floats | None = None, *, kernel: KernelName = "rbf", n_threads: int = 1
) -> float:
    """Return `gamma="scale"`, or 1 for constant data. A row of weight k counts as k rows.

    For scikit-learn's kernels it is 1 / (features × the variance of all of X's entries). For
    "laplacian" and "chi2" it is 1 / the mean distance of a row from the mean row, by the kernel's
    own distance.

    >>> scale_gamma([[0.0, 2.0], [2.0, 0.0]])
    0.5
    >>> scale_gamma([[0.0, 4.0], [4.0, 0.0]], kernel="laplacian")
    0.25
    """
    X, unit = as_rows(X), Kernel(kernel)
    shares = np.full(X.shape[0], 1 / X.shape[0]) if weights is None else weights / weights.sum()
    if "gamma" not in unit.definition.parameters:
        return 1.0
    with np.errstate(over="ignore", invalid="ignore"):
        if unit.definition.basis is Basis.FEATURE_SUM:
            spread = _mean_distance(unit, X, shares, n_threads)
        else:
            spread = X.shape[1] * _variance(X, shares, n_threads)
    if spread == 0:
        return 1.0
    if not 0 < 1.0 / spread < math.inf:
        raise ValueError(
            'X is too large or too small for gamma="scale" in float64. Scale it first.'
        )
    return 1.0 / spread


def _variance(X: Matrix, shares: Floats, n_threads: int) -> float:
    """One pass over X: the mean of the rows' variances, plus the variance of their means."""
    means, variances = moments = np.empty((2, len(shares)))
    for_row_slices(partial(_fill_moments, X, moments), X, n_threads)
    if np.count_nonzero(shares) < len(shares):
        means, variances, shares = (each[shares != 0] for each in (means, variances, shares))
    mean = float((shares * means).sum())
    variance = float((shares * (variances + (means - mean) ** 2)).sum())
    return 0.0 if variance**0.5 <= _ONLY_ROUNDING * abs(mean) else variance


@np.errstate(over="ignore", invalid="ignore")  # It runs on other threads too.
def _fill_moments(X: Matrix, moments: Floats, rows: slice) -> None:
    """Write these rows' means, and below them their variances."""
    n_features = X.shape[1]
    if isinstance(X, np.ndarray):
        block = dense_rows(X, rows)
        moments[0, rows] = mean = np.einsum("ij->i", block) / n_features
        block = block - mean[:, None]
        moments[1, rows] = np.einsum("ij,ij->i", block, block) / n_features
    else:
        starts = X.indptr[rows.start : rows.stop + 1]
        values, counts = np.asarray(X.data[starts[0] : starts[-1]], float), np.diff(starts)
        owners = np.arange(len(counts)).repeat(counts)
        moments[0, rows] = mean = np.bincount(owners, values, len(counts)) / n_features
        squares = np.bincount(owners, (values - mean[owners]) ** 2, len(counts))
        moments[1, rows] = (squares + (n_features - counts) * mean**2) / n_features


def _mean_distance(unit: Kernel, X: Matrix, shares: Floats, n_threads: int) -> float:
    """The formula's term is written with plain operators, so it acts on NumPy's arrays too."""
    term = unit.definition.formula(unit).term
    if sparse.issparse(X):
        unit.check_signs(X)
        used, columns = np.unique(X.indices, return_inverse=True)
        weights = shares.repeat(np.diff(X.indptr))
        mean = np.bincount(columns, weights * X.data, len(used))
        absent = term(0.0, mean)
        distance = absent.sum() + (weights * (term(X.data, mean[columns]) - absent[columns])).sum()
    else:

        def weighted_sum(rows: slice) -> Floats:
            block = dense_rows(X, rows)
            unit.check_signs(block)
            return np.asarray(np.einsum("i,ij->j", shares[rows], block))

        def distances(rows: slice) -> float:
            return float(np.einsum("i,ij->", shares[rows], term(dense_rows(X, rows), mean)))

        mean = np.sum(for_row_slices(weighted_sum, X, n_threads), axis=0)
        distance = sum(for_row_slices(distances, X, n_threads))
    # Summing the mean row costs a few digits.
    return 0.0 if distance <= 1e3 * _ONLY_ROUNDING * np.abs(mean).sum() else float(distance)
