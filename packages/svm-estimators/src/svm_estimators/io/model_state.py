"""Turn a fitted model into plain data, and back: its type, its parameters and its state."""

from collections.abc import Collection
from typing import Any

import numpy as np
from sklearn.utils.validation import check_is_fitted
from svm_models.files import BOOLEAN, TEXT, Record, one_of

from svm_estimators._base.attributes import State
from svm_estimators._base.estimator import Estimator
from svm_estimators._base.machine import Machine
from svm_estimators._base.parameters import check_parameters
from svm_estimators.imported import IMPORTED
from svm_estimators.io.fitted_state import (
    attributes,
    machine_state,
    read_features,
    read_machine_state,
    read_scaler_state,
    scaler_state,
)
from svm_estimators.io.search_state import (
    detector_state,
    read_cv,
    read_detector_state,
    read_search_state,
    search_state,
    stored_cv,
)
from svm_estimators.patching import NAMESAKES
from svm_estimators.pegasos import PegasosSVC
from svm_estimators.search import SVCCV, SVRCV, OneClassSVMCV
from svm_estimators.search.cross_validated import CrossValidated

_LARGEST = {"degree": 2**31 - 1, "n_jobs": 2**16}  # Prediction uses these.


_ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*NAMESAKES.values(), *IMPORTED.values(), PegasosSVC, SVCCV, SVRCV, OneClassSVMCV)
}
_SCALER = "StandardScaler"
_SCALER_RULES = dict.fromkeys(("copy", "with_mean", "with_std"), BOOLEAN)
_WAYS_OUT = {
    "kernel": 'Fit on its values with kernel="precomputed".',
    "scoring": "Save best_estimator_, or call set_params(scoring=None) first.",
}


def _class_named(name: str) -> Any:
    """The scaler is imported on first use, as `import svm_estimators` does not need it."""
    if name != _SCALER:
        return _ESTIMATORS[name]
    from sklearn.preprocessing import StandardScaler

    return StandardScaler


def _state_of(model: Any) -> State:
    if isinstance(model, Machine):
        return machine_state(model)
    if not isinstance(model, CrossValidated):
        return scaler_state(model)
    own = detector_state(model) if isinstance(model, OneClassSVMCV) else search_state(model)
    return own | {"best_estimator_": describe(model.best_estimator_)}


def _read_state(model: Any, state: Record) -> State:
    if isinstance(model, Machine):
        return read_machine_state(model, state)
    if not isinstance(model, CrossValidated):
        return read_scaler_state(model, state)
    best = restore(state.record("best_estimator_"), (model._tuned.__name__,))
    fits = best.n_features_in_ == model.n_features_in_
    state.require(fits, "best_estimator_", "has another number of features")
    is_detector = isinstance(model, OneClassSVMCV)
    own = read_detector_state(state) if is_detector else read_search_state(model, state)
    return own | {"best_estimator_": best} | attributes(best, "classes_")


def describe(model: Any) -> dict[str, Any]:
    """Return a fitted estimator, or a pipeline of a scaler and one, as plain values and arrays."""
    from sklearn.pipeline import Pipeline

    if type(model) is not Pipeline:
        return _describe_step(model, _ESTIMATORS)
    *first, (name, last) = model.steps
    steps = [{"name": name, **_describe_step(step, (_SCALER,))} for name, step in first]
    steps.append({"name": name, **_describe_step(last, _ESTIMATORS)})
    return {"type": "Pipeline", "steps": steps}


def _describe_step(model: Any, allowed: Collection[str]) -> dict[str, Any]:
    name = type(model).__name__
    if name not in allowed or type(model) is not _class_named(name):
        raise TypeError(
            f"A model file cannot hold {type(model).__module__}.{name}. It holds one of the "
            f"estimators of svm_estimators, alone or in a Pipeline after a {_SCALER}. For any "
            "other pipeline use skops, which runs no code from a file either: skops.io.dump(model, "
            'path). The manual\'s page "Other tools" lists the types to trust.'
        )
    check_is_fitted(model)
    parameters = model.get_params(deep=False) | vars(model).get("_fitted_with", {})
    for key, way_out in _WAYS_OUT.items():
        if callable(parameters.get(key)):
            raise TypeError(
                f"A model file holds no code, so a callable {key} cannot be saved. {way_out}"
            )
    if "cv" in parameters:
        parameters["cv"] = stored_cv(parameters["cv"])
    for key, value in parameters.items():
        if isinstance(value, np.generic):
            parameters[key] = value.item()
        elif isinstance(value, range) or hasattr(value, "to_numpy"):  # such as a grid of Cs
            parameters[key] = np.asarray(value)
    state = attributes(model, "n_features_in_", "feature_names_in_") | _state_of(model)
    return {"type": name, "parameters": parameters, "state": state}


def restore(description: Record, allowed: Collection[str] = _ESTIMATORS) -> Any:
    """Undo `describe`; raise `ValueError` unless every part is consistent with the others."""
    if description.value("type", TEXT) != "Pipeline":
        return _restore_step(description, allowed)
    from sklearn.pipeline import Pipeline

    records = description.records("steps")
    names = [record.value("name", TEXT) for record in records]
    description.require(0 < len(names) == len(set(names)), "steps", "need different names")
    steps = [_restore_step(record, (_SCALER,)) for record in records[:-1]]
    steps.append(_restore_step(records[-1], allowed))
    widths = {step.n_features_in_ for step in steps}
    description.require(len(widths) == 1, "steps", "have different numbers of features")
    for step in steps[1:]:  # The first step checks the names, and passes on a bare array.
        vars(step).pop("feature_names_in_", None)
    return Pipeline(list(zip(names, steps, strict=True)))


def _restore_step(description: Record, allowed: Collection[str]) -> Any:
    kind = _class_named(description.value("type", one_of(*allowed)))
    model, parameters = kind(), description.record("parameters")
    for name in parameters.fields:
        parameters.require(name in vars(model), f"{name!s:.40}", "is not a known parameter")
    vars(model).update(parameters.fields)
    if "cv" in parameters:
        model.cv = read_cv(parameters)
    check_parameters(model, getattr(model, "_rules", _SCALER_RULES))
    for name, limit in _LARGEST.items():
        is_small = (parameters.fields.get(name) or 0) <= limit
        parameters.require(is_small, name, f"is above the limit of {limit:,}")

    state = description.record("state")
    vars(model).update(read_features(state))
    fitted = vars(model) | _read_state(model, state)
    if isinstance(model, Estimator):
        model.__setstate__(fitted)
    else:
        vars(model).update(fitted)
    return model
