"""Formats spreadsheet values as text: dates in ISO format, and numbers with their unit and without rounding."""

import datetime
import re
import unicodedata
from functools import lru_cache

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].')
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")
_TOKEN = re.compile(rf"{_LITERAL.pattern}|(?i:general)|[eE][-+]|.", re.S)
_PLACEHOLDER = re.compile(r"[0#?]|general", re.I)
_SCALED = re.compile(r"[0#?](,+)(?![,0#?])")
_CONDITION = re.compile(r"\[[<>=]")


def cell_text(value: object, number_format: str | None) -> str:
    if value is None:
        return ""
    if isinstance(value, str):
        return _ESCAPE.sub(lambda found: chr(int(found[1], 16)), value) if "_x0" in value else value
    if isinstance(value, bool):
        return "TRUE" if value else "FALSE"
    if isinstance(value, int | float):
        return _number(value, number_format or "")
    if isinstance(value, datetime.timedelta):
        minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
        return f"{'-' * (value.days < 0)}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    if isinstance(value, datetime.datetime) and value.time() == datetime.time():
        return value.date().isoformat()
    if isinstance(value, datetime.datetime | datetime.time):
        text = str(value.replace(microsecond=0))
        return text if value.second else text.removesuffix(":00")
    return str(value)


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
    sections: list[list[str]] = [[]]
    for token in _TOKEN.findall(number_format):
        if token == ";":
            sections.append([])
        else:
            sections[-1].append(token)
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
