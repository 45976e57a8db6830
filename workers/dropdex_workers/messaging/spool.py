"""The embedded broker: a kombu transport that keeps each queue in a folder.

kombu's own filesystem transport writes a message under its final name, dies of one that it reads
half-written, and polls. This one publishes by rename, discards what it cannot read, and wakes its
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

_BELL = "bell"  # Holds the consumer's port, and is locked for as long as that listens.
_LOOK_SECONDS = 1  # A consumer that no ring can reach, as in another container, looks this often.


class _Bell:
    def __init__(self, path: Path) -> None:
        self.socket = socket.socket(type=socket.SOCK_DGRAM)
        self.socket.bind(("127.0.0.1", 0))
        self.socket.setblocking(False)
        self.path, self._file = path, os.open(path, os.O_RDWR | os.O_CREAT, 0o600)
        fcntl.flock(self._file, fcntl.LOCK_EX)
        with suppress(OSError):  # On a full disk.
            os.pwrite(self._file, b"%-5d" % self.socket.getsockname()[1], 0)

    def hush(self) -> None:
        with suppress(OSError):
            for _ in range(100):
                self.socket.recv(1)

    def close(self) -> None:
        os.close(self._file)
        self.socket.close()


def tidy(spool: Path, in_use: Collection[str]) -> None:
    """Empty every other queue. One that has a consumer keeps its folder, and so its bell."""
    for folder in spool.glob("*/"):
        if folder.name in in_use or not folder.is_dir():
            continue
        if _ring(folder):
            for message in folder.glob("*.json"):
                message.unlink(missing_ok=True)
        else:
            shutil.rmtree(folder, ignore_errors=True)


def _ring(folder: Path) -> bool:
    """Wake the queue's consumer, and say whether there is one."""
    with suppress(OSError), open(folder / _BELL, "rb") as bell:
        try:
            fcntl.flock(bell, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            with (
                suppress(OSError, ValueError, OverflowError),
                socket.socket(type=socket.SOCK_DGRAM) as sender,
            ):
                sender.sendto(b"!", ("127.0.0.1", int(bell.read(5))))
            return True
    return False


class Channel(virtual.Channel):  # type: ignore[misc]
    do_restore = False  # A job that is lost is derived from the ledger again.

    def _folder(self, queue: str) -> Path:
        return Path(self.connection.client.transport_options["folder"], queue)

    def _put(self, queue: str, message: dict[str, Any], **_: Any) -> None:
        folder = self._folder(queue)
        name = f"{time.monotonic_ns():020}-{os.getpid()}-{threading.get_native_id()}"
        draft = folder / f"{name}.draft"
        folder.mkdir(parents=True, exist_ok=True)
        try:
            draft.write_bytes(msgspec.json.encode(message))
            draft.rename(folder / f"{name}.json")
        except OSError:
            draft.unlink(missing_ok=True)
            raise
        _ring(folder)

    def _get(self, queue: str, timeout: float | None = None) -> dict[str, Any]:
        for path in self._messages(queue):
            try:
                data = path.read_bytes()
                path.unlink()
                message = msgspec.json.decode(data, type=dict[str, Any])
                self.Message(message, channel=self)
            except (OSError, ValueError, LookupError, TypeError, AttributeError, msgspec.DecodeError):
                continue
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
        self._bells: dict[str, _Bell] = {}

    def drain_events(self, connection: Any, timeout: float | None = None) -> None:
        deadline = time.monotonic() + (timeout or 1)
        while True:
            bells = list(map(self._bell, self._callbacks))  # Hung before looking, or a ring is lost.
            try:
                self.cycle.get(self._deliver)
            except Empty:
                # select() would refuse a high descriptor, which a watcher with many clients has.
                poll = select.poll()
                for bell in bells:
                    poll.register(bell.socket, select.POLLIN)
                if (left := deadline - time.monotonic()) <= 0:
                    raise TimeoutError from None
                if poll.poll(1_000 * min(left, _LOOK_SECONDS)):
                    for bell in bells:
                        bell.hush()
            else:
                return

    def _bell(self, queue: str) -> _Bell:
        if queue in self._bells and not self._bells[queue].path.exists():
            self._bells.pop(queue).close()
        while queue not in self._bells:
            folder = Path(self.client.transport_options["folder"], queue)
            folder.mkdir(parents=True, exist_ok=True)
            with suppress(FileNotFoundError):  # `tidy` has just taken it for one that nobody reads.
                self._bells[queue] = _Bell(folder / _BELL)
        return self._bells[queue]

    def close_connection(self, connection: Any) -> None:
        super().close_connection(connection)
        while self._bells:
            self._bells.popitem()[1].close()
