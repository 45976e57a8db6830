"""Finds the tables on one page."""

from collections import Counter
from collections.abc import Sequence

from dropdex.readers.formats.pdf.tables.aligned import aligned_tables
from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.formats.pdf.tables.plausibility import is_plausible
from dropdex.readers.formats.pdf.tables.regions import regions
from dropdex.readers.formats.pdf.tables.ruled import grids, ruled_table
from dropdex.readers.formats.pdf.tables.ruling import Ruling
from dropdex.readers.formats.pdf.tables.thresholds import BASELINE_STEP, SHORT_CELL
from dropdex.readers.layout import Piece

_MIN_CELLS = 3  # A page of prose has fewer short pieces that share a line, in its header and footer.


def find_tables(main: Sequence[Piece], sideways: Sequence[Piece], ruling: Ruling) -> list[FoundTable]:
    """From top to bottom. `sideways` are upright copies of the text that is turned on its side."""
    has_cells = _has_cells(main)
    if not has_cells and not ruling.vertical:
        return []
    tables, free, turned = [], [*main, *sideways], set(map(id, sideways))
    for grid in grids(ruling):
        grid.add_labels(free)
        inside = [piece for piece in free if grid.holds(piece)]
        if (table := ruled_table(grid, inside, turned, ruling)) and is_plausible(table):
            tables.append(table)
            free = _without(free, table.pieces)

    for copy in sideways:  # Sideways names stand on the line of the other names.
        copy.top = copy.bottom - copy.size
    if _has_cells(free) if tables or sideways else has_cells:
        for lines in regions(free):
            tables += filter(is_plausible, aligned_tables(lines, ruling))
    return sorted(tables, key=lambda table: table.top)


def _has_cells(pieces: Sequence[Piece]) -> bool:
    """A quick test that most pages of prose fail: two short pieces share their line, or follow dot leaders."""
    levels = [round(piece.bottom / BASELINE_STEP) for piece in pieces]
    shared = Counter(levels)
    beside = sum(
        (shared[level] > 1 and len(piece.text) > 1) or piece.text.isdecimal()
        for piece, level in zip(pieces, levels, strict=True)
        if 0 < len(piece.text) < SHORT_CELL
    )
    return beside >= _MIN_CELLS or sum("...." in piece.text or ". . ." in piece.text for piece in pieces) > 1


def _without(pieces: Sequence[Piece], taken: Sequence[Piece]) -> list[Piece]:
    ids = set(map(id, taken))
    return [piece for piece in pieces if id(piece) not in ids]
