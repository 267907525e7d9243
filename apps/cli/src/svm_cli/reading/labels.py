"""The label column: which one it is, and which of its spellings are one class."""

from collections.abc import Sequence
from itertools import chain

import numpy as np
from svm_kernels.arrays import Indices

from svm_cli.messages import counted, listed, log, quoted
from svm_cli.options import ColumnChoices
from svm_cli.reading.cells import MISSING, category_key, folded, is_number, name_key, number_in
from svm_cli.reading.dates import date_readings
from svm_cli.reading.rules import Column, are_told_apart, usual_spellings
from svm_cli.reading.table import Cells, Table

LABEL_NAMES = ("label", "class", "target")
NOVELTY_CLASSES = ("outlier", "inlier")  # in the order of the estimator's −1 and +1
MAX_CLASSES = 500
_ENOUGH = 10  # rows, for a regression or a one-class model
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


def check_header(table: Table, label: str | None) -> None:
    """Refuse, or warn of, a header that looks like a first row of data."""
    if not table.has_header:
        return
    if _starts_with_a_header(table):
        raise ValueError(
            f"{table.path}, row {table.rows[0]} looks like a second header: none of its words "
            "recurs. Pass --header-rows 2, or move the row down if it is data."
        )
    names = list(table.columns)
    numbers = [number_in(name) or number_in(name, ",") or 0 for name in names if is_number(name)]
    if numbers in (list(range(len(names))), list(range(1, len(names) + 1))):
        return  # pandas numbers its columns so.
    is_series = bool((np.diff(numbers) > 0).all())  # Years or wavelengths can name columns.
    target = label or names[-1]
    others = [name for name in names if name != target][:_COLUMNS_TO_JUDGE]
    are_values = 2 * sum(_is_a_value(table, name) for name in others) >= len(others)
    is_value, row = _is_a_value(table, target), listed(names, 5)
    is_sure = are_values and (len(numbers) < 3 or not is_series)
    if is_value and (not is_series if is_number(target) else is_sure):
        flags = f"--no-header and --label {names.index(label) + 1}" if label else "--no-header"
        problem = f"seems to lack a header: the row {row} looks like data."
        raise ValueError(f"{table.path} {problem} Pass {flags}.")
    if are_values and (is_value or not is_series):
        log.warning(f"The row {row} is taken as the header. If it is data, pass --no-header.")


def _is_a_value(table: Table, name: str) -> bool:
    """Whether a column's name could be one of its cells."""
    if is_number(name) or date_readings(name):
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


def read_labels(
    table: Table, label: str | None, choices: ColumnChoices, features: Sequence[Cells] = ()
) -> tuple[np.ndarray, Column, Table]:
    """Return the class numbers or the targets, their rule, and the rows that have one."""
    if label is None or choices.one_class:
        if len(table.rows) < _ENOUGH:
            raise ValueError(f"{table.path}: a one-class model needs {_ENOUGH} or more rows.")
        rule = Column("", "category", categories=NOVELTY_CLASSES)
        return np.ones(len(table.rows), np.int64), rule, table
    cells = table[label]
    if not choices.regression:
        rule = _classes(cells, features, choices.exact_labels)
        kept = labelled(cells, (y := rule.codes(cells)) < 0)
        _check_classes(cells.where, y[kept], rule.categories)
        return y[kept], rule, table.take(kept)
    values = cells.numbers(", or leave out --regression")
    kept = labelled(cells, np.isnan(values))
    if kept.sum() < _ENOUGH or np.ptp(values[kept]) == 0:
        raise ValueError(f"{cells.where}: regression needs {_ENOUGH} or more labels that vary.")
    return values[kept], Column(label, "number", cells.notation), table.take(kept)


def labelled(cells: Cells, is_missing: np.ndarray) -> np.ndarray:
    """Return which rows have a label, and warn of the others."""
    if is_missing.all():
        raise ValueError(f"{cells.where}: no row has a label.")
    if is_missing.any():
        row, cell = cells.rows[is_missing][0], cells.values[is_missing][0]
        spelt = f", which has {quoted(cell)}" if cells.is_text and cell.strip() else ""
        log.warning(
            f"Left out {counted(int(is_missing.sum()), 'row')} without a label in column "
            f"{quoted(cells.name)}. The first is row {row}{spelt}."
        )
    return ~is_missing


def _classes(cells: Cells, features: Sequence[Cells], exact: bool) -> Column:
    """Classes are sorted by value if all are numbers, and otherwise alphabetically."""
    if len(cells.texts[1]) > _MANY * MAX_CLASSES:  # These are no spellings of a few classes.
        _check_classes(cells.where, *cells.texts)
    is_exact, mark = exact or cells.is_nominal, cells.notation.decimal or "."
    usual = usual_spellings(cells, None if is_exact else features, _EFFECT_TO_SPLIT)
    if not is_exact:
        usual |= {text: "" for text in usual if folded(text) in MISSING - {"na"}}
        usual |= _class_named_na(cells, usual, features)
    order = sorted(set(usual.values()) - {""}, key=lambda name: (folded(name), name))
    if all(is_number(name) for name in order):
        order.sort(key=lambda name: number_in(name, mark) or number_in(name) or 0)
    rule = Column.of_categories(cells, usual, order)
    for group in rule.variants()[:5]:
        log.warning(
            f"The labels {listed(group, 4)} count as one class. --exact-labels keeps them apart."
        )
    if not is_exact and len(order) <= MAX_CLASSES:
        keys = [category_key(name, mark) for name in order]
        if alike := [name for name, k in zip(order, keys, strict=True) if keys.count(k) > 1]:
            log.warning(f"The labels {listed(alike)} are classes of their own: their rows differ.")
        if "" in keys:
            log.warning("The label NA is taken as a class. If it is a gap, pass --missing NA.")
    return rule


def _class_named_na(cells: Cells, usual: dict[str, str], others: Sequence[Cells]) -> dict[str, str]:
    """Rows that only lack their label are like all the others, or like those of one class."""
    names = [text for text in usual if folded(text) == "na" and not usual[text]]
    classes = set(usual.values()) - {""}
    if not names or set(map(category_key, classes)) <= _ANSWERS:
        return {}
    labels, own = cells.each(usual.get), np.flatnonzero(np.isin(cells.values, names))
    rivals = map(np.flatnonzero, chain([labels != ""], (labels == each for each in classes)))
    is_class = all(are_told_apart(others, _EFFECT_FOR_NA, own, rival) for rival in rivals)
    return dict.fromkeys(names, names[0].strip()) if is_class else {}


def _check_classes(where: str, codes: Indices, classes: Sequence[str]) -> None:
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
        could_regress = len(classes) > 2 and len(codes) >= _ENOUGH
        raise ValueError(
            f"{where}: tuning and testing need at least two classes of {_LEAST_ROWS} or more "
            f"rows.{advice if could_regress else ''}"
        )
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _RARE]:
        log.warning(
            f"Classes with fewer than {_RARE} rows can hardly be learnt or scored: {listed(rare)}. "
            "Check them for typing errors, or merge them with others."
        )
