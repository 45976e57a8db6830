"""Keeps the typed copy of each queried version's tables as a file in the state folder."""

import fcntl
import os
import sqlite3
import tempfile
import time
import zlib
from collections.abc import Iterable
from contextlib import closing, suppress
from functools import cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

import msgspec

from dropdex.errors import Unavailable
from dropdex.ledger import Db
from dropdex.ledger.answers import cells
from dropdex.ledger.pipeline.heading_vectors import text_digest
from dropdex.library.tables.loading import Loaded, load

_FOLDER = "tables"
_REVISION = 18  # Raise it whenever the same cells would be typed differently.
_MAX_BYTES = 2 << 30
_ABANDONED_SECONDS = 3_600
_CHECKSUM_BYTES = 4  # They follow SQLite's last page.


class Copy(NamedTuple):
    path: Path
    tables: list[Loaded]


def open_copies(db: Db, state: Path, version_ids: Iterable[int]) -> dict[int, Copy]:
    """One that is missing or damaged is made first."""
    folder = state / _FOLDER if os.access(state, os.W_OK) else Path(_private_folder().name)
    paths = {version_id: folder / _name(db, version_id) for version_id in version_ids}
    found = {key: _described(path) if cells.has_tables(db, key) else [] for key, path in paths.items()}
    if None in found.values():
        prune(db, state, kept={*paths.values()})
    return {
        key: Copy(paths[key], _make(db, key, paths[key]) if tables is None else tables)
        for key, tables in found.items()
    }


def uri(path: Path) -> str:
    return f"{path.as_uri()}?mode=ro&immutable=1"


def _described(path: Path) -> list[Loaded] | None:
    with suppress(OSError, sqlite3.Error, msgspec.DecodeError), path.open("rb") as file:
        if _checksum(file, path.stat().st_size - _CHECKSUM_BYTES) == file.read():
            with closing(sqlite3.connect(uri(path), uri=True)) as copy:
                return msgspec.json.decode(
                    copy.execute("SELECT * FROM described").fetchone()[0], type=list[Loaded]
                )
    return None


def _make(db: Db, version_id: int, path: Path) -> list[Loaded]:
    """A second query waits for the first one's copy."""
    try:
        path.parent.mkdir(exist_ok=True)
        with path.with_suffix(".lock").open("w") as lock:
            fcntl.flock(lock, fcntl.LOCK_EX)
            tables = _described(path) or _write(db, version_id, path)
            path.with_suffix(".lock").unlink(missing_ok=True)
            return tables
    except (OSError, sqlite3.OperationalError) as error:
        message = f"A copy of the tables could not be written ({getattr(error, 'strerror', error)})."
        raise Unavailable("cannot_write", message, "Make room in the state folder, and try again.") from error


def _write(db: Db, version_id: int, path: Path) -> list[Loaded]:
    with tempfile.NamedTemporaryFile(dir=path.parent, suffix=".part") as partial:
        with closing(sqlite3.connect(partial.name)) as copy, copy:
            copy.executescript("PRAGMA journal_mode = OFF; PRAGMA synchronous = OFF")
            loaded = load(db, version_id, copy)
            copy.execute("CREATE TABLE described AS SELECT ? AS json", (msgspec.json.encode(loaded),))
        with open(partial.name, "r+b") as file:
            file.write(_checksum(file, os.path.getsize(partial.name)))
        os.replace(partial.name, path)
        Path(partial.name).touch()  # The context manager deletes it.
    return loaded


def _checksum(file: BinaryIO, size: int) -> bytes:
    value = 0
    while size > 0 and (block := file.read(min(size, 1 << 20))):
        value, size = zlib.crc32(block, value), size - len(block)
    return value.to_bytes(_CHECKSUM_BYTES)


def prune(db: Db, state: Path, kept: Iterable[Path] = ()) -> None:
    """Delete the copies of versions that the ledger no longer has, and the oldest ones beyond the size limit."""
    room = _MAX_BYTES
    with suppress(FileNotFoundError):  # Another process is pruning too.
        for path in sorted(state.glob(f"{_FOLDER}/*"), key=os.path.getmtime, reverse=True):
            status, number = path.stat(), path.name.partition("-")[0]
            room -= status.st_size
            if path.suffix in (".part", ".lock"):
                is_needed = time.time() - status.st_mtime < _ABANDONED_SECONDS
            else:
                is_needed = room > 0 and number.isdecimal() and path.name == _name(db, int(number))
            if not is_needed and path not in kept:
                path.unlink()


def _name(db: Db, version_id: int) -> str:
    """A restored ledger gives ids out again, so the name also has the content and how it was read."""
    row = db.execute("SELECT digest, recipe FROM versions WHERE id = ?", (version_id,)).fetchone()
    return f"{version_id}-{text_digest(f'{row} {_REVISION}').hex()}.sqlite"


@cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="dropdex-")
