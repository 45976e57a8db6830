"""Decides whether a column holds dates, and converts them to ISO 8601."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from contextlib import suppress
from datetime import date
from functools import lru_cache
from typing import Literal

Order = Literal["dmy", "mdy"]

_MONTHS = ["jan", "feb", "mar", "apr", "may", "jun", "jul", "aug", "sep", "oct", "nov", "dec"]
_DATE = re.compile(
    r"(\d{1,4}(?P<mark>[-/.])\d\d?(?P=mark)\d{1,4}|\d\d?[- ][A-Za-z]{3,9}\.?[- ]\d{2,4}|[A-Za-z]{3,9}\.? \d\d?,? \d{4})"
    r"(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d[\d:.]*) ?(?P<half>[AaPp][Mm])?(?P<zone>Z|[-+][\d:]{2,5})?)?"
)


def day_of(cell: str) -> str | None:
    """The part of the cell that looks like a day, without its time."""
    return found[1] if (found := _DATE.fullmatch(cell)) else None


def infer(days: Counter[str], cells: int) -> Order | Literal["ambiguous", "mixed"] | None:
    """`days` counts the results of `day_of` over a column with so many filled cells."""
    votes, valid, differs = Counter[Order](), 0, False
    for text, count in days.items():
        first, second = _iso(text, "dmy"), _iso(text, "mdy")
        valid += count * bool(first or second)
        differs |= bool(first and second and first != second)
        if bool(first) != bool(second):
            votes["dmy" if first else "mdy"] += count
    if 2 * valid <= cells:
        return None
    if len(votes) > 1:
        return "mixed"
    return next(iter(votes), "ambiguous" if differs else "dmy")


def doubtful(days: Iterable[str], *, mixed: bool) -> list[str]:
    """A day that can be read in both orders, or, for a mixed column, one day in each order."""
    examples: dict[bool, str] = {}
    for text in days:
        first, second = _iso(text, "dmy"), _iso(text, "mdy")
        if first != second and mixed != bool(first and second):
            examples.setdefault(bool(first), text)
    return list(examples.values())


def far_ahead(days: Iterable[str], order: Order) -> tuple[str, str] | None:
    """A day whose year of two digits may be in the last century, and how it is read."""
    limit = str(date.today().year + 5)
    short = ((text, _iso(text, order) or "") for text in days if not re.search(r"\d{4}", text))
    return next((pair for pair in short if pair[1] > limit), None)


def convert(cells: Sequence[str], order: Order) -> list[str | None]:
    converted = {cell: _convert(cell, order) for cell in set(cells)}
    return [converted[cell] for cell in cells]


def _convert(cell: str, order: Order) -> str | None:
    if not (found := _DATE.fullmatch(cell)) or not (day := _iso(found[1], order)):
        return None
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    if not hour and not (found["rest"] or "").strip("0:.") and not found["zone"]:
        return day  # Exports add midnight to a plain day, which would then equal no day.
    return f"{day} {hour:02}{found['rest']}{found['zone'] or ''}"


@lru_cache(maxsize=1 << 16)
def _iso(text: str, order: Order) -> str | None:
    first, second, third = re.findall(r"\w+", text)
    if len(first) == 4 and first.isdecimal():
        year, month, day = first, second, third
    elif first.isalpha() or (order == "mdy" and second.isdecimal() and "." not in text):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if len(year) not in (2, 4) or ("." in text and len(year) == 2 and len(text) < 8):  # 1.2.10 is a version.
        return None
    with suppress(ValueError):
        number = _MONTHS.index(month[:3].lower()) + 1 if month.isalpha() else int(month)
        century = 0 if len(year) == 4 else 2000 if int(year) < 69 else 1900
        return date(century + int(year), number, int(day)).isoformat()
    return None
