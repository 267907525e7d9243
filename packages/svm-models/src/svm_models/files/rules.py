"""Rules for values, by which a file's fields and an estimator's parameters are checked."""

import math
from collections.abc import Callable
from numbers import Real
from typing import Any, NamedTuple

import numpy as np


class Rule(NamedTuple):
    """A description of the allowed values, and the test for them. `|` joins alternatives."""

    description: str
    allows: Callable[[Any], bool]

    def __or__(self, other: "Rule") -> "Rule":
        description = f"{self.description} or {other.description}"
        return Rule(description, lambda value: self.allows(value) or other.allows(value))


def one_of(*options: str) -> Rule:
    """Allow these strings."""
    names = ", ".join(map(repr, options))
    return Rule(
        f"a str among {{{names}}}", lambda value: isinstance(value, str) and value in options
    )


def number(description: str, allows: Callable[[Any], bool]) -> Rule:
    """Allow real numbers that pass a test. NaN fails every comparison."""
    return Rule(description, lambda value: isinstance(value, Real) and allows(value))


def instance_of(description: str, *kinds: type) -> Rule:
    """Allow values of these types."""
    return Rule(description, lambda value: isinstance(value, kinds))


NONE = Rule("None", lambda value: value is None)
BOOLEAN = instance_of("a bool", bool, np.bool_)
POSITIVE = number("a float in the range (0.0, inf)", lambda value: 0 < value < math.inf)
NOT_NEGATIVE = number("a float in the range [0.0, inf)", lambda value: 0 <= value < math.inf)
FINITE = number("a finite float", math.isfinite)

ANY_NUMBER = number("a number", lambda _: True)
