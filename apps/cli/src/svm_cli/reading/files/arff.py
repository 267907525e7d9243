"""Weka's ARFF format. SciPy's reader takes neither strings nor sparse rows."""

import re
from collections.abc import Iterator
from dataclasses import replace
from itertools import zip_longest
from pathlib import Path

import pandas as pd

from svm_cli.messages import quoted
from svm_cli.options import Dialect
from svm_cli.reading.cells import PLAIN, Typed
from svm_cli.reading.files.records import Expected, Record, Row, gathered
from svm_cli.reading.files.text import count_lines, read_lines
from svm_cli.reading.table import Cells, Table, refuse_repeats

_Lines = Iterator[tuple[int, str]]  # each after its number
ROW_WEIGHTS = "row.weights"  # The column for the weights in braces that rows may end in.
_WEIGHT = re.compile(r",\s*\{\s*([\d.eE+-]+)\s*\}$")
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H"},
    **{"h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a", "Z": "%z", "X": "%z"},
}
# A comment, a value in either kind of quotation marks, or a bare one.
_VALUE = re.compile(r"""%.*|'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,\s{}]+)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


def read_arff(path: Path, dialect: Dialect, expected: Expected) -> Table:
    """Read a table, dense or sparse, with each column as it is declared."""
    numbered = enumerate(map(str.strip, read_lines(path, dialect)), 1)
    lines = ((number, line) for number, line in numbered if line and line[0] != "%")
    attributes = _attributes(path, lines)
    refuse_repeats(path, names := [name for name, *_ in attributes])
    as_text = [*expected.as_text, *(n for n, kind, *_ in attributes if kind in ("nominal", "date"))]
    records, n_lines = _records(path, lines, attributes), count_lines(path, dialect, len(names))
    *columns, weights = gathered(path, [*names, ROW_WEIGHTS], records, n_lines, as_text)
    columns = [_as_declared(c, *a[1:]) for c, a in zip(columns, attributes, strict=True)]
    return Table([*columns, weights] if len(weights.texts[1]) > 1 else columns)


def _attributes(path: Path, lines: _Lines) -> list[Row]:
    """Read up to @data. Return each name and type, with a date's format or the nominal values."""
    attributes = []
    for number, line in lines:
        if line.lower().startswith("@attribute"):
            _, *words = _values(line)
            if "{" in _VALUE.sub("", line):
                words.insert(1, "nominal")
            if len(words) < 2 or words[1].lower() == "relational":
                raise ValueError(f"{path}, row {number}: an attribute needs a name and flat type.")
            attributes.append([words[0], words[1].lower(), *words[2:]])
        elif line.lower().startswith("@data") and attributes:
            return attributes
    raise ValueError(f"{path} starts as ARFF, but lacks @attribute lines followed by @data.")


def _records(path: Path, lines: _Lines, attributes: list[Row]) -> Iterator[Record]:
    """Yield the rows below @data, each with its weight last."""
    zeros = [values[0] if kind == "nominal" and values else "0" for _, kind, *values in attributes]
    for number, line in lines:
        if weight := _WEIGHT.search(line):
            line = line[: weight.start()]
        is_plain = "," in line and not re.search("""['"%{]""", line)  # This only saves time.
        row = line.removesuffix(",").split(",") if is_plain else _values(line)
        if line.startswith("{"):
            row, words = zeros.copy(), row
            for index, value in zip_longest(words[::2], words[1::2]):
                if value is None or not index.isdecimal() or float(index) >= len(row):
                    raise ValueError(f"{path}, row {number}: {quoted(index)} is not an attribute.")
                row[int(index)] = value
        if len(row) != len(zeros):
            problem = f"there are {len(zeros)} attributes, but this row has {len(row)} values."
            raise ValueError(f"{path}, row {number}: {problem}")
        yield number, [*row, weight[1] if weight else "1"]


def _values(line: str) -> Row:
    def unescaped(text: str) -> str:
        return re.sub(r"\\(.)", lambda match: _ESCAPES.get(match[1], match[1]), text)

    return [m[3] or unescaped(m[m.lastindex]) for m in _VALUE.finditer(line) if m.lastindex]


def _as_declared(cells: Cells, kind: str, *details: str) -> Cells:
    """Return the column so that nothing about it is left to guess."""
    if kind == "string" or not cells.is_text:
        return replace(cells, mark=None)
    cells = cells.mapped(lambda text: "" if text.strip() == "?" else text.strip())
    texts = pd.Index([text for text in cells.texts[1] if text], dtype=object)
    if kind == "nominal":
        for text in texts[~texts.isin([value.strip() for value in details])]:
            raise cells.error(text, "is not among the attribute's declared values.")
        return replace(cells, is_nominal=True)
    if kind == "date" and details:
        form = re.sub(r"'([^']*)'|([A-Za-z])\2*", _python_field, details[0])
        moments = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
        for text in texts[moments.isna()]:
            raise cells.error(text, f"lacks the declared format {quoted(details[0])}.")
        plain = "%d %b %y %H:%M:%S.%f" if "%y" in form else "%Y-%m-%d %H:%M:%S.%f"
        spelt = dict(zip(texts, moments.strftime(plain), strict=True))
        return cells.mapped(lambda text: spelt.get(text, ""))
    return replace(cells, mark=None).mapped(lambda t: Typed(t) if PLAIN.fullmatch(t.lower()) else t)


def _python_field(match: re.Match[str]) -> str:
    """Turn a field of Java's date formats, or its quoted text, into `strptime`'s."""
    return _JAVA_FIELDS.get(match[0]) or _JAVA_FIELDS.get(match[2]) or match[1] or match[0]
