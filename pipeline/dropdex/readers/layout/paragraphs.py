"""Lines in reading order become headings, paragraphs, and the rows of tables."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from itertools import pairwise
from statistics import median_low
from typing import Literal

from dropdex.readers.cleaning import squeeze, unspaced
from dropdex.readers.layout.pieces import HYPHENS, Line, Piece, carries_on, enclose, join_lines
from dropdex.readers.text import LIST_ITEM

_LIGATURES = str.maketrans({"ﬀ": "ff", "ﬁ": "fi", "ﬂ": "fl", "ﬃ": "ffi", "ﬄ": "ffl", "ﬅ": "st", "ﬆ": "st"})
# TeX draws an accent and then its letter.
_ACCENTS = {"¨": "\u0308", "´": "\u0301", "ˆ": "\u0302", "˜": "\u0303", "ˇ": "\u030c", "˚": "\u030a"}
_LOOSE_ACCENT = re.compile("(¨|(?<![a-z])´|´(?=[aeiouı])|[ˆ˜ˇ˚])([A-Za-zı])")
_LEADER = re.compile(r"(?: ?\.){5,}+")
_FIGURE = re.compile(r"(?<!\S)[^\w\s]*\d[\d.,/:%)-]*(?!\S)")
_SENTENCE_END = re.compile(r"[.!?:。！？][\"'”’)\]]*$")
_LARGER = 1.15


@dataclass(frozen=True)
class Passage:
    kind: Literal["heading", "paragraph", "line"]
    text: str
    size: float


def body_size(pieces: Iterable[Piece]) -> float:
    sizes: Counter[float] = Counter()
    for piece in pieces:
        sizes[round(piece.size * 2) / 2] += len(piece.text)
    return max(sizes, key=sizes.__getitem__, default=0.0)


def passages(regions: Sequence[Sequence[Line]]) -> list[Passage]:
    pieces = [piece for region in regions for line in region for piece in line]
    body = body_size(pieces)
    page = " ".join(piece.text for piece in pieces).lower()[:50_000]
    groups: list[tuple[bool, list[Piece]]] = []
    for region in regions:
        rows = [enclose(line, " ".join(piece.text for piece in line)) for line in region]
        steps = [(b.top - a.top) / (b.size or 1) for a, b in pairwise(rows)]
        pitch = min(median_low(steps), 2.4) if steps else 0.0
        for index, (line, row) in enumerate(zip(region, rows, strict=True)):
            tabular = _is_table_row(
                line, row.text, [*region[max(0, index - 1) : index], *region[index + 1 : index + 2]]
            )
            if groups and _continues(groups[-1], row, tabular, pitch if index else None, body):
                groups[-1] = False, groups[-1][1]
                groups[-1][1].append(row)
            else:
                groups.append((tabular, [row]))
    found = (_passage(tabular, rows, body, page) for tabular, rows in groups)
    return [passage for passage in found if passage.text]


def _passage(tabular: bool, rows: list[Piece], body: float, page: str) -> Passage:
    text = _LEADER.sub(" … ", join_lines([row.text for row in rows], page))
    if not text.isascii():
        text = _LOOSE_ACCENT.sub(lambda found: found[2].replace("ı", "i") + _ACCENTS[found[1]], text)
        text = text.translate(_LIGATURES)
    text, size = squeeze(text), rows[0].size
    wordlike = sum(map(str.isalpha, text[:200])) > max(2, len(text) / 2)
    if (
        size > _LARGER * body
        and wordlike
        and not tabular
        and len(text) <= 150
        and not text.endswith((".", ","))
    ):
        return Passage("heading", text, size)
    return Passage("line" if tabular or LIST_ITEM.match(text) else "paragraph", text, size)


def _is_table_row(line: Line, text: str, neighbours: Sequence[Line]) -> bool:
    cells = line[1:] if len(line[0].text) <= 3 else line  # A bullet or a number stands apart in prose too.
    if any(max(b.left - a.right, a.left - b.right) > 1.8 * a.size for a, b in pairwise(cells)):
        return True
    others = [other for neighbour in neighbours for other in neighbour[1:20]]
    if any(abs(cell.left - other.left) < cell.size / 10 for cell in cells[1:20] for other in others):
        return True
    figures = len(_FIGURE.findall(text))
    return figures >= 3 and figures * 2 > text.count(" ")


def _continues(
    group: tuple[bool, list[Piece]], row: Piece, tabular: bool, pitch: float | None, body: float
) -> bool:
    """Whether the row belongs to the paragraph before it. `pitch` is None at the top of a column."""
    was_tabular, rows = group
    last = rows[-1]
    if abs(row.size - last.size) > 0.25 * max(row.size, last.size) or len(rows) > 500:
        return False
    broken = last.text.endswith(HYPHENS) and last.text[-2:-1].isalpha() and row.text[0].isalpha()
    ended = _SENTENCE_END.search(last.text[-4:]) is not None
    alike = abs(row.size - last.size) < 0.05 * row.size
    if pitch is None:
        return not tabular and (broken or (not ended and alike and last.wordy and carries_on(row.text)))
    if row.top - last.top > max(1.3 * pitch, 1.5) * max(row.size, last.size):
        return False
    if broken:
        return True
    if tabular or was_tabular or LIST_ITEM.match(row.text):
        return False
    if row.text[0].islower():
        return True
    if (row.size > _LARGER * body) != (last.size > _LARGER * body):
        return False
    if last.size > _LARGER * body and not ended:
        return alike
    first_word = 1 if unspaced(row.text[0]) else len(row.text.partition(" ")[0])
    room = max(row.right, *(other.right for other in rows[-3:])) - last.right
    full = room < (first_word + 2) * (row.right - row.left) / len(row.text)
    indented = row.left - last.left > 0.7 * row.size
    return full and last.wordy and not (ended and indented)
