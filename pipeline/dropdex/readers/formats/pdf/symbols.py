"""Reads glyphs that their font gives no meaning, where the font's name or the glyph's shape tells it."""

import re
from itertools import islice

from dropdex.errors import Problem
from dropdex.readers.formats.pdf.geometry import upright
from dropdex.readers.formats.pdf.glyphs import Glyphs

UNKNOWN_GLYPHS = Problem(
    "unknown_glyphs",
    "has characters that its fonts do not identify, so signs, letters or words may be missing.",
    "Compare those pages with `dropdex preview`. Export the PDF again from its source, or add the source.",
)
_MAX_GLYPHS = 1_500  # A page with more is garbled, and goes to OCR.
_UNMAPPED = re.compile("\ufffe{2,}")  # PDFium's line-end hyphen also stands for a glyph that maps to nothing.
_UNKNOWN = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\x7f-\x9f\ue000-\uf8ff\ufffd\ufffe]")
_LOOSE_SPACE = re.compile(r" (?=[ \r]|$)|^ ", re.MULTILINE)
_PRIVATE = 0xF000  # A symbol font's own codes are often mapped to this range.
_FONTS = {
    "wingdings2": dict(zip("OPQRST\xa3*", "✗✓☒☑☒☒☐☐", strict=True)),
    "wingdings3": {},
    "wingdings": dict(zip("opqr\xa8x\xfd\xfe\xfb\xfc\xdf\xe0\xe8", "☐☐☐☐☐☒☒☑✗✓←→→", strict=True)),
    "symbol": {
        **{same: same for same in " !#%&()+,./0123456789:;<=>?[]{|}°±"},
        **dict(zip("abgdezhqiklmnxoprstufcyw", "αβγδεζηθικλμνξοπρστυφχψω", strict=True)),
        **dict(zip("GDQLXPSFYW", "ΓΔΘΛΞΠΣΦΨΩ", strict=True)),
        **dict(zip("-*\xa2\xa3\xb3\xb4\xb8\xb9\xbb\xa5\xac\xae\xb7", "−*′≤≥×÷≠≈∞←→•", strict=True)),
        **dict(zip("\xd2\xd3\xd4\xe2\xe3\xe4\xd6\xd7\xe5\xbe", "®©™®©™√·∑—", strict=True)),
    },
}
_BOXES = {
    chr(_PRIVATE + ord(code)): box for table in _FONTS.values() for code, box in table.items() if box in "☐☒☑"
}
_BRACKET_FONT = re.compile("CMEX|MathExtension|MT-?Extra|XY[A-Z]{3}")  # Parts of brackets and arrows.
_BRACKET_PARTS = re.compile("[\uf8e5-\uf8ff\uf0e6-\uf0fe]")


def identify(glyphs: Glyphs, text: str) -> tuple[str, bool]:
    """Return the text, of the same length, and whether a character that matters is still unknown."""
    text = _UNMAPPED.sub(lambda found: "\ufffd" * len(found[0]), text)
    characters: list[str] = []
    lost = False
    for found in islice(_UNKNOWN.finditer(text), _MAX_GLYPHS):
        index, characters = found.start(), characters or list(text)
        before, after = text[max(0, index - 3) : index], text[index + 1 : index + 4]
        if found[0] in "\x02\ufffe" and before[-1:].strip() and not glyphs.is_unmapped(index):
            continue
        if _BRACKET_FONT.search(font := glyphs.font(index)):
            continue
        if known := _by_font(found[0], font) or _by_shape(found[0], glyphs, index, before, after):
            characters[index] = known
        elif _matters(glyphs, index, before, after) and not _BRACKET_PARTS.match(found[0]):
            lost = True
            if found[0] != "\x03":  # Garbled lines are recognised by it.
                characters[index] = "\ufffd"
    return "".join(characters) or text, lost


def hides_text_in_spaces(glyphs: Glyphs, text: str, piece_starts: list[int]) -> bool:
    """Whether a space draws something. Text in a font that maps to spaces leaves one, next to a gap."""
    indexes = [found.start() for found in _LOOSE_SPACE.finditer(text)]
    for index in indexes + [start - 1 for start in piece_starts if text[start - 1 : start] == " "]:
        left, bottom, right, top = glyphs.ink(index)
        if top - bottom > 2 and right - left > 0.5 and not glyphs.is_generated(index):
            if _BRACKET_FONT.search(glyphs.font(index)):
                continue
            # A font with no glyph boxes, such as OCR's invisible one, gives all characters the same.
            neighbours = (glyphs.ink(other) for other in (index - 1, index + 1) if 0 <= other < len(text))
            if not any(abs(box[1] - bottom) + abs(box[3] - top) < 0.01 for box in neighbours):
                return True
    return False


def _by_font(character: str, font: str) -> str | None:
    name = re.sub(r"[\W_]", "", font).lower()
    table = next((table for family, table in _FONTS.items() if family in name), {})
    return table.get(chr(ord(character) - _PRIVATE)) if 0 <= ord(character) - _PRIVATE < 256 else None


def _by_shape(character: str, glyphs: Glyphs, index: int, before: str, after: str) -> str | None:
    angle, size = glyphs.setting(index)
    turn = round(angle) % 4
    left, top, right, bottom = upright(glyphs.ink(index), turn)
    width, height, rise = right - left, bottom - top, glyphs.baseline(index, turn) - (top + bottom) / 2
    if 0 < height < 0.13 * size and 0.2 * size < width < 1.1 * size and 0.15 * size < rise < 0.45 * size:
        return "-" if width < 0.4 * size else "–" if before[-1:].isalnum() else "−"
    # Some programs rename every font. A square glyph with the code of a Wingdings box is that box.
    if 0.6 * size < width < 1.15 * height < 1.3 * width and (box := _BOXES.get(character)):
        return box
    starts_line = before.rstrip(" ")[-1:] in ("", "\n") and after[:1].isspace()
    if starts_line and 0 < height < size and after.lstrip()[:1].isalpha():
        return "•"
    return None


def _matters(glyphs: Glyphs, index: int, before: str, after: str) -> bool:
    """Whether the glyph is part of a word or stands before a figure, and is not an ornament."""
    left, bottom, right, top = glyphs.ink(index)
    size = glyphs.setting(index)[1]
    if min(right - left, top - bottom) < 0.02 or top - bottom > 1.3 * size > 2:
        return False
    return any(map(str.isalnum, before[-1:] + after[:1])) or after.lstrip(" ")[:1].isdecimal()
