"""Reads PowerPoint 97-2003 files from their records. anydoc gives neither slides nor tables."""

import io
import struct
from collections.abc import Iterator, Mapping, Sequence
from functools import cache
from typing import NamedTuple

import olefile

from dropdex.readers.document import ParsedFile, Source, check_pages, locked
from dropdex.readers.formats.office import compound
from dropdex.readers.formats.office.slides import slide_items
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.ppt.records import Record, object_offsets, record_at
from dropdex.readers.formats.office.slides.ppt.shapes import TAGS, UNIT, Drawing, Options
from dropdex.readers.formats.office.slides.ppt.text import Context, Styles, bodies, master_styles
from dropdex.readers.formats.office.slides.shapes import Shape, Slide
from dropdex.readers.items import Item
from dropdex.readers.pictures import nearby
from dropdex.readers.visibility import Fill, Paint

_DOCUMENT_ATOM, _SLIDE_ATOM, _SLIDE_ENTRY = 0x03E9, 0x03EF, 0x03F3
_SHOW_SETTINGS, _SLIDE_LIST, _MASTER_STYLE = 0x03F9, 0x0FF0, 0x0FA3
_ENVIRONMENT, _FONTS, _FONT, _SCHEME, _STRING, _COMMENT = 0x03F2, 0x07D5, 0x0FB7, 0x07F0, 0x0FBA, 0x2EE0
_OBJECTS, _LINK, _LINK_ID = 0x0409, 0x0FD7, 0x0FD3
_SLIDES, _MASTERS, _NOTES = 0, 1, 2  # The instances of the slide lists.
_IN_USE = _ADDRESS = _COMMENT_TEXT = 1  # The instances of a colour scheme, and of two strings.
_MASTER_SHAPES, _MASTER_SCHEME, _MASTER_BACKGROUND = 1, 2, 4  # What a slide takes from its master.
_HIDDEN = 4
_ENCRYPTED = 0xF3D1C4DF


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    file = olefile.OleFileIO(io.BytesIO(source.data))
    token, last_edit = struct.unpack_from("<II", file.openstream("Current User").read(), 12)
    if token == _ENCRYPTED or file.exists("EncryptedSummary"):
        raise locked()
    document.properties = compound.properties(source.data)
    deck = _Deck(memoryview(file.openstream("PowerPoint Document").read()), last_edit)
    check_pages(len(deck.slides), source.reading)
    document.details["pages"] = str(len(deck.slides))
    slide = cache(lambda page: deck.slide(deck.slides[page - 1]))
    for page in document.pages(source.first_page, len(deck.slides)):
        yield from slide_items(
            page, slide(page), *(map(slide, near) for near in nearby(page, len(deck.slides)))
        )


class _Entry(NamedTuple):
    """A slide, a master or a page of notes, as the document lists it."""

    object: int
    id: int
    records: list[Record]  # Of the texts of its placeholders.


class _Master(NamedTuple):
    styles: Styles
    scheme: Sequence[Paint] = ()
    background: Paint = Fill.UNKNOWN
    backdrop: Sequence[Shape] = ()
    options: Mapping[int, Options] = {}


class _Deck:
    def __init__(self, stream: memoryview, last_edit: int) -> None:
        self._stream, self._offsets = stream, object_offsets(stream, last_edit)
        root = self._object(record_at(stream, last_edit).number(16))
        self.slides = _entries(root, _SLIDES)
        self._notes = {entry.id: entry for entry in _entries(root, _NOTES)}
        self._master_objects = {entry.id: entry.object for entry in _entries(root, _MASTERS)}
        self._masters: dict[tuple[int, tuple[Paint, ...]], _Master] = {}
        self._no_master = _Master(master_styles(root.below(_ENVIRONMENT, _MASTER_STYLE), {}))
        sizes = [
            (round(atom.number() * UNIT), round(atom.number(4) * UNIT)) for atom in root.below(_DOCUMENT_ATOM)
        ]
        self._box = Box(0, 0, *sizes[0]) if sizes and all(sizes[0]) else None
        fonts = {font.instance: font.text() for font in root.below(_ENVIRONMENT, _FONTS, _FONT)}
        addresses = {
            atom.number(): _string(link, _ADDRESS)
            for link in root.below(_OBJECTS, _LINK)
            for atom in link.children(_LINK_ID)
        }
        self._context = Context(fonts, addresses, (), {})

    def slide(self, entry: _Entry) -> Slide:
        record = self._object(entry.object)
        atom = record.children(_SLIDE_ATOM)[0]
        follows = atom.number(20)
        scheme = () if follows & _MASTER_SCHEME else _scheme(record)
        master = self._master(atom.number(12), scheme)
        context = self._context._replace(scheme=master.scheme, styles=master.styles)
        drawing, notes = Drawing(record, context, bodies(entry.records), master.options), []
        if (page := self._notes.get(atom.number(16))) is not None:
            notes = Drawing(self._object(page.object), context, bodies(page.records), {}).shapes
        return Slide(
            drawing.shapes,
            self._box,
            master.background if follows & _MASTER_BACKGROUND else drawing.background,
            master.backdrop if follows & _MASTER_SHAPES else (),
            any(settings.number(10) & _HIDDEN for settings in record.children(_SHOW_SETTINGS)),
            notes,
            [_string(comment, _COMMENT_TEXT) for comment in record.below(*TAGS, _COMMENT)],
        )

    def _object(self, number: int) -> Record:
        return record_at(self._stream, self._offsets[number])

    def _master(self, id: int, scheme: tuple[Paint, ...]) -> _Master:
        """The master in the slide's colours, or in its own. A title master has a master too."""
        if (id, scheme) in self._masters:
            return self._masters[id, scheme]
        self._masters[id, scheme] = self._no_master._replace(scheme=scheme)  # This also ends a cycle.
        if (number := self._master_objects.get(id, -1)) in self._offsets:
            record = self._object(number)
            atom = record.children(_SLIDE_ATOM)[0]
            follows = atom.number(20) if atom.number(12) else 0
            colours = scheme or (() if follows & _MASTER_SCHEME else _scheme(record))
            above = self._master(atom.number(12), colours)
            drawing = Drawing(record, self._context._replace(scheme=above.scheme), (), above.options)
            own = [shape for shape in drawing.shapes if shape not in drawing.placeholders]
            self._masters[id, scheme] = _Master(
                master_styles(record.children(_MASTER_STYLE), above.styles),
                above.scheme,
                above.background if follows & _MASTER_BACKGROUND else drawing.background,
                [*above.backdrop, *own] if follows & _MASTER_SHAPES else own,
                {**above.options, **dict(drawing.placeholders.values())},
            )
        return self._masters[id, scheme]


def _entries(root: Record, instance: int) -> list[_Entry]:
    entries: list[_Entry] = []
    for listed in root.children(_SLIDE_LIST):
        for record in listed.children() if listed.instance == instance else ():
            if record.kind == _SLIDE_ENTRY:
                entries.append(_Entry(record.number(), record.number(12), []))
            elif entries:
                entries[-1].records.append(record)
    return entries


def _scheme(slide: Record) -> tuple[Paint, ...]:
    data = next((each.data for each in slide.children(_SCHEME) if each.instance == _IN_USE), b"")
    return tuple(struct.iter_unpack("3Bx", data[: len(data) // 4 * 4]))


def _string(parent: Record, instance: int) -> str:
    return "".join(each.text() for each in parent.children(_STRING) if each.instance == instance)
