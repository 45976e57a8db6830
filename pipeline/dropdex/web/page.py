"""The routes of the status page. The server renders the HTML, and page.js replaces the parts that changed."""

import time
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Depends, Query
from starlette.responses import HTMLResponse

from dropdex.api import schema
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.errors import Problem, UsageError
from dropdex.ledger import history, keyvalue
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes
from dropdex.model.paths.scopes import within
from dropdex.model.results.reports import explain_empty
from dropdex.model.search_request import DEFAULT_BUDGET, DEFAULT_LIMIT
from dropdex.status import STATES
from dropdex.status.listing import current_report, detailed
from dropdex.web import citation, facts, view_models
from dropdex.web.api import fields_of
from dropdex.web.auth import Caller, CurrentCaller
from dropdex.web.endpoints import concurrency_limit, endpoint
from dropdex.web.questions import QuestionReports
from dropdex.web.rendering import content_policy, render
from dropdex.web.status_cache import DashboardCache

CHUNKS_SHOWN = 20


def sign_in(problem: Problem) -> HTMLResponse:
    """The page for a browser that has sent no token. It reveals nothing about the project."""
    return _page(401, status=None, problem=problem)


def _page_query(
    state: str = "", find: str = "", page: str = "", proposals: str = "", facts: str = "", fact: str = ""
) -> view_models.PageQuery:
    """People edit the address, so a wrong value in it gives the default and no error."""
    page_number, proposals_page, facts_page = (
        int(text) if text.isdecimal() and len(text) < 10 else 1 for text in (page, proposals, facts)
    )
    return view_models.PageQuery(
        state if state in STATES else "", find, page_number, proposals_page, facts_page, fact
    )


CurrentQuery = Annotated[view_models.PageQuery, Depends(_page_query)]


def routes(project: LocalBackend) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    cache, fact_pages = DashboardCache(project), facts.FactPages(project)
    questions = QuestionReports()

    def context(caller: Caller, query: view_models.PageQuery, fresh: bool = False) -> dict[str, object]:
        status, chart, now = cache.status(caller.view, fresh), None, time.time()
        if caller.view.access.sees_everything:  # The chart and the workers cover every scope.
            with project.ledger.snapshot() as db:
                chart = view_models.chart(history.by_minute(db, now - view_models.CHART_MINUTES * 60), now)
                if heartbeat := keyvalue.WATCHER_STATUS.get(db):
                    status = replace(status, workers=heartbeat.workers, progress=heartbeat.progress)
        scopes = [
            folder for folder in view_models.folders(status.files) if caller.view.access.can_read(folder)
        ]
        return {
            "scopes": scopes,
            "folders": [
                *dict.fromkeys(
                    [*(caller.view.access.writes or ()), *(s for s in scopes if caller.may_write([s]))]
                )
            ],
            "status": status,
            "caller": caller,
            "query": query,
            "listing": view_models.file_page(status.files, query),
            "newest": max((file.indexed_at for file in status.files if file.indexed_at), default=None),
            "chart": chart,
            "facts": fact_pages.get(caller.view, query, fresh),
            "retryable": sum(
                file.state == "failed" and caller.may_write([file.path]) for file in status.files
            ),
            "questions": questions.get(caller.view, fresh),
        }

    @router.api_route("/", methods=["GET", "HEAD"])
    def full_page(caller: CurrentCaller, query: CurrentQuery) -> HTMLResponse:
        return _page(200, problem=None, **context(caller, query))

    @router.get("/page/dashboard")
    def dashboard(caller: CurrentCaller, query: CurrentQuery, fresh: bool = False) -> HTMLResponse:
        return HTMLResponse(render("dashboard.html", **context(caller, query, fresh)))

    @router.get("/page/file")
    def file_details(
        caller: CurrentCaller,
        path: str,
        start: Annotated[int | None, Query(ge=0, lt=2**40)] = None,
        mark: str = "",
    ) -> HTMLResponse:
        """`mark` is that of a hit."""
        scopes = caller.view.scopes
        is_shown = within(path, scopes) and not within(path, caller.view.excluded())
        with project.freshness.checked_files(scopes, [path] if is_shown else []) as (db, findings):
            index = indexes.live(db) if is_shown else None
            file = current_report(project.settings.current(), db, path) if is_shown else None
            if file is None:
                raise UsageError("no_such_file", f"There is no file {path}.", "It may have been removed.")
            file = detailed(db, index, file) if index else file
            cited = citation.of(db, findings, index, path, mark)
            start = max(cited.positions.start - 1, 0) if start is None else start
            if start >= file.chunks:  # The file has shrunk.
                start = max(file.chunks - CHUNKS_SHOWN, 0)
            withheld = findings.withholds(path) or not file.chunks
            chunks = (
                [] if withheld or not index else file_states.chunks(db, index.id, path, start, CHUNKS_SHOWN)
            )
        shown = {"file": file, "chunks": chunks, "start": start, "cited": cited}
        shown["keys"] = view_models.chunk_keys(chunks)
        return HTMLResponse(render("file.html", **shown, step=CHUNKS_SHOWN, caller=caller))

    @endpoint(router, replace(schema.SEARCH, path="/page/search"), concurrency_limit(2))
    def search(kb: KnowledgeBase, request: schema.Search) -> HTMLResponse:
        # It is a preview, and each reload repeats it.
        request = replace(request, limit=DEFAULT_LIMIT, budget=DEFAULT_BUDGET, record=False)
        result = kb.search(**fields_of(request))
        if not result.hits and (view := kb.reading(request.scopes)).readiness().empty:
            result = replace(result, warnings=explain_empty(result.warnings, view.scopes))
        return HTMLResponse(
            render("hits.html", result=result, access=kb.access, query=view_models.PageQuery())
        )

    facts.add_routes(router, project)
    return router


def _page(code: int, **values: object) -> HTMLResponse:
    return HTMLResponse(
        render("page.html", **values), code, {"content-security-policy": content_policy(True)}
    )
