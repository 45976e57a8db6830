"""Tells the cells that make a line a row of a table from those that name its columns."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

from dropdex.text import cells

# A value, and what statements print after it: a short unit or a letter, and footnote marks.
_MARKED = re.compile(
    r"(.*?\d\W*?)((?:[xkKmMB]|bn|bps?|pts?|pp|CR|DR|[a-e])\W*)?(?:[\s*†‡§¹²³⁴⁵⁶⁷⁸⁹⁰]|\(\w\))*"
)
_NUMBER = r"[0-9]{1,3}(?:,[0-9]{3})*(?:\.[0-9]+)?"
_USUAL = re.compile(rf"\$?(?:{_NUMBER}|\({_NUMBER}\))|{_NUMBER}%")  # These need none of the slower tests.
_LONGEST = 32  # In characters. Longer runs of figures are several cells.
_MAX_NUMBER_DIGITS = 2  # In the number of a column.
_MIN_NUMBERED = 3  # In cells. Fewer may count up by chance.
_NUMBERED_SHARE = 0.7  # Of the cells in a row that numbers the columns. The others are such as "4 = 2 + 3".
_MAX_FIRST_NUMBER = 2  # The column of labels may count, and show no number.


class Kind(Enum):
    WORDS = auto()
    AMOUNT = auto()
    PERIOD = auto()  # A year or a date, which often names a column.
    BLANK = auto()  # A dash or another sign in place of an amount.


@lru_cache(maxsize=4096)
def kind_of(text: str) -> Kind:
    if len(text) > _LONGEST:
        return Kind.WORDS
    if _USUAL.fullmatch(text):
        return Kind.AMOUNT
    value, unit = found.groups() if (found := _MARKED.fullmatch(text)) else (text, None)
    match cells.kind(value):
        # A line that ends in "December 31, 2022" is more often the next table's header than a row.
        case "year" | "date" | "period" if not (unit or value[0].isalpha()):
            return Kind.PERIOD
        case "figure" | "numeral" | "year":
            return Kind.AMOUNT
        case "placeholder" if not (text.isalpha() and len(text) > len("nil")):  # "Unknown" may name a column.
            return Kind.BLANK
    return Kind.AMOUNT if value != text and cells.kind(text) == "figure" else Kind.WORDS


@lru_cache(maxsize=4096)
def is_figure(text: str) -> bool:
    return kind_of(text) in (Kind.AMOUNT, Kind.BLANK)


def mostly_figures(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if text]
    return sum(map(is_figure, filled)) * 2 > len(filled)


def counts_up(texts: Sequence[str]) -> bool:
    """Whether the texts are three or more consecutive small numbers, as in a row that numbers the columns."""
    numbers = [
        int(digits)
        for text in texts
        if len(digits := text.strip("()")) <= _MAX_NUMBER_DIGITS and digits.isdecimal()
    ]
    return (
        len(numbers) >= max(_MIN_NUMBERED, _NUMBERED_SHARE * len(texts))
        and numbers == sorted(set(numbers))
        and numbers[0] <= _MAX_FIRST_NUMBER
        and numbers[-1] - numbers[0] < len(texts)
    )
