"""Tables in a result: a table's first rows stand for it, no table floods the result, and its card points to SQL."""

import json
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from itertools import takewhile

from dropdex.ledger import Db
from dropdex.ledger.answers import table_cards
from dropdex.ledger.answers.table_cards import StoredCard
from dropdex.model.content.blocks import ChunkKind
from dropdex.model.content.editions import of_path
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.tables import TableCard
from dropdex.search.query import named_documents
from dropdex.search.query.parsing import ParsedQuery
from dropdex.search.ranking.keywords import Match
from dropdex.search.ranking.scoring import Scored
from dropdex.text.terms import Word, terms
from dropdex.text.vocabulary import month_number

# A table, or all that have its columns, may have three hits, or a third of the limit.
_MIN_HITS, _SHARE = 3, 3
_NAME_GAIN = 0.5  # How much of the way to a full score a card gains if its names have the whole query.
_NAMED = 0.5  # With this share of the query in its names, a card is not weak.
_MENTIONED = 1 / 3  # With this share of the words, it is not far off: "Which product sold best?"
_MAX_COLUMNS = 40
_WORD = re.compile(r"([^\W_]+)")
_MONTH = re.compile(r"\b(?:[^\W\d]{4,9}\b|[^\W\d]{3}(?=\.? \d))")  # "May" alone is no month.


def months(db: Db, index_id: int, scopes: Scopes, query: str) -> Iterator[Word]:
    """The number of each month that the query names, if a file is named by it, as `sales/2025-03.csv` is."""
    for month in sorted({*map(month_number, _MONTH.findall(query))} - {0}):
        paths = named_documents.holding(db, index_id, scopes, number := f"{month:02}")
        if any(of_path(path).period[1:] == (month,) for path in paths):
            yield (number,)


def weighed(
    db: Db, scored: Sequence[Scored], query: ParsedQuery, matches: Sequence[Match], limit: int
) -> list[Scored]:
    """The best first. Rows beyond a table's share are kept only if all that match fit, and nothing else is good."""
    ranked: list[tuple[Scored, object]] = []
    for each in scored:
        if card := table_cards.at(db, each.chunk.version_id, each.chunk.position):
            ranked.append(
                (_rescored(each, card, query, matches), card.shape or (each.chunk.path, card.number))
            )
        else:
            ranked.append((each, None))
    good = [(each, table) for each, table in ranked if not each.weak]
    whole = _only_matches(good, limit) if len({table for _, table in good}) == 1 else []
    kept, texts, is_alone = [], defaultdict[object, set[int]](set), len({table for _, table in ranked}) == 1
    for each, table in sorted(ranked, key=lambda pair: -pair[0].score):
        texts[table].add(each.chunk.text_id)  # Copies count once.
        if table is None or is_alone or len(texts[table]) <= max(_MIN_HITS, limit // _SHARE) or each in whole:
            kept.append(each)
    return kept


def _only_matches(rows: list[tuple[Scored, object]], limit: int) -> list[Scored]:
    """The rows with the most of the query's words, if the result has room for them all."""
    most = max(each.words for each, _ in rows)
    best = [each for each, _ in rows if each.words >= most]
    return best if len(best) <= limit else []


def _rescored(scored: Scored, card: StoredCard, query: ParsedQuery, matches: Sequence[Match]) -> Scored:
    """A question about a whole table has the words of its path, title and columns, and none of its figures."""
    chunk = scored.chunk
    if card.kind == ChunkKind.FIGURES:  # They have no meaning that could make up for missing words.
        return scored._replace(score=scored.score * min(1, 0.5 + scored.words))
    # A PDF is about more than its tables, so its name says little of them.
    if card.start != chunk.position or card.page:
        return scored
    labels = [os.path.splitext(chunk.path)[0], card.sheet or "", chunk.heading, *json.loads(card.columns)]
    held = terms(" ".join(labels))
    share = min(1.0, sum(match.weight for match in matches if match.term in held))
    score = scored.score + (1 - scored.score) * _NAME_GAIN * share**2
    # Every row has the columns' names, so they weigh little, and are counted instead.
    is_near = share >= _NAMED or sum(word[0] in held for word in query.words) >= _MENTIONED * len(query.words)
    return scored._replace(score=score, weak=scored.weak and share < _NAMED, far=scored.far and not is_near)


def card_of(db: Db, index_id: int, scopes: Scopes, best: Scored, first: int, last: int) -> TableCard | None:
    """Of the table that a passage has rows of. None if the passage has all there is, or SQL refuses the table."""
    path, card = best.chunk.path, table_cards.at(db, best.chunk.version_id, best.chunk.position)
    if card is None or card.unsure:
        return None
    alike = table_cards.alike(db, index_id, scopes, card.shape) if card.shape else {}
    pattern, files = _pattern(db, index_id, scopes, path, alike) if path in alike else (None, 1)
    if len(alike) < 2 and first <= card.start and card.last <= last:
        return None
    return TableCard(
        f"t{card.number}", card.rows, tuple(json.loads(card.columns)[:_MAX_COLUMNS]), pattern, files
    )


def _pattern(
    db: Db, index_id: int, scopes: Scopes, path: str, alike: dict[str, str]
) -> tuple[str | None, int]:
    """A pattern that has this file and the other parts of its table, and how many files those are."""
    folder, extension = os.path.dirname(path), os.path.splitext(path)[1]
    same = [
        other
        for other, table in alike.items()
        if table == alike[path] and other.endswith(extension) and other.count("/") == path.count("/")
    ]
    for paths in (same, [other for other in same if os.path.dirname(other) == folder]):
        if len(paths) < 2:
            break
        *above, names = zip(*(other.removesuffix(extension).split("/") for other in paths), strict=True)
        folders = "".join(f"{_common(names)}/" for names in above)
        for pattern in (f"{folders}*{extension}", f"{folders}{_common(names)}{extension}"):
            found = table_cards.paths_like(db, index_id, scopes, pattern)
            # These signs would be taken for part of the pattern.
            if not re.search(r"[?\[#]", pattern) and _are_parts(found, {*paths}):
                return pattern + alike[path], len(found)
    return None, len(alike)


def _are_parts(digests: dict[str, str], alike: set[str]) -> bool:
    """Whether the files are the parts of one table. A month with other columns is one, and a draft or a copy is not."""
    editions = {path: of_path(path) for path in digests}
    subjects = {edition.subject for path, edition in editions.items() if path in alike}
    return len({*digests.values()}) == len(digests) > 1 and all(
        not (each.mark or each.version) and (path in alike or (each.period and each.subject in subjects))
        for path, each in editions.items()
    )


def _common(names: Sequence[str]) -> str:
    """The whole words that the names all begin and end with, around a star."""
    if _are_same(names):
        return names[0]
    parts = [_WORD.split(name) for name in names]
    start = [column[0] for column in takewhile(_are_same, zip(*parts, strict=False))]
    ends = (reversed(each[len(start) :]) for each in parts)
    end = [column[0] for column in takewhile(_are_same, zip(*ends, strict=False))]
    return "".join([*start, "*", *reversed(end)])


def _are_same(names: Sequence[str]) -> bool:
    return len({*names}) == 1
