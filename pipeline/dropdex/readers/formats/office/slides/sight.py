"""Finds what a slide does not show. In any doubt, it is shown."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.slides.areas import Placed, filled_area, placed, text_area
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import POINT, Shape, Slide
from dropdex.readers.visibility import Fill, Paint, blends_in, is_black

# Of painted shapes. Each text is compared with each of them, so a larger drawing hides nothing.
_MAX_LAYERS = 500
_BAND = 6 * POINT  # A line of this width can be the background of small text.
_SLACK = POINT  # Programs round positions, and no letter can be read in a strip of this width.


class NotShown(NamedTuple):
    shapes: dict[Shape, LeftOut]
    words: dict[Shape, dict[Look, LeftOut]]  # The runs of a shape that have this look.


class _Layer(NamedTuple):
    depth: int
    paint: Paint
    box: Box | None
    filled: Box | None


_ANYTHING = _Layer(-1, Fill.UNKNOWN, None, None)


def not_shown(slide: Slide) -> NotShown:
    """Shapes that the file itself marks as hidden are not listed."""
    found, shapes = NotShown({}, {}), list(placed(slide.shapes))
    backdrop = list(islice(placed(slide.backdrop), _MAX_LAYERS))
    layers = [_ANYTHING] if len(backdrop) == _MAX_LAYERS else list(_layers(backdrop, -len(backdrop)))
    own = list(_layers(shapes, 0))
    layers += own if len(own) <= _MAX_LAYERS else [_ANYTHING]
    covers = [layer for layer in layers if layer.filled and layer.paint is not Fill.UNKNOWN]
    colours = {slide.background, *(layer.paint for layer in layers)}
    may_blend = cache(lambda ink: any(blends_in(ink, colour) for colour in colours))
    for depth, each in enumerate(shapes):
        shape = each.shape
        # An animation may move, enlarge or colour it.
        if each.animated or not (shape.texts or shape.items or shape.rows):
            continue
        looks = {run.look for text in shape.texts for run in text.runs}
        if _is_outside(each, slide.box):
            found.shapes[shape] = LeftOut.HIDDEN_SHAPE
        elif cover := _cover(each, depth, covers):
            if shape.texts:
                found.words[shape] = dict.fromkeys(looks, _under(cover, LeftOut.HIDDEN_TEXT))
            else:
                found.shapes[shape] = _under(cover, LeftOut.HIDDEN_SHAPE)
        else:
            grounds: list[Paint] = []
            for look in looks:
                if not grounds and look.ink and may_blend(look.ink):
                    grounds = _grounds(text_area(each), depth, layers, slide.background)
                if what := look.unseen(grounds, slide.background):
                    found.words.setdefault(shape, {})[look] = what
    return found


def _layers(shapes: Sequence[Placed], first_depth: int) -> Iterator[_Layer]:
    for depth, each in enumerate(shapes, first_depth):
        if each.shape.fill is not Fill.CLEAR:
            yield _Layer(depth, each.shape.fill, each.box, filled_area(each))
        if (width := each.shape.line_width) >= _BAND:
            yield _Layer(depth, Fill.UNKNOWN, each.box and each.box.grown(width // 2, width // 2), None)


def _is_outside(each: Placed, slide: Box | None) -> bool:
    # Rows that run over the slide's edge still belong to a table that is shown.
    if not slide or not each.box or each.is_cell or each.box.meets(slide):
        return False
    return not (text_area(each) or slide).meets(slide)


def _cover(each: Placed, depth: int, covers: Sequence[_Layer]) -> _Layer | None:
    if not (box := each.box):
        return None
    near = [layer for layer in covers if layer.depth > depth and layer.filled and layer.filled.meets(box)]
    area = text_area(each) if near else None
    return next((layer for layer in reversed(near) if _fills(layer, area)), None)


def _fills(layer: _Layer, area: Box | None) -> bool:
    return bool(area and layer.filled and layer.filled.grown(_SLACK, _SLACK).holds(area))


def _grounds(area: Box | None, depth: int, layers: Sequence[_Layer], background: Paint) -> list[Paint]:
    """All that may be seen right behind the text."""
    grounds = []
    for layer in reversed(layers):
        if layer.depth <= depth and (not area or not layer.box or layer.box.meets(area)):
            grounds.append(layer.paint)
            if _fills(layer, area):
                return grounds
    return [*grounds, background]


def _under(cover: _Layer, otherwise: LeftOut) -> LeftOut:
    return LeftOut.REDACTED if is_black(cover.paint) else otherwise
