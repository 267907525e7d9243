"""Read a CSV or TSV file into columns, keeping each row's number for the messages."""

import csv
import re
from collections.abc import Collection, Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import chain, islice
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import listed, log, progress, quoted
from svm_cli.options import Dialect
from svm_cli.reading.cells import decimal_mark, folded, number_in, other_mark
from svm_cli.reading.layout import Layout, count_lines, filled_width, find_layout, open_lines

MAX_MAGNITUDE = 1e100
_CELLS_PER_CHUNK = 500_000
_MOST_FOOTER_ROWS = 20
_SUMMARY = re.compile(r"(grand )?totals?:?|sum:?", re.IGNORECASE)


@dataclass(frozen=True)
class Table:
    """Columns of floats where every cell is a plain number or empty, and of strings otherwise.

    `rows` numbers the rows as a spreadsheet would, from the top of the file.
    """

    path: Path
    columns: dict[str, NDArray[Any]]
    rows: Indices
    decimal: str = "."

    def take(self, kept: NDArray[np.bool_]) -> "Table":
        """Return the table of these rows."""
        columns = {name: cells[kept] for name, cells in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[kept])

    def find(self, name: str) -> str:
        """Return the file's spelling of a column's name."""
        if name in self.columns:
            return name
        matches = self._by_folded_name.get(folded(name), [])
        if len(matches) != 1:
            raise ValueError(f"{self.path} has no column {quoted(name)}. {self.describe_header()}")
        return matches[0]

    @cached_property
    def _by_folded_name(self) -> dict[str, list[str]]:
        names: dict[str, list[str]] = {}
        for name in self.columns:
            names.setdefault(folded(name), []).append(name)
        return names

    def describe_header(self) -> str:
        """List the columns, and say what is odd about them."""
        text = f"Its columns are {listed(list(self.columns), 15)}."
        if len(self.columns) == 1:
            return f"{text} Separate columns by commas, semicolons, tabs or |."
        n_numbers = sum(number_in(name, self.decimal) is not None for name in self.columns)
        if 2 * n_numbers >= len(self.columns):
            return f"{text} If that row is data, pass --no-header."
        return text

    def error(self, name: str, position: int, problem: str) -> ValueError:
        """Return the error for one cell."""
        return ValueError(
            f"{self.path}, row {self.rows[position]}, column {quoted(name)}: {problem}"
        )

    def texts(self, name: str) -> tuple[Indices, list[str]]:
        """Return a column's distinct texts, in order of appearance, and each row's among them."""
        codes, distinct = pd.factorize(self.columns[name], use_na_sentinel=False)
        if self.columns[name].dtype != object:
            distinct = _as_texts(distinct, self.decimal)
        return codes, list(distinct)

    def numbers(self, name: str, advice: str = "") -> Floats:
        """Return a column as numbers, with NaN for the missing; refuse any other cell."""
        values = self.columns[name]
        if values.dtype == object:
            codes, texts = self.texts(name)
            parsed = [number_in(text, self.decimal) for text in texts]
            if None in parsed:
                word = texts[code := parsed.index(None)]
                if number_in(word, other_mark(self.decimal)) is not None:
                    advice = f" with the decimal mark {self.decimal!r}. Use one mark (--decimal)."
                else:
                    advice = f". Correct it, or pass --missing {quoted(word.strip())}{advice}."
                problem = f"{quoted(word)} is not a number{advice}"
                raise self.error(name, int(np.argmax(codes == code)), problem)
            values = np.array(parsed, np.float64)[codes]
        if (too_large := np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)).size:
            problem = f"{values[too_large[0]]:g} is beyond the limit of ±{MAX_MAGNITUDE:g}."
            raise self.error(name, too_large[0], problem)
        return values


def read_table(
    path: Path, dialect: Dialect, expected: Collection[str] = (), as_text: Collection[str] = ()
) -> Table:
    """Read a file whose header holds some of `expected`; the columns `as_text` keep their text."""
    layout = find_layout(path, expected, dialect.has_header)
    try:
        decimal = dialect.decimal or decimal_mark(chain(*layout.sample), layout.separator)
    except ValueError as error:
        raise ValueError(f"{path}: {error}") from None
    literal = {folded(name) for name in as_text}
    missing = {folded(word) for word in dialect.missing}
    parts: dict[str, list[NDArray[Any]]] = {name: [] for name in layout.names}
    numbers: list[Indices] = []
    n_lines = count_lines(path, len(parts))

    with open_lines(path) as lines, progress("Reading", n_lines, "rows") as advance:
        records = _without_footer(path, _records(path, lines, layout), len(parts))
        while chunk := list(islice(records, max(100, _CELLS_PER_CHUNK // len(parts)))):
            numbers.append(np.array([number for number, _ in chunk]))
            by_column = zip(*(row for _, row in chunk), strict=True)
            for name, cells in zip(parts, by_column, strict=True):
                if missing:
                    cells = tuple("" if folded(cell) in missing else cell for cell in cells)
                floats = None if folded(name) in literal else _plain_numbers(cells, decimal)
                parts[name].append(_shared(cells) if floats is None else floats)
            advance(len(chunk))
    if not numbers:
        raise ValueError(f"{path} holds no rows below its header.")
    columns = {name: _joined(parts.pop(name), decimal) for name in layout.names}
    return Table(path, columns, np.concatenate(numbers), decimal)


_Record = tuple[int, list[str]]


def _records(path: Path, lines: Iterator[str], layout: Layout) -> Iterator[_Record]:
    """Yield the rows below the header, but for blank ones and repeats of the header."""
    # Rows above the header were counted leniently: a title may hold a stray quotation mark.
    for _ in islice(csv.reader(lines, delimiter=layout.separator), layout.n_above):
        pass
    reader = csv.reader(lines, delimiter=layout.separator, skipinitialspace=True, strict=True)
    number, names = layout.n_above, list(layout.names)
    is_numbered = names[0] == "1"  # Then a row of data may look like the header.
    try:
        for number, row in enumerate(reader, layout.n_above + 1):
            if filled_width(row) and (is_numbered or row[: len(names)] != names):
                yield number, row
    except csv.Error as error:
        raise ValueError(f"{path}, row {number + 1}: a misplaced quote ({error}).") from None


def _without_footer(path: Path, records: Iterator[_Record], width: int) -> Iterator[_Record]:
    """Give every row the header's width, and drop comments, and the notes and totals at the end."""
    held: list[_Record] = []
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


def _trimmed(path: Path, record: _Record, width: int) -> _Record:
    number, row = record
    if len(row) < width or filled_width(row) > width:
        raise ValueError(
            f"{path}, row {number}: the header has {width} columns, but this row has {len(row)}. "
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


def _shared(cells: Sequence[str]) -> NDArray[Any]:
    """Keep one string object for each distinct text."""
    first: dict[str, str] = {}
    return np.array([first.setdefault(cell, cell) for cell in cells], object)


def _as_texts(values: Floats, decimal: str) -> NDArray[Any]:
    texts = ("" if np.isnan(value) else repr(value) for value in values.tolist())
    return _shared([text.removesuffix(".0").replace(".", decimal) for text in texts])


def _joined(parts: list[NDArray[Any]], decimal: str) -> NDArray[Any]:
    if any(part.dtype == object for part in parts):
        parts = [part if part.dtype == object else _as_texts(part, decimal) for part in parts]
    return np.concatenate(parts)
