"""Calls an embedding service in batches, with retries, back-off and a deadline."""

import math
import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import astuple, dataclass
from typing import Any, TypeVar

from dropdex.embedders.embedder import Encode, unit_rows
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.provider_errors import ProviderError, provider_error
from dropdex.model.backoff import backoff

T = TypeVar("T")
Send = Callable[[list[str], Kind], Any]  # One request, without retries of its own.


@dataclass(frozen=True)
class BatchLimits:
    """The limits of one request. Sizes are in UTF-8 bytes, an upper bound on the number of tokens."""

    texts: int
    text_bytes: int
    batch_bytes: int = 250_000


@dataclass(frozen=True)
class RetryPolicy:
    attempt_seconds: float
    total_seconds: float
    retries: int


DOCUMENT_POLICY = RetryPolicy(attempt_seconds=40, total_seconds=60, retries=4)
# Queries fail sooner, because search can fall back to keywords.
QUERY_POLICY = RetryPolicy(attempt_seconds=4, total_seconds=4, retries=1)


def retrying_encoder(
    pin: Pin, send: Send, limits: BatchLimits, policy: RetryPolicy, secrets: Sequence[str]
) -> Encode:
    def request(batch: list[str], kind: Kind, call_policy: RetryPolicy, deadline: float) -> Any:
        failures = 0
        while True:
            timeout = min(call_policy.attempt_seconds, deadline - time.monotonic())
            try:
                return call_with_timeout(timeout, send, batch, kind)
            except Exception as error:  # Every client has exceptions of its own.
                failure = provider_error(error, secrets)
            failures += 1
            delay = retry_delay(failure, failures, call_policy, deadline - time.monotonic(), random.random())
            if delay is None:
                # Raise outside `except`, so that the traceback omits the client's error. It may contain the
                # key.
                raise failure.as_error(pin)
            time.sleep(delay)

    def encode(texts: list[str], kind: Kind) -> Any:
        import numpy as np

        call_policy = policy
        if kind == "query":
            call_policy = RetryPolicy(*map(min, astuple(policy), astuple(QUERY_POLICY)))
        deadline = time.monotonic() + call_policy.total_seconds
        prefix, max_pieces = pin.prefix(kind), 1 if kind == "query" else None
        split = [prefixed_pieces(text, prefix, limits.text_bytes, max_pieces) for text in texts]
        flat = [piece for parts in split for piece in parts]
        rows = [
            row
            for batch in batches(flat, limits)
            for row in unit_rows(request(batch, kind, call_policy, deadline), len(batch), pin)
        ]
        # The vector of a split text is the mean of its pieces, weighted by length.
        weighted = unit_rows(rows, len(flat), pin) * np.array([[len(piece)] for piece in flat])
        return np.add.reduceat(weighted, np.cumsum([0, *map(len, split[:-1])]))

    return encode


def retry_delay(
    failure: ProviderError, failures: int, call_policy: RetryPolicy, seconds_left: float, jitter: float
) -> float | None:
    """Seconds to wait before the next attempt, or None to give up. `jitter` is from 0 to 1."""
    if not failure.transient or failures > call_policy.retries:
        return None
    delay = max(failure.retry_after, backoff(failures, first=0.4, limit=math.inf) * (0.5 + jitter / 2))
    return delay if delay + 0.5 < seconds_left else None


def prefixed_pieces(text: str, prefix: str, size: int, max_pieces: int | None = None) -> list[str]:
    """Split a text that starts with the prefix. The model sees each piece alone, so each gets the prefix."""
    room = size - len(prefix.encode(errors="replace"))
    if len(text.encode()) <= size or room < size // 2:  # A huge prefix would multiply the pieces.
        return pieces(text, size, max_pieces)
    return [text[: len(prefix)] + piece for piece in pieces(text[len(prefix) :], room, max_pieces)]


def pieces(text: str, size: int, max_pieces: int | None = None) -> list[str]:
    """Split the text into pieces of at most `size` bytes. No piece is empty, because services reject that."""
    data, start = text.encode(), 0
    found: list[str] = []
    while start < len(data) and len(found) != max_pieces:
        found.append(data[start : start + size].decode(errors="ignore"))
        start += len(found[-1].encode())
    return found or [" "]


def batches(texts: list[str], limits: BatchLimits) -> Iterator[list[str]]:
    batch: list[str] = []
    size = 0
    for text in texts:
        length = len(text.encode())
        if batch and (len(batch) == limits.texts or size + length > limits.batch_bytes):
            yield batch
            batch, size = [], 0
        batch.append(text)
        size += length
    yield batch


def call_with_timeout(seconds: float, call: Callable[..., T], *arguments: object) -> T:
    """Limit a call's total time. A client's own timeout is per read, so a slow response never triggers it."""
    if seconds <= 0:
        raise TimeoutError
    outcome: Future[T] = Future()

    def run() -> None:
        try:
            outcome.set_result(call(*arguments))
        except BaseException as error:
            outcome.set_exception(error if isinstance(error, Exception) else RuntimeError(repr(error)))

    threading.Thread(target=run, name="dropdex-embed", daemon=True).start()
    return outcome.result(seconds)
