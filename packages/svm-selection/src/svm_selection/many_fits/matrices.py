"""Compute each matrix of a batch once: for all fits, for a set of columns, or for a single fit."""

from dataclasses import dataclass, replace

import numpy as np
from scipy import sparse
from svm_kernels import Kernel, kernel_matrix, scale_gamma
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import Basis

from svm_selection.many_fits.gram import FitsGram
from svm_selection.many_fits.learner import Learner

_LINEAR = Kernel("linear")
_LONG_PRODUCT = 2**30  # multiply-adds, from which it should use threads and notice Ctrl-C
_EPSILON = np.finfo(np.float64).eps


@dataclass(frozen=True)
class Matrices:
    """A stack of square matrices, from which `kernel`'s formula makes the kernel's values.

    Attributes
    ----------
    sums : dot products; or minus half the squared distances; or the values themselves.
    sizes : for each matrix and row, its squared norm, or the like.
    moments : the mean and the variance of each row's entries, if each fit finds its own γ.
    rows : the data behind each matrix, if the learner `needs_start`.
    """

    kernel: Kernel
    sums: Floats
    sizes: Floats
    n_features: int
    moments: tuple[Floats, Floats] | None = None
    rows: Floats | None = None

    @classmethod
    def of(cls, learner: Learner, blocks: Matrix, weights: Floats, n_threads: int) -> "Matrices":
        """Take a sequence of data matrices, and the weights of their training rows."""
        kernel, (n_rows, n_features) = learner.kernel, blocks[0].shape
        if kernel is None:
            return cls._of_values(np.array(blocks), 1)
        if learner.gamma == "auto":
            kernel = replace(kernel, gamma=1 / n_features)
        if not takes_dot_products(kernel, blocks[0]):
            values = np.empty((len(blocks), n_rows, n_rows))
            for at, X in enumerate(blocks):
                if learner.gamma == "scale":
                    gamma = scale_gamma(X, weights[at], kernel=kernel.name)  # type: ignore[arg-type]
                    kernel = replace(kernel, gamma=gamma)
                values[at] = kernel_matrix(kernel, X, n_threads=n_threads)
            return cls._of_values(values, n_features)

        moments = (blocks.mean(axis=2), blocks.var(axis=2)) if learner.gamma == "scale" else None
        is_distance = kernel.definition.basis is Basis.DISTANCE
        if is_distance:
            blocks = blocks - blocks.mean(axis=1, keepdims=True)
        if n_rows**2 * n_features < _LONG_PRODUCT:
            sums = blocks @ blocks.swapaxes(1, 2)
        else:
            sums = np.array([kernel_matrix(_LINEAR, X, n_threads=n_threads) for X in blocks])
        norms = sums.diagonal(axis1=1, axis2=2).copy()
        if is_distance:
            sums -= norms[:, :, None] / 2
            sums -= norms[:, None] / 2
        rows = blocks if learner.needs_start(n_rows, n_features) else None
        return cls(kernel, sums, norms, n_features, moments, rows)

    @classmethod
    def _of_values(cls, values: Floats, n_features: int) -> "Matrices":
        return cls(_LINEAR, values, np.maximum(values.max(axis=2), -values.min(axis=2)), n_features)

    def gram(self, matrix_of: Indices, weights: Floats, ridges: Floats) -> FitsGram:
        """Return the matrix of fits that use these matrices, and train with these weights."""
        kernel, sums, sizes = self.kernel, self.sums, self.sizes
        if self.moments is not None:
            kernel = replace(kernel, gamma=1.0)
        factors = np.full(len(weights), kernel.definition.scale(kernel) ** 2)
        if self.moments is not None:
            means, variances = (each[matrix_of] for each in self.moments)
            mean = np.average(means, 1, weights, keepdims=True)
            variance = np.average(variances + (means - mean) ** 2, 1, weights)
            is_constant = np.sqrt(variance) <= 1e-15 * np.abs(mean[:, 0])
            factors /= np.where(is_constant, 1.0, self.n_features * variance)
        if ridges.shape != weights.shape:  # The intercept has a row.
            sums, sizes = np.pad(sums, ((0, 0), (0, 1), (0, 1))), np.pad(sizes, ((0, 0), (0, 1)))
        formula = kernel.definition.formula(kernel)
        return FitsGram(
            formula, sums, matrix_of, factors, sizes[matrix_of], ridges, self.n_features
        )


def takes_dot_products(kernel: Kernel, X: Matrix) -> bool:
    """Whether one matrix of dot products serves every γ."""
    definition = kernel.definition
    is_product = definition.basis is not Basis.FEATURE_SUM and not definition.compares_amounts
    return is_product and not sparse.issparse(X)


def standardized(learner: Learner, blocks: Floats, counts: Indices) -> Floats:
    """Scale each fit's block by its training rows. A column that only rounding varies is kept."""
    n_rows = counts.sum(axis=1)[:, None, None]
    shares = counts[:, None] / n_rows
    means = shares @ blocks
    centred = blocks - means
    result: Floats = centred if learner.centres else blocks
    if not learner.scales:
        return result
    variances = shares @ centred**2
    is_constant = variances <= (n_rows * means * _EPSILON) ** 2
    return result / np.sqrt(np.where(is_constant, 1.0, variances))
