"""Ranks the chunks for one query."""

from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, catalog, retrieval
from dropdex.ledger.catalog import Card
from dropdex.ledger.forks import no_fork
from dropdex.ledger.indexes import Index
from dropdex.model.reports import Gap, Hit
from dropdex.model.scopes import Scopes, within
from dropdex.search import candidates, copies, ranking
from dropdex.search.arrays import Ids, locate
from dropdex.search.instructions import without_instructions
from dropdex.search.keywords import Keywords, Match, initial_scores
from dropdex.search.meaning import meaning
from dropdex.search.names import DocumentNames, Named
from dropdex.search.query import Query, parse
from dropdex.search.query_vector import QueryVector
from dropdex.search.ranking import Scored
from dropdex.search.vectors import Vectors

_NOT_NAMED = 0.6  # What the score of another file is multiplied by, when the query names a document.


@dataclass(frozen=True)
class Searched:
    """The records that one search may return, in one snapshot."""

    db: Db
    index: Index
    scopes: Scopes
    members: Ids
    findings: Findings


@dataclass(frozen=True)
class Prepared:
    """A query, made ready for one index."""

    text: str  # What to embed. Empty if there is nothing to search.
    query: Query
    whole: Query  # With the name of the document that it asks for.
    named: Named | None


@dataclass(frozen=True)
class Ranking:
    scored: list[Scored]  # The best first.
    cards: dict[str, Card]
    matches: list[Match]
    warnings: list[Gap] = field(default_factory=list)

    def blank_hit(self, best: Scored) -> Hit:
        """The hit for a passage around this chunk, without its text and place."""
        return replace(self.cards[best.chunk.path].blank_hit(), score=round(best.score, 4), weak=best.weak)


class Ranker:
    """Thread-safe. The query is embedded between `prepare` and `rank`, which see different snapshots."""

    def __init__(self, keywords: Keywords, vectors: Vectors) -> None:
        self._keywords, self._vectors, self._names = keywords, vectors, DocumentNames()

    def prepare(self, searched: Searched, text: str) -> Prepared:
        subject = without_instructions(text)
        with no_fork():  # Stemming takes a lock.
            whole = parse(subject)
        if not len(searched.members) or not whole.words:
            return Prepared("", whole, whole, None)
        share = partial(self._share, searched)
        if named := self._names.find(searched.db, searched.index.id, searched.scopes, subject, share):
            return Prepared(named.rest, replace(parse(named.rest), english=whole.english), whole, named)
        return Prepared(subject, whole, whole, None)

    def rank(self, searched: Searched, prepared: Prepared, vector: QueryVector | None, limit: int) -> Ranking:
        query, named = prepared.query, prepared.named
        if not len(searched.members) or not prepared.whole.words:
            return Ranking([], {}, [])
        db, index_id, members = searched.db, searched.index.id, searched.members
        inside = self._members(searched, named.paths) if named else None
        matches = self._keywords.matches(db, index_id, query.words, members, inside)
        ids = self._candidates(searched, matches, named, vector, limit)
        # The keyword table matches scopes by hash. Check the real paths too, in case of a collision.
        chunks = [chunk for chunk in retrieval.live_chunks(db, ids) if within(chunk.path, searched.scopes)]
        closeness, trust = meaning(db, index_id, chunks, vector), vector.trust if vector else 0.0
        scored = ranking.score(chunks, matches, query.fragments, closeness, trust, members)
        if named:
            scored = [_preferring(named, each) for each in scored]
        scored = sorted(scored, key=lambda each: -each.score)[: 2 * limit + 14]
        stored = catalog.cards(db, index_id, {each.chunk.path for each in scored}).values()
        cards = {card.path: card for card in searched.findings.amend(stored)}
        return Ranking(copies.order(scored, cards), cards, matches)

    def _candidates(
        self,
        searched: Searched,
        matches: list[Match],
        named: Named | None,
        vector: QueryVector | None,
        limit: int,
    ) -> list[int]:
        db, index, scopes, members = searched.db, searched.index, searched.scopes, searched.members
        scores, chosen = initial_scores(matches, len(members)), []
        if named:  # Other files keep a few candidates, since a name is a preference and not a filter.
            chosen.append(candidates.by_keywords(db, members, scores, max(limit, 10)))
            inside, places = locate(self._members(searched, named.paths), members)
            scopes, members, scores = named.paths, members[places[inside]], scores[places[inside]]
        chosen.append(candidates.by_keywords(db, members, scores, max(limit, candidates.BY_KEYWORDS)))
        if vector and len(members):
            count, total = max(limit, candidates.BY_VECTOR), partial(self._keywords.total, db, index.id)
            nearest = self._vectors.nearest(db, index, scopes, members, total, vector.vector, count)
            chosen.append(candidates.distinct(db, nearest, count, enough=max(limit, count // 4)))
        return candidates.record_ids(chosen)

    def _members(self, searched: Searched, paths: tuple[str, ...]) -> Ids:
        return self._keywords.members(searched.db, searched.index.id, paths, facts=False)

    def _share(self, searched: Searched, word: str, paths: tuple[str, ...]) -> float:
        """The share of the chunks with this word that are in these files. 0 if they are all that is searched."""
        inside, members = self._members(searched, paths), searched.members
        matches = self._keywords.matches(searched.db, searched.index.id, parse(word).words, members)
        if not 0 < len(inside) < len(members):
            return 0.0
        return float(np.mean(locate(members[matches[0].places], inside)[0])) if matches else 1.0


def _preferring(named: Named, scored: Scored) -> Scored:
    """Other files lack the name, which counts as a large part of the query. A file's own name puts it first."""
    if scored.chunk.path not in named.paths:
        return scored._replace(score=scored.score * _NOT_NAMED, words=scored.words * _NOT_NAMED)
    if named.by_file_name:
        return scored._replace(score=_NOT_NAMED + (1 - _NOT_NAMED) * scored.score, weak=False)
    return scored
