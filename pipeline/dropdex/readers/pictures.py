"""Decides what each picture inside a file gives: its text, the mark `[picture]`, or nothing."""

import re
import struct
from collections import Counter
from collections.abc import Hashable

from dropdex.model.content.pictures import MARK, Outcome
from dropdex.readers.document import ParsedFile, Source, check_pixels, too_large
from dropdex.readers.formats import ocr_installed
from dropdex.readers.items import Item, Paragraph, Picture, Size
from dropdex.text import secrets

BEGIN, END = "[text in a picture]", "[end of picture]"
_NEARBY_PAGES = 2  # A picture that is this near to its copy is repeated. Left and right pages may differ.
POINTS_PER_PIXEL = 0.75  # At 96 dpi, as screens show a picture that has no size of its own.
# The longer and the shorter side.
_ICON = (
    110,
    7,
)  # In points: an inch and a half, and a line of small print. Below either it is an icon or a rule.
_SWATCH = 64, 12  # In pixels. Less is a colour or a shadow, however far it is stretched.
_LOGO = 220, 150  # In points. Below both it may be a logo, and so may a repeated banner below the second.
_STRIP = 14  # In points. A lower picture has one line at most, and is usually a bar.
_SECRET_LINE = 5  # In a line's heights. A key of 20 characters is longer, and most names are shorter.
_DECORATION_LINES = 3  # A logo has a name and a slogan. A small table or a letterhead has more lines.
_MIN_PER_PAGE = 3  # Pictures that are read on each page of a file, however long it is.
_BITMAP = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM|RIFF....WEBP|II\*\0|MM\0\*", re.S)
_NO_ALPHA = re.compile(rb"\xff\xd8\xff|\x89PNG.{21}[\0\2\3]", re.S)  # By a PNG's colour type.
_JPEG_FRAMES = b"\xc0\xc1\xc2"


def is_small(size: Size, pixels: Size | None = None) -> bool:
    limits = [(size, _ICON), (pixels, _SWATCH)] if pixels else [(size, _ICON)]
    return any(max(sides) < long or min(sides) < short for sides, (long, short) in limits)


def nearby(page: int, pages: int) -> tuple[range, range]:
    """The numbers of the pages before and after this one, on which a picture counts as repeated."""
    return range(max(1, page - _NEARBY_PAGES), page), range(page + 1, min(pages, page + _NEARBY_PAGES) + 1)


class Pictures:
    """A paged file is read by several jobs, so nothing that is decided here depends on its other pages."""

    def __init__(self, source: Source, document: ParsedFile) -> None:
        self._source, self._document = source, document
        self._seen: set[Hashable] = set()
        self._tried = Counter[int | None]()  # By page.

    def items(self, picture: Picture, page: int | None) -> list[Item]:
        key = page if self._document.page_count else None, picture.key, picture.crop, picture.covers
        if picture.earlier or key in self._seen or (picture.size and is_small(picture.size)):
            return []
        self._seen.add(key)
        pixels = _pixel_size(data := _data(picture))
        size = picture.size or own_size(data)
        if size and is_small(size, pixels):
            return []
        is_logo = size and min(size) < _LOGO[1] and (picture.later or max(size) < _LOGO[0])
        is_decoration = bool(picture.decorates or is_logo or (size and min(size) < _STRIP))
        outcome, text = self._read(picture, data, page, _DECORATION_LINES if is_decoration else 1)
        if is_decoration and not text:
            if outcome is Outcome.PICTURE_NEEDS_OCR:
                self._document.pictures[Outcome.DECORATION_NEEDS_OCR.name] += 1
            return []
        self._document.pictures[outcome.name] += 1
        if outcome is Outcome.PICTURE_OVER_LIMIT:
            self._document.warn(too_large("has more pictures than are read", "pictures").problem, page)
        return [Paragraph(BEGIN), *text, Paragraph(END)] if text else [Paragraph(MARK)]

    def _read(
        self, picture: Picture, data: bytes, page: int | None, lines: int
    ) -> tuple[Outcome, list[Item]]:
        if not (picture.data or picture.render):
            return Outcome.PICTURE_UNSURE, []
        if not (picture.render or _BITMAP.match(data)):
            return Outcome.PICTURE_UNREADABLE, []
        if not ocr_installed():
            return Outcome.PICTURE_NEEDS_OCR, []
        if not self._may_try(page):
            return Outcome.PICTURE_OVER_LIMIT, []
        self._document.progress()
        try:
            text = self._text(picture, data, lines)
        except Exception:  # Decoders raise many classes on a damaged picture.
            return Outcome.PICTURE_UNREADABLE, []
        return Outcome.PICTURE_READ if text else Outcome.PICTURE_NO_TEXT, text

    def _may_try(self, page: int | None) -> bool:
        """Pages share the limit evenly. So do the members of a container, in the order that they come."""
        source, pages = self._source, self._document.page_count
        if pages and not source.depth:
            self._tried[page] += 1
            return self._tried[page] <= max(_MIN_PER_PAGE, source.reading.limits.pictures // pages)
        source.unpacked.pictures += 1
        return source.unpacked.pictures <= source.reading.limits.pictures

    def _text(self, picture: Picture, data: bytes, lines: int) -> list[Item]:
        from dropdex.readers import layout, ocr
        from dropdex.readers.formats import image

        if picture.render:
            pixels = picture.render()
        else:
            opened = image.opened(data)
            check_pixels(opened.width * opened.height, self._source.reading)
            pixels = image.shown(opened, picture)
        lengths = ocr.line_lengths(pixels)
        if len(lengths) < lines and max(lengths, default=0) < _SECRET_LINE:
            return []
        blocks = ocr.recognise(pixels, 1, doubts := ParsedFile())
        # Signs in a photo, and scripts that the model does not know, give letters that mean nothing.
        is_text = len(lengths) >= lines and not doubts.notices
        # A secret is kept in any case, so that it is masked, and the picture of its page covers it.
        has_secret = secrets.find("\n".join(block.text for block in blocks))
        return list(layout.as_items(blocks)) if is_text or has_secret else []


def is_opaque(picture: Picture) -> bool:
    """Whether it is a JPEG, or a PNG that can have no transparent pixel."""
    data = _data(picture)
    return bool(_NO_ALPHA.match(data)) and b"tRNS" not in data


def _data(picture: Picture) -> bytes:
    try:
        return picture.data() if picture.data else b""
    except Exception:  # A picture never fails its file, and unpacking raises many classes.
        return b""


def own_size(data: bytes) -> Size | None:
    """In points, on a screen."""
    return (pixels := _pixel_size(data)) and (pixels[0] * POINTS_PER_PIXEL, pixels[1] * POINTS_PER_PIXEL)


def _pixel_size(data: bytes) -> Size | None:
    """From the header, which is quicker than importing Pillow."""
    if data.startswith(b"\x89PNG") and len(data) >= 24:
        return struct.unpack_from(">II", data, 16)
    if data.startswith(b"GIF8") and len(data) >= 10:
        return struct.unpack_from("<HH", data, 6)
    at = 2 if data.startswith(b"\xff\xd8") else len(data)
    while at + 9 <= len(data) and data[at] == 0xFF:
        kind, length, height, width = struct.unpack_from(">xBHxHH", data, at)
        if kind in _JPEG_FRAMES:
            return width, height
        at += 2 + length
    return None
