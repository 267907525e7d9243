"""Exchange models with LIBSVM.

For a pair of classes LIBSVM's positive side is the one that its file lists first, and its decision
value is Σ coefficient × K − rho. `Machines` makes the later class positive and adds an intercept.
"""

import math
import warnings
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from sklearn.utils.validation import check_is_fitted
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_multiclass import Machines, OneVsOne

from svm_estimators._base import KernelClassifier, LinearClassifier, LinearMachine
from svm_estimators.imported import IMPORTED, reordered_pairs
from svm_estimators.io.libsvm_text import (
    C_INTEGERS,
    CLASSIFIERS,
    KERNEL_KEYS,
    KERNEL_NAMES,
    Header,
    LibsvmModel,
    read_text,
    write_text,
)
from svm_estimators.io.model_state import restore
from svm_estimators.io.record import Record, blaming
from svm_estimators.one_class import OneClassSVM
from svm_estimators.search import SVCCV
from svm_estimators.svc import SVC, NuSVC
from svm_estimators.svr import SVR, NuSVR

_SVM_TYPES = {
    SVC: "c_svc",
    NuSVC: "nu_svc",
    OneClassSVM: "one_class",
    SVR: "epsilon_svr",
    NuSVR: "nu_svr",
}
_SMALL_ENOUGH_FOR_DENSE = 2**20


def to_libsvm(model: Any, path: str | PathLike[str]) -> None:
    """Write a fitted model in LIBSVM's format, with which LIBSVM makes the same predictions.

    Parameters
    ----------
    model : any estimator of this package. A linear one becomes a model with the linear kernel.

    Raises
    ------
    ValueError : if the format cannot hold the model: it has labels that are not integers, a
        scaler, a callable kernel, or more than two classes with one-vs-rest kernel machines or
        `break_ties`.

    Examples
    --------
    >>> path = getfixture("tmp_path") / "model.txt"
    >>> to_libsvm(SVC(kernel="linear", C=10).fit([[1, 1], [3, 3]], [-1, 1]), path)
    >>> path.read_text().splitlines()[-6:]
    ['rho -2.0', 'label -1 1', 'nr_sv 1 1', 'SV', '0.25 1:1.0 2:1.0', '-0.25 1:3.0 2:3.0']
    >>> from_libsvm(path).predict([[0, 0], [9, 9]])
    array([-1,  1])
    """
    if isinstance(model, SVCCV):
        check_is_fitted(model)
        model = model.best_estimator_
    if hasattr(model, "steps"):
        if len(model.steps) > 1:
            raise ValueError(
                "A LIBSVM model has no place for the scaler or other preprocessing. Use "
                "save_model, or export the pipeline's last step and give LIBSVM transformed rows."
            )
        return to_libsvm(model[-1], path)
    if not isinstance(model, (LinearMachine, *_SVM_TYPES)):
        name = f"{type(model).__module__}.{type(model).__name__}"
        raise TypeError(f"to_libsvm takes an estimator of svm_estimators, not {name}.")
    check_is_fitted(model)
    convert = _from_linear if isinstance(model, LinearMachine) else _from_kernel_machine
    return write_text(convert(model), path)


def from_libsvm(path: str | PathLike[str]) -> Any:
    """Return a LIBSVM model file as a fitted `SVC`, `NuSVC`, `OneClassSVM`, `SVR` or `NuSVR`.

    As in LIBSVM, it takes rows with any number of features; the missing ones are zero. The file
    holds no C, ν or ε, so those parameters have their defaults.

    Raises
    ------
    ValueError : with the file, the line and the cause.
    """
    text = read_text(path)
    header, (svm_type,) = text.header, text.header["svm_type"]
    (kernel,) = header["kernel_type"]
    parameters = {key: header[key][0] for key in KERNEL_KEYS[kernel]}
    parameters["kernel"] = KERNEL_NAMES[kernel]
    if svm_type in CLASSIFIERS:
        state, rows = _classifier_state(text)
        parameters["probability"] = "platt_" in state
    else:
        rows = np.arange(text.vectors.shape[0])
        state = {"n_support_": np.array([len(rows)]), "n_iter_": 0}
        state |= {"dual_coef_": text.coefficients.copy(), "intercept_": -np.array(header["rho"])}
    state |= _vector_state(text.vectors[rows], kernel == "precomputed")
    state |= {"gamma": parameters.get("gamma", 1.0), "stop_reason_": "imported", "fit_status_": 0}
    state |= {"kkt_gap_": math.nan, "duality_gap_": math.nan}
    description = {"type": IMPORTED[svm_type].__name__, "parameters": parameters, "state": state}
    with blaming(path):
        return restore(Record(description))


def _classifier_state(text: LibsvmModel) -> tuple[dict[str, Any], Indices]:
    """Sort the classes. Also return the new order of the support vectors."""
    header, labels = text.header, np.array(text.header["label"])
    order, rows = np.argsort(labels), np.arange(text.vectors.shape[0])
    scheme, n_support, rho = OneVsOne(len(labels)), np.array(header["nr_sv"]), header["rho"]
    machines = _reordered(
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


def _reordered(machines: Machines, order: Indices) -> Machines:
    """Move class `order[p]` to position p. A pair whose classes change places changes sign."""
    bounds, rows, blocks = machines.bounds, [], []
    for new, old in enumerate(order):
        others = np.delete(order, new)
        was_later, is_later = old > others, new > np.delete(np.arange(len(order)), new)
        own = slice(bounds[old], bounds[old + 1])
        block = machines.weights[others - (others > old), own]
        blocks.append(np.where(was_later == is_later, 1.0, -1.0)[:, None] * block)
        rows.append(machines.support[own])
    pairs, signs = reordered_pairs(order)
    n_support, intercepts = machines.n_support[order], signs * machines.intercepts[pairs]
    return Machines(machines.scheme, np.concatenate(rows), n_support, np.hstack(blocks), intercepts)


def _from_kernel_machine(model: Any) -> LibsvmModel:
    if callable(model.kernel):
        raise ValueError('LIBSVM has no callable kernels. Fit with kernel="precomputed".')
    kernel = next((theirs for theirs, ours in KERNEL_NAMES.items() if ours == model.kernel), None)
    if kernel is None:
        raise ValueError(f"LIBSVM has no {model.kernel} kernel. Use save_model.")
    settings = {"degree": int(model.degree), "gamma": model._gamma, "coef0": float(model.coef0)}
    header: Header = {key: [settings[key]] for key in KERNEL_KEYS[kernel]}
    header["kernel_type"] = [kernel]
    header["svm_type"] = [name for kind, name in _SVM_TYPES.items() if isinstance(model, kind)]
    vectors = model.support_[:, None] + 1.0 if model._is_stored else model.support_vectors_
    if not isinstance(model, KernelClassifier):
        return _single(header, model._dense_dual_coef(), model.intercept_, vectors)

    if len(model.classes_) > 2 and (model.multi_class != "ovo" or model.break_ties):
        raise ValueError(
            "LIBSVM decides between classes by the votes of pairs alone, so it needs a model with "
            'multi_class="ovo" and break_ties=False.'
        )
    order = getattr(model, "label_order_", np.arange(len(model.classes_)))
    machines = _reordered(replace(model._machines(), support=np.arange(vectors.shape[0])), order)
    if hasattr(model, "platt_"):
        header |= _sigmoid_lines(model.platt_, order)
    return _paired(header, model.classes_[order], machines, vectors[machines.support])


def _from_linear(model: Any) -> LibsvmModel:
    """Each class's weights become its one support vector.

    The class of the highest value wᵢ·x + bᵢ is the one that wins all pairs (wᵢ − wⱼ)·x + bᵢ − bⱼ.
    """
    header: Header = {"kernel_type": ["linear"], "svm_type": ["epsilon_svr"]}
    if not isinstance(model, LinearClassifier):
        return _single(header, np.ones((1, 1)), np.atleast_1d(model.intercept_), model.coef_[None])
    header["svm_type"], n_classes = ["c_svc"], len(model.classes_)
    vectors = sparse.csr_array(model.coef_)
    intercepts = np.broadcast_to(model.intercept_, vectors.shape[0])
    if n_classes == 2:
        vectors, intercepts = sparse.vstack([-vectors, vectors]) / 2, intercepts * [-0.5, 0.5]
        if hasattr(model, "platt_"):
            header |= _sigmoid_lines(model.platt_, np.arange(2))
    elif hasattr(model, "platt_"):
        message = "LIBSVM has no one-vs-rest probabilities, so the file predicts labels only."
        warnings.warn(message, stacklevel=3)
    scheme, rows = OneVsOne(n_classes), np.arange(n_classes)
    weights = np.where(rows[:-1, None] < rows, 1.0, -1.0)
    differences = np.diff(intercepts[scheme.pairs])[:, 0]
    machines = Machines(scheme, rows, np.ones_like(rows), weights, differences)
    return _paired(header, model.classes_, machines, vectors)


def _single(header: Header, weights: Floats, intercept: Floats, vectors: Matrix) -> LibsvmModel:
    sizes: Header = {"nr_class": [2], "total_sv": [weights.shape[1]]}
    return LibsvmModel(header | sizes | {"rho": (-intercept).tolist()}, weights, vectors)


def _paired(
    header: Header, classes: NDArray[Any], machines: Machines, vectors: Matrix
) -> LibsvmModel:
    header = header | {
        "nr_class": [len(classes)],
        "total_sv": [len(machines.support)],
        "rho": machines.intercepts.tolist(),
        "label": [_integer_label(label) for label in classes],
        "nr_sv": machines.n_support.tolist(),
    }
    return LibsvmModel(header, 0.0 - machines.weights, vectors)


def _sigmoid_lines(platt: Floats, order: Indices) -> Header:
    pairs, signs = reordered_pairs(order)
    return {"probA": platt[pairs, 0].tolist(), "probB": (-signs * platt[pairs, 1]).tolist()}


def _integer_label(label: Any) -> int:
    is_number = isinstance(label, int | float | np.bool_ | np.integer | np.floating)
    if not (is_number and label == int(label) and int(label) in C_INTEGERS):
        raise ValueError(
            f"LIBSVM's labels are 32-bit integers, and {str(label)!r} is not one. Fit on numbers "
            "for the labels (LabelEncoder), or use save_model."
        )
    return int(label)
