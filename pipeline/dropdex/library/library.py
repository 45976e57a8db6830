"""Lists, finds, reads and queries a local project's documents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dropdex.errors import Unavailable
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, Ledger
from dropdex.ledger.catalog import Card
from dropdex.ledger.sections import runs
from dropdex.library import listing, lookup, reading, sections, tables
from dropdex.model.delivery import SearchRequest
from dropdex.model.documents import DocumentList, FindResult, Outline, Reading, ReadRequest
from dropdex.model.filters import Filter
from dropdex.model.reports import UNKNOWN_NAME, SearchResult
from dropdex.model.scopes import Scopes, within
from dropdex.model.tables import QueryResult

if TYPE_CHECKING:
    from dropdex.search.searcher import Searcher


class Library:
    def __init__(
        self, ledger: Ledger, freshness: Callable[[], Freshness], searcher: Callable[[], "Searcher"]
    ) -> None:
        self._freshness, self._searcher, self._state = freshness, searcher, ledger.path.parent.absolute()

    def documents(
        self, scopes: Scopes, filter: Filter, query: str | None, limit: int, cursor: str | None
    ) -> DocumentList:
        def search(hits: int, narrowed: Filter) -> SearchResult:
            return self._searcher().search(
                SearchRequest((query or "",), scopes, narrowed, hits, expand=False)
            )

        def attempt(db: Db, findings: Findings) -> tuple[DocumentList, list[str]]:
            found = listing.page(db, findings, scopes, filter, query, scores, limit, cursor)
            return found, [path for d in found.documents for path in (d.source, d.superseded_by) if path]

        scores, searched = listing.rank(search, filter) if query else ({}, SearchResult([], []))
        with self._freshness().checked(scopes, attempt, counts_files=True) as (_, found, _):
            others = [gap for gap in searched.warnings if gap.code in ("embedder_unavailable", UNKNOWN_NAME)]
            return replace(found, warnings=found.warnings + others)

    def find(
        self, phrases: list[str], scopes: Scopes, filter: Filter, limit: int, cursor: str | None
    ) -> FindResult:
        from dropdex.library.finding import Finder

        attempt = partial(Finder(phrases).page, scopes=scopes, filter=filter, limit=limit, cursor=cursor)
        with self._freshness().checked(scopes, attempt, counts_files=True) as (_, found, _):
            return found

    def outline(self, source: str, scopes: Scopes, filter: Filter) -> Outline:
        with self._open(source, scopes, filter) as (db, found):
            return Outline(
                listing.describe(db, found.card),
                found.card.blank_hit().version,
                sections.outline(runs(db, found.version_id)),
                tables.describe(db, self._state, found.version_id),
                found.warnings,
            )

    def read(self, source: str, scopes: Scopes, filter: Filter, wanted: ReadRequest) -> Reading:
        with self._open(source, scopes, filter) as (db, found):
            return reading.read(db, found, wanted)

    def query(self, source: str, scopes: Scopes, filter: Filter, sql: str, limit: int) -> QueryResult:
        with self._open(source, scopes, filter) as (db, found):
            # Its earlier lines are still true, but a sum or a count of them is not.
            if found.has_unread_lines:
                raise Unavailable(
                    "not_indexed",
                    f"{source} has new lines that are not read yet, so a query could miss rows.",
                    "Wait for the watcher, or run `dropdex sync`.",
                )
            result = tables.query(db, self._state, found.version_id, sql, limit)
        return replace(result, warnings=found.warnings + result.warnings)

    @contextmanager
    def _open(self, source: str, scopes: Scopes, filter: Filter) -> Iterator[tuple[Db, lookup.Found]]:
        """The file is checked first, because an error about it may quote its headings or its rows."""
        paths = [source] if within(source, scopes) and not within(source, filter.exclude) else []
        freshness = self._freshness()

        def attempt(db: Db, findings: Findings) -> tuple[Card | None, list[str]]:
            card = lookup.card(db, findings, source, scopes, filter)
            return card, [*paths, card.superseded_by] if card and card.superseded_by else paths

        with freshness.checked(scopes, attempt) as (db, card, findings):
            if card:
                yield db, lookup.opened(db, findings, card)
                return
        with freshness.checked_files(scopes, paths, counts_files=True) as (db, findings):
            raise lookup.missing(db, findings, source, scopes, filter)
