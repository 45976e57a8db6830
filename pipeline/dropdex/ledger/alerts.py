"""Alerts are rows. One is opened in the transaction that records a failure, and resolved by a later success."""

import uuid
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import msgspec

from dropdex.errors import Problem
from dropdex.ledger.database import Db, in_scopes
from dropdex.ledger.keyvalue import dump
from dropdex.model.paths.scopes import Scopes
from dropdex.model.results.alert_kinds import AlertKind

_REOPEN_SECONDS = 600  # A fault that returns within this time is the same alert.
_KEEP_SECONDS = 30 * 86_400
_KEEP_ENDED_SECONDS = 86_400  # For the files that an open alert no longer affects.

Note = tuple[str, str]  # The path that a sentence is about, or "", and the sentence.


@dataclass(frozen=True)
class AlertRow:
    id: str
    kind: str
    cause: str
    problem: Problem
    openings: int
    opened_at: float
    seen_at: float
    acknowledged_at: float | None
    resolved_at: float | None
    first_opened_at: float | None  # Set once it has opened again.
    earlier_seconds: float  # How long it was open before its last opening.
    notes: Sequence[Note] = ()


@dataclass(frozen=True)
class AlertFiles:
    """An alert's files within some scopes: those still affected, or if there are none, those that were."""

    count: int
    paths: list[str]
    first_problem: Problem | None
    ended_at: float | None  # Set once none of them is affected.
    newest: int  # The id of the last one that nobody has acknowledged, or 0.
    added_at: float
    elsewhere: bool  # The alert names files outside the scopes.


def open_alert(
    db: Db, kind: str, problem: Problem, now: float, cause: str = "", path: str | None = None
) -> str:
    """Open the alert, or update the message of the open one.

    A recently resolved alert is reopened, unless `path` is a file that it did not name.
    """
    found = db.execute(
        """SELECT id, resolved_at FROM alerts WHERE kind = ?1 AND cause = ?2 AND (resolved_at IS NULL OR
               resolved_at > ?3 AND (?4 IS NULL OR EXISTS
                   (SELECT 1 FROM alert_files WHERE alert_id = alerts.id AND path = ?4)))
           ORDER BY resolved_at IS NULL DESC, resolved_at DESC""",
        (kind, cause, now - _REOPEN_SECONDS, path),
    ).fetchone()
    if found is None:
        id = uuid.uuid4().hex[:8]
        insert = "INSERT INTO alerts (id, kind, cause, problem, opened_at, seen_at) VALUES (?1, ?2, ?3, ?4, ?5, ?5)"
        db.execute(insert, (id, kind, cause, dump(problem), now))
        return id
    id, resolved_at = found
    if resolved_at:
        db.execute("DELETE FROM alert_files WHERE alert_id = ?", (id,))
        db.execute(
            """UPDATE alerts SET resolved_at = NULL, acknowledged_at = NULL, openings = openings + 1, opened_at = ?,
                   first_opened_at = coalesce(first_opened_at, opened_at),
                   earlier_seconds = earlier_seconds + max(0, resolved_at - opened_at)
               WHERE id = ?""",
            (now, id),
        )
    db.execute("UPDATE alerts SET problem = ?, seen_at = ? WHERE id = ?", (dump(problem), now, id))
    return str(id)


def open_fault(
    db: Db,
    problem: Problem,
    now: float,
    *,
    cause: str = "",
    paths: Iterable[str] | None = None,
    notes: Sequence[Note] = (),
) -> None:
    """Open the alert of the problem's code. It names the paths given, or else the files that are waiting."""
    id = open_alert(db, problem.code, problem, now, cause)
    if notes:
        db.execute("UPDATE alerts SET notes = ? WHERE id = ?", (dump(notes), id))
    if paths is None:
        query = """SELECT path FROM files JOIN indexes i ON i.id = index_id
                   WHERE stage IN ('read', 'write') AND i.state = 'live'"""
        paths = [path for (path,) in db.execute(query)]
    wanted = set(paths)
    named = {path for (path,) in db.execute("SELECT path FROM alert_files WHERE alert_id = ?", (id,))}
    db.executemany(
        "INSERT INTO alert_files (alert_id, path, added_at) VALUES (?, ?, ?)",
        ((id, path, now) for path in sorted(wanted - named)),
    )
    if problem.code in (AlertKind.MASS_DELETE, AlertKind.ANSWER_LOST):  # Its files recover one by one.
        db.executemany(
            "DELETE FROM alert_files WHERE alert_id = ? AND path = ?", ((id, path) for path in named - wanted)
        )


def resolve(db: Db, kind: AlertKind, now: float, cause: str = "") -> None:
    update = (
        "UPDATE alerts SET resolved_at = ? WHERE kind = ? AND cause = ? AND resolved_at IS NULL RETURNING id"
    )
    for (id,) in db.execute(update, (now, kind, cause)).fetchall():
        db.execute("UPDATE alert_files SET ended_at = ? WHERE alert_id = ? AND ended_at IS NULL", (now, id))


def is_open(db: Db, kind: AlertKind, cause: str = "") -> bool:
    query = "SELECT 1 FROM alerts WHERE kind = ? AND cause = ? AND resolved_at IS NULL"
    return db.execute(query, (kind, cause)).fetchone() is not None


def set_file(db: Db, path: str, now: float, fault: tuple[AlertKind, Problem, str] | None) -> None:
    """Put the file in the alert for `fault`, a (kind, problem, version), and take it out of other file alerts."""
    earlier = db.execute(
        """SELECT f.id, a.id, a.kind, a.cause, f.version FROM alert_files f JOIN alerts a ON a.id = f.alert_id
           WHERE f.path = ? AND f.ended_at IS NULL AND f.problem IS NOT NULL""",
        (path,),
    ).fetchall()
    if fault:
        kind, problem, version = fault
        if same := [row[0] for row in earlier if tuple(row[2:]) == (kind, problem.code, version)]:
            _update_problem(db, same[0], problem, now)
            return
        # The alert's own problem holds no file's details, since a scoped view may not see that file.
        id = open_alert(db, kind, Problem(problem.code, "", ""), now, problem.code, path)
        db.execute(
            "REPLACE INTO alert_files (alert_id, path, version, problem, added_at) VALUES (?, ?, ?, ?, ?)",
            (id, path, version, dump(problem), now),
        )
        db.execute("UPDATE alerts SET acknowledged_at = NULL WHERE id = ?", (id,))
    for row_id, alert_id, kind, cause, _ in earlier:
        db.execute("UPDATE alert_files SET ended_at = ? WHERE id = ?", (now, row_id))
        left = "SELECT 1 FROM alert_files INDEXED BY alert_files_open WHERE alert_id = ? AND ended_at IS NULL"
        if not db.execute(left, (alert_id,)).fetchone():
            resolve(db, kind, now, cause)


def _update_problem(db: Db, row_id: int, problem: Problem, now: float) -> None:
    """A password that turns out to be wrong is news, so a new id has it sent. A release's new wording is not."""
    if problem.code == "needs_password":
        db.execute(
            """REPLACE INTO alert_files (alert_id, path, version, problem, added_at, acknowledged)
               SELECT alert_id, path, version, ?, ?, acknowledged FROM alert_files
               WHERE id = ? AND json_extract(problem, '$.message') != ?""",
            (dump(problem), now, row_id, problem.message),
        )
    db.execute("UPDATE alert_files SET problem = ? WHERE id = ?", (dump(problem), row_id))


def acknowledge(db: Db, alert_id: str, scopes: Scopes, now: float) -> None:
    """Acknowledge the file versions that the alert names now, within the scopes."""
    condition, values = in_scopes("path", scopes)
    db.execute(
        f"UPDATE alert_files SET acknowledged = 1 WHERE alert_id = ? AND {condition}", (alert_id, *values)
    )
    if scopes is None:
        db.execute("UPDATE alerts SET acknowledged_at = ? WHERE id = ?", (now, alert_id))


def select(db: Db, *, resolved: bool = False) -> list[AlertRow]:
    """The alerts that are not resolved, or all."""
    return _rows(db, "1" if resolved else "resolved_at IS NULL", ())


def undelivered(db: Db, channel: str, since: float) -> list[AlertRow]:
    """The alerts for which the channel may still need a notification."""
    return _rows(
        db,
        """resolved_at IS NULL OR resolved_at >= ? AND NOT EXISTS (SELECT 1 FROM deliveries
           WHERE alert_id = alerts.id AND channel = ? AND json_extract(heard, '$.closed')
           AND json_extract(heard, '$.opening') = openings
           AND json_extract(heard, '$.at') >= resolved_at)""",
        (since, channel),
    )


def _rows(db: Db, condition: str, values: tuple[object, ...]) -> list[AlertRow]:
    rows = db.execute(
        f"""SELECT id, kind, cause, problem, openings, opened_at, seen_at, acknowledged_at, resolved_at,
            first_opened_at, earlier_seconds, notes FROM alerts WHERE {condition} ORDER BY opened_at""",
        values,
    )
    return [
        replace(
            AlertRow(id, kind, cause, msgspec.json.decode(problem, type=Problem), *rest),
            notes=msgspec.json.decode(notes, type=list[Note]),
        )
        for id, kind, cause, problem, *rest, notes in rows
    ]


def alert_files(db: Db, alert_id: str, scopes: Scopes) -> AlertFiles:
    condition, scope_values = in_scopes("path", scopes)
    where, values = f"FROM alert_files WHERE alert_id = ? AND {condition}", (alert_id, *scope_values)
    total, ended, ended_at = db.execute(
        f"SELECT count(*), count(ended_at), max(ended_at) {where}", values
    ).fetchone()
    if ended < total:
        where, ended_at = f"{where} AND ended_at IS NULL", None
    count, newest, added_at = db.execute(
        f"SELECT count(*), coalesce(max(iif(acknowledged, 0, id)), 0), coalesce(max(added_at), 0) {where}",
        values,
    ).fetchone()
    # The newest first, so that a notification sent for a new file names it.
    rows = db.execute(
        f"SELECT path, problem {where} ORDER BY added_at DESC, path LIMIT 100", values
    ).fetchall()
    problem = msgspec.json.decode(rows[0][1], type=Problem) if rows and rows[0][1] else None
    others = f"SELECT 1 FROM alert_files WHERE alert_id = ? AND NOT {condition}"
    elsewhere = scopes is not None and db.execute(others, values).fetchone() is not None
    return AlertFiles(count, [path for path, _ in rows], problem, ended_at, newest, added_at, elsewhere)


def paths(db: Db, alert_id: str) -> list[str]:
    return [path for (path,) in db.execute("SELECT path FROM alert_files WHERE alert_id = ?", (alert_id,))]


def delivery_state(db: Db, alert_id: str, channel: str) -> str | None:
    row = db.execute(
        "SELECT heard FROM deliveries WHERE alert_id = ? AND channel = ?", (alert_id, channel)
    ).fetchone()
    return row[0] if row else None


def set_delivery_state(db: Db, alert_id: str, channel: str, what: object) -> None:
    db.execute("REPLACE INTO deliveries VALUES (?, ?, ?)", (alert_id, channel, dump(what)))


def trim(db: Db, now: float) -> None:
    unknown = """SELECT path FROM alert_files WHERE ended_at IS NULL AND problem IS NOT NULL
                 AND path NOT IN (SELECT path FROM files)"""
    for (path,) in db.execute(unknown).fetchall():  # Its row was deleted with a retired index.
        set_file(db, path, now, None)
    # By then each scoped channel has been told that its files are well again.
    db.execute(
        """DELETE FROM alert_files WHERE ended_at < ?
           AND alert_id IN (SELECT id FROM alerts WHERE resolved_at IS NULL)""",
        (now - _KEEP_ENDED_SECONDS,),
    )
    old = db.execute(
        "DELETE FROM alerts WHERE resolved_at < ? RETURNING id", (now - _KEEP_SECONDS,)
    ).fetchall()
    db.executemany("DELETE FROM alert_files WHERE alert_id = ?", old)
    db.executemany("DELETE FROM deliveries WHERE alert_id = ?", old)
