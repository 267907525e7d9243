"""The base of the estimators that hold one fitted `Model`."""

import math
from collections.abc import Callable
from copy import copy
from typing import Any, Self

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin, OutlierMixin
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import Floats
from svm_kernels.kernel import NegativeValueError
from svm_models import KernelModel, Model

from svm_estimators._base.attributes import MODEL_ATTRIBUTES, State, attributes_of, model_of
from svm_estimators._base.estimator import Estimator
from svm_estimators._base.validation import features


class View:
    """A read-only attribute that shows a part of the model. Assigning it makes a new model."""

    def __set_name__(self, _: type, name: str) -> None:
        self._name = name

    def __get__(self, estimator: "Machine | None", _: type | None = None) -> Any:
        if estimator is None:
            return self
        value = self._value(estimator)
        return copy(value) if sparse.issparse(value) else value  # Its parts can be replaced.

    def __set__(self, estimator: "Machine", value: Any) -> None:
        if sparse.issparse(value):
            value = value.copy()
        elif np.ndim(value) > 0:
            value = np.array(value)
        estimator._load(vars(estimator) | {self._name: value})

    def __delete__(self, estimator: "Machine") -> None:
        self._value(estimator)
        estimator._load({k: v for k, v in vars(estimator).items() if k != self._name})

    def _value(self, estimator: "Machine") -> Any:
        try:
            return vars(estimator)[self._name]
        except KeyError:
            owner = type(estimator).__name__
            raise AttributeError(f"{owner!r} object has no attribute {self._name!r}") from None


class Machine(Estimator):
    """scikit-learn's contract around a `Model`. Prediction reads that value alone."""

    _model: Model
    intercept_ = View()
    zero_based_, laplace_scale_, density_marks_ = View(), View(), View()

    @property
    def model_(self) -> Model:
        """The fitted model, as a frozen value of svm-models."""
        if "_model" not in vars(self):
            check_is_fitted(self)
        return self._model

    def with_model(self, model: Model) -> Self:
        """Return a copy of this estimator that holds another model, such as a changed `model_`."""
        estimator = copy(self)
        if not self.__sklearn_is_fitted__():
            estimator.__dict__.update(self._imported_report(model))
        estimator._adopt(model)
        return estimator

    def _imported_report(self, model: Model) -> State:
        """Return the attributes that say how the fit went, for a model that was not fitted here."""
        return {"stop_reason_": "imported", "duality_gap_": math.nan, "n_iter_": 0}

    def _adopt(self, model: Model, state: State | None = None) -> None:
        """Hold a model and show it as attributes, beside the rest of `state`, in one step."""
        state = {k: v for k, v in (state or vars(self)).items() if k not in MODEL_ATTRIBUTES}
        if _takes_columns(model):
            state["n_features_in_"] = model.n_features
        shown = attributes_of(model, state.get("fit_intercept", True))
        self.__dict__ = state | shown | {"_model": model}

    def _load(self, state: State) -> None:
        """Take these parameters and attributes, and hold the model that they stand for, if any."""
        model = model_of(state, isinstance(self, ClassifierMixin), isinstance(self, OutlierMixin))
        if model is None:
            self.__dict__ = {name: value for name, value in state.items() if name != "_model"}
        else:
            self._adopt(model, state)

    def __getstate__(self) -> State:
        """The attributes are plain data, which needs no further class to be trusted on loading."""
        return {name: value for name, value in vars(self).items() if name != "_model"}

    def __sklearn_is_fitted__(self) -> bool:
        return "_model" in vars(self)

    # Predicting

    def _checked(self, X: Any) -> tuple[Model, Any]:
        """Return the model, and X as it takes it."""
        model = self.model_
        return model, features(self, X, as_given=True) if _takes_columns(model) else X

    def _decide(self, X: Any, read: Callable[[Any, Floats], Any], for_labels: bool = False) -> Any:
        """Return `read(model, decision values)`, which is called for a batch of rows at a time."""
        model, X = self._checked(X)
        n_jobs = getattr(self, "n_jobs", None)
        try:
            return model.read_decisions(X, lambda values: read(model, values), n_jobs, for_labels)
        except NegativeValueError as error:
            raise error.named(getattr(self, "feature_names_in_", None)) from None


def _takes_columns(model: Model) -> bool:
    """A callable kernel takes whatever it understands, such as strings."""
    return not (isinstance(model, KernelModel) and model.function is not None)
