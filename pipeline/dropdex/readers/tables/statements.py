"""Reads the habits of financial statements, which mark no header and put signs in cells of their own."""

import re
from collections.abc import Sequence

from dropdex.readers.tables.grid import Cell

Cells = Sequence[Cell]

_OPENING = re.compile(r"(?:[A-Z]{0,2}\$|[€£¥₹])\(?")
_CLOSING = re.compile(r"\)|\)? ?%\)?")
_FIGURE = re.compile(r"[-+−($€£¥₹ ]{0,4}\.?\d[\d.,]*[)% ]{0,3}|[-–—]")
_YEAR = re.compile(r"(?:19|20)\d\d")
_MAX_HEADER_ROWS = 4


def with_signs_joined(row: Cells, header: Cells) -> Cells:
    """Move a lone "$", ")" or "%" to the figure beside it, unless `header` names the sign's column."""
    texts = [cell.text for cell in row]
    names = [cell.text for cell in header] if len(header) == len(row) else [""] * len(row)
    for at, text in enumerate(texts):
        if not 0 < len(text) <= 4 or names[at]:
            continue
        if _OPENING.fullmatch(text) and at + 1 < len(texts) and _FIGURE.fullmatch(texts[at + 1]):
            texts[at : at + 2] = "", text + texts[at + 1]
        elif _CLOSING.fullmatch(text) and at and _FIGURE.fullmatch(texts[at - 1]):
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
            figures = any(_is_figure(cell.text) for below in rows[number : number + 5] for cell in below[1:])
            return number if corner and figures and 0 < found <= _MAX_HEADER_ROWS else None
        found += any(others)
    return None


def _is_figure(text: str) -> bool:
    return bool(_FIGURE.fullmatch(text)) and not _YEAR.fullmatch(text)
