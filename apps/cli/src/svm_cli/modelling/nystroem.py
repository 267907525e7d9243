"""Nyström features: a few rows stand in for all, and a linear machine for the kernel machine."""

from dataclasses import dataclass

from svm_kernels import Kernel, kernel_matrix
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.runtime import single_threaded_blas

DEFAULT_COMPONENTS, _LEAST_COMPONENTS = 500, 100
_MOST_FEATURE_BYTES = 4e9


def component_count(n_rows: int) -> int:
    """Return the default number of landmarks, which falls as the features of all rows grow.

    >>> component_count(100_000), component_count(2_000_000)
    (500, 250)
    """
    return max(_LEAST_COMPONENTS, min(DEFAULT_COMPONENTS, int(_MOST_FEATURE_BYTES / (8 * n_rows))))


@dataclass(frozen=True)
class NystroemMap:
    """The map x ↦ K(x, rows) @ whitening, whose dot products approximate the kernel."""

    kernel: Kernel
    rows: Matrix
    whitening: Floats

    @classmethod
    def fit(cls, X: Matrix, kernel: Kernel, n_components: int, seed: int) -> "NystroemMap":
        """Draw the landmarks from X."""
        from sklearn.kernel_approximation import Nystroem

        transformer = Nystroem(
            kernel.name,
            gamma=kernel.gamma,
            degree=kernel.degree,
            coef0=kernel.coef0,
            n_components=min(n_components, X.shape[0]),
            random_state=seed,
        )
        with single_threaded_blas():
            transformer.fit(X)
        return cls(kernel, transformer.components_, transformer.normalization_.T)

    def apply(self, X: Matrix) -> Floats:
        """Return the features of X."""
        with single_threaded_blas():
            return kernel_matrix(self.kernel, X, self.rows) @ self.whitening
