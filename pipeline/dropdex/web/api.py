"""The routes under /v1. Each hands its request to the caller's view, which keeps to the token's scopes."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, ConfigDict, Field

from dropdex.errors import Problem
from dropdex.project import Project
from dropdex.reports import Alert, Readiness, SearchResult, Status
from dropdex.scopes import narrow, parse_scope
from dropdex.web.access import Admitted
from dropdex.web.listings import Listings
from dropdex.web.replies import reply

MAX_PAGE = 10_000
SEARCHES_AT_ONCE = 8


@dataclass
class Refusal:
    error: Problem


@dataclass
class Alerts:
    alerts: list[Alert]


@dataclass
class Retried:
    paths: list[str]


REFUSALS: dict[int | str, dict[str, Any]] = {
    "4XX": {"model": Refusal, "description": "The request is wrong, or not allowed."},
    "5XX": {"model": Refusal, "description": "A service is unavailable. Trying again may help."},
}


class Parameters(BaseModel):
    # A misspelt `scope` that was ignored would mean every scope.
    model_config = ConfigDict(extra="forbid")

    scope: list[str] | None = Field(None, description="Left out: all that the token may read.")


class StatusParameters(Parameters):
    path: str | None = Field(None, description="One folder, or one file with its history.")
    cursor: str | None = Field(None, description="The `next` of the page before.")
    limit: int = Field(1_000, ge=1, le=MAX_PAGE, description="Files on a page.")


class AlertParameters(Parameters):
    resolved: bool = Field(False, description="Also those that ended in the last 30 days.")


class Body(BaseModel):
    model_config = ConfigDict(extra="forbid", strict=True)


class Within(Body):
    scopes: list[str] | None = Field(None, description="Left out: all that the token allows.")


class Search(Within):
    query: str
    limit: int = 5
    budget: int | None = Field(None, description="The most characters in all hits together.")


class Nothing(BaseModel):
    model_config = ConfigDict(extra="forbid")


NoParameters = Annotated[Nothing, Query()]


def in_turns(at_once: int) -> Any:
    """Makes a crowd queue without a thread each, which would starve /healthz and the watcher's own work."""
    turns = asyncio.Semaphore(at_once)

    async def turn() -> AsyncIterator[None]:
        async with turns:
            yield

    return Depends(turn)


def routes(project: Project) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=REFUSALS)
    listings = Listings(project, look=True)

    @router.post("/search", response_model=SearchResult, dependencies=[in_turns(SEARCHES_AT_ONCE)])
    def search(caller: Admitted, asked: Search, _: NoParameters) -> Response:
        """The best passages, and the files that the search could not see."""
        found = caller.view.search(asked.query, scopes=asked.scopes, limit=asked.limit, budget=asked.budget)
        return reply(found)

    @router.get("/status", response_model=Status, dependencies=[in_turns(8)])
    def status(caller: Admitted, asked: Annotated[StatusParameters, Query()]) -> Response:
        """The ingestion report. `counts` covers every file, and `files` one page of them."""
        scopes = narrow(narrow(caller.scopes, asked.scope), asked.path)
        detail = None if asked.path is None else parse_scope(asked.path)
        return reply(listings.page(scopes, detail, asked.cursor, asked.limit))

    @router.get("/readiness", response_model=Readiness)
    def readiness(caller: Admitted, asked: Annotated[Parameters, Query()]) -> Response:
        """Whether the scopes can be searched. A crew asks this before it starts."""
        return reply(project.readiness(narrow(caller.scopes, asked.scope)))

    @router.get("/alerts", response_model=Alerts)
    def alerts(caller: Admitted, asked: Annotated[AlertParameters, Query()]) -> Response:
        """The alerts that have not ended, the gravest first."""
        return reply(Alerts(project.alerts(narrow(caller.scopes, asked.scope), asked.resolved)))

    @router.post("/alerts/{id}/acknowledge", response_model=Alert)
    def acknowledge(caller: Admitted, id: str, _: NoParameters, asked: Within | None = None) -> Response:
        """Stop repeating an alert, for the file versions that it names now. Needs a token that writes."""
        return reply(project.acknowledge(id, caller.writable(asked.scopes if asked else None)))

    @router.post("/retry", response_model=Retried)
    def retry(caller: Admitted, _: NoParameters, asked: Within | None = None) -> Response:
        """Have the failed files read again. Needs a token that writes."""
        return reply(Retried(project.retry(caller.writable(asked.scopes if asked else None))))

    return router
