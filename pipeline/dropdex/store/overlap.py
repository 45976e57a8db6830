"""Runs several requests at once, so that their round trips overlap."""

import threading
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Future, wait
from typing import TypeVar

A = TypeVar("A")
T = TypeVar("T")


def overlap(
    call: Callable[[A], T], arguments: Iterable[A], limit: Callable[[], int]
) -> Generator[tuple[A, Future[T]], None, None]:
    """Yield each argument with its finished call, in order, with at most `limit()` calls running.

    An argument is taken only when there is room for its call. If the caller stops early, the running calls are
    waited for, so that none overtakes a later request.
    """
    running: deque[tuple[A, Future[T]]] = deque()

    def run(argument: A, future: Future[T]) -> None:
        try:
            future.set_result(call(argument))
        except Exception as error:
            future.set_exception(error)

    def finish(leave: Callable[[], int]) -> Iterator[tuple[A, Future[T]]]:
        while len(running) > leave():
            wait([running[0][1]])
            yield running.popleft()

    try:
        for argument in arguments:
            running.append((argument, Future()))
            # An executor would join its threads at exit, so a hung server would delay the shutdown.
            threading.Thread(target=run, args=running[-1], name="chroma request", daemon=True).start()
            yield from finish(lambda: limit() - 1)
        yield from finish(lambda: 0)
    except (Exception, GeneratorExit):
        wait([future for _, future in running])
        raise
