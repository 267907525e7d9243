"""The label column: which one it is, and which of its spellings are one class."""

from collections.abc import Sequence

import numpy as np
from svm_kernels.arrays import Indices

from svm_cli.messages import listed, log, quoted
from svm_cli.reading.cells import category_key, folded, number_in
from svm_cli.reading.table import Table

LABEL_NAMES = ("label", "class", "target")
MAX_CLASSES = 500
_MANY = 20  # More labels than this may be measurements.
_LEAST_ROWS, _RARE = 3, 10  # A class of fewer rows cannot be tested, or can hardly be learnt.


def find_label(table: Table, name: str | None, has_header: bool = True) -> str:
    """Return the label column. It is guessed only if exactly one column is named like a label."""
    if name is not None:
        found = table.find(name)
        heads = [number_in(each, table.decimal) for each in table.columns]
        numbers = [head for head in heads if head is not None]
        is_series = len(numbers) < 2 or (np.diff(numbers) > 0).all()  # such as years
        if has_header and number_in(found, table.decimal) is not None and not is_series:
            raise ValueError(f"{table.path} seems to lack a header. {table.describe_header()}")
        return found
    matches = [each for each in table.columns if folded(each) in LABEL_NAMES]
    if len(matches) != 1:
        raise ValueError(
            f"{table.path}: name the column to predict with --label. {table.describe_header()}"
        )
    log.info(f"Predicting the column {quoted(matches[0])}. --label chooses another.")
    return matches[0]


def class_key(text: str, exact: bool, decimal: str = ".") -> str:
    """Return what the spellings of one class share; "" for a missing label."""
    return text.strip() if exact else category_key(text, decimal)


def read_classes(table: Table, name: str, exact: bool) -> tuple[Indices, tuple[str, ...]]:
    """Return each row's class number, or −1, and the classes, each in its commonest spelling.

    Classes are sorted by value if all are numbers, and otherwise alphabetically.
    """
    codes, texts = table.texts(name)
    if len(texts) > _MANY * MAX_CLASSES:  # These are too many for spellings of a few classes.
        raise _too_many(f"{table.path}, column {quoted(name)}", len(texts))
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


def _too_many(where: str, n_labels: int) -> ValueError:
    return ValueError(
        f"{where}: {n_labels:,} different labels, above the limit of {MAX_CLASSES} classes. "
        "If they are measurements, pass --regression."
    )


def check_classes(where: str, codes: Indices, classes: Sequence[str]) -> None:
    """Refuse labels that are not classes, or too few to tune and test on; warn of rare ones."""
    counts = np.bincount(codes, minlength=len(classes))
    values = [number_in(name) for name in classes]
    advice = " If they are measurements, pass --regression." if None not in values else ""
    if len(classes) > MAX_CLASSES:
        raise _too_many(where, len(classes))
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
            f"rows.{advice}"
        )
    if rare := [name for name, count in zip(classes, counts, strict=True) if count < _RARE]:
        log.warning(
            f"Classes with fewer than {_RARE} rows can hardly be learnt or scored: {listed(rare)}. "
            "Check them for typing errors, or merge them with others."
        )
