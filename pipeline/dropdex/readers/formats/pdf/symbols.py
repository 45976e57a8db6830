"""Reads glyphs that their font gives no meaning, where the font's name or the glyph's shape tells it."""

import ctypes
import re
from itertools import islice

from dropdex.errors import Problem
from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import upright
from dropdex.readers.formats.pdf.glyphs import Glyphs, spaces_in
from dropdex.readers.formats.pdf.objects import PageObjects
from dropdex.readers.symbol_fonts import is_symbol_font, symbol

UNKNOWN_GLYPHS = Problem(
    "unknown_glyphs",
    "has characters that its fonts do not identify, so signs, letters or words may be missing.",
    "Compare those pages with `dropdex preview`. Export the PDF again from its source, or add the source.",
)
_MAX_GLYPHS = 1_500  # A page with more is garbled, and goes to OCR.
# PDFium's line-end hyphen also stands for a glyph that maps to nothing.
_UNMAPPED = re.compile("\ufffe\ufffe+")
_UNKNOWN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\ufffe]")
_LOOSE_SPACE = re.compile(r" (?:(?![^ \r\n])|(?<![^\n] ))")  # Before a gap, or at the start of a line.
_PRIVATE = "\uf000"  # A symbol font's own codes are often mapped to the range from here.
# The boxes of Wingdings and of Wingdings 2.
_BOXES = {
    chr(ord(_PRIVATE) + ord(code)): symbol(code, font)
    for font, codes in (("Wingdings 2", "QRST\xa3*"), ("Wingdings", "opqr\xa8x\xfd\xfe"))
    for code in codes
}
_LETTER = re.compile("[A-Za-z\xfb-\xfeŸ]")  # The last are the codes of ticks and of a bullet.
# LibreOffice draws Symbol and Wingdings with this font, and maps its glyphs to their codes in those.
_STAND_IN = "OpenSymbol"
# Shapes and pictures, other than ticks and boxes. One that begins a line is a bullet.
_ORNAMENT = re.compile("(?![☐☑☒✓✔✗✘])[\u25a0-\U0001ffff]")
_LONE_LETTER = re.compile("(?<![A-Za-z])[A-Za-z\xfb-\xfeŸ](?![A-Za-z]{3})|(?<=[\\d ][a-z])[A-Z]")
_NAME_BYTES = 128
_BRACKET_FONT = re.compile("CMEX|MathExtension|MT-?Extra|XY[A-Z]{3}")  # Parts of brackets and arrows.
_BRACKET_PARTS = re.compile("[\uf8e5-\uf8ff\uf0e6-\uf0fe]")
_MIN_DRAWN = 0.5  # In points: the width of a space that draws a letter.
_SAME_BOX = 0.01  # In points.
_MAX_DASH_HEIGHT = 0.13  # In ems.
_MIN_DASH = 0.2  # In ems: a hyphen's width.
_MAX_DASH = 1.1  # In ems: an em dash's width.
_MIN_DASH_RISE = 0.15  # In ems above the baseline. An underscore is lower.
_MAX_DASH_RISE = 0.45  # In ems above the baseline. An accent is higher.
_MAX_HYPHEN = 0.4  # In ems. A wider stroke is a dash or a minus.
_MIN_LIGATURE = 0.45  # In ems, in both directions.
_MIN_BOX = 0.6  # In ems: a tick box's width.
_MAX_BOX_WIDTH = 1.15  # In heights.
_MAX_BOX_STRETCH = 1.3  # With the one above, it limits a box's height to 1.13 widths.
_NO_INK = 0.02  # In points.
_MAX_LETTER_HEIGHT = 1.3  # In ems. A taller glyph is a bracket or an ornament.


def with_symbols(glyphs: Glyphs, text: str, objects: PageObjects) -> str:
    """A symbol font has no Latin letters. Where a file maps its glyphs to them, "μg" would read "mg"."""
    # Where each letter is an object, only the first letters of short words are looked at.
    texts = objects.texts
    if len(texts) > spaces_in(text):
        texts = glyphs.owners([found.start() for found in _LONE_LETTER.finditer(text)])
    fonts = set(map(calls.object_font, map(calls.handle, texts)))
    if not any(is_symbol_font(name) or _STAND_IN in name for name in map(_font_name, fonts)):
        return text

    def shown(found: re.Match[str]) -> str:
        font = glyphs.font(found.start())
        return chr(ord(_PRIVATE) + ord(found[0])) if _STAND_IN in font else symbol(found[0], font) or found[0]

    return _LETTER.sub(shown, text)


def _font_name(font: int) -> str:
    name = ctypes.create_string_buffer(_NAME_BYTES)
    calls.font_name(calls.Handle(font), name, ctypes.c_size_t(_NAME_BYTES))
    return name.value.decode("latin-1")


def identify(glyphs: Glyphs, text: str) -> tuple[str, bool]:
    """Return the text, of the same length, and whether a character that matters is still unknown."""
    text = _UNMAPPED.sub(lambda found: "\ufffd" * len(found[0]), text)
    characters: dict[int, str] = {}
    lost = False
    for found in islice(_UNKNOWN.finditer(text), _MAX_GLYPHS):
        index = found.start()
        before, after = text[max(0, index - 3) : index], text[index + 1 : index + 4]
        if found[0] in "\x02\ufffe" and before[-1:].strip() and _is_hyphen(glyphs, index):
            continue
        if _BRACKET_FONT.search(font := glyphs.font(index)):
            continue
        known = _by_font(found[0], font)
        if not known or _ORNAMENT.match(known) or (_STAND_IN in font and known not in "✓✗"):
            known = _by_shape(found[0], glyphs, index, before, after) or known
        if known:
            characters[index] = known
        elif _matters(glyphs, index, before, after) and not _BRACKET_PARTS.match(found[0]):
            lost = True
            if found[0] != "\x03":  # Garbled lines are recognised by it.
                characters[index] = "\ufffd"
    return _UNKNOWN.sub(
        lambda found: characters.get(found.start(), found[0]), text
    ) if characters else text, lost


def hides_text_in_spaces(glyphs: Glyphs, text: str, piece_starts: list[int]) -> bool:
    """Whether a space draws something. Text in a font that maps to spaces leaves one, next to a gap."""
    indexes = [found.start() for found in _LOOSE_SPACE.finditer(text)]
    for index in indexes + [start - 1 for start in piece_starts if text[start - 1 : start] == " "]:
        left, bottom, right, top = glyphs.ink(index)
        if top - bottom > 2 and right - left > _MIN_DRAWN and not glyphs.is_generated(index):
            if _BRACKET_FONT.search(glyphs.font(index)):
                continue
            # A font with no glyph boxes, such as OCR's invisible one, gives all characters the same.
            neighbours = (glyphs.ink(other) for other in (index - 1, index + 1) if 0 <= other < len(text))
            if not any(abs(box[1] - bottom) + abs(box[3] - top) < _SAME_BOX for box in neighbours):
                return True
    return False


def _is_hyphen(glyphs: Glyphs, index: int) -> bool:
    """PDFium's mark for a hyphen at a line's end may also stand for a ligature that maps to nothing."""
    left, bottom, right, top = glyphs.ink(index)
    is_letter = min(right - left, top - bottom) > _MIN_LIGATURE * glyphs.setting(index)[1]
    # A font with no glyph boxes gives all characters the same height.
    return not (glyphs.is_unmapped(index) or (is_letter and glyphs.ink(index - 1)[1::2] != (bottom, top)))


def _by_font(character: str, font: str) -> str | None:
    if _STAND_IN in font:
        font = "Wingdings" if _BRACKET_PARTS.match(character) else "Symbol"
    if "\ue020" <= character <= "\ue0ff":  # Some programs use this range for the same codes.
        return symbol(chr(ord(character) & 0xFF), font)
    if character < _PRIVATE or (_BRACKET_PARTS.match(character) and symbol("m", font) == "μ"):
        return None
    return symbol(character, font)


def _by_shape(character: str, glyphs: Glyphs, index: int, before: str, after: str) -> str | None:
    angle, size = glyphs.setting(index)
    turn = round(angle) % 4
    left, top, right, bottom = upright(glyphs.ink(index), turn)
    width, height, rise = right - left, bottom - top, glyphs.baseline(index, turn) - (top + bottom) / 2
    if (
        0 < height < _MAX_DASH_HEIGHT * size
        and _MIN_DASH * size < width < _MAX_DASH * size
        and _MIN_DASH_RISE * size < rise < _MAX_DASH_RISE * size
    ):
        return "-" if width < _MAX_HYPHEN * size else "–" if before[-1:].isalnum() else "−"
    # Some programs rename every font. A square glyph with the code of a Wingdings box is that box.
    if _MIN_BOX * size < width < _MAX_BOX_WIDTH * height < _MAX_BOX_STRETCH * width and (
        box := _BOXES.get(character)
    ):
        return box
    starts_line = before.rstrip(" ")[-1:] in ("", "\n") and after[:1].isspace()
    if starts_line and 0 < height < size and after.lstrip()[:1].isalpha():
        return "•"
    return None


def _matters(glyphs: Glyphs, index: int, before: str, after: str) -> bool:
    """Whether the glyph is part of a word or stands before a figure, and is not an ornament."""
    left, bottom, right, top = glyphs.ink(index)
    size = glyphs.setting(index)[1]
    if min(right - left, top - bottom) < _NO_INK or top - bottom > _MAX_LETTER_HEIGHT * size > 2:
        return False
    return any(map(str.isalnum, before[-1:] + after[:1])) or after.lstrip(" ")[:1].isdecimal()
