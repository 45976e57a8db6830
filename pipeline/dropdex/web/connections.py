"""Runs uvicorn in a watcher thread, without signal handlers or polling, and closes idle connections."""

import asyncio
import os
import socket

import uvicorn
from starlette.types import ASGIApp
from uvicorn.protocols.http.h11_impl import H11Protocol

IDLE_SECONDS = 30
# The watcher needs file descriptors for its other work too.
MAX_CONNECTIONS = min(500, os.sysconf("SC_OPEN_MAX") // 2)
MAX_HEAD_BYTES = 100_000
READ_BYTES = 65_536


class _Connection(H11Protocol):
    """Adds an idle timeout. uvicorn's own does not run before the first request, and any byte cancels it."""

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        # asyncio reads 256 KB at a time by default, and uvicorn buffers that for every waiting request.
        transport.max_size = READ_BYTES  # type: ignore[attr-defined]
        self._timer = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)
        if len(self.connections) > MAX_CONNECTIONS:
            self._make_room()

    def data_received(self, data: bytes) -> None:
        super().data_received(data)
        # uvicorn has no limit on the requests that a client sends ahead without waiting for responses.
        if len(self.conn.trailing_data[0]) > MAX_HEAD_BYTES:
            self.transport.close()

    def on_response_complete(self) -> None:
        self.cycle.body = bytearray()  # Free the unread body of a refused request.
        self._restart_timer()
        super().on_response_complete()  # type: ignore[no-untyped-call,unused-ignore]

    def connection_lost(self, exc: Exception | None) -> None:
        self._timer.cancel()
        super().connection_lost(exc)

    def _is_idle(self) -> bool:
        """No request is in progress, or the client has stopped reading responses."""
        return not self.cycle or self.cycle.response_complete or self.flow.write_paused

    def _make_room(self) -> None:
        """Close a connection that waits for its client, so that slow clients cannot lock out others."""
        others = [other for other in self.connections if isinstance(other, _Connection) and other is not self]
        idle = [other for other in others if other._is_idle()]
        uploading = [other for other in others if not other._is_idle() and other.cycle.more_body]
        # Take from the larger group, so that a flood of one kind does not close the other kind.
        group = idle if len(idle) >= len(uploading) else uploading
        oldest = min(group, key=lambda other: other._timer.when(), default=self)
        self.connections.discard(oldest)  # uvicorn does this later, but the next connection may come first.
        oldest.transport.abort()

    def _restart_timer(self) -> None:
        self._timer.cancel()
        self._timer = self.loop.call_later(IDLE_SECONDS, self._close_if_idle)

    def _close_if_idle(self) -> None:
        if self._is_idle():
            self.transport.abort()
        else:  # A request in progress has its own timeouts.
            self._restart_timer()


class _Server(uvicorn.Server):
    stop_signal: socket.socket

    async def main_loop(self) -> None:
        """Sleep until the other end of the socket closes. uvicorn's own loop wakes ten times a second."""
        self.stop_signal.setblocking(False)
        await asyncio.get_running_loop().sock_recv(self.stop_signal, 1)


def serve(app: ASGIApp, listener: socket.socket, stop_signal: socket.socket) -> None:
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
    server.stop_signal = stop_signal
    asyncio.run(server.serve([listener]))
