"""Ranks the chunks for one query."""

import re
from dataclasses import dataclass, field, replace
from functools import partial

import numpy as np

from dropdex.embedders.pin import DEFAULT
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import document_cards, live_records
from dropdex.ledger.answers.document_cards import Card
from dropdex.ledger.forks import no_fork
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.reports import Hit
from dropdex.search.passages import tables
from dropdex.search.passages.successors import Successors, is_asked_for
from dropdex.search.query import named_documents
from dropdex.search.query.embedding import QueryVector
from dropdex.search.query.lexicon import Lexicon
from dropdex.search.query.named_documents import Named
from dropdex.search.query.parsing import ParsedQuery, parse
from dropdex.search.query.spelling import respellings
from dropdex.search.ranking import candidates, copies, scoring
from dropdex.search.ranking.arrays import Ids, locate
from dropdex.search.ranking.keywords import Keywords, Match, initial_scores
from dropdex.search.ranking.meaning import meaning
from dropdex.search.ranking.scoring import Scored
from dropdex.search.ranking.vectors import Vectors
from dropdex.search.warnings.unknown_names import has_rivals, unknown_names

_NOT_NAMED = 0.6  # What the score of another file is multiplied by, when the query names a document.


@dataclass(frozen=True)
class Searched:
    """The records that one search may return, in one snapshot."""

    db: Db
    index: Index
    scopes: Scopes
    members: Ids
    findings: Findings
    successors: Successors
    breadth: float = 1.0  # The share of the usual number of candidates that each query takes.


@dataclass(frozen=True)
class Prepared:
    """A query, made ready for one index."""

    text: str
    # What to embed: the query as typed, respelt, and without the name of the document that it asks for. Their vectors
    # are added up, so a name counts less and does not favour the cover page. Empty if there is nothing to search.
    wordings: tuple[str, ...]
    query: ParsedQuery
    named: Named | None = None
    respelt: dict[str, str] = field(default_factory=dict)


@dataclass(frozen=True)
class Ranking:
    scored: list[Scored]  # The best first.
    cards: dict[str, Card]
    matches: list[Match]
    unknown: list[str] = field(default_factory=list)  # A sentence for each name that no file has.

    def blank_hit(self, best: Scored) -> Hit:
        """The hit for a passage around this chunk, without its text and place."""
        return replace(self.cards[best.chunk.path].blank_hit(), score=round(best.score, 4), weak=best.weak)


class Ranker:
    """Thread-safe. The query is embedded between `prepare` and `rank`, which see different snapshots."""

    def __init__(self, keywords: Keywords, vectors: Vectors) -> None:
        self._keywords, self._vectors = keywords, vectors

    def prepare(self, searched: Searched, text: str) -> Prepared:
        db, index_id = searched.db, searched.index.id
        with no_fork():  # Stemming takes a lock.
            query = parse(text)
        if not len(searched.members) or not query.words:
            return Prepared(text, (), query)
        respelt = respellings(text, self._lexicon(searched))
        meant = re.sub(r"\w+", lambda word: respelt.get(word[0], word[0]), text)
        named = named_documents.find(db, index_id, searched.scopes, meant, partial(self._share, searched))
        wordings = tuple(dict.fromkeys([text, meant, named.rest if named else meant]))
        query = parse(meant) if respelt else query
        query = replace(query, words=[*query.words, *tables.months(db, index_id, searched.scopes, meant)])
        if named:
            rest = parse(named.rest)
            query = replace(query, fragments=rest.fragments, light=frozenset(query.words) - {*rest.words})
        return Prepared(text, wordings, query, named, respelt)

    def rank(self, searched: Searched, prepared: Prepared, vector: QueryVector | None, limit: int) -> Ranking:
        query, named = prepared.query, prepared.named
        if not len(searched.members) or not query.words:
            return Ranking([], {}, [])
        db, index_id, members = searched.db, searched.index.id, searched.members
        inside = self._members(searched, named.paths) if named else None
        matches = self._keywords.matches(db, index_id, query.words, members, inside, query.light)
        ids = self._candidates(searched, matches, named, vector, limit)
        # The keyword table matches scopes by hash. Check the real paths too, in case of a collision.
        chunks = [chunk for chunk in live_records.live_chunks(db, ids) if within(chunk.path, searched.scopes)]
        closeness, trust = meaning(db, index_id, chunks, vector), vector.trust if vector else 0.0
        lexicon = self._lexicon(searched)
        is_calibrated = searched.index.pin.tokenizer == DEFAULT.tokenizer and lexicon.commoner("the", "und")
        scored = scoring.score(
            chunks, matches, query.fragments, closeness, trust, is_calibrated, members, searched.breadth
        )
        if named:
            scored = [_preferring(named, each) for each in scored]
        stored = document_cards.cards(db, index_id, {each.chunk.path for each in scored}).values()
        cards = {card.path: searched.successors.marked(card) for card in searched.findings.amend(stored)}
        old = {path for path, card in cards.items() if card.outdated}
        # Apart, so that the rows of an outdated table do not use up the current one's share.
        groups = ([each for each in scored if (each.chunk.path in old) == is_old] for is_old in (False, True))
        scored = [each for group in groups for each in tables.weighed(db, group, query, matches, limit)]
        rivals = not named and has_rivals([s for s in scored if s.chunk.path not in old], matches)
        unknown = dict(unknown_names(prepared.text, query, prepared.respelt, lexicon, rivals))
        # A scope of one file names that file, as a query can.
        if not named and all(each.far and searched.scopes != (each.chunk.path,) for each in scored):
            return Ranking([], {}, [], [*unknown])
        asked = {path for path in old if is_asked_for(cards[path], prepared.text)}
        asked.update(named.paths if named and named.by_file_name else ())
        scored = copies.order(scored, cards, asked, 2 * limit + round(14 * searched.breadth))
        if rivals and any(unknown.values()):  # Each is about another than the one that was asked for.
            scored = [each._replace(weak=True) for each in scored]
        return Ranking(scored, cards, matches, [*unknown])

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
        usual = candidates.BY_KEYWORDS, candidates.BY_VECTOR
        by_keywords, count = (max(limit, round(searched.breadth * each)) for each in usual)
        if named:  # Other files keep a few candidates, since a name is a preference and not a filter.
            chosen.append(candidates.by_keywords(db, members, scores, max(limit, 10)))
            inside, places = locate(self._members(searched, named.paths), members)
            scopes, members, scores = named.paths, members[places[inside]], scores[places[inside]]
        for kind, (ids, own, embedded) in enumerate(self._keywords.by_kind(db, index.id, members, scores)):
            chosen.append(candidates.by_keywords(db, ids, own, by_keywords))
            if vector and len(embedded):
                total = partial(self._keywords.total, db, index.id)
                nearest = self._vectors.nearest(
                    db, index, (scopes, kind), embedded, total, vector.vector, count
                )
                chosen.append(candidates.distinct(db, nearest, count, enough=max(limit, count // 4)))
        return candidates.record_ids(chosen)

    def _lexicon(self, searched: Searched) -> Lexicon:
        return Lexicon(searched.db, searched.index.id, searched.scopes, searched.members, self._keywords)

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
