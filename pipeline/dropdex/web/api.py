"""The handlers for the routes under /v1. Each calls the token's `KnowledgeBase`, which checks the scopes."""

from typing import Any

from fastapi import APIRouter

from dropdex.api import schema
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.facts.leases import id_of
from dropdex.model.paths.filters import from_pairs
from dropdex.model.results.documents import DocumentList, FindResult, Outline, Reading
from dropdex.model.results.facts import RecallResult, Remembered
from dropdex.model.results.questions import Questions
from dropdex.model.results.reports import Alert, FileReport, Readiness, SearchResult, Status
from dropdex.model.results.tables import QueryResult, TableList
from dropdex.model.results.trash import TrashedFile
from dropdex.web.endpoints import ERROR_RESPONSES, concurrency_limit, endpoint
from dropdex.web.status_cache import StatusPages

MAX_CONCURRENT_SEARCHES = 8


def routes() -> APIRouter:
    router = APIRouter(responses=ERROR_RESPONSES)
    _add_file_routes(router)
    _add_document_routes(router)
    _add_fact_routes(router)
    _add_question_routes(router)
    return router


def fields_of(request: object, *applied: str) -> dict[str, Any]:
    """The request's fields, apart from those that have narrowed the view."""
    return {name: value for name, value in vars(request).items() if name not in ("view", *applied)}


def _add_file_routes(router: APIRouter) -> None:
    pages = StatusPages()

    @endpoint(router, schema.SEARCH, concurrency_limit(MAX_CONCURRENT_SEARCHES))
    def search(kb: KnowledgeBase, request: schema.Search) -> SearchResult:
        """The best passages, and warnings about the files that could not be searched."""
        return kb.search(**fields_of(request))

    @endpoint(router, schema.STATUS, concurrency_limit(8))
    def status(kb: KnowledgeBase, request: schema.StatusParameters) -> Status:
        """The ingestion report. `counts` covers every file, and `files` is one page of them."""
        return pages.get(
            kb.reading(request.scope), request.path, request.cursor, request.limit, request.since
        )

    @endpoint(router, schema.READINESS)
    def readiness(kb: KnowledgeBase, request: schema.Parameters) -> Readiness:
        """Whether the scopes can be searched. A crew checks this before it starts."""
        return kb.reading(request.scope).readiness()

    @endpoint(router, schema.ALERTS)
    def alerts(kb: KnowledgeBase, request: schema.AlertParameters) -> schema.Alerts:
        """The unresolved alerts, the most severe first."""
        return schema.Alerts(kb.reading(request.scope).alerts(resolved=request.resolved))

    @endpoint(router, schema.ACKNOWLEDGE)
    def acknowledge(kb: KnowledgeBase, request: schema.Within, id: str) -> Alert:
        """Stop repeating an alert, for the file versions that it names now. Needs a token that writes."""
        return kb.writing(request.scopes).acknowledge(id)

    @endpoint(router, schema.RETRY)
    def retry(kb: KnowledgeBase, request: schema.Within) -> schema.Retried:
        """Queue the failed files to be read again. Needs a token that writes."""
        return schema.Retried(kb.writing(request.scopes).retry())

    @endpoint(router, schema.ADD, concurrency_limit(4))
    def add(kb: KnowledgeBase, request: schema.NewDocument) -> FileReport:
        """Write a string to the scope as a document, and respond once it can be searched."""
        return kb.add(**fields_of(request))

    changes = concurrency_limit(4)

    @endpoint(router, schema.MOVE, changes)
    def move(kb: KnowledgeBase, request: schema.Move) -> FileReport:
        """Give a file a new path. Needs a token that writes at both."""
        return kb.move(**fields_of(request))

    @endpoint(router, schema.REMOVE, concurrency_limit(4))
    def remove(kb: KnowledgeBase, request: schema.OneFile) -> TrashedFile:
        """Move a file to the trash, which keeps it for 30 days."""
        return kb.remove(request.source)

    @endpoint(router, schema.RESTORE, changes)
    def restore(kb: KnowledgeBase, request: schema.Restore) -> FileReport:
        """Bring a file back from the trash. A file that is at its path now goes there instead."""
        return kb.restore(**fields_of(request))

    @endpoint(router, schema.TRASH)
    def trash(kb: KnowledgeBase, request: schema.Parameters) -> schema.Trash:
        """The removed and overwritten files that the token can restore, the newest first."""
        return schema.Trash(kb.trash(request.scope))


def _add_document_routes(router: APIRouter) -> None:
    reads = concurrency_limit(4)

    @endpoint(router, schema.DOCUMENTS, reads)
    def documents(kb: KnowledgeBase, request: schema.DocumentsParameters) -> DocumentList:
        """One page of the files, each with its title, date, size, metadata and state."""
        return kb.documents(**fields_of(request, "where"), where=from_pairs(request.where))

    @endpoint(router, schema.FIND, concurrency_limit(2))
    def find(kb: KnowledgeBase, request: schema.Find) -> FindResult:
        """Every file that has a phrase, with counts and places, and the files that could not be searched."""
        return kb.find(**fields_of(request))

    @endpoint(router, schema.OUTLINE, reads)
    def outline(kb: KnowledgeBase, request: schema.OutlineParameters) -> Outline:
        """A document's sections, and its tables with their columns."""
        return kb.reading(request.scope).outline(request.source)

    @endpoint(router, schema.READ, reads)
    def read(kb: KnowledgeBase, request: schema.ReadParameters) -> Reading:
        """A document's text, or that of one page or section, within a budget."""
        return kb.reading(request.scope).read(**fields_of(request, "scope"))

    @endpoint(router, schema.TABLES, concurrency_limit(2))
    def tables(kb: KnowledgeBase, request: schema.Parameters) -> TableList:
        """The tables in the scopes, with their columns, under the names that a query takes."""
        return kb.tables(request.scope)

    @endpoint(router, schema.QUERY, concurrency_limit(2))
    def query(kb: KnowledgeBase, request: schema.SqlQuery) -> QueryResult:
        """Run one read-only SELECT over the tables of one file or of several."""
        return kb.reading(request.scopes).query(**fields_of(request, "scopes"))


def _add_question_routes(router: APIRouter) -> None:
    reports = concurrency_limit(2)

    @endpoint(router, schema.QUESTIONS, reports)
    def questions(kb: KnowledgeBase, request: schema.QuestionParameters) -> Questions:
        """What was searched for wholly inside the scopes, by topic, and the files used most and never."""
        return kb.reading(request.scope).questions(**fields_of(request, "scope"))

    @endpoint(router, schema.DISMISS, reports)
    def dismiss(kb: KnowledgeBase, request: schema.Dismiss) -> schema.Dismissed:
        """Stop listing a topic as a gap. Needs a token that writes."""
        kb.writing(request.write).dismiss(request.id, scopes=request.scopes)
        return schema.Dismissed(request.id)

    @endpoint(router, schema.OUTCOME)
    def outcome(kb: KnowledgeBase, request: schema.Outcome) -> schema.Outcome:
        """Record whether a task's answer cited the passages of its searches."""
        kb.record_outcome(request.task, request.cited)
        return request


def _add_fact_routes(router: APIRouter) -> None:
    reads, writes = concurrency_limit(4), concurrency_limit(8)

    @endpoint(router, schema.REMEMBER, writes)
    def remember(kb: KnowledgeBase, request: schema.Remember) -> Remembered:
        """Save a fact, and respond once it can be recalled. An agent's fact may have to wait for approval."""
        fact = fields_of(request, "agent")
        return kb.propose(**fact) if request.agent else kb.remember(**fact)

    @endpoint(router, schema.RECALL, reads)
    def recall(kb: KnowledgeBase, request: schema.Recall) -> RecallResult:
        """The facts in the scope, or below it, that are relevant to the query."""
        return kb.recall(**fields_of(request))

    @endpoint(router, schema.FORGET, writes)
    def forget(kb: KnowledgeBase, request: schema.Forget) -> schema.Forgotten:
        """Delete a fact, saved or proposed."""
        view = kb.writing(request.scopes)
        (view.retract if request.agent else view.forget)(request.id)
        return schema.Forgotten(request.id)

    @endpoint(router, schema.FACTS, reads)
    def facts(kb: KnowledgeBase, request: schema.FactParameters) -> schema.Facts:
        """The facts, sorted by scope and then oldest first."""
        return schema.Facts(kb.reading(request.scope).facts(proposed=request.proposed))

    @endpoint(router, schema.FACT_TREE, reads)
    def fact_tree(kb: KnowledgeBase, request: schema.Parameters) -> schema.Tree:
        """Each scope that has facts, with the number of facts in it and below it."""
        return schema.Tree(kb.reading(request.scope).fact_tree())

    @endpoint(router, schema.APPROVE, writes)
    def approve(kb: KnowledgeBase, request: schema.OneFact) -> Remembered:
        """Save a proposed fact."""
        return kb.writing(request.scopes).approve(request.id)

    @endpoint(router, schema.REJECT, writes)
    def reject(kb: KnowledgeBase, request: schema.OneFact) -> schema.Rejected:
        """Delete a proposed fact."""
        kb.writing(request.scopes).reject(request.id)
        return schema.Rejected(request.id)

    @endpoint(router, schema.PURGE, writes)
    def purge(kb: KnowledgeBase, request: schema.Purge) -> schema.Purged:
        """Delete every fact and question in the scope and below it. Documents are kept."""
        return schema.Purged(kb.purge(request.scope))

    @endpoint(router, schema.BEGIN_RUN)
    def begin_run(kb: KnowledgeBase, request: schema.RunKey) -> schema.Run:
        """Begin a run and return its id. The run ends unless it is renewed every minute."""
        kb.lease_run(request.key, first=True)
        return schema.Run(id_of(request.key))

    @endpoint(router, schema.RENEW_RUN)
    def renew_run(kb: KnowledgeBase, request: schema.RunKey) -> schema.Run:
        """Extend a run by another minute."""
        kb.lease_run(request.key, first=False)
        return schema.Run(id_of(request.key))

    @endpoint(router, schema.END_RUN)
    def end_run(kb: KnowledgeBase, request: schema.RunKey) -> schema.Run:
        """End a run, and delete its facts."""
        kb.end_run(request.key)
        return schema.Run(id_of(request.key))
