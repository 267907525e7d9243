"""Read a student's points: one to a line, with the coordinates first and the label last."""

import csv
import math
import re
import unicodedata
from collections import Counter
from pathlib import Path

import numpy as np

from svm_worked_example.problem import ToyProblem

MAX_BYTES, MAX_POINTS, MAX_COORDINATES = 100_000, 60, 10
LARGEST_COORDINATE, SMALLEST_SPREAD = 10_000, 0.001
_LABEL_HEADINGS = ("label", "class")
_WHERE_LABELS_GO = 'The label comes last, or under the heading "label".'

Line = tuple[int, list[str]]


def read_points(path: Path) -> ToyProblem:
    """Read the file, or raise `ValueError` naming the line at fault."""
    lines = _split(_text(path))
    # A title or a header comes first, starts with no number, and has none in the table's columns.
    width = Counter(len(cells) for _, cells in reversed(lines)).most_common(1)[0][0]
    skipped: list[Line] = []
    while lines and _is_heading(lines[0][1], width):
        skipped.append(lines.pop(0))
    header = skipped[-1][1] if skipped and len(skipped[-1][1]) == width else ["?"] * width
    named = [k for k, name in enumerate(header) if name.casefold() in _LABEL_HEADINGS]
    label = named[-1] if named else width - 1
    # A column without a name holds row numbers.
    columns = [k for k in range(width) if k != label and header[k]]
    if not lines or not columns:
        raise ValueError('no points found. Write one to a line, with the label last: "2, 0, -1".')
    if len(lines) > MAX_POINTS or len(columns) > MAX_COORDINATES:
        raise ValueError(
            f"{len(lines):,} points of {len(columns):,} coordinates; the limits are {MAX_POINTS} "
            f"and {MAX_COORDINATES}. Use `svm train` for more."
        )
    has_commas = any("," in cell for _, cells in lines for cell in cells)
    X = np.array([_coordinates(line, width, columns, has_commas) for line in lines])
    if np.ptp(X, axis=0).max() < SMALLEST_SPREAD:
        raise ValueError(f"all the points lie within {SMALLEST_SPREAD} of each other. Scale them.")
    signs, remarks = _signs([(number, cells[label]) for number, cells in lines])
    remarks += [f"Line {number} is taken as a heading." for number, _ in skipped]
    return ToyProblem(X, np.array(signs), tuple(remarks))


def _text(path: Path) -> str:
    with path.open("rb") as file:
        content = file.read(MAX_BYTES + 1)
    if len(content) > MAX_BYTES:
        raise ValueError(f"the limit is {MAX_BYTES:,} bytes and {MAX_POINTS} points.")
    try:
        return content.decode("utf-8-sig")
    except UnicodeDecodeError:
        raise ValueError('this is not UTF-8 text. Save it as "CSV UTF-8".') from None


def _split(text: str) -> list[Line]:
    """Return the number and the cells of each line that has any, less empty columns at the ends."""
    text = unicodedata.normalize("NFKC", text).replace("−", "-")
    texts = [re.sub(r"(^|\s)#(\s.*|$)", "", line) for line in text.splitlines()]
    used = [line for line in texts if line.strip()]
    separator = next((s for s in "\t;|," if 2 * sum(s in line for line in used) > len(used)), None)
    lines = []
    for number, line in enumerate(texts, 1):
        if "\0" in line:
            raise ValueError(f'line {number} is not UTF-8 text. Save it as "CSV UTF-8".')
        if separator == ",":
            line = re.sub(r"^\s*\(([^(),]*,[^()]*)\)[\s,]*", r"\1,", line)  # (2, 0) -1
        cells = line.split()
        if separator:
            cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True), [])
        cells = [cell.strip() for cell in cells]
        while cells and not cells[-1]:
            cells.pop()
        if cells:
            lines.append((number, cells))
    if not lines:
        raise ValueError("the file is empty.")
    while not any(cells[0] for _, cells in lines):
        lines = [(number, cells[1:]) for number, cells in lines]
    return lines


def _number(cell: str) -> float | None:
    try:
        return float(cell.replace(",", "."))
    except ValueError:
        return None


def _is_heading(cells: list[str], width: int) -> bool:
    return all(_number(cell) is None for cell in (cells if len(cells) == width else cells[:1]))


def _coordinates(line: Line, width: int, columns: list[int], has_commas: bool) -> list[float]:
    number, cells = line
    if len(cells) != width:
        raise ValueError(f"line {number} has {len(cells)} values, where the others have {width}.")
    values = []
    for column in columns:
        cell = cells[column]
        where, value = f"line {number}, column {column + 1}: {cell[:30]!r}", _number(cell)
        if value is None or not math.isfinite(value):
            raise ValueError(f"{where} is not a number. {_WHERE_LABELS_GO}")
        if has_commas and re.fullmatch(r"[-+]?[1-9]\d{0,2}[,.]\d{3}", cell):
            raise ValueError(f"{where} could be thousands or decimals. Drop the mark, or add a 0.")
        if abs(value) > LARGEST_COORDINATE:
            raise ValueError(f"{where} is beyond ±{LARGEST_COORDINATE:,}. Use larger units.")
        values.append(value)
    return values


def _signs(labels: list[tuple[int, str]]) -> tuple[list[int], list[str]]:
    """Make the larger number, or the later word, class +1; and say so unless it is plain."""
    keys: list[tuple[float, str]] = []
    for number, label in labels:
        value = _number(label + "1" if label in ("-", "+") else label)
        if not label or (value is not None and math.isnan(value)):
            raise ValueError(f"line {number} has no label.")
        keys.append((math.inf, label.casefold()) if value is None else (value, f"{value + 0:g}"))
    classes = sorted(set(keys))
    if len(classes) != 2:
        found = ", ".join(
            f"{key[1][:30]!r} (line {labels[keys.index(key)][0]})" for key in classes[:5]
        )
        raise ValueError(
            f"the labels must be of two classes, not {len(classes)}: {found}. {_WHERE_LABELS_GO}"
        )
    (low, negative), (high, positive) = classes
    if low < high == math.inf:
        raise ValueError(f"one label is the number {negative}, but {positive[:30]!r} is no number.")
    remark = f"Class -1 is {negative!r}, and class +1 is {positive!r}."
    remarks = [] if (negative, positive) == ("-1", "1") else [remark]
    return [1 if key == classes[1] else -1 for key in keys], remarks
