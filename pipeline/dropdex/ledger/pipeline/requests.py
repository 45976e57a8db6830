"""Requests from a command to the running watcher. They go through the ledger, so they need no broker."""

import msgspec

from dropdex.ledger.database import Db
from dropdex.ledger.keyvalue import dump


class Scan(msgspec.Struct, tag=True, frozen=True):
    """Scan the folder now. It is answered once the ledger has all that the scan found."""

    paths: tuple[str, ...] | None = None  # Files that are known to be complete; None for the whole folder.
    confirm_deletes: bool = False


class Audit(msgspec.Struct, tag=True, frozen=True):
    """Compare Chroma with the ledger, and queue what is missing. `deep` compares every record."""

    deep: bool = False


class Compact(msgspec.Struct, tag=True, frozen=True):
    """Delete what no file uses, and rewrite the store and the ledger."""


Request = Scan | Audit | Compact


def post(db: Db, request: Request, now: float) -> int:
    db.execute("DELETE FROM requests WHERE at < ?", (now - 86_400,))
    insert = "INSERT INTO requests (body, at) VALUES (?, ?) RETURNING id"
    return int(db.execute(insert, (dump(request), now)).fetchall()[0][0])


def unanswered(db: Db) -> dict[int, Request]:
    rows = db.execute("SELECT id, body FROM requests WHERE answered_at IS NULL ORDER BY id")
    return {id: _decoder.decode(body) for id, body in rows}


def answer(db: Db, request_id: int, now: float) -> None:
    db.execute("UPDATE requests SET answered_at = ? WHERE id = ?", (now, request_id))


def answered_at(db: Db, request_id: int) -> float | None:
    row = db.execute("SELECT answered_at FROM requests WHERE id = ?", (request_id,)).fetchone()
    return row[0] if row else None


def withdraw(db: Db, request_id: int) -> None:
    db.execute("DELETE FROM requests WHERE id = ?", (request_id,))


def last_id(db: Db) -> int:
    """It grows with each request, even one that has been answered and withdrawn."""
    return int(
        db.execute("SELECT coalesce(max(seq), 0) FROM sqlite_sequence WHERE name = 'requests'").fetchone()[0]
    )


_decoder: msgspec.json.Decoder[Request] = msgspec.json.Decoder(Request)
