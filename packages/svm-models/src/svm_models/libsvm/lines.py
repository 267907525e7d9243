"""What the model files of LIBSVM and LIBLINEAR share: lines of words, and a header of keys."""

import re
from collections.abc import Callable, Iterator
from itertools import chain
from typing import IO, Any, NamedTuple

from svm_datasets.files import MAX_LINE_LENGTH

from svm_models.model import Model

C_INTEGERS = range(-(2**31), 2**31)
_INTEGER = re.compile(r"[-+]?[0-9]{1,30}")

Keys = dict[str, Callable[[str], Any]]  # For each header line, the reader of one of its values.


class ReadModel(NamedTuple):
    """A model, and what its file says of the fit."""

    model: Model
    kind: str  # LIBSVM's `svm_type`, or "linear_svc" or "linear_svr"
    parameters: dict[str, Any]  # by scikit-learn's names


class Lines:
    """The words of each line that has any. `place` names the line for as long as it is read."""

    def __init__(self, file: IO[str]) -> None:
        self.place, self.lacks_last_break = "", False
        self.words = self._words_in(file)

    def _words_in(self, file: IO[str]) -> Iterator[list[str]]:
        for number, line in enumerate(iter(lambda: file.readline(MAX_LINE_LENGTH), ""), 1):
            self.place = f"line {number}: "
            if len(line) == MAX_LINE_LENGTH:
                raise ValueError(f"it is longer than {MAX_LINE_LENGTH:,} characters")
            if words := line.split():
                self.lacks_last_break = not line.endswith("\n")
                yield words
        self.place = ""

    def peek(self) -> str:
        """Return the next line's first word, and leave the line to be read."""
        if not (words := next(self.words, None)):
            raise ValueError("it is empty")
        self.words = chain([words], self.words)
        return words[0]


class Header(dict[str, list[Any]]):
    """The `key value value …` lines, up to the line that is just `end`."""

    def __init__(self, lines: Lines, keys: Keys, end: str, program: str) -> None:
        for key, *words in lines.words:
            if key == end and not words:
                lines.place = ""
                return
            if key not in keys:
                raise ValueError(f"{key!r:.40} does not start a header line of a {program} model")
            if key in self:
                raise ValueError(f"{key} is given twice")
            self[key] = [keys[key](word) for word in words]
        raise ValueError(f"it is truncated: there is no line {end}")

    def line(self, key: str, count: int) -> list[Any]:
        """Return a line that must be there, with so many values."""
        if key not in self:
            raise ValueError(f"the header has no line {key}")
        if len(self[key]) != count:
            raise ValueError(f"{key} has {len(self[key]):,} values, but should have {count:,}")
        return self[key]

    def single(self, key: str) -> Any:
        """Return a line's only value."""
        return self.line(key, 1)[0]

    def n_classes(self, kind: str, has_labels: bool) -> int:
        """Check the lines `nr_class`, which is 2 for a model without labels, and `label`."""
        n_classes: int = self.single("nr_class")
        if n_classes < 1 or (n_classes != 2 and not has_labels):
            raise ValueError(f"nr_class cannot be {n_classes} for {kind}")
        if has_labels and len(set(self.line("label", n_classes))) < n_classes:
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
