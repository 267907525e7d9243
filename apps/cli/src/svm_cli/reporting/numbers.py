"""Numbers as people write them."""

from collections.abc import Mapping, Sequence
from decimal import Decimal

from svm_cli.modelling.scores import ERRORS

_PLAIN = 1e-9, 1e15  # Outside these sizes an exponent is easier to read than the zeros.


def written(value: float, digits: int = 4) -> str:
    """Round to so many digits, and write them out in groups.

    >>> [written(value) for value in (4478.2, 0.25, 12345.6, 2.5e6, -0.0000123456, -0.0)]
    ['4,478', '0.25', '12,350', '2,500,000', '-0.00001235', '0']
    """
    short = f"{value:z.{digits}g}"
    return f"{Decimal(short):,f}" if _PLAIN[0] <= abs(value) < _PLAIN[1] else short


def score_text(
    name: str, scores: Mapping[str, float], intervals: Mapping[str, Sequence[float]]
) -> tuple[str, str]:
    """Return a score and its interval. Either is empty if there is none to give."""
    values = [scores[name], *intervals.get(name, ())] if name in scores else []
    texts = [written(value) if name in ERRORS else f"{value:z.3f}" for value in values]
    return "".join(texts[:1]), " to ".join(texts[1:]) if len(set(texts)) > 1 else ""
