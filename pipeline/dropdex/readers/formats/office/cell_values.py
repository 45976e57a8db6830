"""Formats spreadsheet values as text: dates in ISO format, and numbers with their unit and without rounding."""

import datetime
import re
import unicodedata
from functools import lru_cache
from typing import Literal

from dropdex.text.vocabulary import CURRENCY

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].')
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")
_TOKEN = re.compile(rf"{_LITERAL.pattern}|(?i:general)|[eE][-+]|.", re.S)
_PLACEHOLDER = re.compile(r"[0#?]|general", re.I)
_SCALED = re.compile(r"[0#?](,+)(?![,0#?])")
_CONDITION = re.compile(r"\[[<>=]")
_COLOUR = re.compile(r"\[(?:black|blue|cyan|green|magenta|red|white|yellow|color ?\d)", re.I)
_WHITE = re.compile(r"\[white\]", re.I)
_ELAPSED = re.compile(r"\[(?:h+|m+|s+)\]", re.I)
# The letters of dates and times, Thai ones, and those of an era, its year, a Buddhist year and a weekday.
_DATE_PART = re.compile(r"[dmyhsวดปชนท]|(?<![a-z])(?:g+e*|e+|bb+|aaa+)(?![a-z/])", re.I)
_NOT_OF_A_DATE = re.compile(r"[#?]|(?<![.,0])0|general|standard", re.I)  # "ss.00" is a time.
_DURATION = re.compile(r"(-?)P(?:(\d{1,6})D)?T?(?:(\d{1,9})H)?(?:(\d{1,9})M)?(?:(\d{1,9}(?:\.\d+)?)S)?")
_EPOCHS = datetime.datetime(1899, 12, 30), datetime.datetime(1904, 1, 1)
_DAY = datetime.timedelta(days=1)
_FIRST_DAY, _LAST_DAY = -693_000, 2_958_466  # From the year 2 to the end of 9999.
_LEAP_DAY = 60  # Excel counts a 29 February 1900, so the days before it are off by one.
_SCALES = ("thousand", "million", "billion")
_MAX_CODE = 255  # In characters. Excel's limit for a number format.

ERRORS = {0: "#NULL!", 7: "#DIV/0!", 15: "#VALUE!", 23: "#REF!", 29: "#NAME?", 36: "#NUM!", 42: "#N/A"}
# The formats that a file need not state (ECMA-376, 18.8.30), as far as they matter here.
# Those from 27 to 36 and from 50 to 58 are East Asian, and those from 59 on are Thai.
BUILT_IN_FORMATS = {
    key: code
    for code, keys in {
        "0": (1, 3, 37, 38, 41, 59, 61),
        "0.00": (2, 4, 39, 40, 43, 60, 62),
        "$0": (5, 6, 42),
        "$0.00": (7, 8, 44),
        "0%": (9, 67),
        "0.00%": (10, 68),
        "yyyy-mm-dd hh:mm": (*range(14, 23), *range(27, 37), 45, 47, *range(50, 59), *range(71, 79), 80, 81),
        "[h]:mm:ss": (46, 79),
    }.items()
    for key in keys
}


def cell_text(value: object, number_format: str | None, from_1904: bool = False) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value) if "_x0" in value else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        kind = _kind(number_format) if number_format else "number"
        if kind == "number":
            return _number(value, number_format or "")
        if not _FIRST_DAY <= value < _LAST_DAY:
            return _number(value, "")
        value = _moment(value, kind == "elapsed", from_1904)
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.datetime | datetime.time):
        text = str(value.replace(microsecond=0))
        return text if value.second else text.removesuffix(":00")
    return str(value)


def in_full(value: float, number_format: str) -> str | None:
    """For a format that shows thousands or millions: the number with that word, and with its currency only."""
    if (
        not (thousands := _style(number_format)[3])
        or thousands > len(_SCALES)
        or _kind(number_format) != "number"
    ):
        return None
    currency = re.search(CURRENCY, " ".join(_unit(number_format, False)))
    return f"{currency[0] if currency else ''}{value / 1000**thousands:.15g} {_SCALES[thousands - 1]}"


def iso_text(iso: str) -> str:
    """The text for a date, a time or a duration that a Strict workbook writes out. Other text stays as it is."""
    if found := _DURATION.fullmatch(iso):
        days, hours, minutes, seconds = (float(part or 0) for part in found.groups()[1:])
        span = datetime.timedelta(days, hours=hours, minutes=minutes, seconds=seconds)
        return cell_text(-span if found[1] else span, None)
    is_time = iso.startswith("T") or iso[2:3] == ":"
    try:
        moment = datetime.datetime.fromisoformat(f"{_EPOCHS[0].date()}T{iso.lstrip('T')}" if is_time else iso)
        # A second may be written as 0.99999.
        moment = moment.replace(tzinfo=None) + datetime.timedelta(microseconds=500)
    except (ValueError, OverflowError):
        return iso
    moment = moment.replace(microsecond=0)
    return cell_text(moment.time() if 0 <= (moment - _EPOCHS[0]).days <= 1 else moment, None)


@lru_cache(maxsize=256)
def shows_nothing(number_format: str, is_text: bool, on_white: bool = False) -> bool:
    """Whether the format shows text, or every number, as blank, as a row of stars, or in white on white."""
    sections = _sections(number_format)
    used = sections[3:4] if is_text else [tokens for tokens in sections[:3] if "@" not in tokens]
    if on_white and not _CONDITION.search(number_format):
        used = [[] if any(map(_WHITE.fullmatch, tokens)) else tokens for tokens in used]
    # A section of only a colour or a locale shows the value.
    shown = (token if token[0] in "@[" else _shown(token) for tokens in used for token in tokens)
    return bool(number_format and used and not "".join(shown).strip(" *"))


@lru_cache(maxsize=256)
def has_colour(number_format: str) -> bool:
    return _COLOUR.search(number_format) is not None


@lru_cache(maxsize=256)
def _kind(number_format: str) -> Literal["number", "date", "elapsed"]:
    tokens = _sections(number_format)[0]
    if any(map(_ELAPSED.fullmatch, tokens)):
        return "elapsed"
    pattern = "".join(" " if _LITERAL.fullmatch(token) else token for token in tokens)
    return "date" if _DATE_PART.search(pattern) and not _NOT_OF_A_DATE.search(pattern) else "number"


def _moment(days: float, is_elapsed: bool, from_1904: bool) -> object:
    span = datetime.timedelta(milliseconds=round(days * 86_400_000))
    if is_elapsed or -1 < days < 0:
        return span
    moment = _EPOCHS[from_1904] + min(span, datetime.datetime.max - _EPOCHS[from_1904])
    if span.days == 0:
        return moment.time()
    return moment + _DAY if 0 < days < _LEAP_DAY and not from_1904 else moment


def _sections(number_format: str) -> list[list[str]]:
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format[:_MAX_CODE]):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
    return sections


def _number(value: float, number_format: str) -> str:
    percent, digits, decimals, thousands = _style(number_format)
    value = value * 100 if percent else value
    if thousands:
        value /= 1000**thousands
    # Excel keeps 15 significant digits. Further digits are floating-point error.
    text = f"{value:.0f}" if abs(value) < 1e21 and value == int(value) else f"{value:.15g}"
    if isinstance(value, int):
        text = str(value)
    if text.lstrip("-").replace(".", "").isdecimal():  # Pad with zeros as the format says, but never round.
        whole, _, fraction = text.partition(".")
        text = f"{whole.zfill(digits + (value < 0))}.{fraction.ljust(decimals, '0')}".removesuffix(".")
    before, after = _unit(number_format, value < 0)
    if before and value < 0:
        before, text = f"-{before}", text[1:]
    return before + text + "%" * percent + after


@lru_cache(maxsize=256)
def _unit(number_format: str, negative: bool) -> tuple[str, str]:
    """The currency or unit that the format shows before and after a number."""
    sections = _sections(number_format)
    conditional = _CONDITION.search(number_format) is not None
    tokens = sections[negative and len(sections) > 1 and not conditional]
    digits = [index for index, token in enumerate(tokens) if _PLACEHOLDER.fullmatch(token)]
    if not digits:
        return "", ""
    before = "".join(map(_shown, tokens[: digits[0]])).lstrip(" (+-−").rstrip("(+-−")
    after = "".join(map(_shown, tokens[digits[-1] + 1 :])).rstrip(" )-")
    if conditional:
        # The whole number is given, so a "k" or "million" for the scaled one would be false.
        before, after = (
            "".join(c for c in text if unicodedata.category(c) == "Sc") for text in (before, after)
        )
    if before[-1:].isalpha() and before.isupper() and len(before) == 3:  # A currency's code.
        before += " "
    return before, after


def _shown(token: str) -> str:
    if token.startswith("[$"):  # A currency and a locale, as in [$€-407].
        return token[2:-1].partition("-")[0]
    if token[0] in '"\\':
        return token[1:].removesuffix('"' if token[0] == '"' else "")
    return "" if token[0] in "[_*%.,@" else token


@lru_cache(maxsize=256)
def _style(number_format: str) -> tuple[bool, int, int, int]:
    """Whether it is a percentage, its least digits and decimals, and how many times it divides by 1,000."""
    pattern = _LITERAL.sub("", number_format).partition(";")[0]
    scaled = _SCALED.search(pattern)
    thousands = len(scaled[1]) if scaled and not _CONDITION.search(number_format) else 0
    if "E" in pattern or "/" in pattern:
        return False, 0, 0, thousands
    whole, _, fraction = pattern.partition(".")
    return "%" in pattern, whole.count("0"), fraction.count("0"), thousands
