"""What `dropdex.connect()` returns: a view of a project, in a folder here or behind a URL."""

import os
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, replace
from typing import Protocol

from dropdex.errors import UsageError
from dropdex.facts import asking
from dropdex.facts.asking import Draft, Expiry, Question
from dropdex.facts.fact import ORDINARY_IMPORTANCE, Branch, Fact, RecallResult, Remembered, tree
from dropdex.reports import Alert, FileReport, Readiness, SearchResult, Status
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
    def remember(self, draft: Draft, agent: bool) -> Remembered: ...
    def recall(self, question: Question) -> RecallResult: ...
    def forget(self, id: str, scopes: Scopes, agent: bool) -> None: ...
    def facts(self, scopes: Scopes, proposed: bool) -> list[Fact]: ...
    def approve(self, id: str, scopes: Scopes) -> Remembered: ...
    def reject(self, id: str, scopes: Scopes) -> None: ...
    def purge(self, scope: str) -> int: ...
    def add(self, text: str, scope: str, name: str | None, overwrite: bool) -> FileReport: ...
    def run(self) -> AbstractContextManager[str]: ...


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

    def add(self, text: str, *, scope: str, name: str | None = None, overwrite: bool = False) -> FileReport:
        """Write a string of any length to the scope as a document, and return once `search` finds it."""
        asking.check_document(text, name)
        return self._backend.add(text, self._home(scope), name, overwrite)

    def remember(
        self,
        text: str,
        *,
        scope: str,
        categories: str | Iterable[str] = (),
        importance: float = ORDINARY_IMPORTANCE,
        source: str | None = None,
        replaces: str | None = None,
        expires: Expiry | None = None,
        run: str | None = None,
    ) -> Remembered:
        """Save a fact, and return once `recall` finds it. For what an agent says, use `propose`."""
        draft = asking.draft(text, self._home(scope), categories, importance, source, replaces, expires, run)
        return self._backend.remember(draft, False)

    def propose(
        self,
        text: str,
        *,
        scope: str,
        categories: str | Iterable[str] = (),
        importance: float = ORDINARY_IMPORTANCE,
        source: str | None = None,
        replaces: str | None = None,
        expires: Expiry | None = None,
        run: str | None = None,
        approve: Callable[[Remembered], bool | None] | None = None,
    ) -> Remembered:
        """`remember` for an agent, by the scope's rule: the fact waits for approval, is saved or is refused.

        `approve` is asked about a fact that would wait. True saves it, False rejects it, and None leaves it.
        """
        draft = asking.draft(text, self._home(scope), categories, importance, source, replaces, expires, run)
        fact = self._backend.remember(draft, True)
        verdict = approve(fact) if approve and fact.state == "proposed" else None
        if verdict is None:
            return fact
        if verdict is False:
            self.reject(fact.id)
            return replace(fact, state="rejected")
        if verdict is not True:  # A coroutine, or the answer "no", is true to Python.
            message = f"The approval callback returned a {type(verdict).__name__}, so the fact still waits."
            raise UsageError("usage", message, "Return True, False or None.")
        # The callback may have taken long, and "off" acts at once.
        fact = self._backend.remember(draft, True)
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
        """The facts in the scope, or below it, that bear on the query and have any of the categories.

        `weights` are those of relevance, recency and importance.
        """
        check_query(query, limit)
        question = Question(
            query.encode(errors="replace").decode(),
            narrow(self.scopes, asking.required(scope)) or (),
            limit,
            asking.check_categories(categories),
            asking.check_weights(weights),
            asking.check_half_life(half_life_days),
        )
        return self._backend.recall(question)

    def forget(self, id: str, *, scope: str | None = None) -> None:
        """Delete a fact, saved or proposed. `scope` is needed only where two files have one name."""
        self._backend.forget(asking.check_id(id), self._writable(scope), False)

    def retract(self, id: str, *, scope: str | None = None) -> None:
        """`forget` for an agent: it withdraws a proposal, and deletes a saved fact only under "allow"."""
        self._backend.forget(asking.check_id(id), self._writable(scope), True)

    def facts(self, scope: str | None = None, *, proposed: bool = False) -> list[Fact]:
        """The saved facts, or else those that wait for approval: by scope, and the oldest first."""
        return self._backend.facts(narrow(self.scopes, scope), proposed)

    def fact_tree(self, scope: str | None = None) -> list[Branch]:
        """Each scope that holds facts, with how many are in it and below it."""
        return tree([*self.facts(scope), *self.facts(scope, proposed=True)])

    def approve(self, id: str) -> Remembered:
        """Save a proposed fact, and return once `recall` finds it."""
        return self._backend.approve(asking.check_id(id), self._writable(None))

    def reject(self, id: str) -> None:
        """Delete a proposed fact."""
        self._backend.reject(asking.check_id(id), self._writable(None))

    def purge(self, scope: str) -> int:
        """Delete every fact in the scope and below it, saved or proposed, and count them. Documents stay."""
        return self._backend.purge(self._home(scope))

    def run(self) -> AbstractContextManager[str]:
        """A run's id, for `run=`. Its facts go when the `with` block or the process ends."""
        self._writable(None)
        return self._backend.run()

    def _home(self, scope: str) -> str:
        self._writable(asking.required(scope))
        return asking.check_scope(scope)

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
