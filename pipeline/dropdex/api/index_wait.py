"""Waits until a file that was just written answers: beside the watcher, or through a `sync` of its own."""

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

from dropdex import state
from dropdex.alerts.wording import blocking_fault
from dropdex.errors import Problem, Unavailable, UsageError
from dropdex.folder import Entry, path_of
from dropdex.ledger import Ledger, facts, indexes, notes, requests
from dropdex.redaction import describe
from dropdex.settings import Settings

_FAULT_SECONDS = 3  # An open alert may be about to end: a request makes the watcher try again at once.
_STALLED_SECONDS = 45
_LINGER_SECONDS = 5  # For the child's other work, once ours is done. The next sync takes up what is left.
_STALLED = Problem("watcher_stalled", "The watcher has not got to it.", "See `dropdex status`.")

# Threads that write together share one child.
_syncing: defaultdict[tuple[int, Path], threading.Lock] = defaultdict(threading.Lock)


class _Wait:
    def __init__(self, settings: Settings, ledger: Ledger, name: bytes) -> None:
        self._settings, self._ledger, self._name = settings, ledger, name
        self._asked = False

    def over(self) -> bool:
        """Whether the file answers as it now is, or has since been removed. Raises if it cannot be read."""
        try:
            entry = Entry.of(os.stat(os.path.join(os.fsencode(self._settings.knowledge), self._name)))
        except OSError:
            return self._settings.knowledge.is_dir()
        with self._ledger.snapshot() as db:
            found = facts.standing(db, self._name)
        if found is None or found.stamp != entry.stamp:
            return False
        if found.problem:
            problem = found.problem.about(path_of(self._name))
            raise UsageError(problem.code, f"Saved, but not indexed: {problem.message}", problem.remedy)
        return found.stage == "indexed"

    def ask(self) -> None:
        """Tell the watcher, once, that the file is complete, which spares it the wait to see it settle."""
        if not self._asked and state.holder(self._settings.state):
            with self._ledger.transaction() as db:
                if indexes.live(db):
                    requests.post(db, requests.Look((os.fsdecode(self._name),)), time.time())
                    self._asked = True

    def beside_watcher(self, patience: float) -> Problem | None:
        """Until it is over, or the watcher leaves, or there is a reason to give up."""
        began = time.time()
        while not self.over() and state.holder(self._settings.state):
            with self._ledger.snapshot() as db:
                fault, pulse = blocking_fault(db), notes.PULSE.get(db)
            now = time.time()
            if fault and now - began > _FAULT_SECONDS:
                return fault
            if now - began > patience or now - max(began, pulse.at if pulse else 0) > _STALLED_SECONDS:
                return _STALLED
            self.ask()
            time.sleep(min(0.2, 0.01 + (now - began) / 50))
        return None


@contextmanager
def awaited(settings: Settings, ledger: Ledger, name: bytes, *, long: bool = False) -> Iterator[None]:
    """The watcher works during the block, at whose end the file answers or `Unavailable` says why not.

    A `long` file gets whatever time it needs.
    """
    wait, problem = _Wait(settings, ledger, name), None
    if not wait.over():
        wait.ask()
    yield
    for _ in range(2):  # The file may have been written again while the first sync ran.
        if problem := problem or wait.beside_watcher(math.inf if long else _STALLED_SECONDS):
            break
        with _syncing[os.getpid(), settings.state]:
            if wait.over():
                return
            problem = _sync(settings, wait.over)
    if not wait.over():
        cause = problem or Problem("pending", "`dropdex sync` left it out.", "See `dropdex status`.")
        raise Unavailable(
            "not_indexed",
            f"{path_of(name)} is saved, but cannot be found yet. {cause.message}",
            f"{cause.remedy} There is no need to save it again.",
        )


class _Report(msgspec.Struct):
    problem: Problem | None = None
    error: Problem | None = None


def _sync(settings: Settings, over: Callable[[], bool]) -> Problem | None:
    # A child, since the library holds no daemon. It gets no stream of ours: under MCP they are the protocol.
    command = [sys.executable, "-P", "-m", "dropdex", "-C", str(settings.root), "sync", "--json"]
    env = {key: value for key, value in os.environ.items() if key not in ("DROPDEX_URL", "DROPDEX_TOKEN")}
    remedy = "Run `dropdex sync` to see why."
    quiet = subprocess.DEVNULL
    try:
        child = subprocess.Popen(command, env=env, stdin=quiet, stdout=subprocess.PIPE, stderr=quiet)
    except OSError as error:
        return Problem("sync_failed", f"`dropdex sync` did not start: {describe(error)}.", remedy)
    with child:
        try:
            report = msgspec.json.decode(_output(child, over), type=_Report)
        except msgspec.DecodeError:
            return Problem("sync_failed", f"`dropdex sync` ended with status {child.returncode}.", remedy)
        finally:
            child.terminate()
    return report.problem or report.error


def _output(child: "subprocess.Popen[bytes]", over: Callable[[], bool]) -> bytes:
    deadline = math.inf
    while time.monotonic() < deadline:
        with suppress(subprocess.TimeoutExpired):
            return child.communicate(timeout=0.5)[0]
        with suppress(Unavailable):  # The child mends a damaged ledger.
            deadline = min(deadline, time.monotonic() + _LINGER_SECONDS) if over() else math.inf
    return b"{}"
