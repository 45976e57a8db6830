"""uvicorn, fitted to a thread of the watcher: no signals, no ticking, and no connection held for nothing."""

import asyncio
import os
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_SECONDS = 30
# The watcher needs descriptors for its files too.
MAX_CONNECTIONS = min(500, os.sysconf("SC_OPEN_MAX") // 2)
MAX_HEAD_BYTES = 100_000


class _Connection(H11Protocol):
    """uvicorn's own timer does not run before the first request, and any byte stops it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._deadline = self.loop.call_later(IDLE_SECONDS, self._expire)
        if len(self.connections) > MAX_CONNECTIONS:
            transport.abort()

    def on_response_complete(self) -> None:
        self._wait_again()
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    def connection_lost(self, exc: Exception | None) -> None:
        self._deadline.cancel()
        super().connection_lost(exc)

    def _wait_again(self) -> None:
        self._deadline.cancel()
        self._deadline = self.loop.call_later(IDLE_SECONDS, self._expire)

    def _expire(self) -> None:
        if self.cycle and not self.cycle.response_complete:  # The request's own limits apply.
            self._wait_again()
        else:
            self.transport.abort()


class _Server(uvicorn.Server):
    stop_asked: socket.socket

    async def main_loop(self) -> None:
        """Sleep until the other end of the socket closes, where uvicorn would wake ten times a second."""
        self.stop_asked.setblocking(False)
        await asyncio.get_running_loop().sock_recv(self.stop_asked, 1)


def serve(app: ASGIApp, listener: socket.socket, stop_asked: socket.socket) -> None:
    config = uvicorn.Config(
        app,
        http=_Connection,
        ws="none",
        lifespan="off",
        log_config=None,
        log_level="error",
        access_log=False,
        proxy_headers=False,
        timeout_keep_alive=IDLE_SECONDS,
        timeout_graceful_shutdown=1,
        h11_max_incomplete_event_size=MAX_HEAD_BYTES,
    )
    server = _Server(config)
    server.stop_asked = stop_asked
    asyncio.run(server.serve([listener]))
