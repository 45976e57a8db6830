"""How a service is called: in batches within its limits, backing off, and never past a deadline."""

import random
import threading
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import Future
from dataclasses import dataclass
from typing import Any, TypeVar

from dropdex.embedders.embedder import Encode, unit_rows
from dropdex.embedders.pin import Kind, Pin
from dropdex.embedders.replies import Refusal, refusal_of

T = TypeVar("T")
Send = Callable[[list[str], Kind], Any]  # One request, without retries of its own.


@dataclass(frozen=True)
class Limits:
    """In UTF-8 bytes, which no tokenizer turns into more tokens."""

    texts: int
    text_bytes: int
    batch_bytes: int = 250_000


@dataclass(frozen=True)
class Patience:
    attempt_seconds: float
    total_seconds: float
    retries: int


FOR_DOCUMENTS = Patience(attempt_seconds=40, total_seconds=60, retries=4)
FOR_QUERY = Patience(attempt_seconds=4, total_seconds=4, retries=1)  # Search has keywords to fall back on.


def caller(pin: Pin, send: Send, limits: Limits, patience: Patience, secrets: Sequence[str]) -> Encode:
    def request(batch: list[str], kind: Kind, terms: Patience, deadline: float) -> Any:
        failures = 0
        while True:
            try:
                return within(min(terms.attempt_seconds, deadline - time.monotonic()), send, batch, kind)
            except Exception as error:  # Every client has exceptions of its own.
                refusal = refusal_of(error, secrets)
            failures += 1
            pause = pause_after(refusal, failures, terms, deadline - time.monotonic(), random.random())
            if pause is None:
                # Raised out here, so that no traceback leads to the client's error, which may hold a key.
                raise refusal.as_error(pin)
            time.sleep(pause)

    def encode(texts: list[str], kind: Kind) -> Any:
        import numpy as np

        terms = patience
        if kind == "query":
            seconds = min(FOR_QUERY.attempt_seconds, patience.attempt_seconds)
            terms = Patience(seconds, FOR_QUERY.total_seconds, min(FOR_QUERY.retries, patience.retries))
        deadline = time.monotonic() + terms.total_seconds
        cut = [pieces(text, limits.text_bytes, 1 if kind == "query" else None) for text in texts]
        flat = [piece for parts in cut for piece in parts]
        rows = [
            row
            for batch in batches(flat, limits)
            for row in unit_rows(request(batch, kind, terms, deadline), len(batch), pin)
        ]
        # A text that had to be cut gets the mean of its pieces, weighted by their lengths.
        weighted = unit_rows(rows, len(flat), pin) * np.array([[len(piece)] for piece in flat])
        return np.add.reduceat(weighted, np.cumsum([0, *map(len, cut[:-1])]))

    return encode


def pause_after(refusal: Refusal, failures: int, terms: Patience, left: float, chance: float) -> float | None:
    """Seconds to wait before the next try, or None to give up."""
    if not refusal.passing or failures > terms.retries:
        return None
    pause = max(refusal.retry_after, 0.2 * 2.0**failures * (0.5 + chance / 2))
    return pause if pause + 0.5 < left else None


def pieces(text: str, size: int, most: int | None = None) -> list[str]:
    """The text in pieces of at most `size` bytes. Never an empty one, which services refuse."""
    data, start = text.encode(), 0
    found: list[str] = []
    while start < len(data) and len(found) != most:
        found.append(data[start : start + size].decode(errors="ignore"))
        start += len(found[-1].encode())
    return found or [" "]


def batches(texts: list[str], limits: Limits) -> Iterator[list[str]]:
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


def within(seconds: float, call: Callable[..., T], *arguments: object) -> T:
    """A client's timeout is for each read, so it would wait for ever on a reply that trickles."""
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
