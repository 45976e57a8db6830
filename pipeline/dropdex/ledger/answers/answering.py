"""Each file with the version that it answers with, and what tells whether the folder still has those bytes."""

import json
from collections.abc import Iterable
from typing import NamedTuple

from dropdex.folder.changes import KnownFile
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.pipeline import versions
from dropdex.model.paths.scopes import Scopes


class AnsweringFile(NamedTuple):
    id: int
    name: bytes
    path: str
    stamp: str  # Of the file, when the watcher last hashed it.
    origin: str
    is_replaced: int  # That hash is not the version's.
    is_held: int  # It vanished in a mass deletion that is not confirmed yet.
    version_id: int | None  # None if only the file's name can be in an answer.
    digest: str | None
    size: int | None
    recipe: str | None
    format: str | None
    had_problems: int

    @property
    def known(self) -> KnownFile:
        return KnownFile(self.path, self.stamp, self.origin, 0, self.version_id, None, None, False, None)


_SELECT = f"""SELECT f.id, f.name, f.path, f.stamp, f.origin, {versions.REPLACED},
        EXISTS (SELECT 1 FROM alerts a CROSS JOIN alert_files held ON held.alert_id = a.id AND held.path = f.path
                WHERE a.kind = 'mass_delete' AND a.resolved_at IS NULL),
        v.id, v.digest, v.hashed_bytes, v.recipe, v.format, {versions.HAD_PROBLEMS}
    FROM files f INDEXED BY files_by_path LEFT JOIN versions v ON v.id = f.answering
    WHERE f.index_id = (SELECT id FROM indexes WHERE state = 'live')"""


def at(db: Db, paths: Iterable[str]) -> list[AnsweringFile]:
    query = f"{_SELECT} AND f.path IN (SELECT value FROM json_each(?))"
    return list(map(AnsweringFile._make, db.execute(query, (json.dumps([*paths]),))))


def of_card(db: Db, path: str, file_id: int) -> AnsweringFile:
    """Two names on disk may give one path."""
    return next(file for file in at(db, [path]) if file.id == file_id)


def within(db: Db, scopes: Scopes) -> list[AnsweringFile]:
    condition, values = in_scopes("f.path", scopes)
    return list(map(AnsweringFile._make, db.execute(f"{_SELECT} AND {condition}", values)))


def paths(db: Db) -> list[str]:
    query = "SELECT path FROM files WHERE index_id = (SELECT id FROM indexes WHERE state = 'live')"
    return [path for (path,) in db.execute(query)]


def parts(db: Db, version_id: int) -> list[str]:
    """The members and attachments that the version has text of."""
    query = "SELECT DISTINCT part FROM chunks WHERE version_id = ? AND part IS NOT NULL"
    return [part for (part,) in db.execute(query, (version_id,))]


def names(db: Db, file_ids: Iterable[int]) -> list[bytes]:
    query = "SELECT name FROM files WHERE id IN (SELECT value FROM json_each(?))"
    return [name for (name,) in db.execute(query, (json.dumps([*file_ids]),))]
