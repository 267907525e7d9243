"""How people spell numbers, missing values and categories."""

import math
import re
import unicodedata
from collections.abc import Iterable, Iterator
from decimal import MAX_PREC, Context, Decimal
from itertools import islice
from numbers import Number

from svm_cli.options import DecimalMark, Notation

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
# These are categories in their own right, such as the class "-", but among numbers they are gaps.
MISSING_AMONG_NUMBERS = MISSING | {"-", "--", "–", "—", ".", "none"}
MARKS: tuple[DecimalMark, ...] = (".", ",")
_CELLS_TO_JUDGE, _ENOUGH_FRACTIONS = 200, 10

PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_DECORATED = re.compile(
    r"(?P<sign>[-+(]?)(?P<currency>[$€£¥₹]?) ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d[\d.,'’ ]*?(?:e[+-]?\d+)?) ?(?P<unit>[%$€£¥₹kmb]?|bn)(?P<end>[-)]?)",
    re.ASCII,
)
_MULTIPLES = {"k": 1e3, "m": 1e6, "b": 1e9, "bn": 1e9}
_GROUPED = {
    ".": re.compile(r"[1-9]\d{0,2}(,\d\d)*([,'’ ]\d{3})+(\.\d*)?"),  # India also groups by two.
    ",": re.compile(r"[1-9]\d{0,2}([.'’ ]\d{3})+(,\d*)?"),
}
_THREE_DIGITS = re.compile(r"\d[.,]\d{3}(?!\d)")
_DURATION = re.compile(r"(?:(-?\d{1,9}) days?,? \+?)?(\d{1,9}):([0-5]\d):([0-5]\d(?:\.\d+)?)")
_TIME_OF_DAY = re.compile(r"([01]?\d|2[0-4]):[0-5]\d")


class Typed(str):
    """A cell that its source held as a number. It has a point, whatever its column's mark is."""


def spelt(value: object) -> str:
    """Return the cell for a value of any type; an empty one for None and NaN."""
    if isinstance(value, Number) and not isinstance(value, bool):
        return Typed(str(value).removesuffix(".0")) if value == value else ""
    if isinstance(value, bytes):
        return value.decode(errors="backslashreplace")
    return value if isinstance(value, str) else "" if value is None else str(value)


def folded(text: str) -> str:
    """Remove the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def name_key(name: str) -> str:
    """Return what the spellings of a column's name share. NumPy starts its header with a #."""
    return folded(name).removeprefix("# ")


def category_key(text: str, decimal: str | None = ".") -> str:
    """Return what the spellings that may be one category share; "" for a missing value.

    >>> [category_key(text) for text in (" Yes", "YES", "1", "+1.0", "01", "N/A")]
    ['yes', 'yes', '1', '1', '1', '']
    """
    text = folded(text)
    if PLAIN.fullmatch(digits := text.replace(decimal or ".", ".").replace("−", "-")):
        return f"{Decimal(digits).normalize(Context(MAX_PREC)):zf}"
    return "" if text in MISSING else text


def number_in(text: str, decimal: str = ".") -> float | None:
    """Return the number in a cell, NaN if it is missing, and None if it holds something else.

    >>> [number_in(text, ",") for text in ("1.234,5 €", "(3)", "12 %", "$1,5M", "n/a", "1.5")]
    [1234.5, -3.0, 0.12, 1500000.0, nan, None]
    >>> number_in("1 day, 6:00:00"), number_in("5 m")
    (1.25, None)
    """
    if isinstance(text, Typed) or (decimal == "." and PLAIN.fullmatch(text)):
        return float(text)
    text = folded(text).replace("−", "-")
    if text in MISSING_AMONG_NUMBERS:
        return math.nan
    if re.fullmatch(r"[+-]?inf(inity)?", text):
        return float(text)
    text += ":00" if _TIME_OF_DAY.fullmatch(text) else ""
    if match := _DURATION.fullmatch(text):  # It counts in days, as dates do.
        days, hours, minutes, seconds = map(float, match.groups("0"))
        return days + (3600 * hours + 60 * minutes + seconds) / 86400
    match = _DECORATED.fullmatch(text)
    if not match or (match["sign"] == "(") != (match["end"] == ")"):
        return None
    digits, unit = match["digits"], match["unit"]
    if _GROUPED[decimal].fullmatch(digits):
        digits = re.sub(rf"[^\d{decimal}]", "", digits)
    if (decimal == "," and "." in digits) or (unit in _MULTIPLES and not match["currency"]):
        return None
    try:
        value = float(digits.replace(decimal, ".")) * _MULTIPLES.get(unit, 1)
    except ValueError:
        return None
    is_negative = match["sign"] == "-" or match["late_sign"] or match["end"]
    return (-value if is_negative else value) / (100 if unit == "%" else 1)


def is_number(text: str) -> bool:
    """Whether a cell holds a number, under either decimal mark, and not a gap."""
    values = (number_in(text, mark) for mark in MARKS)
    return any(value is not None and not math.isnan(value) for value in values)


def gap_numbers(notation: Notation) -> list[float]:
    """Return the numbers that stand for a gap."""
    marks = notation.decimal or ".", *MARKS
    words = filter(is_number, notation.missing)
    return [next(x for mark in marks if (x := number_in(w, mark)) is not None) for w in words]


def is_ambiguous(text: str) -> bool:
    """Whether a cell, such as 1,234, is another number under each decimal mark."""
    values = {number_in(text, mark) for mark in MARKS if _THREE_DIGITS.search(text)}
    return len(values - {None}) > 1


def shown_marks(texts: Iterable[str]) -> Iterator[tuple[DecimalMark, str]]:
    """Yield those of the first cells that are numbers under one mark only, each after its mark."""
    marked = (text for text in texts if ("." in text or "," in text) and type(text) is not Typed)
    for text in islice(marked, _CELLS_TO_JUDGE):
        if PLAIN.fullmatch(text) and not _THREE_DIGITS.search(text):  # This only saves time.
            yield ".", text
        elif len(marks := [mark for mark in MARKS if number_in(text, mark) is not None]) == 1:
            yield marks[0], text


def proven_mark(texts: Iterable[str]) -> DecimalMark | None:
    """Return the mark of a column of measurements, which has many different fractions.

    Choices such as 1,2 and addresses such as 192.168.100.200 prove nothing.
    """
    counts = dict.fromkeys(MARKS, 0)
    for mark, text in shown_marks(dict.fromkeys(texts)):
        counts[mark] += mark in text and len(text.strip()) > 3
        if counts[mark] > _ENOUGH_FRACTIONS:
            return mark
    return None
