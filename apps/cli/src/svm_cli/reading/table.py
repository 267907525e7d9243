"""A table's cells, and the notation in which each column is written."""

from collections import Counter
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import listed, quoted
from svm_cli.options import DecimalMark, Notation
from svm_cli.reading.cells import (
    MARKS,
    folded,
    gap_numbers,
    is_ambiguous,
    is_number,
    name_key,
    number_in,
    shown_marks,
    typed,
)

MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class Cells:
    """One column: floats where the file leaves no doubt about any cell, and otherwise strings.

    `rows` numbers the rows as a spreadsheet would. `mark` is the decimal mark that the column
    proves, and `is_nominal` says that the file declares it to be categories.
    """

    path: Path
    name: str
    values: NDArray[Any]
    rows: Indices
    mark: DecimalMark | None = None
    is_nominal: bool = False
    notation: Notation = field(default_factory=Notation)

    @property
    def where(self) -> str:
        """The file and the column, for a message."""
        return f"{self.path}, column {quoted(self.name)}"

    @property
    def is_text(self) -> bool:
        """Whether the values are strings."""
        return bool(self.values.dtype == object)

    @cached_property
    def texts(self) -> tuple[Indices, list[str]]:
        """Each row's position among the distinct texts, and those, in order of appearance."""
        codes, distinct = pd.factorize(self.values, use_na_sentinel=False)
        return codes, list(distinct if self.is_text else map(typed, distinct.tolist()))

    def error(self, text: str, problem: str) -> ValueError:
        """Return the error for the first cell that holds this text."""
        codes, texts = self.texts
        position = int(np.argmax(codes == texts.index(text)))
        return self.error_at(position, f"{quoted(text.strip())} {problem}")

    def error_at(self, position: int, problem: str) -> ValueError:
        """Return the error for one cell."""
        row = self.rows[position]
        return ValueError(f"{self.path}, row {row}, column {quoted(self.name)}: {problem}")

    def stray_word(self, text: str, noun: str, advice: str = "") -> ValueError:
        """Return the error for a cell that is not what the column holds."""
        advice = f"Correct it, or pass --missing {quoted(text.strip())}{advice}."
        if text == self.values[0]:
            advice += " If this row is a second header, pass --header-rows 2."
        return self.error(text, f"is not {noun}. {advice}")

    def mapped(self, change: Callable[[str], str]) -> "Cells":
        """Return the column with each text changed."""
        codes, texts = self.texts
        return replace(self, values=np.array([change(text) for text in texts], object)[codes])

    def written_in(self, notation: Notation) -> "Cells":
        """Return the column under this notation, with its gaps empty however they are spelt."""
        cells, mark = replace(self, notation=notation), notation.decimal or "."
        if not notation.missing:
            return cells
        words = {folded(word) for word in notation.missing}
        codes = gap_numbers(notation)
        if not self.is_text:
            return replace(cells, values=np.where(np.isin(self.values, codes), np.nan, self.values))
        return cells.mapped(
            lambda t: "" if folded(t) in words or number_in(t, mark) in codes else t
        )

    def numbers_among(self, mark: str) -> Floats:
        """Return each cell's number, with NaN for whatever is none."""
        if not self.is_text:
            return self.values
        codes, texts = self.texts
        return np.array([number_in(text, mark) for text in texts], np.float64)[codes]

    def numbers(self, advice: str = "") -> Floats:
        """Return the column as numbers, with NaN for the missing; refuse any other cell."""
        mark = self.notation.decimal or "."
        other = "," if mark == "." else "."
        use_other = f"If the file has {other!r} throughout, pass --decimal {other}"
        if self.mark == other:
            raise ValueError(f"{self.where}: its decimal mark should be {mark!r}. {use_other}")
        for text in self.texts[1] if self.is_text else ():
            if number_in(text, mark) is None:
                if not is_number(text):
                    raise self.stray_word(text, "a number", advice)
                problem = f"is not a number with the decimal mark {mark!r}. {use_other}"
                raise self.error(text, problem)
            if self.notation.decimal is None and is_ambiguous(text):
                problem = "could hold a decimal mark or a thousands separator."
                raise self.error(text, f"{problem} Pass --decimal . or --decimal ,")
        values = self.numbers_among(mark)
        for position in np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)[:1]:
            problem = f"{values[position]:g} is beyond the limit of ±{MAX_MAGNITUDE:g}."
            raise self.error_at(position, problem)
        return values


class Table:
    """The columns of a file, by name. `separator` is empty unless it is a text file."""

    def __init__(self, columns: Sequence[Cells], has_header: bool = True, separator: str = ""):
        self.columns = {cells.name: cells for cells in columns}
        self.path, self.rows = columns[0].path, columns[0].rows
        self.has_header, self.separator = has_header, separator
        self._by_key: dict[str, list[Cells]] = {}
        for cells in columns:
            self._by_key.setdefault(name_key(cells.name), []).append(cells)

    def __contains__(self, name: str) -> bool:
        return name_key(name) in self._by_key

    def __getitem__(self, name: str) -> Cells:
        if name in self.columns:
            return self.columns[name]
        matches = self._by_key.get(name_key(name), [])
        if len(matches) != 1:
            raise ValueError(f"{self.path} has no column {quoted(name)}. {self.describe_header()}")
        return matches[0]

    def mapped(self, change: Callable[[Cells], Cells]) -> "Table":
        """Return the table with each column changed."""
        return Table(list(map(change, self.columns.values())), self.has_header, self.separator)

    def take(self, kept: NDArray[np.bool_] | Indices | slice) -> "Table":
        """Return the table of these rows."""
        rows = self.rows[kept]
        return self.mapped(lambda cells: replace(cells, values=cells.values[kept], rows=rows))

    def is_filled(self) -> NDArray[np.bool_]:
        """Return which rows hold anything."""
        is_filled = np.zeros(len(self.rows), bool)
        for cells in self.columns.values():
            is_filled |= cells.values != "" if cells.is_text else ~np.isnan(cells.values)
        return is_filled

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
        votes = Counter(mark for mark, _ in shown_marks(texts))
        mark = cells.mark or given.decimal or max(votes, key=votes.__getitem__, default=None)
        if (mark := mark or self._mark_of_measurements) is None:
            ambiguous = next(filter(is_ambiguous, texts), "")
            if not ambiguous:
                mark = "," if self.separator == ";" else "."
            elif "." in ambiguous and self.separator != ";":
                mark = "." if self.separator == "," or "," not in self.fraction_marks else None
        return cells.written_in(replace(given, decimal=mark))

    @cached_property
    def _mark_of_measurements(self) -> DecimalMark | None:
        """The one mark that the columns prove. Between commas, a comma may just as well list."""
        marks = {cells.mark for cells in self.columns.values()} - {None}
        return marks.pop() if len(marks) == 1 and self.separator not in marks else None

    @cached_property
    def fraction_marks(self) -> list[DecimalMark]:
        """The marks that stand before a fraction anywhere in the table."""
        marks = {cells.mark for cells in self.columns.values()}
        for cells in self.columns.values():
            texts = cells.texts[1] if cells.is_text else []
            marks.update(mark for mark, text in shown_marks(texts) if mark in text)
        return [mark for mark in MARKS if mark in marks]
