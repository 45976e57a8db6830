"""Waits until a newly written file is indexed, by the running watcher or else by a `sync` child process."""

import math
import os
import subprocess
import sys
import threading
import time
from collections import defaultdict
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import msgspec

from dropdex.alerts.views import blocking_fault
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.errors import Problem, Unavailable, UsageError
from dropdex.folder.scan import Entry, path_of
from dropdex.ledger import Ledger, keyvalue
from dropdex.ledger.answers import facts
from dropdex.ledger.pipeline import indexes, requests
from dropdex.text.redaction import describe_error

_FAULT_SECONDS = 3  # An open alert may be about to end: a request makes the watcher try again at once.
_STALLED_SECONDS = 45
_GRACE_SECONDS = 5  # For the child's other work, once ours is done. The next sync takes up what is left.
_STALLED = Problem("watcher_stalled", "The watcher has not processed it yet.", "See `dropdex status`.")
_STOPPED = Problem(
    "watcher_stopped", "The watcher has stopped.", "It is indexed when the watcher starts again."
)

_stopping: set[Path] = set()  # The state folders whose watcher, in this process, is about to end.
# Threads that write together share one child.
_sync_locks: defaultdict[tuple[int, Path], threading.Lock] = defaultdict(threading.Lock)


class _Wait:
    def __init__(self, settings: Settings, ledger: Ledger, name: bytes) -> None:
        self._settings, self._ledger, self._name = settings, ledger, name
        self._notified = False

    def done(self) -> bool:
        """Whether the file's current version is indexed, or has since been removed. Raises if it cannot be read."""
        try:
            entry = Entry.of(os.stat(os.path.join(os.fsencode(self._settings.knowledge), self._name)))
        except OSError:
            return self._settings.knowledge.is_dir()
        with self._ledger.snapshot() as db:
            found = facts.file_stage(db, self._name)
        if found is None or found.stamp != entry.stamp:
            return False
        if found.problem:
            problem = found.problem.about(path_of(self._name))
            raise UsageError(problem.code, f"Saved, but not indexed: {problem.message}", problem.remedy)
        return found.stage == "indexed"

    def notify_watcher(self) -> None:
        self._notified = self._notified or notify_watcher(self._settings, self._ledger, self._name)

    def wait_for_watcher(self, timeout: float) -> Problem | None:
        """Wait until the file is indexed or the watcher exits. Returns the problem if it gives up."""
        began = heard_at = time.monotonic()
        last_heartbeat = None
        while not self.done() and state_dir.lock_owner(self._settings.state):
            if self._settings.state in _stopping:
                return _STOPPED
            with self._ledger.snapshot() as db:
                fault, heartbeat = blocking_fault(db), keyvalue.WATCHER_STATUS.get(db)
            now = time.monotonic()
            if heartbeat != last_heartbeat:  # Its own time is not used, because the clock may be set.
                last_heartbeat, heard_at = heartbeat, now
            if fault and now - began > _FAULT_SECONDS:
                return fault
            if now - began > timeout or now - heard_at > _STALLED_SECONDS:
                return _STALLED
            self.notify_watcher()
            time.sleep(min(0.2, 0.01 + (now - began) / 50))
        return None


def notify_watcher(settings: Settings, ledger: Ledger, *names: bytes) -> bool:
    """Tell the watcher, if there is one, that the files are complete, so that it skips the settle delay."""
    if state_dir.lock_owner(settings.state):
        with ledger.transaction() as db:
            if indexes.live(db):
                requests.post(db, requests.Scan(tuple(map(os.fsdecode, names))), time.time())
                return True
    return False


@contextmanager
def interrupted(state: Path) -> Iterator[None]:
    """End every wait, so that a server that stops can still tell its callers that their files are saved."""
    _stopping.add(state)
    try:
        yield
    finally:
        _stopping.discard(state)


@contextmanager
def wait_until_indexed(
    settings: Settings, ledger: Ledger, name: bytes, *, timeout: float = _STALLED_SECONDS
) -> Iterator[None]:
    """The watcher works during the block, and on exit the file is indexed or `Unavailable` is raised."""
    wait, problem = _Wait(settings, ledger, name), None
    if not wait.done():
        wait.notify_watcher()
    yield
    for _ in range(2):  # The file may have been written again while the first sync ran.
        if problem := problem or wait.wait_for_watcher(timeout):
            break
        with _sync_locks[os.getpid(), settings.state]:
            if wait.done():
                return
            problem = _sync(settings, wait.done)
    if not wait.done():
        cause = problem or Problem("pending", "`dropdex sync` left it out.", "See `dropdex status`.")
        raise Unavailable(
            "not_indexed",
            f"{path_of(name)} is saved, but cannot be found yet. {cause.message}",
            f"{cause.remedy} There is no need to save it again.",
        )


class _Report(msgspec.Struct):
    problem: Problem | None = None
    error: Problem | None = None


def _sync(settings: Settings, done: Callable[[], bool]) -> Problem | None:
    # The library has no daemon code, so run a child. It must not inherit stdin or stdout, which MCP uses.
    command = [sys.executable, "-P", "-m", "dropdex", "-C", str(settings.root), "sync", "--json"]
    env = {key: value for key, value in os.environ.items() if key not in ("DROPDEX_URL", "DROPDEX_TOKEN")}
    remedy = "Run `dropdex sync` to see why."
    quiet = subprocess.DEVNULL
    try:
        child = subprocess.Popen(command, env=env, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet)
    except OSError as error:
        return Problem("sync_failed", f"`dropdex sync` did not start: {describe_error(error)}.", remedy)
    with child:
        try:
            report = msgspec.json.decode(_output(child, done), type=_Report)
        except msgspec.DecodeError:
            return Problem("sync_failed", f"`dropdex sync` ended with status {child.returncode}.", remedy)
        finally:
            child.terminate()
    return report.problem or report.error


def _output(child: "subprocess.Popen[bytes]", done: Callable[[], bool]) -> bytes:
    deadline = math.inf
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.5)[0]
        with suppress(Unavailable):  # The child repairs a damaged ledger.
            deadline = min(deadline, time.monotonic() + _GRACE_SECONDS) if done() else math.inf
    return b"{}"
