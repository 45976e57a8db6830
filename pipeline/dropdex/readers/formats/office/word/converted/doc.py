"""Marks the text of a DOC file for anydoc, takes out tracked deletions, and translates symbol fonts.

The text is a list of pieces, each of which points into the file. Changed text is appended to the file, and a new list
points to it. A position counts characters of the text, and an offset counts bytes of the file.
"""

import io
import re
import struct
from bisect import bisect_right
from collections.abc import Iterator
from itertools import accumulate, pairwise
from typing import NamedTuple

import olefile

from dropdex.model.content.left_out import LeftOut
from dropdex.readers import symbol_fonts
from dropdex.readers.formats.office import compound
from dropdex.readers.formats.office.word import fields
from dropdex.readers.formats.office.word.converted.doc_looks import Format, Looks
from dropdex.readers.formats.office.word.converted.marks import effect_of, marked
from dropdex.readers.formats.office.word.looks import judge

_WORD_97 = 0xC1
_FAST_SAVED, _ENCRYPTED, _SECOND_TABLE = 0x4, 0x100, 0x200
_ONE_BYTE = 1 << 30  # In a piece's offset: its text is in Windows-1252, at half of that offset.
_PAGE = 512
# Where the file's header has the lengths of the body, footnotes, headers, macros, comments and endnotes.
_LENGTHS = 0x4C
# Where it has the offset and the size of each of these tables.
_STYLES, _FONTS, _PIECES, _RUNS, _PARAGRAPHS = 0xA2, 0x112, 0x1A2, 0xFA, 0x102
_SHAPES, _HEADER_SHAPES, _DRAWINGS = 0x1DA, 0x1E2, 0x22A
_COMMENT_MARKS, _COMMENTS = 0xBA, 0xC2
_NOTES = ((0xAA, 0xB2, 1), (0x20A, 0x212, 5))  # The marks, the texts, and which of the lengths is theirs.
_SHORT_PROPERTIES = {0x41: b"\x00\x08", 0x5C: b"\x3c\x08"}  # Deleted and hidden, as a piece abbreviates them.
_COLOURED_FILL = re.compile(rb"\x81\x01(?!\xff\xff\xff)|\x86[\x41\xc1]")  # Of a shape, or of the page.
_FIELD_MARK = re.compile("[\x13\x14\x15]")
_WORDS = re.compile("[^\x00-\x08\x0a-\x1d\x1f]+")
_CELL_END = "\7"
_Run = tuple[int, int, Format]  # With its start and its end.


class _Piece(NamedTuple):
    start: int
    end: int
    offset: int
    width: int
    modifier: int = 0

    def offset_of(self, position: int) -> int:
        return self.offset + (position - self.start) * self.width


class _Edit(NamedTuple):
    start: int
    end: int
    text: str


def prepared(data: bytes) -> bytes:
    container = olefile.OleFileIO(io.BytesIO(data))
    main = container.openstream("WordDocument").read()
    version, flags = struct.unpack_from("<2xH6xH", main)
    name = "1Table" if flags & _SECOND_TABLE else "0Table"
    if version < _WORD_97 or flags & _ENCRYPTED or not container.exists(name):
        return data
    file = _File(main, container.openstream(name).read())
    if not file.pieces or not (edits := sorted(_edits(file, bool(flags & _FAST_SAVED)))):
        return data
    streams = {"Data": container.openstream("Data").read()} if container.exists("Data") else {}
    streams["WordDocument"], streams[name] = _edited(file, edits)
    return compound.written(streams)


class _File:
    def __init__(self, main: bytes, tables: bytes) -> None:
        self.main, self.tables = main, tables
        self.bounds = [0, *accumulate(struct.unpack_from("<6I", main, _LENGTHS))]
        self.modifiers: list[bytes] = []
        table, at = self.table(_PIECES), 0
        while table[at : at + 1] == b"\1":
            start, at = at + 3, at + 3 + struct.unpack_from("<H", table, at + 1)[0]
            self.modifiers.append(table[start:at])
        self.pieces_at = at
        positions = _positions(table := table[at + 5 :], 8)
        self.pieces: list[_Piece] = []
        for index, (start, end) in enumerate(pairwise(positions)):
            offset, modifier = struct.unpack_from("<2xIH", table, 4 * len(positions) + 8 * index)
            offset, width = ((offset ^ _ONE_BYTE) // 2, 1) if offset & _ONE_BYTE else (offset, 2)
            if not start <= end <= len(main) or offset + (end - start) * width > len(main):
                raise ValueError("its text lies outside the file")
            self.pieces.append(_Piece(start, end, offset, width, modifier))
        self.text = "".join(map(self._text, self.pieces))

    def _text(self, piece: _Piece) -> str:
        data = self.main[piece.offset : piece.offset_of(piece.end)]
        if piece.width == 1:
            return data.decode("cp1252", "replace")
        text = data.decode("utf-16-le", "surrogatepass")
        # A character beyond U+FFFF takes two positions.
        is_wide = 2 * len(text) < len(data)
        return "".join(map(chr, struct.unpack(f"<{len(data) // 2}H", data))) if is_wide else text

    def table(self, entry: int) -> bytes:
        offset, size = struct.unpack_from("<2I", self.main, entry)
        return self.tables[offset : offset + size]

    def formats(self, entry: int) -> tuple[list[int], list[bytes]]:
        """The offsets at which the properties of runs or of paragraphs change, and those that hold from each."""
        table, found = self.table(entry), {0: b""}
        count = len(_positions(table, 4))
        for number in {number & 0x3FFFFF for (number,) in struct.iter_unpack("<I", table[4 * count :])}:
            page = self.main[number * _PAGE : (number + 1) * _PAGE]
            offsets = struct.unpack_from(f"<{page[-1] + 1}I", page)
            found.setdefault(offsets[-1], b"")
            for offset, half in zip(
                offsets[:-1], page[4 * len(offsets) :: 1 if entry == _RUNS else 13], strict=False
            ):
                start, size = 2 * half + 1, page[2 * half]
                if entry == _PARAGRAPHS:
                    start, size = (start, 2 * size - 1) if size else (start + 1, 2 * page[start])
                found[offset] = page[start : start + size] if half else b""
        starts = sorted(found)
        return starts, [found[start] for start in starts]

    def runs(self) -> Iterator[_Run]:
        looks = Looks(self.table(_STYLES), self.table(_FONTS))
        (run_starts, runs), (paragraph_starts, paragraphs) = self.formats(_RUNS), self.formats(_PARAGRAPHS)
        changes = sorted({*run_starts, *paragraph_starts})
        for piece in self.pieces:
            end, modifier = piece.offset_of(piece.end), self._modifier(piece.modifier)
            inside = changes[bisect_right(changes, piece.offset) : bisect_right(changes, end - 1)]
            for offsets in pairwise([piece.offset, *inside, end]):
                paragraph = paragraphs[bisect_right(paragraph_starts, offsets[0]) - 1]
                run = looks.run(paragraph, runs[bisect_right(run_starts, offsets[0]) - 1] + modifier)
                first, last = (piece.start + (offset - piece.offset) // piece.width for offset in offsets)
                yield first, last, run

    def _modifier(self, modifier: int) -> bytes:
        if modifier & 1:
            return self.modifiers[modifier >> 1] if modifier >> 1 < len(self.modifiers) else b""
        code = _SHORT_PROPERTIES.get(modifier >> 1 & 0x7F)
        return code + bytes([modifier >> 8]) if code else b""


def _positions(table: bytes, entry_size: int) -> tuple[int, ...]:
    """A table begins with one position more than it has entries."""
    return struct.unpack_from(f"<{(len(table) + entry_size) // (4 + entry_size)}I", table) if table else ()


def _on_cells(runs: Iterator[_Run], text: str) -> Iterator[_Run]:
    """Give coloured runs their cell's fill, which is stored at the end of the row. They are yielded then."""
    waiting, row_start = list[_Run](), 0
    for start, end, run in runs:
        if run.cells is not None and text[start:end] == _CELL_END:
            column, at = 0, row_start
            for first, last, each in waiting:
                column, at = column + text.count(_CELL_END, at, first), first
                is_known = column < len(run.cells) and _CELL_END not in text[first : last - 1]
                yield first, last, each._replace(look=each.look.on(run.cells[column] if is_known else None))
            waiting, row_start = [], end
        if run.in_cell and run.look.ink:
            waiting.append((start, end, run))
        else:
            yield start, end, run
    yield from waiting


def _edits(file: _File, is_fast_saved: bool) -> Iterator[_Edit]:
    # After a fast save, a paragraph's fill may be stored apart from its text.
    has_shapes = file.table(_SHAPES) or file.table(_HEADER_SHAPES)
    is_covered = is_fast_saved or has_shapes or _COLOURED_FILL.search(file.table(_DRAWINGS))
    unseen, bounds = judge(lambda: is_covered), file.bounds
    notes = {at for entry, _, _ in _NOTES for at in _positions(file.table(entry), 2)[:-1]}
    text, symbols = _without_instructions(file.text)
    text = "".join(text[start + 1 : end] + "\2" for start, end in pairwise([-1, *sorted(notes), len(text)]))
    for start, end, run in _on_cells(file.runs(), file.text):
        if bounds[2] <= start < bounds[5] or start >= bounds[6]:  # anydoc reads only the body and the notes.
            continue
        effect, font = effect_of(run.look, unseen), run.look.font
        if effect or run.deleted or run.symbol or symbol_fonts.is_symbol_font(font):
            for found in _WORDS.finditer(text, start, min(end, bounds[6])):
                shown = run.symbol * len(found[0]) or symbol_fonts.translated(found[0], font)
                yield _Edit(*found.span(), "" if run.deleted else marked(shown, effect))
        if run.deleted or run.look.hidden:
            hidden = marked("\2", LeftOut.HIDDEN_TEXT)
            yield from (_Edit(at, at + 1, hidden) for at in range(start, end) if at in notes)
        elif symbols:
            yield from (_Edit(at, at + 1, "\x15" + symbols[at]) for at in range(start, end) if at in symbols)
    comments = pairwise(_positions(file.table(_COMMENTS), 0))
    for at, (start, end) in zip(_positions(file.table(_COMMENT_MARKS), 30)[:-1], comments, strict=False):
        if text[at : at + 1] == "\5":
            words = _WORDS.findall(text, bounds[4] + start, bounds[4] + end)
            yield _Edit(at, at + 1, marked(" ".join(words), LeftOut.COMMENT))


def _without_instructions(text: str) -> tuple[str, dict[int, str]]:
    """The text with the instructions of fields blanked, and what each SYMBOL field shows, by its end."""
    parts, symbols, start = [], {}, 0
    open_fields: list[bool] = []  # Whether each is still in its instruction.
    instructions = 0
    for found in _FIELD_MARK.finditer(text):
        part = text[start : found.end()]
        parts.append("\0" * len(part) if instructions else part)
        if found[0] == "\x13":
            open_fields.append(True)
            instructions += 1
        elif open_fields:
            if was_instruction := open_fields.pop():
                instructions -= 1
            if found[0] == "\x14":
                open_fields.append(False)
            elif was_instruction and (symbol := fields.symbol(part)):
                symbols[found.start()] = symbol
        start = found.end()
    return "".join([*parts, text[start:]]), symbols


def _edited(file: _File, edits: list[_Edit]) -> tuple[bytes, bytes]:
    main, tables = bytearray(file.main), bytearray(file.tables)
    pieces: list[tuple[int, int, int]] = []  # The length, the offset as it is stored, and the modifier.
    starts, growth, done = [piece.start for piece in file.pieces], [0], 0
    for edit in [*edits, _Edit(len(file.text), len(file.text), "")]:
        for piece in file.pieces[bisect_right(starts, done) - 1 : bisect_right(starts, edit.start)]:
            if (first := max(done, piece.start)) < (last := min(edit.start, piece.end)):
                offset = piece.offset_of(first)
                pieces.append(
                    (last - first, offset if piece.width == 2 else 2 * offset | _ONE_BYTE, piece.modifier)
                )
        if added := edit.text.encode("utf-16-le", "surrogatepass"):
            pieces.append((len(added) // 2, len(main), 0))
            main += added
        growth.append(growth[-1] + len(added) // 2 - (edit.end - edit.start))
        done = edit.end
    ends, edited = [edit.end for edit in edits], {edit.start for edit in edits}

    def moved(position: int) -> int:
        return position + growth[bisect_right(ends, position)]

    def store(entry: int, positions: list[int]) -> None:
        struct.pack_into(f"<{len(positions)}I", tables, struct.unpack_from("<I", main, entry)[0], *positions)

    for marks, texts, story in _NOTES:
        base = file.bounds[story]
        # A hidden note's mark now stands after the character that says so.
        store(marks, [moved(at) + (at in edited) for at in _positions(file.table(marks), 2)[:-1]])
        store(
            texts,
            [moved(min(base + at, len(file.text))) - moved(base) for at in _positions(file.table(texts), 0)],
        )
    struct.pack_into(
        "<6I", main, _LENGTHS, *(moved(end) - moved(start) for start, end in pairwise(file.bounds))
    )
    table = struct.pack(f"<{len(pieces) + 1}I", 0, *accumulate(piece[0] for piece in pieces))
    table += b"".join(struct.pack("<2xIH", *piece[1:]) for piece in pieces)
    table = file.table(_PIECES)[: file.pieces_at] + struct.pack("<BI", 2, len(table)) + table
    struct.pack_into("<2I", main, _PIECES, len(tables), len(table))
    return bytes(main), bytes(tables + table)
