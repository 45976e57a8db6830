"""Repairs the stored times after the system's clock was set back."""

from dataclasses import replace

from dropdex.ledger import keyvalue
from dropdex.ledger.database import Db

_COLUMNS = {
    "files": ("rank", "pending_since", "changed_at", "added_at", "due_at"),
    "records": ("rank",),
    "versions": ("unused_since",),
    "removals": ("at",),
    "alerts": ("opened_at", "seen_at", "resolved_at"),
    "alert_files": ("added_at", "ended_at"),
}


def clamp_future(db: Db, now: float) -> None:
    """Set each time that lies in the future to now. Otherwise its timer would wait for the clock to catch up."""
    for table, columns in _COLUMNS.items():
        waiting = "AND state != 'stored'" * (table == "records")
        for column in columns:
            db.execute(f"UPDATE {table} SET {column} = ?1 WHERE {column} > ?1 {waiting}", (now,))
    db.execute(
        "UPDATE deliveries SET heard = json_set(heard, '$.at', ?1) WHERE json_extract(heard, '$.at') > ?1",
        (now,),
    )
    if channels := keyvalue.CHANNELS.get(db):
        clamped = {key: replace(health, since=min(health.since, now)) for key, health in channels.items()}
        keyvalue.CHANNELS.set(db, clamped)
    if (keyvalue.DELETE_BEGAN_AT.get(db) or 0) > now:
        keyvalue.DELETE_BEGAN_AT.set(db, now)
