"""Nyström features: a few rows stand in for all, and a linear machine for the kernel machine."""

from dataclasses import dataclass

import numpy as np
from svm_kernels import Kernel, kernel_matrix
from svm_kernels.arrays import Floats, Matrix
from svm_runtime import single_threaded_blas

_USUAL_COMPONENTS, _LEAST_COMPONENTS = 500, 100
_MOST_FEATURE_BYTES = 4e9
_ONLY_ROUNDING = 1e-13  # An eigenvalue below this share of the largest says nothing.


def component_count(n_rows: int) -> int:
    """Return the default number of landmarks, which falls as the features of all rows grow.

    >>> component_count(100_000), component_count(2_000_000)
    (500, 250)
    """
    return max(_LEAST_COMPONENTS, min(_USUAL_COMPONENTS, int(_MOST_FEATURE_BYTES / (8 * n_rows))))


@dataclass(frozen=True)
class NystroemMap:
    """The map x ↦ K(x, rows) @ whitening, whose dot products approximate the kernel."""

    kernel: Kernel
    rows: Matrix
    whitening: Floats

    @classmethod
    def fit(cls, X: Matrix, kernel: Kernel, n_components: int, seed: int) -> "NystroemMap":
        """Draw the landmarks from X."""
        rows = X[np.random.default_rng(seed).permutation(X.shape[0])[:n_components]]
        with single_threaded_blas():
            values, vectors = np.linalg.eigh(kernel_matrix(kernel, rows, rows))
        sizes = np.abs(values)  # The sigmoid's can be negative.
        sizes[sizes <= _ONLY_ROUNDING * sizes.max()] = np.inf
        return cls(kernel, rows, np.ascontiguousarray(vectors / np.sqrt(sizes)))

    def apply(self, X: Matrix) -> Floats:
        """Return the features of X."""
        with single_threaded_blas():
            return kernel_matrix(self.kernel, X, self.rows) @ self.whitening
