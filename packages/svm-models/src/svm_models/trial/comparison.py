"""Rows on which to try a converted model, and the comparison of its answers with the original's."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Matrix

from svm_models.kernel_model import KernelModel
from svm_models.model import Model

N_TRIAL_ROWS, _WIDEST_DENSE = 32, 100_000
_ROWS_PER_CLOSE_CALL = 250  # Among so many, rounding may move one across a boundary.


def trial_rows(model: Model) -> Matrix:
    """Return rows near the support vectors, where a kernel's values are not all zero."""
    rng, width = np.random.default_rng(0), model.n_features
    if isinstance(model, KernelModel) and model.vectors.shape[0]:
        first, second = rng.integers(model.vectors.shape[0], size=(2, N_TRIAL_ROWS))
        steps = sparse.diags_array(np.geomspace(1e-3, 0.4, N_TRIAL_ROWS))
        return model.vectors[first] + steps @ (model.vectors[second] - model.vectors[first])
    if isinstance(model, KernelModel) and not sparse.issparse(model.vectors):
        return rng.random((N_TRIAL_ROWS, width))
    if width <= _WIDEST_DENSE:
        return rng.normal(size=(N_TRIAL_ROWS, width))
    shape, density = (N_TRIAL_ROWS, width), _WIDEST_DENSE / width
    return sparse.random_array(shape, density=density, format="csr", random_state=rng)


def nudges(model: Model, size: float) -> tuple[Floats, Floats]:
    """Return two opposite changes of the decision values, which settle any tie both ways."""
    change = size * np.linspace(1, 2, len(model.intercepts))
    return change, -change


def require_same(
    name: str, found: Any, expected: Any, share: float, slack: float, nudged: Sequence[Any] = ()
) -> None:
    """Raise `ValueError` unless labels are equal, and values within a `share` of their range.

    `nudged` are the expected answers under `nudges`. Rows on which they change are ties.
    """
    found, expected = np.asarray(found), np.asarray(expected)
    if found.shape != expected.shape:
        raise ValueError(f"{name} has the shape {found.shape}, not {expected.shape}")

    def is_same(other: Any) -> Any:
        if expected.dtype.kind == "f":
            tolerance = share * (np.ptp(expected) or np.abs(expected).max()) + slack
            same = np.abs(other - expected) <= tolerance + 2 * np.abs(np.spacing(other))
        else:
            same = other == expected
        return same.reshape(len(same), -1).all(axis=1)

    is_wrong = ~is_same(found)
    for other in nudged:
        is_wrong &= is_same(np.asarray(other))
    if is_wrong.sum() > len(found) // _ROWS_PER_CLOSE_CALL:
        raise ValueError(f"{name} differs in {is_wrong.sum()} of {len(found)} rows")
