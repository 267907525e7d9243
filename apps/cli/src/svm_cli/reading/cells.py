"""How people spell numbers, missing values and categories."""

import math
import re
import unicodedata
from collections import Counter
from collections.abc import Iterable
from decimal import Decimal

from svm_cli.messages import quoted
from svm_cli.options import DecimalMark

MISSING = frozenset({"", "na", "n/a", "#n/a", "<na>", "nan", "null", "?"})
# These are categories in their own right, such as the class "-", but among numbers they are gaps.
MISSING_AMONG_NUMBERS = MISSING | {"-", "--", "–", "—", ".", "none"}

_ENOUGH_VOTES = 1000  # So many cells that agree settle the decimal mark.

_PLAIN = re.compile(r"[+-]?(\d+\.?\d*|\.\d+)(e[+-]?\d{1,3})?", re.ASCII)
_DECORATED = re.compile(
    r"(?P<sign>[-+(]?)[$€£¥₹]? ?(?P<late_sign>-?)"
    r"(?P<digits>[.,]?\d[\d.,'’ ]*?(?:e[+-]?\d+)?) ?(?P<unit>[%$€£¥₹]?)(?P<end>[-)]?)",
    re.ASCII,
)
_GROUPED = {
    mark: re.compile(rf"[1-9]\d{{0,2}}([{other}'’ ]\d{{2,3}})*[{other}'’ ]\d{{3}}([{mark}]\d*)?")
    for mark, other in (".,", ",.")
}


def folded(text: str) -> str:
    """Remove the differences of case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).casefold().split())


def category_key(text: str, decimal: str = ".") -> str:
    """Return what all spellings of one category share; "" for a missing value.

    >>> [category_key(text) for text in (" Yes", "YES", "1", "+1.0", "01", "N/A")]
    ['yes', 'yes', '1', '1', '1', '']
    """
    text = folded(text)
    if _PLAIN.fullmatch(digits := text.replace(decimal, ".").replace("−", "-")):
        number = Decimal(digits)
        digits = f"{number:f}" if number else "0"
        return digits.rstrip("0").rstrip(".") if "." in digits else digits
    return "" if text in MISSING else text


def number_in(text: str, decimal: str = ".") -> float | None:
    """Return the number in a cell, NaN if it is missing, and None if it holds something else.

    >>> [number_in(text, ",") for text in ("1.234,5 €", "(3)", "12 %", "n/a", "1.5", "abc")]
    [1234.5, -3.0, 0.12, nan, None, None]
    """
    text = folded(text).replace("−", "-")
    if text in MISSING_AMONG_NUMBERS:
        return math.nan
    if re.fullmatch(r"[+-]?inf(inity)?", text):
        return float(text)
    match = _DECORATED.fullmatch(text)
    if not match or (match["sign"] == "(") != (match["end"] == ")"):
        return None
    digits = match["digits"]
    if _GROUPED[decimal].fullmatch(digits):
        digits = re.sub(rf"[^\d{decimal}]", "", digits)
    if decimal == "," and "." in digits:
        return None
    try:
        value = float(digits.replace(decimal, "."))
    except ValueError:
        return None
    is_negative = match["sign"] == "-" or match["late_sign"] or match["end"]
    return (-value if is_negative else value) / (100 if match["unit"] == "%" else 1)


def is_number(text: str) -> bool:
    """Whether a cell holds a number, under either decimal mark, and not a gap."""
    values = (number_in(text, mark) for mark in ".,")
    return any(value is not None and not math.isnan(value) for value in values)


def other_mark(decimal: str) -> str:
    """Return the decimal mark that is not this one."""
    return "," if decimal == "." else "."


def decimal_mark(cells: Iterable[str], separator: str) -> DecimalMark:
    """Return the mark under which most cells are numbers. Refuse to guess what 1,234 means."""
    votes: Counter[str] = Counter()
    doubtful = None
    for cell in cells:
        if len(cell) > 1 and ("." in cell or "," in cell):
            marks = [mark for mark in ".," if number_in(cell, mark) is not None]
            if len(marks) == 1:
                votes.update(marks)
                if votes.total() >= _ENOUGH_VOTES and len(votes) == 1:
                    break
            elif marks and ("," in cell or separator == ";") and any(map(str.isdigit, cell)):
                doubtful = doubtful or cell
    if doubtful and not votes:
        raise ValueError(
            f"{quoted(doubtful)} could hold a decimal mark or a thousands separator. "
            "Pass --decimal . or --decimal ,"
        )
    return "," if votes[","] > votes["."] else "."
