"""Find out from a file's first lines what it is: its format, its separator and its header."""

import csv
import gzip
import re
import zlib
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from functools import partial
from itertools import islice
from pathlib import Path
from typing import IO

from svm_cli.messages import quoted
from svm_cli.reading.cells import folded

MAX_LINES = 20_000_000
MAX_COLUMNS = 100_000
MAX_CELLS = 500_000_000
MAX_LINE_LENGTH = 2**24
_SEPARATORS = "\t;,|"
_SAMPLE_LINES, _SAMPLE_CHARACTERS = 1000, 2**18
_LIBSVM_ROW = re.compile(r"\s*[-+.\d][-+.,\deE]*\s+\w+:[^\s,;]+(\s|$)")


@dataclass(frozen=True)
class Layout:
    """`n_above` rows precede the data, the header among them. `sample` is the first data rows."""

    separator: str
    names: tuple[str, ...]
    n_above: int
    sample: Sequence[Sequence[str]]


@contextmanager
def _open_text(path: Path) -> Iterator[IO[str]]:
    if path.exists() and not path.is_file():
        raise ValueError(f"{path} is not a regular file. Save the data to a file first.")
    opener = gzip.open if path.suffix.lower() == ".gz" else open
    try:
        with opener(path, "rt", encoding="utf-8-sig") as file:
            yield file
    except UnicodeDecodeError:
        raise ValueError(f'{path} is not UTF-8 text. Save it as "CSV UTF-8".') from None
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise ValueError(f"{path} is not a whole gzip file: {error}.") from None


@contextmanager
def open_lines(path: Path) -> Iterator[Iterator[str]]:
    """Yield the lines of a UTF-8 file, which is unzipped if its name ends in .gz."""
    with _open_text(path) as file:
        yield _checked(path, iter(partial(file.readline, MAX_LINE_LENGTH), ""))


def count_lines(path: Path, n_columns: int = 1) -> int:
    """Count a file's lines, which is far quicker than parsing them, and refuse too many."""
    n_lines = 0
    with _open_text(path) as file:
        while block := file.read(2**20):
            n_lines += block.count("\n")
            if n_lines > MAX_LINES:
                raise ValueError(f"{path} is above the limit of {MAX_LINES:,} lines.")
            if n_lines * n_columns > MAX_CELLS:
                raise ValueError(f"{path} is above the limit of {MAX_CELLS:,} cells.")
    return n_lines


def _checked(path: Path, lines: Iterator[str]) -> Iterator[str]:
    for number, line in enumerate(lines, 1):
        if len(line) == MAX_LINE_LENGTH:
            raise ValueError(f"{path}, row {number}: longer than {MAX_LINE_LENGTH:,} characters.")
        if "\0" in line:
            raise ValueError(f'{path}, row {number}: a NUL byte. Save the file as "CSV UTF-8".')
        yield line


def is_libsvm_data(path: Path, if_only_labels: bool = False) -> bool:
    """Whether the first line with more than a label is `label index:value …`."""
    if path.name.lower().removesuffix(".gz").endswith((".csv", ".tsv")):
        return False
    rows = [line.partition("#")[0] for line in _first_lines(path)]
    longer = (row for row in rows if not re.fullmatch(r"[-+.\deE]*", row.strip()))
    first = next(longer, None)
    return if_only_labels if first is None else bool(_LIBSVM_ROW.match(first))


def _first_lines(path: Path) -> list[str]:
    sample: list[str] = []
    size = 0
    with open_lines(path) as lines:
        for line in islice(lines, _SAMPLE_LINES):
            sample.append(line)
            size += len(line)
            if size > _SAMPLE_CHARACTERS and len(sample) > 5:
                break
    return sample


def find_layout(path: Path, expected: Collection[str], has_header: bool = True) -> Layout:
    """Find the separator and the header, which is the first row to name an `expected` column."""
    lines = _first_lines(path)
    splits = {separator: _split(lines, separator) for separator in _SEPARATORS}
    wanted = {folded(name) for name in expected} if has_header else set()
    separator = max(splits, key=lambda each: _separator_score(splits[each], wanted))
    rows = splits[separator]
    if not any(map(filled_width, rows)):
        raise ValueError(f"{path} holds no rows.")
    first = _named_header(rows, wanted)
    if first is None:
        first = _first_full_row(rows)
    width = filled_width(rows[first]) if has_header else max(map(filled_width, rows[first:]))
    if width > MAX_COLUMNS:
        raise ValueError(f"{path} has {width:,} columns, above the limit of {MAX_COLUMNS:,}.")
    if not has_header:
        return Layout(separator, tuple(str(n + 1) for n in range(width)), first, rows[first:])

    names = [name.strip() or f"unnamed {n}" for n, name in enumerate(rows[first][:width], 1)]
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(
            f"{path}, row {first + 1}: {count} columns are named {quoted(name)}. Rename them, or "
            "pass --no-header if this row is data."
        )
    return Layout(separator, tuple(names), first + 1, rows[first + 1 :])


def filled_width(row: Sequence[str]) -> int:
    """Count a row's cells up to the last one that holds anything."""
    width = len(row)
    while width and not row[width - 1].strip():
        width -= 1
    return width


def _split(lines: list[str], separator: str) -> list[list[str]]:
    csv.field_size_limit(MAX_LINE_LENGTH)
    try:
        return list(csv.reader(lines, delimiter=separator, skipinitialspace=True))
    except csv.Error:
        return []


def _separator_score(rows: list[list[str]], wanted: set[str]) -> tuple[bool, float]:
    """The right separator uncovers the expected names, and gives most rows the same width."""
    widths = Counter(len(row) for row in rows if filled_width(row))
    shares = [count / widths.total() for width, count in widths.items() if width > 1]
    return _named_header(rows, wanted) is not None, max(shares, default=0.0)


def _usual_width(rows: list[list[str]]) -> int:
    widths = sorted(filter(None, map(filled_width, rows)))
    return widths[len(widths) // 2] if widths else 0


def _named_header(rows: list[list[str]], wanted: set[str]) -> int | None:
    least = min(2, _usual_width(rows))  # A title may consist of a column's name.
    for number, row in enumerate(rows[:100]):
        if filled_width(row) >= least and not wanted.isdisjoint(map(folded, row)):
            return number if number <= _first_full_row(rows) + 2 else None
    return None


def _first_full_row(rows: list[list[str]]) -> int:
    usual = _usual_width(rows)
    full = (
        number
        for number, row in enumerate(rows)
        if len(row) >= usual and 2 * sum(bool(cell.strip()) for cell in row) > usual
    )
    return next(full, next(n for n, row in enumerate(rows) if filled_width(row)))
