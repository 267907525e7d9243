"""Checks of labels and weights that all estimators share."""

from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import Labels


def row_weights(sample_weight: ArrayLike | None, n_rows: int) -> Floats:
    """Return one weight per row, from None, a number or an array."""
    if sample_weight is None:
        return np.ones(n_rows)
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    weights: Floats = check_array(
        sample_weight, ensure_2d=False, dtype=np.float64, input_name="sample_weight"
    )
    if weights.shape != (n_rows,):
        raise ValueError(
            f"sample_weight and X have incompatible shapes: {weights.shape} for {n_rows} rows."
        )
    if weights.min() < 0:
        raise ValueError(f"sample_weight has a negative value, in row {weights.argmin()}.")
    if weights.max() == 0:
        raise ValueError("Sample weights must contain at least one non-zero number.")
    return weights


def weighted_labels(
    y: NDArray[Any], sample_weight: ArrayLike | None, class_weight: Any, allow_one: bool = False
) -> Labels:
    """Check and number the labels, and give them their weights. `allow_one` is `Labels.of`'s."""
    weights = row_weights(sample_weight, len(y))
    if y.ndim == 2:
        return Labels.of_matrix(y, weights, _class_weights(class_weight, np.arange(2)))
    classes, codes = class_codes(y)
    return Labels.of(classes, codes, weights, _class_weights(class_weight, classes), allow_one)


def _class_weights(class_weight: Any, classes: NDArray[Any]) -> Floats | None:
    return None if class_weight == "balanced" else listed_class_weights(class_weight, classes)


def class_codes(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the sorted labels and each row's position among them; refuse continuous targets."""
    # Whole numbers and text always are labels, and the check takes longer than a small fit.
    is_whole = y.dtype.kind == "f" and ((y == y.round()) & (abs(y) < np.float64(2**53))).all()
    if not (is_whole or y.dtype.kind in "biU"):
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, classes.searchsorted(y)


def listed_class_weights(class_weight: dict[Any, float] | None, classes: NDArray[Any]) -> Floats:
    """Return the weight of each class; those that the dictionary leaves out have weight 1."""
    if class_weight is None:
        return np.ones(len(classes))
    weights: Floats = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, not {class_weight!r}.")
    return weights
