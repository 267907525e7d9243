"""The space behind the polynomial kernel, written out: φ(x)·φ(z) = (γ x·z + coef0)^degree.

Multiplying out the power gives one coordinate for each monomial of x, weighted by the square root
of its coefficient. There are soon too many to store, which is why the kernel is used instead.
"""

import math
from collections import Counter
from itertools import combinations_with_replacement

import numpy as np
from svm_runtime import require_memory

from svm_kernels.arrays import Floats, Matrix, as_matrix, dense
from svm_kernels.kernel import Kernel

MAX_COORDINATES = 1_000_000
MAX_DEGREE = 100


def polynomial_dimension(kernel: Kernel, n_features: int) -> int:
    """Return the number of coordinates of φ(x), without building it.

    >>> polynomial_dimension(Kernel("poly", degree=3, coef0=1), n_features=30)
    5456
    """
    if kernel.name != "poly":
        raise ValueError(f'The kernel must be "poly" to have this map, not {kernel.name!r}.')
    if kernel.coef0 < 0:
        raise ValueError("With a negative coef0 the polynomial kernel is no dot product.")
    if n_features < 1:
        raise ValueError(f"There must be at least one feature, not {n_features}.")
    # The offset acts as one more input, whose value is always √coef0.
    return math.comb(n_features + (kernel.coef0 > 0) + kernel.degree - 1, kernel.degree)


def polynomial_features(kernel: Kernel, X: Matrix) -> Floats:
    """Return φ(x) for each row of X, up to `MAX_COORDINATES` coordinates and `MAX_DEGREE`.

    Monomials of lower degree come first, and within a degree those of fewer inputs:
    1, x₁, x₂, x₁², x₂², x₁x₂.

    >>> polynomial_features(Kernel("poly", degree=2, coef0=1), [[1, 2]]).round(4)
    array([[1.    , 1.4142, 2.8284, 1.    , 4.    , 2.8284]])
    """
    X = as_matrix(X)
    n_rows, n_features = X.shape
    degree, way_out = kernel.degree, "Use kernel_matrix, which never builds the map."
    if degree > MAX_DEGREE:
        raise ValueError(f"The degree is {degree:,}; the limit is {MAX_DEGREE}. {way_out}")
    size = polynomial_dimension(kernel, n_features)
    if size > MAX_COORDINATES:
        raise ValueError(f"φ has {size:,} coordinates; the limit is {MAX_COORDINATES:,}. {way_out}")
    require_memory(8 * n_rows * size, f"A {n_rows:,} × {size:,} feature map", way_out)

    inputs = math.sqrt(kernel.gamma) * dense(X)
    mapped = np.empty((size, n_rows))
    column = 0
    for order in range(0 if kernel.coef0 else degree, degree + 1):
        weight = math.comb(degree, order) * kernel.coef0 ** (degree - order)
        monomials = combinations_with_replacement(range(n_features), order)
        for factors in sorted(monomials, key=lambda factors: len(set(factors))):
            repeats = math.prod(map(math.factorial, Counter(factors).values()))
            coefficient = weight * (math.factorial(order) // repeats)
            mapped[column] = math.sqrt(coefficient) * inputs[:, list(factors)].prod(axis=1)
            column += 1
    return mapped.T
