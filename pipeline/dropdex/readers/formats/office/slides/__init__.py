"""Turns a slide into items: its title, its shapes in the order that they are seen, then what it does not show."""

import re
import unicodedata
from collections.abc import Iterator, Mapping, Sequence
from itertools import groupby

from dropdex.model.left_out import LeftOut
from dropdex.readers.formats.office.slides.order import reading_order
from dropdex.readers.formats.office.slides.shapes import Look, Run, Shape, Slide, Text
from dropdex.readers.formats.office.slides.sight import NotShown, not_shown
from dropdex.readers.items import Heading, Item, Line, Link, Paragraph, Place, Table, Unseen
from dropdex.readers.symbol_fonts import translated
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import squeeze, struck, superscript

_DIRECTION_SAMPLE = 1_000  # In characters.
_REDACTED = "[redacted]"
_PRIVATE = re.compile("([\uf020-\uf0ff]+)")
_TICKS = frozenset("✓✔✗✘☐☑☒")  # As bullets, these say whether an item applies.
_ALL_SHOWN = NotShown({}, {})


def slide_items(page: int, slide: Slide) -> Iterator[Item]:
    yield Place(page)
    items = list(_Writer(not_shown(slide), _is_right_to_left(slide.shapes)).slide(slide.shapes))
    if notes := list(_Writer(_ALL_SHOWN, False).shapes(slide.notes)):
        said = [Paragraph(each.text, each.links) if isinstance(each, Line) else each for each in notes]
        items.append(Unseen(LeftOut.NOTES, said))
    items += (Unseen(LeftOut.COMMENT, text) for text in slide.comments if text.strip())
    yield from [Unseen(LeftOut.HIDDEN_SLIDE, items)] if slide.hidden and items else items


class _Writer:
    def __init__(self, unseen: NotShown, right_to_left: bool) -> None:
        self._unseen, self._right_to_left = unseen, right_to_left

    def slide(self, shapes: Sequence[Shape]) -> Iterator[Item]:
        ordered = list(self._ordered(shapes))
        if title := next((shape for shape in ordered if shape.is_title and not self._why(shape)), None):
            ordered.remove(title)
            cell = self._cell(title)
            if cell.text:
                yield Heading(1, cell.text, cell.links)
            yield from self._hidden_words([title])
        for shape in ordered:
            yield from self._shape(shape)

    def shapes(self, shapes: Sequence[Shape]) -> Iterator[Item]:
        for shape in self._ordered(shapes):
            yield from self._shape(shape)

    def _why(self, shape: Shape) -> LeftOut | None:
        return LeftOut.HIDDEN_SHAPE if shape.hidden else self._unseen.shapes.get(shape)

    def _ordered(self, shapes: Sequence[Shape]) -> Iterator[Shape]:
        """The shapes that have something to read. A group stays together, and what is not shown comes last."""
        filled = list(filter(_has_content, shapes))
        seen = [
            (s.box, s)
            for s in filled
            if s.box and not s.is_title and self._why(s) is not LeftOut.HIDDEN_SHAPE
        ]
        order = reading_order([box for box, _ in seen], self._right_to_left)
        titles = (shape for shape in filled if shape.is_title)
        for shape in dict.fromkeys([*titles, *(seen[index][1] for index in order), *filled]):
            yield from self._ordered(shape.members) if shape.members and not shape.hidden else [shape]

    def _shape(self, shape: Shape) -> Iterator[Item]:
        if not (why := self._why(shape)):
            yield from self._content(shape)
            return
        if why is LeftOut.REDACTED:
            yield Line(_REDACTED)
        yield Unseen(why, _Writer(_ALL_SHOWN, self._right_to_left)._content(shape))

    def _content(self, shape: Shape) -> Iterator[Item]:
        for text in shape.texts:
            line, links = self._paragraph(shape, text)
            if line:
                yield Line(f"{'  ' * text.level}- {line}" if text.level else line, links)
        if shape.rows:
            yield Table([[self._cell(cell) for cell in row] for row in shape.rows])
        if shape.members:
            yield from self.shapes(shape.members)
        elif self._unseen.words:
            yield from self._hidden_words([shape, *shape.parts()])
        yield from shape.items

    def _cell(self, shape: Shape) -> Cell:
        lines = [self._paragraph(shape, text) for text in shape.texts]
        bold = all(run.look.bold for text in shape.texts for run in text.runs if run.text.strip())
        joined, links = (
            " ".join(line for line, _ in lines if line),
            [link for _, links in lines for link in links],
        )
        return Cell(joined, *shape.span, shape.is_header, bold and bool(joined), links)

    def _paragraph(self, shape: Shape, text: Text) -> tuple[str, list[Link]]:
        hidden = self._unseen.words.get(shape)
        runs = list(_without(text.runs, hidden)) if hidden else text.runs
        if not (line := _written(runs)):
            return "", []
        links = []
        for url, same in groupby(runs, lambda run: run.look.url or shape.url):
            if url and (words := _written(list(same))) and words != _REDACTED:
                links.append(Link(words, url))
        return f"{text.bullet} {line}" if text.bullet in _TICKS else line, links

    def _hidden_words(self, shapes: Sequence[Shape]) -> Iterator[Unseen]:
        for shape in shapes:
            hidden = self._unseen.words.get(shape, {})
            pieces: dict[LeftOut, list[str]] = {}
            for text in shape.texts if hidden else ():
                for what, runs in groupby(text.runs, lambda run: hidden.get(run.look)):  # noqa: B023
                    if what and (words := _written(list(runs))):
                        pieces.setdefault(what, []).append(words)
            yield from (Unseen(what, "\n".join(words)) for what, words in pieces.items())


def _without(runs: Sequence[Run], hidden: Mapping[Look, LeftOut]) -> Iterator[Run]:
    for what, same in groupby(runs, lambda run: hidden.get(run.look)):
        if not what:
            yield from same
        elif what is LeftOut.REDACTED and (words := "".join(run.text for run in same)).strip():
            yield Run(words.replace(words.strip(), _REDACTED), Look())
        else:
            yield Run(" ", Look())


def _written(runs: Sequence[Run]) -> str:
    pieces = [""]
    for (raised, crossed), same in groupby(runs, lambda run: (run.look.raised, run.look.struck)):
        if words := "".join(map(_characters, same)):
            words = superscript(words, pieces[-1].removesuffix("~~")) if raised else words
            pieces.append(struck(words) if crossed else words)
    return squeeze("".join(pieces).replace("~~~~", ""))


def _characters(run: Run) -> str:
    text, look = run
    if not look.symbol_font or text.isascii():
        return translated(text, look.font)
    pieces = enumerate(_PRIVATE.split(text))
    return "".join(translated(piece, look.symbol_font if at % 2 else look.font) for at, piece in pieces)


def _has_content(shape: Shape) -> bool:
    if shape.items or any(run.text.strip() for text in shape.texts for run in text.runs):
        return True
    return any(map(_has_content, shape.parts()))


def _is_right_to_left(shapes: Sequence[Shape]) -> bool:
    text = "".join(text for shape in shapes for text in shape.all_text())[:_DIRECTION_SAMPLE]
    directions = [] if text.isascii() else list(map(unicodedata.bidirectional, text))
    return directions.count("R") + directions.count("AL") > directions.count("L")
