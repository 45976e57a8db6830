"""Finds the text that is too small to read."""

from collections import defaultdict
from collections.abc import Iterator, Mapping
from statistics import median

from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.formats.pdf.shown.suspects import Screen
from dropdex.readers.visibility import MIN_POINTS

# A plan or a chart, which a person zooms in to read, has more shapes that are not boxes, or more lines.
_DRAWING_SHAPES, _DRAWING_LINES = 20, 500
_MIN_DRAWING_POINTS = 0.3  # A label of 6 points on an A0 plan that was reduced to a small figure.
_RECTANGLE = 5  # Segments.
_RULE = 3.0  # In points. A table's lines are no thicker.
_MIN_PAGE = 200  # In points, the longer side. A smaller page, such as a label, is shown enlarged.


def too_small(
    glyphs: Glyphs, characters: Mapping[int, list[int]], screen: Screen, page: int
) -> Iterator[int]:
    """`characters` has the indexes of each text object that may be hidden."""
    by_size: defaultdict[float, list[int]] = defaultdict(list)
    for address, own in characters.items():
        if (size := screen.size(address)) < MIN_POINTS and not screen.is_unpainted(address):
            by_size[round(size, 2)] += own
    for size, indexes in by_size.items():
        # A bitmap font has a scale of its own, so its letters must be small too.
        inks = [glyphs.ink(index) for index in indexes if glyphs.text[index].isalnum()]
        if not inks or median(min(ink[2] - ink[0], ink[3] - ink[1]) for ink in inks) >= MIN_POINTS:
            continue
        least = _MIN_DRAWING_POINTS if _is_drawing(screen) else MIN_POINTS
        zoom = max(screen.features.user_unit(page), _MIN_PAGE / max(*screen.page.get_size(), 1), 1)
        if size * zoom < least:
            yield from indexes


def _is_drawing(screen: Screen) -> bool:
    shapes = (
        each.segments != _RECTANGLE and min(each.box[2] - each.box[0], each.box[3] - each.box[1]) > _RULE
        for each in screen.objects.graphics
    )
    strokes = (graphic.stroked for graphic in screen.objects.graphics)
    return sum(shapes) >= _DRAWING_SHAPES or sum(strokes) >= _DRAWING_LINES
