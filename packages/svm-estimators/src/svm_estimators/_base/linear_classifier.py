"""What `LinearSVC` and `PegasosSVC` share: one machine for each class, and probabilities."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import Floats, Indices
from svm_models import Classes, Model
from svm_multiclass import OneVsRest
from svm_runtime import map_in_threads, require_memory
from svm_solvers.linear import Design

from svm_estimators._base.attributes import as_csr, dense
from svm_estimators._base.inputs import Labels
from svm_estimators._base.linear_machine import LinearMachine, threads_for
from svm_estimators._base.probabilities import (
    ProbabilityMixin,
    wants_probabilities,
)

_BYTES_PER_ENTRY = 32  # of the table of rows and features by machines, with its copies


class LinearClassifier(ClassifierMixin, ProbabilityMixin, LinearMachine):
    """The base of the linear classifiers."""

    def _begin(self, classes: NDArray[Any], design: Design) -> Classes:
        require_memory(
            _BYTES_PER_ENTRY * OneVsRest(len(classes)).n_machines * (design.size + design.n_rows),
            f"Fitting {len(classes):,} classes on {design.n_rows:,} × {design.size - 1:,} data",
            "Merge rare classes, or use fewer features.",
        )
        self.__dict__.pop("out_of_fold_values_", None)
        return Classes(classes, OneVsRest(len(classes)))

    def _calibrate(
        self,
        design: Design,
        labels: Labels,
        refit: Callable[[Labels], Floats],
        folds: ArrayLike | None = None,
    ) -> None:
        """Fit the sigmoids if they are wanted. `refit` returns every machine's weights."""
        if not wants_probabilities(self):
            return
        fold_of, scheme = self._calibration_folds(labels, folds), OneVsRest(len(labels.classes))
        values = np.zeros((scheme.n_machines, design.n_rows))
        values[:, fold_of < 0] = np.nan

        def predict_fold(fold: int) -> None:
            held_out = fold_of == fold
            costs = np.where(held_out, 0.0, labels.costs)
            if costs.any():
                weights = refit(replace(labels, costs=costs))
                values[:, held_out] = [design.times(machine)[held_out] for machine in weights]

        map_in_threads(predict_fold, range(fold_of.max() + 1), threads_for(design, self.n_jobs))
        problems = scheme.problems(labels.codes)
        self._fit_sigmoids(problems, values.ravel()[problems.cells], labels, folds is not None)

    @staticmethod
    def _signs(codes: Indices, machine: int, n_classes: int) -> Floats:
        positive = machine if n_classes > 2 else 1
        return np.where(codes == positive, 1.0, -1.0)

    def decision_function(self, X: Any) -> Floats:
        """Return one value for each class; with two classes, one value, for `classes_[1]`."""
        values: Floats = self._decide(X, lambda _, values: values)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of the class with the highest decision value."""
        return np.asarray(self._decide(X, Model.predictions))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves memory under the L1 penalty."""
        check_is_fitted(self)
        self.coef_ = as_csr(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        check_is_fitted(self)
        self.coef_ = dense(self.coef_)
        return self
