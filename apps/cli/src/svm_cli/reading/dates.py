"""Turn a column of dates into days since 1970, never guessing between day, month and year."""

import re
from dataclasses import replace
from datetime import date, timedelta
from email.utils import parsedate_tz
from typing import NamedTuple

import numpy as np
from svm_kernels.arrays import Floats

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
    re.compile(form)
    for form in (
        rf"(?P<year>\d{{4}})[-/.](?P<month>\d\d?)[-/.](?P<day>\d\d?){_TIME}",
        rf"(?P<first>\d\d?)([-/.])(?P<second>\d\d?)\2{_ANY_YEAR}{_TIME}",
        rf"{_YEAR}(?P<month>\d\d)(?P<day>\d\d)t(?P<time>\d{{4}}.*)",
        rf"(?:[a-z]+,? )?{_DAY}\.?[- /]{_NAME},?[- /]{_ANY_YEAR}{_TIME}",
        rf"(?:[a-z]+,? )?{_NAME}[- /]{_DAY},?[- /]{_ANY_YEAR}{_TIME}",
        rf"{_YEAR}(?:[-/ ]|-?m(?=\d)|(?=[qw])){_PART}",
        rf"{_PART}(?:[-/ ]|, ){_YEAR}",
        rf"{_NAME}-(?P<year>\d\d)",
    )
]
_CLOCK = re.compile(
    r"(?P<hour>[01]?\d|2[0-4]):?(?P<minute>[0-5]\d)(?::?(?P<second>[0-6]\d(?:[.,]\d+)?))?"
    r" ?(?:(?P<half>[ap])\.?m\.?)? ?(?P<zone>[a-z]{1,5})?"
    r" ?(?:(?P<sign>[+-])(?P<hours>\d\d?):?(?P<minutes>\d\d)?(?: [(a-z].*)?)?"
)
_LONGEST, _TEXTS_TO_JUDGE = 80, 1000
_EPOCH = date(1970, 1, 1)


class _Reading(NamedTuple):
    year: str
    month: int
    day: int
    time: str


def _readings(text: str) -> dict[DateOrder | None, _Reading] | None:
    """Return what a cell means in each possible order, or under None if it needs no order.

    The result is None unless the cell has a date's form. A period means its first day.

    >>> list(_readings("13/01/24")), _readings("1964Q2")[None][:3], _readings("2.0.14")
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
    found: dict[DateOrder | None, tuple[str, int, int]] = {None: (year, month, day)}
    if first := parts.get("first"):
        second = int(parts["second"])
        found = {"dmy": (year, second, int(first)), "mdy": (year, int(first), second)}
        if len(first) == len(year) == 2:
            found["ymd"] = first, second, int(year)
    return {
        order: _Reading(year, month, day, parts.get("time", ""))
        for order, (year, month, day) in found.items()
        if 1 <= month <= 12 and 1 <= day <= 31
    }


def looks_like_date(text: str) -> bool:
    """Whether a cell can be a date, with or without a time, or a month, quarter or week."""
    return bool(_readings(text))


def are_dates(counts: dict[str, int]) -> bool:
    """Whether most cells are dates, given how often each text occurs."""
    texts = list(counts)[:_TEXTS_TO_JUDGE]
    readings = {text: _readings(text) for text in texts}
    dates = [text for text in texts if readings[text]]
    if 2 * sum(counts[text] for text in dates) <= sum(counts[text] for text in texts):
        return False
    # Many that cannot be dates, as among 1.2.10 and 2.0.14, show that the others are none either.
    n_impossible = sum(found == {} and "." in text for text, found in readings.items())
    # Among seasons such as 2019-20, the 2010-11 is no November.
    seasons = (re.fullmatch(r"\d\d(\d\d)[-/](\d\d)", text.strip()) for text in texts)
    are_seasons = all(m and (int(m[1]) + 1) % 100 == int(m[2]) for m in seasons)
    # Numbers that end where months do are days, so Mar-15 is then no month of 2015.
    ends = [text.strip()[-2:] for text in dates if _FORMS[-1].fullmatch(folded(text))]
    are_days = len(set(ends)) > 20 and "28" <= max(ends) <= "31"
    return 10 * n_impossible < len(dates) and not are_seasons and not are_days


def date_notation(cells: Cells) -> Notation:
    """Complete a column's notation by the order and the century that its dates show."""
    readings = {text: found for text in cells.texts[1] if (found := _readings(text))}
    order = _order(cells, {text: found for text, found in readings.items() if None not in found})
    years = {(found.get(order) or next(iter(found.values()))).year for found in readings.values()}
    return replace(cells.notation, dates=order, century=cells.notation.century or _century(years))


def _order(cells: Cells, readings: dict[str, dict[DateOrder | None, _Reading]]) -> DateOrder | None:
    possible, proof = set(DATE_ORDERS), ""
    for text, found in readings.items():
        if possible.isdisjoint(found):
            raise cells.error(text, f"and {quoted(proof)} order day and month unalike.")
        if not possible <= found.keys():
            possible, proof = possible.intersection(found), text
    if not readings or cells.notation.dates in possible:
        return cells.notation.dates
    if {"dmy", "ymd"} <= possible:  # Days reach the end of the month, and vary more than years.
        years, _, days, _ = zip(*(found["ymd"] for found in readings.values()), strict=True)
        if int(max(years)) >= 28 and int(max(years)) - int(min(years)) > max(days) - min(days):
            possible.remove("ymd")
    for text, found in readings.items():
        if len({found[order] for order in possible}) > 1:
            raise cells.error(text, _ask_for_order([o for o in DATE_ORDERS if o in possible]))
    return possible.pop() if len(possible) == 1 else None


def _ask_for_order(orders: list[DateOrder | None]) -> str:
    flags = " or ".join(f"--dates {order}" for order in orders)
    return f"leaves the order of day, month and year in doubt. Pass {flags}."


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


def days(cells: Cells) -> Floats:
    """Return each row's days since 1970, or NaN. Times without a zone count as UTC."""
    codes, texts = cells.texts
    return np.array([_days_in(cells, text) for text in texts])[codes]


def _days_in(cells: Cells, text: str) -> float:
    order, century = cells.notation.dates, cells.notation.century
    if not (found := _readings(text)):
        if folded(text) in MISSING_AMONG_NUMBERS:
            return np.nan
        raise cells.stray_word(text, "a date")
    is_against_order = order is not None and order not in found and None not in found
    if is_against_order or (order not in found and len(set(found.values())) > 1):
        raise cells.error(text, _ask_for_order(list(found)))
    year, month, day, time = found.get(order) or next(iter(found.values()))
    if len(year) == 2 and century is None:
        problem = "has a two-digit year of an unclear century."
        raise cells.error(text, f"{problem} For the years 1930 to 2029, pass --century 1930.")
    try:
        midnight = (date(_full_year(year, century or 0), month, day) - _EPOCH).days
    except ValueError:
        raise cells.stray_word(text, "a date") from None
    return midnight + _hours(cells, text, time) / 24 if time else midnight


def _hours(cells: Cells, text: str, time: str) -> float:
    """Return a time of day in UTC."""
    if not (clock := _CLOCK.fullmatch(time)):
        raise cells.stray_word(text, "a date")
    hour, zone = int(clock["hour"]), clock["zone"]
    if clock["half"]:
        hour = hour % 12 + 12 * (clock["half"] == "p")
    offset = dict(cells.notation.zones).get(zone) if zone else 0.0
    if clock["sign"]:
        offset = float(clock["sign"] + "1") * (
            int(clock["hours"]) + int(clock["minutes"] or 0) / 60
        )
    elif offset is None:  # E-mail's standard names UTC and the zones of North America.
        offset = (parsedate_tz(f"1 Jan 2000 00:00 {zone}") or [0])[-1] or 0
        if not offset and zone not in ("z", "ut", "utc", "gmt"):
            flag = f"--zone {zone.upper()}=HOURS"
            raise cells.error(text, f"names a time zone. Give its lead on UTC with {flag}.")
        offset /= 3600
    seconds = float((clock["second"] or "0").replace(",", "."))
    return hour + int(clock["minute"]) / 60 + seconds / 3600 - offset
