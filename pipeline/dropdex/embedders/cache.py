"""The per-user cache of model files and of what was worked out from them. It may be read-only once filled."""

import fcntl
import hashlib
import json
import os
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import Any, BinaryIO

from dropdex.embedders.pin import digest

# A file written again within one tick of its file system's clock would keep its stat.
SETTLED_NS = 2_000_000_000


def cache_folder() -> Path:
    home = os.environ.get("XDG_CACHE_HOME", "")
    return Path(home if os.path.isabs(home) else os.path.expanduser("~/.cache"), "dropdex")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """Let one process do a costly step while others wait. Writes are atomic, so no lock is safe too."""
    with ExitStack() as stack:
        with suppress(OSError):
            (folder := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(open(folder / name, "ab")), fcntl.LOCK_EX)
        yield


@contextmanager
def writing(path: Path) -> Iterator[BinaryIO]:
    """A file that appears whole or not at all."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in path.parent.glob("*.part"):
        with suppress(OSError):
            if time.time() - abandoned.stat().st_mtime > 3600:
                abandoned.unlink()
    part = path.with_name(f"{os.urandom(8).hex()}.part")
    try:
        with open(part, "wb") as file:
            yield file
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def remembered(key: str, work_out: Callable[[], Any], still: object = None) -> Any:
    """What `work_out` gave last time, as JSON, provided that `still` is as it was then."""
    path = cache_folder() / "notes" / f"{digest(key=key)}.json"
    with suppress(OSError, ValueError, TypeError):
        then, value = json.loads(path.read_bytes())
        if then == still:
            return value
    value = work_out()
    with suppress(OSError), writing(path) as file:
        file.write(json.dumps([still, value]).encode())
    return value


def sha256_of(path: Path) -> str:
    """A file's hash, read again only when its stat has changed."""

    def read() -> str:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    stat = path.stat()
    if time.time_ns() - stat.st_ctime_ns < SETTLED_NS:
        return read()
    return str(remembered(str(path), read, [stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]))


def has_hash(path: Path, sha256: str) -> bool:
    try:
        return sha256_of(path) == sha256
    except OSError:
        return False
