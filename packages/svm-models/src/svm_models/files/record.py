"""Checked access to what a file holds: nothing is used before its type and shape are known."""

import reprlib
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from os import PathLike
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray
from scipy import sparse
from svm_kernels.arrays import Floats, Indices, Matrix

from svm_models.files.rules import Rule, instance_of

Shape = tuple[int | None, ...]  # None stands for any length.
Value = TypeVar("Value")

TEXT = instance_of("text", str)
LIST = instance_of("a list", list)


class ModelFileError(ValueError):
    """A model file is damaged, inconsistent, too large, or not one that this version reads."""


@contextmanager
def blaming(path: str | PathLike[str]) -> Iterator[None]:
    """Turn a `ValueError` into a `ModelFileError` that names the file."""
    try:
        yield
    except ModelFileError:
        raise
    except ValueError as error:
        cause = " ".join(str(error).split()).rstrip(".")
        raise ModelFileError(f"Cannot read {path}: {cause}.") from None


def integer(lowest: int, highest: int) -> Rule:
    """Allow integers from `lowest` to `highest`."""
    return Rule(
        f"an integer from {lowest:,} to {highest:,}",
        lambda value: type(value) is int and lowest <= value <= highest,
    )


COUNT = integer(0, 2**62)


@dataclass(frozen=True)
class Record:
    """A dictionary from a file. Each getter raises a `ValueError` that says where the fault is.

    `checked` gathers what the getters have returned. So a writer can offer a reader all that it
    has, and store only that: the reader alone then states the format.

    >>> Record({"mean": np.zeros(3)}, "scaler").floats("mean", (2,))
    Traceback (most recent call last):
    ValueError: scaler.mean has shape (3,), but should have (2,)
    """

    fields: dict[Any, Any]
    place: str = ""
    checked: dict[str, Any] = field(default_factory=dict)

    def __contains__(self, name: str) -> bool:
        return name in self.fields

    def require(self, condition: object, name: str, complaint: str) -> None:
        """Raise the complaint about a field unless the condition holds."""
        if not condition:
            raise ValueError(f"{self._place_of(name)} {complaint}")

    def value(self, name: str, rule: Rule) -> Any:
        """Return a field that the rule allows."""
        self.require(name in self, name, "is missing")
        value = self.fields[name]
        if not rule.allows(value):
            self.require(False, name, f"should be {rule.description}, not {reprlib.repr(value)}")
        return self._keep(name, value)

    def record(self, name: str) -> "Record":
        """Return a field that is itself a dictionary."""
        fields = self.value(name, instance_of("an object", dict))
        return Record(fields, self._place_of(name), self._keep(name, {}))

    def records(self, name: str) -> list["Record"]:
        """Return a field that is a list of dictionaries."""
        items = {f"{name}[{at}]": item for at, item in enumerate(self.value(name, LIST))}
        records = [Record(items, self.place).record(key) for key in items]
        self._keep(name, [record.checked for record in records])
        return records

    def array(self, name: str, shape: Shape, kinds: str) -> NDArray[Any]:
        """Return an array whose type is one of NumPy's `kinds`, such as "iu" for integers."""
        array: NDArray[Any] = self.value(name, instance_of("an array", np.ndarray))
        self.require(array.dtype.kind in kinds, name, f"should not be of type {array.dtype}")
        self._check_shape(name, array.shape, shape)
        return array

    def floats(self, name: str, shape: Shape) -> Floats:
        """Return an array of finite numbers."""
        array = np.asarray(self.array(name, shape, "f"), np.float64)
        self.require(np.isfinite(array).all(), name, "has a value that is not finite")
        return self._keep(name, array)

    def integers(self, name: str, shape: Shape, below: int) -> Indices:
        """Return an array of integers from 0 up to, but not including, `below`."""
        array = self.array(name, shape, "iu")
        in_range = array.size == 0 or (int(array.min()) >= 0 and int(array.max()) < below)
        self.require(in_range, name, f"has a value outside 0 to {below - 1:,}")
        return self._keep(name, array.astype(np.int64))

    def matrix(self, name: str, shape: Shape) -> Matrix:
        """Return a dense or sparse matrix of finite numbers."""
        matrix: Matrix = self.fields.get(name)
        if not sparse.issparse(matrix):
            return self.floats(name, shape)
        self._check_shape(name, matrix.shape, shape)
        return self._keep(name, matrix)

    def has_array(self, name: str) -> bool:
        """Whether a field that may be a number or an array is the latter."""
        return isinstance(self.fields.get(name), np.ndarray)

    def _keep(self, name: str, value: Value) -> Value:
        self.checked[name] = value
        return value

    def _check_shape(self, name: str, found: Shape, wanted: Shape) -> None:
        fits = len(found) == len(wanted) and all(
            length in (None, actual) for actual, length in zip(found, wanted, strict=True)
        )
        shown = str(wanted).replace("None", "any")
        self.require(fits, name, f"has shape {found}, but should have {shown}")

    def _place_of(self, name: str) -> str:
        return f"{self.place}.{name}" if self.place else name
