"""Turn a column of dates into days since 1970, never guessing between day, month and year."""

import re
from collections.abc import Sequence
from dataclasses import replace
from datetime import date, timedelta

import numpy as np

from svm_cli.messages import quoted
from svm_cli.options import DATE_ORDERS, DateOrder, Notation
from svm_cli.reading.cells import MISSING_AMONG_NUMBERS, folded
from svm_cli.reading.table import Cells

_MONTHS = "jan feb mar apr may jun jul aug sep oct nov dec".split()  # noqa: SIM905
_NAME, _DAY = rf"(?P<name>{'|'.join(_MONTHS)})[a-z]*\.?", r"(?P<day>\d\d?)(?:st|nd|rd|th)?"
_YEAR, _ANY_YEAR = r"(?P<year>(?:1[5-9]|2[01])\d\d)", r"(?P<year>\d\d(?:\d\d)?)"
_TIME = r"(?:,?[ t](?P<time>\d\d?:\d\d.*))?"
_PART = rf"(?:(?P<month>0?[1-9]|1[0-2])|{_NAME}|q(?P<quarter>[1-4])|w(?P<week>\d\d))"
_FORMS = [
    re.compile(rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}"),
    re.compile(rf"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2{_ANY_YEAR}{_TIME}"),
    re.compile(rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)(?:t(?P<time>\d{{4}}.*))?"),
    re.compile(rf"(?:[a-z]+,? )?{_DAY}\.?[- /]{_NAME},?[- /]{_ANY_YEAR}{_TIME}"),
    re.compile(rf"(?:[a-z]+,? )?{_NAME}[- /]{_DAY},?[- /]{_ANY_YEAR}{_TIME}"),
    re.compile(rf"{_YEAR}(?:[-/ ]|-?m(?=\d)|(?=[qw])){_PART}"),
    re.compile(rf"{_PART}(?:[-/ ]|, ){_YEAR}"),
    re.compile(rf"{_NAME}-(?P<year>\d\d)"),
]
_CLOCK = re.compile(
    r"(?P<hour>[01]?\d|2[0-4]):?(?P<minute>[0-5]\d)(?::?(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{1,5})?"
    r" ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: [(a-z].*)?)?"
)
# Each lead on UTC, in hours, of the zones that the standard for e-mail names.
_ZONES: dict[str, float] = {"": 0, "z": 0, "ut": 0, "utc": 0, "gmt": 0, "ast": -4, "adt": -3}
_ZONES |= {"est": -5, "edt": -4, "cst": -6, "cdt": -5, "mst": -7, "mdt": -6, "pst": -8, "pdt": -7}
_LONGEST, _TEXTS_TO_JUDGE = 80, 1000
_Reading = tuple[str, int, int, str]  # the year as it is written, the month, the day and the time
_Readings = dict[DateOrder, _Reading]


def date_readings(text: str) -> _Readings | None:
    """Return what a cell means in each order that it can have; None unless it has a date's form.

    A month, a quarter or a week means its first day.

    >>> list(date_readings("13/01/24")), date_readings("1964Q2")["dmy"][:3], date_readings("2.0.14")
    (['dmy', 'ymd'], ('1964', 4, 1), {})
    """
    text = folded(text) if len(text) < _LONGEST else ""
    if not (match := next(filter(None, (form.fullmatch(text) for form in _FORMS)), None)):
        return None
    parts = match.groupdict("")
    year, month, day = parts["year"], int(parts.get("month") or 0), int(parts.get("day") or 1)
    if parts.get("name"):
        month = _MONTHS.index(parts["name"]) + 1
    elif parts.get("quarter"):
        month = 3 * int(parts["quarter"]) - 2
    elif parts.get("week"):
        monday = date.fromisocalendar(int(year), 1, 1) + timedelta(weeks=int(parts["week"]) - 1)
        year, month, day = str(monday.year), monday.month, monday.day
    time = parts.get("time", "")
    found = dict.fromkeys(DATE_ORDERS, (year, month, day, time))
    if first := parts.get("first"):
        a, b = int(first), int(parts["second"])
        found = {"dmy": (year, b, a, time), "mdy": (year, a, b, time)}
        if len(first) == len(year) == 2:
            found["ymd"] = (first, b, int(year), time)
    return {order: r for order, r in found.items() if 1 <= r[1] <= 12 and 1 <= r[2] <= 31}


def are_dates(counts: dict[str, int]) -> bool:
    """Whether most cells are dates, given how often each text occurs."""
    texts = {text: date_readings(text) for text in list(counts)[:_TEXTS_TO_JUDGE]}
    dates = [text for text, found in texts.items() if found]
    are_most = 2 * sum(counts[text] for text in dates) > sum(counts[text] for text in texts)
    # Many that cannot be dates, as among 1.2.10 and 2.0.14, show that the others are none either.
    n_impossible = sum(found == {} and "." in text for text, found in texts.items())
    # Among seasons such as 2019-20, the 2010-11 is no November.
    seasons = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text.strip()) for text in texts)
    are_seasons = all(m and (int(m[1]) + 1) % 100 == int(m[2]) for m in seasons)
    # Numbers that end where months do are days, so Mar-15 is then no month of 2015.
    ends = [text.strip()[-2:] for text in dates if _FORMS[-1].fullmatch(folded(text))]
    are_days = len(set(ends)) > 20 and "28" <= max(ends) <= "31"
    return are_most and 10 * n_impossible < len(dates) and not are_seasons and not are_days


def date_notation(cells: Cells) -> Notation:
    """Complete a column's notation by the order and the century that its dates show."""
    readings = {text: found for text in cells.texts[1] if (found := date_readings(text))}
    orders, proof = list(DATE_ORDERS), ""
    for text, found in readings.items():
        if not (left := [order for order in orders if order in found]):
            raise cells.error(text, f"and {quoted(proof)} order day and month unalike.")
        if left != orders:
            orders, proof = left, text
    if cells.notation.dates in orders:
        orders = [cells.notation.dates]
    is_open = {"dmy", "ymd"} <= set(orders)
    if as_ymd := [r["ymd"] for r in readings.values() if is_open and r["ymd"] != r["dmy"]]:
        years, _, days, _ = zip(*as_ymd, strict=True)
        # Days reach the end of the month, and vary more than years.
        if int(max(years)) >= 28 and int(max(years)) - int(min(years)) > max(days) - min(days):
            orders.remove("ymd")
    meant = [_meant(cells, text, found, orders) for text, found in readings.items()]
    century = cells.notation.century or _century({year for year, *_ in meant})
    return replace(cells.notation, dates=orders[0] if len(orders) == 1 else None, century=century)


def _meant(cells: Cells, text: str, found: _Readings, orders: Sequence[DateOrder]) -> _Reading:
    """Return the one reading that a cell has in these orders, or else ask for its order."""
    orders = [order for order in orders if order in found]
    if len({found[order] for order in orders}) != 1:
        flags = " or ".join(f"--dates {order}" for order in orders or found)
        raise cells.error(text, f"leaves the order of day, month and year in doubt. Pass {flags}.")
    return found[orders[0]]


def _century(years: set[str]) -> int | None:
    """Return the first of the hundred years in which two-digit years lie; None if that is unclear.

    They lie in the past, unless they are much closer together with some in the near future. Most
    of the room that they leave is given to later dates, which new rows tend to have.
    """
    now = date.today().year
    past, near = ([_full_year(year, now - back) for year in years] or [now] for back in (99, 69))
    full = near if 2 * np.ptp(near) < np.ptp(past) else past
    room = 99 - (max(full) - min(full))
    return min(max(full) + 3 * room // 4, max(now, *full) + 20) - 99 if room >= 10 else None


def _full_year(year: str, century: int) -> int:
    return int(year) if len(year) > 2 else century + (int(year) - century) % 100


def days_in(cells: Cells, text: str) -> float:
    """Return the days since 1970 of a cell of this column, or NaN. No zone means UTC."""
    order, century = cells.notation.dates, cells.notation.century
    if folded(text) in MISSING_AMONG_NUMBERS:
        return np.nan
    if not (found := date_readings(text)):
        raise cells.stray_word(text, "a date")
    year, month, day, time = _meant(cells, text, found, [order] if order else DATE_ORDERS)
    if len(year) == 2 and century is None:
        problem = "has a two-digit year of an unclear century."
        raise cells.error(text, f"{problem} For the years 1930 to 2029, pass --century 1930.")
    try:
        midnight = (date(_full_year(year, century or 0), month, day) - date(1970, 1, 1)).days
    except ValueError:
        raise cells.stray_word(text, "a date") from None
    return midnight + _hours(cells, text, time) / 24 if time else midnight


def _hours(cells: Cells, text: str, time: str) -> float:
    """Return a time of day in UTC."""
    if not (clock := _CLOCK.fullmatch(time)):
        raise cells.stray_word(text, "a date")
    hour, minute, second, half, zone, sign, lead_hours, lead_minutes = clock.groups("")
    lead = (_ZONES | dict(cells.notation.zones)).get(zone)
    if sign:
        lead = float(sign + "1") * (int(lead_hours) + int(lead_minutes or 0) / 60)
    if lead is None:
        flag = f"--zone {zone.upper()}=HOURS"
        raise cells.error(text, f"names a time zone. Give its lead on UTC with {flag}.")
    hours = int(hour) % 12 + 12 * (half == "p") if half else int(hour)
    return hours + int(minute) / 60 + float(second.replace(",", ".") or 0) / 3600 - lead
