"""From rows of cells to columns: find the header, and tell the records from titles and notes."""

import csv
import re
from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import islice, zip_longest
from pathlib import Path
from statistics import median_high

import numpy as np

from svm_cli.messages import log, progress, quoted
from svm_cli.options import DecimalMark, Notation
from svm_cli.reading.cells import MARKS, is_number, name_key, proven_mark
from svm_cli.reading.table import Cells, Table, as_texts, refuse_repeats

Row = list[str]
Record = tuple[int, Row]  # A row, after its number in the file.
ROW_NAMES = "row.names"  # R's name for the column that its header leaves out.
_MOST_TITLE_ROWS, _MOST_NOTES, _CELLS_PER_CHUNK, _COLUMNS_TO_ADD = 100, 20, 500_000, 50
_TOTAL = re.compile(r"\b(totals?|sum)\b", re.IGNORECASE)
_LEADING_ZERO = re.compile(r"\n *0\d")


@dataclass(frozen=True)
class Expected:
    """What is known about a table before it is read.

    Its header has one of the `names` at least; without a header it has one of the `widths`. The
    cells of the columns `as_text` keep their spelling, even if they are numbers.
    """

    names: Collection[str] = ()
    as_text: Collection[str] = ()
    widths: Collection[int] = ()


def fitness(rows: list[Row], expected: Expected, has_header: bool) -> tuple[bool, bool, float]:
    """Rank a way to split rows: it uncovers the expected columns, or any, and few rows differ."""
    length, share = _commonest_length(rows)
    is_expected = _find_header(rows, expected)[1] if has_header else length in expected.widths
    return is_expected, length > 1, share


def find_layout(
    path: Path, rows: list[Row], expected: Expected, header_rows: int
) -> tuple[Row, int]:
    """Return the columns' names, and how many rows precede the data, the header among them."""
    if not any(map(filled, rows)):
        raise ValueError(f"{path} holds no rows.")
    if not header_rows:
        return _without_header(path, rows, expected)
    first, is_named = _find_header(rows, expected)
    if first and not is_named and _lacks_row_names(rows[first - 1], rows[first:]):
        first -= 1
    names, sample = _names(rows[first : first + header_rows]), rows[first + header_rows :]
    (length, share), where = _commonest_length(sample), f"{path}, row {first + 1}"
    if names[0] == "#" and length == len(names) - 1:
        del names[0]  # NumPy writes its header as a comment.
    elif _lacks_row_names(rows[first], sample):
        log.info("The header is one name short, as R writes it, so the first column is row names.")
        names.insert(0, ROW_NAMES)
    is_misfit = 1 < length < len(names) or all(_filled_width(row) > len(names) for row in sample)
    if is_misfit and share == 1 and len(sample) > 2:
        problem = f"the header has {len(names)} names, but the rows below it have {length} cells."
        raise ValueError(f"{where}: {problem}")
    flags = "--header-rows 2 if the next row completes them, or --no-header if this is data"
    refuse_repeats(where, names, f", or pass {flags}")
    return names, first + header_rows


def _find_header(rows: list[Row], expected: Expected) -> tuple[int, bool]:
    """Find a row near the top that names an expected column, or else the first full one.

    Return its position, and whether it names such a column.
    """
    widths = {n: _filled_width(row) for n, row in enumerate(rows) if _filled_width(row)}
    usual, wanted = median_high(widths.values() or [0]), set(map(name_key, expected.names))
    full = (n for n in widths if len(rows[n]) >= usual and 2 * len(filled(rows[n])) > usual)
    first = next(full, min(widths, default=0))
    for number, row in enumerate(rows[: min(first + 3, _MOST_TITLE_ROWS)]):
        # A title may consist of a column's name.
        if not wanted.isdisjoint(map(name_key, row)) and _filled_width(row) >= min(2, usual):
            return number, True
    return first, False


def _names(header: list[Row]) -> Row:
    """The first row names the columns. Further rows complete the names that it lacks or repeats."""
    counts, names = Counter(header[0]), []
    for parts in list(zip_longest(*header, fillvalue=""))[: max(map(_filled_width, header))]:
        is_whole = parts[0].strip() and counts[parts[0]] == 1
        names.append(parts[0] if is_whole else " ".join(dict.fromkeys(parts)))
    return [name.strip() or f"unnamed {n}" for n, name in enumerate(names, 1)]


def _lacks_row_names(header: Row, below: list[Row]) -> bool:
    """Whether the rows have one cell more than the header, and start with names that differ."""
    length, _ = _commonest_length(below)
    rows = [row for row in below if len(row) == length]
    return (
        0 < _filled_width(header) == len(header) == length - 1
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and not all(map(is_number, header))
        # R names rows by words or by whole numbers, and a repeated row 7 by 7.1.
        and 2 * sum(is_number(row[0]) and not row[0].isdigit() for row in rows) < len(rows)
    )


def _without_header(path: Path, rows: list[Row], expected: Expected) -> tuple[Row, int]:
    """Name the columns 1, 2, 3, …. A first row with gaps, or one that is cut short, is no title."""
    length, _ = _commonest_length(rows)
    first = next((n for n, row in enumerate(rows) if not _is_title(row, length)), len(rows) - 1)
    for number, row in enumerate(rows[:first], 1):
        if filled(row) and not row[0].startswith("#"):
            log.warning(f"{path}, row {number}: skipped {quoted(row[0])} as a title.")
    if length not in expected.widths:  # Every line may end in a separator.
        length = max((_filled_width(row) for row in rows if len(row) == length), default=1)
    return [str(n + 1) for n in range(length)], first


def _is_title(row: Row, length: int) -> bool:
    if not (cells := filled(row)) or row[0].startswith("#"):
        return _is_comment(row, length) if cells else len(row) != length
    is_odd = (_is_note(row) and length > min(2, len(row))) or abs(len(row) - length) > 1
    return is_odd and 2 * sum(map(is_number, cells)) < len(cells)


def data_records(path: Path, rows: Iterable[Row], names: Row, n_above: int) -> Iterator[Record]:
    """Yield the records among the rows below the header, the empty ones too."""
    width, number, previous = len(names), n_above, np.inf
    held: list[Record] = []  # Empty rows and notes are records only if another one follows.
    notes: list[Record] = []
    try:
        for number, row in enumerate(rows, n_above + 1):
            is_header = row[:width] == names and names[0] != "1"  # Data may look like 1, 2, 3.
            is_blank = len(row) <= 1 and not filled(row)
            if width > 1 and (is_header or is_blank or _is_comment(row, width)):
                continue
            is_apart, previous = held or len(row) == 1 or number > previous + 1, number
            held.append((number, row))
            if width > 1 and is_apart and _is_note(row) and len(notes) < _MOST_NOTES:
                notes.append((number, row))
            elif _filled_width(row):
                for record in held:
                    yield record if len(record[1]) == width else _fitted(path, *record, width)
                held, notes = [], []
    except csv.Error as error:
        raise ValueError(f"{path}, row {number + 1}: a misplaced quote ({error}).") from None
    for number, row in notes:
        log.warning(f"{path}, row {number}: skipped {quoted(row[0])} as a footer.")
    if not notes:
        yield from (_fitted(path, number, row, width) for number, row in held if row)


def _fitted(path: Path, number: int, row: Row, width: int) -> Record:
    if _filled_width(row) > width or (filled(row) and len(row) < width):
        raise ValueError(
            f"{path}, row {number}: the table has {width} columns, but this row has {len(row)}. "
            "Look for a missing or an unquoted separator."
        )
    return number, (row + [""] * width)[:width]


def _is_comment(row: Row, width: int) -> bool:
    """Whether a row that does not fit the table starts with a #, and is no record such as #1003."""
    if len(row) == width or not row[0].startswith("#"):
        return False
    return row[0].strip() == "#" or not (re.match(r"#\s*\d", row[0]) or any(map(is_number, row)))


def _is_note(row: Row) -> bool:
    """Whether a row is one cell of prose. If it has the others too, it may be a record's first."""
    is_prose = _filled_width(row) == 1 and (len(row) == 1 or re.search(r"\S[ :]", row[0].rstrip()))
    return bool(is_prose) and not is_number(row[0].lstrip("#"))


def filled(row: Row) -> Row:
    """Return the cells that hold anything."""
    return [cell for cell in row if cell.strip()]


def _filled_width(row: Row) -> int:
    """Count a row's cells up to the last one that holds anything."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _commonest_length(rows: list[Row]) -> tuple[int, float]:
    """Return how many cells most of the filled rows have, and the share of those rows."""
    lengths = Counter(len(row) for row in rows if _filled_width(row) and row[0][:2] != "# ")
    length, count = max(lengths.items(), key=lambda item: item[::-1], default=(0, 0))
    return length, count / max(1, lengths.total())


def gathered(
    path: Path, names: Row, records: Iterator[Record], n_lines: int, as_text: Collection[str]
) -> list[Cells]:
    """Turn rows of text into columns, a chunk at a time, so that numbers never pile up as text."""
    literal, numbers = set(map(name_key, as_text)), []
    parts: dict[str, list[np.ndarray]] = {name: [] for name in names}
    marks: dict[str, DecimalMark | None] = dict.fromkeys(names)
    with progress("Reading", n_lines, "rows") as advance:
        while chunk := list(islice(records, max(100, _CELLS_PER_CHUNK // len(names)))):
            numbers.append(np.array([number for number, _ in chunk]))
            for name, texts in zip(names, zip(*(r for _, r in chunk), strict=True), strict=True):
                marks[name] = marks[name] or proven_mark(texts)
                floats = None if name_key(name) in literal else _plain_numbers(texts, marks[name])
                parts[name].append(as_texts(np.array(texts, object)) if floats is None else floats)
            advance(len(chunk))
    if not numbers:
        raise ValueError(f"{path} holds no rows below its header.")
    rows = np.concatenate(numbers)
    return [Cells(path, name, _joined(parts.pop(name)), rows, marks[name]) for name in names]


def _plain_numbers(texts: Sequence[str], mark: DecimalMark | None) -> np.ndarray | None:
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


def _joined(parts: list[np.ndarray]) -> np.ndarray:
    return as_texts(values) if (values := np.concatenate(parts)).dtype == object else values


def without_total(table: Table) -> Table:
    """Leave out the last row if most of its numbers are the sums of those above them."""
    if len(filled := np.flatnonzero(table.is_filled())) < 3:
        return table
    columns, last = list(table.columns.values())[:_COLUMNS_TO_ADD], filled[-1]
    is_named = any(_TOTAL.search(str(cells.values[last])) for cells in columns)
    numeric = [cells for cells in columns if is_number(str(cells.values[last]))]
    n_sums = sum(_ends_in_its_sum(cells, last, is_named) for cells in numeric)
    if not n_sums or 2 * n_sums < len(numeric) or len(numeric) == len(columns):
        return table
    log.warning(f"{table.path}, row {table.rows[last]}: skipped as the total of the rows above.")
    return table.take(slice(filled[-2] + 1))


def _ends_in_its_sum(cells: Cells, last: int, is_named: bool) -> bool:
    """Without the name of a total, it takes several terms of one sign to rule out chance."""
    for mark in [cells.mark] if cells.mark else MARKS:
        values = cells.written_in(Notation(mark)).numbers_among()
        terms = values[:last][(values[:last] != 0) & np.isfinite(values[:last])]
        is_telling = len(terms) >= 2 if is_named else len(terms) >= 5 and (terms > 0).all()
        if is_telling and np.isclose(terms.sum(), values[last], rtol=1e-3):
            return True
    return False
