"""Counts the rows of a table that match a query, so that an agent does not take a few of them for all."""

import re
from collections.abc import Callable, Iterator, Sequence

import numpy as np

from dropdex.ledger import Db
from dropdex.ledger.answers import cells
from dropdex.model.results.reports import MatchingRows
from dropdex.search.passages.expansion import Passage
from dropdex.search.ranking.arrays import Ids
from dropdex.search.ranking.keywords import Match
from dropdex.text.terms import normal, terms

_TABLES = 3
_MIN_WEIGHT = 0.1  # The share of the query that the matched values must have.
_MAX_CHUNKS = 3_000  # Counting more would take over 50 ms.
_WORD = re.compile(r"\w+")


def matching_rows(
    db: Db, passages: Sequence[Passage], matches: list[Match], members: Ids, members_of: Callable[[str], Ids]
) -> Iterator[MatchingRows]:
    """A row matches if its cells have all the query's words that the best row's cells have."""
    best: dict[str, Passage] = {}
    for passage in passages:
        if passage.known[passage.best.chunk.position].has_rows:
            best.setdefault(passage.best.chunk.path, passage)
    for path, passage in list(best.items())[:_TABLES]:
        chunk = passage.best.chunk
        rows = cells.rows_of_records(db, chunk.version_id, [chunk.id])[chunk.position]
        exact = {match.term: match for match in matches if not match.term.endswith("*")}
        wanted = max((_matched(row, exact) for row in rows), key=_weight, default={})
        if _weight(wanted) < _MIN_WEIGHT:
            continue
        ids = members_of(path)
        for match in wanted.values():
            ids = np.intersect1d(ids, members[match.places], assume_unique=True)
        patterns = [
            re.compile(re.escape(word) if word > "\u0e00" else rf"\b{re.escape(word)}\b") for word in wanted
        ]
        own = [p.best.chunk.id for p in passages if p.best.chunk.path == path]
        found = cells.rows_of_records(db, chunk.version_id, [*ids[:_MAX_CHUNKS].tolist(), *own])
        counts = {position: _count(rows, patterns) for position, rows in found.items()}
        places = (range(p.first, p.last + 1) for p in passages if p.best.chunk.path == path)
        shown = sum(counts.get(position, 0) for place in places for position in place)
        if (total := sum(counts.values())) > shown > 0:
            yield MatchingRows(path, shown, total, len(ids) > _MAX_CHUNKS)


def _matched(row: Sequence[str], exact: dict[str, Match]) -> dict[str, Match]:
    """The row's words that are in the query, as the row spells them."""
    found = {}
    for word in _WORD.findall(normal(" ".join(row))):
        for term in terms(word).keys() & exact.keys():
            found[term if word > "\u0e00" else word] = exact[term]  # From Thai on, scripts have no spaces.
    return found


def _weight(words: dict[str, Match]) -> float:
    return sum({match.term: match.weight for match in words.values()}.values())


def _count(rows: list[tuple[str, ...]], patterns: list[re.Pattern[str]]) -> int:
    lines = (normal(" ".join(row)) for row in rows)
    return sum(all(pattern.search(line) for pattern in patterns) for line in lines)
