"""A project behind a watcher's URL. It answers, and fails, as a local one does."""

import ipaddress
import json
import os
from contextlib import AbstractContextManager
from dataclasses import replace
from functools import cache
from typing import Any, TypeVar
from urllib.parse import quote, urlsplit

import httpx
import msgspec

from dropdex.errors import DropdexError, Problem, Unavailable, UsageError
from dropdex.facts import runs
from dropdex.facts.asking import Draft, Question
from dropdex.facts.fact import Fact, RecallResult, Remembered
from dropdex.redaction import describe, public_url
from dropdex.reports import Alert, FileReport, Readiness, SearchResult, Status
from dropdex.scopes import Scopes

T = TypeVar("T")

# Longer than the server's own limits, whose messages say more.
_TIMEOUT, _DOCUMENT_TIMEOUT = httpx.Timeout(70, connect=5), httpx.Timeout(910, connect=5)
_PAGE = 10_000
_CHECK = "Check that `dropdex up` runs there, and that the URL is the one that it printed."
_CHECK_TLS = "Check the URL, and the TLS proxy there. For a private CA, name its file in SSL_CERT_FILE."


class Remote:
    """Holds only strings, so it can be copied, pickled and carried through a fork."""

    def __init__(self, url: str, token: str | None = None) -> None:
        try:
            parts = urlsplit(url.strip())
            sound = parts.scheme in ("http", "https") and parts.hostname and parts.port != 0
            httpx.URL(url.strip())
        except (ValueError, httpx.InvalidURL):
            sound = False
        if not sound or parts.query or "@" in parts.netloc:
            message = "The watcher's URL must look like http://host:port, with no password or query."
            raise UsageError("bad_url", message, "Give the URL that `dropdex up` printed, and a token apart.")
        self._url = f"{parts.scheme}://{parts.netloc}{parts.path.rstrip('/')}"
        self._token = None if token is None else token.strip()
        # An empty token is most often an unset variable, and must not pass for a view of everything.
        if self._token is not None and not (
            self._token and self._token.isascii() and self._token.isprintable()
        ):
            message = "The token is empty, or has a character that no token has."
            raise UsageError("bad_token", message, "Give it as `dropdex token create` printed it.")

    def __repr__(self) -> str:
        return f"Remote({self._url!r})"

    def search(self, query: str, scopes: Scopes, limit: int, budget: int | None) -> SearchResult:
        return self._post("/search", SearchResult, query=query, scopes=scopes, limit=limit, budget=budget)

    def status(self, scopes: Scopes, detail: str | None) -> Status:
        first = page = self._get("/status", Status, scope=scopes, path=detail, limit=_PAGE)
        files = list(first.files)
        while page.next:
            page = self._get("/status", Status, scope=scopes, path=detail, limit=_PAGE, cursor=page.next)
            files += page.files
        # The watcher knows only the address that it bound, which a proxy or a published port hides.
        return replace(first, files=files, next=None, address=first.address and self._url)

    def readiness(self, scopes: Scopes) -> Readiness:
        return self._get("/readiness", Readiness, scope=scopes)

    def alerts(self, scopes: Scopes, resolved: bool) -> list[Alert]:
        return self._get("/alerts", _Alerts, scope=scopes, resolved=resolved).alerts

    def acknowledge(self, alert_id: str, scopes: Scopes) -> Alert:
        return self._post(f"/alerts/{_segment(alert_id)}/acknowledge", Alert, scopes=scopes)

    def retry(self, scopes: Scopes) -> list[str]:
        return self._post("/retry", _Retried, scopes=scopes).paths

    def remember(self, draft: Draft, agent: bool) -> Remembered:
        return self._post("/remember", Remembered, **vars(draft), agent=agent)

    def recall(self, question: Question) -> RecallResult:
        fields = {("scope" if name == "scopes" else name): value for name, value in vars(question).items()}
        return self._post("/recall", RecallResult, **fields)

    def forget(self, id: str, scopes: Scopes, agent: bool) -> None:
        self._post("/forget", dict, id=id, scopes=scopes, agent=agent)

    def facts(self, scopes: Scopes, proposed: bool) -> list[Fact]:
        return self._get("/facts", _Facts, scope=scopes, proposed=proposed).facts

    def approve(self, id: str, scopes: Scopes) -> Remembered:
        return self._post("/facts/approve", Remembered, id=id, scopes=scopes)

    def reject(self, id: str, scopes: Scopes) -> None:
        self._post("/facts/reject", dict, id=id, scopes=scopes)

    def purge(self, scope: str) -> int:
        return self._post("/facts/purge", _Purged, scope=scope).purged

    def add(self, text: str, scope: str, name: str | None, overwrite: bool) -> FileReport:
        return self._post("/documents", FileReport, text=text, scope=scope, name=name, overwrite=overwrite)

    def run(self) -> AbstractContextManager[str]:
        return runs.leased(
            lambda key, first: self._post("/runs/begin" if first else "/runs/renew", _Run, key=key),
            lambda key: self._post("/runs/end", _Run, key=key),
        )

    def _get(self, route: str, shape: type[T], **parameters: Any) -> T:
        given = {name: value for name, value in parameters.items() if value is not None}
        return self._call("GET", route, shape, params=given)

    def _post(self, route: str, shape: type[T], **body: object) -> T:
        # Leaving out what is unset lets a newer client talk to an older watcher.
        given = {name: value for name, value in body.items() if value is not None}
        text = json.dumps(given, ensure_ascii=False, default=msgspec.to_builtins)
        return self._call("POST", route, shape, content=text.encode(errors="replace"))

    def _call(self, method: str, route: str, shape: type[T], **request: Any) -> T:
        headers = {"content-type": "application/json"}
        if self._token:
            headers["authorization"] = f"Bearer {self._token}"
        place, timeout = public_url(self._url), _DOCUMENT_TIMEOUT if route == "/documents" else _TIMEOUT
        try:
            pool = _pool(os.getpid(), self._url)
            response = pool.request(
                method, f"{self._url}/v1{route}", headers=headers, timeout=timeout, **request
            )
        except httpx.InvalidURL:
            message = "The view's scopes are too many to fit in a URL."
            raise UsageError("request_too_large", message, "Use fewer, or bind them to the token.") from None
        except (httpx.HTTPError, OSError, UnicodeError) as error:
            remedy = _CHECK_TLS if self._url.startswith("https:") else _CHECK
            raise Unavailable("unreachable", f"{place} did not answer: {describe(error)}.", remedy) from None
        try:
            if response.is_success:
                return msgspec.json.decode(response.content, type=shape)
            problem = msgspec.json.decode(response.content, type=_Refusal).error
        except (msgspec.DecodeError, UnicodeError):
            moved = response.next_request and f", a redirect to {public_url(str(response.next_request.url))}"
            message = (
                f"{place} did not answer as a dropdex watcher (HTTP {response.status_code}{moved or ''})."
            )
            raise Unavailable("unreachable", message, _CHECK) from None
        raise _error(problem, response.status_code)


class _Alerts(msgspec.Struct):
    alerts: list[Alert]


class _Retried(msgspec.Struct):
    paths: list[str]


class _Facts(msgspec.Struct):
    facts: list[Fact]


class _Run(msgspec.Struct):
    id: str


class _Purged(msgspec.Struct):
    purged: int


class _Refusal(msgspec.Struct):
    error: Problem


@cache
def _pool(pid: int, url: str) -> httpx.Client:
    """One for each process, since a forked child must not share its parent's connections."""
    host = urlsplit(url).hostname or ""
    try:
        local = ipaddress.ip_address(host).is_loopback
    except ValueError:
        local = host == "localhost"
    # Loading the certificates takes longer than a search, so plain HTTP goes without.
    secure = url.startswith("https:")
    # With a transport given, httpx uses no HTTP_PROXY, which could not reach our loopback.
    transport = httpx.HTTPTransport(verify=secure) if local else None
    return httpx.Client(verify=secure, transport=transport)


def _segment(id: str) -> str:
    """An id as one segment of a path. What could be taken for more, or for less, names nothing."""
    if not isinstance(id, str) or not id.strip(".") or "/" in id or len(id) > 200:
        raise UsageError("no_such_alert", f"There is no alert {id!r}.", "`dropdex alerts` lists them.")
    return quote(id, safe="", errors="replace")


def _error(problem: Problem, status: int) -> DropdexError:
    kind = Unavailable if status >= 500 or status == 408 else UsageError
    remedy = problem.remedy
    if problem.code == "token_required":
        remedy = f"Give it to connect() as token=, or to a command as DROPDEX_TOKEN. {remedy}"
    return kind(problem.code, problem.message, remedy)
