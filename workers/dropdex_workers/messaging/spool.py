"""The embedded broker: a kombu transport that keeps each queue in a folder.

kombu's own filesystem transport writes a message under its final name, crashes when it reads a
half-written one, and polls. This one publishes by rename, discards what it cannot read, and wakes its
consumer with a datagram on loopback. (A named pipe would hang any tool that reads the state folder.)
Each queue has one consumer.
"""

import fcntl
import os
import select
import shutil
import socket
import threading
import time
from collections.abc import Collection
from contextlib import suppress
from pathlib import Path
from queue import Empty
from typing import Any

import msgspec
from kombu.transport import virtual

from dropdex.config.logs import log_recurring
from dropdex.text.redaction import describe_error

_PORT_FILE = "bell"  # Holds the consumer's port, and is locked while the consumer listens.
_POLL_SECONDS = 1  # For a consumer that no datagram can reach, as in another container.
# What decoding raises for bytes that are not one of kombu's messages.
MALFORMED = (ValueError, LookupError, TypeError, AttributeError, msgspec.DecodeError)


def log_undecodable(what: str, error: Exception) -> None:
    log_recurring(
        "undecodable_message",
        f"Ignored {what} on the broker that cannot be decoded: {describe_error(error)}. Lost jobs are sent again. "
        "Check that every host runs the same release, and that no other program writes to dropdex's queues.",
        key=what,
    )


def make_queue(folder: Path) -> None:
    """This fails if the state folder is gone. Making it would bring a moved project back at its old path."""
    folder.parent.mkdir(exist_ok=True)
    folder.mkdir(exist_ok=True)


class _WakeupSocket:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.path, self._file = path, os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        with suppress(OSError):  # On a full disk.
            os.pwrite(self._file, b"%-5d" % self.socket.getsockname()[1], 0)

    def drain(self) -> None:
        with suppress(OSError):
            for _ in range(100):
                self.socket.recv(1)

    def close(self) -> None:
        os.close(self._file)
        self.socket.close()


def purge_stale_queues(spool: Path, in_use: Collection[str]) -> None:
    """Empty the queues that are not in use. One that has a consumer keeps its folder and port file."""
    for folder in spool.glob("*/"):
        if folder.name in in_use or not folder.is_dir():
            continue
        if _wake_consumer(folder):
            for message in folder.glob("*.json"):
                message.unlink(missing_ok=True)
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _wake_consumer(folder: Path) -> bool:
    """Wake the queue's consumer, and return whether there is one."""
    with suppress(OSError), open(folder / _PORT_FILE, "rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            with (
                suppress(OSError, ValueError, OverflowError),
                socket.socket(type=socket.SOCK_DGRAM) as sender,
            ):
                sender.sendto(b"!", ("127.0.0.1", int(file.read(5))))
            return True
    return False


class Channel(virtual.Channel):  # type: ignore[misc]
    do_restore = False  # The scheduler sends a lost job again.

    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        folder = self._folder(queue)
        name = f"{time.monotonic_ns():020}-{os.getpid()}-{threading.get_native_id()}"
        temporary = folder / f"{name}.tmp"
        make_queue(folder)
        try:
            temporary.write_bytes(msgspec.json.encode(message))
            temporary.rename(folder / f"{name}.json")
        except OSError:
            temporary.unlink(missing_ok=True)
            raise
        _wake_consumer(folder)

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in self._messages(queue):
            try:
                data = path.read_bytes()
                path.unlink()
                message = msgspec.json.decode(data, type=dict[str, Any])
                self.Message(message, channel=self)
            except FileNotFoundError:  # It has just been purged.
                continue
            except (OSError, *MALFORMED) as error:
                log_undecodable("a message", error)
            else:
                return message
        raise Empty

    def _messages(self, queue: str) -> list[Path]:
        folder = self._folder(queue)
        try:
            return [folder / name for name in sorted(os.listdir(folder)) if name.endswith(".json")]
        except FileNotFoundError:
            return []

    def _size(self, queue: str) -> int:
        return len(self._messages(queue))


class Transport(virtual.Transport):  # type: ignore[misc]
    Channel = Channel
    driver_type = driver_name = "spool"
    connection_errors = (*virtual.Transport.connection_errors, OSError)

    def __init__(self, client: Any, **options: Any) -> None:
        super().__init__(client, **options)
        self._wakeups: dict[str, _WakeupSocket] = {}

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (timeout or 1)
        while True:
            wakeups = list(map(self._wakeup, self._callbacks))  # Opened first, or a wake-up could be missed.
            try:
                self.cycle.get(self._deliver)
            except Empty:
                # select() would refuse a high descriptor, which a watcher with many clients has.
                poll = select.poll()
                for wakeup in wakeups:
                    poll.register(wakeup.socket, select.POLLIN)
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError from None
                if poll.poll(1_000 * min(left, _POLL_SECONDS)):
                    for wakeup in wakeups:
                        wakeup.drain()
            else:
                return

    def _wakeup(self, queue: str) -> _WakeupSocket:
        if queue in self._wakeups and not self._wakeups[queue].path.exists():
            self._wakeups.pop(queue).close()
        while queue not in self._wakeups:
            folder = Path(self.client.transport_options["folder"], queue)
            make_queue(folder)
            with suppress(FileNotFoundError):  # The folder has just been purged as unused.
                self._wakeups[queue] = _WakeupSocket(folder / _PORT_FILE)
        return self._wakeups[queue]

    def close_connection(self, connection: Any) -> None:
        super().close_connection(connection)
        while self._wakeups:
            self._wakeups.popitem()[1].close()
