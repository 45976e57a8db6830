"""Checks the arguments of searches and reads, so that a folder and a URL refuse the same ones."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from typing import Any

from dropdex.errors import UsageError
from dropdex.model.results.documents import ReadRequest
from dropdex.model.search_request import MAX_QUERIES

_TASK_KEY = re.compile(r"[0-9a-f]{32}/[\w-]{1,64}")
MAX_LIMIT = 1_000
MAX_ROWS = 100_000
MAX_QUERY_CHARACTERS = 100_000
_MAX_PHRASES, _MAX_PHRASE = 20, 1_000
_MAX_URL_TEXT = 4_096  # These arguments travel in a URL.


def check_query(query: str, limit: int) -> None:
    if not isinstance(query, str) or not query.strip():
        raise UsageError("bad_query", "The query is empty.", "Give some words to search for.")
    if len(query) > MAX_QUERY_CHARACTERS:
        raise UsageError(
            "bad_query", f"The query has over {MAX_QUERY_CHARACTERS:,} characters.", "Shorten it."
        )
    check_number("limit", limit, 1, MAX_LIMIT)


def queries(given: str | Sequence[str], limit: int) -> tuple[str, ...]:
    """The distinct queries of a search."""
    texts: Sequence[Any] = given if isinstance(given, list | tuple) and given else [given]
    if len(texts) > MAX_QUERIES:
        raise UsageError("bad_query", f"There are {len(texts):,} queries.", f"Give up to {MAX_QUERIES}.")
    for text in texts:
        check_query(text, limit)
    return tuple(dict.fromkeys(map(encodable, texts)))


def phrases(given: str | Iterable[str]) -> list[str]:
    found = list(given) if isinstance(given, Iterable) and not isinstance(given, str) else [given]
    if not 0 < len(found) <= _MAX_PHRASES or not all(
        isinstance(each, str) and each.strip() and len(each) <= _MAX_PHRASE for each in found
    ):
        remedy = f"Give from 1 to {_MAX_PHRASES} phrases, each of 1 to {_MAX_PHRASE:,} characters."
        raise UsageError("bad_query", f"The phrase is {given!r:.60}.", remedy)
    return list(map(encodable, found))


def check_number(name: str, number: int, least: int, most: int) -> None:
    if type(number) is not int or not least <= number <= most:
        remedy = f"Give a number from {least} to {most:,}."
        raise UsageError("bad_query", f"The {name} is {number!r:.60}.", remedy)


def record(given: object) -> bool | str:
    if isinstance(given, bool) or (isinstance(given, str) and _TASK_KEY.fullmatch(given)):
        return given
    raise UsageError("usage", f"`record` is {given!r:.60}.", "Give true or false.")


def check_budget(budget: int) -> None:
    if type(budget) is not int or budget < 1:
        raise UsageError("bad_query", f"The budget is {budget!r}.", "Give a number of characters above 0.")


def encodable(text: str) -> str:
    """Libraries reject lone surrogates."""
    return text.encode(errors="replace").decode()


def optional_text(name: str, text: str | None) -> str | None:
    """Blank text counts as none."""
    if text is not None and (not isinstance(text, str) or len(text) > _MAX_URL_TEXT):
        remedy = f"Give text of up to {_MAX_URL_TEXT:,} characters."
        raise UsageError("bad_query", f"The {name} is {text!r:.60}.", remedy)
    return encodable(text) if text and text.strip() else None


def source(path: str) -> str:
    if not (text := optional_text("source", path)):
        remedy = "Give a file's path under knowledge/, such as hr/policy.pdf."
        raise UsageError("no_such_document", "The source is empty.", remedy)
    # SQLite's JSON functions would end the path at a NUL.
    return unicodedata.normalize("NFC", text).replace("\0", "\ufffd").removeprefix("/")


def sql(text: str) -> str:
    if not isinstance(text, str) or len(text) > MAX_QUERY_CHARACTERS:
        remedy = f"Give one SELECT of up to {MAX_QUERY_CHARACTERS:,} characters."
        raise UsageError("bad_sql", f"The SQL is {text!r:.60}.", remedy)
    return encodable(text)


def read_request(page: int | None, heading: str | None, start: int | None, budget: int) -> ReadRequest:
    check_budget(budget)
    if page is not None:
        check_number("page", page, 1, 1_000_000)
    if start is not None and (type(start) is not int or not 0 <= start < 2**63):
        remedy = "Give a hit's `position`, or the `next` of the previous read."
        raise UsageError("bad_query", f"The start is {start!r:.60}.", remedy)
    return ReadRequest(page, optional_text("heading", heading), start, budget)
