"""What `-b 1` means in LIBSVM for a regressor and for a one-class model."""

import warnings

import numpy as np
from svm_kernels.arrays import Floats

LAPLACE_FOLDS = 5
LAPLACE_NOTE = (
    "Prob. model for test data: target value = predicted value + z,\n"
    "z: Laplace distribution e^(-|z|/sigma)/(2sigma),sigma="
)
_BINS_PER_SIDE = 5
_SUREST = 0.001


def laplace_scale(errors: Floats) -> float:
    """Return the mean size of held-out errors, without those beyond five standard deviations."""
    sizes = np.abs(errors)
    return float(sizes[sizes <= 5 * np.sqrt(2) * sizes.mean()].mean())


def density_marks(values: Floats) -> Floats | None:
    """Return the middles of five equally full bins of decision values on each side of zero.

    The method is Que and Lin's, "One-class SVM probabilistic outputs".
    """
    values, n_outside = np.sort(values), int((values < 0).sum())
    n_inside, steps = len(values) - n_outside, np.arange(_BINS_PER_SIDE)
    if min(n_outside, n_inside) < _BINS_PER_SIDE:
        message = f"Probabilities need {_BINS_PER_SIDE} rows on each side, so the model has none."
        warnings.warn(message, stacklevel=2)
        return None
    outside = values[steps * n_outside // _BINS_PER_SIDE]
    inside = values[n_outside - 1 + (steps + 1) * n_inside // _BINS_PER_SIDE]
    edges: Floats = np.concatenate([outside, [0.0], inside])
    return (edges[:-1] + edges[1:]) / 2


def normal_probabilities(values: Floats, marks: Floats) -> Floats:
    """Return the share of the marks that each decision value has reached."""
    shares = np.searchsorted(marks, values, side="right") / len(marks)
    return np.clip(shares, _SUREST, 1 - _SUREST)
