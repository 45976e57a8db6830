"""A view and its policy, shared by `knowledge` and `search_tool`."""

import logging
import math
import time
from dataclasses import dataclass, replace
from typing import Any

from dropdex.api import searches
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.tools import scopes_for
from dropdex.crewai import kickoffs, outcomes
from dropdex.crewai.kickoffs import SharedByCopies, View
from dropdex.crewai.policy import Policy, check_policy, collect_gaps, enforce, gap_from_error, merge_gaps
from dropdex.errors import UsageError
from dropdex.model.paths.filters import NO_FILTER
from dropdex.model.paths.scopes import Scopes, narrow
from dropdex.model.results.reports import Gap, Hit, SearchResult, explain_empty
from dropdex.text.phrases import counted
from dropdex.text.redaction import printable

log = logging.getLogger("dropdex.crewai")


@dataclass(frozen=True, eq=False)
class SearchSource(SharedByCopies):
    view: View
    policy: Policy
    wait: float
    budget: int | None
    urls: bool = False

    def __post_init__(self) -> None:
        kickoffs.check_view(self.view)
        check_policy(self.policy)
        if not isinstance(self.wait, int | float) or not 0 <= self.wait < math.inf:
            raise UsageError("usage", f"wait is {self.wait!r}.", "Give a number of seconds, 0 or more.")
        if self.budget is not None and (type(self.budget) is not int or self.budget < 1):
            raise UsageError(
                "usage", f"The budget is {self.budget!r}.", "Give a number of characters above 0."
            )

    def check(self) -> list[Gap]:
        """Apply the policy, once for each kickoff. Returns the gaps that a search would not report."""
        view, kickoff = kickoffs.resolve_view(self.view), kickoffs.current()
        checked = kickoff.checked if kickoff else {}
        if self not in checked:
            # All views of a kickoff count `wait` from its start, so their waits do not add up.
            started_at = kickoff.started_at if kickoff else time.monotonic()
            try:
                found = collect_gaps(view, self.policy, self.wait, started_at)
            except Exception as error:
                enforce(self.policy, [gap_from_error(error)], error)
                return []
            enforce(self.policy, self._faults(found.gaps, found.empty), empty=found.empty)
            checked[self] = found.unreported
        return checked[self]

    def search(
        self,
        queries: list[str],
        limit: int | None,
        threshold: float = 0,
        scope: str | None = None,
        **options: Any,
    ) -> SearchResult:
        """Return the hits that reach the threshold, and all warnings for the agent."""
        view, unreported = kickoffs.resolve_view(self.view), self.check()
        cause = None
        # A malformed filter, or a scope outside the view, is the caller's mistake and not a gap.
        NO_FILTER.narrowed(where=options.get("where"))
        scopes = narrow(view.scopes, asked) if (asked := scopes_for(view, scope)) else None
        options["record"] = outcomes.task_key() or True
        try:
            found = searches.search(view, queries, limit, self.budget, scopes=scopes, **options)
            empty = not found.hits and view.readiness().empty
        except Exception as error:
            # Only the watcher knows a token's scopes.
            if scopes and isinstance(error, UsageError) and error.problem.code == "scope_denied":
                raise
            found, empty, cause = SearchResult([], [gap_from_error(error)]), False, error
        gaps = merge_gaps(unreported, found.warnings)
        # A model's own choice of an empty scope is told to the model, and does not stop the crew.
        chosen = [gap for gap in found.warnings if scopes and not empty and gap.code == "no_knowledge"]
        gaps = [gap for gap in gaps if gap not in chosen]
        gaps = explain_empty(gaps, view.scopes) if empty else self._faults(gaps, empty)
        enforce(self.policy, gaps, cause, empty)
        gaps += chosen
        hits = [hit for hit in found.hits if crew_score(hit) >= threshold]
        outcomes.note(view, queries, hits)
        rows = [(crew_score(hit), hit.citation, hit.text) for hit in hits]
        log_results("passage", "\n".join(queries), view.scopes, rows, gaps, hits=hits)
        sources = {hit.source for hit in hits}
        tables = [table for table in found.matching_rows if table.source in sources]
        return replace(found, hits=hits, warnings=gaps, matching_rows=tables)

    def _faults(self, gaps: list[Gap], empty: bool) -> list[Gap]:
        """In a view chosen per kickoff, an empty scope beside others is normal: a customer has no folder yet."""
        if empty or isinstance(self.view, KnowledgeBase):
            return gaps
        return [gap for gap in gaps if gap.code != "no_knowledge"]


def crew_score(hit: Hit) -> float:
    """Scale the score so that every hit passes CrewAI's default thresholds.

    Weak hits must pass too: models write long queries, for which the right passage often scores low.
    """
    return 0.6 + 0.4 * hit.score


def log_results(
    noun: str, query: str, scopes: Scopes, rows: list[tuple[float, str, str]], gaps: list[Gap], **extra: Any
) -> None:
    """Log what an agent receives. Each row is (score, source, text)."""
    lines = [f"{counted(len(rows), noun)} for {query[:200]!r} in {', '.join(scopes or ['all'])}"]
    lines += [f"  {score:.2f} {source}: {text[:80]!r}" for score, source, text in rows]
    extra |= {"event": f"{noun}s_given", "query": query, "scopes": scopes}
    log.info("%s", "\n".join(map(printable, lines)), extra=extra)
    for gap in gaps:
        log.warning("%s", printable(str(gap)), extra={"event": "knowledge_gap", "code": gap.code})
