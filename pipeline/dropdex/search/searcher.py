"""One search, from the query to its hits and warnings."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.ledger import Db, Ledger, catalog, demand, indexes, retrieval
from dropdex.ledger.catalog import Card
from dropdex.ledger.forks import no_fork
from dropdex.ledger.indexes import Index
from dropdex.ledger.selection import Selection, select
from dropdex.model.filters import NO_FILTER, Filter
from dropdex.model.reports import Gap, Hit, SearchResult
from dropdex.model.scopes import Scopes, within
from dropdex.search import candidates, copies, expansion, ranking
from dropdex.search.arrays import Ids, locate
from dropdex.search.expansion import Passage
from dropdex.search.filter_gaps import filter_gaps
from dropdex.search.gaps import gaps
from dropdex.search.instructions import without_instructions
from dropdex.search.keywords import Keywords, Match, initial_scores
from dropdex.search.matching_rows import matching_rows
from dropdex.search.meaning import meaning
from dropdex.search.names import DocumentNames, Named
from dropdex.search.passages import with_passage
from dropdex.search.query import Query, parse
from dropdex.search.query_vector import QueryEmbedder, QueryVector
from dropdex.search.ranking import Scored
from dropdex.search.skipped import SkippedNames
from dropdex.search.vectors import Vectors

_NOT_NAMED = 0.6  # What the score of another file is multiplied by, when the query names a document.


@dataclass(frozen=True)
class _Searched:
    """The records that one search may return, in one snapshot."""

    db: Db
    index: Index
    scopes: Scopes
    members: Ids


class Searcher:
    """Thread-safe and reusable: each search reads a new snapshot of the ledger."""

    def __init__(self, settings: Settings, ledger: Ledger) -> None:
        self._ledger = ledger
        self.embedder = QueryEmbedder(settings)
        self._keywords, self._skipped, self._names = Keywords(), SkippedNames(), DocumentNames()
        self._vectors = Vectors(settings, ledger)

    def search(
        self,
        query: str,
        *,
        scopes: Scopes,
        limit: int,
        budget: int | None = None,
        expand: bool = True,
        filter: Filter = NO_FILTER,
    ) -> SearchResult:
        subject = without_instructions(query)
        with no_fork():  # Stemming takes a lock.
            whole = parsed = parse(subject)
        named: Named | None = None
        embedded_for: str | None = None
        embedded: QueryVector | Problem | None = None
        while True:
            with self._ledger.snapshot() as db:
                if (index := indexes.live(db)) is None:
                    return SearchResult([], gaps(db, None, scopes))
                selection = select(db, index.id, scopes, filter)
                members = self._keywords.members(db, index.id, selection.scopes, facts=False)
                searched = _Searched(db, index, selection.scopes, members)
                if not len(members) or not whole.words:
                    return SearchResult([], self._warnings(searched, selection, whole))
                if embedded_for == index.collection:
                    vector = embedded if isinstance(embedded, QueryVector) else None
                    result = self._answer(searched, parsed, named, vector, limit, budget, expand)
                    warnings = self._warnings(searched, selection, whole)
                    break
                named = self._names.find(
                    db, index.id, selection.scopes, subject, partial(self._share, searched)
                )
                parsed = replace(parse(named.rest), english=whole.english) if named else whole
            # Embed outside the snapshot, because a hosted embedder may be slow. A reindex may finish
            # meanwhile, so the loop checks the index again.
            embedded = self.embedder.embed_query(index, named.rest if named else subject, parsed)
            embedded_for = index.collection
        if isinstance(embedded, Problem):
            message = "Only keywords were searched, so passages with other wording may be missing."
            warnings.insert(0, Gap("embedder_unavailable", f"{message} {embedded.message}", embedded.remedy))
        demand.embed_first(self._ledger, {hit.source for hit in result.hits if hit.provisional})
        return replace(result, warnings=warnings)

    def _warnings(self, searched: _Searched, selection: Selection, query: Query) -> list[Gap]:
        db, index_id = searched.db, searched.index.id
        skipped = self._skipped.gaps(db, index_id, selection.warning_scopes, query.words)
        return filter_gaps(db, index_id, selection) + skipped

    def _answer(
        self,
        searched: _Searched,
        query: Query,
        named: Named | None,
        vector: QueryVector | None,
        limit: int,
        budget: int | None,
        expand: bool,
    ) -> SearchResult:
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
        cards = catalog.cards(db, index_id, {each.chunk.path for each in scored})
        passages = expansion.passages(db, copies.order(scored, cards), limit, budget, expand)
        hits = [_hit(passage, cards[passage.best.chunk.path], budget) for passage in passages]
        rows = matching_rows(db, passages, matches, members, lambda path: self._members(searched, (path,)))
        return SearchResult(hits, [], list(rows))

    def _candidates(
        self,
        searched: _Searched,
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

    def _members(self, searched: _Searched, paths: tuple[str, ...]) -> Ids:
        return self._keywords.members(searched.db, searched.index.id, paths, facts=False)

    def _share(self, searched: _Searched, word: str, paths: tuple[str, ...]) -> float:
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


def _hit(passage: Passage, card: Card, budget: int | None) -> Hit:
    best = passage.best
    hit = replace(card.blank_hit(), id=str(best.chunk.id), score=round(best.score, 4), weak=best.weak)
    hit = with_passage(hit, passage.chunks, passage.known.get(passage.last + 1))
    if budget is not None and len(hit.text) > budget:
        return replace(hit, text=hit.text[: budget - 1] + "…", continues=True)
    return hit
