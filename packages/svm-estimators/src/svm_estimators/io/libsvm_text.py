"""The text of a LIBSVM model: header lines, `SV`, and a line for each support vector."""

import math
import re
from array import array
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import IO, Any

import numpy as np
from scipy import sparse
from svm_kernels.arrays import Floats, Matrix, as_matrix
from svm_kernels.kernel import KERNELS

from svm_estimators.io.atomic import atomic_writer
from svm_estimators.io.record import blaming

MAX_FEATURE_INDEX = 100_000_000
MAX_LINE_LENGTH = 2**27
C_INTEGERS = range(-(2**31), 2**31)
CLASSIFIERS = "c_svc", "nu_svc"
# For each of LIBSVM's names for a kernel: our name for it, and the header lines that it needs.
KERNEL_NAMES = {row.libsvm_name: name for name, row in KERNELS.items() if row.libsvm_name}
KERNEL_KEYS = {theirs: KERNELS[ours].parameters for theirs, ours in KERNEL_NAMES.items()}
KERNEL_NAMES |= {"precomputed": "precomputed"}
KERNEL_KEYS |= {"precomputed": ()}
_SVM_TYPES = (*CLASSIFIERS, "one_class", "epsilon_svr", "nu_svr")
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")

Header = dict[str, list[Any]]


@dataclass(frozen=True)
class LibsvmModel:
    """A model in LIBSVM's own layout and signs.

    Attributes
    ----------
    header : the values of each header line, by its key.
    coefficients : of shape (nr_class − 1, total_sv).
    vectors : one row for each; under a precomputed kernel, only its row number, counted from 1.
    """

    header: Header
    coefficients: Floats
    vectors: Matrix


def write_text(model: LibsvmModel, path: str | PathLike[str]) -> None:
    """Write a model atomically, with every digit of its numbers."""
    first = 0 if model.header["kernel_type"] == ["precomputed"] else 1
    with atomic_writer(path, text=True) as file:
        for key in filter(model.header.__contains__, _KEYS):
            print(key, *model.header[key], file=file)
        print("SV", file=file)
        for coefficients, (columns, values) in zip(
            model.coefficients.T, _entries(model.vectors), strict=True
        ):
            pairs = map("{}:{!r}".format, (columns + first).tolist(), values.tolist())
            print(" ".join([*map(repr, coefficients.tolist()), *pairs]), file=file)


def _entries(matrix: Matrix) -> Iterator[tuple[Any, Any]]:
    matrix = as_matrix(matrix)
    for row in range(matrix.shape[0]):
        if sparse.issparse(matrix):
            part = slice(matrix.indptr[row], matrix.indptr[row + 1])
            yield matrix.indices[part], matrix.data[part]
        else:
            columns = np.flatnonzero(matrix[row])
            yield columns, matrix[row, columns]


def read_text(path: str | PathLike[str]) -> LibsvmModel:
    """Read and check a model, or raise `ModelFileError` with the line and the cause."""
    with blaming(path), Path(path).open(encoding="utf-8-sig") as file:
        lines = _Lines(file)
        try:
            header = _read_header(lines)
            _check_header(header)
            return _read_vectors(lines, header)
        except UnicodeDecodeError:
            raise ValueError("it is not a LIBSVM model, as it is not UTF-8 text") from None
        except ValueError as error:
            raise ValueError(f"{lines.place}{error}") from None


class _Lines:
    """The words of each line that has any. `place` names the line for as long as it is read."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self._number, self.place = file, 0, ""

    def __iter__(self) -> Iterator[list[str]]:
        while line := self._file.readline(MAX_LINE_LENGTH):
            self._number += 1
            self.place = f"line {self._number}: "
            if len(line) == MAX_LINE_LENGTH:
                raise ValueError(f"it is longer than {MAX_LINE_LENGTH:,} characters")
            if words := line.split():
                yield words
                if not line.endswith("\n"):  # Nothing else shows a cut in the last vector.
                    raise ValueError(
                        "it has no line break, so it may be truncated. If it is whole, add one"
                    )
        self.place = ""


def _real(word: str) -> float:
    try:
        if "_" not in word and math.isfinite(value := float(word)):
            return value
    except ValueError:
        pass
    raise ValueError(f"{word!r:.40} is not a finite number")


def _integer(word: str, allowed: range = C_INTEGERS, what: str = "") -> int:
    if not (_INTEGER.fullmatch(word) and (value := int(word)) in allowed):
        limits = f"from {allowed.start:,} to the limit of {allowed.stop - 1:,}"
        raise ValueError(f"{what}{word!r:.40} is not an integer {limits}")
    return value


def _count(word: str) -> int:
    return _integer(word, range(C_INTEGERS.stop))


def _one_of(*names: str) -> Callable[[str], str]:
    def name(word: str) -> str:
        if word not in names:
            raise ValueError(f"{word!r:.40} is not one of {', '.join(names)}")
        return word

    return name


# In the order in which LIBSVM writes them.
_KEYS: dict[str, Callable[[str], Any]] = {
    "svm_type": _one_of(*_SVM_TYPES),
    "kernel_type": _one_of(*KERNEL_KEYS),
    "degree": _count,
    "gamma": _real,
    "coef0": _real,
    "nr_class": _count,
    "total_sv": _count,
    "rho": _real,
    "label": _integer,
    "probA": _real,
    "probB": _real,
    "prob_density_marks": _real,
    "nr_sv": _count,
}


def _read_header(lines: _Lines) -> Header:
    header: Header = {}
    for key, *words in lines:
        if key == "SV" and not words:
            lines.place = ""
            return header
        if key == "solver_type":
            raise ValueError("this is a LIBLINEAR model, not a LIBSVM model")
        if key not in _KEYS:
            raise ValueError(f"{key!r:.40} does not start a header line of a LIBSVM model")
        if key in header:
            raise ValueError(f"{key} is given twice")
        header[key] = [_KEYS[key](word) for word in words]
    raise ValueError("it is truncated: there is no line SV" if header else "it is empty")


def _check_header(header: Header) -> None:
    def values(key: str, count: int) -> list[Any]:
        if key not in header:
            raise ValueError(f"the header has no line {key}")
        if len(header[key]) != count:
            raise ValueError(f"{key} has {len(header[key]):,} values, but should have {count:,}")
        return header[key]

    svm_type, kernel, n_classes, total = (
        values(key, 1)[0] for key in ("svm_type", "kernel_type", "nr_class", "total_sv")
    )
    for key in KERNEL_KEYS[kernel]:
        if values(key, 1)[0] < 0 and key == "gamma":
            raise ValueError("gamma is negative")
    if n_classes < 2 or (n_classes > 2 and svm_type not in CLASSIFIERS):
        raise ValueError(f"nr_class cannot be {n_classes} for {svm_type}")
    n_pairs = n_classes * (n_classes - 1) // 2
    values("rho", n_pairs)
    if svm_type not in CLASSIFIERS:
        return
    if len(set(values("label", n_classes))) < n_classes:
        raise ValueError("a label is given twice")
    if (found := sum(values("nr_sv", n_classes))) != total:
        raise ValueError(f"nr_sv sums to {found:,}, but total_sv is {total:,}")
    if "probA" in header or "probB" in header:
        values("probA", n_pairs)
        values("probB", n_pairs)


def _read_vectors(lines: _Lines, header: Header) -> LibsvmModel:
    n_lines, total = header["nr_class"][0] - 1, header["total_sv"][0]
    read_pairs = _row_number if header["kernel_type"] == ["precomputed"] else _features
    coefficients, values, columns, starts = array("d"), array("d"), array("i"), array("q", [0])
    for words in lines:
        if len(starts) > total:
            raise ValueError(f"there are more support vectors than total_sv, {total:,}")
        if len(words) < n_lines or ":" in words[n_lines - 1]:
            raise ValueError(f"it should start with {n_lines:,} coefficients")
        coefficients.extend(map(_real, words[:n_lines]))
        for column, value in read_pairs(words[n_lines:]):
            columns.append(column)
            values.append(value)
        starts.append(len(values))
    if len(starts) <= total:
        raise ValueError(f"it is truncated: it has {len(starts) - 1:,} of {total:,} vectors")

    shape = total, int(np.max(columns, initial=0)) + 1
    narrow = np.int32 if len(values) < 2**31 else np.int64
    parts = np.asarray(values), np.asarray(columns), np.asarray(starts).astype(narrow)
    table = np.asarray(coefficients).reshape(total, n_lines).T
    return LibsvmModel(header, table, sparse.csr_array(parts, shape=shape))


def _features(words: list[str]) -> Iterator[tuple[int, float]]:
    previous, allowed = 0, range(1, MAX_FEATURE_INDEX + 1)
    for word in words:
        name, colon, value = word.partition(":")
        if not colon:
            raise ValueError(f"{word!r:.40} is not index:value")
        index = _integer(name, allowed, "the index ")
        if index <= previous:
            raise ValueError(f"index {index} follows {previous}, but they must ascend")
        yield index - 1, _real(value)
        previous = index


def _row_number(words: list[str]) -> Iterator[tuple[int, float]]:
    row = _real(words[0][2:]) if len(words) == 1 and words[0].startswith("0:") else 0.0
    if not (row.is_integer() and 1 <= row <= MAX_FEATURE_INDEX):
        raise ValueError(
            f"a precomputed kernel's vector is 0:ROW, with a row from 1 to {MAX_FEATURE_INDEX:,}"
        )
    yield 0, row
