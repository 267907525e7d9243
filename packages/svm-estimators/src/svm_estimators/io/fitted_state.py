"""What a model file keeps of each kind of fitted model, and what must be true of it.

A reader takes a model that has its parameters and its features, and returns the attributes to set.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.base import is_regressor
from svm_kernels.arrays import MAX_FEATURES
from svm_models.files import ARRAY_KINDS, TEXT, Record, integer
from svm_models.libsvm import N_DENSITY_MARKS
from svm_multiclass import OnePerTarget, Scheme

from svm_estimators._base import (
    BOOLEAN,
    FINITE,
    LIMITS,
    NONE,
    NOT_NEGATIVE,
    POSITIVE,
    SCHEMES,
    KernelClassifier,
    LinearClassifier,
    LinearMachine,
    State,
    as_csr,
    dense,
    number,
)
from svm_estimators.imported import is_imported
from svm_estimators.pegasos import PegasosSVC

ANY_NUMBER = number("a number", lambda _: True)
COUNT = integer(0, 2**62)
INT32_END = 2**31


def attributes(model: Any, *names: str) -> State:
    """Return those of the named attributes that the model has, with plain Python numbers."""
    found = {name: getattr(model, name) for name in names if hasattr(model, name)}
    return {name: v.item() if isinstance(v, np.generic) else v for name, v in found.items()}


def read_features(state: Record) -> State:
    """Read the number of features, and their names if there are any."""
    found = {"n_features_in_": state.value("n_features_in_", integer(1, MAX_FEATURES))}
    if "feature_names_in_" in state:
        names = state.array("feature_names_in_", (found["n_features_in_"],), "O")
        state.require(all(map(TEXT.allows, names)), "feature_names_in_", "should be text")
        found["feature_names_in_"] = names
    return found


def read_classes(model: Any, state: Record) -> NDArray[Any]:
    """Read two or more labels, which must be sorted. An imported model may have just one."""
    classes = state.array("classes_", (None,), ARRAY_KINDS + "O")
    try:
        ascend = (
            len(classes) >= (1 if is_imported(model) else 2) and (classes[:-1] < classes[1:]).all()
        )
    except TypeError:
        ascend = False
    state.require(ascend, "classes_", "should be two or more different labels, in order")
    return classes


def read_classifier(model: Any, state: Record, multi_class: str) -> tuple[State, Scheme]:
    """Read the labels, and Platt's A and B if the model has probabilities."""
    classes = read_classes(model, state)
    is_multilabel = "multilabel" in state and state.value("multilabel", BOOLEAN)
    scheme = (OnePerTarget if is_multilabel else SCHEMES[multi_class])(len(classes))
    found = {"classes_": classes, "_is_multilabel": is_multilabel}
    if "platt_" in state:
        found["platt_"] = state.floats("platt_", (scheme.n_machines, 2))
    return found, scheme


def _classifier_state(model: Any) -> State:
    marks = {"multilabel": True} if getattr(model, "_is_multilabel", False) else {}
    return attributes(model, "classes_", "platt_") | marks


def read_outcome(state: Record, *gaps: str) -> State:
    """Read how the solver ended."""
    found = {name: float(state.value(name, ANY_NUMBER)) for name in gaps}
    return found | {"stop_reason_": state.value("stop_reason_", TEXT)}


# Kernel machines


def kernel_state(model: Any) -> State:
    """Return the state of any of the five kernel estimators."""
    state = _classifier_state(model) | attributes(model, "support_", "n_support_", "intercept_")
    state |= attributes(model, "class_weight_", "n_iter_", "kkt_gap_", "duality_gap_")
    state |= attributes(model, "stop_reason_", "fit_status_")
    if model.stop_reason_ in LIMITS and hasattr(model, "_warm_beta"):
        state["unfinished"] = _unfinished_state(model)
    return state | {
        "gamma": float(model._gamma),
        "n_rows": int(model.shape_fit_[0]),
        "support_vectors_": model.support_vectors_,
        "dual_coef_": dense(model.dual_coef_),
    }


def _unfinished_state(model: Any) -> State:
    """Return what `warm_start` needs to continue a fit that a limit stopped."""
    used, beta = model._warm_beta
    sums: State = getattr(model, "_warm_sums", {})
    return {"starts": model._warm_starts, "used": used, "beta": beta} | sums


def _read_unfinished_state(state: Record, n_machines: int) -> State:
    starts = state.integers("starts", (n_machines + 1,), below=2**62)
    state.require(starts[0] == 0 and (np.diff(starts) > 0).all(), "starts", "should ascend from 0")
    used = state.integers("used", (None,), below=int(starts[-1]))
    state.require((np.diff(used) > 0).all(), "used", "should ascend")
    found = {"_warm_starts": starts, "_warm_beta": (used, state.floats("beta", used.shape))}
    if "digest" not in state:
        return found
    sums, drifts = state.floats("sums", (int(starts[-1]),)), state.floats("drifts", (n_machines,))
    state.require((drifts >= 0).all(), "drifts", "should not be negative")
    digest = state.value("digest", TEXT)
    return found | {"_warm_sums": {"digest": digest, "sums": sums, "drifts": drifts}}


def read_kernel_state(model: Any, state: Record) -> State:
    """Check `kernel_state`'s result."""
    found = read_outcome(state, "kkt_gap_", "duality_gap_")
    if isinstance(model, KernelClassifier):
        labels, scheme = read_classifier(model, state, model.multi_class)
        shape: tuple[int, ...] = (scheme.n_classes,)
        if labels["_is_multilabel"]:
            shape = scheme.n_classes, 2
        found |= labels | {"class_weight_": state.floats("class_weight_", shape)}
    else:
        n_targets = len(state.floats("intercept_", (None,)))
        is_allowed = n_targets == 1 or (n_targets > 1 and is_regressor(model))
        state.require(is_allowed, "intercept_", "should have a value for each target")
        scheme = OnePerTarget(n_targets)
    n_groups, per_row, n_machines = scheme.n_groups, scheme.machines_per_row, scheme.n_machines
    if isinstance(model, KernelClassifier):
        found["n_iter_"] = state.integers("n_iter_", (n_machines,), INT32_END).astype(np.int32)
    elif isinstance(state.fields.get("n_iter_"), np.ndarray):
        found["n_iter_"] = state.integers("n_iter_", (n_machines,), 2**62)
    else:
        found["n_iter_"] = state.value("n_iter_", COUNT)

    if "unfinished" in state:
        found |= _read_unfinished_state(state.record("unfinished"), n_machines)

    n_rows, n_features = state.value("n_rows", integer(0, INT32_END)), model.n_features_in_
    support = state.integers("support_", (None,), below=n_rows)
    n_support = state.integers("n_support_", (n_groups,), below=len(support) + 1)
    state.require(n_support.sum() == len(support), "n_support_", f"should sum to {len(support)}")
    is_precomputed = model.kernel == "precomputed"
    state.require(not is_precomputed or n_rows == n_features, "n_rows", f"should be {n_features}")
    shape = (0, 0) if is_precomputed else (len(support), n_features)
    vectors = state.matrix("support_vectors_", shape)
    weights = state.floats("dual_coef_", (per_row, len(support)))
    if sparse.issparse(vectors):
        vectors, weights = as_csr(vectors), as_csr(weights)

    return found | {
        "support_": support.astype(np.int32),
        "n_support_": n_support.astype(np.int32),
        "support_vectors_": vectors,
        "dual_coef_": weights,
        "intercept_": state.floats("intercept_", (n_machines,)),
        "shape_fit_": (n_rows, n_features),
        "fit_status_": state.value("fit_status_", integer(0, 1)),
        "_gamma": float(state.value("gamma", NOT_NEGATIVE)),
    }


# Linear machines


def linear_state(model: Any) -> State:
    """Return the state of any of the three linear estimators."""
    state = _classifier_state(model) | attributes(model, "coef_", "intercept_")
    state |= attributes(model, "n_iter_", "duality_gap_", "stop_reason_")
    return state | attributes(model, "alpha_", "t_", "last_weights_", "objective_curve_")


def read_linear_state(model: Any, state: Record) -> State:
    """Check `linear_state`'s result."""
    n_features = model.n_features_in_
    if isinstance(model, LinearClassifier):
        found, scheme = read_classifier(model, state, "ovr")
        n_machines = scheme.n_machines
        coef = state.matrix("coef_", (n_machines, n_features))
        found["coef_"] = as_csr(coef) if sparse.issparse(coef) else coef
    else:
        n_machines, found = 1, {"coef_": state.floats("coef_", (n_features,))}
    if isinstance(state.fields.get("intercept_"), np.ndarray):
        found["intercept_"] = state.floats("intercept_", (n_machines,))
    else:
        found["intercept_"] = float(state.value("intercept_", FINITE))

    if not isinstance(model, PegasosSVC):
        found["n_iter_"] = state.value("n_iter_", COUNT)
        return found | read_outcome(state, "duality_gap_")
    if "objective_curve_" in state:  # partial_fit records none.
        found["objective_curve_"] = state.array("objective_curve_", (None, 2), "f")
    return found | {
        "alpha_": float(state.value("alpha_", POSITIVE)),
        "t_": state.value("t_", COUNT),
        "last_weights_": state.floats("last_weights_", (n_machines, n_features + 1)),
    }


# Machines from `from_libsvm`


def imported_state(model: Any) -> State:
    """Return the state of a kernel or linear machine, and what it keeps of its file."""
    state = linear_state(model) if isinstance(model, LinearMachine) else kernel_state(model)
    return state | attributes(
        model, "label_order_", "zero_based_", "laplace_scale_", "density_marks_"
    )


def read_imported_state(model: Any, state: Record) -> State:
    """Check `imported_state`'s result."""
    is_linear = isinstance(model, LinearMachine)
    found = read_linear_state(model, state) if is_linear else read_kernel_state(model, state)
    if "zero_based_" in state:
        found["zero_based_"] = state.value("zero_based_", BOOLEAN)
    if "laplace_scale_" in state:
        found["laplace_scale_"] = float(state.value("laplace_scale_", FINITE))
    if "density_marks_" in state:
        found["density_marks_"] = state.floats("density_marks_", (N_DENSITY_MARKS,))
    if "label_order_" in state and "classes_" in found:
        n_classes = len(found["classes_"])
        order = state.integers("label_order_", (n_classes,), below=n_classes)
        state.require(len(set(order)) == n_classes, "label_order_", "repeats a class")
        state.require(is_linear or model.multi_class == "ovo", "label_order_", "needs one-vs-one")
        found["label_order_"] = order
    return found


# StandardScaler


def scaler_state(scaler: Any) -> State:
    """Return the state of a `StandardScaler`."""
    return attributes(scaler, "mean_", "var_", "scale_", "n_samples_seen_")


def read_scaler_state(scaler: Any, state: Record) -> State:
    """Check `scaler_state`'s result. What the scaler does not use may be None."""
    shape, found = (scaler.n_features_in_,), {}
    used = {"mean_": scaler.with_mean, "var_": scaler.with_std, "scale_": scaler.with_std}
    for name, is_used in used.items():
        is_needed = is_used or state.fields.get(name) is not None
        found[name] = state.floats(name, shape) if is_needed else state.value(name, NONE)
    is_positive = found["scale_"] is None or (found["scale_"] > 0).all()
    state.require(is_positive, "scale_", "should be above zero")
    if isinstance(state.fields.get("n_samples_seen_"), np.ndarray):
        return found | {"n_samples_seen_": state.array("n_samples_seen_", shape, "if")}
    seen = np.array(state.value("n_samples_seen_", NOT_NEGATIVE))[()]  # It must be NumPy's number.
    return found | {"n_samples_seen_": seen}
