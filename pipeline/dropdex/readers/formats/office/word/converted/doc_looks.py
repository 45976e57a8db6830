"""Works out how the text of a DOC file looks. The names in comments are those of the specification, [MS-DOC]."""

import re
import struct
from collections.abc import Iterator
from functools import cache
from typing import Any, NamedTuple

from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.word.looks import COLOURS, MIN_RISE
from dropdex.readers.symbol_fonts import is_symbol_font, translated
from dropdex.readers.visibility import BLACK, Fill, Paint, hex_colour

_PALETTE = dict(enumerate(COLOURS.values(), 1))
_OPERAND_BYTES = (1, 1, 2, 4, 2, 2, 0, 3)  # By the top three bits of a property's code. 0 is a stated length.
_FONT_NAME = 40  # Where it begins in an FFN, with the byte for its length.
# Without one of these or a symbol font, a run reads as it is: deleted, hidden, a colour, a highlight, raised,
# a symbol, a character style, or a size of 1 point.
_MATTERS = rb"[\0\x3c]\x08|[\x42\x0c\x48]\x2a|\x70\x68|\x45\x48|\x09\x6a|\x30\x4a|\x43\x4a[\1\2]\0"
_SHADED_RANGES = {
    0xD62D,
    0xD62E,
    0x7627,
    0x7628,
}  # sprmTSetShd and its kin, which change some cells of a row.
_NO_STYLE = 0xFFF
_MAX_STYLE_DEPTH = 50


class Format(NamedTuple):
    look: Look
    deleted: bool = False
    symbol: str = ""  # What is shown in place of the run's character.
    in_cell: bool = False  # Its paragraph lies right on a cell of an outermost table.
    cells: tuple[Paint | None, ...] | None = None  # If it ends a row, the fills of the row's cells.


class Looks:
    def __init__(self, stylesheet: bytes, fonts: bytes) -> None:
        self._fonts = dict(zip(range(1 << 16), _font_names(fonts), strict=False))
        self._styles = dict(_styles(stylesheet)) if stylesheet else {}
        symbols = [struct.pack("<H", at) for at, name in self._fonts.items() if is_symbol_font(name)]
        self._matters = re.compile(_MATTERS + b"".join(b"|\x4f\x4a" + re.escape(at) for at in symbols), re.S)
        self.run, self._paragraph = cache(self._run), cache(self._read_paragraph)

    def _read_paragraph(self, paragraph: bytes) -> tuple[bytes, Format]:
        fills, styled = self._inherited(_number(paragraph[:2]))
        return styled, _paragraph_format(dict(_properties(fills + paragraph[2:])))

    def _run(self, paragraph: bytes, characters: bytes) -> Format:
        """`paragraph` is the number of a style and then a list of properties. `characters` is such a list."""
        styled, run = self._paragraph(paragraph)
        if not self._matters.search(styled + characters):
            return run
        run = self._applied(styled, run)
        if style := dict(_properties(characters)).get(0x4A30):  # sprmCIstd
            run = self._applied(self._inherited(_number(style))[1], run)
        return self._applied(characters, run)

    def _inherited(self, number: int) -> tuple[bytes, bytes]:
        paragraph = characters = b""
        for _ in range(_MAX_STYLE_DEPTH):
            if number not in self._styles:
                break
            number, above, before = self._styles[number]
            paragraph, characters = above + paragraph, before + characters
        return paragraph, characters

    def _applied(self, properties: bytes, run: Format) -> Format:
        changes: dict[str, Any] = {}
        for code, operand in _properties(properties):
            value = _number(operand)
            match code:
                case 0x0800:  # sprmCFRMarkDel
                    run = run._replace(deleted=bool(value & 1))
                case 0x083C:  # sprmCFVanish. 0x80 is "as the style has it", and 0x81 the opposite.
                    changes["hidden"] = bool(value & 1) != (bool(value & 0x80) and run.look.hidden)
                case 0x4A43 if value:  # sprmCHps
                    changes["points"] = value / 2
                case 0x2A42:  # sprmCIco
                    changes["ink"] = _PALETTE.get(value)
                case 0x6870:  # sprmCCv
                    changes["ink"] = _colour(operand)
                case 0x2A0C:  # sprmCHighlight
                    changes["highlight"] = _PALETTE.get(value)
                case 0x4866 | 0xCA71:  # sprmCShd80, sprmCShd
                    changes["shading"] = _shading(operand)
                case 0x2A48:  # sprmCIss
                    changes["raised"] = value == 1
                case 0x4845 if int.from_bytes(operand, "little", signed=True) / 2 >= MIN_RISE:  # sprmCHpsPos
                    changes["raised"] = True
                case 0x0838 | 0x0839 | 0x0854 | 0x0858 if value & 1:  # Outline, shadow, imprint, emboss.
                    changes["outlined"] = True
                case 0x4A4F:  # sprmCRgFtc0
                    changes["font"] = self._fonts.get(value, "")
                case 0x6A09:  # sprmCSymbol
                    font = self._fonts.get(value & 0xFFFF, "")
                    run = run._replace(symbol=translated(chr(value >> 16), font))
        return run._replace(look=run.look._replace(**changes))


def _number(data: bytes) -> int:
    return int.from_bytes(data, "little")


def _properties(data: bytes) -> Iterator[tuple[int, bytes]]:
    at = 0
    while at + 2 < len(data):
        code, at = data[at] | data[at + 1] << 8, at + 2
        if code == 0xD608:  # sprmTDefTable states its length in two bytes.
            size = _number(data[at : at + 2]) + 1
        elif not (size := _OPERAND_BYTES[code >> 13]):
            size, at = data[at], at + 1
        yield code, data[at : at + size]
        at += size


def _paragraph_format(found: dict[int, bytes]) -> Format:
    shading = found.get(0xC64D) or found.get(0x442D)  # sprmPShd, sprmPShd80
    fill = _shading(shading) if shading else None
    in_table = _number(found.get(0x2416, b""))  # sprmPFInTable
    depth = _number(found.get(0x6649, b""))  # sprmPItap
    # sprmPPc (a frame), sprmPHugePapx (properties that are stored elsewhere).
    is_unknown = 0x261B in found or 0x6646 in found
    look = Look(behind=fill or (Fill.UNKNOWN if in_table or is_unknown else None))
    if not (_number(found.get(0x2417, b"")) or 0x6646 in found):  # sprmPFTtp
        return Format(look, in_cell=bool(in_table) and depth <= 1 and not (fill or is_unknown))
    # sprmTDefTableShd, sprmTDefTableShd80
    data, size = (found[0xD612], 10) if 0xD612 in found else (found.get(0xD609, b""), 2)
    fills = () if found.keys() & _SHADED_RANGES else range(0, len(data), size)
    return Format(look, cells=tuple(_shading(data[at : at + size]) for at in fills))


def _colour(data: bytes) -> Paint | None:
    return hex_colour(data[:3].hex()) if data[3:4] == b"\0" else None


def _shading(data: bytes) -> Paint | None:
    if data[2:]:
        front, back, pattern = _colour(data[:4]), _colour(data[4:8]), _number(data[8:10])
    else:
        value = _number(data)
        front, back, pattern = _PALETTE.get(value & 31), _PALETTE.get(value >> 5 & 31), value >> 10
    # The patterns are clear, solid, and two codes for none.
    return {0: back, 1: front or BLACK, 0x3F: None, 0xFFFF: None}.get(pattern, Fill.UNKNOWN)


def _font_names(table: bytes) -> Iterator[str]:
    at = 4
    while at < len(table):
        end = at + 1 + table[at]
        yield table[at + _FONT_NAME : end].decode("utf-16-le", "ignore").partition("\0")[0]
        at = end


def _styles(sheet: bytes) -> Iterator[tuple[int, tuple[int, bytes, bytes]]]:
    """Each paragraph or character style: the one that it is based on, and its two lists of properties."""
    header, count, name_at = struct.unpack_from("<3H", sheet)
    at = 2 + header
    for number in range(min(count, _NO_STYLE)):
        style, at = _sized(sheet, at)
        base, kind = divmod(_number(style[2:4]), 16)
        first, following = _sized(style, name_at + 4 + 2 * _number(style[name_at : name_at + 2]))
        if kind == 1:
            yield number, (base, first[2:], _sized(style, following)[0])
        elif kind == 2:
            yield number, (base, b"", first)


def _sized(data: bytes, at: int) -> tuple[bytes, int]:
    """The bytes that follow their length, and the even position after them."""
    size = _number(data[at : at + 2])
    return data[at + 2 : at + 2 + size], at + 2 + size + size % 2
