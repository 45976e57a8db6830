"""The route that receives a file. Its body is passed on piece by piece, and is never held in memory."""

import asyncio
from collections.abc import AsyncIterator
from functools import partial
from typing import Annotated

from anyio import CapacityLimiter, from_thread, to_thread
from fastapi import APIRouter, Query, Request, Response
from starlette.types import Scope

from dropdex.api import schema
from dropdex.errors import Unavailable
from dropdex.web.auth import CurrentCaller
from dropdex.web.endpoints import ERROR_RESPONSES, narrowed, request_model
from dropdex.web.limits import ConcurrencyLimit
from dropdex.web.responses import reply

MAX_CONCURRENT, STALL_SECONDS = 8, 30

_PREFIX = schema.UPLOAD.path.removesuffix("{path}")
_BODY = {
    "required": True,
    "content": {"application/octet-stream": {"schema": {"type": "string", "format": "binary"}}},
}
_Options = request_model(schema.Upload, strict=False)


def is_upload(scope: Scope) -> bool:
    return bool(scope["method"] == schema.UPLOAD.method and scope["path"].startswith(_PREFIX))


def routes() -> APIRouter:
    router = APIRouter(responses=ERROR_RESPONSES)
    # Uploads that wait for indexing have slots of their own, so that they cannot hold up the others.
    limits = {wait: ConcurrencyLimit(MAX_CONCURRENT) for wait in (True, False)}

    @router.put(
        _PREFIX + "{path:path}", response_model=schema.UPLOAD.response, openapi_extra={"requestBody": _BODY}
    )
    async def upload(
        caller: CurrentCaller,
        request: Request,
        path: str,
        options: Annotated[_Options, Query()],  # type: ignore[valid-type]
    ) -> Response:
        """Save the body as a file, and respond once it is indexed or has failed. Needs a token that writes there."""
        asked, length = schema.Upload(**dict(options)), request.headers.get("content-length")
        pieces = iter(partial(from_thread.run, _next_piece, request.stream()), b"")
        size = None if length is None else int(length)
        view = narrowed(caller.view, asked.view)
        save = partial(view.upload_pieces, pieces, size, path, asked.overwrite, asked.wait)
        async with limits[asked.wait].slot():
            # Its own limiter keeps the thread out of the pool that serves the other routes.
            return reply(await to_thread.run_sync(save, limiter=CapacityLimiter(1)))

    return router


async def _next_piece(body: AsyncIterator[bytes]) -> bytes:
    """Empty at the end of the body. Raises `ClientDisconnect` if the body is cut short."""
    try:
        async with asyncio.timeout(STALL_SECONDS):
            return await anext(body, b"")
    except TimeoutError:
        message = f"Nothing arrived for {STALL_SECONDS:g} s, so the file was not saved."
        raise Unavailable("request_too_slow", message, "Check the network, and try again.") from None
