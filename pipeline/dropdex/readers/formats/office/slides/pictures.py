"""Finds what a slide shows of its pictures."""

from collections.abc import Hashable, Iterable, Iterator

from dropdex.readers.formats.office.slides.areas import Placed, placed
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import POINT, Slide
from dropdex.readers.items import Picture
from dropdex.readers.pictures import is_opaque, is_small
from dropdex.readers.visibility import Fill

# Of the slide's area. A picture that is larger, with text in front of it, is its background.
_BACKGROUND = 0.85
_MAX_PICTURES = 500  # Each is compared with each shape in front of it. More are the parts of a drawing.


def slide_pictures(slide: Slide, before: Iterable[Slide], after: Iterable[Slide]) -> list[Picture]:
    if not (own := [each for each in _pictures(slide) if not (each.size and is_small(each.size))]):
        return []
    earlier, later = (
        {_look(each) for other in near if not other.hidden for each in _pictures(other)}
        for near in (before, after)
    )
    return [each._replace(earlier=_look(each) in earlier, later=_look(each) in later) for each in own]


def _look(picture: Picture) -> Hashable:
    return picture.key, picture.crop, picture.covers


def _pictures(slide: Slide) -> Iterator[Picture]:
    """From the top to the bottom."""
    shapes = list(placed(slide.shapes))
    found = [(each.box or Box(0, 0, 0, 0), depth) for depth, each in enumerate(shapes) if each.shape.picture]
    for _, depth in sorted(found[:_MAX_PICTURES], key=lambda pair: (pair[0].top, pair[0].left)):
        yield from _shown(shapes[depth], shapes[depth + 1 :], slide.box)


def _shown(each: Placed, in_front: list[Placed], slide: Box | None) -> Iterator[Picture]:
    picture, box = each.shape.picture, each.box
    assert picture
    if not box:
        yield picture
        return
    if min(box.width, box.height) <= 0 or not (each.animated or box.meets(slide or box)):
        return
    over = [other for other in in_front if other.box and other.box.meets(box)]
    covers = [other.box for other in over if other.box and _covers(other)]
    if any(cover.grown(POINT, POINT).holds(box) for cover in covers):
        return
    if covers and not each.is_exact:
        picture = picture._replace(data=None)
    elif slide and each.is_exact and not each.animated:
        left, top, right, bottom = box  # What lies beyond the slide's edges.
        covers += [Box(left, top, 0, bottom), Box(left, top, right, 0)]
        covers += [Box(slide.right, top, right, bottom), Box(left, slide.bottom, right, bottom)]
    is_large = slide and box.width * box.height > _BACKGROUND * slide.width * slide.height
    size = box if each.is_exact else each.shape.box or box
    yield picture._replace(
        size=(size.width / POINT, size.height / POINT),
        covers=tuple(
            (
                (x0 - box.left) / box.width,
                (y0 - box.top) / box.height,
                (x1 - box.left) / box.width,
                (y1 - box.top) / box.height,
            )
            for x0, y0, x1, y1 in covers
            if x0 < x1 and y0 < y1
        ),
        decorates=picture.decorates or (bool(is_large) and any(other.shape.texts for other in over)),
    )


def _covers(each: Placed) -> bool:
    shape = each.shape
    if each.animated or not shape.form:
        return False
    return is_opaque(shape.picture) if shape.picture else shape.fill not in (Fill.CLEAR, Fill.UNKNOWN)
