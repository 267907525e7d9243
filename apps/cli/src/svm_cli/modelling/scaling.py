"""The filling and scaling that each fit learns from its own training rows."""

from dataclasses import dataclass

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_cli.options import TrainingOptions
from svm_cli.reading import Features

_MOST_DENSIFIED = 64  # A sparse block this narrow is quicker to use as a dense one.
_LEAST_SPREAD = 1e-150  # The square of a smaller one underflows.


@dataclass(frozen=True)
class Scaling:
    """Feature j becomes (x − centre[j]) × factor[j], after `fill[j]` has replaced its gaps.

    `fill` and `centre` cover the dense block only, so that zeros stay zeros in the other. A feature
    that the training rows never vary, such as a category that they lack, has factor 0.
    """

    fill: Floats
    centre: Floats
    factor: Floats

    @classmethod
    def fit(cls, features: Features, standardize: bool = True) -> "Scaling":
        """Learn medians, means and standard deviations, and the sparse block's largest values."""
        is_gap = np.isnan(features.dense)
        fill = np.nanmedian(np.where(is_gap.all(axis=0), 0.0, features.dense), axis=0)
        filled = np.where(is_gap, fill, features.dense)
        spread = np.where(np.ptp(filled, axis=0) > 0, filled.std(axis=0), 0.0)
        centre = filled.mean(axis=0)
        largest = np.zeros(features.sparse.shape[1])
        np.maximum.at(largest, features.sparse.indices, np.abs(features.sparse.data))
        # Values within ±1 are flags or normalised text, whose proportions mean something.
        if not standardize or largest.max(initial=0) <= 1:
            largest = np.sign(largest)
        if not standardize:
            centre, spread = np.zeros_like(centre), np.ones_like(spread)
        sizes = np.concatenate([spread, largest])
        return cls(fill, centre, 1 / np.where(sizes > _LEAST_SPREAD, sizes, np.inf))

    def apply(self, features: Features) -> Matrix:
        """Return the scaled rows: a dense matrix, unless the sparse block is wide."""
        n_dense = len(self.fill)
        dense = np.where(np.isnan(features.dense), self.fill, features.dense)
        dense -= self.centre
        dense *= self.factor[:n_dense]
        rest = features.sparse.copy()
        rest.data *= self.factor[n_dense:][rest.indices]
        if rest.shape[1] <= max(_MOST_DENSIFIED, n_dense):
            return np.hstack([dense, rest.toarray()]) if rest.shape[1] else dense
        return sparse.hstack([sparse.csr_array(dense), rest], format="csr") if n_dense else rest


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
    return Scaling.fit(features, options.standardize)
