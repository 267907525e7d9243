"""What the estimators that cross-validate share: their folds, their scaler and their machine."""

from numbers import Integral
from typing import Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray
from sklearn.base import is_classifier
from sklearn.utils.metadata_routing import get_routing_for_object
from sklearn.utils.validation import check_is_fitted
from svm_kernels import Kernel
from svm_kernels.arrays import Floats
from svm_kernels.kernel import NegativeValueError
from svm_runtime import no_fork
from svm_selection import Split, Splitter

from svm_estimators._base.estimator import Estimator
from svm_estimators._base.kernel_machine import kernel_training_data
from svm_estimators._base.parameters import is_given
from svm_estimators._base.validation import features
from svm_estimators.search.standardizing import scaled_by


class SearchWarning(UserWarning):
    """The search finished, but its best setting deserves a second look."""


class CrossValidated(Estimator):
    """Answers from `best_estimator_`: a machine of the class `_tuned`, perhaps after a scaler."""

    _tuned: ClassVar[Any]

    @property
    def _kernels(self) -> list[Any]:
        return list(self.kernel) if isinstance(self.kernel, list | tuple) else [self.kernel]

    @property
    def _draws_own_folds(self) -> bool:
        return self.cv is None or isinstance(self.cv, Integral)

    def _passed_on(self, **changes: Any) -> dict[str, Any]:
        """Return the parameters that every machine gets, with these changes."""
        names = (vars(self._tuned()).keys() & vars(self).keys()) - {"verbose", "max_time"}
        return {name: getattr(self, name) for name in names} | changes

    def _training_data(self, X: Any, y: ArrayLike) -> tuple[Any, NDArray[Any]]:
        if self.standardize not in (False, "auto") and is_given(self.kernel):
            raise ValueError(
                "standardize=True needs a built-in kernel. Scale the features before computing a "
                "precomputed or callable one."
            )
        X, y = kernel_training_data(self, X, y, numeric=not is_classifier(self), finite=True)
        for kernel in self._kernels:
            self._check_signs(X, kernel)
        return X, np.asarray(y)

    def _check_signs(self, X: Any, kernel: Any) -> None:
        """The best model sees scaled values and no names, so its own error would say less."""
        if not is_given(kernel):
            try:
                Kernel(kernel).check_signs(X)
            except NegativeValueError as error:
                raise error.named(getattr(self, "feature_names_in_", None)) from None

    def _own_folds(self, splitter: Splitter, folds: list[Split]) -> list[Split]:
        """Return the folds for an integer `cv`, given scikit-learn's."""
        return splitter.amended(folds)

    def _splits(self, X: Any, y: NDArray[Any], weights: Floats, splitter: Splitter) -> list[Split]:
        """Return the row numbers of each split, without the rows that have no weight."""
        with no_fork:
            from sklearn.model_selection import check_cv

        rows, groups = np.arange(len(y)), None if self._draws_own_folds else splitter.groups
        splits = [
            Split(*(rows[np.asarray(side)] if len(side) else rows[:0] for side in sides))
            for sides in check_cv(self.cv, y, classifier=is_classifier(self)).split(X, y, groups)
        ]
        if self._draws_own_folds:
            splits = self._own_folds(splitter, splits)
            if not splits:
                raise ValueError(
                    "No group can be held out and leave enough to train on. There must be two "
                    "groups or more, and for a classifier two classes outside one of them."
                )
        splits = [Split(*(side[weights[side] > 0] for side in split)) for split in splits]
        return [split for split in splits if len(split.test)]

    def _with_scaler(self, scaler: Any, machine: Any) -> Any:
        """Return what `best_estimator_` is."""
        with no_fork:
            from sklearn.pipeline import Pipeline

        name = self._tuned.__name__.lower()
        return machine if scaler is None else Pipeline([("scaler", scaler), (name, machine)])

    def get_metadata_routing(self) -> Any:
        """Ask for `groups` unless `cv` ignores them, or `set_fit_request` says otherwise."""
        request = super().get_metadata_routing()
        if request.fit.requests.get("groups", True) is None:
            wanted = get_routing_for_object(self.cv).split.requests.get("groups")
            request.fit.add_request(param="groups", alias=wanted or self._draws_own_folds)
        return request

    # Predicting

    @property
    def _best_machine(self) -> Any:
        check_is_fitted(self, "best_estimator_")
        best = self.best_estimator_
        return best[-1] if hasattr(best, "steps") else best

    def _prepared(self, X: Any) -> tuple[Any, Any]:
        """Return the best machine, and X checked and scaled for it."""
        machine = self._best_machine
        X = X if callable(machine.kernel) else features(self, X)
        self._check_signs(X, machine.kernel)
        for _, scaler in getattr(self.best_estimator_, "steps", [])[:-1]:
            X = scaled_by(scaler, X)
        return machine, X

    def _ask(self, method: str, X: Any) -> Any:
        machine, X = self._prepared(X)
        return getattr(machine, method)(X)

    def predict(self, X: Any) -> Any:
        """Return the best model's predictions."""
        return self._ask("predict", X)

    @property
    def feature_importances_(self) -> Floats:
        """The best model's importances, which have no units; built-in kernels only."""
        importances: Floats = self._best_machine.feature_importances_
        return importances
