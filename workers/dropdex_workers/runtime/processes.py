"""Child processes: none outlives its parent, and one that dies is started again."""

import ctypes
import os
import signal
import subprocess
import sys
import tempfile
import threading
import time
from collections.abc import Mapping
from contextlib import suppress
from pathlib import Path
from typing import IO

_PARENT = "DROPDEX_PARENT_PID"
_PR_SET_PDEATHSIG = 1
# Each worker child uses one thread. These libraries' idle thread pools would only cost memory.
ONE_THREAD = {
    "OMP_NUM_THREADS": "1",
    "OPENBLAS_NUM_THREADS": "1",
    "VECLIB_MAXIMUM_THREADS": "1",
    "TOKENIZERS_PARALLELISM": "false",
}
# Otherwise macOS aborts a forked process when it first uses an Objective-C class. It is read only at exec.
_ALLOW_FORK = {"OBJC_DISABLE_INITIALIZE_FORK_SAFETY": "YES"}


def die_with_parent(parent: int | None = None) -> None:
    """Have this process killed when its parent ends, even by kill -9, and even while native code runs."""
    parent = parent or int(os.environ.get(_PARENT, os.getppid()))
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(_PR_SET_PDEATHSIG, signal.SIGKILL)
    else:
        _watch_from_shell(parent, os.getpid())
    if os.getppid() != parent:  # It had already ended.
        os._exit(1)


def _watch_from_shell(parent: int, child: int) -> None:
    """Outside Linux there is no PR_SET_PDEATHSIG, so a shell loop polls the parent."""
    script = 'while kill -0 "$1" && kill -0 "$2"; do sleep 1; done; kill -0 "$1" || kill -9 "$2"'
    null = subprocess.DEVNULL
    subprocess.Popen(
        ["/bin/sh", "-c", script, "guard", str(parent), str(child)], stdin=null, stdout=null, stderr=null
    )


def stop_on_signals() -> threading.Event:
    """An event that Ctrl-C, SIGTERM and a closed terminal set."""
    stopping = threading.Event()
    for number in (signal.SIGINT, signal.SIGTERM, signal.SIGHUP):
        if number != signal.SIGHUP or signal.getsignal(number) != signal.SIG_IGN:  # Respect nohup.
            # Set from a thread, because the handler may interrupt the event's own wait() while it holds the lock.
            signal.signal(number, lambda *_: threading.Thread(target=stopping.set).start())
    return stopping


class ChildProcess:
    """`python -m module`, in a session of its own. On Linux it ends with the thread that started it."""

    def __init__(
        self,
        module: str,
        *arguments: str,
        env: Mapping[str, str] = ONE_THREAD,
        output: IO[bytes] | None = None,
    ) -> None:
        # -P keeps a user's own modules, in the project folder, from shadowing ours.
        self._command = [sys.executable, "-P", "-m", module, *arguments]
        self._env, self._output = env, output
        self._quick_deaths = 0
        self.restarts = 0
        self._start()

    def _start(self) -> None:
        self._process = subprocess.Popen(
            self._command,
            env={**os.environ, **_ALLOW_FORK, **self._env, _PARENT: str(os.getpid())},
            stdin=subprocess.DEVNULL,
            stdout=self._output or 2,  # Standard output is only for reports.
            stderr=self._output,
            start_new_session=True,
        )
        self._started_at, self._died_at = time.monotonic(), 0.0

    @property
    def pid(self) -> int:
        return self._process.pid

    @property
    def exit_code(self) -> int | None:
        return self._process.poll()

    def lower_priority(self) -> None:
        with suppress(OSError):
            os.setpriority(os.PRIO_PROCESS, self.pid, max(10, os.getpriority(os.PRIO_PROCESS, 0)))

    def keep_alive(self) -> None:
        """Start it again if it has died: at once, or after a pause if it keeps dying as it starts."""
        if self.exit_code is None:
            return
        now = time.monotonic()
        if not self._died_at:
            self._kill_session()
            self._died_at = now
            # A process that exited with an error would soon do so again, however slowly it starts.
            quick = now - self._started_at < (30 if self.exit_code > 0 else 2)
            self._quick_deaths = self._quick_deaths + 1 if quick else 0
        if now - self._died_at >= min(5, max(0, self._quick_deaths - 2)):
            with suppress(OSError):  # Out of memory or of processes, for now.
                self._start()
                self.restarts += 1

    def stop(self, timeout: float = 5) -> None:
        self._process.terminate()
        with suppress(subprocess.TimeoutExpired):
            self._process.wait(timeout)
        if not self._died_at:
            self._kill_session()
            self._died_at = time.monotonic()
        self._process.wait()

    def _kill_session(self) -> None:
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self._process.pid, signal.SIGKILL)


def joined_markers() -> list[Path]:
    """Touched by each worker of this user with each heartbeat, for `worker --check`.

    The systemd unit has a private /tmp, which the check cannot see, so it provides the second folder.
    """
    return [
        Path(folder, f"dropdex-worker-{os.getuid()}") for folder in (tempfile.gettempdir(), "/run/dropdex")
    ]
