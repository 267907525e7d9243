"""Read a text file's lines, and split them at whatever separates their cells."""

import csv
import re
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import partial
from itertools import chain, islice, tee
from pathlib import Path
from statistics import mode

from svm_datasets.files import open_text, uncompressed

from svm_cli.options import Dialect
from svm_cli.reading.cells import is_number
from svm_cli.reading.files import records
from svm_cli.reading.files.records import Expected, Row, filled
from svm_cli.reading.table import Table, check_size

MAX_LINE_LENGTH = 2**24
# A file's format and layout are judged by this much of it, but by five lines at the least.
SAMPLE_LINES, _SAMPLE_CHARACTERS, _LEAST_SAMPLE_LINES = 1000, 2**18, 5
_NAME_THE_ENCODING = " Name its encoding, as in --encoding cp1252 or utf-16."
_SINGLE, _TABS, _BLANKS = ("\t", ";", ",", "|"), "runs of tabs", "runs of blanks"
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
# R escapes a quotation mark with a backslash, and other programs double it.
_WORD = re.compile(r'"((?:[^"\\]|\\.|"")*+)"(?!\S)|(\S+)')
_TWO_NUMBERS = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s+[-+]?[\d.,]+(e[-+]?\d+)?(?!\S)", re.I)
_ROWS_TO_COMPARE = 20


def read_lines(path: Path, dialect: Dialect) -> Iterator[str]:
    """Yield the lines of a file, without a byte-order mark."""
    with open_text(path, dialect.encoding, _NAME_THE_ENCODING) as file:
        for n, line in enumerate(iter(partial(file.readline, MAX_LINE_LENGTH), ""), 1):
            if len(line) == MAX_LINE_LENGTH:
                raise ValueError(f"{path}, row {n}: longer than {MAX_LINE_LENGTH:,} characters.")
            if "\0" in line:
                raise ValueError(f"{path}, row {n}: a NUL byte is not text.{_NAME_THE_ENCODING}")
            yield line.removeprefix("\ufeff")


def count_lines(path: Path, dialect: Dialect, n_columns: int = 1) -> int:
    """Count a file's lines, which is far quicker than parsing them, and refuse too many."""
    n_lines = 0
    with open_text(path, dialect.encoding, _NAME_THE_ENCODING) as file:
        while block := file.read(2**20):
            n_lines += block.count("\n")
            check_size(path, n_lines, n_columns)
    return n_lines


def first_lines(path: Path, dialect: Dialect) -> Iterator[str]:
    """Yield the lines by which a file's format and layout are judged."""
    size = 0
    for number, line in enumerate(islice(read_lines(path, dialect), SAMPLE_LINES)):
        yield line
        size += len(line)
        if size > _SAMPLE_CHARACTERS and number >= _LEAST_SAMPLE_LINES:
            return


def read_separated(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read a text file of separated values."""
    sample, is_tsv = list(first_lines(path, dialect)), uncompressed(path).suffix.lower() == ".tsv"
    separator, rows = _find_separator(sample, expected, dialect.has_header, is_tsv)
    names, n_above = records.find_layout(path, rows, expected, dialect.header_rows)
    n_lines, lines = count_lines(path, dialect, len(names)), read_lines(path, dialect)
    list(islice(_split(lines, separator), n_above))  # A title may hold a stray quotation mark.
    strictly = _split(lines, separator, len(names), strict=True)
    below = records.data_records(path, strictly, names, n_above)
    columns = records.gathered(path, names, below, n_lines, expected.as_text)
    return records.without_total(Table(columns, dialect.has_header, separator))


def _find_separator(
    lines: list[str], expected: Expected, has_header: bool, is_tsv: bool
) -> tuple[str, list[Row]]:
    """Return the separator of a file's first lines, and their rows."""

    def split(separator: str, width: int = 0) -> list[Row]:
        with suppress(csv.Error):
            return list(_split(lines, separator, width))
        return []

    score = partial(records.fitness, expected=expected, has_header=has_header)
    splits = {separator: split(separator) for separator in (*_SINGLE, _TABS, _BLANKS)}
    if widths := [line.count("\t") + 1 for line in lines if "\t" in line]:
        splits["\t"] = max(split("\t", mode(widths)), splits["\t"], key=score)
    scores = {separator: score(rows) for separator, rows in splits.items()}
    best = max(_SINGLE, key=scores.__getitem__)
    _, has_columns, share = scores[best]
    if not has_columns:  # One column is CSV, unless it has bare commas or the name says otherwise.
        best = "," if scores[","] == scores[best] and not is_tsv else "\t"

    for runs in (_TABS, _BLANKS):  # Blanks also stand inside cells, so they need more evidence.
        if (
            scores[runs][:2] > scores[best][:2]
            or (scores[runs] > scores[best] and (best in ("\t", _TABS) or share < 0.5))
            or (scores[runs] >= scores[best] and _joins_numbers(splits[best], splits[runs]))
        ):
            best = runs
    return best, splits[best]


def _joins_numbers(rows: list[Row], finer: list[Row]) -> bool:
    """Whether most rows have a cell like "1.5  2.5", and the `finer` cells are mostly numbers."""
    rows, cells = rows[-_ROWS_TO_COMPARE:], list(chain.from_iterable(finer[-_ROWS_TO_COMPARE:]))
    joined = sum(any(_TWO_NUMBERS.match(c) and not is_number(c) for c in row) for row in rows)
    return 2 * joined > len(rows) and 2 * sum(map(is_number, cells)) > len(cells)


def _split(
    lines: Iterable[str], separator: str, width: int = 0, strict: bool = False
) -> Iterator[Row]:
    """Yield each row's cells. The table's `width`, if it is known, settles doubts about tabs.

    >>> list(_split(['1   "a b" 2.5'], "runs of blanks"))
    [['1', 'a b', '2.5']]
    """
    csv.field_size_limit(MAX_LINE_LENGTH)
    if separator == _BLANKS:
        return map(_words, lines)
    if separator == _TABS:
        return (list(map(_unquoted, filled(line.rstrip("\n").split("\t")))) for line in lines)
    if separator == "\t" and width:
        return _tabbed_rows(lines, width, strict)
    lines = (_with_doubled_quotes(line, separator) if '\\"' in line else line for line in lines)
    return csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=strict)


def _with_doubled_quotes(line: str, separator: str) -> str:
    """Take backslashes as escapes if the line is a row only then."""
    doubled = re.sub(r'\\(["\\])', lambda match: '""' if match[1] == '"' else "\\", line)
    for candidate in (line, doubled):
        with suppress(csv.Error):
            next(csv.reader([candidate], delimiter=separator, skipinitialspace=True, strict=True))
            return candidate
    return line


def _words(line: str) -> Row:
    if '"' not in line:
        return line.split()
    return [bare or re.sub(r'[\\"]"', '"', inside) for inside, bare in _WORD.findall(line)]


def _tabbed_rows(lines: Iterable[str], width: int, strict: bool) -> Iterator[Row]:
    """Split at tabs, where a quotation mark is ordinary unless the row needs the quoting."""
    lines = tee(lines)[0]  # A further tee then looks ahead, and consumes nothing.
    for line in lines:
        row = line.removesuffix("\n").split("\t") if line != "\n" else []
        if '"' in line:
            is_open = row[-1].startswith('"') and row[-1].count('"') % 2
            following = next(filter(str.strip, tee(lines)[1]), "") if is_open else ""
            if len(row) == width and (not following or following.count("\t") >= width - 1):
                row = list(map(_unquoted, row))
            else:
                row = next(_split(chain([line], lines), "\t", strict=strict))
        is_aligned = len(row) > width and len(filled(row)) == width  # Some tabs were doubled.
        yield filled(row) if is_aligned else row


def _unquoted(cell: str) -> str:
    match = _QUOTED.fullmatch(cell := cell.lstrip(" "))
    return match[1].replace('""', '"') if match else cell
