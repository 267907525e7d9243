"""Turn a column of dates into days since 1970, never guessing between day and month."""

import re
from datetime import date, timedelta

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
_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)"
_PART = rf"(?:(?P<month>0?[1-9]|1[0-2])|(?P<name>{_MONTH})|q(?P<quarter>[1-4])|w(?P<week>\d\d))"
_PERIODS = (
    re.compile(rf"{_YEAR}(?:[-/ ]|-?m(?=\d)|(?=[qw])){_PART}"),
    re.compile(rf"{_PART}(?:[-/ ]|, ){_YEAR}"),
)
_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_LONGEST = 60


def looks_like_date(text: str) -> bool:
    """Whether a cell has the form of a date, with or without a time, or of a month or quarter.

    >>> [looks_like_date(text) for text in ("2024-01-31", "31 Jan 2024", "1/2/24 9:30", "1-2")]
    [True, True, True, False]
    """
    return len(text) < _LONGEST and bool(_DATE.fullmatch(_first_day(text)))


def are_dates(counts: dict[str, int]) -> bool:
    """Whether most cells are dates, given how often each text occurs."""
    n_dates = sum(count for text, count in counts.items() if looks_like_date(text))
    # Among seasons such as 2019-20, the 2010-11 is no November.
    seasons = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text.strip()) for text in counts)
    are_seasons = all(m and (int(m[1]) + 1) % 100 == int(m[2]) for m in seasons)
    return 2 * n_dates > sum(counts.values()) and not are_seasons


def _first_day(text: str) -> str:
    """Fold a cell, and spell a month, a quarter or an ISO week as its first day.

    >>> [_first_day(text) for text in ("1964-02", "Feb 1964", "1964Q2", "2020-W02", "2019-20")]
    ['1964-02-01', '1964-02-01', '1964-04-01', '2020-01-06', '2019-20']
    """
    text = folded(text)
    if not (match := _PERIODS[0].fullmatch(text) or _PERIODS[1].fullmatch(text)):
        return text
    year = int(match["year"])
    if match["week"]:
        return str(date.fromisocalendar(year, 1, 1) + timedelta(weeks=int(match["week"]) - 1))
    if match["name"]:
        return f"{year}-{_MONTHS.index(match['name'][:3]) + 1:02}-01"
    return f"{year}-{int(match['month'] or 3 * int(match['quarter']) - 2):02}-01"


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
    cells = pd.Series([_first_day(text) for text in texts], dtype=object)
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
