"""Runs, which limit the lifetime of short-lived facts. Each run is a file in the state folder.

A local process keeps its run active with a file lock, which the kernel releases when the process ends. A
remote process renews a lease, whose expiry is stored as the file's modification time. A run's id is a public
hash of a secret key. Renewing or ending the run requires the key.
"""

import fcntl
import os
import secrets
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dropdex.config.settings import Settings
from dropdex.errors import UsageError
from dropdex.facts.leases import LEASE_SECONDS, id_of
from dropdex.folder import writer


@contextmanager
def local_run(settings: Settings, end: Callable[[str], None]) -> Iterator[str]:
    """Start a run in a local project, and keep it active with a file lock."""
    key, pid = secrets.token_hex(16), os.getpid()
    with writer.write_lock(settings), writer.state_errors(settings):
        descriptor = _create(settings, id_of(key))
        fcntl.flock(descriptor, fcntl.LOCK_EX)
    try:
        yield id_of(key)
    finally:
        os.close(descriptor)
        if os.getpid() == pid:  # A forked child that leaves the block does not end its parent's run.
            end(key)


def lease(settings: Settings, key: str, first: bool) -> None:
    with writer.write_lock(settings), writer.state_errors(settings):
        run, now = id_of(key), time.time()
        if first:
            os.close(_create(settings, run))
        elif not is_active(settings, run, now):
            raise ended_error(run)
        os.utime(_folder(settings) / run, (now, now + LEASE_SECONDS))


def end(settings: Settings, run: str) -> None:
    with writer.state_errors(settings):
        (_folder(settings) / run).unlink(missing_ok=True)


def is_active(settings: Settings, run: str, now: float) -> bool:
    with writer.state_errors(settings):
        try:
            with open(_folder(settings) / run, "rb") as file:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
                return os.fstat(file.fileno()).st_mtime > now
        except FileNotFoundError:
            return False
        except BlockingIOError:
            return True


def abandoned(settings: Settings, now: float) -> list[str]:
    """List the runs that have ended but still have a file."""
    try:
        return [run for run in os.listdir(_folder(settings)) if not is_active(settings, run, now)]
    except FileNotFoundError:
        return []


def ended_error(run: str) -> UsageError:
    return UsageError(
        "run_ended", f"The run {run} has ended, or never started.", "Use it inside `with kb.run()`."
    )


def _create(settings: Settings, run: str) -> int:
    _folder(settings).mkdir(mode=0o700, exist_ok=True)
    descriptor = os.open(_folder(settings) / run, os.O_RDWR | os.O_CREAT, 0o600)
    os.utime(descriptor, (0, 0))
    return descriptor


def _folder(settings: Settings) -> Path:
    return settings.state / "runs"
