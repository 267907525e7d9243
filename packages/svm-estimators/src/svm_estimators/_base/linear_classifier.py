"""What `LinearSVC` and `PegasosSVC` share: one machine for each class, and probabilities."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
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
        X: Any,
        design: Design,
        labels: Labels,
        refit: Callable[[Labels], Floats],
        folds: Any = None,
    ) -> None:
        """Fit the sigmoids if they are wanted. `refit` returns every machine's weights."""
        if not wants_probabilities(self):
            return
        calibration, scheme = self._calibration(X, labels, folds), OneVsRest(len(labels.classes))

        def predict_fold(fold: tuple[Indices, Indices]) -> Any:
            (test, left_out), costs = fold, labels.costs.copy()
            costs[left_out] = 0.0
            if not costs.any():
                return 0.0
            return [design.times(machine)[test] for machine in refit(replace(labels, costs=costs))]

        found = map_in_threads(predict_fold, calibration.folds, threads_for(design, self.n_jobs))
        values = np.full((scheme.n_machines, design.n_rows), np.nan)
        for (test, _), own in zip(calibration.folds, found, strict=True):
            values[:, test] = own
        problems = scheme.problems(labels.codes)
        self._fit_sigmoids(problems, values.ravel()[problems.cells], calibration)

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
