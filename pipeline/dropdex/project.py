"""A project in a folder on this machine."""

import os
import time
from contextlib import AbstractContextManager, nullcontext
from typing import TYPE_CHECKING

from dropdex import state
from dropdex.alerts import wording
from dropdex.errors import UsageError
from dropdex.facts import documents, expiry, indexing, runs
from dropdex.facts.asking import Draft, Question
from dropdex.facts.fact import Fact, RecallResult, Remembered
from dropdex.facts.keeper import Keeper, Outcome
from dropdex.ledger import Ledger, alerts, files, indexes, standing
from dropdex.reports import Alert, FileReport, Readiness, SearchResult, Status
from dropdex.scopes import Scopes
from dropdex.settings import Settings
from dropdex.settings_file import FILE_NAME, LiveSettings
from dropdex.status import build_status, gaps

if TYPE_CHECKING:
    from dropdex.facts.recall import Recaller
    from dropdex.search.searcher import Searcher


def require_project(settings: Settings) -> None:
    """Refuse a folder that is no project, so that a slip of the working directory is not an empty answer."""
    default = settings.knowledge_dir == Settings.knowledge_dir  # Any other may be a hung share.
    if default and not any(
        map(os.path.lexists, (settings.state, settings.root / FILE_NAME, settings.knowledge))
    ):
        raise UsageError(
            "no_project",
            f"{settings.root} is no dropdex project: it has no knowledge/ and no {FILE_NAME}.",
            "Run `dropdex init` there, or name the project with -C.",
        )


class Project:
    def __init__(self, settings: LiveSettings, ledger: Ledger) -> None:
        self.settings, self.ledger = settings, ledger
        self._searching: tuple[Settings, Searcher] | None = None
        self._recalling: tuple[Searcher, Recaller] | None = None

    @classmethod
    def open(cls, settings: Settings) -> "Project":
        require_project(settings)
        return cls(LiveSettings(settings), Ledger(settings.state))

    def __repr__(self) -> str:
        return f"Project({str(self.settings().root)!r})"

    @property
    def searcher(self) -> "Searcher":
        from dropdex.search.searcher import Searcher

        settings = self.settings()
        if self._searching is None or self._searching[0] is not settings:
            self._searching = settings, Searcher(settings, self.ledger)
        return self._searching[1]

    @property
    def _recaller(self) -> "Recaller":
        from dropdex.facts.recall import Recaller

        searcher = self.searcher  # The two share one loaded model.
        if self._recalling is None or self._recalling[0] is not searcher:
            self._recalling = searcher, Recaller(self.settings(), self.ledger, searcher.embedder)
        return self._recalling[1]

    @property
    def _keeper(self) -> Keeper:
        return Keeper(self.settings(), self.ledger)

    def search(self, query: str, scopes: Scopes, limit: int, budget: int | None) -> SearchResult:
        return self.searcher.search(query, scopes=scopes, limit=limit, budget=budget)

    def status(self, scopes: Scopes, detail: str | None) -> Status:
        return build_status(self.settings(), self.ledger, scopes, detail)

    def readiness(self, scopes: Scopes) -> Readiness:
        watching = state.holder(self.settings().state) is not None
        with self.ledger.snapshot() as db:
            if index := indexes.live(db):
                return Readiness(
                    not standing.answers(db, index.id, scopes), gaps(db, index.id, scopes), watching
                )
        return Readiness(True, [], watching)

    def alerts(self, scopes: Scopes, resolved: bool) -> list[Alert]:
        with self.ledger.snapshot() as db:
            return wording.current(db, self.settings().name, scopes, resolved=resolved)

    def acknowledge(self, alert_id: str, scopes: Scopes) -> Alert:
        with self.ledger.transaction() as db:
            if all(alert.id != alert_id for alert in self.alerts(scopes, True)):
                raise UsageError(
                    "no_such_alert", f"There is no alert {alert_id!r}.", "`dropdex alerts` lists them."
                )
            alerts.acknowledge(db, alert_id, scopes, time.time())
            return next(alert for alert in self.alerts(scopes, True) if alert.id == alert_id)

    def retry(self, scopes: Scopes) -> list[str]:
        with self.ledger.transaction() as db:
            return files.retry(db, scopes, self.settings().reading, time.time())

    def remember(self, draft: Draft, agent: bool) -> Remembered:
        return self._remembered(self._keeper_for(agent).remember(draft, agent))

    def recall(self, question: Question) -> RecallResult:
        return self._recaller.recall(question)

    def forget(self, id: str, scopes: Scopes, agent: bool) -> None:
        self._keeper_for(agent).forget(id, scopes, agent)

    def facts(self, scopes: Scopes, proposed: bool) -> list[Fact]:
        return self._keeper.every(scopes, proposed)

    def approve(self, id: str, scopes: Scopes) -> Remembered:
        return self._remembered(self._keeper.approve(id, scopes))

    def reject(self, id: str, scopes: Scopes) -> None:
        self._keeper.reject(id, scopes)

    def purge(self, scope: str) -> int:
        return self._keeper.purge(scope)

    def add(self, text: str, scope: str, name: str | None, overwrite: bool) -> FileReport:
        path = documents.path_for(text, scope, name)
        return documents.add(self.settings(), self.ledger, path, text, overwrite)

    def run(self) -> AbstractContextManager[str]:
        return runs.held(self.settings(), self.end_run)

    def lease_run(self, key: str, first: bool) -> None:
        """Begin or renew the run of a remote caller: see `runs.leased`."""
        runs.lease(self.settings(), key, first)

    def end_run(self, key: str) -> None:
        runs.end(self.settings(), runs.id_of(key))
        expiry.sweep(self.settings(), self.ledger, time.time())

    def _keeper_for(self, agent: bool) -> Keeper:
        keeper = self._keeper
        # The last good settings would do for a search, but the edit that broke the file may have said "off".
        if agent and (problem := self.settings.problem):
            raise UsageError(problem.code, problem.message, problem.remedy)
        return keeper

    def _remembered(self, outcome: Outcome) -> Remembered:
        fact, new, name = outcome
        with indexing.awaited(self.settings(), self.ledger, name) if name else nullcontext():
            return Remembered(**vars(fact), new=new, similar=self._recaller.similar(fact))
