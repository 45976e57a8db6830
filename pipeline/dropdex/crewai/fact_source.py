"""Access to a scope's facts, shared by the tools, the memory and `kickoff_with_facts`."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dropdex.api.arguments import MAX_LIMIT, MAX_QUERY_CHARACTERS
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import SetupError, SharedByCopies, View
from dropdex.crewai.policy import Policy, check_policy, enforce, gap_from_error
from dropdex.crewai.search_source import log, log_results
from dropdex.errors import DropdexError, UsageError
from dropdex.model.paths.scopes import parse_scopes
from dropdex.model.results.facts import Fact, RecallResult, Remembered
from dropdex.model.validation import Expiry, check_categories, check_expiry
from dropdex.text.redaction import printable

Approver = Callable[[Remembered], bool | None]

MEMORY_STORAGE = {"dropdex": "facts"}
"""Our memory's `storage` field. A checkpoint keeps it, so a restored memory is known to lack its view."""


@dataclass(frozen=True, eq=False)
class FactSource(SharedByCopies):
    """Without `scope`, it reads all the scopes of its view and writes to the view's `write` scope."""

    view: View
    scope: str | tuple[str, ...] | None  # A tuple for a memory's slice.
    writes: bool = False
    policy: Policy = "require"
    approve: Approver | None = None
    expires: Expiry | None = None
    run: str | None = None
    categories: tuple[str, ...] = ()  # For a recall that names none.

    def __post_init__(self) -> None:
        kickoffs.check_view(self.view)
        check_policy(self.policy)
        check_expiry(self.expires)
        if self.approve is not None and not callable(self.approve):
            raise UsageError(
                "usage",
                f"approve is {self.approve!r}.",
                'Give a function that takes the fact, or set the scope to "allow" under [facts.scopes].',
            )
        if isinstance(self.view, KnowledgeBase):
            self.check()

    @property
    def kb(self) -> KnowledgeBase:
        return kickoffs.resolve_view(self.view)

    def check(self) -> None:
        try:
            self.scopes()
            if self.writes and not isinstance(self.scope, tuple):  # A slice is given a scope with each save.
                self.write_scope()
        except DropdexError as error:
            raise SetupError(error.problem.code, error.problem.message, error.problem.remedy) from None

    def scopes(self, requested: str | None = None) -> tuple[str, ...]:
        if (scopes := _scoped(self.kb, self.scope, None if requested == "/" else requested).scopes) is None:
            raise _scope_required()
        return scopes

    def write_scope(self, requested: str | None = None) -> str:
        """Return the one scope that a new fact is written to."""
        scopes = self.kb.writing(self.scope if requested in (None, "/") else requested).access.writes
        if scopes is None or len(scopes) != 1:
            raise _scope_required()
        _scoped(self.kb, self.scope, scopes[0])  # Raises if it is outside our own scope.
        return scopes[0]

    def facts(self, scope: str | None = None) -> list[Fact]:
        return [fact for each in self.scopes(scope) for fact in self.kb.facts(each)]

    def recall(
        self, query: str, limit: int, scope: str | None = None, categories: Iterable[str] = ()
    ) -> RecallResult:
        kb, scopes, categories = self.kb, self.scopes(scope), check_categories(categories) or self.categories
        if not query.strip() or limit < 1:
            return RecallResult([], [])
        query, cause = query.strip()[:MAX_QUERY_CHARACTERS], None
        try:
            result = kb.recall(query, scope=scopes, limit=min(limit, MAX_LIMIT), categories=categories)
        except Exception as error:
            result, cause = RecallResult([], [gap_from_error(error)]), error
        enforce(self.policy, result.warnings, cause)
        rows = [(fact.score, fact.path, fact.text) for fact in result.facts]
        log_results("fact", query, scopes, rows, result.warnings, facts=result.facts)
        return result

    def propose(
        self, text: str, scope: str | None = None, source: str | None = None, **details: Any
    ) -> Remembered:
        """Save a fact under the approval rule. A detail that is None gets its default."""
        details = {key: value for key, value in details.items() if value is not None}
        details.update(source=source or kickoffs.current_task_label(), expires=self.expires, run=self.run)
        try:
            fact = self.kb.propose(text, scope=self.write_scope(scope), approve=self.approve, **details)
        except DropdexError as error:  # Log it, because CrewAI reports the error only to the model.
            log.warning("An agent's save failed. %s", printable(str(error)), extra={"event": "save_failed"})
            raise
        log.info("The fact %s is %s", printable(fact.path), fact.state, extra={"event": "fact_offered"})
        return fact


def _scoped(kb: KnowledgeBase, *scopes: str | tuple[str, ...] | None) -> KnowledgeBase:
    """Narrow the view to each scope in turn, skipping None."""
    for paths in filter(None, map(parse_scopes, scopes)):
        kb = kb.scoped(*paths)
    return kb


def _scope_required() -> UsageError:
    return UsageError(
        "bad_scope",
        "Facts need a scope.",
        'Give scope="customer/asha", or a view such as kb.scoped("customer/asha", write="customer/asha").',
    )
