"""A spreadsheet's values as text: dates as dates, and numbers as they were typed."""

import datetime
import re
from functools import lru_cache

_LITERAL = re.compile(r'"[^"]*"|\\.|\[[^\]]*\]|[_*].')
_ESCAPE = re.compile(r"_x(00[01][0-9A-F])_")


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
    percent, digits, decimals = _style(number_format)
    value = value * 100 if percent else value
    # Excel keeps 15 digits; any beyond them are the noise of binary fractions.
    text = f"{value:.0f}" if abs(value) < 1e21 and value == int(value) else f"{value:.15g}"
    if isinstance(value, int):
        text = str(value)
    if text.lstrip("-").replace(".", "").isdecimal():  # The format adds zeros, and never takes digits away.
        whole, _, fraction = text.partition(".")
        text = f"{whole.zfill(digits + (value < 0))}.{fraction.ljust(decimals, '0')}".removesuffix(".")
    return text + "%" * percent


@lru_cache(maxsize=256)
def _style(number_format: str) -> tuple[bool, int, int]:
    pattern = _LITERAL.sub("", number_format).partition(";")[0]
    if "E" in pattern or "/" in pattern:
        return False, 0, 0
    whole, _, fraction = pattern.partition(".")
    return "%" in pattern, whole.count("0"), fraction.count("0")
