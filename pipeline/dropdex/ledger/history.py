"""Each file's recent events, and counters of the work done."""

from collections.abc import Iterator

from dropdex.ledger.database import Db, in_scopes
from dropdex.model.paths.scopes import FACTS_FOLDER, Scopes
from dropdex.model.results.reports import HistoryEvent, to_datetime

KEPT_SECONDS = 30 * 86_400  # For a file that is gone.
_EVENTS_KEPT = 20
_DAY = 86_400


def add(db: Db, path: str, now: float, event: str, detail: str, other_path: str | None = None) -> None:
    db.execute(
        "INSERT INTO history (path, at, event, detail, other_path) VALUES (?, ?, ?, ?, ?)",
        (path, now, event, detail, other_path),
    )
    db.execute(  # The last event of each kind stays, so that a busy file's arrival or failure is still reported.
        """DELETE FROM history WHERE id IN (SELECT id FROM history WHERE path = ?1 ORDER BY id DESC LIMIT -1 OFFSET ?2)
           AND id NOT IN (SELECT max(id) FROM history WHERE path = ?1 GROUP BY event)""",
        (path, _EVENTS_KEPT),
    )


def copy(db: Db, old_path: str, path: str) -> None:
    """Give a moved file the events of its old path. That path stays out of them: it may be in another scope."""
    db.execute("DELETE FROM history WHERE path = ? AND path != ?", (path, old_path))
    db.execute(
        """INSERT INTO history (path, at, event, detail, other_path)
           SELECT ?2, at, event, replace(detail, ?1, ?2), other_path FROM history
           WHERE path = ?1 AND event != 'removed' AND ?1 != ?2 ORDER BY id""",
        (old_path, path),
    )


def mark_moved(db: Db, old_path: str, path: str) -> None:
    """The old path's last removal was a move."""
    db.execute(
        """UPDATE history SET detail = 'it was moved', other_path = ?2
           WHERE id = (SELECT max(id) FROM history WHERE path = ?1 AND event = 'removed')""",
        (old_path, path),
    )


def of_file(db: Db, path: str) -> tuple[HistoryEvent, ...]:
    rows = db.execute("SELECT at, event, detail FROM history WHERE path = ? ORDER BY id", (path,))
    return tuple(HistoryEvent(to_datetime(at), event, detail) for at, event, detail in rows)


def since(db: Db, scopes: Scopes, at: float) -> Iterator[tuple[str, str, str | None]]:
    """The path and name of each event, oldest first, and for a move its other path."""
    condition, values = in_scopes("path", scopes)
    return db.execute(
        f"SELECT path, event, other_path FROM history WHERE at >= ? AND {condition} ORDER BY id",
        (at, *values),
    )


def last(db: Db) -> tuple[int, float] | None:
    """The id and time of the last event of a document. Facts are left out, since no search finds them."""
    query = "SELECT id, at FROM history WHERE '/' || path NOT GLOB ? ORDER BY id DESC LIMIT 1"
    row = db.execute(query, (f"*/{FACTS_FOLDER}/*",)).fetchone()
    return row and (row[0], row[1])


def tally(db: Db, now: float, **amounts: float) -> None:
    """Add to the running totals, and to this minute's.

    Files: parsed, indexed, failed, skipped, removed. Chunks: embedded, stored, published.
    Calls: upsert_failures. Time: read_seconds, embed_seconds, upsert_seconds.
    """
    db.executemany(
        "INSERT INTO tallies VALUES (?, ?, ?) ON CONFLICT DO UPDATE SET amount = amount + excluded.amount",
        [(minute, name, amount) for name, amount in amounts.items() for minute in (0, int(now // 60))],
    )


def totals(db: Db) -> dict[str, float]:
    return dict(db.execute("SELECT name, amount FROM tallies WHERE minute = 0"))


def by_minute(db: Db, since: float) -> dict[int, dict[str, float]]:
    """The tallies of each minute that had any, by the time at which it began."""
    minutes: dict[int, dict[str, float]] = {}
    for minute, name, amount in db.execute("SELECT * FROM tallies WHERE minute >= ?", (max(1, since // 60),)):
        minutes.setdefault(minute * 60, {})[name] = amount
    return minutes


def trim(db: Db, now: float, keep_removed: float = KEPT_SECONDS) -> None:
    db.execute("DELETE FROM tallies WHERE minute BETWEEN 1 AND ?", ((now - _DAY) // 60,))
    db.execute(
        "DELETE FROM history WHERE at <= ? AND path NOT IN (SELECT path FROM files)", (now - keep_removed,)
    )
