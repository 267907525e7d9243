"""Decide what each column of a table is, and which ones cannot help a model."""

import math
import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats, Indices

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.options import ColumnChoices
from svm_cli.reading.cells import Typed, category_key, is_number
from svm_cli.reading.dates import are_dates, date_notation, date_readings
from svm_cli.reading.files.arff import ROW_WEIGHTS
from svm_cli.reading.files.formats import UNCALCULATED
from svm_cli.reading.files.records import ROW_NAMES
from svm_cli.reading.labels import LABEL_NAMES
from svm_cli.reading.rules import OTHER, Column, usual_spellings
from svm_cli.reading.table import Cells, Table

MAX_CATEGORIES = 10_000
KINDS, IGNORED = ("number", "category", "text"), "ignored on request"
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


def asked_uses(table: Table, choices: ColumnChoices, label: str | None) -> dict[str, str]:
    """Return the use of each column that the user names: its kind, or why it is left out."""
    splitting = {"the groups": [choices.group], "the time": [choices.time]}
    kinds = dict(zip(KINDS, (choices.numeric, choices.categorical, choices.text), strict=True))
    uses = splitting | kinds | {IGNORED: choices.ignore}  # The later ones prevail.
    asked = {table[name].name: use for use, names in uses.items() for name in names if name}
    barred = [table[name].name for name in (*choices.text, choices.group, choices.time) if name]
    if label and label in barred:
        raise ValueError(f"{table.path}: {quoted(label)} is the label, and can have no other use.")
    if choices.one_class:  # It must not learn from a label that the file happens to have.
        names = [choices.label] if choices.label else [n for n in LABEL_NAMES if n in table]
        for name in (table[n].name for n in names if asked.get(table[n].name) not in KINDS):
            log.info(f"A one-class model uses no label, so {quoted(name)} is left out.")
            asked[name] = IGNORED
    return asked


def plan_columns(
    table: Table, label: str | None, asked: dict[str, str]
) -> tuple[tuple[Column, ...], tuple[LeftOut, ...]]:
    """Sort all columns but the label into the used and the left out.

    The label, or in a one-class model any other column, tells whether two spellings differ.
    """
    used, left_out = [], []
    columns = [cells for cells in table.columns.values() if cells.name != label]
    for cells in columns:
        name, witnesses = cells.name, [table[label]] if label else columns
        use = asked.get(name) or _shown_use(cells, witnesses, table, is_first=cells is columns[0])
        if use == "constant" and not label:  # To a one-class model, a change is unusual.
            use = "category" if np.isnan(cells.numbers_among()).any() else "number"
        if use == "number":
            used.append(measured_column(cells))
        elif use == "text":
            used.append(Column(name, "text", cells.notation))
        elif use == "category":
            column = _categories(cells, witnesses, keep_rare=name in asked or not label)
            unseen = () if label else (OTHER,)
            used.append(replace(column, categories=column.categories + unseen))
        else:
            left_out.append(LeftOut(name, use))
    prose = [quoted(each.name) for each in left_out if each.reason == "free text"]
    if not used:
        reasons = "".join(f" {quoted(each.name)} is {each.reason}." for each in left_out[:5])
        advice = f" --text {prose[0]} learns from its words." if prose else ""
        if any(each.reason == "id-like" for each in left_out):
            advice += " --numeric or --categorical keeps a column."
        raise ValueError(f"{table.path} has no column to learn from.{reasons}{advice}")
    for name in prose[:_FEW]:
        log.info(f"Left out the free text in {name}. --text {name} learns from it.")
    return tuple(used), tuple(left_out)


def measured_column(cells: Cells) -> Column:
    """Return the rule for a column that holds either dates or numbers."""
    if are_dates(_counts(cells)[1]) or _are_compact_dates(cells):
        return Column(cells.name, "date", date_notation(cells))
    cells.numbers()  # It refuses a decimal mark that is in doubt, which no rule may leave open.
    return Column(cells.name, "number", cells.notation)


def _are_compact_dates(cells: Cells) -> bool:
    """Whether all are like 20240131. Few other numbers of that size have a month and a day."""
    values = cells.numbers_among()
    is_other = is_named_like_id(cells.name) or ((values < 1e7) | (values > 3e7)).any()
    texts = [] if is_other else list(filter(is_number, cells.texts[1]))
    return len(texts) > _FEW and all(map(date_readings, texts))


def read_moments(cells: Cells) -> tuple[Column, Floats]:
    """Return the rule of a column of numbers or dates, and numbers that rise with time."""
    column = measured_column(cells)
    return column, column.measurements(cells.written_in(column.notation))


def _categories(cells: Cells, witnesses: Sequence[Cells], keep_rare: bool) -> Column:
    """A category that only one row has teaches nothing, and may name somebody."""
    usual = usual_spellings(cells, witnesses)
    counts = Counter(cells.each(usual.get))
    if len(counts) > MAX_CATEGORIES:
        raise ValueError(
            f"{cells.where}: {len(counts):,} categories, above the limit of {MAX_CATEGORIES:,}. "
            f"Merge them, or pass --ignore or --text {quoted(cells.name)}."
        )
    kept = {value: n for value, n in counts.items() if keep_rare or n > 1 or not value}
    column = Column.of_categories(cells, usual, sorted(kept, key=lambda v: (category_key(v), v)))
    for group in column.variants()[:1]:
        log.info(f"In column {quoted(cells.name)}, {listed(group, 4)} count as one category.")
    return replace(column, rare_share=1 - sum(kept.values()) / counts.total())


def read_groups(cells: Cells, stem: int = 0) -> Indices:
    """Number each row's group, by its id less the last `stem` parts. Empty cells are one group."""
    keys = id_keys(cells, stem)[cells.texts[0]]
    if n_empty := int(np.count_nonzero(keys == "")):
        rows = counted(n_empty, "row")
        log.warning(f"Column {quoted(cells.name)} is empty in {rows}, which count as one group.")
    return np.asarray(pd.factorize(keys)[0])


def id_keys(cells: Cells, stem: int) -> np.ndarray:
    """Return the group of each of a column's distinct ids."""
    texts = cells.texts[1]
    for _ in range(stem):
        texts = [_LAST_PART.sub("", text.strip()) for text in texts]
    return np.array([category_key(text, cells.notation.decimal) for text in texts], object)


def _shown_use(cells: Cells, witnesses: Sequence[Cells], table: Table, is_first: bool) -> str:
    """Return "category", "number" (which dates are too), or a reason to leave the column out."""
    name = cells.name
    if name == ROW_WEIGHTS:
        raise ValueError(f"{cells.path} weights its rows. To learn without, pass --ignore {name}.")
    if name == ROW_NAMES or (cells.is_nominal and len(cells.texts[1]) == len(cells.rows)):
        return "id-like"
    if cells.is_nominal:
        return "category"
    numbers, words = _counts(cells)
    if UNCALCULATED in words:
        raise cells.error(UNCALCULATED, "is no value. Save the workbook in a spreadsheet.")
    if cells.is_text and (not _are_typing_errors(words, numbers) or _are_codes(name, numbers)):
        return "number" if are_dates(words) else _use_of_words(cells, witnesses, numbers, words)
    values = cells.numbers(f" or --categorical {quoted(name)}")
    if not len(values := values[~np.isnan(values)]):
        return "empty"
    if values.min() == values.max():  # Whether the cell is filled may still matter.
        return "category" if len(values) < len(cells.rows) else "constant"
    if (values % 1).any() or _are_compact_dates(cells):
        return "number"
    n_distinct, is_named = len(np.unique(values)), not _COUNTER_WORDS.isdisjoint(words_of(name))
    is_serial = is_named and n_distinct == len(values) and np.ptp(values) < values.min() / 10
    is_counter = is_serial or ((is_first or is_named) and counts_rows(values))
    if is_counter and len(table.columns) > 2 and len(values) > _FEW:
        return "id-like"
    return "id-like" if is_named_like_id(name) and 2 * n_distinct > len(values) else "number"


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
    if not cells.is_text:
        return {}, {}
    numbers, words, has_fractions = {}, {}, cells.notation.decimal in cells.fraction_marks
    for (text, n), value in zip(Counter(cells.values).items(), cells.parsed, strict=True):
        if value is None and not (has_fractions and is_number(text)):
            words[text] = n
        elif value is None or not math.isnan(value):
            numbers[text] = n
    return numbers, words


def _are_typing_errors(words: dict[str, int], numbers: dict[str, int]) -> bool:
    """Whether these words are flaws in a column of numbers, and not codes such as 3+ or A17."""
    n_words, n_numbers = sum(words.values()), sum(numbers.values())
    if len(numbers) > _FEW:
        return len(words) <= 5 or n_words <= 0.1 * n_numbers
    return n_words < n_numbers and n_words <= max(2, 0.02 * n_numbers)


def _are_codes(name: str, numbers: dict[str, int]) -> bool:
    """Whether whole numbers have leading zeros by design, as postal codes have."""
    padded = [text for text in numbers if re.match(r"\s*0\d", text) and type(text) is not Typed]
    if not padded or not all(text.strip().isdecimal() for text in numbers):
        return False
    is_one_width = len({len(text.strip()) for text in numbers}) == 1
    if is_one_width or sum(numbers[text] for text in padded) > max(2, 0.02 * sum(numbers.values())):
        log.info(f"Column {quoted(name)} has codes like {quoted(padded[0])}. --numeric overrules.")
        return True
    return False


def _use_of_words(
    cells: Cells, witnesses: Sequence[Cells], numbers: dict[str, int], words: dict[str, int]
) -> str:
    name, keys = quoted(cells.name), id_keys(cells, 0)[cells.texts[0]]
    amounts = [m for text in words if (m := _AMOUNT.fullmatch(text))]
    if len(amounts) > max(_FEW, _NEARLY_ALL * len(words)) and len({m[1] for m in amounts}) <= 3:
        flags = f"--categorical {name} or --ignore {name}"
        raise cells.error(amounts[0][0], f"has a unit. Write plain numbers, or pass {flags}.")
    distinct, n_filled = set(keys) - {""}, np.count_nonzero(keys != "")
    if len(cells.texts[1]) == len(keys) or len(distinct) > max(2 * _FEW, n_filled / 2):
        is_prose = np.mean([key.count(" ") for key in set(keys)]) >= 2
        return "free text" if is_prose else "id-like"
    if numbers and words:
        log.warning(
            f"Column {name} mixes numbers with words ({listed(list(words), 3)}), and is taken as "
            "categories. If the words are gaps, name them with --missing."
        )
    if len(distinct) > 1 or len(set(usual_spellings(cells, witnesses).values())) > 1:
        return "category"
    return "constant" if n_filled else "empty"
