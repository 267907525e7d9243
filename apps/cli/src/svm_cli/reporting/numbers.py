"""Numbers as people write them."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from svm_cli.modelling.scores import ERRORS

_PLAIN = 1e-9, 1e15  # Outside these sizes an exponent is easier to read than the zeros.


def written(value: float, digits: int = 4) -> str:
    """Round to so many digits. They are grouped only from five on, so that a year stays a year.

    >>> [written(value) for value in (2007, 0.25, 12345.6, 2.5e6, -0.0000123456, -0.0)]
    ['2007', '0.25', '12,350', '2,500,000', '-0.00001235', '0']
    """
    short = f"{value + 0.0:.{digits}g}"
    if not _PLAIN[0] <= abs(value) < _PLAIN[1]:
        return short
    plain = Decimal(short)
    return f"{plain:,f}" if abs(plain) >= 10_000 else f"{plain:f}"


def score_text(
    name: str, scores: Mapping[str, float], intervals: Mapping[str, Sequence[float]]
) -> tuple[str, str]:
    """Return a score and its interval. Either is empty if it is not known."""
    values = [scores[name], *intervals.get(name, ())] if name in scores else []
    texts = [written(value) if name in ERRORS else f"{value:z.3f}" for value in values]
    return "".join(texts[:1]), " to ".join(texts[1:])
