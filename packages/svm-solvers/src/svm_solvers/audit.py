"""Check a classifier's multipliers against the KKT conditions, row by row."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import ArrayLike
from svm_kernels.arrays import Floats, Indices

from svm_solvers.labels import as_costs, as_signs


@dataclass(frozen=True)
class KKTAudit:
    """Where each row lies, and how well its multiplier agrees.

    Attributes
    ----------
    outside : rows with α = 0, which need a margin y·f of at least 1.
    on_margin : rows with 0 < α < C, which need a margin of 1.
    inside : rows with α = C, which need a margin of at most 1, and are classified rightly.
    misclassified : the other rows with α = C.
    violations : for each row, how far its margin or its multiplier is from what it needs.
    imbalance : |Σ yα|, which must be 0.
    passed : whether the violations and the imbalance are within the tolerance. Multipliers that
        are all below 1 are judged in units of the largest.
    """

    outside: Indices
    on_margin: Indices
    inside: Indices
    misclassified: Indices
    violations: Floats
    imbalance: float
    passed: bool


def kkt_audit(
    y: ArrayLike, decision: ArrayLike, alpha: ArrayLike, C: ArrayLike, tol: float = 1e-3
) -> KKTAudit:
    """Audit the multipliers α ≥ 0 of the training rows, given their decision values f.

    >>> audit = kkt_audit([-1, 1, 1], [-1.0, 1.0, 7.0], [0.25, 0.25, 0.0], C=10.0)
    >>> audit.on_margin, audit.outside, audit.passed
    (array([0, 1]), array([2]), True)
    """
    signs = as_signs(y)
    costs = as_costs(C, len(signs))
    values, multipliers = np.asarray(decision, np.float64), np.asarray(alpha, np.float64)
    if not values.shape == multipliers.shape == signs.shape:
        raise ValueError("y, decision and alpha must each have one entry per row.")
    margins = signs * values
    size = float(np.abs(multipliers).max())
    rounding, unit = 1e-9 * size, min(size, 1.0) or 1.0
    at_zero, at_cost = multipliers <= rounding, multipliers >= costs - rounding
    too_close, too_far = np.where(at_cost, 0.0, 1 - margins), np.where(at_zero, 0.0, margins - 1)
    beyond_bounds = np.maximum(-multipliers, multipliers - costs) / unit
    violations = np.max([too_close, too_far, beyond_bounds], axis=0).clip(0)
    imbalance = abs(float((signs * multipliers).sum()))
    bounded = at_cost & ~at_zero
    return KKTAudit(
        outside=np.flatnonzero(at_zero),
        on_margin=np.flatnonzero(~at_zero & ~at_cost),
        inside=np.flatnonzero(bounded & (margins > 0)),
        misclassified=np.flatnonzero(bounded & (margins <= 0)),
        violations=violations,
        imbalance=imbalance,
        passed=bool(violations.max() <= tol and imbalance <= tol * unit),
    )
