"""What a model file holds of a fitted machine. Most fields have scikit-learn's names."""

from collections.abc import Mapping
from typing import Any

import numpy as np
from svm_multiclass import SCHEMES, OnePerTarget, Scheme

from svm_models.files.record import COUNT, TEXT, Record, integer
from svm_models.files.rules import ANY_NUMBER, BOOLEAN, FINITE, NOT_NEGATIVE, POSITIVE
from svm_models.files.tagged_json import ARRAY_KINDS

N_DENSITY_MARKS = 10  # that LIBSVM gives a detector with probabilities


def check_machine(
    state: Record, parameters: Mapping[str, Any], role: str, is_imported: bool
) -> None:
    """Check the fields against each other, or raise `ValueError`.

    The estimator's `parameters` and the field `n_features_in_` are checked already. `role` is
    "classifier", "regressor" or "outlier_detector". An imported machine is LIBSVM's or LIBLINEAR's.
    """
    has_kernel, is_classifier = "kernel" in parameters, role == "classifier"
    multi_class = parameters.get("multi_class") if has_kernel else "ovr"
    scheme: Scheme = OnePerTarget(1)
    if is_classifier:
        scheme = _check_classes(state, SCHEMES[str(multi_class)], fewest=1 if is_imported else 2)
    elif has_kernel and role == "regressor":
        scheme = OnePerTarget(max(1, len(state.floats("intercept_", (None,)))))
    if has_kernel or state.has_array("intercept_"):
        state.floats("intercept_", (scheme.n_machines,))
    else:
        state.value("intercept_", FINITE)

    width = state.checked["n_features_in_"]
    if has_kernel:
        _check_support_vectors(state, scheme, parameters["kernel"] == "precomputed")
        _check_kernel_fit(state, scheme, is_classifier)
    elif is_classifier:
        state.matrix("coef_", (scheme.n_machines, width))
    else:
        state.floats("coef_", (width,))

    if "tol" in parameters:
        if has_kernel and (is_classifier or state.has_array("n_iter_")):
            state.array("n_iter_", (scheme.n_machines,), "iu")
        else:
            state.value("n_iter_", COUNT)
        state.value("duality_gap_", ANY_NUMBER)
        state.value("stop_reason_", TEXT)
    else:  # Pegasos has a position to go on from.
        state.value("alpha_", POSITIVE)
        state.value("t_", COUNT)
        state.floats("last_weights_", (scheme.n_machines, width + 1))
        if "objective_curve_" in state:  # partial_fit records none.
            state.array("objective_curve_", (None, 2), "f")
    if is_imported:
        _check_facts_of_libsvm(state, has_kernel and multi_class != "ovo")


def _check_classes(state: Record, kind: type[Scheme], fewest: int) -> Scheme:
    classes = state.array("classes_", (None,), ARRAY_KINDS + "O")
    try:
        ascend = len(classes) >= fewest and (classes[:-1] < classes[1:]).all()
    except TypeError:
        ascend = False
    state.require(ascend, "classes_", "should be two or more different labels, in order")
    is_multilabel = "multilabel" in state and state.value("multilabel", BOOLEAN)
    scheme = (OnePerTarget if is_multilabel else kind)(len(classes))
    if "platt_" in state:
        state.floats("platt_", (scheme.n_machines, 2))
    return scheme


def _check_support_vectors(state: Record, scheme: Scheme, is_precomputed: bool) -> None:
    n_rows, width = state.value("n_rows", integer(0, 2**31)), state.checked["n_features_in_"]
    state.require(n_rows == width or not is_precomputed, "n_rows", f"should be {width}")
    total = len(state.integers("support_", (None,), below=n_rows))
    n_support = state.integers("n_support_", (scheme.n_groups,), below=total + 1)
    state.require(n_support.sum() == total, "n_support_", f"should sum to {total}")
    state.matrix("support_vectors_", (0, 0) if is_precomputed else (total, width))
    state.floats("dual_coef_", (scheme.machines_per_row, total))
    state.value("gamma", NOT_NEGATIVE)


def _check_kernel_fit(state: Record, scheme: Scheme, is_classifier: bool) -> None:
    state.value("kkt_gap_", ANY_NUMBER)
    state.value("fit_status_", integer(0, 1))
    if is_classifier:
        shape = (scheme.n_classes, 2) if isinstance(scheme, OnePerTarget) else (scheme.n_classes,)
        state.floats("class_weight_", shape)
    if "unfinished" not in state:
        return
    state = state.record("unfinished")
    starts = state.integers("starts", (scheme.n_machines + 1,), below=2**62)
    state.require(starts[0] == 0 and (np.diff(starts) > 0).all(), "starts", "should ascend from 0")
    used = state.integers("used", (None,), below=int(starts[-1]))
    state.require((np.diff(used) > 0).all(), "used", "should ascend")
    state.floats("beta", used.shape)
    if "digest" in state:
        state.value("digest", TEXT)
        state.floats("sums", (int(starts[-1]),))
        drifts = state.floats("drifts", (scheme.n_machines,))
        state.require((drifts >= 0).all(), "drifts", "should not be negative")


def _check_facts_of_libsvm(state: Record, is_one_vs_rest_kernel: bool) -> None:
    if "zero_based_" in state:
        state.value("zero_based_", BOOLEAN)
    if "laplace_scale_" in state:
        state.value("laplace_scale_", FINITE)
    if "density_marks_" in state:
        state.floats("density_marks_", (N_DENSITY_MARKS,))
    if "label_order_" in state and (n_classes := len(state.checked.get("classes_", ()))):
        order = state.integers("label_order_", (n_classes,), below=n_classes)
        state.require(len(set(order)) == n_classes, "label_order_", "repeats a class")
        state.require(not is_one_vs_rest_kernel, "label_order_", "needs one-vs-one")
