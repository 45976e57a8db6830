"""Finds the documents that a query names: by a company or product and perhaps a year, or by the file's name.

A word is a name if it is capitalised in the query or throughout a document's opening, and most of its occurrences
are in the files that bear it. The name and the year then count less, so that they do not favour the cover page.
"""

import re
import threading
from collections.abc import Callable, Iterator
from typing import NamedTuple

from cachetools import LRUCache, cached

from dropdex.ledger import Db
from dropdex.ledger.answers import live_records
from dropdex.ledger.pipeline import keywords
from dropdex.model.paths.scopes import Scopes, within
from dropdex.search.query.parsing import flat, parse
from dropdex.text.cells import YEAR
from dropdex.text.stopwords import STOPWORDS

_TOKEN = re.compile(r"[^\W_]+(?:['’]s\b)?")
_PART = re.compile(r"[^\W_]+")
_FILE_NAME = re.compile(r"[^\s\"'`“”(]{1,200}\.[a-z]{2,5}\b", re.I)
_YEAR = re.compile(rf"(?<!\d)({YEAR})(?!\d)|\bfy ?(\d\d)\b")
_DATE_WORD = re.compile(r"(?:fy|q)?\d+(?:q\d)?|fy")
_LINK = re.compile(r"\b(?:(?:according to|in|of|for|from|at) )?(?:the )?$", re.I)
_MAX_CHARACTERS, _MAX_TOKENS, _MAX_FILES = 1_000, 100, 60
_OPENING_CHUNKS = 150
_CONCENTRATION = 0.6  # The share of a name's occurrences that must be in the files that bear it.


class Named(NamedTuple):
    paths: tuple[str, ...]
    rest: str  # The query without the name. It weighs the other words more: see `Prepared`.
    by_file_name: bool = False


class _Token(NamedTuple):
    span: tuple[int, int]
    text: str  # Flat, and without a possessive.
    is_capitalised: bool


def find(
    db: Db, index_id: int, scopes: Scopes, query: str, share: Callable[[str, tuple[str, ...]], float]
) -> Named | None:
    """`share` gives the share of the chunks with a word that are in some files."""
    for name in _FILE_NAME.finditer(query, 0, _MAX_CHARACTERS):
        wanted = f"/{flat(name[0])}"
        if paths := tuple(
            path for path in holding(db, index_id, scopes, wanted[1:]) if f"/{flat(path)}".endswith(wanted)
        ):
            return Named(paths[:_MAX_FILES], _without(query, [name.span()]), by_file_name=True)
    tokens = _tokens(query)
    files: dict[str, str] = {}
    bearers: dict[str, set[str]] = {}  # The files that bear each name.
    for token in tokens:
        if len(token.text) < 2 or token.text in STOPWORDS["en"] or _DATE_WORD.fullmatch(token.text):
            continue
        if len(found := holding(db, index_id, scopes, token.text)) > _MAX_FILES:
            continue
        paths = tuple(path for path, line in found.items() if token in _in_name(tokens, line))
        if paths and share(token.text, paths) >= _CONCENTRATION and _is_name(token, db, index_id, paths[0]):
            bearers[token.text] = set(paths)
            files |= {path: found[path] for path in paths}
    if not (chosen := _best(files, bearers, query)):
        return None
    spans = {token.span for path in chosen for token in _in_name(tokens, files[path].partition("\t")[0])}
    spans |= {token.span for token in tokens if token.text in bearers}
    years = {year for path in chosen for year in _years(files[path])}
    spans |= {t.span for t in tokens if t.text == "fy" or (_years(t.text) and _years(t.text) <= years)}
    return Named(chosen, _without(query, sorted(spans)))


def holding(db: Db, index_id: int, scopes: Scopes, text: str) -> dict[str, str]:
    """The files whose path or title has the `flat` text, each with its line of `retrieval.names`."""
    lines, folded = _lines(db, index_id)
    found = (lines[number] for number in _line_numbers(folded, text))
    return {path: line for line in found if within(path := line.rpartition("\t")[0], scopes)}


@cached(LRUCache(2), key=lambda db, index_id: keywords.stamp(db, index_id), lock=threading.Lock())
def _lines(db: Db, index_id: int) -> tuple[list[str], str]:
    """They are read again only when the keyword table has changed."""
    lines = live_records.names(db, index_id).split("\n")
    return lines, "\n".join(map(flat, lines))


def _line_numbers(text: str, part: str) -> Iterator[int]:
    """The lines that contain the part, up to a number that is far more than a name has."""
    number = end = 0
    for _ in range(20 * _MAX_FILES):
        if (at := text.find(part, end)) < 0:
            return
        number += text.count("\n", end, at)
        yield number
        if (end := text.find("\n", at)) < 0:
            return


def _tokens(query: str) -> list[_Token]:
    tokens = []
    for found in list(_TOKEN.finditer(query, 0, _MAX_CHARACTERS))[:_MAX_TOKENS]:
        word, opens = re.sub(r"['’]s$", "", found[0]), query[: found.start()].rstrip()[-1:] in ".?!:"
        tokens.append(
            _Token(found.span(), flat(word), not (word[1:] if opens else word).islower() and len(word) > 1)
        )
    return tokens


def _in_name(tokens: list[_Token], line: str) -> set[_Token]:
    """The tokens that are a part of the path or title, alone or run together as in GENERALMILLS."""
    path, _, title = line.partition("\t")
    name = flat(re.sub(r"(?<=[a-z])(?=[A-Z])", " ", path.rpartition(".")[0] or path))
    parts = {*_PART.findall(f"{name} {flat(path.rpartition('.')[0])} {flat(title)}")}
    found = set()
    for at, token in enumerate(tokens):
        for run in (tokens[at : at + 1], tokens[at : at + 2], tokens[at : at + 3]):
            if "".join(each.text for each in run) in parts:
                found.update(run)
        if (
            token.is_capitalised
            and len(token.text) > 2
            and any(part.startswith(token.text) for part in parts)
        ):
            found.add(token)
    return {token for token in found if token.text not in STOPWORDS["en"]}


def _is_name(token: _Token, db: Db, index_id: int, path: str) -> bool:
    """A name has a capital or a digit in the query, or else a capital wherever the document uses it."""
    if token.is_capitalised or not token.text.isalpha():
        return True
    text = live_records.opening(db, index_id, path, _OPENING_CHUNKS)
    return f" {token.text} " not in text and bool(re.search(rf"[a-z,] (?i:{re.escape(token.text)})\b", text))


def _best(files: dict[str, str], bearers: dict[str, set[str]], query: str) -> tuple[str, ...]:
    """The files that bear the most of each name, and of these the ones from the latest year that is asked about."""
    groups: dict[frozenset[str], list[str]] = {}
    for path in files:
        groups.setdefault(frozenset(name for name, paths in bearers.items() if path in paths), []).append(
            path
        )
    asked, chosen = _years(query), []
    for names, paths in groups.items():
        if not any(names < other for other in groups):
            dated = {path: max(_years(files[path]) & asked, default="") for path in paths}
            chosen += [path for path in paths if dated[path] == max(dated.values())]
    return tuple(sorted(chosen))


def _years(text: str) -> set[str]:
    """The last two digits of each year, so that FY21 is 2021."""
    return {long[2:] or short for long, short in _YEAR.findall(text.lower())}


def _without(query: str, spans: list[tuple[int, int]]) -> str:
    rest = query
    for start, end in reversed(spans):
        rest = f"{_LINK.sub('', rest[:start]).rstrip()} {rest[end:].lstrip()}"
    has_subject = any(token.text not in STOPWORDS["en"] for token in _tokens(rest))
    # German capitalises every noun, so there a capital does not show that a word is only a name.
    return rest.strip() if has_subject and parse(query).english else query
