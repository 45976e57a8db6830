"""The files removed in the last minutes. They are kept so that the start of a mass deletion can be undone."""

from collections.abc import Iterable
from itertools import product

from dropdex.folder.scan import Entry, path_of
from dropdex.ledger import history
from dropdex.ledger.database import Db
from dropdex.ledger.pipeline import indexes
from dropdex.ledger.pipeline.files import advance, check_twins, want


def restore(db: Db, names: Iterable[bytes], now: float) -> None:
    """Undo removals that turned out to be the start of a mass deletion."""
    query = (
        "SELECT size, v.id FROM removals JOIN versions v ON v.id = version_id WHERE index_id = ? AND name = ?"
    )
    for name, index in product(names, indexes.active(db)):
        for size, version_id in db.execute(query, (index.id, name)).fetchall():
            db.execute("DELETE FROM removals WHERE index_id = ? AND name = ?", (index.id, name))
            if index.is_live:
                history.add(db, path_of(name), now, "restored", "its removal was part of a mass deletion")
            advance(db, want(db, index.id, name, Entry("", size, now), version_id, now, None, now), now)
            check_twins(db, index.id, path_of(name), now)


def forget(db: Db, name: bytes) -> None:
    db.execute("DELETE FROM removals WHERE name = ?", (name,))


def forget_all(db: Db) -> None:
    db.execute("DELETE FROM removals")


def since(db: Db, index_id: int, start: float) -> dict[bytes, str]:
    """Each file removed since then, with its digest or else its size."""
    query = """SELECT name, coalesce(v.digest, size) FROM removals LEFT JOIN versions v ON v.id = version_id
               WHERE index_id = ? AND at >= ?"""
    return dict(db.execute(query, (index_id, start)))
