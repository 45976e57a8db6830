"""Reads PowerPoint 97-2003 files from their records, as [MS-PPT] describes them.

anydoc gives neither slides nor tables.
"""

import io
import re
import struct
from bisect import bisect_left
from collections.abc import Iterator
from typing import NamedTuple

import olefile

from dropdex.readers.document import Document, Source, check_pages, locked
from dropdex.readers.formats.office import compound
from dropdex.readers.formats.office.slide import Shape, Text, slide_items
from dropdex.readers.formats.office.slide_order import Box
from dropdex.readers.items import Item
from dropdex.readers.tables import Cell, Table
from dropdex.text.cleaning import squeeze

_SLIDE_ATOM, _SLIDE_ENTRY, _SLIDE_LIST, _DRAWING, _PLACEHOLDER = 0x03EF, 0x03F3, 0x0FF0, 0x040C, 0x0BC3
_TEXT_REFERENCE, _TEXT_HEADER, _WIDE_TEXT, _NARROW_TEXT = 0x0F9E, 0x0F9F, 0x0FA0, 0x0FA8
_SHAPES, _GROUP, _SHAPE, _TEXT_BOX, _SHAPE_DATA = 0xF002, 0xF003, 0xF004, 0xF00D, 0xF011
_ANCHOR_IN_GROUP, _ANCHOR, _OPTIONS, _TABLE_OPTION = 0xF00F, 0xF010, 0xF122, 0x039F
_SLIDES, _NOTES = 0, 2  # The instances of the slide lists.
_TITLES = (0, 6)
_SKIPPED_PLACEHOLDERS = (7, 8, 9, 10)  # Date, slide number, footer and header.
_ENCRYPTED = 0xF3D1C4DF
_TOLERANCE = 8  # How far the edges of a table's cells may differ, in 576ths of an inch.


class _Record(NamedTuple):
    kind: int
    instance: int
    data: memoryview

    def children(self, *kinds: int) -> Iterator["_Record"]:
        offset = 0
        while offset + 8 <= len(self.data):
            child = _record(self.data, offset)
            offset += 8 + len(child.data)
            if not kinds or child.kind in kinds:
                yield child

    def number(self, offset: int = 0) -> int:
        return int.from_bytes(self.data[offset : offset + 4], "little")


class _Text(NamedTuple):
    role: int
    lines: list[str]


def read(source: Source, document: Document) -> Iterator[Item]:
    file = olefile.OleFileIO(io.BytesIO(source.data))
    token, last_edit = struct.unpack_from("<II", file.openstream("Current User").read(), 12)
    if token == _ENCRYPTED or file.exists("EncryptedSummary"):
        raise locked()
    document.properties = compound.properties(source.data)
    stream = memoryview(file.openstream("PowerPoint Document").read())
    offsets = _offsets(stream, last_edit)
    root = _record(stream, offsets[_record(stream, last_edit).number(16)])
    slides = list(_entries(root, _SLIDES))
    notes = {entry.number(12): (entry, texts) for entry, texts in _entries(root, _NOTES)}
    check_pages(len(slides), source.reading)
    document.details["pages"] = str(len(slides))
    for page in document.pages(source.first_page, len(slides)):
        entry, texts = slides[page - 1]
        slide = _record(stream, offsets[entry.number()])
        found = notes.get(next(slide.children(_SLIDE_ATOM)).number(16))
        said = _contents(_record(stream, offsets[found[0].number()]), found[1]) if found else []
        yield from slide_items(page, _contents(slide, texts), said)


def _record(data: memoryview, offset: int) -> _Record:
    flags, kind, size = struct.unpack_from("<HHI", data, offset)
    return _Record(kind, flags >> 4, data[offset + 8 : offset + 8 + size])


def _offsets(stream: memoryview, edit: int) -> dict[int, int]:
    """Where each object is. The file keeps earlier saves, and the latest edit of an object counts."""
    offsets: dict[int, int] = {}
    seen = set()
    while edit and edit not in seen:
        seen.add(edit)
        record = _record(stream, edit)
        numbers = (number for (number,) in struct.iter_unpack("<I", _record(stream, record.number(12)).data))
        for run in numbers:
            for index, offset in zip(range(run >> 20), numbers, strict=False):
                offsets.setdefault((run & 0xFFFFF) + index, offset)
        edit = record.number(8)
    return offsets


def _entries(root: _Record, instance: int) -> list[tuple[_Record, list[_Text]]]:
    """Each slide's entry in a list, with the texts of its placeholders."""
    entries: list[tuple[_Record, list[_Record]]] = []
    for listed in root.children(_SLIDE_LIST):
        for record in listed.children() if listed.instance == instance else ():
            if record.kind == _SLIDE_ENTRY:
                entries.append((record, []))
            elif entries:
                entries[-1][1].append(record)
    return [(entry, _texts(records)) for entry, records in entries]


def _texts(records: list[_Record]) -> list[_Text]:
    texts = []
    for record in records:
        if record.kind == _TEXT_HEADER:
            texts.append(_Text(record.number(), []))
        elif texts and record.kind in (_WIDE_TEXT, _NARROW_TEXT):
            text = str(record.data, "utf-16-le" if record.kind == _WIDE_TEXT else "latin-1", "replace")
            lines = map(squeeze, re.split("[\r\n]", text.replace("\v", " ")))
            # A star stands for a field.
            texts[-1].lines.extend(line for line in lines if line not in ("", "*"))
    return texts


def _contents(slide: _Record, texts: list[_Text]) -> list[Shape]:
    def shape(box: Box | None, text: _Text) -> Shape:
        placed.append(text)
        return Shape(box, [Text(line) for line in text.lines], is_title=text.role in _TITLES)

    def shapes(group: _Record) -> Iterator[Shape]:
        for child in group.children(_GROUP, _SHAPE):
            if child.kind == _SHAPE:
                yield shape(_box(child), _text(child, texts))
            elif (frame := next(child.children(_SHAPE), None)) is not None:
                if _is_table(frame):
                    yield Shape(_box(frame), items=[_table(child, texts)])
                else:
                    yield Shape(_box(frame), members=list(shapes(child)))

    placed: list[_Text] = []
    groups = (g for d in slide.children(_DRAWING) for s in d.children(_SHAPES) for g in s.children(_GROUP))
    found = [each for group in groups for each in shapes(group)]
    return found + [shape(None, text) for text in texts if text not in placed]


def _text(shape: _Record, texts: list[_Text]) -> _Text:
    placeholders = (each for data in shape.children(_SHAPE_DATA) for each in data.children(_PLACEHOLDER))
    if not any(each.number(4) & 0xFF in _SKIPPED_PLACEHOLDERS for each in placeholders):
        for box in shape.children(_TEXT_BOX):
            references = (each.number() for each in box.children(_TEXT_REFERENCE))
            for text in _texts(list(box.children())) or [texts[i] for i in references if i < len(texts)]:
                return text
    return _Text(-1, [])


def _box(shape: _Record) -> Box:
    for anchor in shape.children(_ANCHOR, _ANCHOR_IN_GROUP):
        first, second, right, bottom = struct.unpack_from(
            "<4h" if len(anchor.data) < 16 else "<4i", anchor.data
        )
        left, top = (second, first) if anchor.kind == _ANCHOR else (first, second)
        return Box(left, top, right, bottom)
    return Box(0, 0, 0, 0)


def _is_table(frame: _Record) -> bool:
    for options in frame.children(_OPTIONS):
        listed = struct.iter_unpack("<HI", options.data[: options.instance * 6])
        return any(key & 0x3FFF == _TABLE_OPTION and value & 1 for key, value in listed)
    return False


def _table(group: _Record, texts: list[_Text]) -> Table:
    """A table is a group of rectangles, with lines for its borders."""
    shapes = [(_box(shape), shape) for shape in list(group.children(_SHAPE))[1:]]
    cells = [(b, s) for b, s in shapes if min(b.right - b.left, b.bottom - b.top) > _TOLERANCE]
    tops, lefts = sorted({box.top for box, _ in cells}), sorted({box.left for box, _ in cells})
    rows: dict[int, list[Cell]] = {top: [] for top in tops}
    for box, shape in sorted(cells, key=lambda cell: cell[0].left):
        down = bisect_left(tops, box.bottom - _TOLERANCE) - tops.index(box.top)
        across = bisect_left(lefts, box.right - _TOLERANCE) - lefts.index(box.left)
        rows[box.top].append(Cell(" ".join(_text(shape, texts).lines), down, across))
    return Table(list(rows.values()))
