"""Read a table's records from a text file, and gather their cells into columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_datasets.files import uncompressed
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import log, progress, quoted
from svm_cli.options import DecimalMark, Dialect
from svm_cli.reading.cells import MARKS, is_number, name_key, proven_mark, typed
from svm_cli.reading.files.arff import ROW_WEIGHTS, arff_rows, is_arff, read_attributes
from svm_cli.reading.files.layout import (
    Expected,
    Layout,
    Row,
    filled_width,
    find_layout,
    is_comment,
    is_note,
)
from svm_cli.reading.files.separators import find_separator, split_rows
from svm_cli.reading.files.text import count_lines, first_lines, open_lines
from svm_cli.reading.table import Cells, Table

_CELLS_PER_CHUNK = 500_000
_MOST_NOTES, _COLUMNS_TO_ADD = 20, 50
_TOTAL = re.compile(r"\b(totals?|sum)\b", re.IGNORECASE)
_LEADING_ZERO = re.compile(r"\n *0\d")

Record = tuple[int, Row]  # A row, after its number in the file.


def read_text_table(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read separated values or ARFF."""
    sample, suffix = first_lines(path, dialect), uncompressed(path).suffix.lower()
    if suffix == ".arff" or is_arff(sample):
        return _read_arff(path, dialect, expected)
    separator, rows = find_separator(sample, expected, dialect.has_header, suffix == ".tsv")
    layout = find_layout(path, rows, expected, dialect.header_rows)
    n_lines, width = count_lines(path, dialect, len(layout.names)), len(layout.names)
    with open_lines(path, dialect) as lines:
        # Rows above the data are split leniently: a title may hold a stray quotation mark.
        for _ in islice(split_rows(lines, separator), layout.n_above):
            pass
        records = data_records(path, split_rows(lines, separator, width, strict=True), layout)
        columns = _gathered(path, layout.names, records, n_lines, expected)
    return without_total(Table(columns, dialect.has_header, separator))


def _read_arff(path: Path, dialect: Dialect, expected: Expected) -> Table:
    with open_lines(path, dialect) as lines:
        numbered = enumerate(lines, 1)
        attributes = read_attributes(path, numbered)
        n_lines = count_lines(path, dialect, len(attributes))
        words = [each.name for each in attributes if each.kind in ("nominal", "date")]
        *columns, weights = _gathered(
            path,
            [*(each.name for each in attributes), ROW_WEIGHTS],
            arff_rows(path, numbered, attributes),
            n_lines,
            replace(expected, as_text=[*expected.as_text, *words]),
        )
    columns = [each.applied_to(cells) for each, cells in zip(attributes, columns, strict=True)]
    return Table([*columns, weights] if len(weights.texts[1]) > 1 else columns)


def _gathered(
    path: Path, names: Sequence[str], records: Iterator[Record], n_lines: int, expected: Expected
) -> list[Cells]:
    """Turn rows of text into columns, a chunk at a time, so that numbers never pile up as text."""
    literal = {name_key(name) for name in expected.as_text}
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
    marks: dict[str, DecimalMark | None] = dict.fromkeys(names)
    numbers: list[Indices] = []
    with progress("Reading", n_lines, "rows") as advance:
        while chunk := list(islice(records, max(100, _CELLS_PER_CHUNK // len(parts)))):
            numbers.append(np.array([number for number, _ in chunk]))
            by_column = zip(*(row for _, row in chunk), strict=True)
            for name, texts in zip(parts, by_column, strict=True):
                marks[name] = marks[name] or proven_mark(texts)
                floats = None if name_key(name) in literal else _plain_numbers(texts, marks[name])
                parts[name].append(_shared(texts) if floats is None else floats)
            advance(len(chunk))
    if not numbers:
        raise ValueError(f"{path} holds no rows below its header.")
    rows = np.concatenate(numbers)
    return [Cells(path, name, _joined(parts.pop(name)), rows, marks[name]) for name in names]


def data_records(path: Path, rows: Iterator[Row], layout: Layout) -> Iterator[Record]:
    """Yield the records below the header, the empty ones too, but not the notes at the end."""
    width = len(layout.names)
    held: list[Record] = []  # These are records only if another one follows.
    notes: list[Record] = []
    previous = layout.n_above
    for number, row in _numbered(path, rows, layout):
        is_apart = bool(held) or number > previous + 1
        previous = number
        if width > 1 and is_note(row) and (len(row) == 1 or is_apart) and len(notes) < _MOST_NOTES:
            notes.append((number, row))
        elif filled_width(row):
            for record in (*held, (number, row)):
                yield record if len(record[1]) == width else _fitted(path, record, width)
            held, notes = [], []
            continue
        held.append((number, row))
    for number, row in notes:
        log.warning(f"{path}, row {number}: skipped {quoted(row[0])} as a footer.")
    if not notes:
        yield from (_fitted(path, record, width) for record in held if record[1])


def _numbered(path: Path, rows: Iterator[Row], layout: Layout) -> Iterator[Record]:
    """Leave out blank lines, comments and repeats of the header, unless they could be records."""
    number, names = layout.n_above, list(layout.names)
    is_numbered = names[0] == "1"  # Then a row of data may look like the header.
    try:
        for number, row in enumerate(rows, layout.n_above + 1):
            is_blank = len(row) <= 1 and not filled_width(row)
            is_header = not is_numbered and row[: len(names)] == names
            if len(names) == 1 or not (is_blank or is_header or is_comment(row, len(names))):
                yield number, row
    except csv.Error as error:
        raise ValueError(f"{path}, row {number + 1}: a misplaced quote ({error}).") from None


def _fitted(path: Path, record: Record, width: int) -> Record:
    number, row = record
    if filled_width(row) > width or (filled_width(row) and len(row) < width):
        raise ValueError(
            f"{path}, row {number}: the table has {width} columns, but this row has {len(row)}. "
            "Look for a missing or an unquoted separator."
        )
    return number, (row + [""] * width)[:width]


def without_total(table: Table) -> Table:
    """Leave out the last row if most of its numbers are the sums of those above them."""
    filled = np.flatnonzero(table.is_filled())
    if len(filled) < 3:
        return table
    columns, last = list(table.columns.values())[:_COLUMNS_TO_ADD], filled[-1]
    words = [str(cells.values[last]) for cells in columns]
    is_named = any(map(_TOTAL.search, words))
    numeric = [cells for cells, word in zip(columns, words, strict=True) if is_number(word)]
    n_sums = sum(_ends_in_its_sum(cells, last, is_named) for cells in numeric)
    if not n_sums or 2 * n_sums < len(numeric) or len(numeric) == len(columns):
        return table
    log.warning(f"{table.path}, row {table.rows[last]}: skipped as the total of the rows above.")
    return table.take(slice(filled[-2] + 1))


def _ends_in_its_sum(cells: Cells, last: int, is_named: bool) -> bool:
    """Without the name of a total, it takes several terms of one sign to rule out chance."""
    for mark in [cells.mark] if cells.mark else MARKS:
        values = cells.numbers_among(mark)
        terms = values[:last][(values[:last] != 0) & (np.abs(values[:last]) < np.inf)]
        is_telling = len(terms) >= 2 if is_named else len(terms) >= 5 and (terms > 0).all()
        if is_telling and np.isclose(terms.sum(), values[last], rtol=1e-3):
            return True
    return False


def _plain_numbers(texts: Sequence[str], mark: DecimalMark | None) -> Floats | None:
    """The fast way for most columns. It gives up wherever a cell's spelling may matter."""
    lines = "\n" + "\n".join(texts)
    if any(each in lines for each in "_.," if each != mark) or _LEADING_ZERO.search(lines):
        return None
    if mark == ",":
        texts = [text.replace(",", ".") for text in texts]
    try:
        values = np.array([float(text) if text and text != "NA" else np.nan for text in texts])
    except ValueError:
        return None
    return None if np.isnan(values).all() else values


def _shared(texts: Sequence[str]) -> NDArray[Any]:
    """Keep one string object for each distinct text."""
    first: dict[str, str] = {}
    return np.array([first.setdefault(text, text) for text in texts], object)


def _joined(parts: list[NDArray[Any]]) -> NDArray[Any]:
    if any(part.dtype == object for part in parts):
        parts = [p if p.dtype == object else _shared(list(map(typed, p.tolist()))) for p in parts]
    return np.concatenate(parts)
