"""Finds the pictures on a page that has text of its own, and their places among its blocks."""

import ctypes
import math
import zlib
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

import pypdfium2.raw as pdfium

from dropdex.readers.formats.pdf.geometry import Box, area, centre, enclosing, holds, overlap
from dropdex.readers.formats.pdf.objects import Graphic, PageObjects
from dropdex.readers.formats.pdf.shown.covers import clipped
from dropdex.readers.layout import TextBlock
from dropdex.readers.pictures import is_small

_SEAM = 1.5  # In points, between the strips or tiles that some programs cut a picture into.
_MAX_PICTURES = 50  # On one page. More are the parts of a drawing, and only the largest count.
_SHADOW = 0.8  # Of a picture's area. If another one takes this much of it, it is that one's shadow or frame.
_BACKGROUND_TEXT = 120  # In characters. Fewer on a picture are its labels.
_INVISIBLE = 3  # A text's render mode.


class Image(NamedTuple):
    box: Box
    key: Hashable
    resolution: float  # In pixels per point.
    is_behind_text: bool

    @property
    def size(self) -> tuple[float, float]:
        return _size(self.box)


def images(objects: PageObjects, page: Box, texts: Iterable[tuple[Box, str]]) -> list[Image]:
    """The smallest first. One whose text the page already has is left out."""
    drawn = [each for each in objects.graphics if each.kind == pdfium.FPDF_PAGEOBJ_IMAGE]
    if not drawn:
        return []
    groups = _joined(_joined((_shown(each, objects, page), [each]) for each in drawn))  # Rows, then tiles.
    large = sorted((each for each in groups if _is_large(*each)), key=lambda each: area(each[0]))[
        -_MAX_PICTURES:
    ]
    places = [(centre(box), len(text)) for box, text in texts] if large else []
    found = []
    for at, (box, parts) in enumerate(large):
        if any(
            area(_common(box, other)) > _SHADOW * area(box) for other, _ in large[:at] if overlap(box, other)
        ):
            continue
        characters = sum(count for point, count in places if holds(box, point))
        if characters and _is_transcribed(objects, box, parts[0], characters):
            continue
        # The same data, of which the same part is shown.
        key = tuple(map(_checksum, parts)), round(box[0] - parts[0].box[0]), round(box[3] - parts[0].box[3])
        resolution = math.sqrt(math.prod(_pixels(parts[0])) / (area(parts[0].box) or 1))
        found.append(Image(box, (key, *map(round, _size(box))), resolution, characters >= _BACKGROUND_TEXT))
    return found


def place(blocks: Sequence[TextBlock], picture: Box) -> int:
    """The index of the block after an upright picture. It follows the text above it in its column."""
    left, top, right, _ = picture
    column = [
        (each.top, at) for at, each in enumerate(blocks) if each.across[0] < right and left < each.across[1]
    ]
    start, at = max((pair for pair in column if pair[0] < top), default=(-math.inf, -1))
    # A short heading may stand beside the picture's column.
    while at + 1 < len(blocks) and start <= blocks[at + 1].top < top:
        start, at = blocks[at + 1].top, at + 1
    return min(column)[1] if column and at < 0 else at + 1


def _shown(image: Graphic, objects: PageObjects, page: Box) -> Box:
    return _common(clipped(image.handle, objects.forms.get(image.address), image.box) or image.box, page)


def _common(a: Box, b: Box) -> Box:
    return max(a[0], b[0]), max(a[1], b[1]), min(a[2], b[2]), min(a[3], b[3])


def _size(box: Box) -> tuple[float, float]:
    return box[2] - box[0], box[3] - box[1]


def _joined(groups: Iterable[tuple[Box, list[Graphic]]]) -> Iterator[tuple[Box, list[Graphic]]]:
    """Join each to the one that was drawn before it, if they share a whole edge."""
    whole, parts = (0.0, 0.0, 0.0, 0.0), list[Graphic]()
    for box, own in groups:
        gaps = [min(abs(box[at] - whole[at + 2]), abs(box[at + 2] - whole[at])) for at in (0, 1)]
        shifts = [max(abs(box[at] - whole[at]), abs(box[at + 2] - whole[at + 2])) for at in (1, 0)]
        if parts and min(map(max, gaps, shifts)) < _SEAM:
            whole = enclosing([whole, box])
            parts += own
        else:
            yield from [(whole, parts)] if parts else []
            whole, parts = box, list(own)
    yield whole, parts


def _is_large(box: Box, parts: list[Graphic]) -> bool:
    return not is_small(_size(box)) and (len(parts) > 1 or not is_small(_size(box), _pixels(parts[0])))


def _is_transcribed(objects: PageObjects, box: Box, first: Graphic, characters: int) -> bool:
    """OCR programs put their text over a picture without painting it, or under the picture."""
    paints = objects.paints(objects.texts)
    inside = [
        (at, paint)
        for at, (own, paint) in enumerate(zip(objects.boxes(objects.texts), paints, strict=True))
        if holds(box, centre(own))
    ]
    is_below = characters >= _BACKGROUND_TEXT and all(at < first.texts_before for at, _ in inside)
    return is_below or 2 * sum(mode == _INVISIBLE or not alpha for _, ((*_, alpha), mode) in inside) > len(
        inside
    )


def _raw(image: Graphic) -> pdfium.FPDF_PAGEOBJECT:
    return ctypes.cast(image.address, pdfium.FPDF_PAGEOBJECT)


def _pixels(image: Graphic) -> tuple[int, int]:
    pdfium.FPDFImageObj_GetImagePixelSize(_raw(image), width := ctypes.c_uint(), height := ctypes.c_uint())
    return width.value, height.value


def _checksum(image: Graphic) -> int:
    data = ctypes.create_string_buffer(pdfium.FPDFImageObj_GetImageDataRaw(_raw(image), None, 0))
    pdfium.FPDFImageObj_GetImageDataRaw(_raw(image), data, len(data))
    return zlib.crc32(data)
