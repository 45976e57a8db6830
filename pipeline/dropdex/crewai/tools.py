"""Tools for agents. None takes a scope from the model."""

import asyncio
from typing import Any

from crewai.tools import BaseTool
from pydantic import BaseModel, Field, PrivateAttr

from dropdex import prompt
from dropdex.crewai import hooks
from dropdex.crewai.kickoffs import View
from dropdex.crewai.policy import Policy
from dropdex.crewai.source import Source
from dropdex.knowledge_base import check_query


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
    check_query(name, limit)
    tool = SearchTool(name=name, description=description, args_schema=Query, cache_function=never)
    tool._source, tool._limit = Source(view, policy, wait, budget), limit
    hooks.install()
    return tool


def never(*call: object) -> bool:
    """CrewAI's cache is keyed by the arguments alone: it would hand one customer's result to the next."""
    return False


class Query(BaseModel):
    query: str = Field(description="A question, or the exact words, names or numbers to look for.")


class ThreadedTool(BaseTool):
    async def _arun(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self._run, *args, **kwargs)


class SearchTool(ThreadedTool):
    _source: Source = PrivateAttr()
    _limit: int = PrivateAttr()

    def _run(self, query: str, **ignored: object) -> str:
        if not hooks.is_query(query):
            return "The query is empty. Give some words to search for."
        result = self._source.search(query, self._limit)
        return "\n".join(prompt.passages(result.hits, result.warnings))
