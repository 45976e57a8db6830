"""A view with its policy: what both the knowledge and the search tool read from."""

import logging
import math
from dataclasses import dataclass
from typing import Any, get_args

from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import Refused, View
from dropdex.crewai.policy import Policy, inspect, merged, nothing_in, objection
from dropdex.errors import DropdexError, UsageError
from dropdex.knowledge_base import MAX_LIMIT, MAX_QUERY_CHARACTERS, KnowledgeBase
from dropdex.redaction import counted, describe, printable
from dropdex.reports import Gap, Hit, SearchResult

log = logging.getLogger("dropdex.crewai")

_AGENT_THRESHOLD, _CREW_THRESHOLD = 0.6, 0.35


@dataclass(frozen=True, eq=False)
class Source:
    view: View
    policy: Policy
    wait: float
    budget: int | None

    def __post_init__(self) -> None:
        kickoffs.check_view(self.view)
        if self.policy not in get_args(Policy):
            raise UsageError(
                "usage", f"The policy is {self.policy!r}.", 'Give "require", "strict" or "warn".'
            )
        if not isinstance(self.wait, int | float) or not 0 <= self.wait < math.inf:
            raise UsageError("usage", f"wait is {self.wait!r}.", "Give a number of seconds, 0 or more.")
        if self.budget is not None and (type(self.budget) is not int or self.budget < 1):
            raise UsageError(
                "usage", f"The budget is {self.budget!r}.", "Give a number of characters above 0."
            )

    def __deepcopy__(self, memo: dict[int, Any]) -> "Source":
        return self  # Immutable, and its view holds connections.

    def check(self) -> list[Gap]:
        """Apply the policy, once for each kickoff. Returns the gaps that a search would not report."""
        view, kickoff = kickoffs.bound(self.view), kickoffs.current()
        checked = kickoff.checked if kickoff else {}
        if self not in checked:
            try:
                gaps, unreported = inspect(view, self.policy, self.wait)
            except Exception as error:
                self._enforce([_failure(error)], error)
                return []
            self._enforce(gaps)
            checked[self] = unreported
        return checked[self]

    def search(self, query: str, limit: int, threshold: float = 0) -> SearchResult:
        """The hits that reach the threshold, and all that the agent should be warned of."""
        view, unreported = kickoffs.bound(self.view), self.check()
        cause = None
        try:
            found = view.search(query[:MAX_QUERY_CHARACTERS], limit=min(limit, MAX_LIMIT), budget=self.budget)
            empty = [nothing_in(view.scopes)] if not found.hits and view._readiness().empty else []
        except Exception as error:
            found, empty, cause = SearchResult([], [_failure(error)]), [], error
        gaps = merged(empty, unreported, found.warnings)
        self._enforce(gaps, cause)
        result = SearchResult([hit for hit in found.hits if crew_score(hit) >= threshold], gaps)
        _record(view, query, result)
        return result

    def _enforce(self, gaps: list[Gap], cause: Exception | None = None) -> None:
        if problem := objection(self.policy, gaps):
            code = cause.problem.code if isinstance(cause, DropdexError) else problem.code
            raise Refused(code, problem.message, problem.remedy) from cause


def crew_score(hit: Hit) -> float:
    """The score on CrewAI's scale, on which its default thresholds part the good hits from the weak."""
    return min(hit.score, _CREW_THRESHOLD - 0.01) if hit.weak else _AGENT_THRESHOLD + 0.4 * hit.score


def _failure(error: Exception) -> Gap:
    """Whatever it is, CrewAI would swallow it and run on."""
    if isinstance(error, DropdexError):
        return Gap("search_failed", f"The search failed. {error.problem.message}", error.problem.remedy)
    return Gap("search_failed", f"The search failed: {describe(error)}.", "Run `dropdex doctor`.")


def _record(view: KnowledgeBase, query: str, result: SearchResult) -> None:
    lines = [
        f"{counted(len(result.hits), 'passage')} for {query[:200]!r} in {', '.join(view.scopes or ['all'])}"
    ]
    lines += [f"  {crew_score(hit):.2f} {hit.citation}: {hit.text[:80]!r}" for hit in result.hits]
    fields = {"event": "passages_given", "query": query, "scopes": view.scopes, "hits": result.hits}
    log.info("%s", "\n".join(map(printable, lines)), extra=fields)
    for gap in result.warnings:
        log.warning("%s", printable(str(gap)), extra={"event": "knowledge_gap", "code": gap.code})
