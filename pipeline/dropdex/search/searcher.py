"""One search, from its queries to its hits and warnings. All its queries see one snapshot of the ledger."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial

import numpy as np

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, Ledger
from dropdex.ledger.answers.filtered_files import Selection, select
from dropdex.ledger.pipeline import demand, indexes, records
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.reports import UNKNOWN_NAME, Gap, Hit, MatchingRows, SearchResult
from dropdex.model.search_request import SearchRequest, fitting, size
from dropdex.search.passages import expansion, tables
from dropdex.search.passages.expansion import Passage
from dropdex.search.passages.joining import with_passage
from dropdex.search.passages.matching_rows import matching_rows
from dropdex.search.passages.same_passages import with_other_files
from dropdex.search.passages.successors import Successors
from dropdex.search.query.embedding import QueryEmbedder, QueryVector, blend
from dropdex.search.ranking.arrays import locate
from dropdex.search.ranking.keywords import Keywords
from dropdex.search.ranking.ranker import Prepared, Ranker, Ranking, Searched
from dropdex.search.ranking.vectors import Vectors
from dropdex.search.traces import Trace, trace
from dropdex.search.warnings.filter_gaps import filter_gaps
from dropdex.search.warnings.gaps import gaps
from dropdex.search.warnings.skipped import SkippedNames

# Several queries share the candidates of one, because scoring them is most of a search's time.
_LEAST_BREADTH = 1 / 3


class Searcher:
    """Thread-safe and reusable: each search reads a new snapshot of the ledger."""

    def __init__(self, settings: Settings, ledger: Ledger, freshness: Freshness) -> None:
        self._ledger, self._freshness = ledger, freshness
        self.embedder = QueryEmbedder(settings)
        self._keywords, self._skipped = Keywords(), SkippedNames()
        self._ranker = Ranker(self._keywords, Vectors(settings, ledger))

    def search(self, request: SearchRequest) -> SearchResult:
        return self.traced(request)[0]

    def traced(self, request: SearchRequest) -> tuple[SearchResult, list[Trace]]:
        rankings: list[Ranking] = []  # Of the last attempt.

        def attempt(db: Db, findings: Findings) -> tuple[tuple[SearchResult, Scopes] | None, set[str]]:
            searched, selection = self._searched(db, request, findings)
            if searched.index.collection != index.collection:  # A reindex has just finished.
                return None, set()
            rankings[:] = [
                self._ranker.rank(searched, query, vectors.get(query.text), request.limit)
                for query in queries
            ]
            result = self._answer(searched, rankings, request)
            words = [word for query in queries for word in query.query.words]
            warnings = filter_gaps(db, index.id, selection)
            warnings += self._skipped.gaps(db, index.id, selection.warning_scopes, words)
            result = replace(result, warnings=warnings + result.warnings)
            named = (path for hit in result.hits for path in (hit.source, hit.superseded_by, *hit.also_in))
            return (result, selection.warning_scopes), {*filter(None, named)}

        while prepared := self._prepare(request):
            index, queries = prepared
            # Outside a snapshot, because a hosted embedder may be slow.
            vectors, down = self._embed(index, queries)
            with self._freshness.checked(request.scopes, attempt) as (_, found, findings):
                if found is None:
                    continue
            result, shown = found
            warnings = findings.added_to(result.warnings, shown)
            if down:
                message = "Only keywords were searched, so passages with other wording may be missing."
                warnings.insert(0, Gap("embedder_unavailable", f"{message} {down.message}", down.remedy))
            demand.embed_first(self._ledger, {hit.source for hit in result.hits if hit.provisional})
            traces = [
                trace(query, ranking, result.hits, vectors.get(query), index.pin.label)
                for query, ranking in zip(request.queries, rankings, strict=True)
            ]
            return replace(result, warnings=warnings), traces
        warnings = self._ledger.read(lambda db: gaps(db, None, request.scopes))
        return SearchResult([], warnings, [], [*request.queries]), [*map(Trace, request.queries)]

    def _prepare(self, request: SearchRequest) -> tuple[Index, list[Prepared]] | None:
        """None if nothing has been indexed yet."""
        with self._ledger.snapshot() as db:
            if indexes.live(db) is None:
                return None
            searched, _ = self._searched(db, request, Findings())
            return searched.index, [self._ranker.prepare(searched, text) for text in request.queries]

    def _embed(
        self, index: Index, queries: Sequence[Prepared]
    ) -> tuple[dict[str, QueryVector], Problem | None]:
        wanted = {text: each.query for each in queries for text in each.wordings}
        found = self.embedder.embed_queries(index, [*wanted], [*wanted.values()]) if wanted else []
        if isinstance(found, Problem):
            return {}, found
        by_text = dict(zip(wanted, found, strict=True))
        return {q.text: blend([by_text[text] for text in q.wordings]) for q in queries if q.wordings}, None

    def _searched(self, db: Db, request: SearchRequest, findings: Findings) -> tuple[Searched, Selection]:
        index = indexes.active(db)[0]
        selection = select(db, index.id, request.scopes, request.filter)
        members = self._keywords.members(db, index.id, selection.scopes, facts=False)
        if withheld := findings.withheld:
            ids = np.fromstring(records.of_paths(db, index.id, withheld), np.int64, sep=",")
            members = members[~locate(members, np.sort(ids))[0]]
        breadth = max(_LEAST_BREADTH, 1 / len(request.queries))
        successors = Successors(db, index.id, request.scopes, request.filter, findings)
        return Searched(db, index, selection.scopes, members, findings, successors, breadth), selection

    def _answer(self, searched: Searched, rankings: list[Ranking], request: SearchRequest) -> SearchResult:
        db, members = searched.db, searched.members
        passages = expansion.passages(db, [ranking.scored for ranking in rankings], request)
        hits = [
            replace(_hit(searched, passage, rankings[passage.query]), also_in=files)
            for passage, files in with_other_files(searched, passages, rankings, request.limit)
        ]
        rows: dict[str, MatchingRows] = {}
        members_of = partial(self._keywords.members, db, searched.index.id, facts=False)
        for number, ranking in enumerate(rankings):
            own = sorted(passages, key=lambda passage: passage.query != number)
            for table in matching_rows(db, own, ranking.matches, members, lambda path: members_of((path,))):
                rows.setdefault(table.source, table)
        unanswered = [query for query, each in zip(request.queries, rankings, strict=True) if not each.scored]
        unknown = [*dict.fromkeys(sentence for ranking in rankings for sentence in ranking.unknown)]
        warning = Gap(
            UNKNOWN_NAME, " ".join(unknown[:5]), "Check the spelling, or add its file.", len(unknown)
        )
        return SearchResult(hits, [warning] if unknown else [], [*rows.values()], unanswered)


def _hit(searched: Searched, passage: Passage, ranking: Ranking) -> Hit:
    hit = with_passage(ranking.blank_hit(passage.best), passage.chunks, passage.known.get(passage.last + 1))
    db, index_id, scopes = searched.db, searched.index.id, searched.scopes
    hit = replace(hit, table=tables.card_of(db, index_id, scopes, passage.best, passage.first, passage.last))
    if passage.cut is not None and size(hit.text) > passage.cut:
        return replace(hit, text=fitting(hit.text, passage.cut - 1) + "…", continues=True)
    return hit
