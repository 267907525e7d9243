"""The training file's columns in a few words, and their values sorted into a few levels."""

import math
from collections.abc import Iterator
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from typing import Any

import numpy as np
from numpy.typing import NDArray

from svm_cli.messages import counted
from svm_cli.reading.dataset import Dataset
from svm_cli.reading.rules import Column
from svm_cli.reporting.numbers import written
from svm_cli.reporting.privacy import LEAST_ROWS, names_people, printable_values

Levels = dict[str, NDArray[np.bool_]]
_MOST_CATEGORIES, _FEW_NUMBERS = 5, 3
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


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
        if n_missing == len(cells) or column.part or names_people(column.name):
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
        if len(distinct) < 2 or names_people(column.name):
            return {}
        if column.part == "weekday":
            return {"Monday to Friday": cells < 5, "weekends": cells >= 5}
        if column.part == "hour":
            return {f"{h}–{h + 6} h": 24 * cells // 6 == h // 6 for h in range(0, 24, 6)}
        if column.part == "month":
            return {f"quarter {q + 1}": 4 * cells // 365.25 == q for q in range(4)}
        if len(distinct) <= _FEW_NUMBERS and counts.min() >= LEAST_ROWS and column.kind == "number":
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
            yield ColumnCells(column, block, printable_values(column, block, dataset))
