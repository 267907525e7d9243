"""Solve the square system of the Newton-type methods, (Σ factor × x xᵀ + penalty) change = b."""

import numpy as np
from svm_kernels.arrays import Floats

from svm_solvers.linear.rows import Rows, add_outer_products, compiled_with_rows, dot

_SMALLEST_PIVOT = 1e-12  # as a share of the diagonal


def factorise(products: Floats, penalty: Floats) -> Floats:
    """Return the Cholesky factor of products + diag(penalty), in the lower half of a matrix.

    The matrix is positive definite, but with collinear features and huge weights rounding can hide
    that. Then its diagonal is raised a little, which only shortens the step.
    """
    from scipy.linalg import lapack

    diagonal = products.diagonal() + penalty
    diagonal[diagonal <= 0] = 1.0
    for damping in 0.0, 1e-14, 1e-11, 1e-7, 1e-3, float(len(penalty)):
        matrix = products.copy()
        np.fill_diagonal(matrix, diagonal * (1 + damping))
        if not lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)[1]:
            break
    return matrix


@compiled_with_rows
def try_to_factorise(data: Rows, factors: Floats, penalty: Floats, factor: Floats) -> bool:
    """Form and factorise a small system without Python; return False if it needs more care."""
    factor[:] = 0.0
    add_outer_products(data, factors, 0, len(factors), factor)
    for i in range(len(factor)):
        for j in range(i):
            factor[i, j] = (factor[i, j] - dot(factor[i, :j], factor[j])) / factor[j, j]
        diagonal = factor[i, i] + penalty[i]
        pivot = diagonal - dot(factor[i, :i], factor[i])
        if not pivot > _SMALLEST_PIVOT * diagonal:
            return False
        factor[i, i] = np.sqrt(pivot)
    return True


@compiled_with_rows
def solve_in_place(factor: Floats, values: Floats) -> None:
    """Replace the right side by the solution."""
    for i in range(len(values)):
        values[i] = (values[i] - dot(values[:i], factor[i])) / factor[i, i]
    for i in range(len(values) - 1, -1, -1):
        value = values[i] = values[i] / factor[i, i]
        for j in range(i):
            values[j] -= value * factor[i, j]
