"""What `dropdex.connect()` returns: a view of a project, in a folder here or behind a URL."""

import os
from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Protocol

from dropdex.errors import UsageError
from dropdex.reports import Alert, Readiness, SearchResult, Status
from dropdex.scopes import Scopes, narrow, parse_scope

MAX_LIMIT = 1_000
MAX_QUERY_CHARACTERS = 100_000


class Backend(Protocol):
    """A project. Its callers have checked every scope, and it keeps to those that it is given."""

    def search(self, query: str, scopes: Scopes, limit: int, budget: int | None) -> SearchResult: ...
    def status(self, scopes: Scopes, detail: str | None) -> Status: ...
    def readiness(self, scopes: Scopes) -> Readiness: ...
    def alerts(self, scopes: Scopes, resolved: bool) -> list[Alert]: ...
    def acknowledge(self, alert_id: str, scopes: Scopes) -> Alert: ...
    def retry(self, scopes: Scopes) -> list[str]: ...


@dataclass(frozen=True)
class KnowledgeBase:
    """A view of a project. It is safe to share between threads, and can be narrowed but never widened."""

    _backend: Backend
    scopes: Scopes = None
    _writes: Scopes = None  # None: anywhere. (): nowhere.

    def scoped(self, *scopes: str, write: str | None = None) -> "KnowledgeBase":
        """A view of these scopes alone, which writes only inside `write`, and nowhere without it."""
        seen = narrow(self.scopes, scopes)
        writes = () if write is None else narrow(self._writes, narrow(seen, write))
        return replace(self, scopes=seen, _writes=writes)

    def search(
        self,
        query: str,
        *,
        scopes: str | Iterable[str] | None = None,
        limit: int = 5,
        budget: int | None = None,
    ) -> SearchResult:
        """The best passages: at most `limit`, and at most `budget` characters in all."""
        check_query(query, limit)
        if budget is not None and (type(budget) is not int or budget < 1):
            raise UsageError(
                "bad_query", f"The budget is {budget!r}.", "Give a number of characters above 0."
            )
        query = query.encode(errors="replace").decode()  # A lone surrogate is no text to any library.
        return self._backend.search(query, narrow(self.scopes, scopes), limit, budget)

    def status(self, path: str | None = None) -> Status:
        """The report on the whole view, on one folder, or on one file with its history."""
        return self._backend.status(narrow(self.scopes, path), None if path is None else parse_scope(path))

    def alerts(self, *, resolved: bool = False) -> list[Alert]:
        """The alerts that have not ended, and with `resolved` those of the last 30 days too."""
        return self._backend.alerts(self.scopes, resolved)

    def acknowledge(self, alert_id: str) -> Alert:
        """Stop repeating an alert, for the file versions that it names now."""
        return self._backend.acknowledge(alert_id, self._writable(None))

    def retry(self, path: str | None = None) -> list[str]:
        """Have the failed files read again, and return their paths."""
        return self._backend.retry(self._writable(path))

    def _readiness(self) -> Readiness:
        return self._backend.readiness(self.scopes)

    def _writable(self, scope: str | None) -> Scopes:
        if self._writes == ():
            raise UsageError("read_only", "This view may not write.", "Give it a `write` scope.")
        return narrow(self._writes, scope)


def check_query(query: str, limit: int) -> None:
    if not isinstance(query, str) or not query.strip():
        raise UsageError("bad_query", "The query is empty.", "Give some words to search for.")
    if len(query) > MAX_QUERY_CHARACTERS:
        raise UsageError(
            "bad_query", f"The query has over {MAX_QUERY_CHARACTERS:,} characters.", "Shorten it."
        )
    if type(limit) is not int or not 1 <= limit <= MAX_LIMIT:
        raise UsageError("bad_query", f"The limit is {limit!r}.", f"Give a number from 1 to {MAX_LIMIT:,}.")


def connect(project: str | os.PathLike[str] = ".", *, token: str | None = None) -> KnowledgeBase:
    """Open the project in a folder, or the one that a watcher serves at an http(s) URL."""
    if isinstance(project, str) and project.lower().startswith(("http://", "https://")):
        from dropdex.web.client import Remote

        return KnowledgeBase(Remote(project, token))
    if token is not None:
        raise UsageError(
            "usage", "A token goes with a URL, not a folder.", "Give the watcher's URL, or no token."
        )
    from dropdex.project import Project
    from dropdex.settings_file import load_settings

    return KnowledgeBase(Project.open(load_settings(project)))
