"""Turns a slide into items: its title, its shapes in the order that they are seen, then what it does not show."""

import unicodedata
from collections.abc import Iterable, Iterator, Sequence

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.runs import joined
from dropdex.readers.formats.office.slides.order import reading_order
from dropdex.readers.formats.office.slides.pictures import slide_pictures
from dropdex.readers.formats.office.slides.shapes import Shape, Slide, Text
from dropdex.readers.formats.office.slides.sight import NotShown, not_shown
from dropdex.readers.items import Heading, Item, Line, Link, Paragraph, Place, Table, Unseen
from dropdex.readers.tables import Cell
from dropdex.readers.visibility import REDACTED
from dropdex.text.cleaning import squeeze

_DIRECTION_SAMPLE = 1_000  # In characters.
_TICKS = frozenset("✓✔✗✘☐☑☒")  # As bullets, these say whether an item applies.
_ALL_SHOWN = NotShown({}, {})


def slide_items(
    page: int, slide: Slide, before: Iterable[Slide] = (), after: Iterable[Slide] = ()
) -> Iterator[Item]:
    """The slides just `before` and `after` it are asked for only if it has pictures."""
    yield Place(page)
    items = list(_Writer(not_shown(slide), _is_right_to_left(slide.shapes)).slide(slide.shapes))
    items += slide_pictures(slide, before, after)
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
        shown = (each for each in filled if self._why(each) is not LeftOut.HIDDEN_SHAPE)
        seen = [(each.box, each) for each in shown if each.box and not each.is_title]
        order = reading_order([box for box, _ in seen], self._right_to_left)
        titles = (shape for shape in filled if shape.is_title)
        for shape in dict.fromkeys([*titles, *(seen[index][1] for index in order), *filled]):
            yield from self._ordered(shape.members) if shape.members and not shape.hidden else [shape]

    def _shape(self, shape: Shape) -> Iterator[Item]:
        if not (why := self._why(shape)):
            yield from self._content(shape)
            return
        if why is LeftOut.REDACTED:
            yield Line(REDACTED)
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
        whole, links = " ".join(line for line, _ in lines if line), [link for _, own in lines for link in own]
        return Cell(whole, *shape.span, shape.is_header, bold and bool(whole), links)

    def _paragraph(self, shape: Shape, text: Text) -> tuple[str, list[Link]]:
        hidden = self._unseen.words.get(shape)
        runs = joined(text.runs, hidden.get if hidden else None, shape.url)
        line = squeeze(runs.text())
        return f"{text.bullet} {line}" if line and text.bullet in _TICKS else line, runs.links

    def _hidden_words(self, shapes: Sequence[Shape]) -> Iterator[Unseen]:
        for shape in filter(self._unseen.words.get, shapes):
            unseen = self._unseen.words[shape].get
            pieces = [piece for text in shape.texts for piece in joined(text.runs, unseen).unseen()]
            for what in dict.fromkeys(piece.what for piece in pieces):
                yield Unseen(what, "\n".join(str(piece.content) for piece in pieces if piece.what is what))


def _has_content(shape: Shape) -> bool:
    if shape.items or any(run.text.strip() for text in shape.texts for run in text.runs):
        return True
    return any(map(_has_content, shape.parts()))


def _is_right_to_left(shapes: Sequence[Shape]) -> bool:
    text = "".join(text for shape in shapes for text in shape.all_text())[:_DIRECTION_SAMPLE]
    directions = [] if text.isascii() else list(map(unicodedata.bidirectional, text))
    return directions.count("R") + directions.count("AL") > directions.count("L")
