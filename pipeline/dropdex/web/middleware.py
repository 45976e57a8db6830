"""Every request is admitted first, is bounded in size and time, and gets an answer."""

import asyncio
import logging

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect, Request
from starlette.responses import Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from dropdex.errors import DropdexError, Unavailable, UsageError
from dropdex.logs import log
from dropdex.web.access import Door
from dropdex.web.page import sign_in
from dropdex.web.replies import refusal, status_of

MAX_BODY_BYTES = 2_000_000
BODY_SECONDS = 10
ANSWER_SECONDS = 60
MAX_DOCUMENT_BYTES, DOCUMENT_SECONDS = 50_000_000, 900


class Guard:
    def __init__(self, app: ASGIApp, door: Door) -> None:
        self._app, self._door = app, door

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        begun = False

        async def answer(message: Message) -> None:
            nonlocal begun
            if message["type"] == "http.response.start":
                begun = True
                _protect(MutableHeaders(scope=message), message["status"])
            await send(message)

        try:
            await self._pass_on(scope, receive, answer)
            return
        except ClientDisconnect:
            return
        except DropdexError as error:
            response = _refusal(scope, error)
        except Exception:
            log(
                "request_failed",
                f"{scope['method']} {scope['path'][:200]} failed.",
                logging.ERROR,
                trace=True,
            )
            message = "The watcher met an error that it did not expect."
            response = refusal(Unavailable("internal_error", message, "Its log has the details."))
        if not begun:
            await response(scope, receive, answer)

    async def _pass_on(self, scope: Scope, receive: Receive, send: Send) -> None:
        headers = Headers(scope=scope)
        self._door.check_source(scope["method"], scope["path"], headers)
        body, most, seconds = b"", MAX_BODY_BYTES, ANSWER_SECONDS
        if scope["path"] != "/healthz":
            caller = scope.setdefault("state", {})["caller"] = self._door.identify(headers)
            if scope["path"] == "/v1/documents":
                caller.writable(None)
                most, seconds = MAX_DOCUMENT_BYTES, DOCUMENT_SECONDS
            body = await _read_body(Request(scope, receive), most, BODY_SECONDS * most / MAX_BODY_BYTES)
        # Every body here is JSON, whatever `curl -d` calls it.
        MutableHeaders(scope=scope)["content-type"] = "application/json"
        waiting: list[Message] = [{"type": "http.request", "body": body}]

        async def replay() -> Message:
            return waiting.pop() if waiting else await receive()

        try:
            async with asyncio.timeout(seconds):
                await self._app(scope, replay, send)
        except TimeoutError:
            raise Unavailable(
                "timed_out",
                f"The watcher had no answer after {seconds} s.",
                "Try again, and see its log. A write may still take effect.",
            ) from None


async def _read_body(request: Request, most: int, seconds: float) -> bytes:
    too_large = UsageError("request_too_large", f"The request is over {most:,} bytes.", "Send less at once.")
    if int(request.headers.get("content-length", 0)) > most:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(seconds):
            async for part in request.stream():
                body += part
                if len(body) > most:
                    raise too_large
    except TimeoutError:
        message = f"The request's body did not arrive within {seconds:g} s."
        raise Unavailable("request_too_slow", message, "Check the network, and try again.") from None
    return bytes(body)


def _refusal(scope: Scope, error: DropdexError) -> Response:
    # A browser cannot send a token with its first request, so it is refused with a page that asks for one.
    if scope["path"] == "/" and status_of(error) == 401:
        return sign_in(error.problem)
    return refusal(error)


def _protect(headers: MutableHeaders, status: int) -> None:
    headers["cache-control"] = "no-store"
    headers["x-content-type-options"] = "nosniff"
    headers["referrer-policy"] = "same-origin"
    headers["x-frame-options"] = "DENY"
    headers.setdefault("content-security-policy", "default-src 'none'")
    if status == 401:
        headers["www-authenticate"] = 'Bearer realm="dropdex"'
