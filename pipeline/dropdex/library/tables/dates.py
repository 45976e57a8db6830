"""Decides whether a column holds dates, and converts them to ISO 8601."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from datetime import date
from typing import Literal

from dropdex.text.cells import DATE, Order, iso_day

_DATE = re.compile(DATE)


def infer(days: Counter[str], cells: int) -> Order | Literal["ambiguous", "mixed"] | None:
    """`days` counts the results of `day_of` over a column with so many filled cells."""
    votes, valid, differs = Counter[Order](), 0, False
    for text, count in days.items():
        first, second = iso_day(text, "dmy"), iso_day(text, "mdy")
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
        first, second = iso_day(text, "dmy"), iso_day(text, "mdy")
        if first != second and mixed != bool(first and second):
            examples.setdefault(bool(first), text)
    return list(examples.values())


def far_ahead(days: Iterable[str], order: Order) -> tuple[str, str] | None:
    """A day whose year of two digits may be in the last century, and how it is read."""
    limit = str(date.today().year + 5)
    short = ((text, iso_day(text, order) or "") for text in days if not re.search(r"\d{4}", text))
    return next((pair for pair in short if pair[1] > limit), None)


def convert(cells: Sequence[str], order: Order) -> list[str | None]:
    converted = {cell: _convert(cell, order) for cell in set(cells)}
    return [converted[cell] for cell in cells]


def _convert(cell: str, order: Order) -> str | None:
    if not (found := _DATE.fullmatch(cell)) or not (day := iso_day(found["day"], order)):
        return None
    hour = int(found["hour"] or 0)
    if found["half"]:
        hour = hour % 12 + 12 * (found["half"].lower() == "pm")
    if not hour and not (found["rest"] or "").strip("0:.") and not found["zone"]:
        return day  # Exports add midnight to a plain day, which would then equal no day.
    return f"{day} {hour:02}{found['rest']}{found['zone'] or ''}"
