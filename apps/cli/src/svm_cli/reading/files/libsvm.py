"""LIBSVM data: tell it from a table, settle what its index 0 means, and hold it as features."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from scipy import sparse
from svm_datasets.files import LibsvmRows, read_libsvm_rows, uncompressed
from svm_kernels.arrays import Indices
from svm_runtime import require_memory

from svm_cli.messages import log
from svm_cli.options import PRECOMPUTED, Dialect
from svm_cli.reading.cells import is_number
from svm_cli.reading.features import Features
from svm_cli.reading.files.formats import format_of
from svm_cli.reading.files.text import count_lines, first_lines
from svm_cli.reading.table import MAX_MAGNITUDE, Cells, Table

_BREAK = re.compile(r"[\s,;]+")
_PAIR, _CLOCK = re.compile(r"(\d+|qid):[^:]+"), re.compile(r"\d\d?:[0-5]\d")
_WORDS_TO_JUDGE, _ROWS_TO_COMPARE = 12, 50
_MOST_LEADING_WORDS = 3  # A label, which a comma may split, and a bare query id.
_SYMMETRY = 1e-4  # Kernel values are often written with six digits.


def is_libsvm_data(path: Path, dialect: Dialect, is_expected: bool = False) -> bool:
    """Whether the rows are LIBSVM's, or so nearly that its reader will explain them best."""
    if format_of(path, dialect) != "text":
        return False
    lines = [text for line in first_lines(path, dialect) if (text := line.split("#")[0].strip())]
    texts = [line for line in lines if re.search(r"[\s,;:]", line)]
    longer = [_BREAK.split(text, _WORDS_TO_JUDGE)[:_WORDS_TO_JUDGE] for text in texts]
    if not longer:  # Rows of zeros are labels alone.
        return is_expected and (len(set(lines)) <= 1 or all(map(is_number, lines)))
    n_pairs = [_count_pairs(row) for row in longer]
    is_mostly_pairs = 2 * sum(map(bool, n_pairs)) > len(longer)
    if is_expected:
        return bool(n_pairs[0]) or is_mostly_pairs

    # A table can have a column of times or ratios, such as 10:30.
    is_spaced = not re.search("[,;]", texts[0])
    if uncompressed(path).suffix.lower() in (".csv", ".tsv"):
        return is_mostly_pairs and is_spaced and "\t" not in texts[0] and n_pairs[0] > 1
    are_times = all(_CLOCK.fullmatch(word) for row in longer for word in row if ":" in word)
    if is_spaced and is_number(longer[0][0]) and n_pairs[0] == len(longer[0]) - 1:
        return dialect.has_header or not are_times
    has_header = not (n_pairs[0] or any(map(is_number, longer[0]))) and max(n_pairs) < 2
    return is_mostly_pairs and not are_times and not has_header and (is_spaced or max(n_pairs) > 1)


def _count_pairs(words: list[str]) -> int:
    """Count the index:value pairs of a row, if it is made of them. A decimal comma splits one."""
    first = next((n for n, word in enumerate(words) if ":" in word), len(words))
    n_pairs = sum(bool(_PAIR.fullmatch(word)) for word in words[first:])
    return n_pairs if first <= _MOST_LEADING_WORDS and 2 * n_pairs >= len(words) - first else 0


def read_libsvm_data(path: Path, dialect: Dialect, needs_labels: bool) -> tuple[LibsvmRows, Table]:
    """Return the rows, and a table of their "label" and, if they have one, their "qid"."""
    count_lines(path, dialect)
    rows = read_libsvm_rows(path, dialect.encoding or "UTF-8", needs_labels)
    if too_large := np.flatnonzero(np.abs(rows.by_index.data) > MAX_MAGNITUDE).tolist():
        line = rows.line_of(too_large[0])
        raise ValueError(f"{path}, line {line}: a value beyond the limit of ±{MAX_MAGNITUDE:g}.")
    columns = [Cells(path, "label", rows.labels, rows.lines)]
    if (rows.query_ids >= 0).any():
        ids = np.where(rows.query_ids >= 0, rows.query_ids.astype(str), "")
        columns.append(Cells(path, "qid", ids.astype(object), rows.lines))
    return rows, Table(columns)


def from_first_index(path: Path, rows: LibsvmRows, zero_based: bool, dialect: Dialect) -> Any:
    """Return the rows as a CSR array whose column 0 is the first feature."""
    if not zero_based and (line := rows.line_with_index_0):
        flag = " Pass --zero-based if the file is zero-based." if dialect.zero_based is None else ""
        raise ValueError(f"{path}, line {line}: indices start at 1, but this is 0.{flag}")
    return rows.from_index(0 if zero_based else 1)


def row_numbers(rows: LibsvmRows) -> np.ndarray:
    """Return each row's value at index 0."""
    return np.asarray(rows.by_index[:, :1].toarray()[:, 0])


def why_no_kernel(rows: LibsvmRows) -> str:
    """Say what these rows lack to be a precomputed kernel's training rows; "" if nothing."""
    numbers, width = row_numbers(rows), rows.by_index.shape[1]
    is_whole = (numbers % 1 == 0) & (numbers >= 1) & (numbers < width)
    if len(np.unique(numbers[is_whole])) < max(2, len(numbers)):
        return "Row i is `label 0:i 1:K(i,1) 2:K(i,2) …`, with a value for every training row."
    block = rows.by_index[:_ROWS_TO_COMPARE][:, numbers[:_ROWS_TO_COMPARE].astype(np.int64)]
    is_symmetric = abs(block - block.T).max() < _SYMMETRY * abs(block).max()
    return "" if is_symmetric else "Its matrix must be symmetric, and this is not."


def is_precomputed(path: Path, rows: LibsvmRows, kernel: str | None) -> bool:
    """Whether the rows are a precomputed kernel. Refuse them if the `kernel` asked for differs."""
    if (why := why_no_kernel(rows)) and kernel == PRECOMPUTED:
        raise ValueError(f"{path} is no precomputed kernel to train on. {why}")
    if not why and kernel not in (None, PRECOMPUTED):
        raise ValueError(f"{path} is a precomputed kernel, so it cannot take another kernel.")
    if not why and kernel is None:
        log.info(f"{path} is a precomputed kernel: index 0 numbers its rows.")
    return not why


def kernel_features(by_index: Any) -> Features:
    """Hold the rows of a precomputed kernel as LIBSVM does: the row's number, then its values."""
    n_rows, width = by_index.shape
    require_memory(8 * n_rows * width, f"A kernel of {n_rows:,} × {width - 1:,}", "Use fewer rows.")
    return Features(by_index.toarray(), sparse.csr_array((n_rows, 0)))


def libsvm_features(X: Any, indices: Indices, as_dense: bool) -> Features:
    """Keep the features `indices`, which ascend, in memory that does not depend on X's width."""
    positions = np.searchsorted(indices, X.indices).clip(max=len(indices) - 1)
    is_kept = indices[positions] == X.indices
    starts = np.concatenate([[0], np.cumsum(is_kept)])[X.indptr].astype(X.indptr.dtype)
    parts = X.data[is_kept], positions[is_kept].astype(X.indices.dtype), starts
    n_rows = X.shape[0]
    kept = sparse.csr_array(parts, shape=(n_rows, len(indices)))
    if as_dense:
        return Features(kept.toarray(), sparse.csr_array((n_rows, 0)))
    return Features(np.empty((n_rows, 0)), kept)
