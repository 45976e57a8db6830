"""The records that hold each frequent term, packed as one blob for each range of record ids.

FTS5 returns a row in about 100 ns, which is too slow for the common words of a million chunks. These blobs are
only a cache: whatever is not packed is read from the keyword table.
"""

import struct
from collections import defaultdict
from collections.abc import Iterable

from dropdex.ledger.database import Db

RANGE = 8_192
_MIN_HOLDERS = 32  # In one range. A rarer term is read quickly enough from the keyword table.
_COMPLETE = "@"  # A row with this term marks a range as packed. Like a scope's term, it begins with @.


def get(db: Db, index_id: int, term: str) -> dict[int, bytes]:
    """The offsets by the first id of their range, in order. They may include records that were removed."""
    query = "SELECT range * ?, offsets FROM postings WHERE index_id = ? AND term = ? ORDER BY range"
    return dict(db.execute(query, (RANGE, index_id, term)))


def first_unpacked(db: Db, index_id: int, first_id: int, last_id: int) -> int | None:
    """The first id of a range to pack. The last range is left out, since it still grows."""
    packed = get(db, index_id, _COMPLETE)
    starts = range(first_id - first_id % RANGE, last_id - last_id % RANGE, RANGE)
    return next((start for start in starts if start not in packed), None)


def pack(db: Db, index_id: int, start: int, rows: Iterable[tuple[int, str]]) -> None:
    """`rows` are all records of the range, in order, each with its terms."""
    holders: dict[str, list[int]] = defaultdict(list)
    for record, terms in rows:
        offset = record - start
        for term in terms.split(" "):
            holders[term].append(offset)
    frequent = {term: offsets for term, offsets in holders.items() if len(offsets) >= _MIN_HOLDERS}
    frequent[_COMPLETE] = []
    records_added(db, index_id, [start])
    db.executemany(
        "INSERT INTO postings VALUES (?, ?, ?, ?)",
        (
            (index_id, term, start // RANGE, struct.pack(f"<{len(offsets)}H", *offsets))
            for term, offsets in frequent.items()
        ),
    )


def records_added(db: Db, index_id: int, ids: Iterable[int]) -> None:
    db.executemany("DELETE FROM postings WHERE index_id = ? AND range = ?", _ranges(index_id, ids))


def records_removed(db: Db, index_id: int, ids: Iterable[int]) -> None:
    """Only the scopes' terms must be exact. A word's holders are always intersected with a scope's."""
    delete = "DELETE FROM postings WHERE index_id = ? AND range = ? AND term GLOB '@*'"
    db.executemany(delete, _ranges(index_id, ids))


def clear(db: Db, index_id: int) -> None:
    db.execute("DELETE FROM postings WHERE index_id = ?", (index_id,))


def _ranges(index_id: int, ids: Iterable[int]) -> set[tuple[int, int]]:
    return {(index_id, id // RANGE) for id in ids}
