"""Runs, to which short-lived facts belong. Each is a file in the state folder, and lasts while it is held.

A process on this machine holds one by a lock, which the kernel frees however the process ends. A remote one
holds it by a lease, the file's modification time, which it renews. A run's id is public; only who has the
key that it was made from can renew or end it.
"""

import fcntl
import hashlib
import os
import secrets
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from dropdex.errors import DropdexError, Unavailable, UsageError
from dropdex.facts import writing
from dropdex.settings import Settings

LEASE_SECONDS = 60


def id_of(key: str) -> str:
    return hashlib.sha256(key.encode(errors="replace")).hexdigest()[:16]


@contextmanager
def held(settings: Settings, end: Callable[[str], None]) -> Iterator[str]:
    """A run of this process."""
    key, process = secrets.token_hex(16), os.getpid()
    with writing.turn(settings), writing.in_state(settings):
        descriptor = _create(settings, id_of(key))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield id_of(key)
    finally:
        os.close(descriptor)
        if os.getpid() == process:  # A forked child that leaves the block does not end its parent's run.
            end(key)


@contextmanager
def leased(lease: Callable[[str, bool], object], end: Callable[[str], object]) -> Iterator[str]:
    """A run of this process in a project elsewhere, kept alive by `lease(key, first)`."""
    key, process, over = secrets.token_hex(16), os.getpid(), threading.Event()

    def renew() -> None:
        while not over.wait(LEASE_SECONDS / 6):
            with suppress(DropdexError):  # If the lease runs out, the next use of the run says so.
                lease(key, False)

    lease(key, True)
    threading.Thread(target=renew, name="dropdex-run", daemon=True).start()
    try:
        yield id_of(key)
    finally:
        over.set()
        if os.getpid() == process:
            with suppress(Unavailable):  # The lease then ends it.
                end(key)


def lease(settings: Settings, key: str, first: bool) -> None:
    with writing.turn(settings), writing.in_state(settings):
        run, now = id_of(key), time.time()
        if first:
            os.close(_create(settings, run))
        elif not lasts(settings, run, now):
            raise ended(run)
        os.utime(_folder(settings) / run, (now, now + LEASE_SECONDS))


def end(settings: Settings, run: str) -> None:
    with writing.in_state(settings):
        (_folder(settings) / run).unlink(missing_ok=True)


def lasts(settings: Settings, run: str, now: float) -> bool:
    with writing.in_state(settings):
        try:
            with open(_folder(settings) / run, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return os.fstat(file.fileno()).st_mtime > now
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True


def abandoned(settings: Settings, now: float) -> list[str]:
    """The runs whose files outlived them."""
    try:
        return [run for run in os.listdir(_folder(settings)) if not lasts(settings, run, now)]
    except FileNotFoundError:
        return []


def ended(run: str) -> UsageError:
    return UsageError(
        "run_ended", f"The run {run} has ended, or never began.", "Use it inside `with kb.run() as run`."
    )


def _create(settings: Settings, run: str) -> int:
    _folder(settings).mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(_folder(settings) / run, os.O_RDWR | os.O_CREAT, 0o600)
    os.utime(descriptor, (0, 0))
    return descriptor


def _folder(settings: Settings) -> Path:
    return settings.state / "runs"
