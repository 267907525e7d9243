"""Decide what each column of a table is, and which ones cannot help a model."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass
from typing import Literal

import numpy as np
from svm_kernels.arrays import Floats

from svm_cli.messages import listed, log, quoted
from svm_cli.options import DateOrder
from svm_cli.reading.cells import category_key, number_in, other_mark
from svm_cli.reading.dates import are_dates, date_order
from svm_cli.reading.layout import ROW_NAMES
from svm_cli.reading.table import Table

MAX_CATEGORIES = 10_000
_FEW = 10  # Up to this many distinct numbers may be codes, and not measurements.
_ID_WORDS = {"id", "uid", "uuid", "index", "idx", "key", "no", "nr", "row", "rowid", "unnamed", "#"}
_COUNTER_WORDS = _ID_WORDS | {"n", "num", "number", "obs", "seq", "line", "record", "counter"}
_YEARS = range(1600, 2200)
_NEARLY_ALL = 0.9


@dataclass(frozen=True)
class Column:
    """A column that the model uses. The category "" stands for a missing value."""

    name: str
    kind: Literal["number", "date", "category", "text"]
    categories: tuple[str, ...] = ()
    dates: DateOrder | None = None
    words: tuple[str, ...] = ()

    @property
    def is_measured(self) -> bool:
        """Whether the column is one feature, which is filled and standardised."""
        return self.kind in ("number", "date")


@dataclass(frozen=True)
class LeftOut:
    """A column that the model does not use."""

    name: str
    reason: str


@dataclass(frozen=True)
class ColumnChoices:
    """The names that the user has decided about."""

    ignore: Collection[str] = ()
    categorical: Collection[str] = ()
    numeric: Collection[str] = ()
    text: Collection[str] = ()
    group: str | None = None
    time: str | None = None


def plan_columns(
    table: Table, label: str | None, choices: ColumnChoices, dates: DateOrder | None
) -> tuple[tuple[Column, ...], tuple[LeftOut, ...]]:
    """Sort all columns but the label into the used and the left out. No label is looked at."""
    ignore, categorical, numeric, text = (
        {table.find(name) for name in names}
        for names in (choices.ignore, choices.categorical, choices.numeric, choices.text)
    )
    roles = (choices.group, "the groups"), (choices.time, "the time")
    splitting = {table.find(name): role for name, role in roles if name is not None}
    if label is not None and label in text | splitting.keys():
        raise ValueError(f"{table.path}: {quoted(label)} is the label, and can have no other use.")
    plans: list[Column | LeftOut] = []
    for name in table.columns:
        if name == label:
            continue
        if name in ignore:
            plans.append(LeftOut(name, "ignored on request"))
        elif name in text:
            plans.append(Column(name, "text"))
        elif name in categorical:
            plans.append(_categories(table, name))
        elif name in numeric:
            plans.append(Column(name, "number"))
        elif name in splitting:
            plans.append(LeftOut(name, splitting[name]))
        elif name == ROW_NAMES:
            plans.append(LeftOut(name, "id-like"))
        elif name in table.nominal:
            plans.append(_categories(table, name))
        elif table.columns[name].dtype == object:
            plans.append(_plan_text(table, name, dates, is_first=not plans))
        else:
            plans.append(_plan_numbers(table, name, is_first=not plans))
    used = tuple(plan for plan in plans if isinstance(plan, Column))
    left_out = tuple(plan for plan in plans if isinstance(plan, LeftOut))
    prose = [each.name for each in left_out if each.reason == "free text"]
    if not used:
        reasons = "".join(f" {quoted(each.name)} is {each.reason}." for each in left_out[:5])
        can_keep = any(each.reason == "id-like" for each in left_out)
        advice = " --numeric or --categorical keeps a column." * can_keep
        advice += f" --text {quoted(prose[0])} learns from its words." if prose else ""
        raise ValueError(f"{table.path} has no column to learn from.{reasons}{advice}")
    for name in prose[:_FEW]:
        log.info(f"Left out the free text in {quoted(name)}. --text {quoted(name)} learns from it.")
    return used, left_out


def _plan_numbers(table: Table, name: str, is_first: bool) -> Column | LeftOut:
    values = table.numbers(name, f" or --categorical {quoted(name)}")
    values = values[~np.isnan(values)]
    if not len(values):
        return LeftOut(name, "empty")
    if values.min() == values.max():
        is_flag = len(values) < len(table.rows)  # Whether the cell is filled may matter.
        return _categories(table, name) if is_flag else LeftOut(name, "constant")
    if (values == np.round(values)).all():
        if is_named_like_id(name) and 2 * len(np.unique(values)) > len(values):
            return LeftOut(name, "id-like")
        if len(table.columns) > 2 and len(values) > _FEW:
            could_count = is_first or not _COUNTER_WORDS.isdisjoint(words_of(name))
            if could_count and _counts_rows(values):
                return LeftOut(name, "id-like")
            if (np.diff(values) > 0).all() and (could_count or _counts_rows(values)):
                log.warning(
                    f"Column {quoted(name)} rises with every row. If it only numbers them, pass "
                    f"--ignore {quoted(name)}."
                )
    return Column(name, "number")


def _counts_rows(values: Floats) -> bool:
    """Whether whole numbers count the rows, even if some were since removed, repeated or moved.

    >>> [_counts_rows(np.array(x)) for x in ([1, 2, 4, 5], [3, 1, 2, 0], [1, 9, 20], [1990, 1991])]
    [True, True, False, False]
    """
    if int(values.min()) in _YEARS and int(values.max()) in _YEARS:
        return False
    steps, n_distinct = np.diff(values), len(np.unique(values))
    if n_distinct < len(values):
        return 2 * n_distinct >= len(values) and bool(np.mean(steps == 1) >= _NEARLY_ALL)
    filled = len(values) / (np.ptp(values) + 1)
    if (steps > 0).all() or (steps < 0).all():
        return bool(filled > 0.5 or np.median(np.abs(steps)) == 1)
    return bool(filled >= _NEARLY_ALL and values.min() <= 1)


def words_of(name: str) -> list[str]:
    """Split a name such as CustomerNo or customer_no into words in lower case."""
    return re.findall(r"[a-z]+|#", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).lower())


def is_named_like_id(name: str) -> bool:
    """Whether a column's name is that of an id."""
    words = words_of(name)
    if len(words) == 1:
        return words[0] in _ID_WORDS or bool(re.fullmatch(r"\w*(er|ent|le|ct|ord)id", words[0]))
    return bool(words) and (words[0] == "id" or words[-1] in ("id", "key", "no", "number", "#"))


def _plan_text(
    table: Table, name: str, dates: DateOrder | None, is_first: bool
) -> Column | LeftOut:
    codes, texts = table.texts(name)
    counts = np.bincount(codes)
    numbers: dict[str, int] = {}
    words: dict[str, int] = {}
    for text, count in zip(texts, counts.tolist(), strict=True):
        value = number_in(text, table.decimal)
        if value is None and number_in(text, other_mark(table.decimal)) is None:
            words[text] = count
        elif value is None or not math.isnan(value):
            numbers[text] = count

    if numbers and _are_typing_errors(words, numbers):
        return _plan_numbers(table, name, is_first)
    if are_dates(words):
        return Column(name, "date", dates=date_order(table, name, dates))

    keys = np.array([category_key(text, table.decimal) for text in texts], object)
    n_distinct, n_filled = len(set(keys) - {""}), int(counts[keys != ""].sum())
    if len(set(keys)) == 1:
        return LeftOut(name, "constant" if n_filled else "empty")
    if n_distinct == len(codes) or (n_distinct > 2 * _FEW and 2 * n_distinct > n_filled):
        is_prose = np.mean([key.count(" ") for key in keys]) >= 2
        return LeftOut(name, "free text" if is_prose else "id-like")
    if numbers:
        log.warning(
            f"Column {quoted(name)} mixes numbers with words ({listed(list(words), 3)}), and is "
            "taken as categories. If the words are gaps, name them with --missing."
        )
    return _categories(table, name)


def _are_typing_errors(words: dict[str, int], numbers: dict[str, int]) -> bool:
    """Whether these words are flaws in a column of numbers, and not codes such as 3+ or A17."""
    n_words, n_numbers = sum(words.values()), sum(numbers.values())
    if len(numbers) > _FEW:
        return len(words) <= 5 or n_words <= 0.1 * n_numbers
    return n_words < n_numbers and n_words <= max(2, 0.02 * n_numbers)


def _categories(table: Table, name: str) -> Column:
    spellings: dict[str, str] = {}
    for text in table.texts(name)[1]:
        key = category_key(text, table.decimal)
        spellings.setdefault(key, text.strip() if key and category_key(text) == key else key)
    keys = sorted(spellings)
    if len(keys) > MAX_CATEGORIES:
        raise ValueError(
            f"{table.path}, column {quoted(name)}: {len(keys):,} categories, above the limit of "
            f"{MAX_CATEGORIES:,}. Merge them, or pass --ignore or --text {quoted(name)}."
        )
    return Column(name, "category", tuple(spellings[key] for key in keys))
