"""Decide what each column of a table is, and which ones cannot help a model."""

import math
import re
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.options import ColumnChoices
from svm_cli.reading.cells import Typed, category_key, is_number, number_in, shown_marks
from svm_cli.reading.dates import are_dates, date_notation, days
from svm_cli.reading.files.arff import ROW_WEIGHTS
from svm_cli.reading.files.layout import ROW_NAMES
from svm_cli.reading.files.workbooks import UNCALCULATED
from svm_cli.reading.rules import OTHER, Column
from svm_cli.reading.spellings import Witnesses, usual_spellings, variants
from svm_cli.reading.table import Cells, Table

MAX_CATEGORIES = 10_000
IGNORED = "ignored on request"
_FEW = 10  # Up to this many distinct numbers may be codes, and not measurements.
_ID_WORDS = {"id", "uid", "uuid", "rowid", "unnamed"}
_COUNTER_WORDS = {
    *("index", "idx", "key", "no", "nr", "row", "#", "n", "num", "number", "obs", "seq", "line"),
    *("record", "counter", *_ID_WORDS),
}
_YEARS = range(1600, 2200)
_NEARLY_ALL = 0.9
_LAST_PART = re.compile(r"[-_./\\ #]+[^-_./\\ #]*$")
_AMOUNT = re.compile(r"\s*[-+$€£]?\d[\d.,]* ?([^\W\d]{1,8}|°[CF]?)\s*")


@dataclass(frozen=True)
class LeftOut:
    """A column that the model does not use."""

    name: str
    reason: str


def plan_columns(
    table: Table, label: str | None, choices: ColumnChoices
) -> tuple[tuple[Column, ...], tuple[LeftOut, ...]]:
    """Sort all columns but the label into the used and the left out.

    The label is looked at only to tell whether two spellings are different values.
    """
    ignore, categorical, numeric, text = (
        {table[name].name for name in names}
        for names in (choices.ignore, choices.categorical, choices.numeric, choices.text)
    )
    roles = (choices.group, "the groups"), (choices.time, "the time")
    splitting = {table[name].name: role for name, role in roles if name is not None}
    if label is not None and label in text | splitting.keys():
        raise ValueError(f"{table.path}: {quoted(label)} is the label, and can have no other use.")
    plans: list[Column | LeftOut] = []
    for name, cells in table.columns.items():
        if name == label:
            continue
        others = (other for other in table.columns.values() if other is not cells)
        witnesses = Witnesses(others if label is None else [table[label]])
        if name in ignore:
            plans.append(LeftOut(name, IGNORED))
        elif name in text:
            plans.append(Column(name, "text", cells.notation))
        elif name in categorical:
            plans.append(_categories(cells, witnesses))
        elif name in numeric:
            plans.append(measured_column(cells))
        elif name in splitting:
            plans.append(LeftOut(name, splitting[name]))
        else:
            plan = _plan(cells, witnesses, is_first=not plans, n_columns=len(table.columns))
            if choices.one_class and plan == LeftOut(name, "constant"):  # A change is unusual.
                are_numbers = not np.isnan(cells.numbers_among(cells.notation.decimal or ".")).any()
                plan = measured_column(cells) if are_numbers else _categories(cells, witnesses)
            plans.append(plan if choices.one_class else _without_rare_categories(plan, cells))
        if choices.one_class and isinstance(last := plans[-1], Column) and last.categories:
            plans[-1] = replace(last, categories=(*last.categories, OTHER))
    used = tuple(plan for plan in plans if isinstance(plan, Column))
    left_out = tuple(plan for plan in plans if isinstance(plan, LeftOut))
    prose = [each.name for each in left_out if each.reason == "free text"]
    if not used:
        reasons = "".join(f" {quoted(each.name)} is {each.reason}." for each in left_out[:5])
        can_keep = any(each.reason == "id-like" for each in left_out)
        advice = " --numeric or --categorical keeps a column." if can_keep else ""
        advice += f" --text {quoted(prose[0])} learns from its words." if prose else ""
        raise ValueError(f"{table.path} has no column to learn from.{reasons}{advice}")
    for name in prose[:_FEW]:
        log.info(f"Left out the free text in {quoted(name)}. --text {quoted(name)} learns from it.")
    return used, left_out


def _without_rare_categories(plan: Column | LeftOut, cells: Cells) -> Column | LeftOut:
    """A category that only one row has teaches nothing, and may name somebody."""
    if isinstance(plan, LeftOut) or not plan.categories:
        return plan
    codes, texts = cells.texts
    positions = np.array(plan.positions(texts, cells.notation.decimal))[codes]
    counts = np.bincount(positions[positions >= 0], minlength=len(plan.categories))
    kept = {
        value: n for value, n in zip(plan.categories, counts, strict=True) if n > 1 or not value
    }
    if not kept:
        return LeftOut(plan.name, "id-like")
    spellings = {text: value for text, value in plan.spellings.items() if value in kept}
    rare_share = float(1 - sum(kept.values()) / len(codes))
    return replace(plan, categories=tuple(kept), spellings=spellings, rare_share=rare_share)


def measured_column(cells: Cells) -> Column:
    """Return the rule for a column that holds either dates or numbers."""
    if cells.is_text and are_dates(_counts(cells)[1]):
        return Column(cells.name, "date", date_notation(cells))
    cells.numbers()  # It refuses a decimal mark that is in doubt, which no rule may leave open.
    return Column(cells.name, "number", cells.notation)


def read_moments(cells: Cells) -> tuple[Column, Floats]:
    """Return the rule of a column of numbers or dates, and numbers that rise with time."""
    column = measured_column(cells)
    is_date = column.kind == "date"
    return column, days(cells.written_in(column.notation)) if is_date else cells.numbers()


def read_groups(cells: Cells, stem: int = 0) -> Indices:
    """Number each row's group, by its id less the last `stem` parts. Empty cells are one group."""
    keys = id_keys(cells, stem)
    if n_missing := int(np.count_nonzero((keys == "")[cells.texts[0]])):
        log.warning(
            f"Column {quoted(cells.name)} is empty in {counted(n_missing, 'row')}, which count "
            "as one group."
        )
    return np.asarray(pd.factorize(keys)[0][cells.texts[0]])


def id_keys(cells: Cells, stem: int) -> np.ndarray:
    """Return the group of each of a column's distinct ids."""
    texts = cells.texts[1]
    for _ in range(stem):
        texts = [_LAST_PART.sub("", text.strip()) for text in texts]
    return np.array([category_key(text, cells.notation.decimal) for text in texts], object)


def _plan(cells: Cells, witnesses: Witnesses, is_first: bool, n_columns: int) -> Column | LeftOut:
    name = cells.name
    if name == ROW_WEIGHTS:
        raise ValueError(f"{cells.path} weights its rows. To learn without, pass --ignore {name}.")
    if name == ROW_NAMES or (cells.is_nominal and len(cells.texts[1]) == len(cells.rows)):
        return LeftOut(name, "id-like")
    if cells.is_nominal:
        return _categories(cells, witnesses)
    if cells.is_text:
        numbers, words = _counts(cells)
        if UNCALCULATED in words:
            raise cells.error(UNCALCULATED, "is no value. Save the workbook in a spreadsheet.")
        if not (numbers and _are_typing_errors(words, numbers)) or _are_padded_codes(name, numbers):
            return _plan_words(cells, witnesses, numbers, words)
    values = cells.numbers(f" or --categorical {quoted(name)}")
    values = values[~np.isnan(values)]
    if not len(values):
        return LeftOut(name, "empty")
    if values.min() == values.max():
        is_flag = len(values) < len(cells.rows)  # Whether the cell is filled may matter.
        return _categories(cells, witnesses) if is_flag else LeftOut(name, "constant")
    if (values == np.round(values)).all():
        if is_named_like_id(name) and 2 * len(np.unique(values)) > len(values):
            return LeftOut(name, "id-like")
        if n_columns > 2 and len(values) > _FEW:
            is_named = not _COUNTER_WORDS.isdisjoint(words_of(name))
            is_serial = len(np.unique(values)) == len(values) and np.ptp(values) < values.min() / 10
            if ((is_first or is_named) and counts_rows(values)) or (is_named and is_serial):
                return LeftOut(name, "id-like")
    return Column(name, "number", cells.notation)


def counts_rows(values: Floats) -> bool:
    """Whether whole numbers count the rows, even if some were since removed, repeated or moved.

    >>> [counts_rows(np.array(x)) for x in ([1, 2, 4, 5], [3, 1, 2, 0], [1, 9, 20], [1990, 1991])]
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
    """Whether a name can only be an id's. NO, index and Reynolds number can be measurements."""
    words = words_of(name) or [""]
    is_joined = len(words) == 1 and re.fullmatch(r"\w*(er|ent|le|ct|ord)id", words[0])
    return bool(is_joined) or not _ID_WORDS.isdisjoint([words[0], words[-1]])


def _counts(cells: Cells) -> tuple[dict[str, int], dict[str, int]]:
    """Count how often each number occurs, and each word. Gaps are neither.

    A number with the other mark is a flaw among fractions, and otherwise a word, such as 1,2.
    """
    (codes, texts), mark = cells.texts, cells.notation.decimal or "."
    has_fractions = any(shown == mark and mark in text for shown, text in shown_marks(texts))
    numbers, words = {}, {}
    for text, count in zip(texts, np.bincount(codes).tolist(), strict=True):
        value = number_in(text, mark)
        if value is None and not (has_fractions and is_number(text)):
            words[text] = count
        elif value is None or not math.isnan(value):
            numbers[text] = count
    return numbers, words


def _are_padded_codes(name: str, numbers: dict[str, int]) -> bool:
    """Whether whole numbers have leading zeros by design, as postal codes have."""
    padded = [text for text in numbers if re.match(r"\s*0\d", text) and type(text) is not Typed]
    if not padded or not all(text.strip().isdecimal() for text in numbers):
        return False
    is_one_width = len({len(text.strip()) for text in numbers}) == 1
    if is_one_width or sum(numbers[text] for text in padded) > max(2, 0.02 * sum(numbers.values())):
        log.info(f"Column {quoted(name)} has codes like {quoted(padded[0])}. --numeric overrules.")
        return True
    return False


def _plan_words(
    cells: Cells, witnesses: Witnesses, numbers: dict[str, int], words: dict[str, int]
) -> Column | LeftOut:
    name, (codes, texts) = cells.name, cells.texts
    if are_dates(words):
        return Column(name, "date", date_notation(cells))
    amounts = [m for text in words if (m := _AMOUNT.fullmatch(text))]
    if len(amounts) > max(_FEW, _NEARLY_ALL * len(words)) and len({m[1] for m in amounts}) <= 3:
        flags = f"--categorical {quoted(name)} or --ignore {quoted(name)}"
        raise cells.error(amounts[0][0], f"has a unit. Write plain numbers, or pass {flags}.")

    keys = np.array([category_key(text, cells.notation.decimal) for text in texts], object)
    n_distinct, n_filled = len(set(keys) - {""}), np.count_nonzero((keys != "")[codes])
    if n_distinct == len(codes) or (n_distinct > 2 * _FEW and 2 * n_distinct > n_filled):
        is_prose = np.mean([key.count(" ") for key in keys]) >= 2
        return LeftOut(name, "free text" if is_prose else "id-like")
    if numbers and words:
        log.warning(
            f"Column {quoted(name)} mixes numbers with words ({listed(list(words), 3)}), and is "
            "taken as categories. If the words are gaps, name them with --missing."
        )
    column = _categories(cells, witnesses)
    if len(column.categories) == 1:
        return LeftOut(name, "constant" if n_filled else "empty")
    return column


def _are_typing_errors(words: dict[str, int], numbers: dict[str, int]) -> bool:
    """Whether these words are flaws in a column of numbers, and not codes such as 3+ or A17."""
    n_words, n_numbers = sum(words.values()), sum(numbers.values())
    if len(numbers) > _FEW:
        return len(words) <= 5 or n_words <= 0.1 * n_numbers
    return n_words < n_numbers and n_words <= max(2, 0.02 * n_numbers)


def _categories(cells: Cells, witnesses: Witnesses) -> Column:
    usual = usual_spellings(cells, witnesses)
    order = sorted(set(usual.values()), key=lambda value: (category_key(value), value))
    if len(order) > MAX_CATEGORIES:
        raise ValueError(
            f"{cells.where}: {len(order):,} categories, above the limit of {MAX_CATEGORIES:,}. "
            f"Merge them, or pass --ignore or --text {quoted(cells.name)}."
        )
    for group in variants(usual)[:1]:
        log.info(f"In column {quoted(cells.name)}, {listed(group, 4)} count as one category.")
    return Column.of_categories(cells, usual, order)
