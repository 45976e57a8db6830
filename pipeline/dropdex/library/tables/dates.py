"""Decides whether a column holds dates, and converts them to ISO 8601."""

import re
from collections import Counter
from datetime import date

from dropdex.text.cells import DATE, Order, iso_day

_DATE = re.compile(DATE)
_YEARS_AHEAD = 5  # A later year of two digits may be in the last century, as in a date of birth.


def orders(days: Counter[str], cells: int) -> set[Order] | None:
    """Those that the cells show, or None if most are no dates. `days` counts the results of `day_of`."""
    shown, valid = set[Order](), 0
    for text, count in days.items():
        first, second = iso_day(text, "dmy"), iso_day(text, "mdy")
        valid += count * bool(first or second)
        if bool(first) != bool(second):
            shown.add("dmy" if first else "mdy")
    return shown if 2 * valid > cells else None


def convert(cell: str, order: Order) -> str | None:
    """The other order is used if only it gives a day."""
    if not (found := _DATE.fullmatch(cell)):
        return None
    if not (day := iso_day(found["day"], order) or iso_day(found["day"], "mdy" if order == "dmy" else "dmy")):
        return None
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    if not hour and not (found["rest"] or "").strip("0:.") and not found["zone"]:
        return day  # Exports add midnight to a plain day, which would then equal no day.
    return f"{day} {hour:02}{found['rest']}{found['zone'] or ''}"


def a_century_earlier(cell: str, iso: str) -> str | None:
    year = iso[:4]
    is_doubtful = year not in cell and int(year) > date.today().year + _YEARS_AHEAD
    return f"{int(year) - 100}{iso[4:]}" if is_doubtful else None
