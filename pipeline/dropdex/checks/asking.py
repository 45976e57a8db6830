"""Searches for a check as a crew with no options would. Nothing is recorded as a question."""

from dropdex.config.settings import Settings
from dropdex.model.paths.filters import Filter
from dropdex.model.results.reports import SearchResult
from dropdex.model.search_request import SearchRequest, bounds
from dropdex.search.evaluation import Question, require_embedder
from dropdex.search.searcher import Searcher


def ask(settings: Settings, searcher: Searcher, check: Question) -> SearchResult:
    queries = check.searches or (check.question,)
    limit, budget = bounds(None, None, len(queries))
    filter = Filter(rules=settings.metadata_rules)
    result = searcher.search(SearchRequest(queries, check.scopes, filter, limit=limit, budget=budget))
    require_embedder(result.warnings)
    return result
