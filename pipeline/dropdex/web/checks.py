"""The page's route that keeps a search as a check."""

from dataclasses import dataclass

from fastapi import APIRouter

from dropdex.api import arguments, schema
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.errors import UsageError
from dropdex.model.paths.scopes import parse_scopes
from dropdex.web.endpoints import concurrency_limit, endpoint


@dataclass(frozen=True)
class _Passage:
    query: str
    source: str
    id: str
    scopes: list[str] | None = None
    selected: str = ""


def routes(project: LocalBackend) -> APIRouter:
    router = APIRouter(include_in_schema=False)

    @endpoint(router, schema.Route("POST", "/page/check", _Passage, dict), concurrency_limit(1))
    def keep_check(kb: KnowledgeBase, request: _Passage) -> object:
        from dropdex.checks.keeping import keep

        if not kb.access.manages_project:
            remedy = "Sign in as the owner, or use a token with --write-all and no --scope or --exclude."
            raise UsageError("scope_denied", "checks.jsonl belongs to the whole project.", remedy)
        (query,), scopes = arguments.queries(request.query, 1), parse_scopes(request.scopes)
        settings = project.settings.current()
        return keep(settings, project.searcher, query, scopes, request.source, request.id, request.selected)

    return router
