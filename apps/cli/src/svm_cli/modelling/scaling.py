"""What each fit learns from its own training rows: filling, scaling and Nyström's features."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse
from sklearn.feature_extraction.text import TfidfTransformer
from svm_kernels import Kernel, kernel_matrix
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_kernels.kernel import KERNELS
from svm_runtime import single_threaded_blas

from svm_cli.options import TrainingOptions
from svm_cli.reading.features import Features

_MOST_DENSIFIED = 64  # A sparse block this narrow is quicker to use as a dense one.
_RARE = 0.25  # The same share keeps LIBSVM data sparse.
_FAR = 1000.0  # in standard deviations
_LEAST_SPREAD = 1e-150  # The square of a smaller one underflows.
_USUAL_COMPONENTS, _LEAST_COMPONENTS = 500, 100
_MOST_FEATURE_BYTES = 4e9
_ONLY_ROUNDING = 1e-13  # An eigenvalue below this share of the largest says nothing.


@dataclass(frozen=True)
class Scaling:
    """Feature j becomes (x − centre[j]) × factor[j], after `fill[j]` has replaced its gaps.

    `fill` and `centre` cover the dense block only, so that zeros stay zeros in the other. A feature
    that the training rows never vary, such as a category that they lack, has factor 0.

    Each block of word counts then follows as TF-IDF, with rows of length 1. `idf` holds its words'
    weights, which are 0 for a word that the training rows lack.
    """

    fill: Floats
    centre: Floats
    factor: Floats
    idf: tuple[Floats, ...] = ()

    @classmethod
    def fit(cls, features: Features, standardize: bool = True, centred: bool = True) -> "Scaling":
        """Learn medians, means and standard deviations, and the sparse block's largest values.

        Unless it is to be `centred`, the dense block is scaled as the sparse one is.
        """
        largest = np.zeros(features.sparse.shape[1])
        np.maximum.at(largest, features.sparse.indices, np.abs(features.sparse.data))
        largest = _unless_within_1(largest) if standardize else np.sign(largest)
        fill, centre, spread = _measure(features.dense, standardize, centred)
        sizes = np.concatenate([spread, largest])
        factor = 1 / np.where(sizes > _LEAST_SPREAD, sizes, np.inf)
        return cls(fill, centre, factor, tuple(map(_idf, features.word_counts)))

    def apply(self, features: Features) -> Matrix:
        """Return the scaled rows: a dense matrix, unless the sparse block is wide."""
        n_dense = len(self.fill)
        dense = np.where(np.isnan(features.dense), self.fill, features.dense)
        dense -= self.centre
        dense *= self.factor[:n_dense]
        rest = features.sparse.copy()
        rest.data *= self.factor[n_dense:][rest.indices]
        if self.idf:
            texts = map(_tf_idf, features.word_counts, self.idf)
            return sparse.hstack([sparse.csr_array(dense), rest, *texts], format="csr")
        if rest.shape[1] <= max(_MOST_DENSIFIED, n_dense):
            return np.hstack([dense, rest.toarray()]) if rest.shape[1] else dense
        return sparse.hstack([sparse.csr_array(dense), rest], format="csr") if n_dense else rest


def _measure(dense: Floats, standardize: bool, centred: bool) -> tuple[Floats, Floats, Floats]:
    """Return each column's median, the value to subtract, and the size to divide by."""
    zeros, ones = np.zeros(dense.shape[1]), np.ones(dense.shape[1])
    if _are_rare_flags(dense):  # Standardised, the rarest of them would drown the rest.
        return (2 * dense.sum(axis=0) > len(dense)) * 1.0, zeros, ones
    is_gap = np.isnan(dense)
    fill = np.nanmedian(np.where(is_gap.all(axis=0), 0.0, dense), axis=0)
    if not standardize:
        return fill, zeros, ones
    filled = np.where(is_gap, fill, dense)
    if not centred:
        return fill, zeros, _unless_within_1(np.abs(filled).max(axis=0))
    return fill, filled.mean(axis=0), np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 0.0)


def _are_rare_flags(dense: Floats) -> bool:
    """Whether there are many columns, all of 0 and 1 and mostly of 0, as in a fingerprint."""
    if dense.shape[1] <= _MOST_DENSIFIED:
        return False
    n_ones = np.count_nonzero(dense == 1)
    return bool(n_ones == np.count_nonzero(dense) and n_ones < _RARE * dense.size)


def _unless_within_1(largest: Floats) -> Floats:
    """Values within ±1 are flags or normalised amounts, whose proportions mean something."""
    return np.sign(largest) if largest.max(initial=0) <= 1 else largest


def _idf(counts: Any) -> Floats:
    is_seen = np.bincount(counts.indices, minlength=counts.shape[1]) > 0
    return np.asarray(TfidfTransformer().fit(counts).idf_ * is_seen)


def _tf_idf(counts: Any, idf: Floats) -> Any:
    transformer = TfidfTransformer(sublinear_tf=True)
    transformer.idf_ = idf
    weighted = sparse.csr_array(transformer.transform(counts))
    weighted.eliminate_zeros()
    return weighted


@dataclass(frozen=True)
class KernelColumns:
    """For a precomputed kernel, in place of a scaling: it picks the training rows' columns."""

    row_numbers: Indices

    def apply(self, features: Features) -> Matrix:
        """Return each row's kernel values with the training rows."""
        return features.dense[:, self.row_numbers]


def fit_scaling(features: Features, options: TrainingOptions) -> Scaling | KernelColumns:
    """Learn from these training rows how any row becomes the estimator's input."""
    if options.is_precomputed:
        return KernelColumns(features.dense[:, 0].astype(np.int64))
    kernel = KERNELS[options.kernel or "rbf"]
    # A one-class machine parts the rows from the origin, so that must not lie in their midst.
    needs_origin = kernel.compares_amounts or (options.is_one_class and not kernel.ignores_shifts)
    scaling = Scaling.fit(features, options.standardize, centred=not needs_origin)
    if not (options.is_one_class and kernel.ignores_shifts):
        return scaling
    # Any change in what never varied, such as a new category, puts a row far from all others.
    centre = np.where(scaling.factor[: len(scaling.fill)] == 0, scaling.fill, scaling.centre)
    sizes = np.ones(len(scaling.factor))
    sizes[: len(centre)] = np.where(centre == 0, 1, np.abs(centre))
    factor = np.where(scaling.factor == 0, _FAR / sizes, scaling.factor)
    return replace(scaling, centre=centre, factor=factor)


def component_count(n_rows: int) -> int:
    """Return the default number of landmarks, which falls as the features of all rows grow.

    >>> component_count(100_000), component_count(2_000_000)
    (500, 250)
    """
    return max(_LEAST_COMPONENTS, min(_USUAL_COMPONENTS, int(_MOST_FEATURE_BYTES / (8 * n_rows))))


@dataclass(frozen=True)
class NystroemMap:
    """The map x ↦ K(x, rows) @ whitening, whose dot products approximate the kernel.

    A linear machine on these features stands in for the kernel machine.
    """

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
