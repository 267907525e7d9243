"""What `LinearSVC` and `PegasosSVC` share: one machine for each class, and probabilities."""

from collections.abc import Callable
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray
from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import Floats, dense
from svm_models import Classes, Model
from svm_multiclass import Labels
from svm_runtime import require_memory
from svm_solvers.linear import Design

from svm_estimators._base.attributes import as_csr
from svm_estimators._base.linear_machine import LinearMachine
from svm_estimators._base.probabilities import ProbabilityMixin, wants_probabilities

# Bytes for each entry of a table of floats, or of signs, with its copies.
_TABLE_BYTES, _SIGN_BYTES = 32, 4


class LinearClassifier(ClassifierMixin, ProbabilityMixin, LinearMachine):
    """The base of the linear classifiers."""

    def _begin(self, classes: Classes, design: Design, has_row_table: bool = False) -> None:
        """Check the memory. A row table is a float for each row and machine, such as β."""
        per_row = _TABLE_BYTES if has_row_table or wants_probabilities(self) else _SIGN_BYTES
        per_machine = per_row * design.n_rows + _TABLE_BYTES * design.size + 8 * self.n_features_in_
        shape = f"{design.n_rows:,} × {self.n_features_in_:,}"
        require_memory(
            classes.scheme.n_machines * per_machine,
            f"Fitting {len(classes.labels):,} classes on {shape} data",
            "Merge rare classes, or use fewer features.",
        )
        self.__dict__.pop("out_of_fold_values_", None)

    def _calibrate(
        self,
        X: Any,
        design: Design,
        labels: Labels,
        refit: Callable[[Labels], Floats],
        folds: Any = None,
    ) -> None:
        """Fit the sigmoids if they are wanted. `refit` returns every machine's weights."""
        if wants_probabilities(self):
            calibration = self._calibration(X, labels, folds)
            problems = labels.problems(labels.scheme("ovr"))
            values = calibration.linear_values(design, problems, refit)
            self._fit_sigmoids(problems, values, calibration)

    def decision_function(self, X: Any) -> Floats:
        """Return one value for each class; with two classes, one value, for `classes_[1]`."""
        values: Floats = self._decide(X, lambda _, values: values)
        return values[:, 0] if values.shape[1] == 1 else values

    def predict(self, X: Any) -> NDArray[Any]:
        """Return the class with the highest decision value; or for each label, a 0 or a 1."""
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
