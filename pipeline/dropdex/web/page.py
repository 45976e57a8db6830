"""The status page. It is rendered here, and its script swaps in the parts that have changed."""

import time
from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query
from starlette.responses import HTMLResponse

from dropdex.alerts import wording
from dropdex.errors import Problem, UsageError
from dropdex.ledger import history, indexes, notes, standing
from dropdex.project import Project
from dropdex.scopes import within
from dropdex.status import STATES
from dropdex.web import board
from dropdex.web.access import Admitted, Caller
from dropdex.web.api import Search, in_turns
from dropdex.web.listings import Listings
from dropdex.web.rendering import content_policy, render

CHUNKS_SHOWN = 20


def sign_in(problem: Problem) -> HTMLResponse:
    """The page for a browser that has sent no token. It says nothing of the project."""
    return _page(401, status=None, problem=problem)


def routes(project: Project) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    listings = Listings(project, look=False)

    def values(caller: Caller, state: str, find: str, page: str, fresh: bool = False) -> dict[str, object]:
        status, chart, now = listings.glance(caller.scopes, fresh), None, time.time()
        if caller.scopes is None:  # These tell of every scope.
            with project.ledger.snapshot() as db:
                chart = board.chart(history.by_minute(db, now - board.CHART_MINUTES * 60), now)
                if pulse := notes.PULSE.get(db):
                    status = replace(status, workers=pulse.workers, progress=pulse.progress)
        number = int(page) if page.isdecimal() and len(page) < 10 else 1
        place = board.Place(state if state in STATES else "", find, number)
        return {
            "status": status,
            "caller": caller,
            "place": place,
            "shelf": board.shelf(status.files, place),
            "newest": max((file.indexed_at for file in status.files if file.indexed_at), default=None),
            "chart": chart,
            "proposals": listings.proposals(caller.scopes, fresh),
        }

    @router.api_route("/", methods=["GET", "HEAD"])
    def whole(caller: Admitted, state: str = "", find: str = "", page: str = "") -> HTMLResponse:
        return _page(200, problem=None, **values(caller, state, find, page))

    @router.get("/page/board")
    def parts(
        caller: Admitted, state: str = "", find: str = "", page: str = "", fresh: bool = False
    ) -> HTMLResponse:
        return HTMLResponse(render("board.html", **values(caller, state, find, page, fresh)))

    @router.get("/page/file")
    def one_file(
        caller: Admitted, path: str, start: Annotated[int, Query(ge=0, lt=2**40)] = 0
    ) -> HTMLResponse:
        with project.ledger.snapshot() as db:
            index = indexes.live(db) if within(path, caller.scopes) else None
            found = (file for _, file in standing.reports(db, index.id, (path,))) if index else ()
            file = next((file for file in found if file.path == path), None)
            if index is None or file is None:
                raise UsageError("no_such_file", f"There is no file {path}.", "It may have been removed.")
            file = replace(
                file, details=standing.details(db, index.id, path), history=history.of_file(db, path)
            )
            if file.state == "pending" and not file.problem:
                file = replace(file, problem=wording.blocking_fault(db))
            chunks = standing.chunks(db, index.id, path, start, CHUNKS_SHOWN)
        html = render("file.html", file=file, chunks=chunks, start=start, step=CHUNKS_SHOWN, caller=caller)
        return HTMLResponse(html)

    @router.post("/page/search", dependencies=[in_turns(2)])
    def search(caller: Admitted, asked: Search) -> HTMLResponse:
        result = caller.view.search(asked.query, scopes=asked.scopes, limit=asked.limit)
        return HTMLResponse(render("hits.html", result=result, place=board.Place()))

    return router


def _page(code: int, **values: object) -> HTMLResponse:
    return HTMLResponse(
        render("page.html", **values), code, {"content-security-policy": content_policy(True)}
    )
