"""Weka's ARFF format. SciPy's reader takes neither strings nor sparse rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

import pandas as pd

from svm_cli.messages import quoted
from svm_cli.reading.cells import PLAIN, Typed
from svm_cli.reading.files.layout import Row
from svm_cli.reading.table import Cells

ROW_WEIGHTS = "row.weights"  # The column for the weights in braces that rows may end in.
_WEIGHT = re.compile(r",\s*\{\s*([\d.eE+-]+)\s*\}$")
_JAVA_FIELDS = {
    **{"yyyy": "%Y", "yy": "%y", "MMMM": "%B", "MMM": "%b", "M": "%m", "d": "%d", "H": "%H"},
    **{"h": "%I", "m": "%M", "s": "%S", "S": "%f", "a": "%p", "E": "%a", "Z": "%z", "X": "%z"},
}
_VALUE = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,\s{}]+)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Attribute:
    """A column. `details` are a nominal one's values, or a date's format."""

    name: str
    kind: str
    details: tuple[str, ...]

    def applied_to(self, cells: Cells) -> Cells:
        """Return the column as it is declared, so that nothing about it is guessed."""
        if self.kind == "string" or not cells.is_text:
            return replace(cells, mark=None)
        cells = cells.mapped(lambda t: "" if t.strip() == "?" else t.strip())
        texts = [text for text in cells.texts[1] if text]
        if self.kind == "nominal":
            declared = {value.strip() for value in self.details}
            for text in [text for text in texts if text not in declared]:
                raise cells.error(text, "is not among the attribute's declared values.")
            return replace(cells, is_nominal=True)
        if self.kind != "date":
            return replace(
                cells.mapped(lambda t: Typed(t) if PLAIN.fullmatch(t.lower()) else t), mark=None
            )
        if not self.details:
            return cells
        form = re.sub(r"'([^']*)'|([A-Za-z])\2*", _python_field, self.details[0])
        moments = pd.to_datetime(texts, format=form, utc=True, errors="coerce")
        for text in pd.Index(texts)[moments.isna()]:
            raise cells.error(text, f"lacks the declared format {quoted(self.details[0])}.")
        plain = "%d %b %y %H:%M:%S.%f" if "%y" in form else "%Y-%m-%d %H:%M:%S.%f"
        spelt = dict(zip(texts, moments.strftime(plain), strict=True))
        return cells.mapped(lambda text: spelt.get(text, ""))


def _python_field(match: re.Match[str]) -> str:
    """Turn a field of Java's date formats, or its quoted text, into `strptime`'s."""
    return _JAVA_FIELDS.get(match[0]) or _JAVA_FIELDS.get(match[2]) or match[1] or match[0]


def is_arff(lines: list[str]) -> bool:
    """Whether these first lines start ARFF's header."""
    first = next((line for line in map(str.strip, lines) if line and line[0] != "%"), "")
    return first.lower().split()[:1] in (["@relation"], ["@attribute"])


def read_attributes(path: Path, lines: Iterator[tuple[int, str]]) -> list[Attribute]:
    """Read numbered lines up to and including @data."""
    attributes = []
    for number, line in lines:
        keyword = "".join(line.lower().split()[:1])
        if keyword == "@attribute":
            words = _values(line)[1:]
            if len(words) < 2 or ("{" not in line and words[1].lower() == "relational"):
                raise ValueError(
                    f"{path}, row {number}: an attribute needs a name and a flat type."
                )
            after_name = line[list(_VALUE.finditer(line))[1].end() :].lstrip()
            if after_name.startswith("{"):
                attributes.append(Attribute(words[0], "nominal", tuple(words[1:])))
            else:
                attributes.append(Attribute(words[0], words[1].lower(), tuple(words[2:])))
        elif keyword == "@data" and attributes:
            name, count = Counter(each.name for each in attributes).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{path}: {count} attributes are named {quoted(name)}.")
            return attributes
    raise ValueError(f"{path} starts as ARFF, but lacks @attribute lines followed by @data.")


def arff_rows(
    path: Path, lines: Iterator[tuple[int, str]], attributes: list[Attribute]
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells of each row below @data, with its weight last."""
    zeros = [each.details[0] if each.kind == "nominal" else "0" for each in attributes]
    for number, line in lines:
        if not (line := line.strip()) or line[0] == "%":
            continue
        if weight := _WEIGHT.search(line):
            line = line[: weight.start()]
        if line.startswith("{"):
            row, words = zeros.copy(), _values(line)
            for index, value in zip(words[::2], words[1::2], strict=False):
                if len(words) % 2 or not index.isdecimal() or float(index) >= len(row):
                    raise ValueError(f"{path}, row {number}: {quoted(index)} is not an attribute.")
                row[int(index)] = value
        elif "," in line and not re.search("""['"%]""", line):
            row = line.removesuffix(",").split(",")
        else:
            row = _values(line)
        if len(row) != len(attributes):
            raise ValueError(
                f"{path}, row {number}: there are {len(attributes)} attributes, but this row has "
                f"{len(row)} values."
            )
        yield number, [*row, weight[1] if weight else "1"]


def _values(line: str) -> Row:
    values = []
    for single, double, bare in _VALUE.findall(line):
        if bare.startswith("%"):  # The rest of the line is a comment.
            break
        values.append(
            bare or re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), single or double)
        )
    return values
