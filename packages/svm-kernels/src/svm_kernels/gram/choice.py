"""Choose how a training set's kernel matrix is represented."""

from collections.abc import Callable
from typing import Any

from svm_kernels.arrays import Matrix
from svm_kernels.gram.computed import computed_gram
from svm_kernels.gram.interface import Gram
from svm_kernels.gram.linear import LinearGram
from svm_kernels.gram.stored import StoredGram
from svm_kernels.kernel import Kernel
from svm_kernels.runtime import require_memory


def gram_of(
    kernel: Kernel | str | Callable[[Any, Any], Matrix], X: Matrix, n_threads: int = 1
) -> Gram:
    """Return the kernel matrix of X for a `Kernel`, for "precomputed", or for a function.

    A function is called once, as `kernel(X, X)`, so X can be anything that it understands.
    """
    if isinstance(kernel, Kernel):
        if kernel.definition.is_linear:
            return LinearGram(X, n_threads)
        return computed_gram(kernel, X, n_threads)
    if callable(kernel):
        n_rows = X.shape[0] if hasattr(X, "shape") else len(X)
        require_memory(
            8 * n_rows**2,
            f"The {n_rows:,} × {n_rows:,} matrix of a callable kernel",
            "Use a built-in kernel, which is never stored, or fewer rows.",
        )
        gram = StoredGram(kernel(X, X))
        if len(gram) != n_rows:
            raise ValueError(f"The kernel function gave {len(gram)} rows for {n_rows} points.")
        return gram.with_threads(n_threads)
    if kernel != "precomputed":
        raise ValueError(f'kernel must be a Kernel, "precomputed" or a function, not {kernel!r}.')
    return StoredGram(X).with_threads(n_threads)
