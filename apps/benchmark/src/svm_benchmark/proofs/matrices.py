"""The kernels that scikit-learn's SVMs lack, as its users compute them: as a whole matrix."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel, manhattan_distances

Floats = NDArray[np.float64]

_ROWS_AT_ONCE = 512


def _tanimoto(X: Floats, Z: Floats, gamma: float) -> Floats:
    """In blocks, with half the work if X is Z. On AVX-512, a large `X @ X.T` crashes OpenBLAS."""
    matrix, norms = np.empty((len(X), len(Z))), np.einsum("ij,ij->i", Z, Z)
    for first in range(0, len(X), _ROWS_AT_ONCE):
        rows, columns = slice(first, first + _ROWS_AT_ONCE), slice(first if X is Z else 0, None)
        dots = X[rows] @ Z[columns].T
        unions = np.einsum("ij,ij->i", X[rows], X[rows])[:, None] + norms[columns] - dots
        matrix[rows, columns] = np.divide(dots, unions, out=np.ones_like(dots), where=unions > 0)
        if X is Z:
            matrix[columns, rows] = matrix[rows, columns].T
    return matrix


def _intersection(X: Floats, Z: Floats, gamma: float) -> Floats:
    """min(x, z) = (x + z − |x − z|) / 2, and SciPy's distances are quicker than broadcasting."""
    matrix: Floats = manhattan_distances(X, Z)
    matrix -= X.sum(axis=1)[:, None]
    matrix -= Z.sum(axis=1)
    matrix /= -2
    return matrix


MATRICES: dict[str, Callable[..., Floats]] = {
    "tanimoto": _tanimoto,
    "laplacian": laplacian_kernel,
    "chi2": chi2_kernel,
    "intersection": _intersection,
}
