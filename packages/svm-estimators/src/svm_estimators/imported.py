"""The kernel estimators as `from_libsvm` returns them, which predict just as LIBSVM does.

LIBSVM differs in two ways. Its models have no number of features: whatever a row or a support
vector lacks is zero. And its labels come in any order, on which tied votes and the last digits of
its probabilities depend.
"""

from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.utils import check_array
from svm_calibration import couple
from svm_calibration.platt import sigmoid
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_multiclass import Machines, OneVsOne

from svm_estimators._base import KernelClassifier, KernelMachine, SingleMachine
from svm_estimators.one_class import OneClassSVM
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR


def reordered_pairs(order: Indices) -> tuple[Indices, Floats]:
    """If class `order[p]` moves to position p, return each new pair's old number and its sign.

    >>> reordered_pairs(np.array([2, 0, 1]))
    (array([1, 2, 0]), array([-1., -1.,  1.]))
    """
    first, second = (order[side] for side in np.triu_indices(len(order), 1))
    low, high = np.minimum(first, second), np.maximum(first, second)
    numbers = low * (2 * len(order) - low - 1) // 2 + high - low - 1
    return numbers, np.where(first < second, 1.0, -1.0)


class _AnyWidth(KernelMachine):
    """Takes rows with any number of features."""

    n_features_in_: int

    def _matched(self, X: Any) -> tuple[Self, Any]:
        """Return a model and rows of the same width."""
        if not hasattr(self, "support_") or callable(self.kernel):
            return self, X
        rows = check_array(X, accept_sparse="csr", dtype=np.float64, input_name="X")
        width = rows.shape[1]
        if width == self.n_features_in_:
            return self, X
        if self._is_stored:  # Later columns are training rows that are not support vectors.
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
    """`classes_` is sorted as always; `classes_[label_order_]` is the order in the file."""

    label_order_: Indices

    def _adopt(self, X: Any, classes: Any, machines: Machines) -> None:
        if hasattr(self, "label_order_"):  # A new fit owes nothing to the file.
            del self.label_order_
        super()._adopt(X, classes, machines)

    def _map_decisions(
        self, X: Any, function: Callable[[Floats], Any], bounded: bool = False
    ) -> Any:
        model, rows = self._matched(X)
        return KernelClassifier._map_decisions(model, rows, function, bounded)

    def _winners(self, decisions: Floats) -> Any:
        if self.break_ties or not hasattr(self, "label_order_"):
            return super()._winners(decisions)
        pairs, signs = reordered_pairs(self.label_order_)
        return self.label_order_[OneVsOne(len(self.classes_)).winners(signs * decisions[:, pairs])]

    def _probabilities(self, decisions: Floats) -> Floats:
        if not (hasattr(self, "label_order_") and hasattr(self, "platt_")):
            return super()._probabilities(decisions)
        pairs, signs = reordered_pairs(self.label_order_)
        exponents = decisions * self.platt_[:, 0] + self.platt_[:, 1]
        in_file_order = couple(sigmoid(signs * exponents[:, pairs]), len(self.classes_))
        return in_file_order[:, np.argsort(self.label_order_)]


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


IMPORTED: dict[str, Any] = {
    "c_svc": ImportedSVC,
    "nu_svc": ImportedNuSVC,
    "one_class": ImportedOneClassSVM,
    "epsilon_svr": ImportedSVR,
    "nu_svr": ImportedNuSVR,
}
