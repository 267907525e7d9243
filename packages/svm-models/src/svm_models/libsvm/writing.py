"""Write a model in LIBSVM's format."""

import warnings
from dataclasses import replace
from os import PathLike
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Indices, Matrix
from svm_multiclass import Machines, OneVsOne

from svm_models.classes import Classes
from svm_models.kernel_model import KernelModel
from svm_models.libsvm.libsvm_text import KERNEL_KEYS, LibsvmModel, write_libsvm_text
from svm_models.libsvm.lines import C_INTEGERS, Header
from svm_models.linear_model import LinearModel
from svm_models.model import LibsvmFacts, Model


def write_model(
    model: Model, path: str | PathLike[str], zero_based: bool | None = None, is_nu: bool = False
) -> None:
    """Write a file, or raise `ValueError` if the format cannot hold the model.

    `zero_based` is as for `to_libsvm`. `is_nu` names the ν formulation as the one that was fitted.
    """
    has_targets = model.classes is None or model.classes.is_multilabel
    if has_targets and len(model.intercepts) > 1:
        raise ValueError("A LIBSVM model has only one target. Use save_model or to_onnx.")
    header: Header = {"svm_type": ["nu_svr" if is_nu else "epsilon_svr"]}
    if model.classes is not None:
        header["svm_type"] = ["nu_svc" if is_nu else "c_svc"]
    elif model.is_detector:
        header["svm_type"] = ["one_class"]
    facts = model.libsvm or LibsvmFacts()
    if facts.laplace_scale is not None:
        header["probA"] = [facts.laplace_scale]
    if facts.density_marks is not None:
        header["prob_density_marks"] = facts.density_marks.tolist()

    if isinstance(model, KernelModel):
        text = _from_kernel_model(model, header)
    else:
        assert isinstance(model, LinearModel)
        text = _from_linear_model(model, header | {"kernel_type": ["linear"]})
    if zero_based is None:
        zero_based = facts.zero_based
    starts_at_0 = zero_based or text.header["kernel_type"] == ["precomputed"]
    write_libsvm_text(replace(text, first_index=0 if starts_at_0 else 1), path)


def _from_kernel_model(model: KernelModel, header: Header) -> LibsvmModel:
    kernel, classes, vectors = model.kernel, model.classes, model.vectors
    if isinstance(kernel, Kernel):
        if (name := kernel.definition.libsvm_name) is None:
            raise ValueError(f"LIBSVM has no {kernel.name} kernel. Use save_model.")
        settings = {"degree": int(kernel.degree), "gamma": kernel.gamma, "coef0": kernel.coef0}
        header = header | {key: [settings[key]] for key in KERNEL_KEYS[name]}
    elif kernel.function is None:
        name, vectors = "precomputed", model.support[:, None] + 1.0
    else:
        raise ValueError('LIBSVM has no callable kernels. Fit with kernel="precomputed".')
    header = header | {"kernel_type": [name]}
    if classes is None:
        return _single(header, model.weights, model.intercepts, vectors)

    n_classes = len(classes.labels)
    if n_classes > 2 and not isinstance(classes.scheme, OneVsOne):
        raise ValueError(
            "LIBSVM decides between classes by the votes of pairs alone, so it needs a model with "
            'multi_class="ovo".'
        )
    order = np.arange(n_classes) if classes.file_order is None else classes.file_order
    rows = np.arange(vectors.shape[0])
    machines = replace(model.machines, scheme=OneVsOne(n_classes), support=rows).reordered(order)
    header |= _sigmoid_lines(classes, order)
    return _paired(header, classes.labels[order], machines, vectors[machines.support])


def _from_linear_model(model: LinearModel, header: Header) -> LibsvmModel:
    """Each class's weights become its one support vector.

    The class of the highest value wᵢ·x + bᵢ is the one that wins all pairs (wᵢ − wⱼ)·x + bᵢ − bⱼ.
    """
    classes, vectors, intercepts = model.classes, sparse.csr_array(model.coef), model.intercepts
    if classes is None:
        return _single(header, np.ones((1, 1)), intercepts, vectors)
    n_classes = len(classes.labels)
    if n_classes == 2:
        vectors, intercepts = sparse.vstack([-vectors, vectors]) / 2, intercepts * [-0.5, 0.5]
    # LIBSVM gives a tie to the later label of a pair, so the label that wins ties is listed last.
    # Without an intercept, every empty row is a tie.
    order = classes.tie_order[::-1]
    if n_classes == 2:
        header = header | _sigmoid_lines(classes, order)
    elif classes.sigmoids is not None:
        message = "LIBSVM has no one-vs-rest probabilities, so the file predicts labels only."
        warnings.warn(message, stacklevel=4)
    scheme, per_class = OneVsOne(n_classes), 1 if n_classes > 1 else 0
    rows = np.arange(n_classes * per_class)
    weights = np.where(rows[:-1, None] < rows, 1.0, -1.0)
    differences = np.diff(intercepts[order][scheme.pairs])[:, 0]
    machines = Machines(scheme, rows, np.full(n_classes, per_class), weights, differences)
    return _paired(header, classes.labels[order], machines, sparse.csr_array(vectors)[order[rows]])


def _single(header: Header, weights: Floats, intercept: Floats, vectors: Matrix) -> LibsvmModel:
    sizes: Header = {"nr_class": [2], "total_sv": [weights.shape[1]]}
    return LibsvmModel(header | sizes | {"rho": (-intercept).tolist()}, weights, vectors)


def _paired(
    header: Header, labels: NDArray[Any], machines: Machines, vectors: Matrix
) -> LibsvmModel:
    header = header | {
        "nr_class": [len(labels)],
        "total_sv": [len(machines.support)],
        "rho": machines.intercepts.tolist(),
        "label": [_integer_label(label) for label in labels],
        "nr_sv": machines.n_support.tolist(),
    }
    return LibsvmModel(header, 0.0 - machines.weights, vectors)


def _sigmoid_lines(classes: Classes, order: Indices) -> Header:
    if classes.sigmoids is None:
        return {}
    pairs, signs = OneVsOne(len(order)).reordered_pairs(order)
    slopes, offsets = classes.sigmoids[pairs].T
    return {"probA": slopes.tolist(), "probB": (-signs * offsets).tolist()}


def _integer_label(label: Any) -> int:
    is_number = isinstance(label, int | float | np.bool_ | np.integer | np.floating)
    if not (is_number and label == int(label) and int(label) in C_INTEGERS):
        raise ValueError(
            f"LIBSVM's labels are 32-bit integers, and {str(label)!r} is not one. Fit on numbers "
            "for the labels (LabelEncoder), or use save_model."
        )
    return int(label)
