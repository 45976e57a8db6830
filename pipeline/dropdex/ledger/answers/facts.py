"""The files in _facts folders. A fact's fields are stored in its version's details."""

import json
from collections.abc import Sequence
from dataclasses import dataclass

from dropdex.errors import Problem
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.pipeline.files import problem_from
from dropdex.ledger.states import Stage
from dropdex.model.paths.scopes import Scopes

_LIVE_INDEX = "(SELECT id FROM indexes WHERE state = 'live')"
_SHORT_LIVED = (
    "(json_extract(details, '$.expires') IS NOT NULL OR json_extract(details, '$.runs') IS NOT NULL)"
)
_SELECT = "SELECT f.id, f.name, f.path, f.stamp, f.answering IS NOT f.wanted, v.details"


@dataclass(frozen=True, slots=True)
class StoredFact:
    """A fact's file that has a version to answer with."""

    id: int
    name: bytes
    path: str
    stamp: str
    stale: int
    details: str


@dataclass(frozen=True)
class FileStage:
    stamp: str
    stage: Stage
    problem: Problem | None


def live(db: Db, scopes: Scopes) -> list[StoredFact]:
    condition, values = in_scopes("f.path", scopes)
    query = f"""{_SELECT} FROM files f CROSS JOIN versions v ON v.id = f.answering
                WHERE f.index_id = {_LIVE_INDEX} AND f.is_fact AND v.format = 'fact' AND {condition}"""
    return [StoredFact(*row) for row in db.execute(query, values)]


def short_lived(db: Db) -> list[StoredFact]:
    """Those with an expiry or a run. The index versions_short_lived has the same condition."""
    query = f"""{_SELECT} FROM versions v CROSS JOIN files f INDEXED BY files_by_live ON f.live = v.id
                WHERE v.format = 'fact' AND {_SHORT_LIVED} AND f.index_id = {_LIVE_INDEX}"""
    return [StoredFact(*row) for row in db.execute(query)]


def names(db: Db, scopes: Scopes) -> list[bytes]:
    """Every file in a _facts folder, whatever its stage."""
    condition, values = in_scopes("path", scopes)
    query = f"SELECT name FROM files WHERE index_id = {_LIVE_INDEX} AND is_fact AND {condition}"
    return [name for (name,) in db.execute(query, values)]


def copies(db: Db, name: bytes) -> list[bytes]:
    """The other files with the same content."""
    query = f"""SELECT o.name FROM files f CROSS JOIN files o INDEXED BY files_by_wanted ON o.wanted = f.wanted
                WHERE f.index_id = {_LIVE_INDEX} AND f.name = ? AND o.index_id = f.index_id AND o.id != f.id"""
    return [name for (name,) in db.execute(query, (name,))]


def records(db: Db, file_ids: Sequence[int]) -> list[tuple[int, int]]:
    """The files' live chunks, as (record id, file id) in the order of the first."""
    query = (
        "SELECT id, file_id FROM live_chunks WHERE file_id IN (SELECT value FROM json_each(?)) ORDER BY id"
    )
    return db.execute(query, (json.dumps(file_ids),)).fetchall()


def file_stage(db: Db, name: bytes) -> FileStage | None:
    """This works for any file, not only a fact."""
    query = f"SELECT stamp, stage, problem FROM files WHERE index_id = {_LIVE_INDEX} AND name = ?"
    row = db.execute(query, (name,)).fetchone()
    return FileStage(row[0], Stage(row[1]), problem_from(row[2])) if row else None
