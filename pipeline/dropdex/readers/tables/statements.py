"""Reads the habits of financial statements, which mark no header and put signs in cells of their own."""

import re
from collections.abc import Sequence

from dropdex.readers.tables.grid import Cell
from dropdex.readers.tables.thresholds import MAX_HEADER_ROWS
from dropdex.text.cells import CLOSING, OPENING, kind

Cells = Sequence[Cell]

_DASHES = ("-", "–", "—")
_LONGEST_SIGN = 4  # In characters, as for "US$(".
_FIRST_FIGURES = 5  # In rows. Figures begin so soon after the first label, which may head a section.


def with_signs_joined(row: Cells, header: Cells) -> Cells:
    """Move a lone "$", ")" or "%" to the figure beside it, unless `header` names the sign's column."""
    texts = [cell.text for cell in row]
    names = [cell.text for cell in header] if len(header) == len(row) else [""] * len(row)
    for at, text in enumerate(texts):
        if not 0 < len(text) <= _LONGEST_SIGN or names[at]:
            continue
        if re.fullmatch(OPENING, text) and at + 1 < len(texts) and _takes_sign(texts[at + 1]):
            texts[at : at + 2] = "", text + texts[at + 1]
        elif re.fullmatch(CLOSING, text) and at and _takes_sign(texts[at - 1]):
            texts[at - 1 : at + 1] = texts[at - 1] + text, ""
    return [
        cell if text == cell.text else cell._replace(text=text) for cell, text in zip(row, texts, strict=True)
    ]


def header_rows(rows: Sequence[Cells]) -> int | None:
    """Count the rows above the first label, if they name columns of figures. The corner may hold a unit."""
    found = 0
    for number, row in enumerate(rows):
        corner, *others = [cell.text for cell in row] or [""]
        if any(map(_is_figure, others)) or (corner and not (corner[0] == "(" and corner[-1] == ")")):
            figures = any(
                _is_figure(cell.text)
                for below in rows[number : number + _FIRST_FIGURES]
                for cell in below[1:]
            )
            return number if corner and figures and 0 < found <= MAX_HEADER_ROWS else None
        found += any(others)
    return None


def _is_figure(text: str) -> bool:
    return text in _DASHES or kind(text) == "figure"


def _takes_sign(text: str) -> bool:
    """A figure may lack the other half of its brackets, which is in a cell of its own too."""
    return text in _DASHES or kind(text.strip("()")) in ("figure", "year")
