"""The paths that each folder has had, so that an excluded folder stays excluded after a rename."""

import json
from collections.abc import Collection, Mapping

from dropdex.ledger.database import Db


def record(db: Db, identities: Mapping[str, str]) -> None:
    """Record the folder that is at each path now."""
    db.executemany("UPDATE folders SET is_current = 0 WHERE path = ? OR identity = ?", identities.items())
    db.executemany("REPLACE INTO folders VALUES (?, ?, 1)", identities.items())


def unrecorded(db: Db, identities: Mapping[str, str]) -> dict[str, str]:
    query = "SELECT 1 FROM folders WHERE path = ? AND identity = ? AND is_current"
    return dict(pair for pair in identities.items() if not db.execute(query, pair).fetchone())


def renamed_from(db: Db, paths: Collection[str]) -> list[str]:
    """The current paths of the folders that once had one of these paths."""
    query = """SELECT now.path FROM json_each(?) j CROSS JOIN folders once ON once.path = j.value
               CROSS JOIN folders now ON now.identity = once.identity WHERE now.is_current AND NOT once.is_current"""
    return [path for (path,) in db.execute(query, (json.dumps([*paths]),))]


def trim(db: Db) -> None:
    """Forget the folders that hold no file."""
    db.execute(
        """DELETE FROM folders WHERE identity NOT IN (SELECT identity FROM folders d WHERE is_current AND EXISTS
           (SELECT 1 FROM files f WHERE index_id IN (SELECT id FROM indexes)
            AND f.path >= d.path || '/' AND f.path < d.path || '0'))"""
    )
