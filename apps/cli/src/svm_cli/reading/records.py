"""Read a table's rows from a text file, and gather their cells into columns."""

import csv
import re
from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from svm_datasets.files import uncompressed
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import log, progress, quoted
from svm_cli.options import Dialect
from svm_cli.reading.arff import arff_rows, is_arff, read_attributes
from svm_cli.reading.cells import decimal_mark, folded, other_mark
from svm_cli.reading.layout import Expected, Layout, Row, filled_width, find_layout
from svm_cli.reading.separators import find_separator, split_rows
from svm_cli.reading.table import Table, as_texts, shared
from svm_cli.reading.text import count_lines, first_lines, open_lines

_CELLS_PER_CHUNK = 500_000
_MOST_FOOTER_ROWS = 20
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)

Record = tuple[int, Row]  # A row, after its number in the file.


def read_text_table(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read separated values or ARFF."""
    sample, suffix = first_lines(path, dialect), uncompressed(path).suffix.lower()
    if suffix == ".arff" or is_arff(sample):
        return _read_arff(path, dialect, expected)
    separator, rows = find_separator(sample, expected, dialect.has_header, suffix == ".tsv")
    layout = find_layout(path, rows, expected, dialect.has_header)
    dialect = with_decimal_mark(path, dialect, chain.from_iterable(layout.sample), separator)
    n_lines, width = count_lines(path, dialect, len(layout.names)), len(layout.names)
    with open_lines(path, dialect) as lines:
        # Rows above the data are split leniently: a title may hold a stray quotation mark.
        for _ in islice(split_rows(lines, separator), layout.n_above):
            pass
        records = data_records(path, split_rows(lines, separator, width, strict=True), layout)
        return gathered(path, layout.names, records, n_lines, dialect, expected)


def _read_arff(path: Path, dialect: Dialect, expected: Expected) -> Table:
    with open_lines(path, dialect) as lines:
        numbered = enumerate(lines, 1)
        attributes = read_attributes(path, numbered)
        n_lines = count_lines(path, dialect, len(attributes))
        nominal = [each.name for each in attributes if each.is_nominal]
        table = gathered(
            path,
            [each.name for each in attributes],
            arff_rows(path, numbered, attributes),
            n_lines,
            replace(dialect, decimal=".", has_header=True),
            replace(expected, as_text=[*expected.as_text, *nominal]),
        )
    return replace(table, nominal=frozenset(nominal))


def with_decimal_mark(
    path: Path, dialect: Dialect, cells: Iterator[str], separator: str = ""
) -> Dialect:
    """Settle the decimal mark by these cells, unless the user has named it."""
    try:
        return replace(dialect, decimal=dialect.decimal or decimal_mark(cells, separator))
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None


def gathered(
    path: Path,
    names: Sequence[str],
    records: Iterator[Record],
    n_lines: int,
    dialect: Dialect,
    expected: Expected,
) -> Table:
    """Turn rows of text into columns, a chunk at a time, so that numbers never pile up as text."""
    literal, decimal = {folded(name) for name in expected.as_text}, dialect.decimal or "."
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in names}
    numbers: list[Indices] = []
    with progress("Reading", n_lines, "rows") as advance:
        while chunk := list(islice(records, max(100, _CELLS_PER_CHUNK // len(parts)))):
            numbers.append(np.array([number for number, _ in chunk]))
            by_column = zip(*(row for _, row in chunk), strict=True)
            for name, cells in zip(parts, by_column, strict=True):
                parts[name].append(column_of(cells, dialect, folded(name) in literal))
            advance(len(chunk))
    if not numbers:
        raise ValueError(f"{path} holds no rows below its header.")
    columns = {name: _joined(parts.pop(name), decimal) for name in names}
    return Table(path, columns, np.concatenate(numbers), decimal, dialect.has_header)


def column_of(cells: Sequence[str], dialect: Dialect, as_text: bool) -> NDArray[Any]:
    """Return floats if every cell is a plain number or empty, and otherwise the texts."""
    if missing := {folded(word) for word in dialect.missing}:
        cells = ["" if folded(cell) in missing else cell for cell in cells]
    floats = None if as_text else _plain_numbers(cells, dialect.decimal or ".")
    return shared(cells) if floats is None else floats


def data_records(path: Path, rows: Iterator[Row], layout: Layout) -> Iterator[Record]:
    """Number the rows below the header, and leave out those that are not data."""
    return _without_footer(path, _numbered(path, rows, layout), len(layout.names))


def _numbered(path: Path, rows: Iterator[Row], layout: Layout) -> Iterator[Record]:
    """Yield the rows, but for blank ones and repeats of the header."""
    number, names = layout.n_above, list(layout.names)
    is_numbered = names[0] == "1"  # Then a row of data may look like the header.
    try:
        for number, row in enumerate(rows, layout.n_above + 1):
            if filled_width(row) and (is_numbered or row[: len(names)] != names):
                yield number, row
    except csv.Error as error:
        raise ValueError(f"{path}, row {number + 1}: a misplaced quote ({error}).") from None


def _without_footer(path: Path, records: Iterator[Record], width: int) -> Iterator[Record]:
    """Give every row the header's width, and drop comments, and the notes and totals at the end."""
    held: list[Record] = []
    previous, n_summaries = None, 0
    for number, row in records:
        is_apart = bool(held) or (previous is not None and number > previous + 1)
        previous = number
        if len(row) != width and row[0].startswith("#"):
            continue
        is_note = width > 1 and filled_width(row) == 1 and (len(row) == 1 or is_apart)
        is_summary = bool(_SUMMARY.fullmatch(row[0].strip()))
        n_summaries += is_summary  # A word that recurs is a value.
        if len(held) < _MOST_FOOTER_ROWS and (is_note or (is_summary and n_summaries == 1)):
            held.append((number, row))
            continue
        for record in (*held, (number, row)):
            yield record if len(record[1]) == width else _trimmed(path, record, width)
        held.clear()
    for number, row in held:
        log.warning(f"{path}, row {number}: skipped {quoted(row[0])} as a footer.")


def _trimmed(path: Path, record: Record, width: int) -> Record:
    number, row = record
    if len(row) < width or filled_width(row) > width:
        raise ValueError(
            f"{path}, row {number}: the table has {width} columns, but this row has {len(row)}. "
            "Look for a missing or an unquoted separator."
        )
    return number, row[:width]


def _plain_numbers(cells: Sequence[str], decimal: str) -> Floats | None:
    """The fast way for most columns. Where it gives up, `number_in` decides cell by cell."""
    text = "".join(cells)
    if "_" in text or other_mark(decimal) in text:
        return None
    if decimal == ",":
        cells = [cell.replace(",", ".") for cell in cells]
    try:
        return np.array([float(cell) if cell and cell != "NA" else np.nan for cell in cells])
    except ValueError:
        return None


def _joined(parts: list[NDArray[Any]], decimal: str) -> NDArray[Any]:
    if any(part.dtype == object for part in parts):
        parts = [part if part.dtype == object else as_texts(part, decimal) for part in parts]
    return np.concatenate(parts)
