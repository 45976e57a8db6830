"""MCP at /mcp. It keeps no session, so each request is checked against its token like any other."""

import asyncio
from functools import lru_cache
from importlib.util import find_spec
from typing import TYPE_CHECKING

from starlette.routing import Route
from starlette.types import Receive, Scope, Send

from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.errors import Unavailable
from dropdex.web.limits import ConcurrencyLimit

if TYPE_CHECKING:
    from mcp.server.fastmcp import FastMCP

_MAX_CONCURRENT = 8


def route() -> Route:
    return Route("/mcp", _Endpoint(), methods=["POST"], include_in_schema=False)


class _Endpoint:
    def __init__(self) -> None:
        self._limit = ConcurrencyLimit(_MAX_CONCURRENT)
        self._server = lru_cache(maxsize=32)(_server)

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async with self._limit.slot():
            server = await asyncio.to_thread(self._server, scope["state"]["caller"].view)
            from mcp.server.streamable_http_manager import StreamableHTTPSessionManager

            manager = StreamableHTTPSessionManager(server._mcp_server, json_response=True, stateless=True)
            async with manager.run():
                await manager.handle_request(scope, receive, send)


def _server(view: KnowledgeBase) -> "FastMCP":
    """A client may propose facts only with a token that names where it writes."""
    if find_spec("mcp") is None:
        remedy = 'Run `pip install ".[mcp]"` in the dropdex checkout, and restart the watcher.'
        raise Unavailable("missing_extra", "The watcher lacks the MCP SDK.", remedy)
    from dropdex.mcp import build_server

    return build_server(view, view.access.writes[0] if view.access.writes else None)
