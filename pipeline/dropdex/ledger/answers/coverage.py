"""What the ledger holds in some scopes, for the warnings of a search."""

import json
from collections.abc import Iterator, Sequence

from dropdex.errors import Problem
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.pipeline.files import problem_from
from dropdex.model.paths.scopes import Scopes

_FILE = "SELECT 1 FROM files f INDEXED BY files_by_path WHERE f.index_id = ?1"


def scopes_without(db: Db, index_id: int, scopes: Sequence[str], *, skipped: bool, facts: bool) -> list[str]:
    """The scopes that hold no file. The flags say whether skipped files and facts count as files."""
    file = _FILE + " AND f.stage != 'skipped'" * (not skipped) + " AND NOT f.is_fact" * (not facts)
    query = f"""SELECT s.value FROM json_each(?2) s WHERE NOT EXISTS ({file} AND f.path = s.value)
                AND NOT EXISTS ({file} AND f.path >= s.value || '/' AND f.path < s.value || '0')"""
    return [scope for (scope,) in db.execute(query, (index_id, json.dumps(scopes)))]


def names_in(db: Db, index_id: int, prefix: str, start: str) -> Iterator[str]:
    """The files and folders directly under `prefix`, which is empty or ends in a slash, from `start` on."""
    query = "SELECT min(path) FROM files WHERE index_id = ? AND path >= ?"
    while path := db.execute(query, (index_id, prefix + start)).fetchone()[0]:
        if not path.startswith(prefix):
            return
        name, slash, _ = path.removeprefix(prefix).partition("/")
        yield name
        start = name + ("0" if slash else "\x01")  # "0" follows "/", so this skips the folder's content.


def folder_named(db: Db, index_id: int, name: str) -> str | None:
    """The path of a folder that has this name, at any depth."""
    query = (
        "SELECT path FROM files WHERE index_id = ? AND instr(path, ?) AND NOT is_fact ORDER BY path LIMIT 1"
    )
    found = db.execute(query, (index_id, f"/{name}/")).fetchone()
    return found and f"{found[0].partition(f'/{name}/')[0]}/{name}"


def held_files(db: Db, index_id: int, alert_id: str, scopes: Scopes, facts: bool) -> tuple[int, list[str]]:
    """How many documents, or facts, in the scopes an alert still names, and the first five."""
    condition, values = in_scopes("a.path", scopes)
    where = f"""FROM alert_files a WHERE a.alert_id = ? AND a.ended_at IS NULL AND {condition} AND EXISTS
                (SELECT 1 FROM files f INDEXED BY files_by_path
                 WHERE f.index_id = ? AND f.path = a.path AND f.is_fact = ?)"""
    parameters = (alert_id, *values, index_id, facts)
    (count,) = db.execute(f"SELECT count(*) {where}", parameters).fetchone()
    rows = db.execute(f"SELECT a.path {where} ORDER BY a.path LIMIT 5", parameters) if count else ()
    return count, [path for (path,) in rows]


def skipped_checksum(db: Db) -> tuple[float, ...]:
    """It changes when the skipped files do, and reads only an index."""
    query = (
        "SELECT count(*), total(id), total(rank) FROM files INDEXED BY files_by_stage WHERE stage = 'skipped'"
    )
    return tuple(db.execute(query).fetchone())


def unsupported_paths(db: Db, index_id: int) -> list[str]:
    query = """SELECT path FROM files INDEXED BY files_by_stage WHERE stage = 'skipped' AND index_id = ?
               AND NOT is_fact AND json_extract(problem, '$.code') = 'unsupported'"""
    return [path for (path,) in db.execute(query, (index_id,))]


def problem_of(db: Db, index_id: int, path: str) -> Problem | None:
    query = "SELECT problem FROM files WHERE index_id = ? AND path = ?"
    return problem_from(db.execute(query, (index_id, path)).fetchone()[0])
