"""Turn a column of dates into days since 1970, never guessing between day and month."""

import re

import numpy as np
import pandas as pd
from svm_kernels.arrays import Floats

from svm_cli.messages import quoted
from svm_cli.options import DateOrder
from svm_cli.reading.cells import MISSING_AMONG_NUMBERS, folded
from svm_cli.reading.table import Table

_MONTH = r"(?:jan|feb|mar|apr|may|jun|jul|aug|sep|oct|nov|dec)[a-z]*\.?"
_TIME = r"(?:,?[ t]\d{1,2}:\d\d.*)?"
_YEAR_FIRST = rf"\d{{4}}[-/.]\d\d?[-/.]\d\d?{_TIME}"
_NAMED_MONTH = (
    rf"(?:[a-z]+,? )?(?:\d\d?\w{{0,2}}\.?[- /]{_MONTH}|{_MONTH}[- /]\d\d?\w{{0,2}})"
    rf",?[- /]\d\d(?:\d\d)?{_TIME}"
)
_YEAR_LAST = re.compile(rf"(\d\d?)([-/.])(\d\d?)\2\d\d(?:\d\d)?{_TIME}")
_DATE = re.compile(f"{_YEAR_LAST.pattern}|{_YEAR_FIRST}|{_NAMED_MONTH}")


def looks_like_date(text: str) -> bool:
    """Whether a cell has the form of a date, with or without a time.

    >>> [looks_like_date(text) for text in ("2024-01-31", "31 Jan 2024", "1/2/24 9:30", "1-2")]
    [True, True, True, False]
    """
    return len(text) < 60 and bool(_DATE.fullmatch(folded(text)))


def date_order(table: Table, name: str, assumed: DateOrder | None) -> DateOrder | None:
    """Return the order of dates like 01/02/2024: as the column proves it, or else as `assumed`."""
    codes, texts = table.texts(name)
    proofs: dict[DateOrder, int] = {}
    doubtful = None
    for code, text in enumerate(texts):
        if match := _YEAR_LAST.fullmatch(folded(text)):
            first, second = int(match[1]), int(match[3])
            if max(first, second) > 12:
                proofs.setdefault("dmy" if first > 12 else "mdy", code)
            elif first != second and doubtful is None:
                doubtful = code
    if len(proofs) == 2:
        early, late = sorted(proofs.values())
        problem = f"{quoted(texts[late])} and {quoted(texts[early])} order day and month unalike."
        raise table.error(name, int(np.argmax(codes == late)), problem)
    if doubtful is not None and not (proofs or assumed):
        problem = (
            f"{quoted(texts[doubtful])} could start with the day or the month. "
            "Pass --dates dmy or --dates mdy."
        )
        raise table.error(name, int(np.argmax(codes == doubtful)), problem)
    return next(iter(proofs), assumed)


def days(table: Table, name: str, assumed: DateOrder | None) -> Floats:
    """Return each row's days since 1970, or NaN. Times without a zone count as UTC."""
    is_day_first = date_order(table, name, assumed) == "dmy"
    codes, texts = table.texts(name)
    cells = pd.Series([folded(text) for text in texts], dtype=object)
    values = np.full(len(texts), np.nan)
    is_date = np.array([looks_like_date(text) for text in texts])
    is_year_last = np.array([bool(_YEAR_LAST.fullmatch(cell)) for cell in cells])
    attempts = (
        (is_date & ~is_year_last, "ISO8601", False),
        (is_date & ~is_year_last, "mixed", False),
        (is_year_last, "mixed", is_day_first),
    )
    for chosen, form, day_first in attempts:
        if (todo := chosen & np.isnan(values)).any():
            moments = pd.to_datetime(
                cells[todo].str.upper(), format=form, dayfirst=day_first, utc=True, errors="coerce"
            )
            values[todo] = (moments - pd.Timestamp(0, unit="s", tz="UTC")) / pd.Timedelta(days=1)
    for code in np.flatnonzero(np.isnan(values)):
        if cells[code] not in MISSING_AMONG_NUMBERS:
            word = quoted(texts[code].strip())
            problem = f"{word} is not a date. Correct it, or pass --missing {word}."
            raise table.error(name, int(np.argmax(codes == code)), problem)
    return values[codes]
