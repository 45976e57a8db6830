"""Where each page and section of a version begins and ends."""

import re
from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

import msgspec

from dropdex.ledger.database import Db

_opens = msgspec.json.Decoder(list[tuple[int, str]])


class Run(NamedTuple):
    """Consecutive chunks that have one place, and of which only the first begins or ends a section."""

    part: str | None
    sheet: str | None
    heading: str
    page: int | None
    start: int
    stop: int
    characters: int
    opens: tuple[tuple[int, str], ...]  # Those of its chunks.


def runs(db: Db, version_id: int) -> list[Run]:
    rows = db.execute(
        """SELECT part, sheet, heading, page, count(opens) OVER (ORDER BY position),
                  length(coalesce(shown, text)) - repeated, opens
           FROM chunks CROSS JOIN texts t ON t.id = text_id WHERE version_id = ? ORDER BY position""",
        (version_id,),
    )
    found, start = [], 0
    for (*place, _), group in groupby(rows, itemgetter(0, 1, 2, 3, 4)):
        lengths, opens = zip(*(row[5:] for row in group), strict=True)
        opened = tuple(heading for each in opens if each for heading in _opens.decode(each))
        found.append(Run._make((*place, start, start := start + len(lengths), sum(lengths), opened)))
    return found


def with_words(db: Db, version_id: int, words: str) -> list[tuple[int, int | None, str]]:
    """The position, page and text of the first chunks that may have these lower-case words.

    SQLite knows the case of A to Z only, so any other character matches any.
    """
    query = """SELECT position, page, substr(coalesce(shown, text), repeated + 1) AS added
               FROM chunks CROSS JOIN texts t ON t.id = text_id
               WHERE version_id = ? AND added LIKE ? ORDER BY position LIMIT 2000"""
    return db.execute(query, (version_id, f"%{re.sub('[^a-z0-9 ]', '_', words[:200])}%")).fetchall()
