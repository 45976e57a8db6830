"""What `dropdex.connect()` returns: a view of a project, in a folder here or behind a URL."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field, replace
from datetime import date, timedelta
from importlib import import_module
from typing import Any, BinaryIO

from dropdex.api import arguments
from dropdex.api.access import Access
from dropdex.api.arguments import MAX_LIMIT, check_query
from dropdex.api.backend import Backend
from dropdex.errors import UsageError, needs_posix
from dropdex.model import validation
from dropdex.model.paths.filters import Filter, Where
from dropdex.model.paths.scopes import (
    Scopes,
    excluded_error,
    narrow,
    overlaps,
    parse_scope,
    within,
)
from dropdex.model.results.documents import (
    DEFAULT_READ_BUDGET,
    DocumentList,
    FindResult,
    Outline,
    Reading,
)
from dropdex.model.results.facts import DEFAULT_IMPORTANCE, Fact, RecallResult, Remembered, ScopeCount, tree
from dropdex.model.results.questions import Questions
from dropdex.model.results.reports import Alert, FileReport, Hit, Readiness, SearchResult, Status
from dropdex.model.results.tables import QueryResult, TableList
from dropdex.model.results.trash import TrashedFile
from dropdex.model.search_request import SearchRequest
from dropdex.model.validation import Expiry, RecallQuery


@dataclass(frozen=True)
class KnowledgeBase:
    """A view of a project. It is safe to share between threads, and can be narrowed but never widened."""

    _backend: Backend
    access: Access = field(default_factory=Access)

    @property
    def scopes(self) -> Scopes:
        return self.access.scopes

    def scoped(
        self,
        *scopes: str,
        write: str | None = None,
        exclude: str | Iterable[str] | None = None,
        where: Where | None = None,
        since: date | str | None = None,
    ) -> "KnowledgeBase":
        """A view of these scopes alone, which writes only inside `write`, and nowhere without it.

        A document that fails a filter does not exist for the view. With a filter, the scopes may be left out.
        """
        view = self.hiding(exclude, where, since)
        seen = self.scopes if not scopes and (exclude or where or since) else narrow(self.scopes, scopes)
        writes = () if write is None else narrow(self.access.writes, narrow(seen, write))
        return view._with(scopes=seen, writes=writes)

    def search(
        self,
        query: str | Sequence[str],
        *,
        scopes: str | Iterable[str] | None = None,
        limit: int = 5,
        budget: int | None = None,
        expand: bool = True,
        where: Where | None = None,
        since: date | str | None = None,
        exclude: str | Iterable[str] | None = None,
        record: bool | str = True,
    ) -> SearchResult:
        """The best passages for up to five queries: at most `limit` for each, and `budget` characters in all.

        With `expand=False` they are bare chunks. The scopes and the filters apply before ranking.
        With `record=False`, it is left out of `questions`.
        """
        queries = arguments.queries(query, limit)
        if budget is not None:
            arguments.check_budget(budget)
        filter = self.access.filter_with(exclude, where, since)
        seen = narrow(self.scopes, scopes)
        record = arguments.record(record)
        request = SearchRequest(
            queries, seen, filter, limit=limit, budget=budget, expand=bool(expand), record=record
        )
        result = self._backend.search(request)
        return replace(result, warnings=self.access.shown(result.warnings, scopes))

    def documents(
        self,
        scope: str | Iterable[str] | None = None,
        *,
        query: str | None = None,
        where: Where | None = None,
        since: date | str | None = None,
        exclude: str | Iterable[str] | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> DocumentList:
        """One page of the files, by path. With `query`, those about it come first, and have a `score`."""
        arguments.check_number("limit", limit, 1, MAX_LIMIT)
        query, cursor = arguments.optional_text("query", query), arguments.optional_text("cursor", cursor)
        filter = self.access.filter_with(exclude, where, since)
        found = self._backend.documents(narrow(self.scopes, scope), filter, query, limit, cursor)
        return replace(found, warnings=self.access.shown(found.warnings, scope))

    def find(
        self,
        phrase: str | Iterable[str],
        *,
        scopes: str | Iterable[str] | None = None,
        where: Where | None = None,
        since: date | str | None = None,
        exclude: str | Iterable[str] | None = None,
        limit: int = 50,
        cursor: str | None = None,
    ) -> FindResult:
        """Every file that has the phrase, or any of several, whatever the case, accents or line breaks.

        It matches whole words, unless it has a `*` at that end. The warnings name the files that were not searched.
        """
        arguments.check_number("limit", limit, 1, MAX_LIMIT)
        phrases, cursor = arguments.phrases(phrase), arguments.optional_text("cursor", cursor)
        filter = self.access.filter_with(exclude, where, since)
        found = self._backend.find(phrases, narrow(self.scopes, scopes), filter, limit, cursor)
        return replace(found, warnings=self.access.shown(found.warnings, scopes))

    def outline(self, source: str) -> Outline:
        """A document's sections, and its tables with their columns."""
        return self._backend.outline(arguments.source(source), self.scopes, self._filter)

    def read(
        self,
        source: str,
        *,
        page: int | None = None,
        heading: str | None = None,
        start: int | None = None,
        budget: int = DEFAULT_READ_BUDGET,
    ) -> Reading:
        """A document's text, or that of one page or section, in at most `budget` characters.

        `start` is a hit's `position`, or the `next` of the previous call.
        """
        wanted = arguments.read_request(page, heading, start, budget)
        return self._backend.read(arguments.source(source), self.scopes, self._filter, wanted)

    def page_image(self, source: str, page: int, *, mark: Hit | str | None = None) -> bytes:
        """A page of a PDF or an image as a PNG, without what the index leaves out or masks.

        `mark` is a hit or its `mark`. Its passage is highlighted, and it is an error if the file has changed since.
        """
        arguments.check_number("page", page, 1, 1_000_000)
        text = arguments.optional_text("mark", (mark.mark or mark.version) if isinstance(mark, Hit) else mark)
        return self._backend.page_image(arguments.source(source), self.scopes, self._filter, page, text)

    def download(self, source: str) -> bytes:
        """The original file, with all that the index leaves out. A token needs --originals."""
        return b"".join(self.download_pieces(source))

    def tables(self, scope: str | Iterable[str] | None = None) -> TableList:
        """The tables in a folder or a file, with their columns, under the names that `query` takes."""
        return self._backend.tables(narrow(self.scopes, scope), self._filter)

    def query(self, source: str | None, sql: str, *, limit: int = 200) -> QueryResult:
        """Run one SQLite SELECT. A table is named by a path or a pattern, or is t1, t2 and so on of `source`."""
        arguments.check_number("limit", limit, 1, arguments.MAX_ROWS)
        source, sql = None if source is None else arguments.source(source), arguments.sql(sql)
        return self._backend.query(source, self.scopes, self._filter, sql, limit)

    def status(self, path: str | None = None, *, since: str | date | timedelta | None = None) -> Status:
        """The report on the whole view, on one folder, or on one file with its history.

        With `since`, such as "7d" or a date, it also has the `changes` and the unanswered `questions` of that time.
        """
        detail = None if path is None else parse_scope(path)
        return self._backend.status(
            narrow(self.scopes, path), self._filter, detail, validation.check_since(since)
        )

    def questions(
        self, *, unanswered: bool = False, since: str | date | timedelta | None = None
    ) -> Questions:
        """What was searched for wholly inside this view, by topic. `unanswered` leaves only the open gaps."""
        return self._backend.questions(
            self.scopes, self._filter, bool(unanswered), validation.check_since(since)
        )

    def dismiss(self, id: str, *, scopes: str | Iterable[str] | None = None) -> None:
        """Stop listing a topic as a gap, for the scopes in which it has been missed."""
        self._backend.dismiss(str(id), narrow(self.scopes, scopes), self._filter, self._writable(None))

    def alerts(self, *, resolved: bool = False) -> list[Alert]:
        """The alerts that have not ended, and with `resolved` those of the last 30 days too."""
        return self._backend.alerts(self.scopes, self._filter, resolved)

    def acknowledge(self, alert_id: str) -> Alert:
        """Stop repeating an alert, for the file versions that it names now."""
        return self._backend.acknowledge(alert_id, self._writable(None), self._filter)

    def retry(self, path: str | None = None) -> list[str]:
        """Have the failed files read again, and return their paths."""
        return self._backend.retry(self._writable(path), self._filter)

    def add(self, text: str, *, scope: str, name: str | None = None, overwrite: bool = False) -> FileReport:
        """Write a string of any length to the scope as a document, and return once `search` finds it."""
        validation.check_document(text, name)
        return self._backend.add(text, self._write_scope(scope), name, self._filter, overwrite)

    def upload(
        self, data: bytes | BinaryIO, path: str, *, overwrite: bool = False, wait: bool = True
    ) -> FileReport:
        """Save bytes, or an open binary file, at this path under knowledge/.

        Returns the file's report once it is indexed or has failed, or at once with `wait=False`.
        """
        return self.upload_pieces(*validation.check_upload(data), path, overwrite, wait)

    def move(self, source: str, target: str, *, overwrite: bool = False, wait: bool = True) -> FileReport:
        """Give a file a new path, and return its report as `upload` does. It is not embedded again."""
        self._writable(source := validation.check_document_path(source))
        self._writable(target := validation.check_file_path(target))
        originals = self.access.originals
        return self._backend.move(source, target, self._filter, bool(overwrite), bool(wait), originals)

    def remove(self, source: str) -> TrashedFile:
        """Move a file to the trash, which keeps it for 30 days. It stops answering at once."""
        self._writable(source := validation.check_document_path(source))
        return self._backend.remove(source, self._filter)

    def restore(self, source: str, *, id: str | None = None, wait: bool = True) -> FileReport:
        """Bring back what `remove` or an overwrite last took from the path, or else that entry of `trash()`.

        A file that is at the path now goes to the trash.
        """
        self._writable(source := validation.check_document_path(source))
        return self._backend.restore(source, self._filter, arguments.optional_text("id", id), bool(wait))

    def trash(self, scope: str | Iterable[str] | None = None) -> list[TrashedFile]:
        """What this view can restore, the newest first."""
        return [] if self.access.read_only else self._backend.trash(self._writable(scope), self._filter)

    def remember(
        self,
        text: str,
        *,
        scope: str,
        categories: str | Iterable[str] = (),
        importance: float = DEFAULT_IMPORTANCE,
        source: str | None = None,
        replaces: str | None = None,
        expires: Expiry | None = None,
        run: str | None = None,
    ) -> Remembered:
        """Save a fact, and return once `recall` finds it. For what an agent says, use `propose`."""
        draft = validation.new_fact(
            text, self._write_scope(scope), categories, importance, source, replaces, expires, run
        )
        return self._backend.remember(draft, self._filter, False)

    def propose(
        self,
        text: str,
        *,
        scope: str,
        categories: str | Iterable[str] = (),
        importance: float = DEFAULT_IMPORTANCE,
        source: str | None = None,
        replaces: str | None = None,
        expires: Expiry | None = None,
        run: str | None = None,
        approve: Callable[[Remembered], bool | None] | None = None,
    ) -> Remembered:
        """`remember` for an agent, by the scope's rule: the fact waits for approval, is saved or is refused.

        `approve` is asked about a fact that would wait. True saves it, False rejects it, and None leaves it.
        """
        draft = validation.new_fact(
            text, self._write_scope(scope), categories, importance, source, replaces, expires, run
        )
        fact = self._backend.remember(draft, self._filter, True)
        decision = approve(fact) if approve and fact.state == "proposed" else None
        if decision is None:
            return fact
        if decision is False:
            self.reject(fact.id)
            return replace(fact, state="rejected")
        if decision is not True:  # A coroutine, or the answer "no", would be truthy.
            message = f"The approval callback returned a {type(decision).__name__}, so the fact still waits."
            raise UsageError("usage", message, "Return True, False or None.")
        # The callback may have taken long, and "off" acts at once.
        fact = self._backend.remember(draft, self._filter, True)
        return self.approve(fact.id) if fact.state == "proposed" else fact

    def recall(
        self,
        query: str,
        *,
        scope: str | Iterable[str],
        limit: int = 5,
        categories: str | Iterable[str] = (),
        weights: Sequence[float] | None = None,
        half_life_days: float | None = None,
    ) -> RecallResult:
        """The facts in the scope, or below it, that match the query and have any of the categories.

        `weights` are those of relevance, recency and importance.
        """
        check_query(query, limit)
        question = RecallQuery(
            arguments.encodable(query),
            narrow(self.scopes, validation.require_scope(scope)) or (),
            limit,
            validation.check_categories(categories),
            validation.check_weights(weights),
            validation.check_half_life(half_life_days),
        )
        return self._backend.recall(question, self._filter)

    def forget(self, id: str, *, scope: str | None = None) -> None:
        """Delete a fact, saved or proposed. `scope` is needed only where two files have one name."""
        self._backend.forget(validation.check_id(id), self._writable(scope), self._filter, False)

    def retract(self, id: str, *, scope: str | None = None) -> None:
        """`forget` for an agent: it withdraws a proposal, and deletes a saved fact only under "allow"."""
        self._backend.forget(validation.check_id(id), self._writable(scope), self._filter, True)

    def facts(self, scope: str | None = None, *, proposed: bool = False) -> list[Fact]:
        """The saved facts, or else those that wait for approval: by scope, and the oldest first."""
        return self._backend.facts(narrow(self.scopes, scope), self._filter, proposed)

    def fact_tree(self, scope: str | None = None) -> list[ScopeCount]:
        """Each scope that holds facts, with how many are in it and below it."""
        return tree([*self.facts(scope), *self.facts(scope, proposed=True)])

    def approve(self, id: str) -> Remembered:
        """Save a proposed fact, and return once `recall` finds it."""
        return self._backend.approve(validation.check_id(id), self._writable(None), self._filter)

    def reject(self, id: str) -> None:
        """Delete a proposed fact."""
        self._backend.reject(validation.check_id(id), self._writable(None), self._filter)

    def purge(self, scope: str) -> int:
        """Delete every fact in the scope and below it, saved or proposed, and count them.

        The questions that were asked there are deleted too. Documents stay.
        """
        scope = self._write_scope(scope)
        if overlaps(scope, self.excluded()):
            raise excluded_error(scope)
        return self._backend.purge(scope)

    def run(self) -> AbstractContextManager[str]:
        """A run's id, for `run=`. Its facts are deleted when the `with` block or the process ends."""
        self._writable(None)
        return self._backend.run()

    # For adapters, such as the HTTP routes, MCP and CrewAI. These and `access` may change in any release.

    def reading(self, scopes: str | Iterable[str] | None) -> "KnowledgeBase":
        """A view that only reads, and only these scopes. None keeps the current scopes."""
        return self._with(scopes=narrow(self.scopes, scopes), writes=())

    def writing(self, scopes: str | Iterable[str] | None) -> "KnowledgeBase":
        """A view that writes only inside these scopes. None keeps the current write scopes."""
        return self._with(writes=self._writable(scopes))

    def hiding(
        self,
        exclude: str | Iterable[str] | None = None,
        where: Where | None = None,
        since: date | str | None = None,
    ) -> "KnowledgeBase":
        """A view with these filters added, and the same scopes."""
        return self._with(filter=self.access.filter_with(exclude, where, since).for_view())

    def for_client(self) -> "KnowledgeBase":
        """The view for another program's model, which is told nothing of the scopes outside it."""
        return self._with(opened_here=False, originals=False)

    def excluded(self) -> tuple[str, ...]:
        """The scopes that the view excludes, and the new paths of those that were renamed."""
        return self._filter.exclude and self._backend.excluded(self._filter.exclude)

    def readiness(self) -> Readiness:
        readiness = self._backend.readiness(self.scopes, self._filter)
        return replace(readiness, gaps=self.access.shown(readiness.gaps))

    def upload_pieces(
        self, pieces: Iterable[bytes], size: int | None, path: str, overwrite: bool, wait: bool
    ) -> FileReport:
        self._writable(path := validation.check_file_path(path))
        return self._backend.upload(pieces, size, path, self._filter, bool(overwrite), bool(wait))

    def record_outcome(self, task: str, cited: bool) -> None:
        """`task` is what its searches gave as `record`."""
        self._backend.record_outcome(str(arguments.record(task)), cited)

    def download_pieces(self, source: str) -> Iterable[bytes]:
        if not self.access.originals:
            remedy = "Use a token created with --originals."
            raise UsageError("originals_denied", "This token may not download original files.", remedy)
        return self._backend.download(arguments.source(source), self.scopes, self._filter)

    def lease_run(self, key: str, first: bool) -> None:
        self._writable(None)
        self._backend.lease_run(key, first)

    def end_run(self, key: str) -> None:
        self._writable(None)
        self._backend.end_run(key)

    @property
    def _filter(self) -> Filter:
        return self.access.filter

    def _with(self, **rights: Any) -> "KnowledgeBase":
        return replace(self, access=replace(self.access, **rights))

    def _write_scope(self, scope: str) -> str:
        self._writable(validation.require_scope(scope))
        return validation.check_scope(scope)

    def _writable(self, scope: str | Iterable[str] | None) -> Scopes:
        scopes = self.access.write_scopes(scope)
        if scopes and scope is not None and (excluded := self.excluded()):
            for each in scopes:
                if within(each, excluded):
                    raise excluded_error(each)
        return scopes


def connect(project: str | os.PathLike[str] = ".", *, token: str | None = None) -> KnowledgeBase:
    """Open the project in a folder, or the one that a watcher serves at an http(s) URL.

    By default it is the nearest project at or above the current folder.
    """
    if isinstance(project, str) and project.lower().startswith(("http://", "https://")):
        from dropdex.api.remote import HttpBackend

        return KnowledgeBase(HttpBackend(project, token), Access(opened_here=True))
    if token is not None:
        raise UsageError(
            "usage", "A token goes with a URL, not a folder.", "Give the watcher's URL, or no token."
        )
    try:
        import_module("fcntl")
    except ImportError:
        raise needs_posix() from None
    from dropdex.api.local import LocalBackend
    from dropdex.config.loader import find_project, load_settings

    settings = load_settings(find_project(project))
    return KnowledgeBase(LocalBackend.open(settings), Access(opened_here=True))
