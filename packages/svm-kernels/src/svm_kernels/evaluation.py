"""Kernel matrices, and their products with weights, in float64."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from svm_kernels.arrays import Floats, Matrix, as_matrix
from svm_kernels.frame import frame_for
from svm_kernels.kernel import Kernel
from svm_kernels.memory import require_memory
from svm_kernels.sweeper import Sweeper
from svm_kernels.threads import single_threaded_blas

_VALUES_PER_BATCH = 2**21


def kernel_matrix(kernel: Kernel, X: Matrix, Z: Matrix = None, *, n_threads: int = 1) -> Floats:
    """Return K[i, j] = kernel(X[i], Z[j]), of shape (len(X), len(Z)). Z defaults to X.

    >>> kernel_matrix(Kernel("poly", degree=2), [[1, 2]], [[3, -1], [1, 1]])
    array([[1., 9.]])
    """
    X = as_matrix(X)
    Z = X if Z is None else as_matrix(Z)
    require_memory(
        8 * X.shape[0] * Z.shape[0],
        f"A {X.shape[0]:,} × {Z.shape[0]:,} kernel matrix",
        "Use kernel_product, which never stores the matrix.",
    )
    matrix = np.empty((X.shape[0], Z.shape[0]))
    for batch, sweeper in sweepers(kernel, Z, X, X.shape[0], n_threads):
        count = batch.stop - batch.start
        block = sweeper.block(np.arange(count), np.arange(len(matrix)), n_threads)
        matrix[:, batch] = block[:, :count]
    return _finite(matrix)


def kernel_product(
    kernel: Kernel, X: Matrix, Z: Matrix, weights: Floats, *, n_threads: int = 1
) -> Floats:
    """Return `kernel_matrix(kernel, X, Z) @ weights` without storing the matrix.

    `weights` has shape (len(Z),) or (len(Z), outputs).
    """
    weights = np.asarray(weights, dtype=np.float64)
    lines = np.atleast_2d(weights.T)
    products = grouped_products(kernel, X, Z, lines, [0, len(weights)], n_threads=n_threads)[0]
    return np.asarray(products[0] if weights.ndim == 1 else products.T)


def grouped_products(
    kernel: Kernel,
    X: Matrix,
    Z: Matrix,
    weights: Floats,
    bounds: Sequence[int],
    *,
    n_threads: int = 1,
) -> Floats:
    """Sum over each group of Z's rows separately; group g runs from `bounds[g]` to the next bound.

    `weights` has shape (outputs, len(Z)), and the result (groups, outputs, len(X)). With a group
    for each class, one-vs-one evaluates each support vector once for all its pairs.
    """
    X, Z = as_matrix(X), as_matrix(Z)
    if weights.shape[1] != Z.shape[0] or not all(0 <= bound <= Z.shape[0] for bound in bounds):
        raise ValueError(f"There are {weights.shape[1]} weights for {Z.shape[0]} rows of Z.")
    products = np.zeros((len(bounds) - 1, len(weights), X.shape[0]))
    if kernel.name == "linear":  # Add up Z's rows first: far fewer products.
        with single_threaded_blas():
            for group, (first, last) in enumerate(pairwise(bounds)):
                products[group] = (X @ (weights[:, first:last] @ Z[first:last]).T).T
        return _finite(products)
    for batch, sweeper in sweepers(kernel, X, Z, len(weights), n_threads):
        rows = np.arange(batch.stop - batch.start)
        for group, (first, last) in enumerate(pairwise(bounds)):
            columns, part = np.arange(first, last), weights[:, first:last]
            products[group, :, batch] = sweeper.product(rows, columns, part, n_threads)
    return _finite(products)


def sweepers(
    kernel: Kernel, X: Matrix, Z: Matrix, outputs: int, n_threads: int, dtype: type = np.float64
) -> Iterator[tuple[slice, Sweeper]]:
    """Prepare Z once, and X a few megabytes at a time."""
    if X.shape[1] != Z.shape[1]:
        raise ValueError(f"The points have {X.shape[1]} and {Z.shape[1]} features.")
    n_rows = X.shape[0]
    if n_rows == 0 or Z.shape[0] == 0:
        return
    frame = frame_for(kernel, Z)
    columns = frame.points(Z, dtype, n_threads)
    length = X.nnz // n_rows if sparse.issparse(X) and frame.is_sparse else X.shape[1]
    step = max(256, _VALUES_PER_BATCH // (length + outputs + 1))
    for first in range(0, n_rows, step):
        batch = slice(first, min(first + step, n_rows))
        rows = frame.points(X if step >= n_rows else X[batch], dtype, n_threads)
        if np.isnan(rows.half_norms).any() or np.isnan(columns.half_norms).any():
            raise ValueError("The points contain NaN.")
        yield batch, Sweeper(kernel, rows, columns)


def _finite(values: Floats) -> Floats:
    if not np.isfinite(values).all():
        raise ValueError("Kernel values overflow float64. Scale the features first.")
    return values
