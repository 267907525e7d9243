"""A column's rule. Training decides it, the model keeps it, and all later reading applies it."""

import re
import unicodedata
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import Literal

import numpy as np
import pandas as pd
from scipy.stats import chi2, entropy
from svm_kernels.arrays import Floats, Indices

from svm_cli.options import Notation
from svm_cli.reading.cells import MISSING, category_key
from svm_cli.reading.dates import date_notation, days_in
from svm_cli.reading.table import Cells, Table

DatePart = Literal["weekday", "hour", "month"]
# For each part of a date, the days from the start of a cycle to 1970, and the days in a cycle.
CYCLES: dict[DatePart, tuple[float, float]] = {
    "weekday": (3.0, 7.0),
    "hour": (0.0, 1.0),
    "month": (1.5, 365.2425),  # Leap years move New Year's Day by less than this shift.
}
OTHER = "(any other)"
_RARE = 5  # A spelling in fewer rows than this is a slip.
_CHANCE, _MOST_WITNESSES, _MOST_WITNESS_VALUES = 1e-3, 50, 50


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
        kept = {"", *order}
        others = {text: value for text, value in usual.items() if text != value and value in kept}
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
            notation = replace(notation, decimal=min(table.fraction_marks))
        cells = table.judged(cells, notation)
        return replace(cells, notation=date_notation(cells)) if self.kind == "date" else cells

    def measurements(self, cells: Cells) -> Floats:
        """Return the feature for numbers or dates that are under this rule."""
        if self.kind == "number":
            return cells.numbers()
        return self.part_of(cells.each(lambda text: days_in(cells, text), float))

    def part_of(self, days: Floats) -> Floats:
        return (days + CYCLES[self.part][0]) % CYCLES[self.part][1] if self.part else days

    def positions(self, texts: Sequence[str], decimal: str | None = ".") -> list[int]:
        """Return each text's position among the categories, or −1.

        A spelling that training never saw counts if it is a variant of just one category.
        """
        position = {value: at for at, value in enumerate(self.categories)}
        usual = {value: value for value in self.categories} | self.spellings
        known = {_tidied(text): position.get(value, -1) for text, value in usual.items()}
        by_key: dict[str, int] = {}
        for value, at in position.items():
            if (key := category_key(value, self.notation.decimal)) or not value:
                by_key[key] = -1 if key in by_key else at
        return [known.get(_tidied(t), by_key.get(category_key(t, decimal), -1)) for t in texts]

    def codes(self, cells: Cells) -> Indices:
        """Return each row's position among the categories, or −1."""
        return np.array(self.positions(cells.texts[1], cells.notation.decimal))[cells.texts[0]]

    def known_spellings(self) -> list[list[str]]:
        """List the likely spellings of each category, for programs that can only look them up."""
        seen = {*self.categories, *self.spellings, *MISSING, *self.notation.missing}
        cases = (str, str.strip, str.lower, str.upper, str.title, str.capitalize, category_key)
        texts = np.array(sorted({case(text) for text in seen for case in cases}), object)
        cells = Cells(Path(), self.name, texts, np.arange(len(texts))).written_in(self.notation)
        codes = np.array(self.positions(cells.values.tolist()))
        return [texts[codes == at].tolist() for at in range(len(self.categories))]

    def variants(self) -> list[list[str]]:
        """List the categories that have several spellings, each with its usual one first."""
        groups: dict[str, dict[str, None]] = {}
        for text, value in self.spellings.items():
            groups.setdefault(value, {value: None})[_tidied(text)] = None
        return [list(group) for value, group in groups.items() if value and len(group) > 1]


def _tidied(text: str) -> str:
    """Remove the differences that nobody can see."""
    return " ".join(unicodedata.normalize("NFC", text).split())


def usual_spellings(
    cells: Cells, witnesses: Sequence[Cells] | None, least_effect: float = 0.0
) -> dict[str, str]:
    """Map each text to the commonest spelling of its value, or to "" if it is a gap.

    Spellings with one `category_key` are one value, unless the witnesses tell their rows apart.
    Without witnesses, every spelling is a value.
    """
    tidy = {str(text): _tidied(text) for text in cells.texts[1]}
    if witnesses is None or cells.is_nominal:
        return tidy
    rows = pd.Series(cells.rows).groupby(cells.each(tidy.get), sort=False).indices
    witnesses = [each for each in witnesses[:_MOST_WITNESSES] if each is not cells]
    values = {"": [""]}
    usual = {"NA": "NA"} if _are_abbreviations([s for s in rows if category_key(s)]) else {}
    for spelling in sorted(rows.keys() - usual.keys(), key=lambda s: (-len(rows[s]), rows[s][0])):
        rivals = values.setdefault(category_key(spelling, cells.notation.decimal), [])
        differs = partial(are_told_apart, witnesses, least_effect, rows[spelling])
        alike = (each for each in rivals if each == spelling or not differs(rows.get(each, [])))
        usual[spelling] = next(alike, spelling)
        if usual[spelling] not in rivals:
            rivals.append(spelling)
    return {text: usual[spelling] for text, spelling in tidy.items()}


def _are_abbreviations(texts: Sequence[str]) -> bool:
    """Whether NA would be one more of these, as it is beside EU and APAC, or ZA and BW."""
    has_two_letters = any(len(text) == 2 and text not in ("NO", "OK") for text in texts)
    return has_two_letters and all(re.fullmatch("[A-Z]{2,5}", text) for text in texts)


def are_told_apart(
    witnesses: Sequence[Cells], least_effect: float, some: Indices, others: Indices
) -> bool:
    """Whether a G-test tells two sets of rows apart by one of these columns.

    That column must also account for the share `least_effect` of the doubt about a row's set.
    """
    rows, sides = np.concatenate([some, others]), np.repeat([0, 1], [len(some), len(others)])
    witnesses = witnesses[:_MOST_WITNESSES] if min(len(some), len(others)) >= _RARE else []
    for cells in witnesses:
        bins = _bins(cells, rows)
        bins, side = bins[bins >= 0], sides[bins >= 0]  # Gaps tend to come together.
        if bins.any():
            doubt = entropy(np.bincount(side))
            gain = doubt + entropy(np.bincount(bins)) - entropy(np.bincount(2 * bins + side))
            chance = chi2.sf(2 * len(bins) * gain, bins.max())
            if chance < _CHANCE / len(witnesses) and gain >= least_effect * doubt:
                return True
    return False


def _bins(cells: Cells, rows: Indices) -> Indices:
    """Number rows by their value or its size, with −1 for a gap. An id gives a single bin."""
    values = cells.numbers_among()
    if np.isnan(values).mean() > 0.5:
        is_id = len(cells.texts[1]) > min(_MOST_WITNESS_VALUES, len(values) / 2)
        values = cells.each(lambda text: category_key(text) or None)[rows]
    else:
        is_id = bool((np.diff(values) > 0).all() and (values % 1 == 0).all())
        values, n_bins = values[rows], min(8, max(2, len(rows) // 10))
        if len(np.unique(values)) > 2 * n_bins:
            values = np.ceil(pd.Series(values).rank(pct=True).to_numpy() * n_bins)
    return np.zeros_like(rows) if is_id else pd.factorize(values)[0]
