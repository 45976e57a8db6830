"""The facts of a scope, as the tools, the memory and the kickoff wrapper reach them."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import Misused, View
from dropdex.crewai.policy import Policy, check_policy, enforce, failure
from dropdex.crewai.source import log, log_gaps
from dropdex.errors import DropdexError, UsageError
from dropdex.facts.asking import Expiry, check_categories, check_expiry
from dropdex.facts.fact import RecallResult, Remembered
from dropdex.knowledge_base import MAX_LIMIT, MAX_QUERY_CHARACTERS, KnowledgeBase
from dropdex.redaction import counted, printable
from dropdex.scopes import narrow, parse_scopes

Approver = Callable[[Remembered], bool | None]


@dataclass(frozen=True, eq=False)
class Shelf:
    """Without `scope`, it reads all the scopes of its view and writes to the view's `write` scope."""

    view: View
    scope: str | None
    writes: bool = False
    policy: Policy = "require"
    approve: Approver | None = None
    expires: Expiry | None = None
    run: str | None = None

    def __post_init__(self) -> None:
        kickoffs.check_view(self.view)
        check_policy(self.policy)
        check_expiry(self.expires)
        if self.approve is not None and not callable(self.approve):
            raise UsageError(
                "usage",
                f"approve is {self.approve!r}.",
                'Give a function of the fact, or set the scope to "allow" under [facts.scopes].',
            )
        if isinstance(self.view, KnowledgeBase):
            self.check()

    def __deepcopy__(self, memo: dict[int, Any]) -> "Shelf":
        return self  # Immutable, and its view holds connections.

    @property
    def kb(self) -> KnowledgeBase:
        return kickoffs.bound(self.view)

    def check(self) -> None:
        try:
            self.scopes()
            if self.writes:
                self.home()
        except DropdexError as error:
            raise Misused(error.problem.code, error.problem.message, error.problem.remedy) from None

    def scopes(self, asked: str | None = None) -> tuple[str, ...]:
        if (scopes := narrow(narrow(self.kb.scopes, self.scope), asked)) is None:
            raise _unscoped()
        return scopes

    def home(self, asked: str | None = None) -> str:
        """Where a fact is written."""
        scopes = self.kb._writable(self.scope if asked is None else asked)
        if scopes is None or len(scopes) != 1:
            raise _unscoped()
        narrow(parse_scopes(self.scope), scopes)
        return scopes[0]

    def recall(
        self, query: str, limit: int, scope: str | None = None, categories: Iterable[str] = ()
    ) -> RecallResult:
        kb, scopes, categories = self.kb, self.scopes(scope), check_categories(categories)
        if not query.strip() or limit < 1:
            return RecallResult([], [])
        query, cause = query.strip()[:MAX_QUERY_CHARACTERS], None
        try:
            result = kb.recall(query, scope=scopes, limit=min(limit, MAX_LIMIT), categories=categories)
        except Exception as error:
            result, cause = RecallResult([], [failure(error)]), error
        enforce(self.policy, result.warnings, cause)
        lines = [f"{counted(len(result.facts), 'fact')} for {query[:200]!r} in {', '.join(scopes)}"]
        lines += [f"  {fact.score:.2f} {fact.path}: {fact.text[:80]!r}" for fact in result.facts]
        fields = {"event": "facts_given", "query": query, "scopes": scopes, "facts": result.facts}
        log.info("%s", "\n".join(map(printable, lines)), extra=fields)
        log_gaps(result.warnings)
        return result

    def propose(
        self, text: str, scope: str | None = None, source: str | None = None, **details: Any
    ) -> Remembered:
        """Every save of an agent's comes through here, and so under the approval rule."""
        details |= {"source": source or kickoffs.origin(), "expires": self.expires, "run": self.run}
        try:
            fact = self.kb.propose(text, scope=self.home(scope), approve=self.approve, **details)
        except DropdexError as error:  # CrewAI tells the model at most, and the person would never know.
            log.warning("An agent's save failed. %s", printable(str(error)), extra={"event": "save_failed"})
            raise
        log.info("The fact %s is %s", printable(fact.path), fact.state, extra={"event": "fact_offered"})
        return fact


class Anchor:
    """Stands in a Memory's `storage`, and leads back to that Memory.

    `Agent.copy()` makes its memory anew from the fields, as CrewAI's own class. Of ours, only this is left.
    """

    memory: Any

    def __deepcopy__(self, memo: dict[int, Any]) -> "Anchor":
        return self


def _unscoped() -> UsageError:
    return UsageError(
        "bad_scope",
        "Facts need a scope.",
        'Give scope="customer/asha", or a view such as kb.scoped("customer/asha", write="customer/asha").',
    )
