"""Where each page and section of a version begins and ends."""

from itertools import groupby
from operator import itemgetter
from typing import NamedTuple

from dropdex.ledger.database import Db


class Run(NamedTuple):
    """Consecutive chunks that have one place."""

    part: str | None
    sheet: str | None
    heading: str
    page: int | None
    start: int
    stop: int
    characters: int


def runs(db: Db, version_id: int) -> list[Run]:
    rows = db.execute(
        """SELECT part, sheet, heading, page, length(text) - repeated
           FROM chunks CROSS JOIN texts t ON t.id = text_id WHERE version_id = ? ORDER BY position""",
        (version_id,),
    )
    found, start = [], 0
    for place, group in groupby(rows, itemgetter(0, 1, 2, 3)):
        lengths = [row[4] for row in group]
        found.append(Run._make((*place, start, start := start + len(lengths), sum(lengths))))
    return found
