"""The label column: which one it is, and which of its spellings are one class."""

import math
from collections.abc import Sequence

import numpy as np
from svm_kernels.arrays import Indices

from svm_cli.messages import listed, log, quoted
from svm_cli.reading.cells import category_key, folded, is_number, number_in
from svm_cli.reading.dates import looks_like_date
from svm_cli.reading.table import Table

LABEL_NAMES = ("label", "class", "target")
MAX_CLASSES = 500
LEAST_REGRESSION_ROWS = 10
_MANY = 20  # More labels than this may be measurements.
_LEAST_ROWS, _RARE = 3, 10  # A class of fewer rows cannot be tested, or can hardly be learnt.
_COLUMNS_TO_JUDGE, _ROWS_TO_JUDGE = 50, 10_000


def find_label(table: Table, name: str | None) -> str:
    """Return the label column. It is guessed only if exactly one column is named like a label."""
    if name is not None:
        return table.find(name)
    matches = [each for each in table.columns if folded(each) in LABEL_NAMES]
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
    heads = [number_in(name, table.decimal) for name in table.columns]
    numbers = [head for head in heads if head is not None and not math.isnan(head)]
    is_series = bool((np.diff(numbers) > 0).all())  # Years or wavelengths can name columns.
    if (
        is_series
        and len(numbers) == len(heads)
        and numbers[0] in (0, 1)
        and np.ptp(numbers) == len(heads) - 1
    ):
        return  # pandas numbers its columns so.
    others = [name for name in table.columns if name != label][:_COLUMNS_TO_JUDGE]
    are_values = 2 * sum(_is_a_value(table, name) for name in others) >= len(others)
    is_value = _is_a_value(table, label)
    is_sure = (
        not is_series if is_number(label) else are_values and (len(numbers) < 3 or not is_series)
    )
    shown = listed(list(table.columns), 5)
    if is_value and is_sure:
        raise ValueError(
            f"{table.path} seems to lack a header: the row {shown} looks like data. Pass "
            f"--no-header{f' and --label {list(table.columns).index(label) + 1}' * is_label}."
        )
    if are_values and (is_value or not is_series):
        log.warning(f"The row {shown} is taken as the header. If it is data, pass --no-header.")


def _is_a_value(table: Table, name: str) -> bool:
    """Whether a column's name could be one of its cells."""
    if is_number(name) or looks_like_date(name):
        return True
    cells = table.columns[name][:_ROWS_TO_JUDGE]
    return cells.dtype == object and folded(name) in map(folded, set(cells))


def class_key(text: str, exact: bool, decimal: str = ".") -> str:
    """Return what the spellings of one class share; "" for a missing label."""
    return text.strip() if exact else category_key(text, decimal)


def find_positive(classes: Sequence[str], codes: Indices, name: str | None, exact: bool) -> int:
    """Return the number of the class to look for: the one named, or else the rarer."""
    if len(classes) != 2:
        raise ValueError(
            f"A threshold needs two classes, but there are {len(classes)}: {listed(classes)}."
        )
    if name is None:
        code = int(2 * np.count_nonzero(codes) <= len(codes))
        log.info(f"Looking for the rarer class, {quoted(classes[code])}. --positive names another.")
        return code
    keys = [class_key(each, exact) for each in classes]
    if class_key(name, exact) not in keys:
        raise ValueError(f"There is no class {quoted(name)}. The classes are {listed(classes)}.")
    return keys.index(class_key(name, exact))


def read_classes(table: Table, name: str, exact: bool) -> tuple[Indices, tuple[str, ...]]:
    """Return each row's class number, or −1, and the classes, each in its commonest spelling.

    Classes are sorted by value if all are numbers, and otherwise alphabetically.
    """
    codes, texts = table.texts(name)
    if len(texts) > _MANY * MAX_CLASSES:  # These are too many for spellings of a few classes.
        raise _too_many(f"{table.path}, column {quoted(name)}", texts)
    keys = [class_key(text, exact, table.decimal) for text in texts]
    spellings: dict[str, dict[str, None]] = {}
    for code in np.argsort(-np.bincount(codes), kind="stable"):
        if keys[code]:
            text = texts[code].strip()
            is_same_with_point = class_key(text.replace(",", "."), exact) == keys[code]
            spelling = text.replace(",", ".") if is_same_with_point else text
            spellings.setdefault(keys[code], {})[spelling] = None
    are_numbers = all(number_in(key) is not None for key in spellings)
    order = sorted(spellings, key=lambda key: (are_numbers and number_in(key), key))
    for key in [key for key in order if len(spellings[key]) > 1][:5]:
        log.warning(
            f"The labels {listed(list(spellings[key]), 4)} count as one class. "
            "--exact-labels keeps them apart."
        )
    position = {key: number for number, key in enumerate(order)}
    numbers = np.array([position.get(key, -1) for key in keys])[codes]
    return numbers, tuple(next(iter(spellings[key])) for key in order)


def _too_many(where: str, labels: Sequence[str]) -> ValueError:
    are_numbers = all(number_in(text) is not None or is_number(text) for text in labels[:_MANY])
    return ValueError(
        f"{where}: {len(labels):,} different labels, above the limit of {MAX_CLASSES} classes."
        + " If they are measurements, pass --regression." * are_numbers
    )


def check_classes(where: str, codes: Indices, classes: Sequence[str]) -> None:
    """Refuse labels that are not classes, or too few to tune and test on; warn of rare ones."""
    counts = np.bincount(codes, minlength=len(classes))
    values = [number_in(name) for name in classes]
    advice = " If they are measurements, pass --regression." if None not in values else ""
    if len(classes) > MAX_CLASSES:
        raise _too_many(where, classes)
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
        raise ValueError(
            f"{where}: tuning and testing need at least two classes of {_LEAST_ROWS} or more "
            f"rows.{advice * (len(classes) > 2 and len(codes) >= LEAST_REGRESSION_ROWS)}"
        )
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _RARE]:
        log.warning(
            f"Classes with fewer than {_RARE} rows can hardly be learnt or scored: {listed(rare)}. "
            "Check them for typing errors, or merge them with others."
        )
