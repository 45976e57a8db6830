"""Tells what a cell's text is: a figure, a date, a year, a placeholder or a currency.

Readers ask `kind`, and SQL converts with `figure` and `iso_day`, on which `kind` is built. So they agree.
Patterns are compiled at their first use, to keep the import cheap.
"""

import re
from collections.abc import Iterable
from contextlib import suppress
from datetime import date
from functools import cache, lru_cache
from typing import Literal, NamedTuple

from dropdex.text import vocabulary
from dropdex.text.vocabulary import CURRENCY, CURRENCY_SIGN

Kind = Literal[
    "figure",  # Bare, or with a currency or a per cent sign. It is a number in SQL, as are the next two.
    "year",
    "measure",  # A figure with another unit: "12 kg", "3 months".
    "date",  # A date in SQL.
    "period",  # A month, a run of years, or what looks like a date and cannot be converted: "2023/24".
    "numeral",  # Digits and signs that have no sure value: "10-20", "<5", "9:30", "240¹".
    "code",  # A number with letters on it: "14A", "1st".
    "placeholder",  # It stands for a missing value: "–", "n/a".
    "text",
]
Mark = Literal[".", ","]  # The decimal mark.
Order = Literal["dmy", "mdy"]

MAX_VALUE = 60  # In characters. Longer text is no figure and no date, even with a time zone.
YEAR = r"(?:19|20)\d\d"
OPENING = rf"\(?{CURRENCY_SIGN}\(?"  # What a statement prints apart from its figure, before it and after it.
CLOSING = r"\)?\s?%?\)?"
SCALE = rf"(?i:[kmb]|[bm]n|mm|{vocabulary.words('scales')})"
GROUP_MARKS: dict[Mark, str] = {".": ",'’ \u00a0\u202f", ",": ".'’ \u00a0\u202f"}
DAY = (
    r"(?:\d{4}(?:-\d\d?-|/\d\d?/|\.\d\d?\.)\d\d?|\d\d?(?:-\d\d?-|/\d\d?/|\.\d\d?\.)(?:\d{4}|\d\d)"
    r"|\d\d?(?:st|nd|rd|th|er|[.º])?[- ](?:de )?[^\W\d_]{3,10}\.?,?[- ](?:de )?(?:\d{4}|\d\d)"
    r"|[^\W\d_]{3,10}\.? \d\d?(?:st|nd|rd|th)?,? \d{4})(?!\d)"
)
DATE = (
    rf"(?P<day>{DAY})(?:(?:T|,? )(?P<hour>\d\d?)(?P<rest>:\d\d[\d:.]*) ?(?P<half>[AaPp][Mm])?"
    r"(?P<zone>Z|[-+][\d:]{2,5})?)?"
)
_PERIOD = rf"{YEAR} ?[-–/] ?(?:\d\d?|{YEAR})?|[01]?\d/{YEAR}|(?P<day>{DAY})(?:[T ]\d.*)?"
_FIGURE = (
    rf"[*†‡]{{0,2}}(?P<before>[-+−–( ]*(?P<currency>{CURRENCY})?[-+−–( \u00a0\u202f]*)"
    r"(?P<digits>[.,]?[01](?:[01.,'’ \u00a0\u202f]*[01])?(?:[eE][-+]?[01]{1,2})?)(?P<after>[ \u00a0\u202f)]*"
    rf"(?P<unit>%|{CURRENCY}|(?<=\s)[^\W\d]{{1,9}}\.?|°[CF]?|kg|km|cm|mm|g|m|h|[kKM]|bn|[CD][Rr])?[ )-]*)[*†‡]*"
)
_DIGITS = {
    mark: rf"(?:[01]*|1[01]{{0,2}}(?:(?:[{group[0]}][01][01])*[{group}][01]{{3}})+)(?:[{mark}][01]+)?(?:[eE].+)?"
    for mark, group in GROUP_MARKS.items()
}
_NUMERAL = rf"(?![A-Z]{{3}}-)(?:{CURRENCY})?\W*\d[\d\W⁰¹²³⁴-⁹]*(?:{CURRENCY})?"
_CODE = r"[-+−]?\d[\d.,]* ?[^\d\s]{1,7}"
_CODES = r"(?:(?:[!-/:-~]*+[0-9][!-~]*+|[-/])(?: |\Z))++|[A-Z]{1,3}"
UNCALCULATED = "#UNCALCULATED!"  # For a formula that was saved without its result.
_ERROR = "#(?:N/A|[A-Z/0]+[!?])"
_PLACEHOLDER = (
    rf"(?:{CURRENCY_SIGN})?[ (]*(?:[-–—−‒†‡#*.…:§¶?]+|NM|(?i:{vocabulary.words('placeholders')}))"
    rf"[ %)]*(?:{CURRENCY_SIGN})?|\([xX]\)|{_ERROR}"
)
_SIGN = rf"\(|{OPENING}|{CLOSING}"
_SHAPE = str.maketrans("23456789０１２３４５６７８９", "111111110111111111")
_FIRST_SHORT_YEAR = 69  # As in POSIX, 69 is 1969 and 68 is 2068.
_compiled = cache(re.compile)


class Figure(NamedTuple):
    start: int  # Of its digits.
    end: int
    sign: int
    unit: str  # Its currency, and any other word after the digits that is no `power` and no `side`.
    marks: frozenset[Mark]  # Those under which it is a number.
    is_measure: bool
    power: int = 0  # Of ten: 6 for "£2.5m".
    side: str = ""  # "CR" or "DR".


def kind(text: str) -> Kind:
    if len(text) > MAX_VALUE:
        return "text"
    if is_placeholder(text):
        return "placeholder"
    if not _compiled(r"\d").search(text):
        return "text"
    if (day := day_of(text)) and readings(day):
        return "date"
    if found := figure(text.translate(_SHAPE)):
        return "year" if _compiled(YEAR).fullmatch(text) else "measure" if found.is_measure else "figure"
    if period := _compiled(_PERIOD).fullmatch(text):
        day = period["day"] or ""
        if readings(day) if any(map(str.isalpha, day)) else True:
            return "period"
    return (
        "numeral"
        if _compiled(_NUMERAL).fullmatch(text)
        else "code"
        if _compiled(_CODE).fullmatch(text)
        else "text"
    )


def has_words(text: str) -> bool:
    """Whether it has more than figures, dates and codes such as "INV-1001" and "EUR". It is quick for those."""
    return not _compiled(_CODES).fullmatch(text) and _is_text(text)


@lru_cache(maxsize=1 << 14)
def _is_text(text: str) -> bool:
    return kind(text) in ("text", "code") and any(map(str.isalpha, text))


def is_placeholder(text: str) -> bool:
    return len(text) <= MAX_VALUE and _compiled(_PLACEHOLDER).fullmatch(text) is not None


def is_error(text: str) -> bool:
    """Whether it stands for a value that a spreadsheet could not compute."""
    return _compiled(_ERROR).fullmatch(text) is not None


def is_currency(text: str) -> bool:
    return _compiled(CURRENCY).fullmatch(text) is not None


def is_sign(text: str) -> bool:
    """Whether the text is only what stands around a figure, such as "$(" or "%"."""
    return _compiled(_SIGN).fullmatch(text) is not None


def shapes(cells: Iterable[str]) -> list[str]:
    """The cells with each digit but 0 replaced by 1. A column of a million figures has few shapes."""
    return "\0".join(cells).translate(_SHAPE).split("\0")  # Readers remove NULs from cells.


@lru_cache(maxsize=1 << 14)
def figure(shape: str) -> Figure | None:
    if len(shape) > MAX_VALUE or not (found := _compiled(_FIGURE).fullmatch(shape)):
        return None
    before, digits, after = found["before"], found["digits"], found["after"]
    currency, unit = found["currency"] or "", found["unit"] or ""
    marks = frozenset(mark for mark, pattern in _DIGITS.items() if _compiled(pattern).fullmatch(digits))
    is_label = re.fullmatch("[A-Z]{3}-", before) or (currency and unit == "%")  # "CAD-101", "ALL 20%".
    if not marks or before.count("(") != after.count(")") or is_label:
        return None
    negative = re.search("[-−–(]", before) or after.endswith("-")
    side = unit.upper().rstrip(".") if re.fullmatch(r"(?i)[cd]r\.?", unit) else ""
    is_measure = not currency and not side and unit not in ("", "%") and not is_currency(unit)
    # Without a currency, "5 m" and "5 miles" are lengths.
    is_scale = _compiled(SCALE).fullmatch(unit) and (currency or (len(unit) > 2 and unit.lower() != "miles"))
    power = vocabulary.power(unit) if is_scale else 0
    unit = currency if side or power else unit if is_currency(unit) else f"{currency} {unit}".strip()
    return Figure(*found.span("digits"), -1 if negative else 1, unit, marks, is_measure, power, side)


def day_of(text: str) -> str | None:
    """The part of a cell, or of its shape, that looks like a day, without its time."""
    return found["day"] if len(text) <= MAX_VALUE and (found := _compiled(DATE).fullmatch(text)) else None


def readings(day: str) -> set[str]:
    """The days that text which matches `DAY` may stand for. 03/04/2026 has two."""
    return {found for found in (iso_day(day, "dmy"), iso_day(day, "mdy")) if found}


@lru_cache(maxsize=1 << 16)
def iso_day(text: str, order: Order) -> str | None:
    """The text matches `DAY`. The order counts only where its form leaves the order open."""
    first, second, third = re.findall(r"\d+|[^\W\d]{3,}", text)
    if len(first) == 4 and first.isdecimal():
        year, month, day = first, second, third
    elif not first.isdecimal() or (order == "mdy" and second.isdecimal() and "." not in text):
        month, day, year = first, second, third
    else:
        day, month, year = first, second, third
    if "." in text and len(year) == 2 and len(text) < len("01.02.10"):  # 1.2.10 is a version.
        return None
    century = 0 if len(year) == 4 else 2000 if int(year) < _FIRST_SHORT_YEAR else 1900
    with suppress(ValueError):
        number = int(month) if month.isdecimal() else vocabulary.month_number(month)
        return date(century + int(year), number, int(day)).isoformat()
    return None
