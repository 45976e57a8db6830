"""Keeps the typed copy of each queried version's tables as a file in the state folder."""

import os
import sqlite3
import tempfile
import time
from contextlib import closing, suppress
from functools import cache
from pathlib import Path

import msgspec

from dropdex.ledger import Db
from dropdex.ledger.headings import text_digest
from dropdex.library.tables.loading import Loaded, load

_FOLDER = "tables"
_REVISION = 9  # Raise it whenever the same cells would be typed differently.
_MAX_BYTES = 2 << 30
_ABANDONED_SECONDS = 3_600


def open_copy(db: Db, state: Path, version_id: int) -> tuple[Path, list[Loaded]]:
    folder = state / _FOLDER if os.access(state, os.W_OK) else Path(_private_folder().name)
    path = folder / _name(db, version_id)
    with (
        suppress(sqlite3.Error, msgspec.DecodeError),
        closing(sqlite3.connect(f"{path.as_uri()}?mode=ro", uri=True)) as copy,
    ):
        return path, msgspec.json.decode(
            copy.execute("SELECT * FROM _described").fetchone()[0], type=list[Loaded]
        )
    folder.mkdir(exist_ok=True)
    prune(db, state)
    with tempfile.NamedTemporaryFile(dir=folder, suffix=".part") as partial:
        with closing(sqlite3.connect(partial.name)) as copy, copy:
            copy.execute("PRAGMA journal_mode = OFF")
            loaded = load(db, version_id, copy)
            copy.execute("CREATE TABLE _described AS SELECT ? AS json", (msgspec.json.encode(loaded),))
        os.replace(partial.name, path)
        Path(partial.name).touch()  # The context manager deletes it.
    return path, loaded


def prune(db: Db, state: Path) -> None:
    """Delete the copies of versions that the ledger no longer has, and the oldest ones beyond the size limit."""
    room = _MAX_BYTES
    with suppress(FileNotFoundError):  # Another process is pruning too.
        for path in sorted(state.glob(f"{_FOLDER}/*"), key=os.path.getmtime, reverse=True):
            status, number = path.stat(), path.name.partition("-")[0]
            room -= status.st_size
            if path.suffix == ".part":
                is_needed = time.time() - status.st_mtime < _ABANDONED_SECONDS
            else:
                is_needed = room > 0 and number.isdecimal() and path.name == _name(db, int(number))
            if not is_needed:
                path.unlink()


def _name(db: Db, version_id: int) -> str:
    """A restored ledger gives ids out again, so the name also has the content and how it was read."""
    row = db.execute("SELECT digest, recipe FROM versions WHERE id = ?", (version_id,)).fetchone()
    return f"{version_id}-{text_digest(f'{row} {_REVISION}').hex()}.sqlite"


@cache
def _private_folder() -> tempfile.TemporaryDirectory[str]:
    return tempfile.TemporaryDirectory(prefix="dropdex-")
