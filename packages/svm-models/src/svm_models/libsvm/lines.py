"""What the model files of LIBSVM and LIBLINEAR share: lines of words, and a header of keys."""

import re
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from os import PathLike
from pathlib import Path
from typing import IO, Any

from svm_datasets.files import MAX_LINE_LENGTH

from svm_models.files.record import blaming

C_INTEGERS = range(-(2**31), 2**31)
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")

Header = dict[str, list[Any]]
Keys = dict[str, Callable[[str], Any]]  # For each header line, the reader of one of its values.


class Lines:
    """The words of each line that has any. `place` names the line for as long as it is read."""

    def __init__(self, file: IO[str]) -> None:
        self._file, self._number, self.place = file, 0, ""
        self.lacks_last_break = False
        self._next: list[str] = []

    def __iter__(self) -> Iterator[list[str]]:
        while words := self._next or self._read():
            self._next = []
            yield words
        self.place = ""

    def peek(self) -> str:
        """Return the next line's first word, and leave the line to be read."""
        self._next = self._next or self._read()
        return self._next[0] if self._next else ""

    def _read(self) -> list[str]:
        while line := self._file.readline(MAX_LINE_LENGTH):
            self._number += 1
            self.place = f"line {self._number}: "
            if len(line) == MAX_LINE_LENGTH:
                raise ValueError(f"it is longer than {MAX_LINE_LENGTH:,} characters")
            if words := line.split():
                self.lacks_last_break = not line.endswith("\n")
                return words
        return []


@contextmanager
def lines_of(path: str | PathLike[str]) -> Iterator[Lines]:
    """Open a model. A `ValueError` in the block becomes a `ModelFileError` that names the line."""
    with blaming(path), Path(path).open(encoding="utf-8-sig") as file:
        lines = Lines(file)
        try:
            yield lines
        except UnicodeDecodeError:
            raise ValueError("it is not a LIBSVM model, as it is not UTF-8 text") from None
        except ValueError as error:
            raise ValueError(f"{lines.place}{error}") from None


def read_header(lines: Lines, keys: Keys, end: str, program: str) -> Header:
    """Read `key value value …` lines, up to the line that is just `end`."""
    header: Header = {}
    for key, *words in lines:
        if key == end and not words:
            lines.place = ""
            return header
        if key not in keys:
            raise ValueError(f"{key!r:.40} does not start a header line of a {program} model")
        if key in header:
            raise ValueError(f"{key} is given twice")
        header[key] = [keys[key](word) for word in words]
    raise ValueError(f"it is truncated: there is no line {end}" if header else "it is empty")


def values_of(header: Header, key: str, count: int) -> list[Any]:
    """Return a header line that must be there, with so many values."""
    if key not in header:
        raise ValueError(f"the header has no line {key}")
    if len(header[key]) != count:
        raise ValueError(f"{key} has {len(header[key]):,} values, but should have {count:,}")
    return header[key]


def check_classes(header: Header, kind: str, has_labels: bool) -> int:
    """Check the lines `nr_class`, which is 2 for a model without labels, and `label`."""
    n_classes: int = values_of(header, "nr_class", 1)[0]
    if n_classes < 1 or (n_classes != 2 and not has_labels):
        raise ValueError(f"nr_class cannot be {n_classes} for {kind}")
    if has_labels and len(set(values_of(header, "label", n_classes))) < n_classes:
        raise ValueError("a label is given twice")
    return n_classes


def integer(word: str, allowed: range = C_INTEGERS) -> int:
    """Read an integer within a range."""
    if not (_INTEGER.fullmatch(word) and (value := int(word)) in allowed):
        limits = f"from {allowed.start:,} to the limit of {allowed.stop - 1:,}"
        raise ValueError(f"{word!r:.40} is not an integer {limits}")
    return value


def count(word: str) -> int:
    """Read an integer that is not negative."""
    return integer(word, range(C_INTEGERS.stop))


def one_of(*names: str) -> Callable[[str], str]:
    """Return a reader of one of these words."""

    def name(word: str) -> str:
        if word not in names:
            raise ValueError(f"{word!r:.40} is not one of {', '.join(names)}")
        return word

    return name
