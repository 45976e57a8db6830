"""Tools for agents. The model cannot widen the view. Keep the class names: checkpoints store them."""

import asyncio
import inspect
from typing import Any, ClassVar

from crewai.tools import BaseTool
from crewai.tools.tool_failure import ToolFailure
from pydantic import BaseModel, Field, PrivateAttr, create_model, model_validator

from dropdex import connect
from dropdex.api import document_prompt, page_tool, prompt, searches
from dropdex.api.arguments import check_query
from dropdex.api.tools import NAMES, DocumentTools, Query, Source, unknown_arguments
from dropdex.crewai import hooks, kickoffs, pictures
from dropdex.crewai.fact_source import Approver, FactSource
from dropdex.crewai.kickoffs import KickoffError, View
from dropdex.crewai.policy import Policy
from dropdex.crewai.search_source import SearchSource
from dropdex.errors import DropdexError, KnowledgeUnavailable, UsageError
from dropdex.model.results.facts import DEFAULT_IMPORTANCE
from dropdex.model.validation import Expiry

_NO_QUERY = "The query is empty, or has no letter or digit. Give some words to search for."
_SEARCH_NAME = "search_knowledge"
_SEARCH_DESCRIPTION = inspect.getdoc(DocumentTools.search) or ""


def search_tool(
    view: View,
    *,
    limit: int | None = None,
    policy: Policy = "require",
    wait: float = 0,
    budget: int | None = None,
    urls: bool = False,
    name: str = _SEARCH_NAME,
    description: str = _SEARCH_DESCRIPTION,
) -> BaseTool:
    """A tool that searches the view. The options that `knowledge` has mean the same here."""
    if limit is not None:
        check_query("search", limit)
    tool = SearchTool(name=name, description=description, args_schema=SearchArguments)
    tool._source, tool._limit = SearchSource(view, policy, wait, budget, urls), limit
    return tool


def document_tools(
    view: View, *, policy: Policy = "require", wait: float = 0, budget: int | None = None, urls: bool = False
) -> list[BaseTool]:
    """The tools that search, list, read, query and find. The options are those of `search_tool`."""
    source = SearchSource(view, policy, wait, budget, urls)
    tools = [
        kind(**kind.fields())
        for kind in (SearchTool, ListDocumentsTool, ReadDocumentTool, QueryTableTool, FindTextTool)
    ]
    for tool in tools:
        tool._source, tool._companions = source, NAMES
    return [*tools]


def view_page_tool(view: View, *, policy: Policy = "require", wait: float = 0) -> BaseTool:
    """A tool that shows a page of a PDF or a scan as a picture. The agent's model must take pictures."""
    tool = ViewPageTool(**ViewPageTool.fields())
    tool._source = SearchSource(view, policy, wait, None)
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

    `approve` is called for each fact that needs approval. True saves it, False rejects it, and None leaves it
    waiting.
    """
    description = "Keep a short fact for later runs, such as a preference or a decision, or correct one."
    tool = RememberTool(name="remember", description=description, args_schema=RememberArguments)
    tool._source = FactSource(view, scope, writes=True, approve=approve, expires=expires, run=run)
    return tool


def recall_tool(
    view: View, *, scope: str | None = None, limit: int = 5, policy: Policy = "require"
) -> BaseTool:
    """A tool that recalls the facts in `scope`, or else in all the scopes of the view."""
    check_query("recall", limit)
    description = "Recall facts from earlier runs, such as preferences and decisions."
    tool = RecallTool(name="recall", description=description, args_schema=QueryInput)
    tool._source, tool._limit = FactSource(view, scope, policy=policy), limit
    return tool


class Arguments(BaseModel):
    @model_validator(mode="before")
    @classmethod
    def _given(cls, arguments: dict[str, Any]) -> dict[str, Any]:
        """Models send null for an omitted argument."""
        given = {name: value for name, value in arguments.items() if value is not None}
        if problem := unknown_arguments(given, cls.model_fields):
            raise ValueError(str(problem))
        return given


class QueryInput(Arguments):
    query: Query


class ThreadedTool(BaseTool):
    # Excluded, because a checkpoint cannot store a function.
    cache_function: Any = Field(default=hooks.never_cache, exclude=True)

    async def _arun(self, *args: Any, **kwargs: Any) -> Any:
        return await asyncio.to_thread(self._run, *args, **kwargs)


class ViewTool(ThreadedTool):
    """Made with no arguments, as a JSONC crew makes it, it sees all of the nearest project."""

    _source: SearchSource = PrivateAttr()
    _companions: tuple[str, ...] = PrivateAttr(())  # Tools that it was made with, which its answers may name.

    def __init__(self, **fields: Any) -> None:
        super().__init__(**fields or self.fields())
        if not fields:
            self._source = SearchSource(connect(), "require", 0, None)

    @classmethod
    def fields(cls) -> dict[str, Any]:
        raise NotImplementedError

    def _tools(self) -> set[str]:
        return kickoffs.tool_names() or set(self._companions)


class SearchTool(ViewTool):
    _limit: int | None = PrivateAttr(None)

    @classmethod
    def fields(cls) -> dict[str, Any]:
        return {"name": _SEARCH_NAME, "description": _SEARCH_DESCRIPTION, "args_schema": SearchArguments}

    def _run(self, query: str | list[str], scope: str = "") -> str:
        if not (queries := searches.parse(query)):
            return _NO_QUERY
        try:
            result = self._source.search(queries, self._limit, scope=scope)
        except KickoffError:
            raise
        except UsageError as error:
            return document_prompt.refusal(error.problem).text
        return prompt.passages(result, self._tools(), self._source.urls).text


class DocumentTool(ViewTool):
    method: ClassVar[str]  # Of `DocumentTools`, which gives the name, the description and the arguments.

    @classmethod
    def fields(cls) -> dict[str, Any]:
        description = inspect.getdoc(getattr(DocumentTools, cls.method))
        return {"name": cls.method, "description": description, "args_schema": _ARGUMENTS[cls.method]}

    def _run(self, **arguments: Any) -> str:
        self._source.check()
        call = getattr(DocumentTools(kickoffs.resolve_view(self._source.view), self._tools()), self.method)
        try:
            return str(call(**arguments).text)
        except (KickoffError, KnowledgeUnavailable):
            raise
        except DropdexError as error:
            return document_prompt.refusal(error.problem).text


class ListDocumentsTool(DocumentTool):
    method: ClassVar[str] = "list_documents"


class ReadDocumentTool(DocumentTool):
    method: ClassVar[str] = "read_document"


class QueryTableTool(DocumentTool):
    method: ClassVar[str] = "query_table"


class FindTextTool(DocumentTool):
    method: ClassVar[str] = "find_text"


class ViewPageArguments(Arguments):
    source: Source
    page: page_tool.Page


class ViewPageTool(ViewTool):
    @classmethod
    def fields(cls) -> dict[str, Any]:
        return {
            "name": page_tool.NAME,
            "description": page_tool.DESCRIPTION,
            "args_schema": ViewPageArguments,
        }

    def _run(self, source: str, page: int) -> str:
        self._source.check()
        view = kickoffs.resolve_view(self._source.view)
        try:
            return pictures.as_result(page_tool.encoded_page(view, source, page))
        except DropdexError as error:
            return document_prompt.refusal(error.problem).text


def _arguments(method: str, name: str, *without: str) -> type[BaseModel]:
    _, *parameters = inspect.signature(getattr(DocumentTools, method)).parameters.values()
    fields: dict[str, Any] = {
        p.name: (p.annotation, ... if p.default is p.empty else p.default)
        for p in parameters
        if p.name not in without
    }
    return create_model(name, __base__=Arguments, __module__=__name__, **fields)


# CrewAI shows every argument as required, so a model would make up a limit and filters for each search.
SearchArguments = _arguments("search", "SearchArguments", "limit", "where", "since")
ListArguments = _arguments("list_documents", "ListArguments")
ReadArguments = _arguments("read_document", "ReadArguments")
QueryTableArguments = _arguments("query_table", "QueryTableArguments")
FindArguments = _arguments("find_text", "FindArguments")
_ARGUMENTS = dict(zip(NAMES, (ListArguments, ReadArguments, QueryTableArguments, FindArguments), strict=True))


class RememberArguments(Arguments):
    text: str = Field(description="One short fact that makes sense alone.")
    categories: list[str] = Field(default=[], description="Labels, such as billing or contact. [] for none.")
    importance: float = Field(default=DEFAULT_IMPORTANCE, description="From 0 to 1, usually 0.5.")
    replaces: str = Field(default="", description='The id of a recalled fact that this corrects, or "".')


class RememberTool(ThreadedTool):
    _source: FactSource = PrivateAttr()

    def _run(self, text: str, replaces: str = "", **details: Any) -> str | ToolFailure:
        try:
            fact = self._source.propose(text, replaces=replaces or None, **details)
        except DropdexError as error:
            return ToolFailure(message=str(error), code=error.problem.code)
        return prompt.outcome(fact).text


class RecallTool(ThreadedTool):
    _source: FactSource = PrivateAttr()
    _limit: int = PrivateAttr()

    def _run(self, query: str) -> str:
        if not searches.is_query(query):
            return _NO_QUERY
        result = self._source.recall(query, self._limit)
        return prompt.facts(result.facts, result.warnings).text
