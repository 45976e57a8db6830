"""Tools for agents. None takes a scope from the model."""

import asyncio
from typing import Any

from crewai.tools import BaseTool
from crewai.tools.tool_failure import ToolFailure
from pydantic import BaseModel, Field, PrivateAttr

from dropdex import prompt
from dropdex.crewai import hooks
from dropdex.crewai.kickoffs import View
from dropdex.crewai.policy import Policy
from dropdex.crewai.shelf import Approver, Shelf
from dropdex.crewai.source import Source
from dropdex.errors import DropdexError
from dropdex.facts.asking import Expiry
from dropdex.facts.fact import ORDINARY_IMPORTANCE
from dropdex.knowledge_base import check_query

_NO_QUERY = "The query is empty, or has no letter or digit. Give some words to search for."


def search_tool(
    view: View,
    *,
    limit: int = 5,
    policy: Policy = "require",
    wait: float = 0,
    budget: int | None = None,
    name: str = "search_knowledge",
    description: str = "Search the knowledge base. Returns the best passages, each with its source.",
) -> BaseTool:
    """A tool that searches the view. The options that `knowledge` has mean the same here."""
    check_query("search", limit)
    tool = SearchTool(name=name, description=description, args_schema=Query)
    tool._source, tool._limit = Source(view, policy, wait, budget), limit
    hooks.install()
    return tool


def remember_tool(
    view: View,
    *,
    scope: str | None = None,
    approve: Approver | None = None,
    expires: Expiry | None = None,
    run: str | None = None,
) -> BaseTool:
    """A tool that proposes a fact in `scope`, or else in the view's `write` scope.

    `approve` is asked about each fact that would wait: True saves it, False rejects it, None leaves it.
    """
    description = "Keep a short fact for later runs, such as a preference or a decision, or correct one."
    tool = RememberTool(name="remember", description=description, args_schema=NewFact)
    tool._shelf = Shelf(view, scope, writes=True, approve=approve, expires=expires, run=run)
    hooks.install()
    return tool


def recall_tool(
    view: View, *, scope: str | None = None, limit: int = 5, policy: Policy = "require"
) -> BaseTool:
    """A tool that recalls the facts in `scope`, or else in all the scopes of the view."""
    check_query("recall", limit)
    description = "Recall facts from earlier runs, such as preferences and decisions."
    tool = RecallTool(name="recall", description=description, args_schema=Query)
    tool._shelf, tool._limit = Shelf(view, scope, policy=policy), limit
    hooks.install()
    return tool


class Query(BaseModel):
    query: str = Field(description="A question, or the exact words, names or numbers to look for.")


class ThreadedTool(BaseTool):
    cache_function: Any = Field(default=hooks.never_cache, exclude=True)  # A checkpoint refuses a function.

    async def _arun(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self._run, *args, **kwargs)


class SearchTool(ThreadedTool):
    _source: Source = PrivateAttr()
    _limit: int = PrivateAttr()

    def _run(self, query: str, **ignored: object) -> str:
        if not hooks.is_query(query):
            return _NO_QUERY
        result = self._source.search(query, self._limit)
        return "\n".join(prompt.passages(result.hits, result.warnings))


class NewFact(BaseModel):
    text: str = Field(description="One short fact that makes sense alone.")
    categories: list[str] | None = Field(default=None, description="Labels, such as billing or contact.")
    importance: float | None = Field(default=None, description="From 0 to 1. Ordinary is 0.5.")
    replaces: str | None = Field(
        default=None, description="The id of a recalled fact that this corrects. Empty for a new fact."
    )


class RememberTool(ThreadedTool):
    _shelf: Shelf = PrivateAttr()

    def _run(
        self,
        text: str,
        categories: list[str] | None = None,
        importance: float | None = None,
        replaces: str | None = None,
        **ignored: object,
    ) -> str | ToolFailure:
        weight = ORDINARY_IMPORTANCE if importance is None else importance
        try:
            fact = self._shelf.propose(
                text, categories=categories, importance=weight, replaces=replaces or None
            )
        except DropdexError as error:
            return ToolFailure(message=str(error), code=error.problem.code)
        return prompt.outcome(fact)


class RecallTool(ThreadedTool):
    _shelf: Shelf = PrivateAttr()
    _limit: int = PrivateAttr()

    def _run(self, query: str, **ignored: object) -> str:
        if not hooks.is_query(query):
            return _NO_QUERY
        result = self._shelf.recall(query, self._limit)
        return "\n".join(prompt.facts(result.facts, result.warnings))
