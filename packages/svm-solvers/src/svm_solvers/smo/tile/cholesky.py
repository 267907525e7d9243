"""A Cholesky factor that follows its matrix as rows and columns come and go, each in O(size²).

The matrix is RᵀR, and the upper triangular R is `factor[:size, :size]`. The rows of `carried` hold
R⁻ᵀb for vectors b that have an entry for each row of the matrix, and follow it too.
"""

import numpy as np
from svm_kernels.arrays import Floats
from svm_runtime import inlined_sum


@inlined_sum
def dot(left: Floats, right: Floats, first: int, last: int) -> float:
    """The dot product of one range of two vectors."""
    total = 0.0
    for k in range(np.uint64(first), np.uint64(last)):
        total += left[k] * right[k]
    return total


@inlined_sum
def solve_forward(factor: Floats, size: int, vector: Floats) -> None:
    """Multiply the vector by R⁻ᵀ, in place."""
    for i in range(np.uint64(size)):
        entry = vector[i] = vector[i] / factor[i, i]
        for j in range(i + np.uint64(1), np.uint64(size)):
            vector[j] -= entry * factor[i, j]


@inlined_sum
def solve_backward(factor: Floats, size: int, vector: Floats) -> None:
    """Multiply the vector by R⁻¹, in place."""
    for i in range(size - 1, -1, -1):
        vector[i] = (vector[i] - dot(factor[i], vector, i + 1, size)) / factor[i, i]


@inlined_sum
def append(factor: Floats, size: int, column: Floats, carried: Floats) -> bool:
    """Add a last column, or return False if the matrix would not be positive definite.

    `column` has `size + 1` entries, and is overwritten. `carried[:, size]` holds those of each b.
    """
    solve_forward(factor, size, column)
    square = column[size] - dot(column, column, 0, size)
    if not square > 0:
        return False
    column[size] = np.sqrt(square)
    for i in range(np.uint64(size + 1)):
        factor[i, np.uint64(size)] = column[i]
    for k in range(len(carried)):
        carried[k, size] = (carried[k, size] - dot(column, carried[k], 0, size)) / column[size]
    return True


@inlined_sum
def remove(factor: Floats, size: int, index: int, carried: Floats) -> None:
    """Take out a column. Givens rotations then clear what that leaves below the diagonal."""
    last, one = np.uint64(size - 1), np.uint64(1)
    for i in range(size):
        row = factor[i]
        for j in range(np.uint64(max(index, i - 1)), last):
            row[j] = row[j + one]
    for i in range(np.uint64(index), last):
        upper, lower = factor[i], factor[i + one]
        length = np.sqrt(upper[i] * upper[i] + lower[i] * lower[i])
        cos, sin = upper[i] / length, lower[i] / length
        for j in range(i, last):
            upper[j], lower[j] = cos * upper[j] + sin * lower[j], cos * lower[j] - sin * upper[j]
        for k in range(len(carried)):
            a, b = carried[k, i], carried[k, i + one]
            carried[k, i], carried[k, i + one] = cos * a + sin * b, cos * b - sin * a
