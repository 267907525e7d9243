"""Read LIBSVM's data format: one row per line, as `label index:value index:value …`."""

import math
import re
from array import array
from dataclasses import dataclass
from functools import partial
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_datasets.files.text import open_text

MAX_FEATURE_INDEX = 100_000_000
MAX_LINE_LENGTH = 2**27
_MOST_DIGITS = 18  # Any integer of this length fits in 64 bits.


@dataclass(frozen=True)
class LibsvmRows:
    """A file as it is written, before anyone has said where its indices start.

    Attributes
    ----------
    by_index : a CSR array whose column j holds index j, explicit zeros included.
    labels : NaN where a row has none.
    lines : each row's line in the file, from 1.
    query_ids : each row's `qid`, or −1.
    """

    by_index: Any
    labels: NDArray[np.float64]
    lines: NDArray[np.int64]
    query_ids: NDArray[np.int64]

    def line_of(self, entry: int) -> int:
        """Return the line of `by_index.data[entry]`."""
        return int(self.lines[np.searchsorted(self.by_index.indptr, entry, side="right") - 1])

    @property
    def line_with_index_0(self) -> int | None:
        """The first line that has an index 0, if any has."""
        entries = np.flatnonzero(self.by_index.indices == 0)
        return self.line_of(entries[0]) if len(entries) else None

    def from_index(self, first: int) -> Any:
        """Return the rows as a CSR array whose column 0 holds index `first`."""
        return self.by_index[:, first:] if first else self.by_index


def read_libsvm(
    path: str | PathLike[str],
    *,
    n_features: int | None = None,
    zero_based: bool = False,
    precomputed: bool = False,
    encoding: str = "UTF-8",
) -> tuple[Any, NDArray[np.float64]]:
    """Return a file's rows as a CSR array, and its labels.

    A name that ends in .gz, .bz2 or .xz is decompressed. A `qid:` after the label is skipped.

    Parameters
    ----------
    n_features : the least width of the result. A wider file keeps all of its features.
    zero_based : whether indices start at 0, as in files that scikit-learn wrote. This is never
        guessed, since a file whose first column is empty would shift by one.
    precomputed : whether the rows are those of a precomputed kernel, `label 0:row 1:K 2:K …`.
        The row numbers are left out, so column j holds the kernel with training row j + 1.
    encoding : the name of the file's text encoding.

    Raises
    ------
    ValueError : with the file, the line and the cause.
    """
    if zero_based and precomputed:
        raise ValueError("A precomputed kernel is not zero_based: its index 0 is the row number.")
    rows = read_libsvm_rows(Path(path), encoding)
    if not (zero_based or precomputed) and (line := rows.line_with_index_0):
        raise ValueError(
            f"{path}, line {line}: indices start at 1, but this is 0. Pass zero_based=True if the "
            "file is zero-based, or precomputed=True if index 0 numbers the rows of a kernel."
        )
    X = rows.from_index(0 if zero_based else 1)
    X.resize(X.shape[0], max(int(X.indices.max(initial=-1)) + 1, n_features or 0))
    return X, rows.labels


def read_libsvm_rows(path: Path, encoding: str, needs_labels: bool = True) -> LibsvmRows:
    """Read a file. Unless it `needs_labels`, a label may be absent or be any word."""
    labels, values, indices = array("d"), array("d"), array("i")
    starts, lines, query_ids = array("q", [0]), array("q"), array("q")
    with open_text(path, encoding) as file:
        for number, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
            try:
                if len(line) == MAX_LINE_LENGTH:
                    raise ValueError(f"it is longer than {MAX_LINE_LENGTH:,} characters")
                if words := line.removeprefix("\ufeff").partition("#")[0].split():
                    labels.append(_take_label(words, needs_labels))
                    query_ids.append(_take_query_id(words))
                    _refuse_heading(words, is_first_row=not lines)
                    add_features(words, indices, values)
                    starts.append(len(values))
                    lines.append(number)
            except ValueError as error:
                raise ValueError(f"{path}, line {number}: {error}.") from None
    if not labels:
        raise ValueError(f"{path} holds no rows.")
    if starts[1] == 0 < len(values) and labels[0] == len(labels) - 1 > max(labels[1:]) + 1:
        raise ValueError(f"{path}, line {lines[0]}: it counts the rows, and is none. Remove it.")

    columns = np.asarray(indices)
    index_type = np.int32 if len(values) < 2**31 else np.int64
    parts = np.asarray(values), columns, np.asarray(starts).astype(index_type)
    by_index = sparse.csr_array(parts, shape=(len(labels), int(columns.max(initial=0)) + 1))
    return LibsvmRows(by_index, np.asarray(labels), np.asarray(lines), np.asarray(query_ids))


def _take_label(words: list[str], is_needed: bool) -> float:
    if ":" in words[0]:
        if re.search("[,;].*:", words[0]):
            raise ValueError("LIBSVM's format has spaces between the label and each index:value")
        if is_needed:
            raise ValueError(f"the row starts with {words[0][:40]!r}, so it has no label")
        return math.nan
    try:
        return finite_number(words.pop(0), "the label")
    except ValueError:
        if is_needed:
            raise
        return math.nan


def _take_query_id(words: list[str]) -> int:
    if not (words and words[0].startswith("qid:")):
        return -1
    digits = words.pop(0).removeprefix("qid:")
    if not (digits.isascii() and digits.isdigit() and len(digits) <= _MOST_DIGITS):
        raise ValueError(f"the qid {digits[:40]!r} is not a whole number")
    return int(digits)


def _refuse_heading(words: list[str], is_first_row: bool) -> None:
    if is_first_row and words and not any(":" in word for word in words):
        raise ValueError(
            f"{words[0][:40]!r} is not index:value. LIBSVM's format has no line of counts or "
            "names on top"
        )


def add_features(words: list[str], indices: "array[int]", values: "array[float]") -> None:
    """Append one row's `index:value` pairs, as a data file and a model file both have them."""
    previous = -1
    for word in words:
        name, colon, value = word.partition(":")
        if not (colon and name.isascii() and name.isdigit()):
            raise ValueError(f"{word[:40]!r} is not index:value")
        if len(name) > _MOST_DIGITS or (index := int(name)) > MAX_FEATURE_INDEX:
            raise ValueError(f"index {name[:40]} is above the limit of {MAX_FEATURE_INDEX:,}")
        if index <= previous:
            raise ValueError(f"indices must ascend, but {index} follows {previous}")
        values.append(finite_number(value))
        indices.append(index)
        previous = index


def finite_number(text: str, what: str = "the value") -> float:
    """Read a number as LIBSVM writes them."""
    try:
        number = float(text)
    except ValueError:
        number = math.nan
    if math.isfinite(number) and "_" not in text:
        return number
    if "," in text:
        raise ValueError(
            f"{what} {text[:40]!r} has a comma, where LIBSVM's format takes one number with a "
            "decimal point"
        )
    raise ValueError(f"{what} {text[:40]!r} is not a finite number, as LIBSVM's format requires")
