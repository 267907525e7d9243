"""Weighted sums of the kernel values between new rows and fixed ones, such as support vectors."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

import numpy as np
from scipy import sparse

from svm_kernels.arrays import Floats, Matrix, as_matrix
from svm_kernels.engine.kernel_engine import KernelEngine
from svm_kernels.engine.packing import packing_for
from svm_kernels.kernel import Kernel
from svm_kernels.runtime import single_threaded_blas

_VALUES_PER_BATCH = 2**21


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
    if kernel.definition.is_linear:  # Add up Z's rows first: far fewer products.
        with single_threaded_blas():
            for group, (first, last) in enumerate(pairwise(bounds)):
                products[group] = (X @ (weights[:, first:last] @ Z[first:last]).T).T
        return require_finite(products)
    for batch, engine in batches_of_rows(kernel, X, Z, len(weights), n_threads):
        rows = np.arange(batch.stop - batch.start)
        for group, (first, last) in enumerate(pairwise(bounds)):
            columns, part = np.arange(first, last), weights[:, first:last]
            products[group, :, batch] = engine.product(rows, columns, part, n_threads)
    return require_finite(products)


def batches_of_rows(
    kernel: Kernel, X: Matrix, Z: Matrix, outputs: int, n_threads: int, dtype: type = np.float64
) -> Iterator[tuple[slice, KernelEngine]]:
    """Prepare Z once, and X a few megabytes at a time."""
    if X.shape[1] != Z.shape[1]:
        raise ValueError(f"The points have {X.shape[1]} and {Z.shape[1]} features.")
    n_rows = X.shape[0]
    if n_rows == 0 or Z.shape[0] == 0:
        return
    packing = packing_for(kernel, Z)
    columns = packing.points(Z, dtype, n_threads)
    length = X.nnz // n_rows if sparse.issparse(X) and packing.is_sparse else X.shape[1]
    step = max(256, _VALUES_PER_BATCH // (length + outputs + 1))
    for first in range(0, n_rows, step):
        batch = slice(first, min(first + step, n_rows))
        rows = packing.points(X if step >= n_rows else X[batch], dtype, n_threads)
        if np.isnan(rows.half_norms).any() or np.isnan(columns.half_norms).any():
            raise ValueError("The points contain NaN.")
        yield batch, KernelEngine(kernel, rows, columns)


def require_finite(values: Floats) -> Floats:
    """Return the values, unless they have overflowed."""
    if not np.isfinite(values).all():
        raise ValueError("Kernel values overflow float64. Scale the features first.")
    return values
