"""A table's cells, the notation in which each column is written, and the limits on its size."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property, reduce
from pathlib import Path
from statistics import multimode
from typing import Any

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import listed, quoted
from svm_cli.options import DecimalMark, Notation
from svm_cli.reading.cells import (
    folded,
    gap_numbers,
    is_ambiguous,
    is_number,
    name_key,
    number_in,
    shown_marks,
    spelt,
)

MAX_LINES, MAX_COLUMNS, MAX_CELLS, MAX_MAGNITUDE = 20_000_000, 100_000, 500_000_000, 1e100


def check_size(path: Path, n_lines: int, n_columns: int) -> None:
    """Refuse a table that is beyond a limit."""
    if n_columns > MAX_COLUMNS:
        raise ValueError(f"{path} has {n_columns:,} columns, above the limit of {MAX_COLUMNS:,}.")
    if n_lines > MAX_LINES:
        raise ValueError(f"{path} is above the limit of {MAX_LINES:,} lines.")
    if n_lines * n_columns > MAX_CELLS:
        raise ValueError(f"{path} is above the limit of {MAX_CELLS:,} cells.")


def refuse_repeats(where: Path | str, names: Sequence[str], advice: str = "") -> None:
    name, count = Counter(names).most_common(1)[0]
    if count > 1:
        raise ValueError(f"{where}: {count} columns are named {quoted(name)}. Rename them{advice}.")


def as_texts(values: Any) -> np.ndarray:
    """Spell an array or a series of any type, with one string object for each distinct text."""
    codes, distinct = pd.factorize(values)
    texts = np.array([*map(spelt, distinct), ""], object)  # A gap has the code −1.
    return np.asarray(texts[codes])


@dataclass(frozen=True)
class Cells:
    """One column: floats where the file leaves no doubt about any cell, and otherwise strings.

    `rows` numbers the rows as a spreadsheet would. `mark` is the decimal mark that the column
    proves, and `is_nominal` says that the file declares it to be categories.
    """

    path: Path
    name: str
    values: np.ndarray
    rows: Indices
    mark: DecimalMark | None = None
    is_nominal: bool = False
    notation: Notation = field(default_factory=Notation)

    @property
    def where(self) -> str:
        return f"{self.path}, column {quoted(self.name)}"

    @property
    def is_text(self) -> bool:
        return bool(self.values.dtype == object)

    @cached_property
    def texts(self) -> tuple[Indices, list[str]]:
        """Each row's position among the distinct texts, and those, in order of appearance."""
        codes, distinct = pd.factorize(self.values, use_na_sentinel=False)
        return codes, list(distinct if self.is_text else map(spelt, distinct.tolist()))

    @property
    def fraction_marks(self) -> set[DecimalMark]:
        """The marks that stand before a fraction in the first cells."""
        shown = shown_marks(self.texts[1] if self.is_text else [])
        return {mark for mark, text in shown if mark in text}

    def each(self, read: Callable[[str], Any], dtype: type = object) -> np.ndarray:
        """Return what `read` makes of each row. It sees each distinct text once."""
        codes, texts = self.texts
        return np.array(list(map(read, texts)), dtype)[codes]

    def mapped(self, change: Callable[[str], str]) -> "Cells":
        return replace(self, values=self.each(change))

    def error(self, text: str, problem: str) -> ValueError:
        """Return the error for the first cell that holds this text."""
        position = int(self.each(lambda other: other == text).argmax())
        return self.error_at(position, f"{quoted(text.strip())} {problem}")

    def error_at(self, position: int, problem: str) -> ValueError:
        row = self.rows[position]
        return ValueError(f"{self.path}, row {row}, column {quoted(self.name)}: {problem}")

    def stray_word(self, text: str, noun: str, advice: str = "") -> ValueError:
        """Return the error for a cell that is not what the column holds."""
        advice = f"Correct it, or pass --missing {quoted(text.strip())}{advice}."
        if text == self.values[0]:
            advice += " If this row is a second header, pass --header-rows 2."
        return self.error(text, f"is not {noun}. {advice}")

    def written_in(self, notation: Notation) -> "Cells":
        """Return the column under this notation, with its gaps empty however they are spelt."""
        cells = self if notation == self.notation else replace(self, notation=notation)
        if not (words := set(map(folded, notation.missing))):
            return cells
        is_gap = np.isin(cells.numbers_among(), gap_numbers(notation))
        is_gap |= self.is_text and cells.each(lambda text: folded(text) in words, bool)
        return replace(cells, values=np.where(is_gap, "" if self.is_text else np.nan, self.values))

    @cached_property
    def parsed(self) -> list[float | None]:
        """The number in each distinct text: NaN for a gap, and None for a word."""
        return [number_in(text, self.notation.decimal or ".") for text in self.texts[1]]

    def numbers_among(self) -> Floats:
        """Return each cell's number, with NaN for whatever is none."""
        return np.array(self.parsed, float)[self.texts[0]] if self.is_text else self.values

    def numbers(self, advice: str = "") -> Floats:
        """Return the column as numbers, with NaN for the missing; refuse any other cell."""
        mark, other = ",." if self.notation.decimal == "," else ".,"
        flag = f"If the file has {other!r} throughout, pass --decimal {other}"
        if self.mark == other:
            raise ValueError(f"{self.where}: its decimal mark should be {mark!r}. {flag}")
        for text, value in zip(self.texts[1], self.parsed, strict=True) if self.is_text else ():
            if value is None and not is_number(text):
                raise self.stray_word(text, "a number", advice)
            if value is None:
                raise self.error(text, f"is not a number with the decimal mark {mark!r}. {flag}")
            if self.notation.decimal is None and is_ambiguous(text):
                problem = "could hold a decimal mark or a thousands separator."
                raise self.error(text, f"{problem} Pass --decimal . or --decimal ,")
        values = self.numbers_among()
        for at in np.flatnonzero(np.abs(values) > MAX_MAGNITUDE).tolist():
            raise self.error_at(at, f"{values[at]:g} is beyond the limit of ±{MAX_MAGNITUDE:g}.")
        return values


class Table:
    """The columns of a file, by name. `separator` is empty unless it is a text file."""

    def __init__(self, columns: Sequence[Cells], has_header: bool = True, separator: str = ""):
        self.columns = {cells.name: cells for cells in columns}
        self.path, self.rows = columns[0].path, columns[0].rows
        self.has_header, self.separator = has_header, separator
        self._proven = {cells.mark for cells in columns if cells.mark}
        self._by_key: dict[str, list[Cells]] = {}
        for cells in columns:
            self._by_key.setdefault(name_key(cells.name), []).append(cells)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def __getitem__(self, name: str) -> Cells:
        if name not in self.columns and len(self._by_key.get(name_key(name), [])) != 1:
            raise ValueError(f"{self.path} has no column {quoted(name)}. {self.describe_header()}")
        return self.columns.get(name) or self._by_key[name_key(name)][0]

    def mapped(self, change: Callable[[Cells], Cells]) -> "Table":
        return Table(list(map(change, self.columns.values())), self.has_header, self.separator)

    def take(self, kept: np.ndarray | slice) -> "Table":
        """Return the table of these rows."""
        if np.array_equal(rows := self.rows[kept], self.rows):
            return self
        return self.mapped(lambda cells: replace(cells, values=cells.values[kept], rows=rows))

    def is_filled(self) -> np.ndarray:
        """Return which rows hold anything."""
        masks = (c.values != "" if c.is_text else pd.notna(c.values) for c in self.columns.values())
        return np.asarray(reduce(np.logical_or, masks))

    def describe_header(self) -> str:
        """List the columns, and say what is odd about them."""
        text = f"Its columns are {listed(list(self.columns), 15)}."
        if len(self.columns) == 1:
            return f"{text} Separate columns by commas, semicolons, tabs, spaces or |."
        if self.has_header and 2 * sum(map(is_number, self.columns)) >= len(self.columns):
            return f"{text} If that row is data, pass --no-header."
        return text

    def judged(self, cells: Cells, given: Notation) -> Cells:
        """Return a column under the decimal mark that it shows; under None if that is ambiguous."""
        texts = cells.texts[1] if cells.is_text else []
        votes = multimode(mark for mark, _ in shown_marks(texts))
        mark = cells.mark or given.decimal or next(iter(votes), None)
        # Measurements lend their mark, though between commas a comma may just as well list.
        if mark is None and len(self._proven) == 1 and self.separator not in self._proven:
            (mark,) = self._proven
        if mark is None:
            ambiguous = next(filter(is_ambiguous, texts), "")
            if not ambiguous:
                mark = "," if self.separator == ";" else "."
            elif "." in ambiguous and self.separator != ";":
                mark = "." if self.separator == "," or "," not in self.fraction_marks else None
        return cells.written_in(replace(given, decimal=mark))

    @cached_property
    def fraction_marks(self) -> set[DecimalMark]:
        """The marks that stand before a fraction anywhere in the table."""
        return self._proven.union(*(cells.fraction_marks for cells in self.columns.values()))
