"""What the sandbox does with text that a query uses as a number, as a date or as something that has an order."""

import re
from collections import defaultdict
from functools import lru_cache
from typing import Any

from dropdex.library.tables import numbers
from dropdex.text.cells import is_error, is_placeholder
from dropdex.text.vocabulary import month_number

_TRUTH = {"true": 1, "yes": 1, "y": 1, "false": 0, "no": 0, "n": 0}
_TIME = re.compile(r"(\d{1,4}):(\d\d)(?::(\d\d))? ?(?:([ap])m)?", re.I)
_MONTH = re.compile(r"(?:([^\W\d]{3,10})\.?|(\d\d?)(?=[/.]\d{4})|Q(\d)(?=.\d{4}))(?:[-/. ](\d{4})|-(\d\d))?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d(?:[T ]\d\d:.*)?|\d\d:\d\d[\d:.]*|now")


class Guards:
    """Text that has no such value gives `unknown`, and is recorded. So a second run can show whether it matters."""

    def __init__(self, unknown: tuple[float, str] | tuple[None, None] = (None, None)) -> None:
        self._unknown = unknown
        self.unread: dict[str, None] = {}
        self.disordered: dict[str, None] = {}
        # For each call, a cell in each unit.
        self.units: defaultdict[int, dict[str, str]] = defaultdict(dict)

    def number(self, cell: Any, call: int) -> Any:
        """With a `call` of 0, other text is returned as it is. It then equals no number."""
        if not isinstance(cell, str):
            return cell
        if not (found := _amount(cell)):
            return self._missing(cell, self._unknown[0]) if call else cell
        if found[1] and call:
            self.units[call].setdefault(found[1], cell)
        return found[0]

    def day(self, cell: Any) -> Any:
        is_day = not isinstance(cell, str) or _DAY.fullmatch(cell)
        return cell if is_day else self._missing(str(cell), self._unknown[1])

    def _missing(self, cell: str, unknown: object) -> object:
        if not cell or (is_placeholder(cell) and not is_error(cell)):
            return None
        self.unread[cell[:40]] = None
        return unknown

    def compare(self, first: str, second: str) -> int:
        """A collation for amounts, times and months that are text."""
        a, b = rank(first), rank(second)
        if a and b and a[0] == b[0] and a[1] != b[1]:
            return 1 if a[1] > b[1] else -1
        if first.lower() != second.lower() and not (a and b and a[0] == b[0]):
            self.disordered |= dict.fromkeys((first[:40], second[:40]))
        return (first.lower() > second.lower()) - (first.lower() < second.lower())


@lru_cache(maxsize=1 << 16)
def _amount(cell: str) -> tuple[float, str] | None:
    if re.fullmatch("[0-9]{1,18}", cell):
        return int(cell), ""
    return (_TRUTH[cell.lower()], "") if cell.lower() in _TRUTH else numbers.amount(cell)


@lru_cache(maxsize=1 << 16)
def rank(text: str) -> tuple[str, float] | None:
    """What the text measures, and how much."""
    if time := _TIME.fullmatch(text):
        hour = int(time[1]) % 12 + 12 * (time[4] in "pP") if time[4] else int(time[1])
        return "time", hour * 3600 + int(time[2]) * 60 + int(time[3] or 0)
    if month := _MONTH.fullmatch(text):
        number = month_number(month[1]) if month[1] else int(month[2] or month[3])
        year = int(month[4] or 0) or (2000 + int(month[5]) if month[5] else 0)
        return (f"month {bool(year)} {bool(month[3])}", year * 100 + number) if number else None
    found = None if text.isalpha() else _amount(text)
    return (found[1], found[0]) if found else None
