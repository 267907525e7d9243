"""Write a model in LIBSVM's format, with every digit of its numbers."""

import warnings
from collections.abc import Iterator
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Matrix, as_matrix
from svm_multiclass import OneVsOne
from svm_runtime import atomic_writer

from svm_models.classes import Classes
from svm_models.kernel_model import KernelModel
from svm_models.libsvm.lines import C_INTEGERS
from svm_models.libsvm.order import reordered
from svm_models.model import LibsvmFacts, LinearModel, Model


def write_model(
    model: Model, path: str | PathLike[str], zero_based: bool | None = None, is_nu: bool = False
) -> None:
    """Write a file, or raise `ValueError` if the format cannot hold the model.

    `zero_based` is as for `to_libsvm`. `is_nu` names the ν formulation as the one that was fitted.
    """
    has_targets = model.classes is None or model.classes.is_multilabel
    if has_targets and len(model.intercepts) > 1:
        raise ValueError("A LIBSVM model has only one target. Use save_model or to_onnx.")
    facts = model.libsvm or LibsvmFacts()
    model = _with_linear_kernel(model) if isinstance(model, LinearModel) else model
    assert isinstance(model, KernelModel)
    if (classes := model.classes) is not None:
        if len(classes.labels) > 2 and not isinstance(classes.scheme, OneVsOne):
            raise ValueError(
                "LIBSVM decides between classes by the votes of pairs alone, so it needs a model "
                'with multi_class="ovo".'
            )
        model = reordered(model, classes.listed_order)
    header, vectors = _header(model, facts, is_nu), model.vectors
    first_index = 0 if (facts.zero_based if zero_based is None else zero_based) else 1
    if not isinstance(model.kernel, Kernel):  # A vector is 0:ROW.
        vectors, first_index = model.support[:, None] + 1.0, 0
    coefficients = model.weights if classes is None else 0.0 - model.weights
    with atomic_writer(path, text=True) as file:
        for key, values in header.items():
            print(key, *values, file=file)
        print("SV", file=file)
        file.writelines(_vector_lines(coefficients, as_matrix(vectors), first_index))


def _header(model: KernelModel, facts: LibsvmFacts, is_nu: bool) -> dict[str, list[Any]]:
    """Return the lines in the order in which LIBSVM writes them."""
    kernel, classes = model.kernel, model.classes
    if classes is not None:
        svm_type = "nu_svc" if is_nu else "c_svc"
    else:
        svm_type = "one_class" if model.is_detector else "nu_svr" if is_nu else "epsilon_svr"
    header: dict[str, list[Any]] = {"svm_type": [svm_type], "kernel_type": ["precomputed"]}
    if isinstance(kernel, Kernel):
        if kernel.definition.libsvm_name is None:
            raise ValueError(f"LIBSVM has no {kernel.name} kernel. Use save_model.")
        header["kernel_type"] = [kernel.definition.libsvm_name]
        settings = {"degree": int(kernel.degree), "gamma": kernel.gamma, "coef0": kernel.coef0}
        header |= {key: [settings[key]] for key in kernel.definition.parameters}
    elif kernel.function is not None:
        raise ValueError('LIBSVM has no callable kernels. Fit with kernel="precomputed".')
    header["nr_class"] = [2 if classes is None else len(classes.labels)]
    header["total_sv"] = [len(model.support)]
    if classes is None:
        header["rho"] = (-model.intercepts).tolist()
        if facts.laplace_scale is not None:
            header["probA"] = [facts.laplace_scale]
        if facts.density_marks is not None:
            header["prob_density_marks"] = facts.density_marks.tolist()
        return header
    header["rho"] = model.intercepts.tolist()
    header["label"] = list(map(_integer_label, classes.labels))
    if classes.sigmoids is not None:
        header["probA"], header["probB"] = (classes.sigmoids * [1, -1]).T.tolist()
    return header | {"nr_sv": model.n_support.tolist()}


def _vector_lines(coefficients: Floats, vectors: Matrix, first_index: int) -> Iterator[str]:
    for row, weights in enumerate(coefficients.T):
        if sparse.issparse(vectors):
            part = slice(vectors.indptr[row], vectors.indptr[row + 1])
            columns, values = vectors.indices[part], vectors.data[part]
        else:
            columns = np.flatnonzero(vectors[row])
            values = vectors[row, columns]
        words = list(map(repr, weights.tolist()))
        if row == 0 and first_index == 0 and 0 not in columns:
            words.append("0:0")  # Only an index 0 tells a reader of the base.
        words += map("{}:{!r}".format, (columns + first_index).tolist(), values.tolist())
        yield " ".join(words) + "\n"


def _with_linear_kernel(model: LinearModel) -> KernelModel:
    """Each class's weights become its one support vector.

    The class of the highest value wᵢ·x + bᵢ is the one that wins all pairs (wᵢ − wⱼ)·x + bᵢ − bⱼ.
    """
    classes, vectors, intercepts = model.classes, sparse.csr_array(model.coef), model.intercepts
    weights, n_support = np.ones((1, 1)), np.array([1])
    if classes is not None:
        n_classes, sigmoids = len(classes.labels), classes.sigmoids
        if n_classes == 2:
            vectors = sparse.vstack([-vectors, vectors], format="csr") / 2
            intercepts = intercepts * [-0.5, 0.5]
        elif sigmoids is not None:
            message = "LIBSVM has no one-vs-rest probabilities, so the file predicts labels only."
            warnings.warn(message, stacklevel=4)
            sigmoids = None
        # LIBSVM gives a tie to the later label of a pair, so the label that wins ties is listed
        # last. Without an intercept, every empty row is a tie.
        scheme = OneVsOne(n_classes)
        classes = Classes(classes.labels, scheme, sigmoids, classes.tie_order[::-1])
        n_support = np.full(n_classes, 1 if n_classes > 1 else 0)
        rows = np.arange(n_support.sum())
        weights, vectors = np.where(rows[:-1, None] < rows, 1.0, -1.0), vectors[rows]
        intercepts = np.diff(intercepts[scheme.pairs])[:, 0]
    return KernelModel(
        kernel=Kernel("linear"),
        support=np.arange(vectors.shape[0]),
        n_support=n_support,
        weights=weights,
        intercepts=intercepts,
        vectors=vectors,
        n_rows=vectors.shape[0],
        classes=classes,
    )


def _integer_label(label: Any) -> int:
    is_number = isinstance(label, int | float | np.bool_ | np.integer | np.floating)
    if not (is_number and label == int(label) and int(label) in C_INTEGERS):
        raise ValueError(
            f"LIBSVM's labels are 32-bit integers, and {str(label)!r} is not one. Fit on numbers "
            "for the labels (LabelEncoder), or use save_model."
        )
    return int(label)
