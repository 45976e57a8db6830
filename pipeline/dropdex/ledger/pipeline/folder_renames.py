"""Finds the folders that were renamed: by their identity, or because all their files were moved."""

from collections.abc import Iterable, Mapping

from dropdex.ledger.database import Db

_BELOW = (
    "index_id = (SELECT id FROM indexes WHERE state = 'live') AND f.path >= ?1 || '/' AND f.path < ?1 || '0'"
)


def earlier_paths(db: Db, identities: Mapping[str, str]) -> dict[str, str | None]:
    """For each path whose folder is not recorded there, the path at which it is, if any."""
    query = "SELECT path FROM folders WHERE identity = ?"
    recorded = {path: (db.execute(query, (id,)).fetchone() or [None])[0] for path, id in identities.items()}
    return {path: earlier for path, earlier in recorded.items() if earlier != path}


def record(db: Db, identities: Mapping[str, str]) -> None:
    db.executemany("REPLACE INTO folders (path, identity) VALUES (?, ?)", identities.items())


def emptied_by(db: Db, moves: Iterable[tuple[str, str]]) -> dict[str, str]:
    """Each folder that these moves have emptied, with the folder that holds its files now and no others.

    That is how git and rclone rename a folder.
    """
    foreign = f"""SELECT 1 FROM files f WHERE {_BELOW} AND NOT EXISTS (SELECT 1 FROM history h WHERE h.path = f.path
                  AND h.event = 'moved' AND h.other_path = ?2 || substr(f.path, length(?1) + 1))"""
    return {
        old: new
        for old, new in {pair for move in moves for pair in _folder_pairs(*move)}
        if not db.execute(f"SELECT 1 FROM files f WHERE {_BELOW}", (old,)).fetchone()
        and not db.execute(foreign, (new, old)).fetchone()
    }


def _folder_pairs(old_path: str, new_path: str) -> list[tuple[str, str]]:
    """The folders whose rename would give this move."""
    old, new = old_path.split("/"), new_path.split("/")
    counts = (count for count in range(1, min(len(old), len(new))) if old[-count:] == new[-count:])
    return [("/".join(old[:-count]), "/".join(new[:-count])) for count in counts]


def trim(db: Db) -> None:
    """Forget the folders that hold no file."""
    db.execute(
        f"DELETE FROM folders AS d WHERE NOT EXISTS (SELECT 1 FROM files f WHERE {_BELOW.replace('?1', 'd.path')})"
    )
