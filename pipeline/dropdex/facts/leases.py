"""A run in a remote project. It needs no file lock, so a client on Windows can import it."""

import hashlib
import os
import secrets
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress

from dropdex.errors import DropdexError, Unavailable

LEASE_SECONDS = 60


def id_of(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


@contextmanager
def remote_run(lease: Callable[[str, bool], object], end: Callable[[str], object]) -> Iterator[str]:
    """Start a run in a remote project, and keep it active by calling `lease(key, first)`."""
    key, pid, stopped = secrets.token_hex(16), os.getpid(), threading.Event()

    def renew() -> None:
        while not stopped.wait(LEASE_SECONDS / 6):
            with suppress(DropdexError):  # If the lease expires, the next use of the run raises an error.
                lease(key, False)

    lease(key, True)
    threading.Thread(target=renew, name="dropdex-run", daemon=True).start()
    try:
        yield id_of(key)
    finally:
        stopped.set()
        if os.getpid() == pid:
            with suppress(Unavailable):  # The run then ends when its lease expires.
                end(key)
