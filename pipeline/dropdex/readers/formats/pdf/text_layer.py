"""Reads a PDF page's text as pieces with bounding boxes, together with what is drawn over and around it."""

import re
from bisect import bisect
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from itertools import chain, pairwise

import pypdfium2

from dropdex.errors import Problem
from dropdex.readers.formats.pdf import right_to_left, symbols
from dropdex.readers.formats.pdf.annotations import Annotations
from dropdex.readers.formats.pdf.drawings import Rule, drawings
from dropdex.readers.formats.pdf.features import Features
from dropdex.readers.formats.pdf.fonts import mark_bold
from dropdex.readers.formats.pdf.geometry import Box, on_page, upright
from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.formats.pdf.links import add_links
from dropdex.readers.formats.pdf.objects import PageObjects
from dropdex.readers.formats.pdf.pictures import Image, images
from dropdex.readers.formats.pdf.shown import marks, shown_text
from dropdex.readers.formats.pdf.strikes import mark_struck
from dropdex.readers.formats.pdf.ticks import DRAWN_TICKS, read_ticks
from dropdex.readers.formats.pdf.words import Words
from dropdex.readers.items import Unseen
from dropdex.readers.layout import Piece, Word
from dropdex.readers.layout.line_numbers import without_line_numbers
from dropdex.readers.layout.pieces import BOTTOM, LEFT, RIGHT
from dropdex.readers.layout.side_by_side import Divider, number_blocks
from dropdex.readers.layout.spacing import close_up

OVERLAID = 4  # The key in `turns` of watermarks and slanted text. Their boxes are no place on the page.
_LARGE = 24  # In points: the smallest level text that may be a watermark.
_MAX_LARGE = 40
_TALL = 60  # In points: the shortest line that may divide panels.
_MIN_DIVIDED_GAP = 0.4  # In ems, between two words with a divider between them: more than a space.
_HALF = re.compile("[\ud800-\udfff]")  # PDFium counts in UTF-16, so a character may come as two halves.


@dataclass
class TextLayer:
    """A page's pieces, keyed by rotation in quarter turns. The rotation with the most text comes first."""

    turns: dict[int, list[Piece]]
    box: Box
    unmapped: float  # The share of words in a font that has no Unicode mapping.
    rules: list[Rule] = field(default_factory=list)  # In the upright coordinates of the main text.
    problems: list[Problem] = field(default_factory=list)  # Warnings about the page.
    unseen: list[Unseen] = field(default_factory=list)
    images: list[Image] = field(default_factory=list)

    @property
    def main(self) -> list[Piece]:
        return next(iter(self.turns.values()), [])

    def places(self) -> Iterator[tuple[Box, str]]:
        """Each piece's box on the page, and its text."""
        turns = (pair for pair in self.turns.items() if pair[0] != OVERLAID)
        return ((on_page(piece, turn), piece.text) for turn, pieces in turns for piece in pieces)

    @property
    def extent(self) -> tuple[float, float]:
        """The top and bottom of the page, rotated so that its main text is upright."""
        _, top, _, bottom = upright(self.box, next(iter(self.turns), 0))
        return top, bottom


def text_layer(
    page: pypdfium2.PdfPage, annotations: Annotations, features: Features, number: int
) -> TextLayer:
    objects = PageObjects(page)
    with shown_text(page, objects, annotations, features, number) as (glyphs, text, unseen):
        if features.has_symbol_fonts:
            text = symbols.with_symbols(glyphs, text, objects)
        text, lost = symbols.identify(glyphs, text)
        rest, backwards = right_to_left.take_lines(glyphs, text)
        words = Words(glyphs, rest)
        mark_bold(chain.from_iterable(words.turns.values()), glyphs, words.starts)
        for turn, pieces in backwards.items():
            words.turns[turn] = sorted(words.turns[turn] + pieces, key=lambda piece: piece.order)
        for piece in chain.from_iterable(words.turns.values()) if unseen else ():
            marks.mend(piece)
        by_amount = sorted(words.turns.items(), key=lambda item: -sum([len(piece.text) for piece in item[1]]))
        sample = words.starts[::8]
        unmapped = sum(map(glyphs.is_unmapped, sample)) / max(len(sample), 1)
        turns = {turn: close_up(_without_copies(pieces)) for turn, pieces in by_amount}
        layer = TextLayer(turns, page.get_bbox(), unmapped)
        layer.unseen = unseen
        starts = [piece.order for piece in layer.main]
        if lost or (starts and symbols.hides_text_in_spaces(glyphs, text, starts)):
            layer.problems.append(symbols.UNKNOWN_GLYPHS)
        overlaid = [*map(marks.with_marks, words.slanted), *_take_watermarks(layer.main)]
        if layer.main:
            _read_main_text(objects, annotations, glyphs, layer)
    if overlaid:
        layer.turns = layer.turns or {0: []}
        layer.turns[OVERLAID] = [
            Piece(phrase, 0, 9 * line, 1, 9 * line + 1, 1, words=[Word(phrase, 0, 1)])
            for line, phrase in enumerate(dict.fromkeys(overlaid))
        ]
    layer.images = images(objects, layer.box, layer.places())
    halves = not text.isascii() and _HALF.search(text)
    for pieces in layer.turns.values():
        for order, piece in enumerate(pieces):
            piece.order = order
            if halves:
                piece.text = _paired(piece.text)
                piece.words = [replace(word, text=_paired(word.text)) for word in piece.words]
    return layer


def _read_main_text(objects: PageObjects, annotations: Annotations, glyphs: Glyphs, layer: TextLayer) -> None:
    turn, pieces = next(iter(layer.turns.items()))
    layer.rules, shapes, areas = drawings(objects, turn)
    dividers = _dividers(layer.rules)
    pieces[:] = without_line_numbers(list(_split(pieces, dividers)) if dividers else pieces)
    add_links(pieces, annotations.links, turn)
    boxes = (upright(box, turn) for box in annotations.struck)
    struck = [Rule("horizontal", left, y := (top + low) / 2, right, y) for left, top, right, low in boxes]
    mark_struck(pieces, layer.rules + struck, glyphs, turn)
    fields = (upright(box, turn) for box in annotations.fields)
    if read_ticks(pieces, shapes, areas, fields):
        layer.problems.append(DRAWN_TICKS)
    number_blocks(pieces, dividers)


def _without_copies(pieces: list[Piece]) -> list[Piece]:
    """Some programs draw a part of a text again in the same place, for each cell or band that it reaches into."""
    for edge in (LEFT, RIGHT):
        places = list(zip(map(round, map(BOTTOM, pieces)), map(round, map(edge, pieces)), strict=True))
        if len(set(places)) < len(places):
            longest = dict(sorted(zip(places, pieces, strict=True), key=lambda pair: len(pair[1].text)))
            pieces = [
                piece
                for place, piece in zip(places, pieces, strict=True)
                if piece is longest[place] or piece.text not in longest[place].text
            ]
    return pieces


def _take_watermarks(pieces: list[Piece]) -> list[str]:
    """Remove large level text that lies over lines of smaller text, and return it."""
    taken = []
    for large in [piece for piece in pieces if piece.size >= _LARGE and len(piece.text) > 2][:_MAX_LARGE]:
        top, baseline = large.top + large.size / 5, large.bottom - large.size / 5
        if any(
            top < piece.middle < baseline
            and piece.size * 2 < large.size
            and min(piece.right, large.right) - max(piece.left, large.left) > large.size
            for piece in pieces
        ):
            pieces.remove(large)
            taken.append(large.text)
    return taken


def _dividers(rules: list[Rule]) -> list[Divider]:
    """The tall vertical lines that no horizontal line meets between their ends."""
    tall = [rule for rule in rules if rule.kind == "vertical" and rule.bottom - rule.top > _TALL][:_MAX_LARGE]
    across = [rule for rule in rules if rule.kind == "horizontal"] if tall else []
    return sorted(
        ((rule.left + rule.right) / 2, rule.top, rule.bottom)
        for rule in tall
        if not any(
            other.left - 2 < rule.left < other.right + 2 and rule.top + 4 < other.top < rule.bottom - 4
            for other in across
        )
    )


def _split(pieces: list[Piece], dividers: list[Divider]) -> Iterator[Piece]:
    """Split each piece where a divider runs between two of its words."""
    for piece in pieces:
        xs = [
            x for x, top, bottom in dividers if piece.left < x < piece.right and top < piece.middle < bottom
        ]
        cuts = [
            at
            for at, (a, b) in enumerate(pairwise(piece.words if xs else ()), 1)
            if bisect(xs, a.right) < bisect(xs, b.left) and b.left - a.right > _MIN_DIVIDED_GAP * piece.size
        ]
        for start, end in pairwise([0, *cuts, len(piece.words)]):
            part = replace(piece) if cuts else piece
            if cuts:
                part.rewrite(piece.words[start:end])
            yield part


def _paired(text: str) -> str:
    return text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
