"""Find a table's header among its first rows, however those were split into cells."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import dataclass
from pathlib import Path

from svm_cli.messages import log, quoted
from svm_cli.reading.cells import folded, is_number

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
    """`n_above` rows precede the data, the header among them. `sample` is the first data rows."""

    names: tuple[str, ...]
    n_above: int
    sample: Sequence[Row]


def find_layout(path: Path, rows: list[Row], expected: Expected, has_header: bool) -> Layout:
    """Find the header, which is the first row to name an expected column, or the first full one."""
    if not any(map(filled_width, rows)):
        raise ValueError(f"{path} holds no rows.")
    if not has_header:
        return _without_header(path, rows, expected)
    first = named_header(rows, expected)
    if first is None:
        first = _first_full_row(rows)
        if first and _lacks_row_names(rows[first - 1], rows[first:]):
            first -= 1
    header, sample = rows[first][: filled_width(rows[first])], rows[first + 1 :]
    names = [name.strip() or f"unnamed {n}" for n, name in enumerate(header, 1)]
    if _lacks_row_names(rows[first], sample):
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
            "pass --no-header if this row is data."
        )
    return Layout(tuple(names), first + 1, sample)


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
    wanted = {folded(name) for name in expected.names}
    usual = _usual_width(rows)
    for number, row in enumerate(rows[:_MOST_TITLE_ROWS]):
        # A title may consist of a column's name.
        if not wanted.isdisjoint(map(folded, row)) and filled_width(row) >= min(2, usual):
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
    return Layout(tuple(str(n + 1) for n in range(length)), first, rows[first:])


def _is_title(row: Row, length: int) -> bool:
    cells = [cell for cell in row if cell.strip()]
    if not cells or (row[0].startswith("#") and len(row) != length):
        return True
    is_one_cell = filled_width(row) == 1 < length - 1
    is_odd = is_one_cell or not (length - 1 <= len(row) <= length + 1) or len(row) == 1 < length
    return is_odd and 2 * sum(map(is_number, cells)) < len(cells)
