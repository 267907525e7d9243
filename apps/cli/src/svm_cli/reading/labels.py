"""The label column: which one it is, and which of its spellings are one class."""

import math
from collections.abc import Sequence
from itertools import chain

import numpy as np
from svm_kernels.arrays import Indices

from svm_cli.messages import listed, log, quoted
from svm_cli.reading.cells import MISSING, category_key, folded, is_number, name_key, number_in
from svm_cli.reading.dates import looks_like_date
from svm_cli.reading.rules import Column
from svm_cli.reading.spellings import Witnesses, usual_spellings, variants
from svm_cli.reading.table import Cells, Table

LABEL_NAMES = ("label", "class", "target")
MAX_CLASSES = 500
LEAST_REGRESSION_ROWS = 10
_MANY = 20  # More labels than this may be measurements.
_LEAST_ROWS, _RARE = 3, 10  # A class of fewer rows cannot be tested, or can hardly be learnt.
_COLUMNS_TO_JUDGE, _ROWS_TO_JUDGE = 50, 10_000
# A class that is wrongly split does harm, and more so one made of rows that lack their label.
_EFFECT_TO_SPLIT, _EFFECT_FOR_NA = 0.1, 0.4
_ANSWERS = {"0", "1", "-1", "yes", "no", "y", "n", "true", "false", "t", "f"}


def find_label(table: Table, name: str | None) -> str:
    """Return the label column. It is guessed only if exactly one column is named like a label."""
    if name is not None:
        return table[name].name
    matches = [each for each in table.columns if name_key(each) in LABEL_NAMES]
    if len(matches) != 1:
        raise ValueError(
            f"{table.path}: name the column to predict with --label. {table.describe_header()}"
        )
    log.info(f"Predicting the column {quoted(matches[0])}. --label chooses another.")
    return matches[0]


def check_header(table: Table, label: str, is_label: bool = True) -> None:
    """Refuse, or warn of, a header that looks like a first row of data."""
    if not table.has_header:
        return
    if _starts_with_a_header(table):
        raise ValueError(
            f"{table.path}, row {table.rows[0]} looks like a second header: none of its words "
            "recurs. Pass --header-rows 2, or move the row down if it is data."
        )
    heads = [number_in(name) or number_in(name, ",") for name in table.columns]
    numbers = [head for head in heads if head is not None and not math.isnan(head)]
    is_series = bool((np.diff(numbers) > 0).all())  # Years or wavelengths can name columns.
    if numbers in (list(range(len(heads))), list(range(1, len(heads) + 1))):
        return  # pandas numbers its columns so.
    others = [name for name in table.columns if name != label][:_COLUMNS_TO_JUDGE]
    are_values = 2 * sum(_is_a_value(table, name) for name in others) >= len(others)
    is_value = _is_a_value(table, label)
    is_sure = are_values and (len(numbers) < 3 or not is_series)
    if is_number(label):
        is_sure = not is_series
    shown = listed(list(table.columns), 5)
    if is_value and is_sure:
        flag = f" and --label {list(table.columns).index(label) + 1}" if is_label else ""
        raise ValueError(
            f"{table.path} seems to lack a header: the row {shown} looks like data. Pass "
            f"--no-header{flag}."
        )
    if are_values and (is_value or not is_series):
        log.warning(f"The row {shown} is taken as the header. If it is data, pass --no-header.")


def _is_a_value(table: Table, name: str) -> bool:
    """Whether a column's name could be one of its cells."""
    if is_number(name) or looks_like_date(name):
        return True
    cells = table[name].values[:_ROWS_TO_JUDGE]
    return cells.dtype == object and folded(name) in map(folded, set(cells))


def _starts_with_a_header(table: Table) -> bool:
    """Whether the first row has no number, and a word of its own in each column of categories."""
    are_alone = []
    for cells in list(table.columns.values())[:_COLUMNS_TO_JUDGE]:
        if is_number(str(cells.values[0])):
            return False
        if cells.is_text and cells.values[0] and 4 * len(cells.texts[1]) <= len(cells.rows):
            are_alone.append(np.count_nonzero(cells.texts[0] == 0) == 1)
    return len(are_alone) > 1 and all(are_alone)


def find_positive(label: Column, codes: Indices, name: str | None) -> int:
    """Return the number of the class to look for: the one named, or else the rarer."""
    classes = label.categories
    if len(classes) != 2:
        raise ValueError(
            f"A threshold needs two classes, but there are {len(classes)}: {listed(classes)}."
        )
    if name is None:
        code = int(2 * np.count_nonzero(codes) <= len(codes))
        log.info(f"Looking for the rarer class, {quoted(classes[code])}. --positive names another.")
    elif (code := label.positions([name])[0]) < 0:
        raise ValueError(f"There is no class {quoted(name)}. The classes are {listed(classes)}.")
    return code


def read_classes(cells: Cells, features: Sequence[Cells], exact: bool) -> tuple[Indices, Column]:
    """Return each row's class number, or −1, and the label's rule.

    Classes are sorted by value if all are numbers, and otherwise alphabetically.
    """
    (codes, texts), mark = cells.texts, cells.notation.decimal or "."
    if len(texts) > _MANY * MAX_CLASSES:  # These are too many for spellings of a few classes.
        check_classes(cells.where, codes, texts)
    is_exact = exact or cells.is_nominal
    usual = usual_spellings(cells, None if is_exact else Witnesses(features, _EFFECT_TO_SPLIT))
    if not is_exact:
        usual |= {text: "" for text in usual if folded(text) in MISSING - {"na"}}
        names = _classes_named_na(cells, usual, features)
        usual |= {text: names[0].strip() for text in names}
    order = sorted(set(usual.values()) - {""}, key=lambda name: (folded(name), name))
    if all(is_number(name) for name in order):
        order.sort(key=lambda name: number_in(name, mark) or number_in(name) or 0)
    for group in variants(usual)[:5]:
        log.warning(
            f"The labels {listed(group, 4)} count as one class. --exact-labels keeps them apart."
        )
    if not is_exact and len(order) <= MAX_CLASSES:
        keys = [category_key(name, mark) for name in order]
        if alike := [name for name, k in zip(order, keys, strict=True) if keys.count(k) > 1]:
            log.warning(f"The labels {listed(alike)} are classes of their own: their rows differ.")
        if "" in keys:
            log.warning("The label NA is taken as a class. If it is a gap, pass --missing NA.")
    rule = Column.of_categories(cells, usual, order)
    return np.array(rule.positions(texts, mark))[codes], rule


def _classes_named_na(cells: Cells, usual: dict[str, str], features: Sequence[Cells]) -> list[str]:
    """Rows that only lack their label are like all the others, or like those of one class."""
    (codes, texts), witnesses = cells.texts, Witnesses(features, _EFFECT_FOR_NA)
    names = [text for text in texts if folded(text) == "na" and not usual[text]]
    classes = set(usual.values()) - {""}
    if not names or set(map(category_key, classes)) <= _ANSWERS:
        return []
    labels = np.array([usual[text] for text in texts], object)[codes]
    own = np.flatnonzero(np.isin(cells.values, names))
    rivals = chain([labels != ""], (labels == each for each in classes))
    return names if all(witnesses.differ(own, np.flatnonzero(rival)) for rival in rivals) else []


def check_classes(where: str, codes: Indices, classes: Sequence[str]) -> None:
    """Refuse labels that are not classes, or too few to tune and test on; warn of rare ones."""
    counts = np.bincount(codes, minlength=len(classes))
    values = [number_in(name.replace(",", ".")) for name in classes[: MAX_CLASSES + 1]]
    advice = " If they are measurements, pass --regression." if None not in values else ""
    if len(classes) > MAX_CLASSES:
        limit = f"above the limit of {MAX_CLASSES} classes"
        raise ValueError(f"{where}: {len(classes):,} different labels, {limit}.{advice}")
    if len(classes) > _MANY:
        has_fractions = advice and any(value % 1 for value in values if value)
        if has_fractions or np.median(counts) < _LEAST_ROWS:
            raise ValueError(
                f"{where}: {len(classes)} different labels in {len(codes):,} rows do not look like "
                f"classes.{advice}"
            )
        if advice:
            log.warning(f"The labels are {len(classes)} numbers, taken as classes.{advice}")
    if len(classes) == 1:
        raise ValueError(f"{where}: every label is {quoted(classes[0])}. Two classes are needed.")
    if np.count_nonzero(counts >= _LEAST_ROWS) < 2:
        could_regress = len(classes) > 2 and len(codes) >= LEAST_REGRESSION_ROWS
        raise ValueError(
            f"{where}: tuning and testing need at least two classes of {_LEAST_ROWS} or more "
            f"rows.{advice if could_regress else ''}"
        )
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _RARE]:
        log.warning(
            f"Classes with fewer than {_RARE} rows can hardly be learnt or scored: {listed(rare)}. "
            "Check them for typing errors, or merge them with others."
        )
