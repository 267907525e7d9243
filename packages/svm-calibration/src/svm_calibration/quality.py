"""How good probabilities are: log loss, Brier score and the reliability curve.

The two scores take either P(positive) with binary labels (boolean, 0/1 or ±1), or one column per
class with each row's class number.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike

from svm_calibration.outcomes import Floats, as_outcomes, as_weights


def log_loss(y: ArrayLike, probabilities: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the mean of −ln P(the true class), with probabilities kept above 2⁻⁵².

    >>> round(log_loss([0, 1], [0.5, 0.5]), 4)
    0.6931
    """
    truth, table = _as_tables(y, probabilities)
    losses = -np.log(np.maximum((truth * table).sum(axis=1), np.finfo(np.float64).eps))
    return float(np.average(losses, weights=as_weights(weights, len(table))))


def brier_score(y: ArrayLike, probabilities: ArrayLike, weights: ArrayLike | None = None) -> float:
    """Return the mean squared error: of P(positive) for two classes, summed over more."""
    truth, table = _as_tables(y, probabilities)
    errors = ((truth - table) ** 2).sum(axis=1) / (2 if table.shape[1] == 2 else 1)
    return float(np.average(errors, weights=as_weights(weights, len(table))))


@dataclass(frozen=True)
class ReliabilityCurve:
    """For each bin that holds rows: the mean probability, the share of positives, the weight."""

    predicted: Floats
    observed: Floats
    counts: Floats


def reliability_curve(
    y: ArrayLike, probabilities: ArrayLike, n_bins: int = 10, weights: ArrayLike | None = None
) -> ReliabilityCurve:
    """Sort P(positive) into bins of equal width, and compare each bin with what happened."""
    truth, table = _as_tables(y, probabilities)
    if table.shape[1] != 2 or n_bins < 1:
        raise ValueError("A reliability curve needs two classes and at least one bin.")
    weights = as_weights(weights, len(table))
    bins = np.searchsorted(np.linspace(0, 1, n_bins + 1)[1:-1], table[:, 1])
    counts = np.bincount(bins, weights).astype(np.float64)
    predicted, observed = (np.bincount(bins, weights * part[:, 1]) for part in (table, truth))
    used = counts > 0
    counts = counts[used]
    return ReliabilityCurve(predicted[used] / counts, observed[used] / counts, counts)


def _as_tables(y: ArrayLike, probabilities: ArrayLike) -> tuple[Floats, Floats]:
    """Return the truth and the probabilities, each with one column per class."""
    table, codes = np.asarray(probabilities, dtype=np.float64), np.asarray(y)
    if table.ndim != 2:
        codes, table = as_outcomes(y, table)
        table = np.column_stack([1 - table, table])
    if codes.shape != table.shape[:1] or not np.isin(codes, np.arange(table.shape[1])).all():
        raise ValueError(f"y must hold a class number below {table.shape[1]} for each row.")
    if not ((table >= 0) & (table <= 1)).all():
        raise ValueError("Probabilities must lie between 0 and 1.")
    return (codes[:, None] == np.arange(table.shape[1])).astype(np.float64), table
