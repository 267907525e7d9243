"""The kernels that scikit-learn's SVMs lack, as its users compute them: as a whole matrix."""

from collections.abc import Callable

import numpy as np
from numpy.typing import NDArray
from sklearn.metrics.pairwise import chi2_kernel, laplacian_kernel, manhattan_distances

Floats = NDArray[np.float64]

_ROWS_AT_ONCE = 256


def _tanimoto(X: Floats, Z: Floats, gamma: float) -> Floats:
    matrix, norms = X @ Z.T, np.einsum("ij,ij->i", Z, Z)
    for first in range(0, len(X), _ROWS_AT_ONCE):
        dots, rows = matrix[first : first + _ROWS_AT_ONCE], X[first : first + _ROWS_AT_ONCE]
        unions = np.einsum("ij,ij->i", rows, rows)[:, None] + norms - dots
        dots[:] = np.divide(dots, unions, out=np.ones_like(dots), where=unions > 0)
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
