"""A project behind a watcher's URL. It answers, and fails, as a local one does."""

import json
import os
from collections.abc import Iterable
from contextlib import AbstractContextManager
from dataclasses import replace
from datetime import datetime
from functools import cache, partial
from typing import Any, TypeVar, cast
from urllib.parse import quote, urlsplit

import httpx
import msgspec

from dropdex.api import schema
from dropdex.config.proxies import direct_transport
from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.facts import leases
from dropdex.model.paths.filters import NO_FILTER, Filter
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.documents import DocumentList, FindResult, Outline, Reading, ReadRequest
from dropdex.model.results.facts import Fact, RecallResult, Remembered
from dropdex.model.results.marks import linked
from dropdex.model.results.questions import Questions
from dropdex.model.results.reports import Alert, FileReport, Readiness, SearchResult, Status
from dropdex.model.results.tables import QueryResult, TableList
from dropdex.model.results.trash import TrashedFile
from dropdex.model.search_request import SearchRequest
from dropdex.model.validation import NewFact, RecallQuery
from dropdex.text.redaction import describe_error, public_url

T = TypeVar("T")

# Longer than the server's own limits, whose messages say more.
_TIMEOUT, _DOCUMENT_TIMEOUT = httpx.Timeout(70, connect=5), httpx.Timeout(910, connect=5)
_BINARY = ("image/png", "application/octet-stream")
_CHECK = "Check that `dropdex up` runs there, and that the URL is the one that it printed."
_CHECK_TLS = "Check the URL, and the TLS proxy there. For a private CA, name its file in SSL_CERT_FILE."


class HttpBackend:
    """Holds only strings, so it can be copied, pickled and carried through a fork."""

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            parts = urlsplit(url.strip())
            valid = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            httpx.URL(url.strip())
        except (ValueError, httpx.InvalidURL):
            valid = False
        if not valid or parts.query or "@" in parts.netloc:
            message = "The watcher's URL must look like http://host:port, with no password or query."
            raise UsageError("bad_url", message, "Give the URL that `dropdex up` printed, and a token apart.")
        self._url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self._token = None if token is None else token.strip()
        # An empty token is most often an unset variable, and must not give access to everything.
        if self._token is not None and not (
            self._token and self._token.isascii() and self._token.isprintable()
        ):
            message = "The token is empty, or has a character that no token has."
            raise UsageError("bad_token", message, "Give it as `dropdex token create` printed it.")

    def __repr__(self) -> str:
        return f"Remote({self._url!r})"

    def search(self, request: SearchRequest) -> SearchResult:
        fields = dict(vars(request))
        queries, filter = fields.pop("queries"), fields.pop("filter")
        fields |= {"query": queries, "where": dict(filter.where) or None, "since": filter.since}
        result = self._call(schema.SEARCH, filter, **fields)
        return replace(result, hits=linked(result.hits, self._url))

    def documents(
        self, scopes: Scopes, filter: Filter, query: str | None, limit: int, cursor: str | None
    ) -> DocumentList:
        where = [f"{key}={value}" for key, values in filter.where for value in values] or None
        get = partial(self._call, schema.DOCUMENTS, filter, scope=scopes, where=where, since=filter.since)
        return get(query=query, limit=limit, cursor=cursor)

    def find(
        self, phrases: list[str], scopes: Scopes, filter: Filter, limit: int, cursor: str | None
    ) -> FindResult:
        post = partial(self._call, schema.FIND, filter, where=dict(filter.where) or None, since=filter.since)
        return post(phrase=phrases, scopes=scopes, limit=limit, cursor=cursor)

    def tables(self, scopes: Scopes, filter: Filter) -> TableList:
        return self._call(schema.TABLES, filter, scope=scopes)

    def outline(self, source: str, scopes: Scopes, filter: Filter) -> Outline:
        return self._call(schema.OUTLINE, filter, source=source, scope=scopes)

    def read(self, source: str, scopes: Scopes, filter: Filter, wanted: ReadRequest) -> Reading:
        found = self._call(schema.READ, filter, source=source, scope=scopes, **vars(wanted))
        return replace(found, passages=linked(found.passages, self._url))

    def page_image(self, source: str, scopes: Scopes, filter: Filter, page: int, mark: str | None) -> bytes:
        return self._call(schema.PAGE_IMAGE, filter, source=source, scope=scopes, page=page, mark=mark)

    def download(self, source: str, scopes: Scopes, filter: Filter) -> Iterable[bytes]:
        # A plain ".." would lead to another route.
        path = schema.DOWNLOAD.path.format(path=quote(source).replace(".", "%2E"))
        return [self._call(replace(schema.DOWNLOAD, path=path), filter, scope=scopes)]

    def query(self, source: str | None, scopes: Scopes, filter: Filter, sql: str, limit: int) -> QueryResult:
        return self._call(schema.QUERY, filter, source=source, scopes=scopes, sql=sql, limit=limit)

    def status(self, scopes: Scopes, filter: Filter, detail: str | None, since: datetime | None) -> Status:
        get = partial(
            self._call, schema.STATUS, filter, scope=scopes, path=detail, limit=schema.MAX_PAGE_SIZE
        )
        first = page = get(since=since and since.isoformat())
        files = list(first.files)
        while page.next:
            page = get(cursor=page.next)
            files += page.files
        # The watcher reports the address that it listens on, which is wrong behind a proxy or a mapped port.
        return replace(first, files=files, next=None, address=first.address and self._url)

    def questions(
        self, scopes: Scopes, filter: Filter, unanswered: bool, since: datetime | None
    ) -> Questions:
        return self._call(
            schema.QUESTIONS, filter, scope=scopes, unanswered=unanswered, since=since and since.isoformat()
        )

    def dismiss(self, id: str, scopes: Scopes, filter: Filter, writes: Scopes) -> None:
        self._call(schema.DISMISS, filter, id=id, scopes=scopes, write=writes)

    def record_outcome(self, task: str, cited: bool) -> None:
        self._call(schema.OUTCOME, task=task, cited=cited)

    def readiness(self, scopes: Scopes, filter: Filter) -> Readiness:
        return self._call(schema.READINESS, filter, scope=scopes)

    def alerts(self, scopes: Scopes, filter: Filter, resolved: bool) -> list[Alert]:
        return self._call(schema.ALERTS, filter, scope=scopes, resolved=resolved).alerts

    def acknowledge(self, alert_id: str, scopes: Scopes, filter: Filter) -> Alert:
        path = schema.ACKNOWLEDGE.path.format(id=_segment(alert_id))
        return self._call(replace(schema.ACKNOWLEDGE, path=path), filter, scopes=scopes)

    def retry(self, scopes: Scopes, filter: Filter) -> list[str]:
        return self._call(schema.RETRY, filter, scopes=scopes).paths

    def excluded(self, exclude: tuple[str, ...]) -> tuple[str, ...]:
        self.readiness(None, Filter(exclude))  # It fails if one of them names nothing.
        return exclude

    def remember(self, draft: NewFact, filter: Filter, agent: bool) -> Remembered:
        return self._call(schema.REMEMBER, filter, **vars(draft), agent=agent)

    def recall(self, question: RecallQuery, filter: Filter) -> RecallResult:
        fields = {("scope" if name == "scopes" else name): value for name, value in vars(question).items()}
        return self._call(schema.RECALL, filter, **fields)

    def forget(self, id: str, scopes: Scopes, filter: Filter, agent: bool) -> None:
        self._call(schema.FORGET, filter, id=id, scopes=scopes, agent=agent)

    def facts(self, scopes: Scopes, filter: Filter, proposed: bool) -> list[Fact]:
        return self._call(schema.FACTS, filter, scope=scopes, proposed=proposed).facts

    def approve(self, id: str, scopes: Scopes, filter: Filter) -> Remembered:
        return self._call(schema.APPROVE, filter, id=id, scopes=scopes)

    def reject(self, id: str, scopes: Scopes, filter: Filter) -> None:
        self._call(schema.REJECT, filter, id=id, scopes=scopes)

    def purge(self, scope: str) -> int:
        return self._call(schema.PURGE, scope=scope).purged

    def add(self, text: str, scope: str, name: str | None, filter: Filter, overwrite: bool) -> FileReport:
        return self._call(schema.ADD, filter, text=text, scope=scope, name=name, overwrite=overwrite)

    def upload(
        self,
        pieces: Iterable[bytes],
        size: int | None,
        path: str,
        filter: Filter,
        overwrite: bool,
        wait: bool,
    ) -> FileReport:
        route = replace(schema.UPLOAD, path=schema.UPLOAD.path.format(path=quote(path)))
        headers = {"content-type": "application/octet-stream"}
        if size is not None:
            headers["content-length"] = str(size)
        options = {"overwrite": overwrite, "wait": wait} | ({"view": _view(filter)} if filter.hides else {})
        return self._send(route, headers, _DOCUMENT_TIMEOUT, params=options, content=pieces)

    def move(
        self, source: str, target: str, filter: Filter, overwrite: bool, wait: bool, originals: bool
    ) -> FileReport:
        return self._call(schema.MOVE, filter, source=source, target=target, overwrite=overwrite, wait=wait)

    def remove(self, path: str, filter: Filter) -> TrashedFile:
        return self._call(schema.REMOVE, filter, source=path)

    def restore(self, path: str, filter: Filter, id: str | None, wait: bool) -> FileReport:
        return self._call(schema.RESTORE, filter, source=path, id=id, wait=wait)

    def trash(self, scopes: Scopes, filter: Filter) -> list[TrashedFile]:
        return self._call(schema.TRASH, filter, scope=scopes).files

    def run(self) -> AbstractContextManager[str]:
        return leases.remote_run(self.lease_run, self.end_run)

    def lease_run(self, key: str, first: bool) -> None:
        self._call(schema.BEGIN_RUN if first else schema.RENEW_RUN, key=key)

    def end_run(self, key: str) -> None:
        self._call(schema.END_RUN, key=key)

    def _call(self, route: schema.Route[Any, T], filter: Filter = NO_FILTER, /, **fields: object) -> T:
        if filter.hides:
            fields["view"] = _view(filter)
        # A query string has no null.
        given = {name: value for name, value in vars(route.request(**fields)).items() if value is not None}
        request: dict[str, Any] = {"params": given}
        if route.method == "POST":
            text = json.dumps(given, ensure_ascii=False, default=msgspec.to_builtins)
            request = {"content": text.encode(errors="replace")}
        timeout = _DOCUMENT_TIMEOUT if route is schema.ADD else _TIMEOUT
        return self._send(route, {"content-type": "application/json"}, timeout, **request)

    def _send(
        self, route: schema.Route[Any, T], headers: dict[str, str], timeout: httpx.Timeout, **request: Any
    ) -> T:
        if self._token:
            headers["authorization"] = f"Bearer {self._token}"
        address = public_url(self._url)
        try:
            client = _client(os.getpid(), self._url)
            response = client.request(
                route.method, self._url + route.path, headers=headers, timeout=timeout, **request
            )
        except httpx.InvalidURL:
            message = "The view's scopes are too many to fit in a URL."
            raise UsageError("request_too_large", message, "Use fewer, or bind them to the token.") from None
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            remedy = _CHECK_TLS if self._url.startswith("https:") else _CHECK
            if route.method == "PUT" and not isinstance(error, httpx.ConnectError):
                remedy = f"The file may have been saved, and sending it again is safe. {remedy}"
            raise Unavailable(
                "unreachable", f"{address} did not answer: {describe_error(error)}.", remedy
            ) from None
        try:
            # A proxy's sign-in page is a success too.
            if (
                response.is_success
                and route.response is bytes
                and response.headers.get("content-type") in _BINARY
            ):
                return cast(T, response.content)
            if response.is_success:
                return msgspec.json.decode(response.content, type=route.response)
            problem = msgspec.json.decode(response.content, type=schema.Refusal).error
        except (msgspec.DecodeError, UnicodeError):
            if response.status_code == 413:
                message = f"A proxy at {address} refused the request as too large."
                raise UsageError("request_too_large", message, "Raise the proxy's size limit.") from None
            moved = response.next_request and f", a redirect to {public_url(str(response.next_request.url))}"
            message = (
                f"{address} did not answer as a dropdex watcher (HTTP {response.status_code}{moved or ''})."
            )
            raise Unavailable("unreachable", message, _CHECK) from None
        raise _error(problem, response.status_code)


@cache
def _client(pid: int, url: str) -> httpx.Client:
    """One for each process, since a forked child must not share its parent's connections."""
    # Loading the certificates takes longer than a search, so plain HTTP goes without.
    secure = url.startswith("https:")
    return httpx.Client(verify=secure, transport=direct_transport(url, verify=secure))


def _view(filter: Filter) -> str:
    """Each condition is an object of its own, because nested views can have the same key."""
    conditions = [{"where": {key: values}} for key, values in filter.view_where]
    return json.dumps([{"exclude": filter.exclude, "since": filter.view_since}, *conditions], default=str)


def _segment(id: str) -> str:
    """An id as one segment of a path. An id that would change the route is rejected."""
    if not isinstance(id, str) or not id.strip(".") or "/" in id or len(id) > 200:
        raise UsageError("no_such_alert", f"There is no alert {id!r}.", "`dropdex alerts` lists them.")
    return quote(id, safe="", errors="replace")


def _error(problem: Problem, status: int) -> DropdexError:
    kind = Unavailable if status >= 500 or status == 408 else UsageError
    remedy = problem.remedy
    if problem.code == "token_required":
        remedy = f"Give it to connect() as token=, or to a command as DROPDEX_TOKEN. {remedy}"
    return kind(problem.code, problem.message, remedy)
