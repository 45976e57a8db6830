"""Limits on how many requests run at once, and on the memory that their bodies use."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import AsyncExitStack, asynccontextmanager

from starlette.requests import Request

from dropdex.errors import Unavailable, UsageError

SMALL_BODY_BYTES = 64_000
MIN_BYTES_PER_SECOND = 200_000
# A request keeps waiting after its client disconnects, so the connection limit does not bound the queue.
MAX_WAITING = 500


class ConcurrencyLimit:
    """Extra requests wait without a thread each. Otherwise they would starve /healthz and the watcher."""

    def __init__(self, slots: int) -> None:
        self._semaphore, self._waiting = asyncio.Semaphore(slots), 0

    @asynccontextmanager
    async def slot(self, timeout: float | None = None) -> AsyncIterator[None]:
        if self._waiting >= MAX_WAITING:
            raise _busy()
        self._waiting += 1
        try:
            async with asyncio.timeout(timeout):
                await self._semaphore.acquire()
        except TimeoutError:
            raise _busy() from None
        finally:
            self._waiting -= 1
        try:
            yield
        finally:
            self._semaphore.release()


@asynccontextmanager
async def read_body(
    request: Request, max_bytes: int, large_bodies: ConcurrencyLimit, wait_seconds: float
) -> AsyncIterator[bytes]:
    """A body that grows past `SMALL_BODY_BYTES` takes a slot, and holds it until the context ends."""
    _check_size(int(request.headers.get("content-length", 0)), max_bytes)
    body, seconds = bytearray(), max_bytes / MIN_BYTES_PER_SECOND
    async with AsyncExitStack() as stack:
        try:
            async with asyncio.timeout(seconds) as deadline:
                async for part in request.stream():
                    _check_size(len(body) + len(part), max_bytes)
                    if len(body) <= SMALL_BODY_BYTES < len(body) + len(part):
                        deadline.reschedule(None)  # Waiting for a slot is not the sender's delay.
                        await stack.enter_async_context(large_bodies.slot(wait_seconds))
                        deadline.reschedule(asyncio.get_running_loop().time() + seconds)
                    body += part
        except TimeoutError:
            message = f"The request's body did not arrive within {seconds:g} s."
            raise Unavailable("request_too_slow", message, "Check the network, and try again.") from None
        complete = bytes(body)
        del body  # Keep only one copy while the request runs.
        yield complete


def _check_size(size: int, max_bytes: int) -> None:
    if size > max_bytes:
        raise UsageError(
            "request_too_large", f"The request is over {max_bytes:,} bytes.", "Send a smaller request."
        )


def _busy() -> Unavailable:
    message = "The watcher has too many requests in progress, and did not run this one."
    return Unavailable("server_busy", message, "Try again, and send fewer requests at once.")
