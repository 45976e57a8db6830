"""Judges text that paints nothing. It is kept where it transcribes a scan, or letters that are drawn as shapes."""

from collections.abc import Iterator, Mapping
from itertools import groupby

from dropdex.readers.formats.pdf.geometry import Box, area, centre, core, enclosing
from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.formats.pdf.shown import picture
from dropdex.readers.formats.pdf.shown.marks import Hidden
from dropdex.readers.formats.pdf.shown.picture import Camera, Pixels
from dropdex.readers.formats.pdf.shown.suspects import Screen

_SCAN = 0.5  # Of the page's area. A picture that is smaller and lies over text hides it.
_MAX_STEM = 0.3  # Width by height, of a rectangle that draws an "l".
_MIN_BLACKED = 3  # Letters in a row. OCR's boxes are not exact, so fewer may lie on a thick stroke.


def is_under_scan(screen: Screen, address: int) -> bool:
    """Some OCR programs put ordinary text under the page's picture, which may be cut into strips."""
    order = screen.objects.order[address]
    if not any(cover.is_picture for cover in screen.later(address, screen.objects.box_at(address))):
        return False
    return sum(area(cover.box) for cover in screen.pictures if cover.order > order) > _SCAN * area(screen.box)


def unseen_characters(
    screen: Screen, glyphs: Glyphs, camera: Camera, texts: Mapping[int, list[int]]
) -> Hidden:
    page = camera.shot(screen.objects.texts)
    words = [
        (indexes, box, picture.has_print(page[camera.window(box)]))
        for indexes in _words(sorted(index for own in texts.values() for index in own))
        for box in [enclosing(glyphs.boxes([indexes[0], indexes[-1]]))]
    ]
    # Where most words lie on print, the others are only misplaced, or their print is faint.
    is_transcript = 2 * sum(printed for _, _, printed in words) > len(words)
    hidden: Hidden = {}
    for indexes, box, printed in words:
        hidden |= (blacked := dict(_blacked_out(screen, glyphs, camera, page, indexes)))
        if blacked or printed:
            continue
        below = screen.over(core(box))
        patched = len(below) > 1 and area(below[0].box) < _SCAN * area(screen.box)
        if not (is_transcript and below) or (patched and picture.is_flat(page[camera.window(core(box))])):
            hidden |= dict.fromkeys(indexes)
    return hidden


def _words(indexes: list[int]) -> Iterator[list[int]]:
    for _, run in groupby(enumerate(indexes), lambda pair: pair[1] - pair[0]):
        yield [index for _, index in run]


def _blacked_out(
    screen: Screen, glyphs: Glyphs, camera: Camera, page: Pixels, word: list[int]
) -> Iterator[tuple[int, Box]]:
    """The word's characters that lie on solid black, which is drawn over the scan or is part of it."""
    boxes = dict(zip(word, glyphs.boxes(word), strict=True))

    places = {index: page[camera.window(core(box))] for index, box in boxes.items()}
    if not any(map(picture.is_solid_black, places.values())):
        return
    for black, group in groupby(
        word, lambda index: picture.is_black_box(places[index]) or picture.is_solid_black(places[index])
    ):
        run = list(group)
        if not black or not (covers := screen.over(centre(boxes[run[0]]) * 2)):
            continue
        left, bottom, right, top = box = covers[0].box
        is_box = area(box) < _SCAN * area(screen.box)
        is_long = sum(glyphs.text[index].isalnum() for index in run) >= _MIN_BLACKED
        # Where shapes draw the letters, the stems of "ill" are black too.
        whole = page[camera.window(core(enclosing([boxes[index] for index in run])))]
        is_bar = covers[0].is_solid or (is_long and picture.is_black_box(whole))
        may_be_letters = covers[0].colour and not any(cover.is_picture for cover in covers)  # Not on a scan.
        if may_be_letters and (right - left < _MAX_STEM * (top - bottom) or not is_bar):
            continue
        if (is_box and covers[1:]) or (is_long and (is_box or covers[0].is_picture)):
            yield from ((index, box) for index in run)
