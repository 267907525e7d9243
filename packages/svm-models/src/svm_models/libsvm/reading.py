"""Read a LIBSVM model: header lines, `SV`, and a line for each support vector."""

import warnings
from array import array
from dataclasses import replace
from os import PathLike
from pathlib import Path

import numpy as np
from scipy import sparse
from svm_datasets.files import MAX_FEATURE_INDEX, add_features, finite_number
from svm_kernels import Kernel
from svm_kernels.arrays import Floats, Matrix
from svm_kernels.kernel import KERNELS
from svm_multiclass import OneVsOne

from svm_models.classes import Classes
from svm_models.files.machine_state import N_DENSITY_MARKS
from svm_models.files.record import blaming
from svm_models.kernel_model import KernelModel
from svm_models.libsvm.liblinear import read_liblinear
from svm_models.libsvm.lines import Header, Keys, Lines, ReadModel, count, integer, one_of
from svm_models.libsvm.order import reordered
from svm_models.model import LibsvmFacts
from svm_models.prediction.given_kernel import GivenKernel

_SMALL_ENOUGH_FOR_DENSE = 2**20
_KERNELS = {row.libsvm_name: name for name, row in KERNELS.items() if row.libsvm_name}
_KEYS: Keys = {
    "svm_type": one_of("c_svc", "nu_svc", "one_class", "epsilon_svr", "nu_svr"),
    "kernel_type": one_of(*_KERNELS, "precomputed"),
    "label": integer,
    **dict.fromkeys(["degree", "nr_class", "total_sv", "nr_sv"], count),
    **dict.fromkeys(["gamma", "coef0", "rho", "probA", "probB"], finite_number),
    "prob_density_marks": finite_number,
}


def read_model(path: str | PathLike[str], zero_based: bool | None = None) -> ReadModel:
    """Read a file of either program, or raise `ModelFileError`. See `from_libsvm`."""
    with blaming(path), Path(path).open(encoding="utf-8-sig") as file:
        lines = Lines(file)
        try:
            if lines.peek() == "solver_type":
                found = read_liblinear(lines, bool(zero_based))
            else:
                found = _read_libsvm(lines, zero_based)
        except UnicodeDecodeError:
            raise ValueError("it is not a LIBSVM model, as it is not UTF-8 text") from None
        except ValueError as error:
            raise ValueError(f"{lines.place}{error}") from None
    if lines.lacks_last_break:  # Nothing else would show a cut inside the last line.
        warnings.warn(
            f"{path} does not end in a line break. If it was cut short, the model is wrong.",
            stacklevel=3,
        )
    return found


def _read_libsvm(lines: Lines, zero_based: bool | None) -> ReadModel:
    header = Header(lines, _KEYS, "SV", "LIBSVM")
    svm_type, kernel_type, total = map(header.single, ("svm_type", "kernel_type", "total_sv"))
    name = _KERNELS.get(kernel_type)
    settings = {key: header.single(key) for key in KERNELS[name].parameters} if name else {}
    if settings.get("gamma", 0) < 0:
        raise ValueError("gamma is negative")
    is_classifier = svm_type.endswith("_svc")
    scheme = OneVsOne(header.n_classes(svm_type, has_labels=is_classifier))
    rho = np.array(header.line("rho", scheme.n_machines), np.float64)
    classes = _classes(header, scheme) if is_classifier else None
    facts = LibsvmFacts()
    if svm_type == "one_class" and "prob_density_marks" in header:
        marks = header.line("prob_density_marks", N_DENSITY_MARKS)
        facts = LibsvmFacts(density_marks=np.array(marks))
    elif svm_type.endswith("_svr") and "probA" in header:
        facts = LibsvmFacts(laplace_scale=header.single("probA"))

    coefficients, vectors = _vectors(lines, total, scheme.machines_per_row, name is None)
    if name is None:  # The index 0 holds a row number, and no feature.
        support, vectors = vectors.data.astype(np.int64) - 1, np.empty((0, 0))
    else:
        if 0 in vectors.indices:
            if zero_based is not None and not zero_based:
                raise ValueError("it has a feature with the index 0, so zero_based cannot be False")
            zero_based = True
        support, facts = np.arange(total), replace(facts, zero_based=bool(zero_based))
        vectors = _compact(vectors, first_index=0 if zero_based else 1)
    model = KernelModel(
        kernel=Kernel(name, **settings) if name else GivenKernel(),
        support=support,
        n_support=np.array(header["nr_sv"] if is_classifier else [total]),
        weights=-coefficients if is_classifier else coefficients,
        intercepts=rho if is_classifier else -rho,
        vectors=vectors,
        n_rows=int(support.max(initial=0)) + 1,
        classes=classes,
        is_detector=svm_type == "one_class",
        libsvm=facts,
    )
    if classes is not None:
        model = reordered(model, np.argsort(classes.labels))
        model = replace(model, support=support) if name else model  # It only counts the vectors.
    return ReadModel(model, svm_type, settings | {"kernel": name or "precomputed"})


def _classes(header: Header, scheme: OneVsOne) -> Classes:
    """Return them in the file's order."""
    total, n_pairs, sigmoids = header.single("total_sv"), scheme.n_machines, None
    if (found := sum(header.line("nr_sv", scheme.n_classes))) != total:
        raise ValueError(f"nr_sv sums to {found:,}, but total_sv is {total:,}")
    if total and not n_pairs:
        raise ValueError("a model with one label has no support vectors")
    if "probA" in header or "probB" in header:
        slopes, offsets = header.line("probA", n_pairs), header.line("probB", n_pairs)
        sigmoids = np.column_stack([slopes, np.negative(offsets)])
    return Classes(np.array(header["label"]), scheme, sigmoids)


def _vectors(lines: Lines, total: int, n_weights: int, is_given: bool) -> tuple[Floats, Matrix]:
    """Return the table of coefficients, and the vectors with the file's indices as columns."""
    coefficients, values, columns, starts = array("d"), array("d"), array("i"), array("q", [0])
    for words in lines.words:
        if len(starts) > total:
            raise ValueError(f"there are more support vectors than total_sv, {total:,}")
        if len(words) < n_weights or ":" in words[n_weights - 1]:
            raise ValueError(f"it should start with {n_weights:,} coefficients")
        coefficients.extend(map(finite_number, words[:n_weights]))
        if is_given:
            columns.append(0)
            values.append(_row_number(words[n_weights:]))
        else:
            add_features(words[n_weights:], columns, values)
        starts.append(len(values))
    if len(starts) <= total:
        raise ValueError(f"it is truncated: it has {len(starts) - 1:,} of {total:,} vectors")
    narrow = np.int32 if len(values) < 2**31 else np.int64
    parts = np.asarray(values), np.asarray(columns), np.asarray(starts).astype(narrow)
    vectors = sparse.csr_array(parts, shape=(total, int(np.max(columns, initial=0)) + 1))
    return np.asarray(coefficients).reshape(total, n_weights).T, vectors


def _compact(vectors: Matrix, first_index: int) -> Matrix:
    """Start the columns at this index, and return an array if that takes little more room."""
    n_rows, width = shape = vectors.shape[0], max(vectors.shape[1] - first_index, 1)
    vectors = sparse.csr_array((vectors.data, vectors.indices - first_index, vectors.indptr), shape)
    is_dense = n_rows * width <= max(_SMALL_ENOUGH_FOR_DENSE, 2 * vectors.nnz)
    return vectors.toarray() if is_dense else vectors


def _row_number(words: list[str]) -> float:
    row = finite_number(words[0][2:]) if len(words) == 1 and words[0].startswith("0:") else 0.0
    if not (row.is_integer() and 1 <= row <= MAX_FEATURE_INDEX):
        raise ValueError(
            f"a precomputed kernel's vector is 0:ROW, with a row from 1 to {MAX_FEATURE_INDEX:,}"
        )
    return row
