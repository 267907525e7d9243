"""Checks of labels and weights that all estimators share."""

from dataclasses import dataclass
from numbers import Real
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.utils import check_array, compute_class_weight
from sklearn.utils.multiclass import check_classification_targets
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import OnePerTarget, Problems, Scheme
from svm_selection.tasks import balancing_weights

from svm_estimators._base.attributes import scheme_named


def row_count(X: Any) -> int:
    """Count the rows of an array, a sparse matrix, a data frame or a list of anything."""
    if isinstance(X, list | tuple):
        return len(X)
    return int((getattr(X, "shape", None) or np.asarray(X).shape or (0,))[0])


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


@dataclass(frozen=True)
class Labels:
    """A classifier's training labels. Rows and classes of weight 0 are as if they were absent.

    Attributes
    ----------
    classes : the sorted labels that have any weight.
    codes : each row's position in `classes`, or −1 if it has no weight.
    class_weights : one for each class.
    weights : each row's own weight; `costs` is that times its class's weight.
    is_positive : for a matrix of yes-or-no labels, that matrix. `classes` then numbers its columns,
        every code is 0 or −1, `class_weights` has a row for each column, and `costs` lacks them.
    """

    classes: NDArray[Any]
    codes: Indices
    class_weights: Floats
    weights: Floats
    costs: Floats
    is_positive: NDArray[np.bool_] | None = None

    def scheme(self, multi_class: str) -> Scheme:
        """Return the scheme of the machines."""
        if self.is_positive is not None:
            return OnePerTarget(len(self.classes))
        return scheme_named(multi_class, len(self.classes))

    def problems(self, scheme: Scheme) -> Problems:
        """Return each machine's rows and signs."""
        if isinstance(scheme, OnePerTarget):
            return scheme.problems(self.codes, self.is_positive)
        return scheme.problems(self.codes)

    def costs_in(self, problems: Problems) -> Floats:
        """Return the factor on C of each entry of the problems."""
        costs = self.costs[problems.rows]
        if self.is_positive is None:
            return costs
        machines = np.arange(len(problems)).repeat(np.diff(problems.starts))
        return np.asarray(costs * self.class_weights[machines, (problems.signs > 0).astype(int)])


def weighted_labels(
    y: NDArray[Any], sample_weight: ArrayLike | None, class_weight: Any, allow_one: bool = False
) -> Labels:
    """Number the classes, and combine the two kinds of weight.

    With `allow_one`, weights that leave a single class are accepted, as bagging needs for a rare
    class. No class is then left out.
    """
    weights = row_weights(sample_weight, len(y))
    if y.ndim == 2:
        return _label_matrix(y, weights, class_weight)
    classes, codes = class_codes(y)
    totals = np.bincount(codes, weights)
    if class_weight == "balanced":
        class_weights = balancing_weights(totals)
    else:
        class_weights = listed_class_weights(class_weight, classes)

    present = totals * class_weights > 0
    if allow_one and present.sum() == 1:
        present[:] = True
    if present.sum() < 2:
        among = "" if present.all() else " with a weight above zero"
        raise ValueError(
            f"The number of classes has to be greater than one; got {present.sum()} class{among}."
        )
    costs = weights * class_weights[codes]
    codes = np.where(costs > 0, np.cumsum(present)[codes] - 1, -1)
    return Labels(classes[present], codes, class_weights[present], weights * (costs > 0), costs)


def _label_matrix(y: NDArray[Any], weights: Floats, class_weight: Any) -> Labels:
    """Each column is a problem of its own, whose classes are 0 and 1."""
    if y.dtype.kind not in "biufO" or not ((y == 0) | (y == 1)).all():
        raise ValueError(
            "A y of several columns must hold only 0 and 1, or False and True: a yes or no for "
            "each label. For other values use MultiOutputClassifier, or a regressor."
        )
    is_positive, n_labels = y == 1, y.shape[1]
    if class_weight == "balanced":
        totals = np.column_stack([weights @ ~is_positive, weights @ is_positive])
        class_weights = np.array([balancing_weights(each) for each in totals])
    else:
        class_weights = np.tile(listed_class_weights(class_weight, np.arange(2)), (n_labels, 1))
    codes = np.where(weights > 0, 0, -1)
    return Labels(np.arange(n_labels), codes, class_weights, weights, weights, is_positive)


def class_codes(y: NDArray[Any]) -> tuple[NDArray[Any], Indices]:
    """Return the sorted labels and each row's position among them; refuse continuous targets."""
    # Whole numbers and text always are labels, and the check takes longer than a small fit.
    is_whole = y.dtype.kind == "f" and ((y == y.round()) & (abs(y) < np.float64(2**53))).all()
    if not (is_whole or y.dtype.kind in "biU"):
        check_classification_targets(y)
    classes = np.unique(y)
    return classes, np.searchsorted(classes, y)


def listed_class_weights(class_weight: dict[Any, float] | None, classes: NDArray[Any]) -> Floats:
    """Return the weight of each class; those that the dictionary leaves out have weight 1."""
    if class_weight is None:
        return np.ones(len(classes))
    weights: Floats = compute_class_weight(class_weight, classes=classes, y=classes)
    if not (np.isfinite(weights) & (weights >= 0)).all():
        raise ValueError(f"class_weight must be finite and not negative, not {class_weight!r}.")
    return weights
