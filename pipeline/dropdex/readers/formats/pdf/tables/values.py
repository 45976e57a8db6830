"""Tells what kind of value a cell's text is."""

import re
from collections.abc import Sequence
from enum import Enum, auto
from functools import lru_cache

CURRENCY = re.compile(r"\(?[A-Z]{0,2}[$€£¥₹]\(?")
_NOTE = r"(?:[\s*†‡§¹²³⁴⁵⁶⁷⁸⁹⁰]|\(\w\))*"
_YEAR = r"(?:19|20)\d\d"
_PERIOD = re.compile(
    rf"(?:{_YEAR}(?: ?[-–/] ?(?:\d\d|{_YEAR}|\d)?)?|\d\d?([./-])\d\d?\1(?:\d\d|{_YEAR})|{_YEAR}-\d\d-\d\d){_NOTE}"
)
_AMOUNT = re.compile(
    r"(?:[A-Z]{1,2}\$|(?:USD|EUR|GBP|CHF) ?)?\W*\d[\d\W]*"
    rf"(?:(?:[eE][-+−]?\d+|[xkKmMB]|bn|bps?|pts?|pp|USD|EUR|GBP|CHF|CR|DR|[a-e]\)?)\W*)?{_NOTE}"
)
_BLANK = re.compile(r"[$€£ (]*(?:[-–—−‒†‡#*.…:§¶]{1,3}|n[/.]?[am]\.?)[ %)]*", re.IGNORECASE)
_LONGEST = 32


class Kind(Enum):
    WORDS = auto()
    AMOUNT = auto()
    PERIOD = auto()  # A year or a date, which often names a column.
    BLANK = auto()  # A dash or another sign in place of an amount.


@lru_cache(maxsize=4096)
def kind_of(text: str) -> Kind:
    if len(text) > _LONGEST:
        return Kind.WORDS
    if _PERIOD.fullmatch(text):
        return Kind.PERIOD
    if _AMOUNT.fullmatch(text):
        return Kind.AMOUNT
    return Kind.BLANK if _BLANK.fullmatch(text) else Kind.WORDS


def is_figure(text: str) -> bool:
    return kind_of(text) in (Kind.AMOUNT, Kind.BLANK)


def mostly_figures(texts: Sequence[str]) -> bool:
    filled = [text for text in texts if text]
    return sum(map(is_figure, filled)) * 2 > len(filled)


def counts_up(texts: Sequence[str]) -> bool:
    """Whether the texts are three or more consecutive small numbers, as in a row that numbers the columns."""
    numbers = [int(digits) for text in texts if len(digits := text.strip("()")) < 3 and digits.isdecimal()]
    return (
        len(numbers) >= max(3, 0.7 * len(texts))
        and numbers == sorted(set(numbers))
        and numbers[0] <= 2
        and numbers[-1] - numbers[0] < len(texts)
    )
