"""Find what separates the cells of a table, and split its lines into rows."""

import csv
import re
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import chain
from typing import Literal

from svm_cli.reading.cells import is_number
from svm_cli.reading.files.layout import Expected, Row, commonest_length, named_header
from svm_cli.reading.files.text import MAX_LINE_LENGTH

Separator = Literal["\t", ";", ",", "|", "runs of tabs", "runs of blanks"]
_SINGLE: tuple[Separator, ...] = ("\t", ";", ",", "|")
_QUOTED = re.compile(r'"((?:[^"]|"")*+)"')
# R escapes a quotation mark with a backslash, and other programs double it.
_WORD = re.compile(r'"((?:[^"\\]|\\.|"")*+)"(?!\S)|(\S+)')
_TWO_NUMBERS = re.compile(r"\s*[-+]?[\d.,]+(e[-+]?\d+)?\s+[-+]?[\d.,]+(e[-+]?\d+)?(?!\S)", re.I)
_ROWS_TO_COMPARE = 20


def split_rows(
    lines: Iterable[str], separator: Separator, width: int = 0, strict: bool = False
) -> Iterator[Row]:
    """Yield each row's cells. The table's `width`, if it is known, settles doubts about tabs.

    >>> list(split_rows(['1   "a b" 2.5'], "runs of blanks"))
    [['1', 'a b', '2.5']]
    """
    csv.field_size_limit(MAX_LINE_LENGTH)
    if separator == "runs of blanks":
        return map(_words, lines)
    if separator == "runs of tabs":
        return ([_unquoted(cell) for cell in line.split("\t") if cell.strip()] for line in lines)
    if separator == "\t" and width:
        return _tabbed_rows(iter(lines), width, strict)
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


def find_separator(
    lines: list[str], expected: Expected, has_header: bool, is_tsv: bool
) -> tuple[Separator, list[Row]]:
    """Return the separator of a file's first lines, and their rows.

    The right one uncovers the expected columns, and gives most rows the same number of cells.
    """

    def score(rows: list[Row]) -> tuple[bool, bool, float]:
        length, share = commonest_length(rows)
        if has_header:
            return named_header(rows, expected) is not None, length > 1, share
        return length in expected.widths, length > 1, share

    splits = {separator: _sample(lines, separator) for separator in _SINGLE}
    if n_tabs := Counter(line.count("\t") for line in lines if "\t" in line).most_common(1):
        splits["\t"] = max(_sample(lines, "\t", n_tabs[0][0] + 1), splits["\t"], key=score)
    scores = {separator: score(rows) for separator, rows in splits.items()}
    best = max(scores, key=scores.__getitem__)
    _, has_columns, share = scores[best]
    if not has_columns:  # One column is CSV, unless it has bare commas or the name says otherwise.
        best = "," if scores[","] == scores[best] and not is_tsv else "\t"

    # Blanks also stand inside cells, so they need more evidence than a single character does.
    rivals: tuple[Separator, ...] = ("runs of tabs", "runs of blanks")
    for runs in rivals:
        rows = _sample(lines, runs)
        found = score(rows)
        is_better = found[:2] > scores[best][:2] or (
            found > scores[best] and (best in ("\t", "runs of tabs") or share < 0.5)
        )
        if is_better or (found >= scores[best] and _joins_numbers(splits[best], rows)):
            best, splits[runs], scores[runs] = runs, rows, found
    return best, splits[best]


def _sample(lines: list[str], separator: Separator, width: int = 0) -> list[Row]:
    try:
        return list(split_rows(lines, separator, width))
    except csv.Error:
        return []


def _joins_numbers(rows: list[Row], finer: list[Row]) -> bool:
    """Whether most rows have a cell like "1.5  2.5", and the `finer` cells are mostly numbers."""
    rows, cells = rows[-_ROWS_TO_COMPARE:], list(chain.from_iterable(finer[-_ROWS_TO_COMPARE:]))
    joined = sum(any(_TWO_NUMBERS.match(c) and not is_number(c) for c in row) for row in rows)
    return 2 * joined > len(rows) and 2 * sum(map(is_number, cells)) > len(cells)


def _words(line: str) -> Row:
    if '"' not in line:
        return line.split()
    return [bare or re.sub(r'[\\"]"', '"', inside) for inside, bare in _WORD.findall(line)]


def _unquoted(cell: str) -> str:
    cell = cell.lstrip(" ").removesuffix("\n")
    match = _QUOTED.fullmatch(cell)
    return match[1].replace('""', '"') if match else cell


def _tabbed_rows(lines: Iterator[str], width: int, strict: bool) -> Iterator[Row]:
    """Split at tabs, where a quotation mark is ordinary unless the row needs the quoting."""
    ahead: list[str] = []

    def rest() -> Iterator[str]:
        while line := ahead.pop(0) if ahead else next(lines, ""):
            yield line

    def is_followed_by_a_row() -> bool:
        while not (ahead and ahead[-1].strip()) and (line := next(lines, "")):
            ahead.append(line)
        return not (ahead and ahead[-1].strip()) or ahead[-1].count("\t") >= width - 1

    for line in rest():
        row = line.removesuffix("\n").split("\t") if line != "\n" else []
        if '"' in line:
            is_open = row[-1].startswith('"') and row[-1].count('"') % 2
            if len(row) == width and (not is_open or is_followed_by_a_row()):
                row = [_unquoted(cell) for cell in row]
            else:
                row = next(split_rows(chain([line], rest()), "\t", strict=strict))
        if len(row) > width and len(filled := [cell for cell in row if cell.strip()]) == width:
            row = filled  # A tab was doubled.
        yield row
