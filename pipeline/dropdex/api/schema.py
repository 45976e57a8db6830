"""The HTTP API under /v1: each route with its request and response. The client and the server both use it.

These are plain dataclasses, so that the client does not have to import pydantic.
"""

# ruff: noqa: RUF009  (`_field` returns a `dataclasses.field`.)
from dataclasses import MISSING, dataclass, field
from typing import Any, Generic, Literal, TypeVar

from dropdex.errors import Problem
from dropdex.model.results.documents import DEFAULT_READ_BUDGET, DocumentList, FindResult, Outline, Reading
from dropdex.model.results.facts import DEFAULT_IMPORTANCE, Fact, RecallResult, Remembered, ScopeCount
from dropdex.model.results.questions import Questions
from dropdex.model.results.reports import Alert, FileReport, Readiness, SearchResult, Status
from dropdex.model.results.tables import QueryResult, TableList
from dropdex.model.results.trash import TrashedFile
from dropdex.model.search_request import SearchOptions

In = TypeVar("In")
Out = TypeVar("Out")

MAX_PAGE_SIZE = 10_000
_SOURCE = "The file's path under knowledge/."
_SINCE = "Only documents dated this day or later, such as 2026-03-01."
_SCOPES = "The default is every scope that the token allows."
_VIEW = "Filters that hide documents altogether: a JSON list of objects with `exclude`, `where` and `since`."
_EXCLUDE = "Scopes to leave out."
_OVERWRITE = "Replace a file of that name, which goes to the trash."
_WAIT = "With false, respond as soon as the file is saved."
_AGENT = "The request comes from an agent, so the scope's approval rule applies."


def _field(default: object, description: str, **limits: int) -> Any:
    """A request field. The server passes its metadata to `pydantic.Field`."""
    return field(default=default, metadata={"description": description, **limits})


@dataclass(kw_only=True)
class InView:
    view: str | None = _field(None, _VIEW)


# Query strings


@dataclass(kw_only=True)
class Parameters(InView):
    scope: list[str] | None = _field(None, "The default is every scope that the token may read.")


@dataclass(kw_only=True)
class StatusParameters(Parameters):
    path: str | None = _field(None, "One folder, or one file with its history.")
    cursor: str | None = _field(None, "The `next` value of the previous page.")
    since: str | None = _field(None, "Add the `changes` since then: a duration such as 7d, or a date.")
    limit: int = _field(1_000, "The number of files on a page.", ge=1, le=MAX_PAGE_SIZE)


@dataclass(kw_only=True)
class AlertParameters(Parameters):
    resolved: bool = _field(False, "Include the alerts that were resolved in the last 30 days.")


@dataclass(kw_only=True)
class QuestionParameters(Parameters):
    unanswered: bool = _field(False, "Only the open gaps.")
    since: str | None = _field(None, "Only what was asked since then: a duration such as 7d, or a date.")


@dataclass(kw_only=True)
class FactParameters(Parameters):
    proposed: bool = _field(False, "List the facts that wait for approval instead of the saved ones.")


@dataclass(kw_only=True)
class Upload(InView):
    overwrite: bool = _field(False, _OVERWRITE)
    wait: bool = _field(True, _WAIT)


@dataclass(kw_only=True)
class DocumentsParameters(Parameters):
    query: str | None = _field(None, "The documents about it come first.")
    where: list[str] | None = _field(None, "KEY=VALUE. Repeat a key to allow more of its values.")
    since: str | None = _field(None, _SINCE)
    exclude: list[str] | None = _field(None, _EXCLUDE)
    limit: int = _field(50, "The number of documents on a page.")
    cursor: str | None = _field(None, "The `next` value of the previous page.")


@dataclass(kw_only=True)
class OutlineParameters(Parameters):
    source: str = _field(MISSING, _SOURCE)


@dataclass(kw_only=True)
class ReadParameters(OutlineParameters):
    page: int | None = None
    heading: str | None = _field(None, "A section with its subsections, a sheet or a part.")
    start: int | None = _field(None, "A hit's `position`, or the `next` value of the previous response.")
    budget: int = _field(DEFAULT_READ_BUDGET, "The maximum number of characters.")


@dataclass(kw_only=True)
class PageParameters(OutlineParameters):
    page: int
    mark: str | None = _field(
        None, "A hit's `mark`. Its passage is highlighted, if its file has not changed."
    )


# Request bodies


@dataclass(kw_only=True)
class Within(InView):
    scopes: list[str] | None = _field(None, _SCOPES)


@dataclass(frozen=True, kw_only=True)
class Search(SearchOptions):
    query: str | list[str] = _field(MISSING, "One query, or up to five, which share the budget equally.")
    scopes: list[str] | None = _field(None, _SCOPES)
    view: str | None = _field(None, _VIEW)
    where: dict[str, Any] | None = _field(None, "Metadata keys, each with a value or a list of values.")
    since: str | None = _field(None, _SINCE)
    exclude: str | list[str] | None = _field(None, _EXCLUDE)


@dataclass(kw_only=True)
class Find(Within):
    phrase: str | list[str] = _field(
        MISSING, "Whole words, unless it has a * at that end. A list matches any."
    )
    where: dict[str, Any] | None = _field(None, "Metadata keys, each with a value or a list of values.")
    since: str | None = _field(None, _SINCE)
    exclude: str | list[str] | None = _field(None, _EXCLUDE)
    limit: int = _field(50, "The number of files on a page.")
    cursor: str | None = _field(None, "The `next` value of the previous page.")


@dataclass(kw_only=True)
class SqlQuery(Within):
    source: str | None = _field(None, "The file whose tables are t1, t2 and so on.")
    sql: str = _field(
        MISSING, 'One SQLite SELECT. A table may be a path or a pattern, such as "sales/*.csv".'
    )
    limit: int = _field(200, "The maximum number of rows.")


@dataclass(kw_only=True)
class Remember(InView):
    text: str
    scope: str
    categories: list[str] | None = None
    importance: float = DEFAULT_IMPORTANCE
    source: str | None = None
    replaces: str | None = None
    expires: str | None = _field(None, 'A duration such as "12h", or a time in ISO 8601.')
    run: str | None = None
    agent: bool = _field(False, _AGENT)


@dataclass(kw_only=True)
class Recall(InView):
    query: str
    scope: str | list[str]
    limit: int = 5
    categories: list[str] | None = None
    weights: list[float] | None = _field(None, "The weights of relevance, recency and importance.")
    half_life_days: float | None = None


@dataclass(kw_only=True)
class OneFact(Within):
    id: str  # In the body and not in the URL, because it can be any file name.


@dataclass(kw_only=True)
class Forget(OneFact):
    agent: bool = _field(False, _AGENT)


@dataclass(kw_only=True)
class Dismiss(Within):
    id: str
    write: list[str] | None = _field(None, "The default is every scope that the token may write.")


@dataclass(kw_only=True)
class Outcome:
    task: str = _field(MISSING, "What the task's searches gave as `record`.")
    cited: bool


@dataclass(kw_only=True)
class Purge:
    scope: str


@dataclass(kw_only=True)
class NewDocument(InView):
    text: str
    scope: str
    name: str | None = None
    overwrite: bool = False


@dataclass(kw_only=True)
class OneFile(InView):
    source: str = _field(MISSING, _SOURCE)


@dataclass(kw_only=True)
class Move(OneFile):
    target: str = _field(MISSING, "Its new path, with the file's name.")
    overwrite: bool = _field(False, _OVERWRITE)
    wait: bool = _field(True, _WAIT)


@dataclass(kw_only=True)
class Restore(OneFile):
    id: str | None = _field(None, "An entry of the trash. The default is the path's latest.")
    wait: bool = _field(True, _WAIT)


@dataclass(kw_only=True)
class RunKey:
    key: str = _field(MISSING, "A secret that the caller generates.", min_length=32, max_length=200)


# Responses, apart from those in dropdex.model


@dataclass
class Refusal:
    error: Problem


@dataclass
class Alerts:
    alerts: list[Alert]


@dataclass
class Retried:
    paths: list[str]


@dataclass
class Trash:
    files: list[TrashedFile]


@dataclass
class Facts:
    facts: list[Fact]


@dataclass
class Tree:
    scopes: list[ScopeCount]


@dataclass
class Forgotten:
    forgotten: str


@dataclass
class Rejected:
    rejected: str


@dataclass
class Dismissed:
    dismissed: str


@dataclass
class Purged:
    purged: int


@dataclass
class Run:
    id: str


@dataclass(frozen=True)
class Route(Generic[In, Out]):
    method: Literal["GET", "POST", "PUT"]
    path: str
    request: type[In]  # The query string of a GET or PUT, or the JSON body of a POST.
    response: type[Out]


SEARCH = Route("POST", "/v1/search", Search, SearchResult)
DOCUMENTS = Route("GET", "/v1/documents", DocumentsParameters, DocumentList)
FIND = Route("POST", "/v1/find", Find, FindResult)
OUTLINE = Route("GET", "/v1/outline", OutlineParameters, Outline)
READ = Route("GET", "/v1/read", ReadParameters, Reading)
PAGE_IMAGE = Route("GET", "/v1/page", PageParameters, bytes)
DOWNLOAD = Route("GET", "/v1/files/{path}", Parameters, bytes)
TABLES = Route("GET", "/v1/tables", Parameters, TableList)
QUERY = Route("POST", "/v1/query", SqlQuery, QueryResult)
STATUS = Route("GET", "/v1/status", StatusParameters, Status)
READINESS = Route("GET", "/v1/readiness", Parameters, Readiness)
QUESTIONS = Route("GET", "/v1/questions", QuestionParameters, Questions)
DISMISS = Route("POST", "/v1/questions/dismiss", Dismiss, Dismissed)
OUTCOME = Route("POST", "/v1/questions/outcome", Outcome, Outcome)
ALERTS = Route("GET", "/v1/alerts", AlertParameters, Alerts)
ACKNOWLEDGE = Route("POST", "/v1/alerts/{id}/acknowledge", Within, Alert)
RETRY = Route("POST", "/v1/retry", Within, Retried)
REMEMBER = Route("POST", "/v1/remember", Remember, Remembered)
RECALL = Route("POST", "/v1/recall", Recall, RecallResult)
FORGET = Route("POST", "/v1/forget", Forget, Forgotten)
FACTS = Route("GET", "/v1/facts", FactParameters, Facts)
FACT_TREE = Route("GET", "/v1/facts/tree", Parameters, Tree)
APPROVE = Route("POST", "/v1/facts/approve", OneFact, Remembered)
REJECT = Route("POST", "/v1/facts/reject", OneFact, Rejected)
PURGE = Route("POST", "/v1/facts/purge", Purge, Purged)
ADD = Route("POST", "/v1/documents", NewDocument, FileReport)
UPLOAD = Route("PUT", "/v1/files/{path}", Upload, FileReport)
MOVE = Route("POST", "/v1/move", Move, FileReport)
REMOVE = Route("POST", "/v1/remove", OneFile, TrashedFile)
RESTORE = Route("POST", "/v1/restore", Restore, FileReport)
TRASH = Route("GET", "/v1/trash", Parameters, Trash)
BEGIN_RUN = Route("POST", "/v1/runs/begin", RunKey, Run)
RENEW_RUN = Route("POST", "/v1/runs/renew", RunKey, Run)
END_RUN = Route("POST", "/v1/runs/end", RunKey, Run)
