"""Translates the text of a PowerPoint 97-2003 file. Its formats and links are stored as ranges beside it."""

import struct
from bisect import bisect_right
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dropdex.readers.formats.office.runs import Look, Run
from dropdex.readers.formats.office.slides.ppt.records import Record
from dropdex.readers.formats.office.slides.shapes import END, MIDDLE, START, Text
from dropdex.readers.symbol_fonts import translated
from dropdex.readers.visibility import Fill, Paint

_TEXT_HEADER, LINK = 0x0F9F, 0x0FF2
_WIDE_TEXT, _NARROW_TEXT, _STYLES, _LINK_ATOM, _LINK_RANGE = 0x0FA0, 0x0FA8, 0x0FA1, 0x0FF3, 0x0FDF
_BASE_ROLES = {5: 1, 6: 0, 7: 1, 8: 1}  # The centred, half and quarter styles vary the body's or the title's.
_LEVELS = 5
ALIGNS = {0: START, 1: MIDDLE, 2: END}  # Across, and down.
_OWN_COLOUR = 0xFE

# A format has a mask, and then the fields whose bits are set in it, in this order. Each is named by its bits.
_BULLET_FLAGS, _BULLET, _BULLET_FONT, _ALIGN, _TABS = 0xF, 0x80, 0x10, 0x800, 0x100000
_PARAGRAPH_FIELDS = (
    *(_BULLET_FLAGS, _BULLET, _BULLET_FONT, 0x40, 0x20, _ALIGN, 0x1000, 0x2000, 0x4000, 0x100, 0x400, 0x8000),
    *(_TABS, 0x10000, 0xE0000, 0x200000),
)
_FLAGS, _FONT, _SYMBOL_FONT, _SIZE, _COLOUR, _POSITION = 0xFFFF, 0x10000, 0x800000, 0x20000, 0x40000, 0x80000
_RUN_FIELDS = _FLAGS, _FONT, 0x200000, 0x400000, _SYMBOL_FONT, _SIZE, _COLOUR, _POSITION
_WIDE_FIELDS = 0x20, _COLOUR
_BOLD, _SHADOW, _EMBOSSED, _HAS_BULLET = 0x1, 0x10, 0x200, 0x1

_Format = dict[int, int]  # A field's value by its bits, and each flag by its own bit.


class Level(NamedTuple):
    paragraph: _Format
    run: _Format


Styles = Mapping[int, Sequence[Level]]  # By the role of the text.


class Context(NamedTuple):
    fonts: Mapping[int, str]
    addresses: Mapping[int, str]
    scheme: Sequence[Paint]
    styles: Styles

    def address(self, link: Record) -> str:
        return "".join(self.addresses.get(atom.number(4), "") for atom in link.children(_LINK_ATOM))

    def colour(self, value: int, index: int | None) -> Paint:
        if index is None:
            return value & 255, value >> 8 & 255, value >> 16 & 255
        return self.scheme[index] if index < len(self.scheme) else Fill.UNKNOWN


def bodies(records: Iterable[Record]) -> list[list[Record]]:
    """The records of each text, which begin with its header."""
    found: list[list[Record]] = []
    for record in records:
        if record.kind == _TEXT_HEADER:
            found.append([])
        if found:
            found[-1].append(record)
    return found


def master_styles(records: Iterable[Record], inherited: Styles) -> Styles:
    styles = dict(inherited)
    for record in sorted(records, key=lambda record: record.instance):
        base = styles.get(_BASE_ROLES.get(record.instance, record.instance), ())
        levels, offset = [], 2
        with suppress(struct.error):
            for at in range(min(record.number() & 0xFFFF, _LEVELS)):
                offset += 2 * (record.instance in _BASE_ROLES)
                paragraph, offset = _format(record.data, offset, _PARAGRAPH_FIELDS)
                run, offset = _format(record.data, offset, _RUN_FIELDS)
                levels.append(Level(paragraph, run))
                above = base[at] if at < len(base) else levels[max(at - 1, 0)]
                levels[at] = Level(above.paragraph | paragraph, above.run | run)
        styles[record.instance] = [*levels, *base[len(levels) :]]
    return styles


def texts(body: Sequence[Record], context: Context) -> list[Text]:
    parts = {record.kind: record.data for record in body}
    # Ranges count UTF-16 units.
    data = parts.get(_WIDE_TEXT) or str(parts.get(_NARROW_TEXT, b""), "latin-1").encode("utf-16-le")
    if not (length := len(data) // 2):
        return []
    paragraphs, runs = _ranges(parts.get(_STYLES, memoryview(b"")), length)
    links = {0: ""}
    for link, place in pairwise(body):
        if link.kind == LINK and place.kind == _LINK_RANGE and link.instance == 0:
            # Even a link to another slide has the scheme's colour for links.
            links |= {place.number(): context.address(link) or "#", place.number(4): ""}
    levels = context.styles.get(body[0].number()) or [Level({}, {})]
    found: list[Text] = []
    line: list[Run] | None = None
    depth, paragraph, run, url = 0, dict[int, int](), dict[int, int](), ""
    edges = sorted({*paragraphs, *runs, *links, length})
    for start, end in pairwise(edges[: bisect_right(edges, length)]):
        depth, paragraph = paragraphs.get(start, (depth, paragraph))
        run, url, level = runs.get(start, run), links.get(start, url), levels[min(depth, len(levels) - 1)]
        look = _look(level.run | run, url, context)
        text = str(data[2 * start : 2 * end], "utf-16-le", "replace")
        for at, piece in enumerate(text.replace("\n", "\r").replace("\v", "\n").split("\r")):
            if at and line is None:
                found.append(Text(()))
            line = None if at else line
            if piece:
                if line is None:
                    found.append(_paragraph(line := [], depth, level.paragraph | paragraph, context))
                line.append(Run(piece, look))
    # A star stands for a field.
    return [text for text in found if len(text.runs) != 1 or text.runs[0].text.strip() != "*"]


def _paragraph(runs: Sequence[Run], depth: int, format: _Format, context: Context) -> Text:
    bullet = chr(format.get(_BULLET, ord("•"))) if format.get(_HAS_BULLET) else ""
    font = context.fonts.get(format.get(_BULLET_FONT, -1), "")
    return Text(runs, min(depth, 8), ALIGNS.get(format.get(_ALIGN, -1)), translated(bullet, font))


def _look(format: _Format, url: str, context: Context) -> Look:
    ink: Paint = Fill.UNKNOWN
    if _COLOUR in format and not (url or format.get(_SHADOW) or format.get(_EMBOSSED)):
        index = format[_COLOUR] >> 24
        ink = context.colour(format[_COLOUR], None if index == _OWN_COLOUR else index)
    return Look(
        format.get(_SIZE, 0),
        ink,
        None,
        context.fonts.get(format.get(_FONT, -1), ""),
        context.fonts.get(format.get(_SYMBOL_FONT, -1), ""),
        bool(format.get(_BOLD)),
        0 < format.get(_POSITION, 0) < 0x8000,
        url=url,
    )


def _ranges(data: memoryview, length: int) -> tuple[dict[int, tuple[int, _Format]], dict[int, _Format]]:
    """The levels and formats of the paragraphs, and the formats of the runs, by where they start."""
    paragraphs, runs, offset, start = {}, {}, 0, 0
    try:
        while start <= length:  # The ranges also cover a last line end, which is not stored.
            count, depth = struct.unpack_from("<IH", data, offset)
            format, offset = _format(data, offset + 6, _PARAGRAPH_FIELDS)
            paragraphs[start], start = (depth, format), start + count
        start = 0
        while start < length:
            (count,) = struct.unpack_from("<I", data, offset)
            runs[start], offset = _format(data, offset + 4, _RUN_FIELDS)
            start += count
    except struct.error:
        return {}, {0: {_SIZE: 0, _SHADOW: 1}} if data else {}  # Damaged formats must hide nothing.
    return paragraphs, runs


def _format(data: memoryview, offset: int, fields: tuple[int, ...]) -> tuple[_Format, int]:
    (mask,) = struct.unpack_from("<I", data, offset)
    present, code = _layout(mask, fields)
    format = dict(zip(present, code.unpack_from(data, offset + 4), strict=True))
    offset += 4 + code.size
    if (flags := format.pop(fields[0], None)) is not None:
        format |= {bit: flags & bit for bit in (_BOLD, _SHADOW, _EMBOSSED) if mask & fields[0] & bit}
    # The list of tab stops follows its count. The fields after it are not used, so only their size matters.
    return format, offset + 4 * format.get(_TABS, 0)


@lru_cache(maxsize=256)
def _layout(mask: int, fields: tuple[int, ...]) -> tuple[list[int], struct.Struct]:
    present = [field for field in fields if mask & field]
    return present, struct.Struct("<" + "".join("I" if field in _WIDE_FIELDS else "H" for field in present))
