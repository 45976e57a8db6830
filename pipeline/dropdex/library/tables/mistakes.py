"""Finds what SQLite accepts in a query, and answers in a way that its author would not expect."""

import re
from collections.abc import Iterator, Sequence
from itertools import takewhile

from dropdex.errors import Problem
from dropdex.library.tables import sandbox
from dropdex.library.tables.columns import quoted
from dropdex.library.tables.loading import Loaded
from dropdex.model.tables import Column
from dropdex.text.phrases import listed

_COMPARISON = ("=", "<", ">", "!", "not", "is", "like", "glob", "in", "between")
_HIDES_NULL = {"sum", "total", "avg", "min", "max", "count", "limit", "case", "iif", "with"}
_PLAIN_NUMBER = re.compile(r"[-+]?[\d.]*(?:e[-+]?\d+)?")
_DAY = re.compile(r"\d{4}-\d\d-\d\d")
_DAY_OR_START = re.compile(r"(?:\d{4}(?:-\d\d(?:-\d\d(?: \d\d[\d:.+z-]*)?)?)?)?")
_DATE_PATTERN = re.compile(r"(?:[%*][\d_?%*: -]*|[\d_?]{1,4}(?:[%*-][\d_?%*: -]*)?)")
_AS_TEXT = "`outline` shows which columns are numbers."

DIVISION = Problem(
    "integer_division",
    "One whole number was divided by another, which drops the remainder.",
    "To keep it, write 1.0 * a / b.",
)


def tokens_of(sql: str) -> list[str]:
    """In lower case, and without the quotes of names."""
    return [token.strip('"`[]').replace('""', '"').lower() for token in sandbox.TOKEN.findall(sql)]


def is_followed(warning: Problem, tokens: list[str]) -> bool:
    """Whether the SQL already has the condition that leaves a table's totals out."""
    condition = tokens_of(warning.remedy.partition(" WHERE ")[2].removesuffix("."))
    return (
        warning.code == "total_row"
        and "or" not in tokens
        and f" {' '.join(condition)} " in f" {' '.join(tokens)} "
    )


def left_out(value: str) -> Problem:
    return Problem("text_as_number", f"Text, such as {value!r}, was left out of a sum or mean.", _AS_TEXT)


def mistakes(tokens: list[str], used: Sequence[tuple[Loaded, Column]], shows_null: bool) -> list[Problem]:
    """`used` has the columns that the query read. `shows_null` is whether its result has a NULL."""
    # Before this token, a NULL that arithmetic gives is in the result.
    shown_until = 0 if _HIDES_NULL.intersection(tokens) or "from" not in tokens else tokens.index("from")
    found, with_gaps = [], dict[str, None]()
    by_name = {column.name.lower(): (loaded, column) for loaded, column in used}
    for at, token in enumerate(tokens):
        if (pair := by_name.get(token) or by_name.get(token.rpartition(".")[2])) is None:
            continue
        loaded, column = pair
        start = at - (at > 0 and tokens[at - 1].endswith("."))  # As in t1."Amount".
        before, after = tokens[max(start - 2, 0) : start], tokens[at + 1 :]
        operators = {*before[-1:], *after[:1]}
        if column.type == "text":
            if operators & {*"+-*/"} or before in (["cast", "("], ["round", "("], ["abs", "("]):
                found.append(_as_number(column))
            continue
        is_added = column.type == "number" and operators & {*"+-"}
        if is_added and column.name in loaded.with_gaps and (shows_null or at > shown_until):
            with_gaps[quoted(column.name)] = None
        found += _comparisons(column, after, column.name in loaded.with_times)
    if with_gaps:
        message = (
            f"Some cells of {listed([*with_gaps], len(with_gaps), 3)} are NULL. With + or -, that makes the "
            "result for their whole row NULL, so it is in no total."
        )
        found.append(Problem("empty_cells", message, "To count such a cell as 0, write coalesce(column, 0)."))
    return list(dict.fromkeys(found))


def _as_number(column: Column) -> Problem:
    message = (
        f"The column {quoted(column.name)} is text. As a number, a cell counts as 0 or as its first digits."
    )
    return Problem("text_as_number", message, _AS_TEXT)


def _comparisons(column: Column, after: list[str], has_times: bool) -> Iterator[Problem]:
    """The literals that follow a number or date column, and that are not written as its values are."""
    operator = list(takewhile(_COMPARISON.__contains__, after))
    joint = ("and",) if "between" in operator else ("(", ",") if "in" in operator else ()
    operands = takewhile(lambda token: token[:1] == "'" or token in joint, after[len(operator) :])
    literals = [token.strip("'") for token in operands if token not in joint] if operator else []
    is_pattern = bool({"like", "glob"}.intersection(operator))
    for literal in literals:
        start = f"The column {quoted(column.name)} is compared with {literal[:40]!r}, but"
        if column.type == "number":
            if not _PLAIN_NUMBER.fullmatch(literal.strip("%*") if is_pattern else literal):
                yield Problem("mismatched_value", f"{start} holds numbers.", "Write a number as 1250.5.")
        elif not (_DATE_PATTERN if is_pattern else _DAY_OR_START).fullmatch(literal):
            yield Problem("mismatched_value", f"{start} holds dates.", "Write a date as '2014-01-31'.")
        elif has_times and _DAY.fullmatch(literal) and operator not in (["<"], [">", "="]):
            remedy = f"To compare days, write date({quoted(column.name)})."
            yield Problem("mismatched_value", f"{start} has times of day.", remedy)
            return
