"""A project in a folder on this machine."""

import os
import time
from collections.abc import Iterable
from contextlib import AbstractContextManager, nullcontext
from dataclasses import replace
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from dropdex.alerts import views
from dropdex.api import index_wait
from dropdex.api.documents import Documents
from dropdex.config import state_dir
from dropdex.config.loader import FILE_NAME, LiveSettings
from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.facts import expiry, leases, runs
from dropdex.facts.store import FactStore, Outcome
from dropdex.freshness import Freshness, exclusions
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db, Ledger, alerts, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.answers.filtered_files import select, shown_scopes
from dropdex.ledger.pipeline import files, indexes
from dropdex.model.paths.filters import NO_FILTER, Filter
from dropdex.model.paths.scopes import Scopes, exactly, within
from dropdex.model.results.documents import DocumentList, FindResult, Outline, Reading, ReadRequest
from dropdex.model.results.facts import Fact, RecallResult, Remembered
from dropdex.model.results.marks import linked, requested_address
from dropdex.model.results.questions import Questions
from dropdex.model.results.reports import Alert, FileReport, Readiness, SearchResult, Status
from dropdex.model.results.tables import QueryResult, TableList
from dropdex.model.results.trash import TrashedFile
from dropdex.model.search_request import SearchRequest
from dropdex.model.validation import NewFact, RecallQuery
from dropdex.questions import recording
from dropdex.questions.store import QuestionStore
from dropdex.search.warnings.filter_gaps import filter_gaps
from dropdex.search.warnings.gaps import SCANNING, gaps
from dropdex.status import build_status

if TYPE_CHECKING:
    from dropdex.facts.recall import Recaller
    from dropdex.library.library import Library
    from dropdex.search.searcher import Searcher


def require_project(settings: Settings) -> None:
    """Reject a folder that is not a project, so that a wrong working directory gives an error."""
    default = settings.knowledge_dir == Settings.knowledge_dir  # Another path may be a hung share.
    if default and not any(
        map(os.path.lexists, (settings.state, settings.root / FILE_NAME, settings.knowledge))
    ):
        raise UsageError(
            "no_project",
            f"{settings.root} is no dropdex project: it has no knowledge/ and no {FILE_NAME}.",
            "Run `dropdex init` there, or name the project with -C.",
        )


class LocalBackend:
    def __init__(self, settings: LiveSettings, ledger: Ledger) -> None:
        self.settings, self.ledger = settings, ledger
        self._cached_freshness: tuple[Settings, Freshness] | None = None
        self._cached_searcher: tuple[Settings, Searcher] | None = None
        self._cached_recaller: tuple[Searcher, Recaller] | None = None
        self._cached_questions: QuestionStore | None = None

    @classmethod
    def open(cls, settings: Settings) -> "LocalBackend":
        require_project(settings)
        return cls(LiveSettings(settings), Ledger(settings.state))

    def __repr__(self) -> str:
        return f"Project({str(self.settings.current().root)!r})"

    @property
    def freshness(self) -> Freshness:
        settings = self.settings.current()
        if self._cached_freshness is None or self._cached_freshness[0] is not settings:
            self._cached_freshness = settings, Freshness(settings, self.ledger)
        return self._cached_freshness[1]

    @property
    def searcher(self) -> "Searcher":
        from dropdex.search.searcher import Searcher

        settings = self.settings.current()
        if self._cached_searcher is None or self._cached_searcher[0] is not settings:
            self._cached_searcher = settings, Searcher(settings, self.ledger, self.freshness)
        return self._cached_searcher[1]

    @property
    def _recaller(self) -> "Recaller":
        from dropdex.facts.recall import Recaller

        searcher = self.searcher  # The two share one loaded model.
        if self._cached_recaller is None or self._cached_recaller[0] is not searcher:
            self._cached_recaller = (
                searcher,
                Recaller(self.settings.current(), self.ledger, searcher.embedder, self.freshness),
            )
        return self._cached_recaller[1]

    @property
    def _questions(self) -> QuestionStore:
        settings = self.settings.current()
        if self._cached_questions is None or self._cached_questions.settings is not settings:
            self._cached_questions = QuestionStore(settings, self.freshness, self.search)
        return self._cached_questions

    @cached_property
    def _library(self) -> "Library":
        from dropdex.library.library import Library

        return Library(self.ledger, lambda: self.freshness, lambda: self.searcher)

    def excluded(self, exclude: tuple[str, ...]) -> tuple[str, ...]:
        return exclude and exclusions.excluded(self.settings.current(), self.ledger, exclude)

    def resolved(self, filter: Filter) -> Filter:
        """The filter that hides today what this one was meant to hide. Every method applies it."""
        rules = self.settings.current().metadata_rules
        return replace(filter, exclude=self.excluded(filter.exclude), rules=rules)

    def _for_answer(self, filter: Filter) -> Filter:
        """`resolved`, and hiding the newly ignored files too, which a warning could name otherwise."""
        filter = self.resolved(filter)
        ignored = self.freshness.ignored()
        return replace(filter, exclude=exactly([*filter.exclude, *ignored])) if ignored else filter

    def search(self, request: SearchRequest) -> SearchResult:
        result, traces = self.searcher.traced(replace(request, filter=self._for_answer(request.filter)))
        recording.record(self._questions.journal, request, traces)
        return replace(result, hits=linked(result.hits, self._address()))

    def questions(
        self, scopes: Scopes, filter: Filter, unanswered: bool, since: datetime | None
    ) -> Questions:
        return self._questions.report(scopes, filter, self._for_answer(filter), unanswered, since)

    def dismiss(self, id: str, scopes: Scopes, filter: Filter, writes: Scopes) -> None:
        self._questions.dismiss(id, scopes, filter, writes)

    def record_outcome(self, task: str, cited: bool) -> None:
        self._questions.record_outcome(task, cited)

    def documents(
        self, scopes: Scopes, filter: Filter, query: str | None, limit: int, cursor: str | None
    ) -> DocumentList:
        return self._library.documents(scopes, self._for_answer(filter), query, limit, cursor)

    def find(
        self, phrases: list[str], scopes: Scopes, filter: Filter, limit: int, cursor: str | None
    ) -> FindResult:
        return self._library.find(phrases, scopes, self._for_answer(filter), limit, cursor)

    def tables(self, scopes: Scopes, filter: Filter) -> TableList:
        return self._library.tables(scopes, self.resolved(filter))

    def outline(self, source: str, scopes: Scopes, filter: Filter) -> Outline:
        return self._library.outline(source, scopes, self.resolved(filter))

    def read(self, source: str, scopes: Scopes, filter: Filter, wanted: ReadRequest) -> Reading:
        found = self._library.read(source, scopes, self.resolved(filter), wanted)
        return replace(found, passages=linked(found.passages, self._address()))

    def page_image(self, source: str, scopes: Scopes, filter: Filter, page: int, mark: str | None) -> bytes:
        return self._library.page_image(
            self.settings.current(), source, scopes, self.resolved(filter), page, mark
        )

    def download(self, source: str, scopes: Scopes, filter: Filter) -> Iterable[bytes]:
        return self._library.download(self.settings.current(), source, scopes, self.resolved(filter))

    def query(self, source: str | None, scopes: Scopes, filter: Filter, sql: str, limit: int) -> QueryResult:
        return self._library.query(source, scopes, self.resolved(filter), sql, limit)

    def status(self, scopes: Scopes, filter: Filter, detail: str | None, since: datetime | None) -> Status:
        settings, resolved = self.settings.current(), self.resolved(filter)
        status = build_status(settings, self.ledger, scopes, detail, filter=resolved, since=since)
        return replace(status, questions=self.questions(scopes, filter, True, since)) if since else status

    def readiness(self, scopes: Scopes, filter: Filter) -> Readiness:
        watching = state_dir.lock_owner(self.settings.current().state) is not None
        filter = self._for_answer(filter)

        def attempt(db: Db, findings: Findings) -> tuple[Readiness, list[str]]:
            if (index := indexes.live(db)) is None:
                return Readiness(True, [SCANNING] if watching else gaps(db, None, scopes), watching), []
            selection = select(db, index.id, scopes, filter)
            paths = file_states.answering_paths(db, index.id, selection.scopes, len(findings) + 1)
            one = [path for path in paths if not findings.withholds(path)][:1]
            return Readiness(not one, filter_gaps(db, index.id, selection), watching), one

        with self.freshness.checked(scopes, attempt) as (_, readiness, _):
            return readiness

    def alerts(self, scopes: Scopes, filter: Filter, resolved: bool) -> list[Alert]:
        filter = self.resolved(filter)
        with self.ledger.snapshot() as db:
            return self._alerts(db, shown_scopes(db, scopes, filter), resolved)

    def acknowledge(self, alert_id: str, scopes: Scopes, filter: Filter) -> Alert:
        filter = self.resolved(filter)
        with self.ledger.transaction() as db:
            scopes = shown_scopes(db, scopes, filter)
            if all(alert.id != alert_id for alert in self._alerts(db, scopes, True)):
                raise UsageError(
                    "no_such_alert", f"There is no alert {alert_id!r}.", "`dropdex alerts` lists them."
                )
            alerts.acknowledge(db, alert_id, scopes, time.time())
            return next(alert for alert in self._alerts(db, scopes, True) if alert.id == alert_id)

    def retry(self, scopes: Scopes, filter: Filter) -> list[str]:
        filter = self.resolved(filter)
        with self.ledger.transaction() as db:
            scopes = shown_scopes(db, scopes, filter)
            return files.retry(db, scopes, self.settings.current().reading, time.time())

    def remember(self, draft: NewFact, filter: Filter, agent: bool) -> Remembered:
        return self._remembered(self._fact_store(filter, agent).remember(draft, agent), filter)

    def recall(self, question: RecallQuery, filter: Filter) -> RecallResult:
        if exclude := self._for_answer(filter).exclude:
            with self.ledger.snapshot() as db:
                question = replace(question, scopes=shown_scopes(db, question.scopes, Filter(exclude)) or ())
        return self._recaller.recall(question)

    def forget(self, id: str, scopes: Scopes, filter: Filter, agent: bool) -> None:
        self._fact_store(filter, agent).forget(id, scopes, agent)

    def facts(self, scopes: Scopes, filter: Filter, proposed: bool) -> list[Fact]:
        store = self._fact_store(filter)
        return store.proposed(scopes) if proposed else store.saved(scopes, self.freshness)

    def similar_facts(self, fact: Fact, filter: Filter) -> list[Fact]:
        exclude = self.excluded(filter.exclude)
        return [other for other in self._recaller.similar(fact) if not within(other.path, exclude)]

    def approve(self, id: str, scopes: Scopes, filter: Filter) -> Remembered:
        return self._remembered(self._fact_store(filter).approve(id, scopes), filter)

    def undo_approval(self, id: str, scopes: Scopes, filter: Filter) -> None:
        for name in self._fact_store(filter).undo_approval(id, scopes):
            with index_wait.wait_until_indexed(self.settings.current(), self.ledger, name):
                pass

    def reject(self, id: str, scopes: Scopes, filter: Filter) -> None:
        self._fact_store(filter).reject(id, scopes)

    def purge(self, scope: str) -> int:
        self._questions.purge(scope)
        return self._fact_store(NO_FILTER).purge(scope)

    def add(self, text: str, scope: str, name: str | None, filter: Filter, overwrite: bool) -> FileReport:
        return self._documents(filter).add(text, scope, name, overwrite)

    def upload(
        self,
        pieces: Iterable[bytes],
        size: int | None,
        path: str,
        filter: Filter,
        overwrite: bool,
        wait: bool,
    ) -> FileReport:
        return self._documents(filter).upload(pieces, size, path, overwrite, wait)

    def move(
        self, source: str, target: str, filter: Filter, overwrite: bool, wait: bool, originals: bool
    ) -> FileReport:
        return self._documents(filter).move(source, target, overwrite, wait, originals)

    def remove(self, path: str, filter: Filter) -> TrashedFile:
        return self._documents(filter).remove(path)

    def restore(self, path: str, filter: Filter, id: str | None, wait: bool) -> FileReport:
        return self._documents(filter).restore(path, id, wait)

    def trash(self, scopes: Scopes, filter: Filter) -> list[TrashedFile]:
        return self._documents(filter).trashed(scopes)

    def run(self) -> AbstractContextManager[str]:
        return runs.local_run(self.settings.current(), self.end_run)

    def lease_run(self, key: str, first: bool) -> None:
        """Begin or renew the run of a remote caller: see `leases.remote_run`."""
        runs.lease(self.settings.current(), key, first)

    def end_run(self, key: str) -> None:
        runs.end(self.settings.current(), leases.id_of(key))
        expiry.sweep(self.settings.current(), self.ledger, time.time())

    def _address(self) -> str | None:
        """Of the status page. A watcher that was killed has left its address behind."""
        if address := requested_address.get():
            return address
        is_watched = state_dir.lock_owner(self.settings.current().state)
        return self.ledger.read(keyvalue.ADDRESS.get) if is_watched else None

    def _alerts(self, db: Db, scopes: Scopes, resolved: bool) -> list[Alert]:
        return views.current(db, self.settings.current().name, scopes, resolved=resolved)

    def _documents(self, filter: Filter) -> Documents:
        return Documents(self.settings.current(), self.ledger, self.resolved(filter))

    def _fact_store(self, filter: Filter, agent: bool = False) -> FactStore:
        store = FactStore(self.settings.current(), self.ledger, self.excluded(filter.exclude))
        # Don't use the last valid settings: the edit that broke the file may have turned agents' writes off.
        if agent and (problem := self.settings.problem):
            raise UsageError(problem.code, problem.message, problem.remedy)
        return store

    def _remembered(self, outcome: Outcome, filter: Filter) -> Remembered:
        fact, new, name = outcome
        with (
            index_wait.wait_until_indexed(self.settings.current(), self.ledger, name)
            if name
            else nullcontext()
        ):
            return Remembered(**vars(fact), new=new, similar=self.similar_facts(fact, filter))
