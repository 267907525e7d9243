"""A training file as LIBSVM understands it, and one fit with its options."""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from svm_datasets.files import read_libsvm_rows
from svm_estimators import SVC, SVR, NuSVC, NuSVR, OneClassSVM
from svm_kernels.arrays import Floats, Indices

from svm_libsvm_tools.arguments import SvmType, Training
from svm_libsvm_tools.predict import features

_ESTIMATORS = dict(zip(SvmType, (SVC, NuSVC, OneClassSVM, SVR, NuSVR), strict=True))


@dataclass(frozen=True)
class TrainingFile:
    """Training rows and their labels.

    Attributes
    ----------
    X : sparse rows, or the square matrix of a precomputed kernel.
    zero_based : whether the first column of X is the feature with the index 0.
    serial_numbers : under a precomputed kernel, each row's column in the data files, from 1.
    """

    X: Any
    y: Floats
    zero_based: bool = False
    serial_numbers: Indices | None = None

    @classmethod
    def read(cls, training: Training) -> Self:
        rows = read_libsvm_rows(training.data, "UTF-8")
        if training.kernel != "precomputed":
            zero_based = rows.line_with_index_0 is not None
            return cls(features(rows, zero_based), rows.labels, zero_based)
        numbers, width = rows.by_index[:, [0]].toarray()[:, 0], rows.by_index.shape[1]
        if (is_wrong := (numbers < 1) | (numbers >= width) | (numbers % 1 != 0)).any():
            raise ValueError(
                f"{training.data}, line {rows.lines[is_wrong][0]}: the row of a precomputed kernel "
                "starts with 0:N, where N is the index of its own column."
            )
        serials = numbers.astype(np.int64)
        return cls(rows.by_index[:, serials].toarray(), rows.labels, serial_numbers=serials)

    def rows_against(self, rows: Indices, fitted: Indices) -> Any:
        """Return rows in the form that a model of the rows `fitted` takes."""
        return self.X[rows] if self.serial_numbers is None else self.X[np.ix_(rows, fitted)]


def fit(X: Any, y: Floats, training: Training) -> Any:
    """Return a fitted estimator, whose `classes_` are in LIBSVM's order."""
    model = _ESTIMATORS[training.svm_type]()
    model.set_params(**{k: v for k, v in vars(training).items() if k in model.get_params()})
    if not training.svm_type.has_classes:
        return model.fit(X, y)
    labels, codes = classes_of(y)
    if training.svm_type == SvmType.C_SVC and training.weights:
        model.class_weight = dict(enumerate(training.weights.get(k, 1.0) for k in labels.tolist()))
    model.set_params(decision_function_shape="ovo").fit(X, codes)
    classes = replace(model.model_.classes, labels=labels[model.classes_])
    return model.with_model(replace(model.model_, classes=classes))


def classes_of(y: Floats) -> tuple[Indices, Indices]:
    """Return the labels in LIBSVM's order, and each row's position among them.

    That is the order of first appearance, except that 1 precedes −1. It decides ties.

    >>> classes_of(np.array([7.0, 2, 7]))
    (array([7, 2]), array([0, 1, 0]))
    """
    labels, firsts, codes = np.unique(y.astype(np.int64), return_index=True, return_inverse=True)
    order = np.array([1, 0]) if labels.tolist() == [-1, 1] else np.argsort(firsts)
    return labels[order], np.argsort(order)[codes]


def has_one_label(y: Floats, training: Training) -> bool:
    """Whether a classifier has nothing to learn. LIBSVM then predicts that label."""
    return training.svm_type.has_classes and np.ptp(y.astype(np.int64)) == 0
