"""Weka's ARFF format. SciPy's reader takes neither strings nor sparse rows."""

import re
from collections import Counter
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from svm_cli.messages import quoted
from svm_cli.reading.layout import Row

_VALUE = re.compile(r"""'((?:[^'\\]|\\.)*+)'|"((?:[^"\\]|\\.)*+)"|([^,\s{}]+)""")
_ESCAPES = {"n": "\n", "r": "\r", "t": "\t"}


@dataclass(frozen=True)
class Attribute:
    """A column. `zero` is what a sparse row leaves out: 0, or a nominal one's first value."""

    name: str
    is_nominal: bool
    zero: str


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
            if len(words) < 2 or words[1].lower() == "relational":
                raise ValueError(
                    f"{path}, row {number}: an attribute needs a name and a flat type."
                )
            is_nominal = "{" in line and "}" in line and words[1].lower() not in ("numeric", "real")
            attributes.append(Attribute(words[0], is_nominal, words[1] if is_nominal else "0"))
        elif keyword == "@data" and attributes:
            name, count = Counter(each.name for each in attributes).most_common(1)[0]
            if count > 1:
                raise ValueError(f"{path}: {count} attributes are named {quoted(name)}.")
            return attributes
    raise ValueError(f"{path} starts as ARFF, but lacks @attribute lines followed by @data.")


def arff_rows(
    path: Path, lines: Iterator[tuple[int, str]], attributes: list[Attribute]
) -> Iterator[tuple[int, Row]]:
    """Yield the line number and the cells of each row below @data."""
    for number, line in lines:
        if not (line := line.strip()) or line[0] == "%":
            continue
        if line[0] == "{":
            row, words = [each.zero for each in attributes], _values(line)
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
        yield number, row


def _values(line: str) -> Row:
    values = []
    for single, double, bare in _VALUE.findall(line):
        if bare.startswith("%"):  # The rest of the line is a comment.
            break
        values.append(
            bare or re.sub(r"\\(.)", lambda m: _ESCAPES.get(m[1], m[1]), single or double)
        )
    return values
