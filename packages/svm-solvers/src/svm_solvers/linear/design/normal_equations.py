"""Solve the square system of the Newton-type methods, (Σ factor × x xᵀ + penalty) change = b."""

import math
from contextlib import AbstractContextManager, nullcontext

import numpy as np
from scipy.linalg import lapack
from svm_kernels.arrays import Floats
from svm_runtime import REORDER, callback_with, inlined_sum, single_threaded_blas

_SMALLEST_PIVOT = 1e-12  # as a share of the diagonal
_TOO_SMALL_FOR_THREADS = 60  # LAPACK starts none, and setting the limit takes longer than the work.


def solution_of(factor: Floats, values: Floats) -> Floats:
    """Solve the system that `factorise` has factorised."""
    with _on_one_thread(factor):
        return np.asarray(lapack.dpotrs(factor.T, values)[0])


def factorise(products: Floats, penalty: Floats) -> Floats:
    """Return the Cholesky factor of products + diag(penalty), in the lower half of a matrix.

    The matrix is positive definite, but with collinear features and huge weights rounding can hide
    that. Then its diagonal is raised a little, which only shortens the step.
    """
    diagonal = products.diagonal() + penalty
    diagonal[diagonal <= 0] = 1.0
    for damping in 0.0, 1e-14, 1e-11, 1e-7, 1e-3, float(len(penalty)):
        matrix = products.copy()
        np.fill_diagonal(matrix, diagonal * (1 + damping))
        with _on_one_thread(matrix):
            if not lapack.dpotrf(matrix.T, overwrite_a=True, clean=False)[1]:
                break
    return matrix


def _on_one_thread(matrix: Floats) -> AbstractContextManager[None]:
    return single_threaded_blas() if len(matrix) > _TOO_SMALL_FOR_THREADS else nullcontext()


@callback_with(fastmath=REORDER)
def factorise_in_place(square: Floats, penalty: Floats) -> None:
    """Do as `factorise` does, without Python. If a pivot is doubtful, set `square[0, 0]` to 0."""
    for i in range(np.uint64(len(square))):
        diagonal = square[i, i] = square[i, i] + penalty[i]
        for j in range(i + np.uint64(1)):
            rest = square[i, j]
            for k in range(j):
                rest -= square[i, k] * square[j, k]
            square[i, j] = rest / square[j, j] if j < i else rest
        if not square[i, i] > _SMALLEST_PIVOT * diagonal:
            square[0, 0] = 0.0
            return
        square[i, i] = math.sqrt(square[i, i])


@inlined_sum
def solve_in_place(factor: Floats, values: Floats) -> None:
    """Replace the right side by the solution."""
    size = np.uint64(len(values))
    for i in range(size):
        rest = values[i]
        for k in range(i):
            rest -= factor[i, k] * values[k]
        values[i] = rest / factor[i, i]
    for done in range(size):
        j = size - done - np.uint64(1)
        value = values[j] = values[j] / factor[j, j]
        for k in range(j):
            values[k] -= value * factor[j, k]
