"""A fitted model as scikit-learn's attributes, and back. Pickles and model files hold these.

Inside, the later class of a pair is always positive. scikit-learn's attributes make the earlier one
positive when there are more than two classes.
"""

from typing import Any

import numpy as np
from scipy import sparse
from sklearn import get_config
from svm_kernels import Kernel
from svm_kernels.arrays import Matrix, dense
from svm_models import Classes, GivenKernel, KernelModel, LibsvmFacts, LinearModel, Model, frozen
from svm_multiclass import SCHEMES, OnePerTarget, OneVsOne

from svm_estimators._base.parameters import is_given

State = dict[str, Any]

# Whatever `attributes_of` may return.
MODEL_ATTRIBUTES = frozenset(
    {"intercept_", "classes_", "platt_", "coef_", "_is_multilabel"}
    | {"support_", "n_support_", "support_vectors_", "dual_coef_", "shape_fit_"}
    | {"_gamma", "_fitted_with", "_training_rows", "_is_fitted_on_blocks"}
    | {"label_order_", "zero_based_", "laplace_scale_", "density_marks_"}
)
_KERNEL_NEEDS = "support_", "n_support_", "support_vectors_", "dual_coef_", "shape_fit_", "_gamma"


def attributes_of(model: Model, fit_intercept: bool) -> State:
    """Return the read-only attributes that stand for a model. Most share its memory."""
    found: State = {"intercept_": _signed(model.intercepts, model.classes)}
    if not fit_intercept and model.libsvm is None and not model.intercepts.any():
        found["intercept_"] = 0.0
    if classes := model.classes:
        found["classes_"], found["platt_"] = classes.labels, classes.sigmoids
        found["label_order_"], found["_is_multilabel"] = classes.file_order, classes.is_multilabel
    if facts := model.libsvm:
        found["zero_based_"], found["laplace_scale_"] = facts.zero_based, facts.laplace_scale
        found["density_marks_"] = facts.density_marks
    if isinstance(model, KernelModel):
        found |= _kernel_attributes(model)
    elif isinstance(model, LinearModel):
        is_vector = model.classes is None and model.coef.shape[0] == 1
        found["coef_"] = dense(model.coef)[0] if is_vector else model.coef
    found = {name: frozen(value) for name, value in found.items() if value is not None}
    if isinstance(model, KernelModel) and isinstance(model.kernel, GivenKernel) and model.function:
        found["_training_rows"] = model.kernel.points  # the user's own object
        found["_is_fitted_on_blocks"] = model.kernel.takes_blocks
    return found


def _kernel_attributes(model: KernelModel) -> State:
    kernel, vectors, weights = model.kernel, model.vectors, _signed(model.weights, model.classes)
    if sparse.issparse(vectors):
        vectors, weights = as_csr(vectors), as_csr(weights)
    found = {
        "support_": model.support.astype(np.int32),
        "n_support_": model.n_support.astype(np.int32),
        "support_vectors_": vectors,
        "dual_coef_": weights,
        "shape_fit_": (model.n_rows, model.n_features),
    }
    # The parameters may be set anew before the next fit, and the model keeps those of its own.
    settings: State = {}
    if model.classes and not model.classes.is_multilabel:
        settings["multi_class"] = "ovo" if isinstance(model.classes.scheme, OneVsOne) else "ovr"
    if isinstance(kernel, Kernel):
        settings |= {"kernel": kernel.name, "degree": kernel.degree, "coef0": kernel.coef0}
        return found | {"_gamma": kernel.gamma, "_fitted_with": settings}
    settings["kernel"] = "precomputed" if kernel.function is None else kernel.function
    if kernel.function is not None:
        found["shape_fit_"] = getattr(kernel.points, "shape", (model.n_rows,))
    return found | {"_gamma": 0.0, "_fitted_with": settings}


def model_of(state: State, is_classifier: bool, is_detector: bool) -> Model | None:
    """Undo `attributes_of`, given the parameters too. Return None if attributes are lacking."""
    is_linear = "kernel" not in state
    needed = ["intercept_", *(["coef_"] if is_linear else _KERNEL_NEEDS)]
    if is_classifier:
        needed.append("classes_")
    if any(state.get(name) is None for name in needed):
        return None
    state = state | state.get("_fitted_with", {})
    classes = facts = None
    if is_classifier:
        labels = np.asarray(state["classes_"])
        scheme = SCHEMES["ovr" if is_linear else state["multi_class"]](len(labels))
        if state.get("_is_multilabel"):
            scheme = OnePerTarget(len(labels))
        classes = Classes(labels, scheme, state.get("platt_"), state.get("label_order_"))
    if state.keys() & {"zero_based_", "laplace_scale_", "density_marks_"}:
        zero_based = state.get("zero_based_", False)
        facts = LibsvmFacts(zero_based, state.get("laplace_scale_"), state.get("density_marks_"))
    intercepts = _signed(np.asarray(state["intercept_"], np.float64), classes)

    if is_linear:
        coef = state["coef_"] if sparse.issparse(state["coef_"]) else np.atleast_2d(state["coef_"])
        if intercepts.ndim == 0:  # Without `fit_intercept`, it is the number 0.
            intercepts = np.full(coef.shape[0], intercepts)
        return LinearModel(coef=coef, intercepts=intercepts, classes=classes, libsvm=facts)
    return KernelModel(
        kernel=_kernel_of(state),
        support=np.asarray(state["support_"], np.int64),
        n_support=np.asarray(state["n_support_"], np.int64),
        weights=_signed(dense(state["dual_coef_"]), classes),
        intercepts=np.atleast_1d(intercepts),
        vectors=state["support_vectors_"],
        n_rows=state["shape_fit_"][0],
        classes=classes,
        is_detector=is_detector,
        libsvm=facts,
    )


def _kernel_of(state: State) -> Kernel | GivenKernel:
    kernel = state["kernel"]
    if not is_given(kernel):
        return Kernel(kernel, state["_gamma"], state["degree"], state["coef0"])
    if not callable(kernel):
        return GivenKernel()
    takes_blocks = state.get("_is_fitted_on_blocks", False)
    return GivenKernel(kernel, state["_training_rows"], takes_blocks, state["cache_size"] * 2**20)


def is_turned(classes: Classes | None) -> bool:
    """Whether scikit-learn's signs are the opposite of the model's."""
    return classes is not None and isinstance(classes.scheme, OneVsOne) and len(classes.labels) > 2


def _signed(values: Any, classes: Classes | None) -> Any:
    return -values if is_turned(classes) else values


def as_csr(matrix: Matrix) -> Matrix:
    """Return CSR of the kind, matrix or array, that scikit-learn is configured to return."""
    wants_arrays = get_config().get("sparse_interface") == "sparray"
    return sparse.csr_array(matrix) if wants_arrays else sparse.csr_matrix(matrix)
