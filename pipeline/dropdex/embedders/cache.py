"""The per-user cache of model files, built graphs and metadata. It may be read-only once filled."""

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

# Don't cache the hash of a newer file: a second write within one clock tick would not change its stat.
MIN_FILE_AGE_NS = 2_000_000_000


def cache_folder() -> Path:
    base = os.environ.get("XDG_CACHE_HOME", "")
    return Path(base if os.path.isabs(base) else os.path.expanduser("~/.cache"), "dropdex")


@contextmanager
def locked(name: str) -> Iterator[None]:
    """A lock across processes that avoids duplicate work. It is optional, because writes are atomic."""
    with ExitStack() as stack:
        with suppress(OSError):
            (folder := cache_folder() / "locks").mkdir(parents=True, exist_ok=True)
            fcntl.flock(stack.enter_context(open(folder / name, "ab")), fcntl.LOCK_EX)
        yield


@contextmanager
def atomic_write(path: Path) -> Iterator[BinaryIO]:
    """Write to a temporary file, and rename it to `path` on success."""
    path.parent.mkdir(parents=True, exist_ok=True)
    for abandoned in path.parent.glob("*.part"):
        with suppress(OSError):
            if time.time() - abandoned.stat().st_mtime > 3600:
                abandoned.unlink()
    part = path.with_name(f"{os.urandom(8).hex()}.part")
    try:
        with open(part, "w+b") as file:
            yield file
        part.replace(path)
    finally:
        part.unlink(missing_ok=True)


def cached_json(key: str, compute: Callable[[], Any], stamp: object = None) -> Any:
    """The result of `compute`, cached on disk as JSON. It is computed again when `stamp` changes."""
    path = cache_folder() / "notes" / f"{digest(key=key)}.json"
    with suppress(OSError, ValueError, TypeError):
        stored_stamp, value = json.loads(path.read_bytes())
        if stored_stamp == stamp:
            return value
    value = compute()
    with suppress(OSError), atomic_write(path) as file:
        file.write(json.dumps([stamp, value]).encode())
    return value


def sha256_of(path: Path) -> str:
    """A file's hash, read again only when its stat has changed."""

    def read() -> str:
        with open(path, "rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()

    stat = path.stat()
    if time.time_ns() - stat.st_ctime_ns < MIN_FILE_AGE_NS:
        return read()
    return str(cached_json(str(path), read, [stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns]))


def has_hash(path: Path, sha256: str) -> bool:
    try:
        return sha256_of(path) == sha256
    except OSError:
        return False
