"""Read a model of LIBSVM or LIBLINEAR."""

import warnings
from dataclasses import dataclass, replace
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse
from svm_kernels import Kernel
from svm_multiclass import Machines, OneVsOne, OneVsRest

from svm_models.classes import Classes
from svm_models.kernel_model import GivenKernel, KernelModel
from svm_models.libsvm.liblinear_text import (
    LOGISTIC,
    ONE_CLASS,
    REGRESSORS,
    SOLVERS,
    LiblinearModel,
    read_liblinear_text,
)
from svm_models.libsvm.libsvm_text import (
    CLASSIFIERS,
    KERNEL_KEYS,
    KERNEL_NAMES,
    LibsvmModel,
    read_libsvm_text,
)
from svm_models.libsvm.lines import Header, lines_of
from svm_models.linear_model import LinearModel
from svm_models.model import LibsvmFacts, Model

_SMALL_ENOUGH_FOR_DENSE = 2**20


@dataclass(frozen=True)
class ReadModel:
    """A model, and what its file says of the fit.

    Attributes
    ----------
    kind : LIBSVM's `svm_type`, or "linear_svc" or "linear_svr".
    parameters : those of the fit that the file shows, by scikit-learn's names.
    """

    model: Model
    kind: str
    parameters: dict[str, Any]


def read_model(path: str | PathLike[str], zero_based: bool | None = None) -> ReadModel:
    """Read a file, or raise `ModelFileError`. `zero_based` is as for `from_libsvm`."""
    with lines_of(path) as lines:
        if lines.peek() == "solver_type":
            found = _from_liblinear(read_liblinear_text(lines), bool(zero_based))
        else:
            found = _from_libsvm(read_libsvm_text(lines), zero_based)
        if not np.isfinite(found.model.intercepts).all():
            raise ValueError("an intercept is not finite")
    if lines.lacks_last_break:  # Nothing else would show a cut inside the last line.
        warnings.warn(
            f"{path} does not end in a line break. If it was cut short, the model is wrong.",
            stacklevel=3,
        )
    return found


def _from_libsvm(text: LibsvmModel, zero_based: bool | None) -> ReadModel:
    header, vectors = text.header, text.vectors
    (svm_type,), (kernel_type,) = header["svm_type"], header["kernel_type"]
    settings = {key: header[key][0] for key in KERNEL_KEYS[kernel_type]}
    name, (machines, classes) = KERNEL_NAMES[kernel_type], _machines(text)

    kernel: Kernel | GivenKernel
    if name == "precomputed":  # Its index 0 holds a row number, and no feature.
        support = vectors[machines.support].data.astype(np.int64) - 1
        kernel, vectors, zero_based = GivenKernel(), np.empty((0, 0)), False
    else:
        if text.first_index == 0:
            if zero_based is not None and not zero_based:
                raise ValueError("it has a feature with the index 0, so zero_based cannot be False")
            zero_based = True
        elif zero_based:
            empty_column = sparse.csr_array((vectors.shape[0], 1))
            vectors = sparse.hstack([empty_column, vectors], format="csr")
        kernel, vectors = Kernel(name, **settings), vectors[machines.support]
        support = np.arange(vectors.shape[0])
        if vectors.shape[0] * vectors.shape[1] <= max(_SMALL_ENOUGH_FOR_DENSE, 2 * vectors.nnz):
            vectors = vectors.toarray()

    facts = LibsvmFacts(bool(zero_based))
    if svm_type == "one_class" and "prob_density_marks" in header:
        facts = replace(facts, density_marks=np.array(header["prob_density_marks"]))
    elif svm_type.endswith("_svr") and "probA" in header:
        facts = replace(facts, laplace_scale=header["probA"][0])
    model = KernelModel(
        kernel=kernel,
        support=support,
        n_support=machines.n_support,
        weights=machines.weights,
        intercepts=machines.intercepts,
        vectors=vectors,
        n_rows=int(support.max(initial=0)) + 1,
        classes=classes,
        is_detector=svm_type == "one_class",
        libsvm=facts,
    )
    return ReadModel(model, svm_type, settings | {"kernel": name})


def _machines(text: LibsvmModel) -> tuple[Machines, Classes | None]:
    """Sort the classes. The machines' `support` is the new order of the file's vectors."""
    header, rows = text.header, np.arange(text.vectors.shape[0])
    rho = np.array(header["rho"], np.float64)
    if header["svm_type"][0] not in CLASSIFIERS:
        return Machines.single(rows, text.coefficients[0], -rho[0]), None
    labels = np.array(header["label"])
    scheme, order, sigmoids = OneVsOne(len(labels)), np.argsort(labels), None
    machines = Machines(scheme, rows, np.array(header["nr_sv"]), -text.coefficients, rho)
    if "probA" in header:
        pairs, signs = scheme.reordered_pairs(order)
        slopes, offsets = np.array(header["probA"]), np.array(header["probB"])
        sigmoids = np.column_stack([slopes[pairs], -signs * offsets[pairs]])
    return machines.reordered(order), Classes(labels[order], scheme, sigmoids, np.argsort(order))


def _from_liblinear(text: LiblinearModel, zero_based: bool) -> ReadModel:
    (solver,), coef, intercepts = text.header["solver_type"], text.weights, text.intercepts
    if solver == ONE_CLASS:  # w is the only support vector of a model with the linear kernel.
        rho = text.header["rho"][0] - intercepts[0]
        header: Header = {"svm_type": ["one_class"], "kernel_type": ["linear"], "rho": [rho]}
        as_libsvm = LibsvmModel(header, np.ones((1, 1)), sparse.csr_array(coef))
        return _from_libsvm(as_libsvm, zero_based)

    coef = np.pad(coef, [(0, 0), (int(zero_based), 0)])  # LIBLINEAR has no feature 0.
    parameters = SOLVERS[solver] | {"fit_intercept": text.header["bias"][0] >= 0}
    model = LinearModel(coef=coef, intercepts=intercepts, libsvm=LibsvmFacts(zero_based))
    if solver in REGRESSORS:
        return ReadModel(model, "linear_svr", parameters)

    labels = np.array(text.header["label"])
    order = np.argsort(labels)
    if len(labels) == 2:  # The first column decides, and is positive for the file's first label.
        sign = 1.0 if labels[0] > labels[1] else -1.0
        coef, intercepts = sign * coef[:1], sign * intercepts[:1]
    else:
        coef, intercepts = coef[order], intercepts[order]
    # The probabilities of a logistic regression are Platt's, with A = −1 and B = 0.
    sigmoids = np.tile([-1.0, 0.0], (len(coef), 1)) if solver in LOGISTIC else None
    classes = Classes(labels[order], OneVsRest(len(labels)), sigmoids, np.argsort(order))
    model = replace(model, coef=coef, intercepts=intercepts, classes=classes)
    return ReadModel(model, "linear_svc", parameters)
