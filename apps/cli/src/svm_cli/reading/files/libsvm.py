"""LIBSVM data: tell it from a table, and settle what its index 0 means."""

import re
from pathlib import Path

import numpy as np
from svm_datasets.files import LibsvmRows, read_libsvm_rows, uncompressed

from svm_cli.options import Dialect
from svm_cli.reading.cells import is_number
from svm_cli.reading.files.arff import is_arff
from svm_cli.reading.files.frames import is_text_file
from svm_cli.reading.files.text import count_lines, first_lines
from svm_cli.reading.table import MAX_MAGNITUDE, Cells, Table

_PAIR = re.compile(r"(\d+|qid):[^:]+")
_CLOCK = re.compile(r"\d\d?:[0-5]\d")
_WORDS_TO_JUDGE = 12
_MOST_LEADING_WORDS = 3  # A label, which a comma may split, and a bare query id.
_ROWS_TO_COMPARE = 50
_SYMMETRY = 1e-4  # Kernel values are often written with six digits.


def is_libsvm_data(path: Path, dialect: Dialect, is_expected: bool = False) -> bool:
    """Whether the rows are LIBSVM's, or so nearly that its reader will explain them best."""
    if not is_text_file(path) or is_arff(sample := first_lines(path, dialect)):
        return False
    lines = [text for line in sample if (text := line.partition("#")[0].strip())]
    rows = [
        re.split(r"[\s,;]+", line, maxsplit=_WORDS_TO_JUDGE)[:_WORDS_TO_JUDGE] for line in lines
    ]
    longer = [row for row in rows if len(row) > 1 or ":" in row[0]]
    if not longer:  # Rows of zeros are labels alone.
        return is_expected and (len(set(lines)) <= 1 or all(map(is_number, lines)))
    n_pairs = [_count_pairs(row) for row in longer]
    is_mostly_pairs = 2 * sum(map(bool, n_pairs)) > len(longer)
    if is_expected:
        return bool(n_pairs[0]) or is_mostly_pairs

    # A table can have a column of times or ratios, such as 10:30.
    first = next(line for line, row in zip(lines, rows, strict=True) if row is longer[0])
    is_spaced = not re.search("[,;]", first)
    if uncompressed(path).suffix.lower() in (".csv", ".tsv"):
        return is_mostly_pairs and is_spaced and "\t" not in first and n_pairs[0] > 1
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
    if (too_large := np.flatnonzero(np.abs(rows.by_index.data) > MAX_MAGNITUDE)).size:
        line = rows.line_of(too_large[0])
        raise ValueError(f"{path}, line {line}: a value beyond the limit of ±{MAX_MAGNITUDE:g}.")
    columns = [Cells(path, "label", rows.labels, rows.lines)]
    if (rows.query_ids >= 0).any():
        ids = np.where(rows.query_ids >= 0, rows.query_ids.astype(str), "")
        columns.append(Cells(path, "qid", ids.astype(object), rows.lines))
    return rows, Table(columns)


def refuse_index_0(path: Path, rows: LibsvmRows, dialect: Dialect) -> None:
    """Raise an error if rows that should be one-based have an index 0."""
    if line := rows.line_with_index_0:
        advice = (
            " Pass --zero-based if the file is zero-based." if dialect.zero_based is None else ""
        )
        raise ValueError(f"{path}, line {line}: indices start at 1, but this is 0.{advice}")


def has_row_numbers(rows: LibsvmRows) -> bool:
    """Whether index 0 numbers the rows, each within the width, as in a precomputed kernel."""
    numbers, width = row_numbers(rows), rows.by_index.shape[1]
    is_whole = (numbers % 1 == 0) & (numbers >= 1) & (numbers < width)
    return bool(is_whole.all()) and len(np.unique(numbers)) == len(numbers)


def row_numbers(rows: LibsvmRows) -> np.ndarray:
    """Return each row's value at index 0."""
    return np.asarray(rows.by_index[:, :1].toarray()[:, 0])


def is_kernel_matrix(rows: LibsvmRows) -> bool:
    """Whether these are the training rows of a precomputed kernel: numbered, and symmetric."""
    if len(rows.lines) < 2 or not has_row_numbers(rows):
        return False
    numbers = row_numbers(rows)[:_ROWS_TO_COMPARE].astype(np.int64)
    block = rows.by_index[: len(numbers)][:, numbers].toarray()
    return bool(np.abs(block - block.T).max() < _SYMMETRY * np.abs(block).max())
