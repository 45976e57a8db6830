"""The questions of one project, under one state of its settings."""

import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from datetime import datetime
from functools import cached_property
from typing import TYPE_CHECKING

from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.freshness import Freshness
from dropdex.model.paths.filters import NO_FILTER, Filter
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.questions import Questions
from dropdex.model.results.reports import SearchResult
from dropdex.model.search_request import SearchRequest
from dropdex.questions.journal import Asked, Journal, Outcome
from dropdex.questions.visibility import Visibility

if TYPE_CHECKING:
    from dropdex.questions.report import Reporter


class QuestionStore:
    def __init__(
        self, settings: Settings, freshness: Freshness, search: Callable[[SearchRequest], SearchResult]
    ) -> None:
        self.settings, self.journal = settings, Journal(settings)
        self._freshness, self._search = freshness, search

    @cached_property
    def _reporter(self) -> "Reporter":
        from dropdex.questions.report import Reporter

        return Reporter(self.journal, self._freshness, self._search)

    def report(
        self, scopes: Scopes, filter: Filter, resolved: Filter, unanswered: bool, since: datetime | None
    ) -> Questions:
        """`filter` is as the view has it, like those of the questions. `resolved` is what hides its files."""
        return self._reporter.report(self._view(scopes, filter), scopes, resolved, unanswered, since)

    def record_outcome(self, task: str, cited: bool) -> None:
        with suppress(OSError):
            self.journal.append(Outcome(time.time(), task, cited))

    def dismiss(self, id: str, scopes: Scopes, filter: Filter, writes: Scopes) -> None:
        from dropdex.questions.report import dismiss

        with _writing():
            dismiss(self.journal, id, self._view(scopes, filter), self._view(writes))

    def purge(self, scope: str) -> None:
        purged = self._view((scope,))
        with _writing():
            self.journal.read(delete=lambda line: isinstance(line, Asked) and purged.touches(line))

    def _view(self, scopes: Scopes, filter: Filter = NO_FILTER) -> Visibility:
        return Visibility(self.settings.state, scopes, filter)


@contextmanager
def _writing() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        message = f"The questions in the state folder cannot be written: {error.strerror}."
        remedy = "Free some disk space, or give this user write access."
        raise UsageError("state_unwritable", message, remedy) from None
