"""A column's rule. Training decides it, the model keeps it, and all later reading applies it."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal

import numpy as np
from svm_kernels.arrays import Floats

from svm_cli.options import Notation
from svm_cli.reading.cells import MISSING, category_key
from svm_cli.reading.dates import date_notation
from svm_cli.reading.spellings import tidied
from svm_cli.reading.table import Cells, Table

DatePart = Literal["weekday", "hour", "month"]
# For each part of a date, the days from the start of a cycle to 1970, and the days in a cycle.
CYCLES: dict[DatePart, tuple[float, float]] = {
    "weekday": (3.0, 7.0),
    "hour": (0.0, 1.0),
    "month": (1.5, 365.2425),  # Leap years move New Year's Day by less than this shift.
}
OTHER = "(any other)"


@dataclass(frozen=True)
class Column:
    """A column that the model uses. The category "" stands for a missing value.

    `spellings` maps training's other spellings of a category to the one in `categories`.
    `rare_share` of the training rows had a category of their own, which is not kept, and
    `filled_share` had no gap. With a `part`, the feature is the date's place in that cycle.
    """

    name: str
    kind: Literal["number", "date", "category", "text"]
    notation: Notation = field(default_factory=Notation)
    categories: tuple[str, ...] = ()
    spellings: dict[str, str] = field(default_factory=dict)
    words: tuple[str, ...] = ()
    rare_share: float = 0.0
    part: DatePart | None = None
    filled_share: float = 0.0

    @classmethod
    def of_categories(cls, cells: Cells, usual: dict[str, str], order: Sequence[str]) -> "Column":
        """Return the rule for these usual spellings, with the categories in this order."""
        others = {text: value for text, value in usual.items() if text != value}
        notation = replace(cells.notation, decimal=cells.notation.decimal or ".")
        return cls(cells.name, "category", notation, tuple(order), others)

    @property
    def title(self) -> str:
        """The name, which the parts of a date share, with the part."""
        return f"{self.name} ({self.part})" if self.part else self.name

    @property
    def fallback(self) -> int:
        """The position that an unknown category gets: that of `OTHER` if there is one, or −1."""
        return len(self.categories) - 1 if self.categories[-1:] == (OTHER,) else -1

    def part_of(self, days: Floats) -> Floats:
        """Return the feature for these dates."""
        return (days + CYCLES[self.part][0]) % CYCLES[self.part][1] if self.part else days

    @property
    def is_measured(self) -> bool:
        """Whether the column is one feature, which is filled and standardised."""
        return self.kind in ("number", "date")

    @property
    def is_settled(self) -> bool:
        """Whether training left a whole rule. Imported models and those of old files have none."""
        return self.notation.decimal is not None

    def cells_in(self, table: Table, flags: Notation) -> Cells:
        """Return this column of a table, under its rule wherever no flag says otherwise."""
        cells, notation = table[self.name], self.notation.overruled_by(flags)
        if self.is_settled:
            return cells.written_in(notation)
        if notation.decimal is None and len(table.fraction_marks) == 1:
            notation = replace(notation, decimal=table.fraction_marks[0])
        cells = table.judged(cells, notation)
        return replace(cells, notation=date_notation(cells)) if self.kind == "date" else cells

    def positions(self, texts: Sequence[str], decimal: str | None = ".") -> list[int]:
        """Return each text's position among the categories, or −1.

        A spelling that training never saw counts if it is a variant of just one category.
        """
        position = {value: at for at, value in enumerate(self.categories)}
        usual = {value: value for value in self.categories} | self.spellings
        known = {tidied(text): position.get(value, -1) for text, value in usual.items()}
        by_key: dict[str, int] = {}
        for value, at in position.items():
            if (key := category_key(value, self.notation.decimal)) or not value:
                by_key[key] = -1 if key in by_key else at
        return [known.get(tidied(t), by_key.get(category_key(t, decimal), -1)) for t in texts]

    def known_spellings(self) -> list[list[str]]:
        """List the likely spellings of each category, for programs that can only look them up."""
        seen = {*self.categories, *self.spellings, *MISSING}
        cases = (str, str.strip, str.lower, str.upper, str.title, str.capitalize, category_key)
        texts = sorted({case(text) for text in (*seen, *self.notation.missing) for case in cases})
        cells = Cells(Path(), self.name, np.array(texts, object), np.arange(len(texts)))
        positions = self.positions(cells.written_in(self.notation).values.tolist())
        groups: list[list[str]] = [[] for _ in self.categories]
        for text, at in zip(texts, positions, strict=True):
            if at >= 0:
                groups[at].append(text)
        return groups
