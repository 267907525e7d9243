"""`from_libsvm`: read a model of LIBSVM or LIBLINEAR as a fitted estimator."""

import math
import warnings
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Indices, Matrix
from svm_multiclass import Machines, OneVsOne

from svm_estimators.imported import (
    IMPORTED,
    ImportedLinearSVC,
    ImportedLinearSVR,
    reordered,
    reordered_pairs,
)
from svm_estimators.io.libsvm.liblinear_text import (
    LOGISTIC,
    ONE_CLASS,
    REGRESSORS,
    SOLVERS,
    LiblinearModel,
    read_liblinear_text,
)
from svm_estimators.io.libsvm.libsvm_text import (
    CLASSIFIERS,
    KERNEL_KEYS,
    KERNEL_NAMES,
    LibsvmModel,
    read_libsvm_text,
)
from svm_estimators.io.libsvm.lines import Header, lines_of
from svm_estimators.io.model_state import restore
from svm_estimators.io.record import Record

_SMALL_ENOUGH_FOR_DENSE = 2**20


def from_libsvm(path: str | PathLike[str], *, zero_based: bool | None = None) -> Any:
    """Return a model file of LIBSVM or LIBLINEAR as a fitted estimator of this package.

    As in those programs, it takes rows with any number of features; the missing ones are zero. The
    file holds no C, ν or ε, so those parameters have their defaults.

    Parameters
    ----------
    zero_based : whether the first column of the rows to predict is the feature with the index 0,
        and not 1. By default it is if the file holds an index 0. The model's `zero_based_` says.

    Raises
    ------
    ModelFileError : with the file, the line and the cause.
    """
    with lines_of(path) as lines:
        if lines.peek() == "solver_type":
            description = _from_liblinear(read_liblinear_text(lines), bool(zero_based))
        else:
            description = _from_libsvm(read_libsvm_text(lines), zero_based)
        description["state"] |= {"stop_reason_": "imported", "duality_gap_": math.nan}
        model = restore(Record(description))
    if lines.lacks_last_break:  # Nothing else would show a cut inside the last line.
        warnings.warn(
            f"{path} does not end in a line break. If it was cut short, the model is wrong.",
            stacklevel=2,
        )
    return model


def _from_libsvm(text: LibsvmModel, zero_based: bool | None) -> dict[str, Any]:
    header, (svm_type,) = text.header, text.header["svm_type"]
    (kernel,) = header["kernel_type"]
    is_precomputed = kernel == "precomputed"  # Its index 0 holds a row number, and no feature.
    has_feature_0 = text.first_index == 0 and not is_precomputed
    if has_feature_0 and zero_based is not None and not zero_based:
        raise ValueError("it has a feature with the index 0, so zero_based cannot be False")
    vectors, is_zero_based = text.vectors, has_feature_0 or bool(zero_based and not is_precomputed)
    if is_zero_based and not has_feature_0:
        vectors = sparse.hstack([sparse.csr_array((vectors.shape[0], 1)), vectors], format="csr")

    parameters = {key: header[key][0] for key in KERNEL_KEYS[kernel]}
    parameters["kernel"] = KERNEL_NAMES[kernel]
    if svm_type in CLASSIFIERS:
        state, rows = _classifier_state(text)
        parameters["probability"] = "platt_" in state
    else:
        rows = np.arange(vectors.shape[0])
        state = {"n_support_": np.array([len(rows)]), "n_iter_": 0}
        state |= {"dual_coef_": text.coefficients.copy(), "intercept_": -np.array(header["rho"])}
        if svm_type != "one_class" and "probA" in header:
            state["laplace_scale_"] = header["probA"][0]
        if svm_type == "one_class" and "prob_density_marks" in header:
            state["density_marks_"] = np.array(header["prob_density_marks"])
    state |= _vector_state(vectors[rows], is_precomputed) | {"zero_based_": is_zero_based}
    state |= {"gamma": parameters.get("gamma", 1.0), "fit_status_": 0, "kkt_gap_": math.nan}
    return {"type": IMPORTED[svm_type].__name__, "parameters": parameters, "state": state}


def _classifier_state(text: LibsvmModel) -> tuple[dict[str, Any], Indices]:
    """Sort the classes. Also return the new order of the support vectors."""
    header, labels = text.header, np.array(text.header["label"])
    order, rows = np.argsort(labels), np.arange(text.vectors.shape[0])
    scheme, n_support, rho = OneVsOne(len(labels)), np.array(header["nr_sv"]), header["rho"]
    machines = reordered(
        Machines(scheme, rows, n_support, -text.coefficients, np.array(rho)), order
    )
    sign = -1.0 if len(labels) > 2 else 1.0  # scikit-learn's, for its attributes
    state = {
        "classes_": labels[order],
        "label_order_": np.argsort(order),
        "class_weight_": np.ones(len(labels)),
        "n_iter_": np.zeros(scheme.n_machines, np.int32),
        "n_support_": machines.n_support,
        "dual_coef_": sign * machines.weights,
        "intercept_": sign * machines.intercepts,
    }
    if "probA" in header:
        pairs, signs = reordered_pairs(order)
        slopes, offsets = (np.array(header[key])[pairs] for key in ("probA", "probB"))
        state["platt_"] = np.column_stack([slopes, -signs * offsets])
    return state, machines.support


def _vector_state(vectors: Matrix, is_precomputed: bool) -> dict[str, Any]:
    n_rows, n_features = vectors.shape
    support = np.arange(n_rows)
    if is_precomputed:
        support, vectors = vectors.data.astype(np.int64) - 1, np.empty((0, 0))
        n_rows = n_features = int(support.max(initial=0)) + 1
    elif n_rows * n_features <= max(_SMALL_ENOUGH_FOR_DENSE, 2 * vectors.nnz):
        vectors = vectors.toarray()
    sizes = {"n_rows": int(n_rows), "n_features_in_": int(n_features)}
    return sizes | {"support_": support, "support_vectors_": vectors}


def _from_liblinear(text: LiblinearModel, zero_based: bool) -> dict[str, Any]:
    (solver,), weights, intercepts = text.header["solver_type"], text.weights, text.intercepts
    if solver == ONE_CLASS:  # w is the only support vector of a model with the linear kernel.
        rho = text.header["rho"][0] - intercepts[0]
        header: Header = {"svm_type": ["one_class"], "kernel_type": ["linear"], "rho": [rho]}
        model = LibsvmModel(header, np.ones((1, 1)), sparse.csr_array(weights))
        return _from_libsvm(model, zero_based)

    weights = np.pad(weights, [(0, 0), (int(zero_based), 0)])  # LIBLINEAR has no feature 0.
    parameters = SOLVERS[solver] | {"fit_intercept": text.header["bias"][0] >= 0}
    state = {"n_features_in_": weights.shape[1], "n_iter_": 0, "zero_based_": zero_based}
    if solver in REGRESSORS:
        state |= {"coef_": weights[0], "intercept_": intercepts}
        return {"type": ImportedLinearSVR.__name__, "parameters": parameters, "state": state}

    labels = np.array(text.header["label"])
    order = np.argsort(labels)
    if len(labels) == 2:  # The first column decides, and is positive for the file's first label.
        sign = 1.0 if labels[0] > labels[1] else -1.0
        weights, intercepts = sign * weights[:1], sign * intercepts[:1]
    else:
        weights, intercepts = weights[order], intercepts[order]
    state |= {"classes_": labels[order], "label_order_": np.argsort(order)}
    state |= {"coef_": weights, "intercept_": intercepts}
    if solver in LOGISTIC:  # Its probabilities are Platt's, with A = −1 and B = 0.
        parameters["probability"], state["platt_"] = True, np.tile([-1.0, 0.0], (len(weights), 1))
    return {"type": ImportedLinearSVC.__name__, "parameters": parameters, "state": state}
