"""Solve the square system of the Newton-type methods."""

from collections.abc import Callable

import numpy as np
from svm_kernels.arrays import Floats


def factorise(products: Floats, penalty: Floats) -> Callable[[Floats], Floats]:
    """Return a solver for (products + diag(penalty)) x = b.

    The matrix is positive definite, but with collinear features and huge weights rounding can hide
    that. Then its diagonal is raised a little, which only shortens the step.
    """
    from scipy.linalg import lapack

    diagonal = products.diagonal() + penalty
    diagonal[diagonal <= 0] = 1.0
    for damping in 0.0, 1e-14, 1e-11, 1e-7, 1e-3, float(len(penalty)):
        matrix = products.copy()
        np.fill_diagonal(matrix, diagonal * (1 + damping))
        factor, failed = lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)
        if not failed:
            break
    return lambda right_side: lapack.dpotrs(factor, right_side)[0]
