"""What a model file keeps of a machine and of a scaler, and how that is read back."""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn.utils import get_tags
from svm_kernels.arrays import MAX_FEATURES
from svm_models.files import NONE, NOT_NEGATIVE, TEXT, MachineState, Record, integer
from svm_solvers import StopReason

from svm_estimators._base.attributes import State, as_csr, dense
from svm_estimators._base.kernel_machine import KernelMachine
from svm_estimators.imported import is_imported

# A machine has those that belong to its kind.
_SAVED_AS_THEY_ARE = (
    *("classes_", "platt_", "intercept_", "n_iter_", "duality_gap_", "stop_reason_"),
    *("support_", "n_support_", "support_vectors_", "class_weight_", "kkt_gap_", "fit_status_"),
    *("alpha_", "t_", "last_weights_", "objective_curve_"),
)
_OF_LIBSVM = "label_order_", "zero_based_", "laplace_scale_", "density_marks_"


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


def machine_state(machine: Any) -> State:
    """Return the state of a kernel or a linear estimator."""
    state = attributes(machine, *_SAVED_AS_THEY_ARE)
    if getattr(machine, "_is_multilabel", False):
        state["multilabel"] = True
    if is_imported(machine):
        state |= attributes(machine, *_OF_LIBSVM)
    if not isinstance(machine, KernelMachine):
        return state | {"coef_": machine.coef_}
    is_unfinished = machine.stop_reason_ in (StopReason.MAX_TIME, StopReason.MAX_ITER)
    if is_unfinished and hasattr(machine, "_warm_beta"):  # `warm_start` can continue the fit.
        used, beta = machine._warm_beta
        state["unfinished"] = {"starts": machine._warm_starts, "used": used, "beta": beta}
        state["unfinished"] |= getattr(machine, "_warm_sums", {})
    return state | {
        "gamma": float(machine._gamma),
        "n_rows": int(machine.shape_fit_[0]),
        "dual_coef_": dense(machine.dual_coef_),
    }


def read_machine_state(machine: Any, state: Record) -> State:
    """Check `machine_state`'s result, for a machine that has its parameters and its features."""
    role, n_features = get_tags(machine).estimator_type, machine.n_features_in_
    found = MachineState(state, vars(machine), n_features, role, is_imported(machine)).attributes()
    if sparse.issparse(found.get("coef_")):
        found["coef_"] = as_csr(found["coef_"])
    return found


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
