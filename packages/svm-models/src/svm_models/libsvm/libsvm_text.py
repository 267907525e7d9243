"""The text of a LIBSVM model: header lines, `SV`, and a line for each support vector."""

from array import array
from collections.abc import Iterator
from dataclasses import dataclass
from os import PathLike
from typing import Any

import numpy as np
from scipy import sparse
from svm_datasets.files import MAX_FEATURE_INDEX, add_features, finite_number
from svm_kernels.arrays import Floats, Matrix, as_matrix
from svm_kernels.kernel import KERNELS
from svm_runtime import atomic_writer

from svm_models.files.machine_state import N_DENSITY_MARKS
from svm_models.libsvm.lines import (
    Header,
    Keys,
    Lines,
    check_classes,
    count,
    integer,
    one_of,
    read_header,
    values_of,
)

CLASSIFIERS = "c_svc", "nu_svc"
# For each of LIBSVM's names for a kernel: our name for it, and the header lines that it needs.
KERNEL_NAMES = {row.libsvm_name: name for name, row in KERNELS.items() if row.libsvm_name}
KERNEL_KEYS = {theirs: KERNELS[ours].parameters for theirs, ours in KERNEL_NAMES.items()}
KERNEL_NAMES |= {"precomputed": "precomputed"}
KERNEL_KEYS |= {"precomputed": ()}
# In the order in which LIBSVM writes them.
_KEYS: Keys = {
    "svm_type": one_of(*CLASSIFIERS, "one_class", "epsilon_svr", "nu_svr"),
    "kernel_type": one_of(*KERNEL_KEYS),
    "degree": count,
    "gamma": finite_number,
    "coef0": finite_number,
    "nr_class": count,
    "total_sv": count,
    "rho": finite_number,
    "label": integer,
    "probA": finite_number,
    "probB": finite_number,
    "prob_density_marks": finite_number,
    "nr_sv": count,
}


@dataclass(frozen=True)
class LibsvmModel:
    """A model in LIBSVM's own layout and signs.

    Attributes
    ----------
    header : the values of each header line, by its key.
    coefficients : of shape (nr_class − 1, total_sv).
    vectors : one row for each; under a precomputed kernel, only its row number, counted from 1.
    first_index : the index, 0 or 1, that stands for the first column of `vectors`.
    """

    header: Header
    coefficients: Floats
    vectors: Matrix
    first_index: int = 1


def write_libsvm_text(model: LibsvmModel, path: str | PathLike[str]) -> None:
    """Write a model atomically, with every digit of its numbers."""
    # Only an index 0 tells a reader of the base, so the first vector has one, if need be `0:0`.
    must_show_base = model.first_index == 0
    with atomic_writer(path, text=True) as file:
        for key in filter(model.header.__contains__, _KEYS):
            print(key, *model.header[key], file=file)
        print("SV", file=file)
        for coefficients, (columns, values) in zip(
            model.coefficients.T, _entries(model.vectors), strict=True
        ):
            words = list(map(repr, coefficients.tolist()))
            if must_show_base and 0 not in columns:
                words.append("0:0")
            must_show_base = False
            words += map("{}:{!r}".format, (columns + model.first_index).tolist(), values.tolist())
            print(" ".join(words), file=file)


def _entries(matrix: Matrix) -> Iterator[tuple[Any, Any]]:
    matrix = as_matrix(matrix)
    for row in range(matrix.shape[0]):
        if sparse.issparse(matrix):
            part = slice(matrix.indptr[row], matrix.indptr[row + 1])
            yield matrix.indices[part], matrix.data[part]
        else:
            columns = np.flatnonzero(matrix[row])
            yield columns, matrix[row, columns]


def read_libsvm_text(lines: Lines) -> LibsvmModel:
    """Read and check a model."""
    header = read_header(lines, _KEYS, "SV", "LIBSVM")
    _check_header(header)
    return _read_vectors(lines, header)


def _check_header(header: Header) -> None:
    svm_type, kernel, total = (
        values_of(header, key, 1)[0] for key in ("svm_type", "kernel_type", "total_sv")
    )
    for key in KERNEL_KEYS[kernel]:
        if values_of(header, key, 1)[0] < 0 and key == "gamma":
            raise ValueError("gamma is negative")
    n_classes = check_classes(header, svm_type, has_labels=svm_type in CLASSIFIERS)
    n_pairs = n_classes * (n_classes - 1) // 2
    values_of(header, "rho", n_pairs)
    if svm_type not in CLASSIFIERS:
        if "probA" in header:
            values_of(header, "probA", 1)
        if "prob_density_marks" in header:
            values_of(header, "prob_density_marks", N_DENSITY_MARKS)
        return
    if (found := sum(values_of(header, "nr_sv", n_classes))) != total:
        raise ValueError(f"nr_sv sums to {found:,}, but total_sv is {total:,}")
    if total and not n_pairs:
        raise ValueError("a model with one label has no support vectors")
    if "probA" in header or "probB" in header:
        values_of(header, "probA", n_pairs)
        values_of(header, "probB", n_pairs)


def _read_vectors(lines: Lines, header: Header) -> LibsvmModel:
    n_lines, total = header["nr_class"][0] - 1, header["total_sv"][0]
    is_precomputed = header["kernel_type"] == ["precomputed"]
    coefficients, values, columns, starts = array("d"), array("d"), array("i"), array("q", [0])
    for words in lines:
        if len(starts) > total:
            raise ValueError(f"there are more support vectors than total_sv, {total:,}")
        if len(words) < n_lines or ":" in words[n_lines - 1]:
            raise ValueError(f"it should start with {n_lines:,} coefficients")
        coefficients.extend(map(finite_number, words[:n_lines]))
        if is_precomputed:
            columns.append(0)
            values.append(_row_number(words[n_lines:]))
        else:
            add_features(words[n_lines:], columns, values)
        starts.append(len(values))
    if len(starts) <= total:
        raise ValueError(f"it is truncated: it has {len(starts) - 1:,} of {total:,} vectors")

    first_index = int(np.min(columns, initial=1))
    shape = total, int(np.max(columns, initial=first_index)) + 1 - first_index
    narrow = np.int32 if len(values) < 2**31 else np.int64
    parts = np.asarray(values), np.asarray(columns) - first_index, np.asarray(starts).astype(narrow)
    table = np.asarray(coefficients).reshape(total, n_lines).T
    return LibsvmModel(header, table, sparse.csr_array(parts, shape=shape), first_index)


def _row_number(words: list[str]) -> float:
    row = finite_number(words[0][2:]) if len(words) == 1 and words[0].startswith("0:") else 0.0
    if not (row.is_integer() and 1 <= row <= MAX_FEATURE_INDEX):
        raise ValueError(
            f"a precomputed kernel's vector is 0:ROW, with a row from 1 to {MAX_FEATURE_INDEX:,}"
        )
    return row
