"""What `LinearSVC` and `PegasosSVC` share: one machine for each class, and probabilities."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import Floats, Indices
from svm_multiclass import OneVsRest, Scheme
from svm_runtime import map_in_threads, require_memory
from svm_solvers.linear import Design

from svm_estimators._base.inputs import Labels
from svm_estimators._base.kernel_machine import as_csr
from svm_estimators._base.linear_machine import LinearMachine, threads_for
from svm_estimators._base.probabilities import (
    ProbabilityMixin,
    wants_probabilities,
)

_BYTES_PER_ENTRY = 32  # of the table of rows and features by machines, with its copies


class LinearClassifier(ClassifierMixin, ProbabilityMixin, LinearMachine):
    """The base of the linear classifiers."""

    classes_: NDArray[Any]

    def _set_classes(self, classes: NDArray[Any], design: Design) -> None:
        require_memory(
            _BYTES_PER_ENTRY * OneVsRest(len(classes)).n_machines * (design.size + design.n_rows),
            f"Fitting {len(classes):,} classes on {design.n_rows:,} × {design.size - 1:,} data",
            "Merge rare classes, or use fewer features.",
        )
        self.classes_ = classes
        self._forget_sigmoids()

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
        fold_of, scheme = self._calibration_folds(labels, folds), self._scheme()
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

    def _signs(self, codes: Indices, machine: int) -> Floats:
        positive = machine if len(self.classes_) > 2 else 1
        return np.where(codes == positive, 1.0, -1.0)

    def _scheme(self) -> Scheme:
        return OneVsRest(len(self.classes_))

    def _map_decisions(self, X: Any, function: Callable[[Floats], Any]) -> Any:
        return function(self._values(X))

    def decision_function(self, X: Any) -> Floats:
        """Return one value for each class; with two classes, one value, for `classes_[1]`."""
        values = self._values(X)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the label of the class with the highest decision value."""
        values = self._values(X)
        return np.asarray(self.classes_.take(self._scheme().winners(values)))

    def sparsify(self) -> Self:
        """Store `coef_` as a sparse matrix, which saves memory under the L1 penalty."""
        check_is_fitted(self, "coef_")
        self.coef_ = as_csr(self.coef_)
        return self

    def densify(self) -> Self:
        """Store `coef_` as an array again."""
        check_is_fitted(self, "coef_")
        self.coef_ = self.coef_.toarray() if sparse.issparse(self.coef_) else self.coef_
        return self
