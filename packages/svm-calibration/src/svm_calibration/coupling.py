"""Class probabilities from the probabilities of each pair of classes."""

import numpy as np
from numpy.typing import ArrayLike

from svm_calibration.outcomes import Floats

_NEVER_CERTAIN = 1e-7
_VALUES_PER_BATCH = 2**20


def couple(pairwise: ArrayLike, n_classes: int, tol: float | None = None) -> Floats:
    """Return class probabilities, of shape (rows, classes), that best agree with the pairs'.

    `pairwise` has a column for each pair i < j, in the order (0, 1), (0, 2), …, which holds
    rⱼᵢ = P(j | i or j). The result minimises Σ (rⱼᵢ pᵢ − rᵢⱼ pⱼ)² (Wu, Lin and Weng 2004, their
    second method). The default `tol`, 0.005 / classes, is LIBSVM's, so that a model gives the same
    probabilities in both.

    >>> couple([[0.3 / 0.8, 0.2 / 0.7, 0.2 / 0.5]], 3, tol=1e-9).round(4)
    array([[0.5, 0.3, 0.2]])
    """
    second = np.asarray(pairwise, dtype=np.float64)
    if second.ndim != 2 or second.shape[1] != n_classes * (n_classes - 1) // 2 or n_classes < 2:
        raise ValueError(f"Expected a column for each pair of {n_classes} classes: {second.shape}.")
    if not ((second >= 0) & (second <= 1)).all():
        raise ValueError("Pairwise probabilities must lie between 0 and 1.")
    second = second.clip(_NEVER_CERTAIN, 1 - _NEVER_CERTAIN)
    if n_classes == 2:
        return np.hstack([1 - second, second])
    tol = 0.005 / n_classes if tol is None else tol
    batches = np.array_split(second, 1 + len(second) * n_classes**2 // _VALUES_PER_BATCH)
    return np.vstack([_couple_batch(batch, n_classes, tol) for batch in batches])


def _couple_batch(second: Floats, n_classes: int, tol: float) -> Floats:
    """A lone row is doubled. NumPy then adds over the classes in order, as it does in a batch."""
    rows = second.repeat(2, axis=0) if len(second) == 1 else second
    return _minimise(_quadratic_form(rows, n_classes), tol).T[: len(second)]


def _quadratic_form(second: Floats, n_classes: int) -> Floats:
    """Return Q, of shape (classes, classes, rows), for which the objective is pᵀQp."""
    i, j = np.triu_indices(n_classes, 1)
    beats = np.zeros((n_classes, n_classes, len(second)))
    beats[j, i], beats[i, j] = second.T, 1 - second.T
    form = -beats * beats.transpose(1, 0, 2)
    form[np.diag_indices(n_classes)] = (beats**2).sum(axis=0)
    return form


def _minimise(form: Floats, tol: float) -> Floats:
    """Update one class at a time. At the optimum every entry of Qp equals pᵀQp."""
    n_classes = len(form)
    p = np.full(form.shape[1:], 1 / n_classes)
    for _ in range(max(1000, n_classes)):
        gradient = (form * p).sum(axis=1)
        unsettled = np.abs(gradient - (p * gradient).sum(axis=0)).max(axis=0, initial=0.0) >= tol
        if not unsettled.any():
            break
        for k in range(n_classes):
            change = unsettled * ((p * gradient).sum(axis=0) - gradient[k]) / form[k, k]
            p[k] += change
            p /= 1 + change
            gradient = (gradient + change * form[k]) / (1 + change)
    return p
