"""Choose how a training set's kernel matrix is represented."""

from typing import Any

from scipy import sparse
from svm_runtime import require_memory

from svm_kernels.arrays import Matrix, as_rows, features_in_use
from svm_kernels.gram.callable import CallableGram, obstacle_to_blocks
from svm_kernels.gram.computed import SMALL_GRAM, computed_gram
from svm_kernels.gram.function import KernelFunction, call_function, count_points
from svm_kernels.gram.interface import DEFAULT_CACHE_BYTES, Gram
from svm_kernels.gram.linear import LinearGram
from svm_kernels.gram.stored import StoredGram
from svm_kernels.kernel import Kernel


def gram_of(
    kernel: Kernel | str | KernelFunction,
    X: Matrix,
    n_threads: int = 1,
    *,
    cache_bytes: float = DEFAULT_CACHE_BYTES,
) -> Gram:
    """Return the kernel matrix of X for a `Kernel`, for "precomputed", or for a function.

    For a function, X can be anything that it understands. It is called once, as `kernel(X, X)`, if
    that matrix fits in `cache_bytes`, and otherwise on blocks of X's points as they are needed.
    """
    if isinstance(kernel, Kernel):
        X = as_rows(X)
        if (in_use := features_in_use(X)) is not None:  # No kernel feels an empty column.
            kernel.check_signs(X)
            columns = in_use.searchsorted(X.indices)
            X = sparse.csr_array((X.data, columns, X.indptr), (X.shape[0], max(len(in_use), 1)))
        if kernel.definition.is_linear:
            return LinearGram(X, n_threads)
        return computed_gram(kernel, X, n_threads)
    if callable(kernel):
        return _gram_of_function(kernel, X, cache_bytes).with_threads(n_threads)
    if kernel != "precomputed":
        raise ValueError(f'kernel must be a Kernel, "precomputed" or a function, not {kernel!r}.')
    return StoredGram(X).with_threads(n_threads)


def _gram_of_function(function: KernelFunction, X: Any, cache_bytes: float) -> Gram:
    n_rows = count_points(X)
    if n_rows > SMALL_GRAM and 8 * n_rows**2 > cache_bytes:
        obstacle = obstacle_to_blocks(function, X)
        if obstacle is None:
            return CallableGram(function, X)
        require_memory(
            8 * n_rows**2,
            f"The whole {n_rows:,} × {n_rows:,} matrix of a callable kernel",
            f"The function cannot be called on blocks, because {obstacle}.",
        )
    gram = StoredGram(call_function(function, X, X))
    if len(gram) != n_rows:
        raise ValueError(f"The kernel function gave {len(gram)} rows for {n_rows} points.")
    return gram
