"""Lists, reads and queries a local project's documents."""

from collections.abc import Callable
from dataclasses import replace
from typing import TYPE_CHECKING

from dropdex.ledger import Ledger
from dropdex.ledger.sections import runs
from dropdex.library import listing, lookup, reading, sections, tables
from dropdex.model.documents import DocumentList, Outline, Reading, ReadRequest
from dropdex.model.filters import Filter
from dropdex.model.reports import SearchResult
from dropdex.model.scopes import Scopes
from dropdex.model.tables import QueryResult

if TYPE_CHECKING:
    from dropdex.search.searcher import Searcher


class Library:
    def __init__(self, ledger: Ledger, searcher: Callable[[], "Searcher"]) -> None:
        self._ledger, self._searcher, self._state = ledger, searcher, ledger.path.parent.absolute()

    def documents(
        self, scopes: Scopes, filter: Filter, query: str | None, limit: int, cursor: str | None
    ) -> DocumentList:
        def search(hits: int, narrowed: Filter) -> SearchResult:
            return self._searcher().search(
                query or "", scopes=scopes, limit=hits, expand=False, filter=narrowed
            )

        scores, searched = listing.rank(search, filter) if query else ({}, SearchResult([], []))
        with self._ledger.snapshot() as db:
            found = listing.page(db, scopes, filter, query, scores, limit, cursor)
        others = [gap for gap in searched.warnings if gap.code == "embedder_unavailable"]
        return replace(found, warnings=found.warnings + others)

    def outline(self, source: str, scopes: Scopes, filter: Filter) -> Outline:
        with self._ledger.snapshot() as db:
            found = lookup.find(db, source, scopes, filter)
            return Outline(
                listing.describe(db, found.card),
                found.card.blank_hit().version,
                sections.outline(runs(db, found.version_id)),
                tables.describe(db, self._state, found.version_id),
                found.warnings,
            )

    def read(self, source: str, scopes: Scopes, filter: Filter, wanted: ReadRequest) -> Reading:
        with self._ledger.snapshot() as db:
            return reading.read(db, lookup.find(db, source, scopes, filter), wanted)

    def query(self, source: str, scopes: Scopes, filter: Filter, sql: str, limit: int) -> QueryResult:
        with self._ledger.snapshot() as db:
            found = lookup.find(db, source, scopes, filter)
            result = tables.query(db, self._state, found.version_id, sql, limit)
        return replace(result, warnings=found.warnings + result.warnings)
