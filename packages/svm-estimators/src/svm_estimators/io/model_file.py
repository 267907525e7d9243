"""Save and load fitted models, in the format that docs/formats.md describes.

A field of a state whose name ends in `_` is the attribute of that name. The others are made from
attributes on writing, and turned back into them on reading.
"""

from collections.abc import Collection
from os import PathLike
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import MAX_FEATURES, dense
from svm_models.files import (
    BOOLEAN,
    TEXT,
    Record,
    blaming,
    check_machine,
    check_scaler,
    integer,
    one_of,
    read_archive,
    write_archive,
)
from svm_solvers import StopReason

from svm_estimators._base.attributes import State, as_csr
from svm_estimators._base.kernel_machine import KernelMachine
from svm_estimators._base.machine import Machine
from svm_estimators._base.parameters import check_parameters
from svm_estimators.imported import IMPORTED, is_imported
from svm_estimators.io.search_state import read_cv, read_search_state, search_state, stored_cv
from svm_estimators.patching import NAMESAKES
from svm_estimators.pegasos import PegasosSVC
from svm_estimators.search import SVCCV, SVRCV, OneClassSVMCV

_SEARCHES = SVCCV, SVRCV, OneClassSVMCV
_ESTIMATORS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (*NAMESAKES.values(), *IMPORTED.values(), PegasosSVC, *_SEARCHES)
}
_SCALER = "StandardScaler"
_SCALER_RULES = dict.fromkeys(("copy", "with_mean", "with_std"), BOOLEAN)
_LARGEST = {"degree": 2**31 - 1, "n_jobs": 2**16}  # Prediction uses these.
_WAYS_OUT = {
    "kernel": 'Fit on its values with kernel="precomputed".',
    "scoring": "Save best_estimator_, or call set_params(scoring=None) first.",
}


class ModelFile(NamedTuple):
    """A model, and whatever a program stored with it, such as its preprocessing.

    The extras are well formed, but only their owner knows what they should be. Read them with the
    record's getters inside `with blaming(path)`.
    """

    model: Any
    extras: Record


def save_model(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted model as JSON and arrays, with no pickle. A failure leaves `path` as it was.

    Parameters
    ----------
    model : any estimator of this package, or a `Pipeline` of a `StandardScaler` and one of them.
        A function cannot be stored, so a callable kernel or scorer raises `TypeError`.

    Examples
    --------
    >>> from tempfile import TemporaryDirectory
    >>> from svm_estimators import SVC
    >>> with TemporaryDirectory() as folder:
    ...     save_model(SVC().fit([[0], [1]], ["no", "yes"]), f"{folder}/model.svm")
    ...     load_model(f"{folder}/model.svm").predict([[0.9]])
    array(['yes'], dtype='<U3')
    """
    write_model_file(path, model, {})


def load_model(path: str | PathLike[str]) -> Any:
    """Return the model that `save_model` wrote. Loading runs no code from the file.

    Raises
    ------
    ModelFileError : with the file and the cause, if it is damaged, inconsistent or too new.
    """
    stored = read_model_file(path)
    with blaming(path):
        if stored.extras.fields:
            raise ValueError(
                "the svm command wrote it, and its model needs the preprocessing that is stored "
                "with it. Use `svm predict`"
            )
    return stored.model


def write_model_file(path: str | PathLike[str], model: Any, extras: dict[str, Any]) -> None:
    """Write a model with extras: nested dicts, lists, numbers, text, arrays and sparse matrices."""
    description = Record(_describe(model), "model")
    try:  # Only what the reader has checked is written, so the file can be read.
        _restore(description)
    except ValueError as error:
        raise ValueError(
            f"The model cannot be saved, as its parameters and its fitted state disagree: {error}"
        ) from None
    write_archive(path, {"model": description.checked, "extras": extras})


def read_model_file(path: str | PathLike[str]) -> ModelFile:
    """Return what `write_model_file` wrote, or raise `ModelFileError`."""
    contents = read_archive(path)
    with blaming(path):
        return ModelFile(_restore(contents.record("model")), contents.record("extras"))


def _class_named(name: str) -> Any:
    """The scaler is imported on first use, as `import svm_estimators` does not need it."""
    if name != _SCALER:
        return _ESTIMATORS[name]
    from sklearn.preprocessing import StandardScaler

    return StandardScaler


def _describe(model: Any) -> dict[str, Any]:
    """Return all that an estimator, or a pipeline of a scaler and one, can offer to `_restore`."""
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
    state = dict(vars(model))
    if isinstance(model, KernelMachine):
        state |= {"gamma": float(model._gamma), "n_rows": state["shape_fit_"][0]}
        state["dual_coef_"] = dense(model.dual_coef_)
        is_unfinished = model.stop_reason_ in (StopReason.MAX_TIME, StopReason.MAX_ITER)
        if is_unfinished and "_warm_beta" in state:  # `warm_start` can continue the fit.
            used, beta = model._warm_beta
            state["unfinished"] = {"starts": model._warm_starts, "used": used, "beta": beta}
            state["unfinished"] |= state.get("_warm_sums", {})
    if state.get("_is_multilabel"):
        state["multilabel"] = True
    if isinstance(model, _SEARCHES):
        state |= search_state(model) | {"best_estimator_": _describe(model.best_estimator_)}
    return {"type": name, "parameters": _plain(parameters), "state": _plain(state)}


def _plain(fields: State) -> State:
    """Turn NumPy's numbers into Python's, and a range or a series, such as of Cs, into an array."""
    for key, value in fields.items():
        if isinstance(value, np.generic):
            fields[key] = value.item()
        elif isinstance(value, range) or hasattr(value, "to_numpy"):
            fields[key] = np.asarray(value)
    return fields


def _restore(description: Record, allowed: Collection[str] = _ESTIMATORS) -> Any:
    """Undo `_describe`; raise `ValueError` unless every part is consistent with the others."""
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
    parameters.checked.update(parameters.fields)

    state = description.record("state")
    width = state.value("n_features_in_", integer(1, MAX_FEATURES))
    if "feature_names_in_" in state:
        names = state.array("feature_names_in_", (width,), "O")
        state.require(all(map(TEXT.allows, names)), "feature_names_in_", "should be text")
    if isinstance(model, Machine):
        made = _read_machine(model, state)
    elif isinstance(model, _SEARCHES):
        best = _restore(state.record("best_estimator_"), (model._tuned.__name__,))
        fits = best.n_features_in_ == width
        state.require(fits, "best_estimator_", "has another number of features")
        made = read_search_state(model, state, best)
    else:
        check_scaler(state, model.with_mean, model.with_std)
        made = {"n_samples_seen_": np.array(state.checked["n_samples_seen_"])[()]}  # NumPy's number
    attributes = {name: value for name, value in state.checked.items() if name.endswith("_")}
    model.__setstate__(model.__getstate__() | attributes | made)
    return model


def _read_machine(machine: Machine, state: Record) -> State:
    check_machine(state, vars(machine), get_tags(machine).estimator_type, is_imported(machine))
    fields = state.checked
    made: State = {"_is_multilabel": fields.get("multilabel", False)}
    if sparse.issparse(fields.get("coef_")):
        made["coef_"] = as_csr(fields["coef_"])
    if "gamma" in fields:
        made |= {"_gamma": float(fields["gamma"]), "shape_fit_": (fields["n_rows"],)}
    if warm := fields.get("unfinished"):
        made |= {"_warm_starts": warm["starts"], "_warm_beta": (warm["used"], warm["beta"])}
        if "digest" in warm:
            made["_warm_sums"] = {name: warm[name] for name in ("digest", "sums", "drifts")}
    return made
