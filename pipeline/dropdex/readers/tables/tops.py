"""What stands above a table's body: its titles and its header."""

from collections.abc import Iterable, Sequence
from typing import NamedTuple

from dropdex.readers.tables.grid import Row
from dropdex.readers.tables.thresholds import MAX_TITLE, MAX_TITLES
from dropdex.text.cleaning import squeeze
from dropdex.text.vocabulary import split_unit

_END_ROWS = 3  # Of many titles and notes, so many first and last ones head the table.


class Top(NamedTuple):
    titles: Sequence[Row] = ()
    header: Sequence[Row] = ()
    marked: bool = False  # The file or a setting says which rows are the header, or that there are none.
    form: bool = False  # Labels and values alternate along each row.
    lines: Sequence[str] = ()  # Earlier text that may be the table's title.
    # What heads the table above it on a sheet, and may head this one too. It is `marked` if it was not in doubt.
    earlier: "Top | None" = None

    @property
    def main_titles(self) -> list[Row]:
        kinds = ([row for row in self.titles if (row.filled == 1) == lone] for lone in (True, False))
        ends = (row for rows in kinds for row in (*rows[:_END_ROWS], *rows[_END_ROWS:][-_END_ROWS:]))
        return sorted(ends, key=lambda row: row.number)

    def for_next(self, notes: Sequence[Row], is_sure: bool) -> "Top":
        """A sheet's unit holds for its later tables, and so does the first of several titles."""
        titles = self.main_titles
        lone = [row for row in titles if row.filled == 1]
        general = [row for row in lone if row is lone[0] is not lone[-1] or caption_and_unit([row])[1]]
        names = [*(row for row in titles if row.filled > 1), *self.header, *notes] if self.header else []
        earlier = self.earlier or Top(general)
        return Top(earlier.titles, names or earlier.header, is_sure)


def caption_and_unit(titles: Iterable[Row]) -> tuple[str, str]:
    """Take them from the short rows of one cell above a table."""
    texts = [squeeze(row.text) for row in titles if row.filled == 1 and len(row.text) <= MAX_TITLE]
    texts = [text for text in texts if text[0] != "#" and any(map(str.isalnum, text))]
    unit = ""
    for at, text in enumerate(texts):
        if not unit:
            texts[at], unit = split_unit(text)
    return ", ".join([*filter(None, texts)][:MAX_TITLES]), unit
