"""Authenticates each request, limits its size and duration, and turns errors into responses."""

import asyncio
import logging
import re

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dropdex.api import schema
from dropdex.config.logs import log
from dropdex.errors import DropdexError, Unavailable
from dropdex.model.results.marks import requested_address
from dropdex.web import file_bytes, uploads
from dropdex.web.auth import Authenticator
from dropdex.web.limits import ConcurrencyLimit, read_body
from dropdex.web.page import sign_in
from dropdex.web.responses import error_response, status_of

MAX_BODY_BYTES, MAX_LARGE_BODIES, RESPONSE_SECONDS = 2_000_000, 16, 60
MAX_DOCUMENT_BYTES, MAX_LARGE_DOCUMENTS, DOCUMENT_SECONDS = 50_000_000, 4, 900
UPLOAD_SECONDS = 3_600


class RequestMiddleware:
    def __init__(self, app: ASGIApp, authenticator: Authenticator) -> None:
        self._app, self._authenticator = app, authenticator
        self._large_bodies = ConcurrencyLimit(MAX_LARGE_BODIES)
        self._large_documents = ConcurrencyLimit(MAX_LARGE_DOCUMENTS)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started = False

        async def send_with_headers(message: Message) -> None:
            nonlocal started
            if message["type"] == "http.response.start":
                started = True
                _add_security_headers(MutableHeaders(scope=message), message["status"])
            await send(message)

        try:
            await self._handle(scope, receive, send_with_headers)
            return
        except ClientDisconnect:
            return
        except DropdexError as error:
            response = _error_page_or_json(scope, error)
        except Exception:
            log(
                "request_failed",
                f"{scope['method']} {scope['path'][:200]} failed.",
                logging.ERROR,
                trace=True,
            )
            message = "The watcher had an unexpected error."
            response = error_response(Unavailable("internal_error", message, "Its log has the details."))
        if not started:
            await response(scope, receive, send_with_headers)

    async def _handle(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        self._authenticator.check_source(scope["method"], scope["path"], headers)
        if scope["path"] == "/healthz":  # It needs no token, so its body is never read.
            await self._run(scope, b"", send, RESPONSE_SECONDS)
            return
        caller = scope.setdefault("state", {})["caller"] = self._authenticator.identify(headers)
        requested_address.set(_address(headers))
        # An upload's route reads the body, after it has checked the path. Both may take long.
        if uploads.is_upload(scope) or file_bytes.is_download(scope):
            await self._respond(scope, receive, send, UPLOAD_SECONDS)
            return
        max_bytes, large_bodies, seconds = MAX_BODY_BYTES, self._large_bodies, RESPONSE_SECONDS
        if (scope["method"], scope["path"]) == (schema.ADD.method, schema.ADD.path):
            caller.view.access.write_scopes()  # Refuse a read-only token before reading a large body.
            max_bytes, large_bodies, seconds = MAX_DOCUMENT_BYTES, self._large_documents, DOCUMENT_SECONDS
        async with read_body(Request(scope, receive), max_bytes, large_bodies, seconds) as body:
            await self._run(scope, body, send, seconds)

    async def _run(self, scope: Scope, body: bytes, send: Send, seconds: float) -> None:
        # Every body is JSON, but `curl -d` labels it as a form.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        messages = asyncio.Queue[Message]()
        messages.put_nowait({"type": "http.request", "body": body})
        await self._respond(scope, messages.get, send, seconds)

    async def _respond(self, scope: Scope, receive: Receive, send: Send, seconds: float) -> None:
        try:
            async with asyncio.timeout(seconds):
                await self._app(scope, receive, send)
        except TimeoutError:
            raise Unavailable(
                "timed_out",
                f"The watcher did not finish the request within {seconds} s.",
                "Try again, and see its log. A write may still take effect.",
            ) from None


def _address(headers: Headers) -> str | None:
    """It goes only into the answer to this request, so its sender can mislead nobody else."""
    host = headers.get("x-forwarded-host") or headers.get("host", "")
    scheme = "https" if headers.get("x-forwarded-proto") == "https" else "http"
    return f"{scheme}://{host}" if re.fullmatch(r"[\w.:\[\]-]+", host, re.ASCII) else None


def _error_page_or_json(scope: Scope, error: DropdexError) -> Response:
    # A browser cannot send a token with its first request, so it is refused with a page that asks for one.
    if scope["path"] == "/" and status_of(error) == 401:
        return sign_in(error.problem)
    return error_response(error)


def _add_security_headers(headers: MutableHeaders, status: int) -> None:
    headers["cache-control"] = "no-store"
    headers["x-content-type-options"] = "nosniff"
    headers["referrer-policy"] = "same-origin"
    headers["x-frame-options"] = "DENY"
    headers.setdefault("content-security-policy", "default-src 'none'")
    if status == 401:
        headers["www-authenticate"] = 'Bearer realm="dropdex"'
