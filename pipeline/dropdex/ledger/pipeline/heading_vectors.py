"""The vectors of titles and headings. They are apart from the chunks', so a renamed heading embeds no chunk again.

They are not in Chroma, and no file waits for them.
"""

import hashlib
from collections.abc import Iterable

from dropdex.ledger.database import Db
from dropdex.model.content.headings import SEPARATOR
from dropdex.model.content.metadata import title_of

_MAX_CHARACTERS = 200  # These fit any embedder's window. The innermost headings are kept.
_MAX_SECTIONS = 5_000  # Beyond this they are keys or subjects of records, and would double the embedding.


def text_digest(text: str) -> bytes:
    return hashlib.sha256(text.encode()).digest()[:16]


def plan(db: Db, index_id: int, version_id: int, rank: float) -> None:
    """Queue the version's headings that have no vector."""
    query = "SELECT json_extract(properties, '$.title') FROM versions WHERE id = ? AND format IS NOT 'fact'"
    if (row := db.execute(query, (version_id,)).fetchone()) is None:
        return
    query = "SELECT DISTINCT heading FROM chunks WHERE version_id = ? LIMIT ?"
    sections = [heading for (heading,) in db.execute(query, (version_id, _MAX_SECTIONS))]
    texts = {heading: text for heading in sections if (text := _text(title_of(row[0], ""), heading))}
    rows = [(version_id, heading, text_digest(text), text) for heading, text in texts.items()]
    db.executemany("INSERT OR IGNORE INTO texts (digest, text) VALUES (?, ?)", (row[2:] for row in rows))
    insert = "INSERT OR IGNORE INTO headings SELECT ?, ?, id FROM texts WHERE digest = ?"
    db.executemany(insert, (row[:3] for row in rows))
    db.execute(
        """INSERT OR IGNORE INTO unembedded_headings SELECT text_id, ?1, ?2 FROM headings h WHERE version_id = ?3
           AND NOT EXISTS (SELECT 1 FROM vectors WHERE text_id = h.text_id AND index_id = ?1)""",
        (index_id, rank, version_id),
    )


def unembedded(db: Db, index_id: int) -> list[tuple[int, str, float]]:
    """The most urgent, each with its text and rank."""
    query = """SELECT text_id, text, rank FROM unembedded_headings CROSS JOIN texts t ON t.id = text_id
               WHERE index_id = ? ORDER BY rank DESC LIMIT 1000"""
    return db.execute(query, (index_id,)).fetchall()


def names(db: Db, version_id: int) -> list[str]:
    return [
        name for (name,) in db.execute("SELECT heading FROM headings WHERE version_id = ?", (version_id,))
    ]


def any_waiting(db: Db, index_id: int) -> bool:
    query = "SELECT 1 FROM unembedded_headings WHERE index_id = ?"
    return db.execute(query, (index_id,)).fetchone() is not None


def dequeue(db: Db, index_id: int, text_ids: Iterable[int]) -> int:
    delete = "DELETE FROM unembedded_headings WHERE text_id = ? AND index_id = ?"
    return db.executemany(delete, ((text_id, index_id) for text_id in text_ids)).rowcount


def _text(title: str, heading: str) -> str:
    levels = dict.fromkeys(filter(None, [title, *heading.split(SEPARATOR)]))
    return ". ".join(levels)[-_MAX_CHARACTERS:]
