"""The estimators as `from_libsvm` returns them, which predict just as LIBSVM and LIBLINEAR do.

Those differ in three ways. Their models have no number of features: whatever a row or a support
vector lacks is zero. Their labels come in any order, on which ties and the last digits of
probabilities depend. And a classifier may have just one label.
"""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from sklearn.utils.validation import check_is_fitted
from svm_calibration import couple
from svm_calibration.platt import sigmoid
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_multiclass import Machines, OneVsOne

from svm_estimators._base import (
    Estimator,
    KernelClassifier,
    KernelMachine,
    LinearMachine,
    SingleMachine,
    features,
    is_given,
)
from svm_estimators.linear_svc import LinearSVC
from svm_estimators.linear_svr import LinearSVR
from svm_estimators.one_class import OneClassSVM
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

FROM_THE_FILE = "label_order_", "zero_based_", "laplace_scale_", "density_marks_"


def reordered_pairs(order: Indices) -> tuple[Indices, Floats]:
    """If class `order[p]` moves to position p, return each new pair's old number and its sign.

    >>> reordered_pairs(np.array([2, 0, 1]))
    (array([1, 2, 0]), array([-1., -1.,  1.]))
    """
    first, second = (order[side] for side in np.triu_indices(len(order), 1))
    low, high = np.minimum(first, second), np.maximum(first, second)
    numbers = low * (2 * len(order) - low - 1) // 2 + high - low - 1
    return numbers, np.where(first < second, 1.0, -1.0)


def reordered(machines: Machines, order: Indices) -> Machines:
    """Move class `order[p]` to position p. A pair whose classes change places changes sign."""
    bounds, rows, blocks = machines.bounds, [], []
    for new, old in enumerate(order):
        others = np.delete(order, new)
        was_later, is_later = old > others, new > np.delete(np.arange(len(order)), new)
        own = slice(bounds[old], bounds[old + 1])
        block = machines.weights[others - (others > old), own]
        blocks.append(np.where(was_later == is_later, 1.0, -1.0)[:, None] * block)
        rows.append(machines.support[own])
    pairs, signs = reordered_pairs(order)
    n_support, intercepts = machines.n_support[order], signs * machines.intercepts[pairs]
    return Machines(machines.scheme, np.concatenate(rows), n_support, np.hstack(blocks), intercepts)


def is_imported(model: Any) -> bool:
    """Whether a model is from `from_libsvm`, and so takes rows with any number of features."""
    return isinstance(model, _Imported)


class _Imported(Estimator):
    """`classes_` is sorted as always; `classes_[label_order_]` is the order in the file.

    `zero_based_` is true if the first column is the feature that the file gives the index 0.
    `laplace_scale_` and `density_marks_` are what `svm-train -b 1` adds to a regressor and to a
    one-class model.
    """

    n_features_in_: int
    label_order_: Indices
    zero_based_ = False

    def _check_parameters(self) -> None:
        """Every fit starts here, on its own copy. A new model owes nothing to the file."""
        super()._check_parameters()
        for name in FROM_THE_FILE:
            self.__dict__.pop(name, None)


class _AnyWidth(_Imported, KernelMachine):
    """A kernel machine for which extra features count: they add to a distance."""

    def _matched(self, X: Any) -> tuple[Self, Any]:
        """Return a model and rows of the same width."""
        if not hasattr(self, "support_") or callable(self.kernel):
            return self, X
        if getattr(X, "shape", ())[1:] == (self.n_features_in_,):
            return self, X
        rows = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
        width = rows.shape[1]
        if width == self.n_features_in_:
            return self, X
        if is_given(self.kernel):  # Later columns are training rows that are not support vectors.
            return self, rows[:, : self.n_features_in_]
        if width < self.n_features_in_:
            return self, _widened(rows, self.n_features_in_)
        wider = copy(self)
        wider.n_features_in_, wider.support_vectors_ = width, _widened(self.support_vectors_, width)
        return wider, rows


def _widened(matrix: Matrix, width: int) -> Matrix:
    rows = sparse.csr_array(matrix)
    return sparse.csr_array((rows.data, rows.indices, rows.indptr), shape=(rows.shape[0], width))


class _ImportedMachine(_AnyWidth, SingleMachine):
    def _values(self, X: Any) -> Floats:
        model, rows = self._matched(X)
        return SingleMachine._values(model, rows)


class _ImportedClassifier(_AnyWidth, KernelClassifier):
    def _map_decisions(
        self, X: Any, function: Callable[[Floats], Any], bounded: bool = False
    ) -> Any:
        model, rows = self._matched(X)
        if hasattr(self, "classes_") and len(self.classes_) == 1:  # It has no machines.
            return function(np.empty((features(model, rows, as_given=True).shape[0], 0)))
        return KernelClassifier._map_decisions(model, rows, function, bounded)

    def _winners(self, decisions: Floats) -> Any:
        if self.break_ties or not hasattr(self, "label_order_"):
            return super()._winners(decisions)
        pairs, signs = reordered_pairs(self.label_order_)
        return self.label_order_[OneVsOne(len(self.classes_)).winners(signs * decisions[:, pairs])]

    def _probabilities(self, decisions: Floats) -> Floats:
        if not (hasattr(self, "label_order_") and hasattr(self, "platt_")):
            return super()._probabilities(decisions)
        if len(self.classes_) == 1:
            return np.ones((len(decisions), 1))
        pairs, signs = reordered_pairs(self.label_order_)
        exponents = decisions * self.platt_[:, 0] + self.platt_[:, 1]
        in_file_order = couple(sigmoid(signs * exponents[:, pairs]), len(self.classes_))
        return in_file_order[:, np.argsort(self.label_order_)]


class _ImportedLinear(_Imported, LinearMachine):
    def _values(self, X: Any) -> Floats:
        check_is_fitted(self, "coef_")
        rows = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
        if rows.shape[1] != self.n_features_in_:  # Extra features have no weight.
            X = _widened(rows[:, : self.n_features_in_], self.n_features_in_)
        return super()._values(X)


class ImportedLinearSVC(_ImportedLinear, LinearSVC):
    """A `LinearSVC` from a LIBLINEAR model, which may be a logistic regression."""

    @property
    def _tie_order(self) -> Indices:
        """The classes, from the one that wins ties to the one that loses them."""
        if not hasattr(self, "label_order_"):
            return np.arange(len(self.classes_))
        return self.label_order_[::-1] if len(self.classes_) == 2 else self.label_order_

    def predict(self, X: Any) -> Any:
        """Return the label of the class with the highest decision value."""
        values, order = self._values(X), self._tie_order
        scores = self._scheme().scores(values)[:, order]
        return self.classes_.take(order[np.argmax(scores, axis=1)])


class ImportedLinearSVR(_ImportedLinear, LinearSVR):
    """A `LinearSVR` from a LIBLINEAR model."""


class ImportedSVC(_ImportedClassifier, SVC):
    """An `SVC` from a LIBSVM model."""


class ImportedNuSVC(_ImportedClassifier, NuSVC):
    """A `NuSVC` from a LIBSVM model."""


class ImportedOneClassSVM(_ImportedMachine, OneClassSVM):
    """A `OneClassSVM` from a LIBSVM model."""


class ImportedSVR(_ImportedMachine, SVR):
    """An `SVR` from a LIBSVM model."""


class ImportedNuSVR(_ImportedMachine, NuSVR):
    """A `NuSVR` from a LIBSVM model."""


# By LIBSVM's `svm_type`: the estimator that fits such a model, and the one that holds it when read.
SVM_TYPES: dict[str, tuple[Any, Any]] = {
    "c_svc": (SVC, ImportedSVC),
    "nu_svc": (NuSVC, ImportedNuSVC),
    "one_class": (OneClassSVM, ImportedOneClassSVM),
    "epsilon_svr": (SVR, ImportedSVR),
    "nu_svr": (NuSVR, ImportedNuSVR),
}
IMPORTED = {name: imported for name, (_, imported) in SVM_TYPES.items()}
