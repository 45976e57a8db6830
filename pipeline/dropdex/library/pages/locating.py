"""Compares the words on a page with the index's text of it, by their letters and digits alone.

The two differ in spacing, hyphens and order, so a word counts as found only in a run that each of them has once.
"""

import math
import re
import unicodedata
from collections.abc import Iterator, Sequence
from itertools import accumulate, pairwise
from typing import NamedTuple

SECRET = "[secret]"
# A script without spaces has a word for each character. PDFium has marks of its own for a hyphen at a line's end.
WORD = re.compile("[\u2e80-\u9fff]|[^\\s\x02\ufffe\u2e80-\u9fff]+")
_NOT_COMPARED = re.compile(r"[\W_]+")
_MIN_RUN = 4  # In characters. A shorter run is unique by chance.
_MAX_GAP = 1.5  # In heights of a word. Words that are further apart, as cells are, get separate strokes.

Point = tuple[float, float]


class Word(NamedTuple):
    key: str
    corners: tuple[Point, ...]  # In pixels, clockwise from the top left as one reads it.

    @property
    def height(self) -> float:
        return math.dist(self.corners[0], self.corners[3])

    def offset(self, point: Point) -> complex:
        """How far the point is after the word's end, and below its top."""
        start, end = complex(*self.corners[0]), complex(*self.corners[1])
        return (complex(*point) - end) * abs(end - start) / ((end - start) or 1)


def key(text: str) -> str:
    """A masked secret becomes a character that no word has."""
    parts = text.split(SECRET)
    return "\0".join(_NOT_COMPARED.sub("", unicodedata.normalize("NFKD", part).casefold()) for part in parts)


def on_line(text: str, corners: Sequence[Point]) -> Iterator[Word]:
    """OCR gives a box for each line, which its characters share evenly."""
    top_left, top_right, low_right, low_left = (complex(*corner) for corner in corners)
    for word in WORD.finditer(text):
        start, end = word.start() / len(text), word.end() / len(text)
        top = (top_left + (top_right - top_left) * share for share in (start, end))
        low = (low_left + (low_right - low_left) * share for share in (end, start))
        yield Word(key(word[0]), tuple((point.real, point.imag) for point in (*top, *low)))


def passage(words: list[Word], texts: Sequence[str]) -> list[Word]:
    """The words of the second of the page's three texts."""
    before, inside, after = map(key, texts)
    text, compared = before + inside + after, [word for word in words if word.key]
    places: dict[Word, int] = {}
    taken = bytearray(len(text))
    # Prose is indexed in about the order in which it is drawn, and a table line by line.
    runs = [run for order in (compared, _by_line(compared)) for run in _runs(order, text)]
    for _, at, run in sorted(runs, reverse=True):
        for word in run:
            if word not in places and not any(taken[at : at + len(word.key)]):
                places[word], taken[at : at + len(word.key)] = at, b"\1" * len(word.key)
            at += len(word.key)
    found = {word for word, at in places.items() if len(before) <= at < len(before) + len(inside)}
    return [word for word in words if word in found]


def lacks_most(found: list[Word], text: str) -> bool:
    return 2 * sum(len(word.key) for word in found) < len(key(text))


def strokes(words: list[Word]) -> Iterator[list[Point]]:
    """A polygon for each word, and one for each space between two of a line."""
    yield from ([*word.corners] for word in words)
    for word, following in pairwise(words):
        gap = word.offset(following.corners[0])
        if abs(gap.imag) < word.height / 2 and 0 < gap.real < _MAX_GAP * word.height:
            yield [word.corners[1], following.corners[0], following.corners[3], word.corners[2]]


def _by_line(words: list[Word]) -> list[Word]:
    if not words:
        return []
    level = max(words, key=lambda word: math.dist(*word.corners[:2]))  # The longest shows best how lines run.
    ordered = sorted(words, key=lambda word: level.offset(word.corners[3]).imag)
    lows = [level.offset(word.corners[3]).imag for word in ordered]
    breaks = (
        low - above > word.height / 3
        for word, low, above in zip(ordered, lows, [lows[0], *lows], strict=False)
    )
    lines = dict(zip(ordered, accumulate(breaks), strict=True))
    return sorted(words, key=lambda word: (lines[word], level.offset(word.corners[0]).real))


def _runs(words: list[Word], text: str) -> Iterator[tuple[int, int, list[Word]]]:
    """The length, the place in the text, and the words of each run."""
    page, start = "".join(word.key for word in words), 0
    while start < len(words):
        run, at, end = "", 0, start
        while end < len(words) and (found := text.find(run + words[end].key, at)) >= 0:
            run, at, end = run + words[end].key, found, end + 1
        if len(run) >= _MIN_RUN and text.count(run) == 1 == page.count(run):
            yield len(run), at, words[start:end]
        # Its last word may have followed by chance, and belong to the next run.
        start = max(start + 1, end - 1)
