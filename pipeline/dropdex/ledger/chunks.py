"""A version's chunks in reading order, from which passages are made."""

from dataclasses import dataclass
from typing import NamedTuple

from dropdex.ledger.database import Db


@dataclass(frozen=True, slots=True)
class StoredChunk:
    position: int
    text: str  # As an agent reads it.
    heading: str
    page: int | None
    sheet: str | None
    first_row: int | None
    last_row: int | None
    part: str | None
    links: str | None  # JSON. Few chunks end up in a hit, so it is decoded only then.
    gap: str
    repeated: int
    has_rows: int = 0  # Rows of a table begin in it.
    laid_out: int = 0  # It has lines that are laid out as on their page, or rows of a grid.


def between(db: Db, version_id: int, start: int, stop: int) -> list[StoredChunk]:
    """The chunks from position `start` up to, but not including, `stop`."""
    rows = db.execute(
        """SELECT position, coalesce(shown, text), heading, page, sheet, first_row, last_row, part, links,
                  coalesce(gap, char(10)), repeated,
                  EXISTS (SELECT 1 FROM cells WHERE version_id = c.version_id AND position = c.position),
                  shown IS NOT NULL
           FROM chunks c CROSS JOIN texts t ON t.id = c.text_id
           WHERE version_id = ? AND position >= ? AND position < ? ORDER BY position""",
        (version_id, start, stop),
    )
    return [StoredChunk(*row) for row in rows]


class OwnTexts(NamedTuple):
    texts: list[str]  # What each chunk adds. Joined, they are the file's text, once.
    # By position, for the chunks that are laid out on a page. These are guesses, and are never quoted.
    cells: dict[int, str]  # Their cells, each on one line.
    labelled: dict[int, str]  # The same with the columns' names.


def own_texts(db: Db, version_id: int, start: int = 0, stop: int = 2**62) -> OwnTexts:
    text = "(SELECT text FROM texts WHERE id = text_id)"
    on_page = "iif(shown IS NOT NULL AND page IS NOT NULL, {}, NULL)".format
    rows = db.execute(
        f"""SELECT coalesce(gap, char(10)) || coalesce(substr(shown, repeated + 1), own, substr({text}, repeated + 1)),
                   part, {on_page("own")}, {on_page(text)}
            FROM chunks WHERE version_id = ? AND position >= ? AND position < ? ORDER BY position""",
        (version_id, start, stop),
    )
    found, previous = OwnTexts([], {}, {}), None
    for position, (added, part, cells, labelled) in enumerate(rows, start):
        # No phrase runs from one attachment or message into the next.
        if part != previous and found.texts:
            found.texts[-1] += "\n|"
        found.texts.append(added)
        previous = part
        if labelled:
            found.cells[position], found.labelled[position] = cells or "", labelled
    return found
