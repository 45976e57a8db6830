"""Finds what a slide does not show. In any doubt, it is shown."""

from collections.abc import Iterator, Sequence
from functools import cache
from itertools import islice
from typing import NamedTuple

from dropdex.model.left_out import LeftOut
from dropdex.readers.formats.office.slides.areas import Placed, filled_area, placed, text_area
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import POINT, Fill, Look, Paint, Shape, Slide
from dropdex.readers.visibility import MIN_POINTS, blends_in

_MAX_LAYERS = (
    500  # Painted shapes. Each text is compared with each of them, so a larger drawing hides nothing.
)
_BAND = 6 * POINT  # A line of this width can be the background of small text.
_SLACK = POINT  # Programs round positions, and no letter can be read in a strip of this width.
_MAX_BLACK = 48  # In each channel. Office's palette has "black, lighter 15%" at 38.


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
    colours = {
        paint for paint in (slide.background, *(layer.paint for layer in layers)) if isinstance(paint, tuple)
    }
    may_blend = cache(lambda ink: any(_blends(ink, colour) for colour in colours))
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
                found.words[shape] = dict.fromkeys(looks, _behind(cover.paint, LeftOut.HIDDEN_TEXT))
            else:
                found.shapes[shape] = _behind(cover.paint, LeftOut.HIDDEN_SHAPE)
        else:
            grounds: list[Paint] = []
            for look in looks:
                if not grounds and may_blend(look.ink):
                    grounds = _grounds(text_area(each), depth, layers, slide.background)
                if what := _faded(look, grounds, slide.background):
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


def _faded(look: Look, grounds: Sequence[Paint], background: Paint) -> LeftOut | None:
    if look.ink is Fill.CLEAR or (look.points is not None and look.points < MIN_POINTS):
        return LeftOut.HIDDEN_TEXT
    if look.highlight is not Fill.CLEAR:
        grounds = [look.highlight]
    if not grounds or not all(_blends(look.ink, ground) for ground in grounds):
        return None
    return LeftOut.HIDDEN_TEXT if _blends(look.ink, background) else _behind(look.ink, LeftOut.HIDDEN_TEXT)


def _blends(ink: Paint, ground: Paint) -> bool:
    return isinstance(ink, tuple) and isinstance(ground, tuple) and blends_in(ink, ground)


def _behind(paint: Paint, otherwise: LeftOut) -> LeftOut:
    return LeftOut.REDACTED if isinstance(paint, tuple) and max(paint) <= _MAX_BLACK else otherwise
