"""Turns a slide into items: its title, its shapes in the order that they are seen, then its notes."""

import unicodedata
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dropdex.readers.formats.office.slide_order import Box, reading_order
from dropdex.readers.items import Heading, Item, Line, Paragraph, Place

_DIRECTION_SAMPLE = 1_000  # In characters.


class Text(NamedTuple):
    text: str
    level: int = 0


class Shape(NamedTuple):
    box: Box | None
    texts: Sequence[Text] = ()
    items: Sequence[Item] = ()  # A table, a chart or a diagram.
    members: Sequence["Shape"] = ()  # Of a group.
    is_title: bool = False


def slide_items(page: int, shapes: Sequence[Shape], notes: Sequence[Shape]) -> Iterator[Item]:
    yield Place(page)
    ordered = list(_ordered(shapes, _is_right_to_left(shapes)))
    title = next((shape for shape in ordered if shape.is_title), None)
    if title:
        yield Heading(1, " ".join(text for text, _ in title.texts))
    for shape in ordered:
        if shape is not title:
            yield from (Line(f"{'  ' * level}- {text}" if level else text) for text, level in shape.texts)
            yield from shape.items
    yield from (Paragraph(text) for shape in _ordered(notes, False) for text, _ in shape.texts)


def _ordered(shapes: Sequence[Shape], right_to_left: bool) -> Iterator[Shape]:
    """The shapes that have something to read. A group stays together."""
    filled = [shape for shape in shapes if any(each.texts or each.items for each in _leaves([shape]))]
    placed = [(shape.box, shape) for shape in filled if shape.box and not shape.is_title]
    order = reading_order([box for box, _ in placed], right_to_left)
    for shape in (
        *(shape for shape in filled if shape.is_title),
        *(placed[index][1] for index in order),
        *(shape for shape in filled if not shape.box and not shape.is_title),
    ):
        yield from _ordered(shape.members, right_to_left) if shape.members else [shape]


def _leaves(shapes: Sequence[Shape]) -> Iterator[Shape]:
    for shape in shapes:
        yield from _leaves(shape.members) if shape.members else [shape]


def _is_right_to_left(shapes: Sequence[Shape]) -> bool:
    text = "".join(text for shape in _leaves(shapes) for text, _ in shape.texts)[:_DIRECTION_SAMPLE]
    directions = list(map(unicodedata.bidirectional, text))
    return directions.count("R") + directions.count("AL") > directions.count("L")
