"""The files that an earlier release skipped. One that can be read now stays skipped until the owner allows it.

A file is known by its path and by its bytes, so neither an edit nor a move releases it. The ledger can be lost, so
the watcher keeps a copy of the table in a file.
"""

from contextlib import suppress
from pathlib import Path

import msgspec

from dropdex.errors import Problem
from dropdex.folder.writer import write_private
from dropdex.ledger.database import Db, in_scopes
from dropdex.model.paths.scopes import Scopes

_FILE_NAME = "skipped.json"
WAITING = Problem(
    "newly_readable",
    "was skipped by an earlier release of dropdex, and this one can read it.",
    "If agents may see it, run `dropdex allow` with its path. Otherwise add it to `ignore`.",
)


def note_all(db: Db) -> None:
    """Note every file that is skipped now. Call this before other readers run."""
    db.execute(
        """REPLACE INTO skipped_before SELECT path, digest FROM files f JOIN versions v ON v.id = wanted
           WHERE stage = 'skipped' AND f.size > 0"""
    )


def still_skipped(db: Db, path: str, digest: str) -> None:
    """Today's readers skip these bytes too, so the upgrade has changed nothing for the file."""
    db.execute("DELETE FROM skipped_before WHERE path = ? AND digest = ?", (path, digest))


def holds(db: Db, path: str, digest: str) -> bool:
    """Whether the file must wait. If so, its present path and bytes are noted."""
    query = "SELECT 1 FROM skipped_before WHERE path = ? OR digest = ?"
    if found := db.execute(query, (path, digest)).fetchone():
        db.execute("REPLACE INTO skipped_before VALUES (?, ?)", (path, digest))
    return found is not None


def waiting(db: Db, scopes: Scopes) -> list[tuple[int, str]]:
    """The id and path of each file that waits."""
    condition, values = in_scopes("path", scopes)
    query = f"""SELECT id, path FROM files INDEXED BY files_by_stage
                WHERE stage = 'skipped' AND json_extract(problem, '$.code') = ? AND {condition}"""
    return db.execute(query, (WAITING.code, *values)).fetchall()


def allow(db: Db, path: str) -> None:
    """Copies of the file still wait, by their own paths."""
    delete = "DELETE FROM skipped_before WHERE path = ? RETURNING digest"
    db.executemany(
        "UPDATE skipped_before SET digest = NULL WHERE digest = ?", db.execute(delete, (path,)).fetchall()
    )


def save(db: Db, state: Path) -> None:
    if (digests := dict(db.execute("SELECT path, digest FROM skipped_before"))) != _saved(state):
        write_private(state / _FILE_NAME, msgspec.json.encode(digests))


def restore(db: Db, state: Path) -> None:
    """Fill the table of a new ledger."""
    db.executemany("REPLACE INTO skipped_before VALUES (?, ?)", _saved(state).items())


def _saved(state: Path) -> dict[str, str | None]:
    with suppress(FileNotFoundError, msgspec.DecodeError):
        return msgspec.json.decode((state / _FILE_NAME).read_bytes(), type=dict[str, str | None])
    return {}
