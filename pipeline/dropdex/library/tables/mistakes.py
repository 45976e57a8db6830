"""Finds what SQLite accepts in a query, and answers in a way that its author would not expect."""

import re
from collections.abc import Callable, Iterator, Sequence
from itertools import takewhile
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.library.tables import sandbox
from dropdex.library.tables.columns import quoted
from dropdex.library.tables.loading import Loaded
from dropdex.model.tables import Column, Table
from dropdex.text.phrases import listed

_COMPARISON = ("=", "<", ">", "!", "not", "is", "like", "glob", "in", "between")
_BEFORE_CONDITION = (["where"], ["and"], ["when"], ["not"])
_AFTER_CONDITION: tuple[list[str], ...] = ([], ["and"], ["then"], [";"])
_GIVES_TEXT = ("strftime", "substr", "substring", "date")
_GIVES_NUMBER = ("sum", "total", "avg", "count", "round")
_AGGREGATES = {"sum", "total", "avg", "min", "max", "count"}
_HIDES_NULL = {*_AGGREGATES, "limit", "case", "iif", "with"}
_NUMBER = re.compile(r"[-+]?[\d.]+(?:e[-+]?\d+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_OR_START = re.compile(r"(?:\d{4}(?:-\d\d(?:-\d\d(?: \d\d[\d:.+z-]*)?)?)?)?", re.I)
_DATE_PATTERN = re.compile(r"(?:[%*][\d_?%*: -]*|[\d_?]{1,4}(?:[%*-][\d_?%*: -]*)?)")
_AS_TEXT = "`outline` shows which columns are numbers."

DIVISION = Problem(
    "integer_division",
    "One whole number was divided by another, which drops the remainder.",
    "If that is not what you meant, write 1.0 * a / b.",
)

Spellings = Callable[[Loaded, Column, str], list[str]]
"""The cells of a text column that differ from a value, and that the value may stand for."""


class _Comparison(NamedTuple):
    operator: list[str]
    texts: list[str]  # The values that are in quotes, without them.
    numbers: list[str]  # The others, with TRUE and FALSE.

    @property
    def is_pattern(self) -> bool:
        return "like" in self.operator or "glob" in self.operator

    @property
    def is_negative(self) -> bool:
        is_unequal = self.operator in (["<", ">"], ["!", "="]) or self.operator[:1] == ["not"]
        return is_unequal and any(self.texts + self.numbers)

    @property
    def is_order(self) -> bool:
        return self.operator != ["<", ">"] and not {"<", ">", "between"}.isdisjoint(self.operator)


def tokens_of(sql: str) -> list[str]:
    """Names and keywords are in lower case, and without quotes."""
    found = sandbox.TOKEN.findall(sql)
    return [each if each[0] == "'" else each.strip('"`[]').replace('""', '"').lower() for each in found]


def left_out(value: str) -> Problem:
    return Problem("text_as_number", f"Text, such as {value!r}, was left out of a sum or mean.", _AS_TEXT)


def unquoted(sql: str, tables: Sequence[Table]) -> list[Problem]:
    """A column's name that SQLite takes for a value: 2025 without quotes, or 'Amount' in single ones."""
    names = {column.name.lower(): column.name for table in tables for column in table.columns}
    tokens, found = ["", *map(str.lower, sandbox.TOKEN.findall(sql))], {}
    for at, token in enumerate(tokens[1:], 1):
        is_year = token.isdecimal() and len(token) == 4 and tokens[at - 1] in ("select", "by", ",", *"(+-*/")
        is_argument = token[0] == "'" and tokens[at - 1] == "(" and tokens[at - 2] in _AGGREGATES
        if (is_year or is_argument) and (name := names.get(token.strip("'"))):
            found[name] = _mismatch(f"{token} is a value here, not the column.", f"Write {quoted(name)}.")
    return list(found.values())


def mistakes(
    tokens: list[str], used: Sequence[tuple[Loaded, Column]], shows_null: bool, spellings: Spellings
) -> list[Problem]:
    """`used` has the columns that the query read. `shows_null` is whether its result has a NULL."""
    # Before this token, a NULL that arithmetic gives is in the result.
    shown_until = 0 if _HIDES_NULL.intersection(tokens) or "from" not in tokens else tokens.index("from")
    found, with_gaps = list(_calls(tokens, shows_null)), dict[str, None]()
    by_name = {column.name.lower(): (loaded, column) for loaded, column in used}
    for at, token in enumerate(tokens):
        if (pair := by_name.get(token) or by_name.get(token.rpartition(".")[2])) is None:
            continue
        loaded, column = pair
        start, end = at - (at > 0 and tokens[at - 1].endswith(".")), at + 1  # As in t1."Amount".
        call = tokens[max(start - 2, 0) : start]
        if is_extreme := call in (["min", "("], ["max", "("]) and tokens[end : end + 1] == [")"]:
            start, end = start - 2, end + 1
        before, after = tokens[max(start - 1, 0) : start], tokens[end : end + 1]
        is_added, compared = bool({*before, *after} & {*"+-"}), _comparison(tokens, end)
        if column.name in loaded.with_gaps and compared.is_negative and "null" not in tokens[end:][:12]:
            message = f"The column {quoted(column.name)} has NULLs, and <> or NOT leaves their rows out too."
            found.append(
                Problem("empty_cells", message, f"To keep them, add OR {quoted(column.name)} IS NULL.")
            )
        if column.name in loaded.unordered and (is_extreme or call == ["order", "by"]):
            found.append(_as_letters(column))
        if column.type == "text":
            if {*before, *after} & {*"+-*/"} or call in (["cast", "("], ["round", "("], ["abs", "("]):
                found.append(_as_number(column))
            elif before in _BEFORE_CONDITION and after in _AFTER_CONDITION:
                compared = _Comparison(["="], [], ["true"])
            found += _of_text(loaded, column, compared, spellings)
        elif column.type == "date":
            found += _of_date(column, compared, is_added, column.name in loaded.with_times)
        else:
            found += _of_number(column, compared)
            if (
                is_added
                and not is_extreme
                and column.name in loaded.with_gaps
                and (shows_null or at > shown_until)
            ):
                with_gaps[quoted(column.name)] = None
    if with_gaps:
        message = (
            f"Some cells of {listed([*with_gaps], len(with_gaps), 3)} are NULL. With + or -, that makes the "
            "result for their whole row NULL, so it is in no total."
        )
        found.append(Problem("empty_cells", message, "To count such a cell as 0, write coalesce(column, 0)."))
    return list(dict.fromkeys(found))


def _comparison(tokens: list[str], start: int) -> _Comparison:
    """The comparison with literal values that begins at this token. It has no values if there is none."""
    after = tokens[start : start + 200]
    operator = list(takewhile(_COMPARISON.__contains__, after))
    joint = ("and",) if "between" in operator else ("(", ",") if "in" in operator else ()

    def is_operand(token: str) -> bool:
        return token[:1] == "'" or token in (*joint, "true", "false") or bool(_NUMBER.fullmatch(token))

    operands = list(takewhile(is_operand, after[len(operator) :]))
    is_plain = operator and after[len(operator) + len(operands) :][:1] not in (["collate"], ["|"])
    values = [each for each in operands if is_plain and each not in joint]
    texts = [value[1:-1].replace("''", "'") for value in values if value[0] == "'"]
    return _Comparison(operator, texts, [value for value in values if value[0] != "'"])


def _calls(tokens: list[str], shows_null: bool) -> Iterator[Problem]:
    """SQLite converts a value to the type of a column that it is compared with, but not to that of a function."""
    opened, numbers = list[int](), set[str]()
    for at, token in enumerate(tokens):
        if token == "(":
            opened.append(at)
        start = opened.pop() if token == ")" and opened else 0
        function = tokens[start - 1] if start else ""
        if function == "sum" and shows_null and tokens[at + 1 : at + 3] in (["-", "sum"], ["+", "sum"]):
            message = "The sum of only NULLs is NULL, and so is anything that is added to it."
            yield Problem("empty_cells", message, "Write total() for sum(): it gives 0.")
        if function == "strftime":
            yield from _strftime(tokens[start + 1], _comparison(tokens, at + 1).texts)
        if function in _GIVES_NUMBER:
            numbers.update(tokens[at + 1 : at + 2 + (tokens[at + 1 : at + 2] == ["as"])][-1:])  # Its alias.
        if function in _GIVES_TEXT and (values := _comparison(tokens, at + 1).numbers):
            message = f"{function}() gives text, and is compared with the number {values[0]}."
            yield _mismatch(message, f"Write '{values[0]}'.")
        is_alias = token in numbers and token.isidentifier() and "having" in tokens[:at]
        if (function in _GIVES_NUMBER or is_alias) and (values := _comparison(tokens, at + 1).texts):
            yield _mismatch(
                f"A number is compared with the text {values[0][:40]!r}.", "Leave the quotes out."
            )


def _strftime(form: str, values: list[str]) -> Iterator[Problem]:
    if unknown := re.search("%[aAbBy]", form):
        yield _mismatch(f"strftime() has no {unknown[0]}, and gives NULL.", "Use %Y, %m, %d or %w.")
    elif form in ("'%m'", "'%d'") and (short := [value for value in values if len(value) == 1]):
        yield _mismatch(f"strftime({form}) gives two digits.", f"Write '0{short[0]}'.")


def _of_text(
    loaded: Loaded, column: Column, compared: _Comparison, spellings: Spellings
) -> Iterator[Problem]:
    if compared.is_order:
        if compared.numbers:
            yield _as_letters(column)
    elif not compared.is_pattern:
        for value in [*compared.texts, *compared.numbers][:5]:
            is_word = value in ("true", "false") and value in compared.numbers  # SQLite makes 1 or 0 of it.
            if others := spellings(loaded, column, str(int(value == "true")) if is_word else value):
                message = f"The column {quoted(column.name)} is compared with {value[:40]!r}, but has "
                yield _mismatch(f"{message}{' and '.join(map(repr, others))}.", "Write text as the cells do.")


def _of_number(column: Column, compared: _Comparison) -> Iterator[Problem]:
    for value in compared.texts:
        if (digits := value.strip("%*_?") if compared.is_pattern else value) and not _NUMBER.fullmatch(
            digits
        ):
            message = f"The column {quoted(column.name)} is compared with {value[:40]!r}, but holds numbers."
            yield _mismatch(message, "Write a number as 1250.5.")


def _of_date(column: Column, compared: _Comparison, is_added: bool, has_times: bool) -> Iterator[Problem]:
    name, fits = quoted(column.name), _DATE_PATTERN if compared.is_pattern else _DAY_OR_START
    # '2014-01' is before every day of its month, so it is of use only as a lower or an excluded upper bound.
    is_start = compared.is_pattern or compared.operator in (["<"], [">", "="])
    wrong = [v for v in compared.texts if not fits.fullmatch(v) or (0 < len(v) < 10 and not is_start)]
    if is_added:
        yield _mismatch(
            f"The column {name} holds dates, of which + and - use only the year.", "Use julianday()."
        )
    elif wrong := wrong + compared.numbers:
        message = f"The column {name} is compared with {wrong[0][:40]!r}, but holds dates."
        yield _mismatch(message, "Write a day in quotes as '2014-01-31', and a year as LIKE '2014%'.")
    elif has_times and not is_start and any(map(_DAY.fullmatch, compared.texts)):
        yield _mismatch(f"The column {name} is compared with a day, but has times.", f"Write date({name}).")


def _as_number(column: Column) -> Problem:
    message = (
        f"The column {quoted(column.name)} is text. As a number, a cell counts as 0 or as its first digits."
    )
    return Problem("text_as_number", message, _AS_TEXT)


def _as_letters(column: Column) -> Problem:
    message = f"The column {quoted(column.name)} is text, so it is ordered letter by letter: '9' > '10'."
    return Problem("text_as_number", message, _AS_TEXT)


def _mismatch(message: str, remedy: str) -> Problem:
    return Problem("mismatched_value", message, remedy)
