"""With far more features than rows, one pass over the features serves every fold and γ."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from scipy import sparse
from svm_kernels import Kernel, kernel_matrix
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.kernel import Basis

_FEATURES_PER_ROW = 2
_LARGEST_POWER = 1e6  # A power multiplies the rounding error, which must stay far below any tol.


@dataclass(frozen=True)
class SharedMatrix:
    """The values of one kernel, from which those of its relatives follow.

    For kernels of a dot product these are the dot products. For a kernel that is
    exp(−γ × a distance), the values for a larger γ are powers of those for the smallest.
    """

    kernel: Kernel
    values: Floats

    @staticmethod
    def room(X: Matrix, kernels: Sequence[Kernel], cache_bytes: float) -> float:
        """Count the kernels whose matrices fit beside the shared one, or 0 if none is shared."""
        (n_rows, n_features), gammas = X.shape, [kernel.gamma for kernel in kernels]
        row, is_one_kind = kernels[0].definition, len({kernel.name for kernel in kernels}) == 1
        follows = row.is_exponential or row.basis is Basis.DOT_PRODUCT or len(set(gammas)) == 1
        are_related = is_one_kind and follows
        is_wide = n_features >= _FEATURES_PER_ROW * n_rows
        if not (is_wide and are_related and max(gammas) < _LARGEST_POWER * min(gammas)):
            return 0
        # Without sharing, each piece would pack its own copy of the data.
        allowed = max(cache_bytes, 2 * (X.data.nbytes if sparse.issparse(X) else X.nbytes))
        return float(np.floor(max(allowed / (8 * n_rows**2) - 1, 0)))

    @classmethod
    def of(cls, X: Matrix, kernels: Sequence[Kernel], n_threads: int) -> Self:
        """Compute the matrix for kernels for which there is `room`."""
        kernel = min(kernels, key=lambda each: each.gamma)
        if kernel.definition.basis is Basis.DOT_PRODUCT and "gamma" in kernel.definition.parameters:
            kernel = Kernel("linear")
        return cls(kernel, kernel_matrix(kernel, X, n_threads=n_threads))

    def values_for(self, kernel: Kernel) -> Floats:
        """Return the matrix of one of those kernels."""
        if kernel == self.kernel or "gamma" not in kernel.definition.parameters:
            return self.values
        if kernel.name == self.kernel.name:
            return self.values ** (kernel.gamma / self.kernel.gamma)
        # A point on a line has itself as its dot product with the point 1.
        return kernel_matrix(kernel, [[1.0]], self.values.reshape(-1, 1)).reshape(self.values.shape)
