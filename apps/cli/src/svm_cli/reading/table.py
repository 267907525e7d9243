"""A table's columns, with each row's number for the messages."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd
from numpy.typing import NDArray
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import listed, quoted
from svm_cli.reading.cells import folded, is_number, number_in, other_mark

MAX_MAGNITUDE = 1e100


@dataclass(frozen=True)
class Table:
    """Columns of floats where every cell is a plain number or empty, and of strings otherwise.

    `rows` numbers the rows as a spreadsheet would, from the top of the file. `nominal` names
    the columns that the file itself declares to be categories.
    """

    path: Path
    columns: dict[str, NDArray[Any]]
    rows: Indices
    decimal: str = "."
    has_header: bool = True
    nominal: frozenset[str] = frozenset()
    _by_folded_name: dict[str, list[str]] = field(init=False, default_factory=dict)

    def __post_init__(self) -> None:
        for name in self.columns:
            self._by_folded_name.setdefault(folded(name), []).append(name)

    def __contains__(self, name: str) -> bool:
        return folded(name) in self._by_folded_name

    def take(self, kept: NDArray[np.bool_] | Indices) -> "Table":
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

    def describe_header(self) -> str:
        """List the columns, and say what is odd about them."""
        text = f"Its columns are {listed(list(self.columns), 15)}."
        if len(self.columns) == 1:
            return f"{text} Separate columns by commas, semicolons, tabs, spaces or |."
        if self.has_header and 2 * sum(map(is_number, self.columns)) >= len(self.columns):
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
            distinct = as_texts(distinct, self.decimal)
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
                    advice = f" with the decimal mark {self.decimal!r}. Use one mark throughout."
                else:
                    advice = f". Correct it, or pass --missing {quoted(word.strip())}{advice}."
                problem = f"{quoted(word)} is not a number{advice}"
                raise self.error(name, int(np.argmax(codes == code)), problem)
            values = np.array(parsed, np.float64)[codes]
        if (too_large := np.flatnonzero(np.abs(values) > MAX_MAGNITUDE)).size:
            problem = f"{values[too_large[0]]:g} is beyond the limit of ±{MAX_MAGNITUDE:g}."
            raise self.error(name, too_large[0], problem)
        return values


def shared(cells: Sequence[str]) -> NDArray[Any]:
    """Keep one string object for each distinct text."""
    first: dict[str, str] = {}
    return np.array([first.setdefault(cell, cell) for cell in cells], object)


def as_texts(values: Floats, decimal: str) -> NDArray[Any]:
    """Spell numbers as a file would, with nothing for NaN."""
    texts = ("" if np.isnan(value) else repr(value) for value in values.tolist())
    return shared([text.removesuffix(".0").replace(".", decimal) for text in texts])
