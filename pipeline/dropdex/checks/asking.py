"""Searches for a check as a crew with no options would. Nothing is recorded as a question."""

from dropdex.config.settings import Settings
from dropdex.errors import Unavailable
from dropdex.model.paths.filters import Filter
from dropdex.model.results.alert_kinds import AlertKind
from dropdex.model.results.reports import SearchResult
from dropdex.model.search_request import SearchRequest, bounds
from dropdex.search.evaluation import Question
from dropdex.search.searcher import Searcher


def ask(settings: Settings, searcher: Searcher, check: Question) -> SearchResult:
    """Raises Unavailable if only keywords could be searched, since that says nothing about the check."""
    queries = check.searches or (check.question,)
    limit, budget = bounds(None, None, len(queries))
    filter = Filter(rules=settings.metadata_rules)
    result = searcher.search(SearchRequest(queries, check.scopes, filter, limit=limit, budget=budget))
    for gap in result.warnings:
        # With a count, the warning is about files that wait for a worker's embedder.
        if gap.code == AlertKind.EMBEDDER_UNAVAILABLE and not gap.count:
            raise Unavailable(gap.code, gap.message, gap.remedy)
    return result
