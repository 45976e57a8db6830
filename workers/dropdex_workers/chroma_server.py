"""The embedded Chroma server, for projects that set no chroma_url."""

import fcntl
import hashlib
import os
import shutil
import signal
import socket
import sys
import time
from contextlib import suppress
from functools import cache
from importlib.util import find_spec
from pathlib import Path

from dropdex.store.unix_socket import short_path, socket_path, socket_url
from dropdex_workers.runtime.processes import ChildProcess, die_with_parent


class ChromaServer:
    def __init__(self, state: Path) -> None:
        self.folder, self.log = state / "chroma", state / "chroma.log"
        self.url: str | None = None
        self._state, self._marker = state, self.folder / "server-version"
        self._child: ChildProcess | None = None
        self._socket, self._no_text = socket_path(state), self.folder / "no-text"

    @property
    def pid(self) -> int | None:
        return self._child.pid if self._child else None

    @property
    def is_running(self) -> bool:
        return (child := self._child) is not None and child.exit_code is None

    def is_busy(self) -> bool:
        """Whether it is using the CPU, which a hung server does not."""
        import psutil

        with suppress(psutil.Error):
            return self._child is not None and psutil.Process(self._child.pid).cpu_percent(0.5) > 5
        return False

    def unusable(self) -> str | None:
        """Why the data on disk cannot be used, if it cannot."""
        try:
            made_by = self._marker.read_text(errors="replace")
        except OSError:
            return "its files are gone"
        if self.url and not (self.folder / "chroma.sqlite3").exists():
            return "its files are gone"
        return None if made_by == _version() else "another version of Chroma wrote it"

    def holds_text(self) -> bool:
        """Whether the store is from a release that kept the chunks' text in it."""
        return self._marker.exists() and not self._no_text.exists()

    def stamp(self) -> str:
        """A hash that changes when any data file changes, or an upgrade calls for a new store."""
        found = [
            (str(path), (stat := path.stat()).st_size, stat.st_ctime_ns)
            for path in sorted(self.folder.rglob("*"))
        ]
        return hashlib.sha256(ascii((_version(), self.holds_text(), found)).encode()).hexdigest()[:16]

    def wipe(self) -> None:
        self.stop()
        self._kill_leftover()
        if self.folder.is_dir():
            for path in self.folder.iterdir():  # The folder itself may be a mount.
                shutil.rmtree(path) if path.is_dir() and not path.is_symlink() else path.unlink()
        else:
            self.folder.unlink(missing_ok=True)
            self.folder.mkdir()
        self._no_text.touch()
        self._marker.write_text(_version())

    def start(self) -> None:
        """Start it, without waiting. `check_listening` says when it is ready."""
        self.stop()
        self._kill_leftover()
        self._socket.unlink(missing_ok=True)
        with self.log.open("wb") as output:
            self._child = ChildProcess(__name__, str(self._state), output=output)

    def check_listening(self) -> bool:
        """Set `url` if the server accepts connections now."""
        with suppress(OSError), socket.socket(socket.AF_UNIX) as probe, short_path(self._socket) as path:
            probe.settimeout(1)
            probe.connect(path)
            self.url = socket_url(self._state) if self.is_running else None
        return self.url is not None

    def stop(self) -> None:
        child, self._child, self.url = self._child, None, None
        if child:
            child.stop(timeout=1)
            with suppress(OSError):  # Some tools cannot copy a folder that has a socket in it.
                self._socket.unlink()

    def _kill_leftover(self) -> None:
        """Kill a server that outlived its watcher and still holds the lock. Two would corrupt the store."""
        with suppress(FileNotFoundError), open(self._state / "chroma.lock") as lock:
            for _ in range(250):
                try:
                    fcntl.flock(lock, fcntl.LOCK_SH | fcntl.LOCK_NB)
                    return
                except BlockingIOError:
                    import psutil

                    with suppress(ValueError, psutil.Error):
                        holder = psutil.Process(int(os.pread(lock.fileno(), 20, 0)))
                        # The id may be stale, and now belong to another program.
                        if __name__ in holder.cmdline():
                            holder.kill()
                    time.sleep(0.02)


@cache
def _version() -> str:
    """The installed Chroma's version, from its folder's name: importlib.metadata is slow to import."""
    spec = find_spec("chromadb_rust_bindings")
    site = Path(spec.origin).parent.parent if spec and spec.origin else Path()
    return max((path.stem for path in site.glob("chromadb-*.dist-info")), default="unknown")


def serve(state: Path) -> None:
    die_with_parent()
    lock = os.open(state / "chroma.lock", os.O_RDWR | os.O_CREAT, 0o600)
    fcntl.flock(lock, fcntl.LOCK_EX)
    os.pwrite(lock, f"{os.getpid():<20}".encode(), 0)
    # The bindings import `chromadb` to raise an error, and it would read these variables and a `.env`.
    for name in [name for name in os.environ if name.startswith("CHROMA_")]:
        del os.environ[name]
    os.chdir(state)
    # A handler in Python runs only between two calls of the bindings, so it cuts no write short.
    signal.signal(signal.SIGTERM, lambda *_: os._exit(0))
    from dropdex_workers.chroma_api import Server

    Server(state / "chroma", socket_path(state)).serve_forever(poll_interval=60)


if __name__ == "__main__":
    serve(Path(sys.argv[1]).absolute())
