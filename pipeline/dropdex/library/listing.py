"""Lists a view's documents, by path or by what they are about."""

import base64
from bisect import bisect_right
from collections import Counter, defaultdict
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from itertools import takewhile

from dropdex.errors import UsageError
from dropdex.freshness.findings import GONE, Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import chunks, document_cards
from dropdex.ledger.answers.document_cards import Card
from dropdex.ledger.answers.filtered_files import Selection, is_hidden, select_among
from dropdex.ledger.forks import no_fork
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.documents import Document, DocumentList, Folder
from dropdex.model.results.reports import SearchResult
from dropdex.search.passages.successors import Successors
from dropdex.search.warnings.filter_gaps import filter_gaps
from dropdex.search.warnings.gaps import gaps
from dropdex.text.cleaning import squeeze
from dropdex.text.stopwords import STOPWORDS
from dropdex.text.terms import normal, terms

_Key = tuple[float, str]  # A document's score or count, negated, and its path.

_MAX_FOLDERS = 30
_OPENING_CHARACTERS = 80
HELD = (AlertKind.FOLDER_MISSING, AlertKind.MASS_DELETE)
_HITS, _ROUNDS, _ENOUGH = 200, 3, 10
_HIT_WEIGHTS = (0.7, 0.2, 0.1)  # Of a document's best hits. One that keeps to the subject ranks higher.


def page(
    db: Db,
    findings: Findings,
    scopes: Scopes,
    filter: Filter,
    query: str | None,
    scores: Mapping[str, float],
    limit: int,
    cursor: str | None,
) -> DocumentList:
    """The documents that have a score, best first, and then the others by path."""
    if (index := indexes.live(db)) is None:
        return DocumentList([], 0, None, [], gaps(db, None, scopes))
    selection, by_path = documents_in(db, index.id, findings, scopes, filter)
    scores = _with_names(scores, query, [*by_path.values()]) if query else scores
    keys = sorted((-scores.get(path, -1), path) for path in by_path)
    shown, following = after(keys, cursor, limit)
    successors = Successors(db, index.id, scopes, filter, findings)
    documents = [describe(db, successors.marked(by_path[path]), scores.get(path)) for _, path in shown]
    # A listed file carries its own problem, so only those that the filter may have missed need a warning.
    warnings = [
        gap
        for gap in filter_gaps(db, index.id, selection)
        if gap.code in HELD or not gap.paths or not by_path.keys() >= {*gap.paths}
    ]
    unreadable = sum(card.version_id is None for card in by_path.values())
    return DocumentList(documents, len(keys), following, _folders([*by_path]), warnings, unreadable)


def documents_in(
    db: Db, index_id: int, findings: Findings, scopes: Scopes, filter: Filter
) -> tuple[Selection, dict[str, Card]]:
    """The selection, and the documents that pass it, by path."""
    stored = document_cards.cards_in(db, index_id, scopes)
    # The warnings come from the ledger, so the selection must also have the hidden files that are gone.
    gone = [card for card in stored if findings.get(card.path) in GONE and is_hidden(card, filter)]
    selection = select_among([*findings.amend(stored), *gone], scopes, filter)
    # Where two names on disk give one path, one that answers comes last and is kept.
    cards = sorted(selection.passed, key=lambda card: card.version_id is not None)
    return selection, {card.path: card for card in cards if not card.is_fact}


def after(keys: Sequence[_Key], cursor: str | None, limit: int) -> tuple[Sequence[_Key], str | None]:
    """One page of the sorted keys, and the cursor of the next."""
    start = bisect_right(keys, _decode(cursor)) if cursor else 0
    shown = keys[start : start + limit]
    return shown, _encode(shown[-1]) if start + limit < len(keys) else None


def describe(db: Db, card: Card, score: float | None = None) -> Document:
    size, values = document_cards.size(db, card.version_id), defaultdict(list)
    for key, value in card.metadata:
        values[key].append(value)
    is_untitled = card.title == card.path.rpartition("/")[2]
    first = chunks.between(db, card.version_id, 0, 1) if card.version_id and is_untitled else []
    return Document(
        source=card.path,
        title=card.title,
        format=card.format,
        date=card.day,
        pages=size.pages,
        characters=size.characters,
        metadata={key: each if len(each) > 1 else each[0] for key, each in values.items()},
        state=card.state,
        stale=bool(card.stale),
        outdated=card.outdated,
        problem=card.problem,
        score=score,
        has_own_date=card.own_date is not None,
        opening=squeeze(first[0].text.partition("\n")[0])[:_OPENING_CHARACTERS] if first else "",
        superseded_by=card.superseded_by,
    )


def rank(
    search: Callable[[int, Filter], SearchResult], filter: Filter
) -> tuple[dict[str, float], SearchResult]:
    """The score of each document that has a hit, and the first search's result.

    A few long documents can take all the hits, so the search is repeated without them.
    """
    scores: dict[str, float] = {}
    result = first = search(_HITS, filter)
    for rounds_left in reversed(range(_ROUNDS)):
        found = defaultdict(list)
        for hit in result.hits:
            for source in (hit.source, *hit.also_in):
                found[source].append(hit)
        for source, hits in found.items():
            if not all(hit.weak for hit in hits) or len(scores) < 3:
                scores[source] = _score(sorted((hit.score for hit in hits), reverse=True))
        if not rounds_left or len(scores) >= _ENOUGH or len(result.hits) < _HITS // 2 or result.hits[-1].weak:
            break
        result = search(_HITS, filter := filter.narrowed(exclude=[*found]))
    return scores, first


def _score(hits: list[float]) -> float:
    """A short document has few chunks to match, so a missing hit counts as most of the last one."""
    padded = [*hits, hits[-1] * 0.8, hits[-1] * 0.8]
    return round(sum(weight * hit for weight, hit in zip(_HIT_WEIGHTS, padded, strict=False)), 4)


def _with_names(scores: Mapping[str, float], query: str, cards: Sequence[Card]) -> dict[str, float]:
    """A document ranks higher if its name or title has the query's words. An unread file has only its name."""
    raised = dict(scores)
    with no_fork():  # Stemming takes a lock.
        wanted = terms(" ".join(word for word in query.split() if normal(word) not in STOPWORDS["en"])).keys()
        starts = {term[:3] for term in wanted}
        for card in cards:
            name = f"{card.path.rpartition('/')[2]} {card.title}".replace("_", " ").replace(".", " ")
            folded = normal(name)
            if not any(start in folded for start in starts):  # Stemming every name would be slow.
                continue
            if (share := len(wanted & terms(name)) / len(wanted)) >= 0.5:
                score = max(scores.get(card.path, 0), 0.6 * share)
                raised[card.path] = round(score + (1 - score) * 0.4 * share**2, 4)
    return raised


def _folders(paths: list[str]) -> list[Folder]:
    """The folders directly under the deepest one that holds all the paths."""
    first, last = (path.split("/")[:-1] for path in (min(paths, default=""), max(paths, default="")))
    shared = takewhile(lambda pair: pair[0] == pair[1], zip(first, last, strict=False))
    depth = sum(len(name) + 1 for name, _ in shared)
    counts = Counter(path[:end] for path in sorted(paths) if (end := path.find("/", depth)) > 0)
    return [Folder(*pair) for pair in sorted(counts.most_common(_MAX_FOLDERS))]


def _encode(key: _Key) -> str:
    """The last document of a page, so that files added or removed before it do not shift the next page."""
    return base64.urlsafe_b64encode(f"{key[0]:.12g} {key[1]}".encode()).decode().rstrip("=")


def _decode(cursor: str) -> _Key:
    with suppress(ValueError):
        score, _, path = base64.urlsafe_b64decode(cursor + "==").decode().partition(" ")
        if path and _encode(key := (float(score), path)) == cursor:
            return key
    raise UsageError("bad_query", "The cursor is not valid.", "Use the `next` of the previous page.")
