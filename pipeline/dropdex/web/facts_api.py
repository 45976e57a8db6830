"""The routes for facts and added documents. An id travels in the body, since it may be any file's name."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from dropdex.facts import asking
from dropdex.facts.fact import ORDINARY_IMPORTANCE, Branch, Fact, RecallResult, Remembered, tree
from dropdex.facts.runs import id_of
from dropdex.project import Project
from dropdex.reports import FileReport
from dropdex.scopes import narrow
from dropdex.web.access import Admitted
from dropdex.web.api import REFUSALS, Body, NoParameters, Parameters, Within, in_turns
from dropdex.web.replies import reply

Agent = Annotated[bool, Field(description="An agent asks, so the scope's rule of approval applies.")]


class Remember(Body):
    text: str
    scope: str
    categories: list[str] | None = None
    importance: float = ORDINARY_IMPORTANCE
    source: str | None = None
    replaces: str | None = None
    expires: str | None = Field(None, description='A span such as "12h", or a time in ISO 8601.')
    run: str | None = None
    agent: Agent = False


class Recall(Body):
    query: str
    scope: str | list[str]
    limit: int = 5
    categories: list[str] | None = None
    weights: list[float] | None = Field(None, description="Of relevance, recency and importance.")
    half_life_days: float | None = None


class OneFact(Within):
    id: str


class Forget(OneFact):
    agent: Agent = False


class Purge(Body):
    scope: str


class Document(Body):
    text: str
    scope: str
    name: str | None = None
    overwrite: bool = False


class RunKey(Body):
    key: str = Field(min_length=32, max_length=200, description="A secret of the caller's making.")


class FactParameters(Parameters):
    proposed: bool = Field(False, description="Those that wait for approval, and not the saved ones.")


@dataclass
class Facts:
    facts: list[Fact]


@dataclass
class Tree:
    scopes: list[Branch]


@dataclass
class Forgotten:
    forgotten: str


@dataclass
class Rejected:
    rejected: str


@dataclass
class Run:
    id: str


@dataclass
class Purged:
    purged: int


def routes(project: Project) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=REFUSALS)
    reading, writing = [in_turns(4)], [in_turns(8)]

    @router.post("/remember", response_model=Remembered, dependencies=writing)
    def remember(caller: Admitted, asked: Remember, _: NoParameters) -> Response:
        """Save a fact, and answer once it can be recalled. An agent's may be left waiting for approval."""
        save = caller.writing_view.propose if asked.agent else caller.writing_view.remember
        return reply(save(**asked.model_dump(exclude={"agent"})))

    @router.post("/recall", response_model=RecallResult, dependencies=reading)
    def recall(caller: Admitted, asked: Recall, _: NoParameters) -> Response:
        """The facts in the scope, or below it, that bear on the query."""
        return reply(caller.view.recall(**asked.model_dump()))

    @router.post("/forget", response_model=Forgotten, dependencies=writing)
    def forget(caller: Admitted, asked: Forget, _: NoParameters) -> Response:
        """Delete a fact, saved or proposed."""
        project.forget(asking.check_id(asked.id), caller.writable(asked.scopes), asked.agent)
        return reply(Forgotten(asked.id))

    @router.get("/facts", response_model=Facts, dependencies=reading)
    def facts(caller: Admitted, asked: Annotated[FactParameters, Query()]) -> Response:
        """The facts by scope, the oldest first."""
        return reply(Facts(project.facts(narrow(caller.scopes, asked.scope), asked.proposed)))

    @router.get("/facts/tree", response_model=Tree, dependencies=reading)
    def fact_tree(caller: Admitted, asked: Annotated[Parameters, Query()]) -> Response:
        """Each scope that holds facts, with how many are in it and below it."""
        scopes = narrow(caller.scopes, asked.scope)
        return reply(Tree(tree([*project.facts(scopes, False), *project.facts(scopes, True)])))

    @router.post("/facts/approve", response_model=Remembered, dependencies=writing)
    def approve(caller: Admitted, asked: OneFact, _: NoParameters) -> Response:
        """Save a proposed fact."""
        return reply(project.approve(asking.check_id(asked.id), caller.writable(asked.scopes)))

    @router.post("/facts/reject", response_model=Rejected, dependencies=writing)
    def reject(caller: Admitted, asked: OneFact, _: NoParameters) -> Response:
        """Delete a proposed fact."""
        project.reject(asking.check_id(asked.id), caller.writable(asked.scopes))
        return reply(Rejected(asked.id))

    @router.post("/facts/purge", response_model=Purged, dependencies=writing)
    def purge(caller: Admitted, asked: Purge, _: NoParameters) -> Response:
        """Delete every fact in the scope and below it. Documents stay."""
        return reply(Purged(caller.writing_view.purge(asked.scope)))

    @router.post("/documents", response_model=FileReport, dependencies=[in_turns(4)])
    def add(caller: Admitted, asked: Document, _: NoParameters) -> Response:
        """Write a string to the scope as a document, and answer once it can be searched."""
        return reply(caller.writing_view.add(**asked.model_dump()))

    @router.post("/runs/begin", response_model=Run)
    def begin_run(caller: Admitted, asked: RunKey, _: NoParameters) -> Response:
        """Give the id of a run, which ends unless it is renewed every minute."""
        caller.writable(None)
        project.lease_run(asked.key, True)
        return reply(Run(id_of(asked.key)))

    @router.post("/runs/renew", response_model=Run)
    def renew_run(caller: Admitted, asked: RunKey, _: NoParameters) -> Response:
        """Keep a run for another minute."""
        caller.writable(None)
        project.lease_run(asked.key, False)
        return reply(Run(id_of(asked.key)))

    @router.post("/runs/end", response_model=Run)
    def end_run(caller: Admitted, asked: RunKey, _: NoParameters) -> Response:
        """End a run, and forget its facts."""
        caller.writable(None)
        project.end_run(asked.key)
        return reply(Run(id_of(asked.key)))

    return router
