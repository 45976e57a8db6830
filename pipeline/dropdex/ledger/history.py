"""What has happened: each file's last events, and tallies of the work done."""

from dropdex.ledger.database import Db
from dropdex.reports import Event, moment

_EVENTS_KEPT = 20
_DAY = 86_400


def add(db: Db, path: str, now: float, event: str, detail: str) -> None:
    db.execute(
        "INSERT INTO history (path, at, event, detail) VALUES (?, ?, ?, ?)", (path, now, event, detail)
    )
    db.execute(
        "DELETE FROM history WHERE id IN (SELECT id FROM history WHERE path = ? ORDER BY id DESC LIMIT -1 OFFSET ?)",
        (path, _EVENTS_KEPT),
    )


def of_file(db: Db, path: str) -> tuple[Event, ...]:
    rows = db.execute("SELECT at, event, detail FROM history WHERE path = ? ORDER BY id", (path,))
    return tuple(Event(moment(at), event, detail) for at, event, detail in rows)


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


def trim(db: Db, now: float, keep_removed: float = 30 * _DAY) -> None:
    db.execute("DELETE FROM tallies WHERE minute BETWEEN 1 AND ?", ((now - _DAY) // 60,))
    db.execute(
        "DELETE FROM history WHERE at <= ? AND path NOT IN (SELECT path FROM files)", (now - keep_removed,)
    )
