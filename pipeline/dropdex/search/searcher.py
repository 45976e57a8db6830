"""One search, from the query to its hits and warnings."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, Ledger, catalog, demand, indexes, records, retrieval
from dropdex.ledger.catalog import Card
from dropdex.ledger.forks import no_fork
from dropdex.ledger.indexes import Index
from dropdex.ledger.selection import Selection, select
from dropdex.model.delivery import fitting, size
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
    findings: Findings


@dataclass(frozen=True)
class _Prepared:
    """A query, made ready for one index."""

    collection: str
    query: Query
    named: Named | None
    embedded: QueryVector | Problem | None  # None if there was nothing to search.


class Searcher:
    """Thread-safe and reusable: each search reads a new snapshot of the ledger."""

    def __init__(self, settings: Settings, ledger: Ledger, freshness: Freshness) -> None:
        self._ledger, self._freshness = ledger, freshness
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
            whole = parse(subject)

        def attempt(
            prepared: _Prepared, db: Db, findings: Findings
        ) -> tuple[tuple[SearchResult, Scopes] | None, set[str]]:
            searched, selection = self._searched(db, scopes, filter, findings)
            if searched.index.collection != prepared.collection:  # A reindex has just finished.
                return None, set()
            vector = prepared.embedded if isinstance(prepared.embedded, QueryVector) else None
            result = SearchResult([], [])
            if len(searched.members) and whole.words:
                result = self._answer(searched, prepared.query, prepared.named, vector, limit, budget, expand)
            result = replace(result, warnings=self._warnings(searched, selection, whole))
            return (result, selection.warning_scopes), {hit.source for hit in result.hits}

        while prepared := self._prepare(subject, whole, scopes, filter):
            with self._freshness.checked(scopes, partial(attempt, prepared)) as (_, found, findings):
                if found is None:
                    continue
            result, shown = found
            warnings = findings.added_to(result.warnings, shown)
            if isinstance(down := prepared.embedded, Problem):
                message = "Only keywords were searched, so passages with other wording may be missing."
                warnings.insert(0, Gap("embedder_unavailable", f"{message} {down.message}", down.remedy))
            demand.embed_first(self._ledger, {hit.source for hit in result.hits if hit.provisional})
            return replace(result, warnings=warnings)
        return SearchResult([], self._ledger.read(lambda db: gaps(db, None, scopes)))

    def _prepare(self, subject: str, whole: Query, scopes: Scopes, filter: Filter) -> _Prepared | None:
        """None if nothing has been indexed yet."""
        with self._ledger.snapshot() as db:
            if indexes.live(db) is None:
                return None
            searched, _ = self._searched(db, scopes, filter, Findings())
            index = searched.index
            if not len(searched.members) or not whole.words:
                return _Prepared(index.collection, whole, None, None)
            named = self._names.find(db, index.id, searched.scopes, subject, partial(self._share, searched))
            query = replace(parse(named.rest), english=whole.english) if named else whole
        # Outside the snapshot, because a hosted embedder may be slow.
        embedded = self.embedder.embed_query(index, named.rest if named else subject, query)
        return _Prepared(index.collection, query, named, embedded)

    def _searched(
        self, db: Db, scopes: Scopes, filter: Filter, findings: Findings
    ) -> tuple[_Searched, Selection]:
        index = indexes.active(db)[0]
        selection = select(db, index.id, scopes, filter)
        members = self._keywords.members(db, index.id, selection.scopes, facts=False)
        if withheld := findings.withheld:
            ids = np.fromstring(records.of_paths(db, index.id, withheld), np.int64, sep=",")
            members = members[~locate(members, np.sort(ids))[0]]
        return _Searched(db, index, selection.scopes, members, findings), selection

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
        stored = catalog.cards(db, index_id, {each.chunk.path for each in scored}).values()
        cards = {card.path: card for card in searched.findings.amend(stored)}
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
    hit = replace(card.blank_hit(), score=round(best.score, 4), weak=best.weak)
    hit = with_passage(hit, passage.chunks, passage.known.get(passage.last + 1))
    if budget is not None and size(hit.text) > budget:
        return replace(hit, text=fitting(hit.text, budget - 1) + "…", continues=True)
    return hit
