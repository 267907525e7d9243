"""Numbers, vectors and tables, written as one would on paper."""

import math
import textwrap
from collections.abc import Iterable, Sequence
from fractions import Fraction

from svm_solvers.textbook import Hyperplane

_ROUNDING = 1e-10
_LARGEST_DENOMINATOR = 30


def number(value: float) -> str:
    """Four decimals, or four digits of a very small number.

    >>> number(2.5), number(3 / 26), number(-1e-15), number(2e-6), number(math.inf)
    ('2.5', '0.1154', '0', '2e-06', '∞')
    """
    if math.isinf(value):
        return "∞" if value > 0 else "-∞"
    if abs(value) < _ROUNDING:
        return "0"
    return f"{value:.4g}" if abs(value) < 1e-3 else f"{value:.4f}".rstrip("0").rstrip(".")


def exact(value: float) -> str:
    """A simple fraction where the decimals would not end, and otherwise `number`.

    >>> exact(-11 / 3), exact(1.5), exact(math.sqrt(2))
    ('-11/3', '1.5', '1.4142')
    """
    if math.isfinite(value):
        fraction = Fraction(float(value)).limit_denominator(_LARGEST_DENOMINATOR)
        if abs(fraction - value) < 1e-8 and 10**4 % fraction.denominator:
            return str(fraction)
    return number(value)


def vector(values: Iterable[float]) -> str:
    return f"({', '.join(map(exact, values))})"


def rows(indices: Iterable[int]) -> str:
    return "{" + ", ".join(map(str, indices)) + "}"


def hyperplane(plane: Hyperplane) -> str:
    return f"w = {vector(plane.w)}, b = {exact(plane.b)}"


def paragraph(text: str) -> str:
    """Wrap the text, but not at an equals sign."""
    return textwrap.fill(text.replace(" = ", "\0"), 92).replace("\0", " = ")


def table(header: Sequence[str], body: Iterable[Sequence[object]]) -> str:
    """Align columns to the right, under a rule. Floats are written by `exact`."""
    cells = [[exact(c) if isinstance(c, float) else str(c) for c in row] for row in [header, *body]]
    widths = [max(map(len, column)) for column in zip(*cells, strict=True)]
    cells.insert(1, ["-" * width for width in widths])
    return "\n".join(("  " + "  ".join(map(str.rjust, row, widths))).rstrip() for row in cells)
