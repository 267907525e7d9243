"""Find a table's header among its first rows, however those were split into cells."""

import re
from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from itertools import zip_longest
from pathlib import Path

from svm_cli.messages import log, quoted
from svm_cli.reading.cells import is_number, name_key

Row = list[str]
ROW_NAMES = "row.names"  # R's name for the column that its header leaves out.
_MOST_TITLE_ROWS = 100


@dataclass(frozen=True)
class Expected:
    """What is known about a table before it is read.

    Attributes
    ----------
    names : the header has one of these at least.
    as_text : the columns whose cells keep their spelling, even if they are numbers.
    widths : the numbers of columns that a file without a header may have.
    """

    names: Collection[str] = ()
    as_text: Collection[str] = ()
    widths: Collection[int] = ()


@dataclass(frozen=True)
class Layout:
    """`n_above` rows precede the data, the header among them."""

    names: tuple[str, ...]
    n_above: int


def find_layout(path: Path, rows: list[Row], expected: Expected, header_rows: int) -> Layout:
    """Find the header, which is the first row to name an expected column, or the first full one."""
    if not any(map(filled_width, rows)):
        raise ValueError(f"{path} holds no rows.")
    if not header_rows:
        return _without_header(path, rows, expected)
    first = named_header(rows, expected)
    if first is None:
        first = _first_full_row(rows)
        if first and _lacks_row_names(rows[first - 1], rows[first:]):
            first -= 1
    names, sample = _names(rows[first : first + header_rows]), rows[first + header_rows :]
    if names[0] == "#" and commonest_length(sample)[0] == len(names) - 1:
        del names[0]  # NumPy writes its header as a comment.
    elif _lacks_row_names(rows[first], sample):
        log.info("The header is one name short, as R writes it, so the first column is row names.")
        names.insert(0, ROW_NAMES)
    length, share = commonest_length(sample)
    is_misfit = 1 < length < len(names) or all(filled_width(row) > len(names) for row in sample)
    if is_misfit and share == 1 and len(sample) > 2:
        raise ValueError(
            f"{path}, row {first + 1}: the header has {len(names)} names, but the rows below it "
            f"have {length} cells."
        )
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"{path}, row {first + 1}: {count} columns are named {quoted(name)}. Rename them, or "
            "pass --header-rows 2 if the next row completes them, or --no-header if this is data."
        )
    return Layout(tuple(names), first + header_rows)


def _names(header: list[Row]) -> list[str]:
    """The first row names the columns. Further rows complete the names that it lacks or repeats."""
    counts = Counter(header[0])
    names: list[str] = []
    for parts in list(zip_longest(*header, fillvalue=""))[: max(map(filled_width, header))]:
        is_whole = parts[0].strip() and counts[parts[0]] == 1
        name = parts[0] if is_whole else " ".join(dict.fromkeys(parts))
        names.append(name.strip() or f"unnamed {len(names) + 1}")
    return names


def is_comment(row: Row, width: int) -> bool:
    """Whether a row that does not fit the table starts with a #, and is no record such as #1003."""
    if len(row) == width or not (row and row[0].startswith("#")):
        return False
    return row[0].strip() == "#" or not (re.match(r"#\s*\d", row[0]) or any(map(is_number, row)))


def is_note(row: Row) -> bool:
    """Whether a row is one cell of prose. If it has the others too, it may be a record's first."""
    is_prose = filled_width(row) == 1 and (len(row) == 1 or re.search(r"\S[ :]", row[0].rstrip()))
    return bool(is_prose) and not is_number(row[0].lstrip("#"))


def filled_width(row: Sequence[str]) -> int:
    """Count a row's cells up to the last one that holds anything."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def commonest_length(rows: Sequence[Row]) -> tuple[int, float]:
    """Return how many cells most of the filled rows have, and the share of those rows."""
    lengths = Counter(len(row) for row in rows if filled_width(row) and row[0][:2] != "# ")
    length, count = max(lengths.items(), key=lambda item: item[::-1], default=(0, 0))
    return length, count / max(1, lengths.total())


def named_header(rows: list[Row], expected: Expected) -> int | None:
    """Return the position of the first row that names an expected column, if it is near the top."""
    wanted = {name_key(name) for name in expected.names}
    usual = _usual_width(rows)
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        # A title may consist of a column's name.
        if not wanted.isdisjoint(map(name_key, row)) and filled_width(row) >= min(2, usual):
            return number if number <= _first_full_row(rows) + 2 else None
    return None


def _usual_width(rows: list[Row]) -> int:
    widths = sorted(filter(None, map(filled_width, rows)))
    return widths[len(widths) // 2] if widths else 0


def _first_full_row(rows: list[Row]) -> int:
    usual = _usual_width(rows)
    full = (
        number
        for number, row in enumerate(rows)
        if len(row) >= usual and 2 * sum(bool(cell.strip()) for cell in row) > usual
    )
    return next(full, next(n for n, row in enumerate(rows) if filled_width(row)))


def _lacks_row_names(header: Row, below: list[Row]) -> bool:
    """Whether the rows have one cell more than the header, and start with names that differ."""
    length, _ = commonest_length(below)
    rows = [row for row in below if len(row) == length]
    return (
        0 < filled_width(header) == len(header) == length - 1
        and any(row[-1].strip() for row in rows)
        and len({row[0] for row in rows}) == len(rows)
        and not all(map(is_number, header))
        # R names rows by words or by whole numbers, and a repeated row 7 by 7.1.
        and 2 * sum(is_number(row[0]) and not row[0].isdigit() for row in rows) < len(rows)
    )


def _without_header(path: Path, rows: list[Row], expected: Expected) -> Layout:
    """Name the columns 1, 2, 3, …. A first row with gaps, or one that is cut short, is no title."""
    length, _ = commonest_length(rows)
    first = 0
    while first < len(rows) - 1 and _is_title(rows[first], length):
        if filled_width(rows[first]) and not rows[first][0].startswith("#"):
            log.warning(f"{path}, row {first + 1}: skipped {quoted(rows[first][0])} as a title.")
        first += 1
    if length not in expected.widths:  # Every line may end in a separator.
        length = max((filled_width(row) for row in rows if len(row) == length), default=1)
    return Layout(tuple(str(n + 1) for n in range(length)), first)


def _is_title(row: Row, length: int) -> bool:
    cells = [cell for cell in row if cell.strip()]
    if not cells or row[0].startswith("#"):
        return is_comment(row, length) if cells else len(row) != length
    is_one_cell = is_note(row) and length > min(2, len(row))
    is_odd = is_one_cell or abs(len(row) - length) > 1
    return is_odd and 2 * sum(map(is_number, cells)) < len(cells)
