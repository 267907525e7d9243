"""Training labels, with the weights of their rows and of their classes."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from svm_multiclass.schemes import SCHEMES, Floats, Indices, OnePerTarget, Problems, Scheme


def balancing_weights(totals: NDArray[Any]) -> Floats:
    """Return the factors that even out these classes' total weights; 0 for a class with none."""
    share = totals.sum() / np.count_nonzero(totals)
    return np.asarray(share / np.where(totals > 0, totals, np.inf))


def signs_against_rest(codes: Indices, n_classes: int) -> NDArray[np.int8]:
    """Return a row of −1 and +1 for each machine of one-vs-rest."""
    positives = np.arange(n_classes) if n_classes > 2 else np.array([1])
    return np.where(codes == positives[:, None], np.int8(1), np.int8(-1))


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

    @classmethod
    def of(
        cls,
        classes: NDArray[Any],
        codes: Indices,
        weights: Floats,
        class_weights: Floats | None,
        allow_one: bool = False,
    ) -> Self:
        """Combine the two kinds of weight. Without `class_weights`, the classes are balanced.

        With `allow_one`, weights that leave a single class are accepted, as bagging needs for a
        rare class. No class is then left out.
        """
        totals = np.bincount(codes, weights)
        if class_weights is None:
            class_weights = balancing_weights(totals)
        present = totals * class_weights > 0
        if allow_one and present.sum() == 1:
            present[:] = True
        if (count := present.sum()) < 2:
            among = "" if present.all() else " with a weight above zero"
            raise ValueError(
                f"The number of classes has to be greater than one; got {count} class{among}."
            )
        costs = weights * class_weights[codes]
        codes = np.where(costs > 0, np.cumsum(present)[codes] - 1, -1)
        return cls(classes[present], codes, class_weights[present], weights * (costs > 0), costs)

    @classmethod
    def of_matrix(cls, y: NDArray[Any], weights: Floats, class_weights: Floats | None) -> Self:
        """Like `of`. Each column is a problem of its own, whose classes are 0 and 1."""
        if y.dtype.kind not in "biufO" or not ((y == 0) | (y == 1)).all():
            raise ValueError(
                "A y of several columns must hold only 0 and 1, or False and True: a yes or no for "
                "each label. For other values use MultiOutputClassifier, or a regressor."
            )
        is_positive, n_labels = y == 1, y.shape[1]
        if class_weights is None:
            totals = np.column_stack([weights @ ~is_positive, weights @ is_positive])
            by_label = np.array([balancing_weights(each) for each in totals])
        else:
            by_label = np.tile(class_weights, (n_labels, 1))
        codes = np.where(weights > 0, 0, -1)
        return cls(np.arange(n_labels), codes, by_label, weights, weights, is_positive)

    def scheme(self, multi_class: str) -> Scheme:
        """Return the scheme of the machines."""
        if self.is_positive is not None:
            return OnePerTarget(len(self.classes))
        return SCHEMES[multi_class](len(self.classes))

    def problems(self, scheme: Scheme) -> Problems:
        """Return each machine's rows and signs."""
        if isinstance(scheme, OnePerTarget):
            return scheme.problems(self.codes, self.is_positive)
        return scheme.problems(self.codes)

    def tables(self) -> tuple[NDArray[np.int8], Floats]:
        """Return each machine's signs against the rest; and its costs, or one row for all."""
        if self.is_positive is None:
            return signs_against_rest(self.codes, len(self.classes)), self.costs[None]
        signs = np.where(self.is_positive, np.int8(1), np.int8(-1)).T.copy()
        for_no, for_yes = np.hsplit(self.class_weights, 2)
        return signs, self.costs * np.where(signs > 0, for_yes, for_no)

    def costs_in(self, problems: Problems) -> Floats:
        """Return the factor on C of each entry of the problems."""
        costs = self.costs[problems.rows]
        if self.is_positive is None:
            return costs
        machines = np.arange(len(problems)).repeat(np.diff(problems.starts))
        return np.asarray(costs * self.class_weights[machines, (problems.signs > 0).astype(int)])
