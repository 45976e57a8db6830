"""Translates the drawing of a PowerPoint 97-2003 slide or master, as [MS-ODRAW] describes it."""

import re
import struct
from bisect import bisect_left
from collections.abc import Iterator, Mapping, Sequence

from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.ppt.records import Record
from dropdex.readers.formats.office.slides.ppt.text import ALIGNS, LINK, Context, bodies, texts
from dropdex.readers.formats.office.slides.shapes import MARGINS, POINT, Form, Frame, Shape
from dropdex.readers.items import Picture
from dropdex.readers.visibility import Fill, Paint

TAGS = 0x1388, 0x138A, 0x138B  # The path to what later versions of PowerPoint added to a slide.
_DRAWING, _SHAPES, _GROUP, _SHAPE, _SPACE, _KIND = 0x040C, 0xF002, 0xF003, 0xF004, 0xF009, 0xF00A
_TEXT_BOX, _ANCHOR_IN_GROUP, _ANCHOR, _SHAPE_DATA, _OPTIONS = 0xF00D, 0xF00F, 0xF010, 0xF011, (0xF00B, 0xF122)
_PLACEHOLDER, _TEXT_REFERENCE, _ANIMATION = 0x0BC3, 0x0F9E, 0x1014
_ANIMATED = re.compile(rb"\0\0\xfb\x2a\x14\0\0\0.{8}(.{4})", re.S)  # A VisualShapeAtom, with the shape's id.

# The keys of a shape's options.
_ROTATION, _MARGINS, _WRAP, _TEXT_ANCHOR, _TEXT_FLOW = 0x4, (0x81, 0x82, 0x83, 0x84), 0x85, 0x87, 0x88
_PICTURE, _FILL_KIND, _FILL_COLOUR, _OPACITY, _END_OPACITY = 0x104, 0x180, 0x181, 0x182, 0x184
_LINE_WIDTH, _MASTER, _TABLE = 0x1CB, 0x301, 0x39F
# Flags, each as the key and the bit.
_FILLED, _LINED, _SHADOWED, _HIDDEN = (0x1BF, 0x10), (0x1FF, 0x8), (0x23F, 0x2), (0x3BF, 0x2)

_FORMS: dict[int, Form] = {1: "rectangle", 2: "rounded", 3: "ellipse", 109: "rectangle", 202: "rectangle"}
_LINES = 20, *range(32, 41)
_GRADIENTS = range(4, 9)
_NO_WRAP, _SOLID, _FLIPPED_ACROSS, _FLIPPED_DOWN, _IN_SCHEME = 2, 0x10000, 0x40, 0x80, 0x08
_TITLES = (0, 6)
_SKIPPED_PLACEHOLDERS = (7, 8, 9, 10)  # Date, slide number, footer and header.
UNIT = POINT / 8  # The file's lengths are in 576ths of an inch.
_TOLERANCE = POINT  # How far the edges of a table's cells may differ.

Options = Mapping[int, int]


class Drawing:
    def __init__(
        self, slide: Record, context: Context, outline: Sequence[list[Record]], masters: Mapping[int, Options]
    ) -> None:
        """`outline` has the texts of the placeholders, and `masters` the options of the master's shapes by id."""
        self._context, self._outline, self._masters = context, outline, masters
        self._unplaced = set(range(len(outline)))
        self._animated = {
            int.from_bytes(found, "little")
            for tags in slide.below(*TAGS)
            for found in _ANIMATED.findall(tags.data)
        }
        self.placeholders: dict[Shape, tuple[int, Options]] = {}  # Each with its id.
        self.background: Paint = Fill.UNKNOWN
        self.shapes: list[Shape] = []
        for drawing in slide.below(_DRAWING, _SHAPES):
            for record in drawing.children(_GROUP, _SHAPE):
                if record.kind == _GROUP:
                    self.shapes += list(self._members(record))[1:]
                else:
                    self.background = self._fill([_options(record.children(*_OPTIONS))])
        self.shapes += (self._with_text(Shape(None), outline[index]) for index in sorted(self._unplaced))

    def _members(self, group: Record) -> Iterator[Shape]:
        """The first one stands for the group itself."""
        for child in group.children(_GROUP, _SHAPE):
            if child.kind == _SHAPE:
                yield self._shape(child)
            elif members := list(self._members(child)):
                frame = members[0]
                options = _options(child.children(_GROUP, _SHAPE)[0].children(*_OPTIONS))
                if options.get(_TABLE, 0) & 1:
                    frame.rows = _rows(members[1:])
                else:
                    frame.members = members[1:]
                yield frame

    def _shape(self, record: Record) -> Shape:
        records = record.children()
        parts, own = {part.kind: part for part in records}, _options(records)
        kind, options = parts.get(_KIND, record), [own, self._masters.get(own.get(_MASTER, 0), {})]
        data = {part.kind: part for part in parts[_SHAPE_DATA].children()} if _SHAPE_DATA in parts else {}
        flips = kind.number(4) & (_FLIPPED_DOWN | _FLIPPED_ACROSS * (_SPACE in parts))
        shape = Shape(
            _box(parts.get(_ANCHOR) or parts.get(_ANCHOR_IN_GROUP)),
            Fill.CLEAR if _SPACE in parts or kind.instance in _LINES else self._fill(options),
            _FORMS.get(kind.instance),
            0 if _flag(options, _LINED) is False else own.get(_LINE_WIDTH, 0),
            turned=bool(flips or own.get(_ROTATION)),
            hidden=bool(_flag([own], _HIDDEN)),
            animated=_ANIMATION in data or kind.number() in self._animated,
            url=self._context.address(data[LINK]) if LINK in data else "",
            space=_box(parts.get(_SPACE)),
        )
        if _PICTURE in own:
            shape.picture = Picture(own[_PICTURE], data=bytes)
        role = data[_PLACEHOLDER].number(4) & 0xFF if _PLACEHOLDER in data else None
        if _TEXT_BOX in parts and role not in _SKIPPED_PLACEHOLDERS:
            shape.frame = _frame({**options[1], **own})
            self._with_text(shape, self._body(parts[_TEXT_BOX]))
        if role is not None:
            self.placeholders[shape] = kind.number(), own
            # An empty placeholder is not drawn in a slide show, so it covers nothing.
            shape.form = shape.form if shape.texts else None
        return shape

    def _body(self, box: Record) -> list[Record]:
        records = box.children()
        for record in records:
            if record.kind == _TEXT_REFERENCE and (index := record.number()) < len(self._outline):
                self._unplaced.discard(index)
                return self._outline[index]
        return next(iter(bodies(records)), [])

    def _with_text(self, shape: Shape, body: list[Record]) -> Shape:
        if body:
            shape.texts, shape.is_title = texts(body, self._context), body[0].number() in _TITLES
        return shape

    def _fill(self, options: Sequence[Options]) -> Paint:
        stated = {**options[-1], **options[0]}
        filled = _flag(options, _FILLED)
        if _PICTURE in stated or (filled is False and _flag(options, _SHADOWED)):
            return Fill.UNKNOWN
        if filled is False:
            return Fill.CLEAR
        if min(stated.get(_OPACITY, _SOLID), stated.get(_END_OPACITY, _SOLID)) < _SOLID:
            return Fill.UNKNOWN
        if kind := stated.get(_FILL_KIND):
            return Fill.OPAQUE if filled and kind in _GRADIENTS else Fill.UNKNOWN
        colour = stated.get(_FILL_COLOUR, 0xFFFFFF)
        if not filled or colour >> 24 not in (0, _IN_SCHEME):
            return Fill.UNKNOWN
        return self._context.colour(colour, colour & 0xFF if colour >> 24 else None)


def _options(records: Sequence[Record]) -> Options:
    return {
        key & 0x3FFF: value
        for record in reversed(records)
        if record.kind in _OPTIONS
        for key, value in struct.iter_unpack(
            "<HI", record.data[: min(record.instance, len(record.data) // 6) * 6]
        )
        # Each of the two records may state some of the flags.
        if key != _HIDDEN[0] or value >> 16 & _HIDDEN[1]
    }


def _flag(options: Sequence[Options], flag: tuple[int, int]) -> bool | None:
    """A flag counts only if its twin in the upper half is set."""
    key, bit = flag
    for each in options:
        if (value := each.get(key, 0)) >> 16 & bit:
            return bool(value & bit)
    return None


def _frame(options: Options) -> Frame:
    margins = Box(*map(options.get, _MARGINS, MARGINS))
    anchor = ALIGNS.get(options.get(_TEXT_ANCHOR, 0))
    # A larger margin is a negative one.
    plain = anchor is not None and not options.get(_TEXT_FLOW) and max(margins) < 1 << 31
    return Frame(margins, anchor, options.get(_WRAP) != _NO_WRAP, plain)


def _box(anchor: Record | None) -> Box | None:
    if not anchor:
        return None
    first, second, right, bottom = struct.unpack_from("<4h" if len(anchor.data) < 16 else "<4i", anchor.data)
    left, top = (second, first) if anchor.kind == _ANCHOR else (first, second)
    return Box(int(left * UNIT), int(top * UNIT), int(right * UNIT), int(bottom * UNIT))


def _rows(shapes: Sequence[Shape]) -> list[list[Shape]]:
    """A table is a group of rectangles, with lines for its borders."""
    cells = [(box, each) for each in shapes if (box := each.box) and min(box.width, box.height) > _TOLERANCE]
    tops, lefts = sorted({box.top for box, _ in cells}), sorted({box.left for box, _ in cells})
    rows: dict[int, list[Shape]] = {top: [] for top in tops}
    for box, cell in sorted(cells, key=lambda cell: cell[0].left):
        down = bisect_left(tops, box.bottom - _TOLERANCE) - bisect_left(tops, box.top)
        cell.span = down, bisect_left(lefts, box.right - _TOLERANCE) - bisect_left(lefts, box.left)
        rows[box.top].append(cell)
    return list(rows.values())
