"""Lists, finds, reads and queries a local project's documents."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import replace
from functools import partial
from typing import TYPE_CHECKING

from dropdex.config.settings import Settings
from dropdex.errors import Problem
from dropdex.freshness import Freshness
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, Ledger
from dropdex.ledger.answers import answering, cells
from dropdex.ledger.answers.document_cards import Card
from dropdex.ledger.answers.sections import runs
from dropdex.library import listing, lookup, originals, reading, sections, table_names
from dropdex.library.table_list import listed_tables
from dropdex.library.table_names import Named, Names
from dropdex.library.tables.copies import open_copies
from dropdex.model.paths.filters import Filter
from dropdex.model.paths.scopes import Scopes, within
from dropdex.model.results.documents import DocumentList, FindResult, Outline, Reading, ReadRequest
from dropdex.model.results.reports import UNKNOWN_NAME, SearchResult
from dropdex.model.results.tables import QueryResult, TableList
from dropdex.model.search_request import SearchRequest
from dropdex.text.phrases import listed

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
                SearchRequest((query or "",), scopes, narrowed, limit=hits, expand=False)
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
            loaded = open_copies(db, self._state, [found.version_id])[found.version_id].tables
            return Outline(
                listing.describe(db, found.card),
                found.card.blank_hit().version,
                sections.outline(runs(db, found.version_id)),
                [each.table for each in loaded],
                found.warnings,
            )

    def read(self, source: str, scopes: Scopes, filter: Filter, wanted: ReadRequest) -> Reading:
        with self._open(source, scopes, filter) as (db, found):
            return reading.read(db, found, wanted)

    def page_image(
        self, settings: Settings, source: str, scopes: Scopes, filter: Filter, page: int, mark: str | None
    ) -> bytes:
        from dropdex.library.pages import requesting

        with self._card(source, scopes, filter) as (db, card, findings):
            job = requesting.job_for(db, settings, findings, card, page, mark)
        return requesting.draw(job)

    def download(self, settings: Settings, source: str, scopes: Scopes, filter: Filter) -> Iterator[bytes]:
        with self._card(source, scopes, filter) as (db, card, _):
            file = answering.of_card(db, card.path, card.file_id)
        next(pieces := originals.pieces(settings, card, file))
        return pieces

    def tables(self, scopes: Scopes, filter: Filter) -> TableList:
        def attempt(db: Db, findings: Findings) -> tuple[list[Card], list[str]]:
            cards = Names(db, findings, scopes, filter).everything
            return cards, [card.path for card in cards if cells.has_tables(db, card.version_id or 0)]

        with self._freshness().checked(scopes, attempt, counts_files=True) as (db, cards, _):
            unread = [card.path for card in cards if card.version_id is None]
            message = f"Not read, so any tables in them are not listed: {listed(unread, len(unread))}."
            warnings = [Problem("not_indexed", message, "See `dropdex status`.")] * bool(unread)
            return TableList(*listed_tables(db, self._state, cards), warnings)

    def query(self, source: str | None, scopes: Scopes, filter: Filter, sql: str, limit: int) -> QueryResult:
        from dropdex.library.tables import querying  # It imports sqlglot.

        parsed, wanted = querying.parse(sql)

        def attempt(db: Db, findings: Findings) -> tuple[list[Named], list[str]]:
            names = Names(db, findings, scopes, filter)
            found = [names.find(name, source) for name in [*wanted, *["t1"] * bool(source)]]
            if len(paths := {card.path for named in found for card in named.cards}) > table_names.MAX_FILES:
                raise table_names.too_many(len(paths))
            return found, [*paths]

        freshness = self._freshness()
        with freshness.checked(scopes, attempt) as (db, found, findings):
            names, unknown = Names(db, findings, scopes, filter), [each for each in found if not each.cards]
            for named in {each.path: each for each in found}.values():
                names.check_read(named, partial(freshness.unrecorded, db))
            own, named_in_sql = found[-1] if source else None, found[: len(wanted)]
            if not own or own.cards:
                is_needed = not any(each.cards for each in named_in_sql)
                others = names.tables_of(self._state, own, is_needed) if own else []
                if isinstance(parsed, str):
                    raise querying.mistake(parsed, (), [], others)
                if not unknown:
                    result = querying.query(parsed, names.stacks(self._state, named_in_sql), others, limit)
                    return replace(result, warnings=[*dict.fromkeys(names.warnings + result.warnings)])
                if (
                    own and "." not in unknown[0].path
                ):  # A name such as "costs" is a mistake for t1, not for a path.
                    raise querying.mistake(f"no such table: {unknown[0].name}", parsed.names, [], others)
        with freshness.checked_files(scopes, [], counts_files=True) as (db, findings):
            raise Names(db, findings, scopes, filter).missing(unknown[-1])

    @contextmanager
    def _open(self, source: str, scopes: Scopes, filter: Filter) -> Iterator[tuple[Db, lookup.Found]]:
        with self._card(source, scopes, filter) as (db, card, findings):
            yield db, lookup.opened(db, findings, card)

    @contextmanager
    def _card(self, source: str, scopes: Scopes, filter: Filter) -> Iterator[tuple[Db, Card, Findings]]:
        """The file is checked first, because an error about it may quote its headings or its rows."""
        paths = [source] if within(source, scopes) and not within(source, filter.exclude) else []
        freshness = self._freshness()

        def attempt(db: Db, findings: Findings) -> tuple[Card | None, list[str]]:
            card = lookup.card(db, findings, source, scopes, filter)
            return card, [*paths, card.superseded_by] if card and card.superseded_by else paths

        with freshness.checked(scopes, attempt) as (db, card, findings):
            if card:
                yield db, card, findings
                return
        with freshness.checked_files(scopes, paths, counts_files=True) as (db, findings):
            raise lookup.missing(db, findings, source, scopes, filter)
