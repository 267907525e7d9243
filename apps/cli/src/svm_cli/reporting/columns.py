"""What the report may say of the file's columns: nothing that could point to somebody."""

import math
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import sparse

from svm_cli.messages import counted, quoted
from svm_cli.reading.columns import is_named_like_id, words_of
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.rules import Column
from svm_cli.reporting.facts import written

Levels = dict[str, NDArray[np.bool_]]
_MOST_CATEGORIES, _FEW_NUMBERS = 5, 3
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)
_LEAST_ROWS, _LEAST_GROUPS = 10, 3
_FEW_CATEGORIES = 20  # Of more, a category is shown only if it has as many rows as one of these.
_PERSONAL = {
    *("name", "surname", "username", "email", "mail", "phone", "address", "account", "iban", "ssn"),
    *("patient", "subject", "person", "participant", "user", "customer", "client", "employee"),
}
_ID_LIKE = re.compile(r"@|://|\d{5}|\d{3}[-. ]\d{2,4}[-. ]\d|[^\W\d][-_]?\d\d")
_QUOTED = re.compile(r"""(?<!\w)(['"])(?:\\.|(?!\1).)*\1""")


@dataclass(frozen=True)
class ColumnCells:
    """A column's numbers, or its sparse block. `shown` holds the values that may be printed."""

    column: Column
    cells: Any
    shown: dict[str, int]

    def summary(self) -> tuple[int, str]:
        """Count the gaps, and describe the other cells without the extremes, which are people's."""
        column, cells = self.column, self.cells
        if column.kind == "text":
            lengths = cells.sum(axis=1)
            words = f"{counted(len(column.words), 'word')}, median {np.median(lengths):g} in a row"
            return int(np.count_nonzero(lengths == 0)), words
        if column.kind == "category":
            sizes = dict(zip(column.categories, cells.sum(axis=0).astype(int), strict=True))
            n_missing = sizes.pop("", 0)
            common = sorted(filter(None, self.shown), key=lambda value: -sizes[value])
            parts = [f"{value} ({sizes[value]:,})" for value in common[:_MOST_CATEGORIES]]
            if n_more := sum(size > 0 for size in sizes.values()) - len(parts):
                parts.append(f"{n_more:,} {'more' if parts else 'rare or id-like values'}")
            return n_missing, ", ".join(parts)
        n_missing = int(np.isnan(cells).sum())
        if n_missing == len(cells) or column.part or _names_people(column.name):
            return n_missing, ""
        low, median, high = self._rounded(np.nanquantile(cells, [0.05, 0.5, 0.95]))
        return n_missing, f"mostly {low}" + (f" to {high}, median {median}" if low != high else "")

    def levels(self) -> Levels:
        """Name some sets of rows with like values."""
        column, cells = self.column, self.cells
        if not column.is_measured:
            flags = cells[:, list(self.shown.values())].toarray().T > 0
            return dict(zip((value or "empty" for value in self.shown), flags, strict=True))
        distinct, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        if len(distinct) < 2 or _names_people(column.name):
            return {}
        if column.part == "weekday":
            return {"Monday to Friday": cells < 5, "weekends": cells >= 5}
        if column.part == "hour":
            return {f"{h}–{h + 6} h": 24 * cells // 6 == h // 6 for h in range(0, 24, 6)}
        if column.part == "month":
            return {f"quarter {q + 1}": 4 * cells // 365.25 == q for q in range(4)}
        if (
            len(distinct) <= _FEW_NUMBERS
            and counts.min() >= _LEAST_ROWS
            and column.kind == "number"
        ):
            return {_number(value): cells == value for value in distinct}
        cuts = np.minimum(np.nanquantile(cells, [1 / 3, 2 / 3]), distinct[-2])
        low, high = self._rounded(cuts)
        first, last = ("early", "late") if column.kind == "date" else ("low", "high")
        return {
            f"{first} (up to {low})": cells <= cuts[0],
            "middle": (cells > cuts[0]) & (cells <= cuts[1]),
            f"{last} (over {high})": cells > cuts[1],
        }

    def _rounded(self, values: NDArray[Any]) -> list[str]:
        """Keep as many places as give two digits of the column's spread."""
        if self.column.kind == "date":
            return [f"{_EPOCH + timedelta(days=value):%Y-%m-%d}" for value in values]
        spread = np.ptp(np.nanquantile(self.cells, [0.1, 0.9])) or np.nanstd(self.cells) or 1
        return [_number(round(value, 1 - math.floor(math.log10(spread)))) for value in values]


def _number(value: float) -> str:
    """Group the digits only from five on, so that a year stays a year."""
    return written(value, 12).replace(",", "" if abs(value) < 10_000 else ",")


def column_cells(dataset: Dataset) -> Iterator[ColumnCells]:
    """Yield the columns of a table."""
    features, flags, end = dataset.features, dataset.features.sparse.tocsc(), 0
    measurements, texts = iter(features.dense.T), iter(features.word_counts)
    for column in dataset.schema.columns:
        if column.is_measured:
            yield ColumnCells(column, next(measurements), {})
        else:
            start, end = end, end + len(column.categories)
            block = next(texts) if column.words else flags[:, start:end]
            yield ColumnCells(column, block, _printable_values(column, block, dataset))


def _names_people(column: str) -> bool:
    """Whether a column's name says that its values stand for people or their accounts."""
    return is_named_like_id(column) or not _PERSONAL.isdisjoint(words_of(column)[-1:])


def _printable_values(column: Column, block: Any, dataset: Dataset) -> dict[str, int]:
    """Return the categories or words that are common and no ids, with their places in the block."""
    if column.categories and (_names_people(column.name) or column.name == dataset.schema.group):
        return {}
    n_rows, values = len(dataset.y), column.categories or column.words
    least = n_rows / _FEW_CATEGORIES if len(column.categories) > _FEW_CATEGORIES else 0
    is_common = (block != 0).sum(axis=0) >= max(_LEAST_ROWS, least)
    if dataset.groups is not None:
        members = sparse.csr_array((np.ones(n_rows), (dataset.groups, np.arange(n_rows))))
        is_common &= (members @ block != 0).sum(axis=0) >= _LEAST_GROUPS
    return {values[j]: int(j) for j in np.flatnonzero(is_common) if not _ID_LIKE.search(values[j])}


def without_cells(warnings: Sequence[str], dataset: Dataset) -> list[str]:
    """Blank whatever the warnings quote, except the names of columns and classes."""
    allowed = set(map(quoted, [*dataset.schema.column_names, *dataset.schema.classes]))
    return [_QUOTED.sub(lambda m: m[0] if m[0] in allowed else "'…'", text) for text in warnings]
