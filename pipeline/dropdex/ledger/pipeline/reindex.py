"""A reindex builds a second index with another embedder, and makes it live once it is complete."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass, replace

from dropdex.config.settings import ReaderSettings
from dropdex.embedders.pin import DEFAULT, Pin
from dropdex.folder.changes import recipe
from dropdex.ledger import alerts
from dropdex.ledger.answers import file_states, table_cards
from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import files, indexes, records, versions
from dropdex.ledger.pipeline.indexes import Index
from dropdex.ledger.states import RecordState, Stage
from dropdex.model.content.blocks import ChunkKind

_RANK = 1  # Behind every file that changes meanwhile.


@dataclass(frozen=True)
class LiveVersion:
    id: int
    texts: dict[int, str]


def live_versions(db: Db, index_id: int) -> Iterator[LiveVersion]:
    query = "SELECT DISTINCT live FROM files WHERE index_id = ? AND live IS NOT NULL"
    texts = "SELECT id, text FROM chunks JOIN texts ON id = text_id WHERE version_id = ? AND kind != ?"
    for (id,) in db.execute(query, (index_id,)).fetchall():
        yield LiveVersion(id, dict(db.execute(texts, (id, ChunkKind.FIGURES))))


def embedded_texts(db: Db, index_id: int) -> set[int]:
    return {id for (id,) in db.execute("SELECT text_id FROM vectors WHERE index_id = ?", (index_id,))}


def begin(
    db: Db, pin: Pin, project_id: str, reading: ReaderSettings, fits: Callable[[int], bool], now: float
) -> Index:
    """Add the second index, with a row for each file. Versions whose chunks fit its window are not read again."""
    old = indexes.active(db)[0]
    new = indexes.add(db, pin, project_id)
    rows = db.execute(
        f"""SELECT f.id, f.path, f.stage, f.live, f.wanted, v.recipe, v.format, {versions.HAD_PROBLEMS}
            FROM files f LEFT JOIN versions v ON v.id = f.live WHERE index_id = ?""",
        (old.id,),
    )
    for old_id, path, stage, live, wanted, made_by, format, had_problems in rows.fetchall():
        current = stage == Stage.INDEXED and made_by == recipe(
            old.pin, reading, path, format, bool(had_problems)
        )
        if current and fits(live):
            live = wanted = _copy_version(db, live, recipe(pin, reading, path, format, bool(had_problems)))
        elif stage == Stage.INDEXED and not fits(live):
            live = None
        # Any other file gets a blank stamp, so the next scan picks it up. Its older version is copied meanwhile.
        kept = current and live is not None
        (file_id,) = db.execute(
            """INSERT INTO files (index_id, name, path, is_fact, stamp, size, stage, wanted, live, rank, changed_at,
                                  indexed_at, origin, added_at)
               SELECT ?1, name, path, is_fact, iif(?2, stamp, ''), size, iif(?2, 'indexed', 'read'),
                      iif(?2, ?3, NULL), ?4, ?5, ?6, indexed_at, origin, added_at
               FROM files WHERE id = ?7 RETURNING id""",
            (new.id, kept, wanted, live, _RANK, now, old_id),
        ).fetchall()[0]
        if live:
            records.plan(db, new.id, file_id, live, _RANK)
    return new


def _copy_version(db: Db, version_id: int, made_by: str) -> int:
    """The version with the same chunks under another recipe."""
    same = "SELECT id FROM versions WHERE digest = (SELECT digest FROM versions WHERE id = ?) AND recipe = ?"
    if found := db.execute(f"{same} AND state = 'read'", (version_id, made_by)).fetchone():
        return int(found[0])
    (id,) = db.execute(
        """INSERT INTO versions (digest, hashed_bytes, recipe, format, state, chunks, characters, warnings, details,
                              properties, left_out)
           SELECT digest, hashed_bytes, ?, format, state, chunks, characters, warnings, details, properties, left_out
           FROM versions WHERE id = ? RETURNING id""",
        (made_by, version_id),
    ).fetchall()[0]
    db.execute(
        """INSERT INTO chunks SELECT ?, position, text_id, heading, occurrence, page, sheet, first_row, last_row,
           links, part, gap, repeated, opens, shown, own, kind, unwrapped FROM chunks WHERE version_id = ?""",
        (id, version_id),
    )
    db.execute(
        "INSERT INTO cells SELECT ?, position, tables FROM cells WHERE version_id = ?", (id, version_id)
    )
    table_cards.add(db, id)
    return int(id)


def follow_settings(db: Db, configured: Pin | None, project_id: str, now: float) -> Index:
    """Cancel a reindex that the settings no longer ask for, and return the live index.

    An index that has no vectors yet is simply replaced by one for the configured embedder.
    """
    live, *building = indexes.active(db)
    configured = configured and configured.for_indexes(index.pin for index in (live, *building))
    wanted = (configured or live.pin).fingerprint
    if building and building[0].pin.fingerprint != wanted:
        indexes.retire(db, building.pop().id)
    empty = configured or DEFAULT
    if not building and live.pin.fingerprint != empty.fingerprint and not indexes.has_vectors(db, live.id):
        indexes.retire(db, live.id)
        return indexes.add(db, empty, project_id)
    if configured is None:
        return live
    for index in (live, *building):
        pin = replace(configured, dimension=index.pin.dimension)
        if index.pin.fingerprint == wanted and index.pin != pin:
            indexes.set_pin(db, index.id, pin)
    return live


def is_complete(db: Db, index_id: int) -> bool:
    """Whether the index has every file of the live one, in the same or a newer version."""
    if any(records.waiting(db, index_id, state, 1) for state in (RecordState.UNEMBEDDED, RecordState.READY)):
        return False
    behind = db.execute(
        """SELECT 1 FROM files old JOIN indexes i ON i.id = old.index_id AND i.state = 'live'
           WHERE NOT EXISTS (SELECT 1 FROM files WHERE index_id = ? AND name = old.name
                             AND (stamp = old.stamp OR old.stamp = ''))""",
        (index_id,),
    )
    return not file_states.backlog(db, index_id).files and not behind.fetchone()


def switch_if_complete(db: Db, index_id: int, now: float) -> bool:
    building = indexes.building(db)
    if not (building and building.id == index_id and is_complete(db, index_id)):
        return False
    indexes.switch(db)
    # File alerts follow the live index, and a file's result may differ in the new one.
    rows = db.execute(
        """SELECT path, stage, f.problem, coalesce(v.digest, stamp), v.warnings FROM files f
           LEFT JOIN versions v ON v.id = wanted WHERE index_id = ? AND size > 0""",
        (index_id,),
    )
    for path, stage, stored, version, warnings in rows.fetchall():
        if problem := files.problem_from(stored):
            alerts.set_file(db, path, now, (files.ALERT_KINDS[stage], problem, version))
        elif warnings == "[]":
            alerts.set_file(db, path, now, None)
    return True
