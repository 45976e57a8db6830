"""A view with its policy: what both the knowledge and the search tool read from."""

import logging
import math
import time
from dataclasses import dataclass
from typing import Any

from dropdex.crewai import kickoffs
from dropdex.crewai.kickoffs import View
from dropdex.crewai.policy import Policy, check_policy, enforce, failure, inspect, merged
from dropdex.errors import UsageError
from dropdex.knowledge_base import MAX_LIMIT, MAX_QUERY_CHARACTERS, KnowledgeBase
from dropdex.prompt import nothing_in
from dropdex.redaction import counted, printable
from dropdex.reports import Gap, Hit, SearchResult

log = logging.getLogger("dropdex.crewai")


@dataclass(frozen=True, eq=False)
class Source:
    view: View
    policy: Policy
    wait: float
    budget: int | None

    def __post_init__(self) -> None:
        kickoffs.check_view(self.view)
        check_policy(self.policy)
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
            began = kickoff.began if kickoff else time.monotonic()  # So the waits of its views run together.
            try:
                gaps, unreported = inspect(view, self.policy, self.wait, began)
            except Exception as error:
                enforce(self.policy, [failure(error)], error)
                return []
            enforce(self.policy, gaps)
            checked[self] = unreported
        return checked[self]

    def search(self, query: str, limit: int, threshold: float = 0) -> SearchResult:
        """The hits that reach the threshold, and all that the agent should be warned of."""
        view, unreported = kickoffs.bound(self.view), self.check()
        cause = None
        try:
            found = view.search(
                query.strip()[:MAX_QUERY_CHARACTERS], limit=min(limit, MAX_LIMIT), budget=self.budget
            )
            empty = [nothing_in(view.scopes)] if not found.hits and view._readiness().empty else []
        except Exception as error:
            found, empty, cause = SearchResult([], [failure(error)]), [], error
        gaps = merged(empty, unreported, found.warnings)
        enforce(self.policy, gaps, cause)
        result = SearchResult([hit for hit in found.hits if crew_score(hit) >= threshold], gaps)
        _record(view, query, result)
        return result


def crew_score(hit: Hit) -> float:
    """The score on CrewAI's scale, where every hit clears the default thresholds.

    A weak hit must too: the queries that models write are wordy, which often makes the right passage weak.
    """
    return 0.6 + 0.4 * hit.score


def _record(view: KnowledgeBase, query: str, result: SearchResult) -> None:
    lines = [
        f"{counted(len(result.hits), 'passage')} for {query[:200]!r} in {', '.join(view.scopes or ['all'])}"
    ]
    lines += [f"  {crew_score(hit):.2f} {hit.citation}: {hit.text[:80]!r}" for hit in result.hits]
    fields = {"event": "passages_given", "query": query, "scopes": view.scopes, "hits": result.hits}
    log.info("%s", "\n".join(map(printable, lines)), extra=fields)
    log_gaps(result.warnings)


def log_gaps(gaps: list[Gap]) -> None:
    for gap in gaps:
        log.warning("%s", printable(str(gap)), extra={"event": "knowledge_gap", "code": gap.code})
