"""Kernel matrices, and their products with weights, in float64."""

import numpy as np
from svm_runtime import require_memory

from svm_kernels.arrays import Floats, Matrix, as_rows, weighted_row_sums
from svm_kernels.engine import KernelExpansion, require_finite
from svm_kernels.kernel import Kernel


def kernel_matrix(kernel: Kernel, X: Matrix, Z: Matrix = None, *, n_threads: int = 1) -> Floats:
    """Return K[i, j] = kernel(X[i], Z[j]), of shape (len(X), len(Z)). Z defaults to X.

    >>> kernel_matrix(Kernel("poly", degree=2), [[1, 2]], [[3, -1], [1, 1]])
    array([[1., 9.]])
    """
    X = as_rows(X)
    Z = X if Z is None else as_rows(Z)
    require_memory(
        8 * X.shape[0] * Z.shape[0],
        f"A {X.shape[0]:,} × {Z.shape[0]:,} kernel matrix",
        "Use kernel_product, which never stores the matrix.",
    )
    matrix = np.empty((X.shape[0], Z.shape[0]))
    fixed = KernelExpansion(kernel, X, np.empty((0, X.shape[0])), [0])
    for batch, engine in fixed.batches(Z, X.shape[0], np.float64, n_threads):
        count = batch.stop - batch.start
        block = engine.block(np.arange(count), np.arange(len(matrix)), n_threads)
        matrix[:, batch] = block[:, :count]
    return require_finite(matrix)


def kernel_product(
    kernel: Kernel, X: Matrix, Z: Matrix, weights: Floats, *, n_threads: int = 1
) -> Floats:
    """Return `kernel_matrix(kernel, X, Z) @ weights` without storing the matrix.

    `weights` has shape (len(Z),) or (len(Z), outputs).
    """
    weights = np.asarray(weights, dtype=np.float64)
    X, outputs = as_rows(X), np.atleast_2d(weights.T)
    if kernel.definition.is_linear:  # Add up Z's rows first: far fewer products, and none cancel.
        products = kernel_matrix(kernel, weighted_row_sums(outputs, Z), X, n_threads=n_threads).T
    else:
        expansion = KernelExpansion(kernel, Z, outputs, [0, len(weights)])
        products = expansion.products_in_panels(X, n_threads)[0].T
    return products[:, 0] if weights.ndim == 1 else products
