"""`to_libsvm`: write a fitted estimator as a LIBSVM model."""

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

from svm_estimators._base import (
    Estimator,
    KernelClassifier,
    LinearClassifier,
    LinearMachine,
    is_given,
)
from svm_estimators.imported import SVM_TYPES, reordered, reordered_pairs
from svm_estimators.io.libsvm.libsvm_text import (
    KERNEL_KEYS,
    KERNEL_NAMES,
    LibsvmModel,
    write_libsvm_text,
)
from svm_estimators.io.libsvm.lines import C_INTEGERS, Header


def to_libsvm(model: Any, path: str | PathLike[str], *, zero_based: bool | None = None) -> None:
    """Write a fitted model in LIBSVM's format, with which LIBSVM makes the same predictions.

    Parameters
    ----------
    model : any estimator of this package. A linear one becomes a model with the linear kernel.
    zero_based : whether the model's first feature has the index 0 in the data that LIBSVM will be
        given, as in the files of scikit-learn's `dump_svmlight_file`. By default it has the index
        1, and a model from `from_libsvm` keeps its own base.

    Raises
    ------
    ValueError : if the format cannot hold the model: it has labels that are not integers, a
        scaler, a kernel that LIBSVM lacks, or more than two classes with one-vs-rest kernel
        machines or `break_ties`.

    Examples
    --------
    >>> from pathlib import Path
    >>> from tempfile import TemporaryDirectory
    >>> from svm_estimators import SVC, from_libsvm
    >>> folder = TemporaryDirectory()
    >>> path = Path(folder.name, "model.txt")
    >>> to_libsvm(SVC(kernel="linear", C=10).fit([[1, 1], [3, 3]], [-1, 1]), path)
    >>> path.read_text().splitlines()[-6:]
    ['rho -2.0', 'label -1 1', 'nr_sv 1 1', 'SV', '0.25 1:1.0 2:1.0', '-0.25 1:3.0 2:3.0']
    >>> from_libsvm(path).predict([[0, 0], [9, 9]])
    array([-1,  1])
    >>> folder.cleanup()
    """
    model = getattr(model, "best_estimator_", model)
    if hasattr(model, "steps"):
        if len(model.steps) > 1:
            raise ValueError(
                "A LIBSVM model has no place for the scaler or other preprocessing. Use "
                "save_model, or export the pipeline's last step and give LIBSVM transformed rows."
            )
        return to_libsvm(model[-1], path, zero_based=zero_based)
    if not isinstance(model, Estimator):
        name = f"{type(model).__module__}.{type(model).__name__}"
        raise TypeError(f"to_libsvm takes an estimator of svm_estimators, not {name}.")
    check_is_fitted(model)
    convert = _from_linear if isinstance(model, LinearMachine) else _from_kernel_machine
    text = convert(model)
    if zero_based is None:
        zero_based = getattr(model, "zero_based_", False)
    starts_at_0 = zero_based or text.header["kernel_type"] == ["precomputed"]
    return write_libsvm_text(replace(text, first_index=0 if starts_at_0 else 1), path)


def _from_kernel_machine(model: Any) -> LibsvmModel:
    if callable(model.kernel):
        raise ValueError('LIBSVM has no callable kernels. Fit with kernel="precomputed".')
    kernel = next((theirs for theirs, ours in KERNEL_NAMES.items() if ours == model.kernel), None)
    if kernel is None:
        raise ValueError(f"LIBSVM has no {model.kernel} kernel. Use save_model.")
    settings = {"degree": int(model.degree), "gamma": model._gamma, "coef0": float(model.coef0)}
    header: Header = {key: [settings[key]] for key in KERNEL_KEYS[kernel]}
    header["kernel_type"] = [kernel]
    header["svm_type"] = [name for name, (kind, _) in SVM_TYPES.items() if isinstance(model, kind)]
    vectors = model.support_[:, None] + 1.0 if is_given(model.kernel) else model.support_vectors_
    if hasattr(model, "laplace_scale_"):
        header["probA"] = [model.laplace_scale_]
    if hasattr(model, "density_marks_"):
        header["prob_density_marks"] = model.density_marks_.tolist()
    if not isinstance(model, KernelClassifier):
        return _single(header, model._dense_dual_coef(), model.intercept_, vectors)

    if len(model.classes_) > 2 and (model.multi_class != "ovo" or model.break_ties):
        raise ValueError(
            "LIBSVM decides between classes by the votes of pairs alone, so it needs a model with "
            'multi_class="ovo" and break_ties=False.'
        )
    order = getattr(model, "label_order_", np.arange(len(model.classes_)))
    machines = reordered(replace(model._machines(), support=np.arange(vectors.shape[0])), order)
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
    # LIBSVM gives a tie to the later label of a pair, so the label that wins ties is listed last.
    # Without an intercept, every empty row is a tie.
    order = getattr(model, "_tie_order", np.arange(n_classes))[::-1]
    if hasattr(model, "platt_") and n_classes == 2:
        header |= _sigmoid_lines(model.platt_, order)
    elif hasattr(model, "platt_"):
        message = "LIBSVM has no one-vs-rest probabilities, so the file predicts labels only."
        warnings.warn(message, stacklevel=3)
    scheme, rows = OneVsOne(n_classes), np.arange(n_classes if n_classes > 1 else 0)
    weights = np.where(rows[:-1, None] < rows, 1.0, -1.0)
    differences = np.diff(intercepts[order][scheme.pairs])[:, 0]
    machines = Machines(scheme, rows, np.full(n_classes, n_classes > 1, int), weights, differences)
    return _paired(header, model.classes_[order], machines, sparse.csr_array(vectors)[order[rows]])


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
