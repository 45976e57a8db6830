"""Takes the HTML body out of the RTF that Outlook wraps it in, as [MS-OXRTFEX] describes."""

import re

from dropdex.readers.formats.office import compound

_HEAD_BYTES = 1024
_TOKEN = re.compile(rb"((?:\\'[0-9a-fA-F]{2}|[^\\{}])++)|\\([a-z]+)(-?\d{1,9})? ?|\\(.)|([{}])", re.S)
_BYTE = re.compile(rb"\\'(..)|[\r\n\0]")
_CHARACTERS = {b"par": "\n", b"line": "\n", b"tab": "\t", b"lquote": "‘", b"rquote": "’", b"bullet": "•"}
_CHARACTERS |= {b"ldblquote": "“", b"rdblquote": "”", b"endash": "–", b"emdash": "—", b"~": "\xa0", b"_": "-"}
_CHARACTERS |= {b"{": "{", b"}": "}", b"\\": "\\"}
_NOT_TEXT = (b"fonttbl", b"colortbl", b"stylesheet", b"pntext", b"pict", b"*")
# The code page of each \fcharset that is not Western.
_CODE_PAGES = {128: 932, 129: 949, 134: 936, 136: 950, 161: 1253, 162: 1254, 163: 1258, 177: 1255}
_CODE_PAGES |= {178: 1256, 186: 1257, 204: 1251, 222: 874, 238: 1250}


def is_wrapped(rtf: bytes) -> bool:
    return rb"\fromhtml1" in rtf[:_HEAD_BYTES]


def unwrapped(rtf: bytes) -> str:
    html: list[str] = []
    fonts: dict[int, str | None] = {}
    outer: list[tuple[bool, bool, int, int]] = []
    skipped, only_rtf, font, fallback = False, False, 0, 1  # Each group has its own.
    usual, to_drop = "cp1252", 0
    for found in _TOKEN.finditer(rtf):
        text, word, digits, symbol, brace = found.groups()
        word, number, piece = word or symbol, int(digits or 1), ""
        if text:
            data = _BYTE.sub(lambda byte: bytes.fromhex((byte[1] or b"").decode()), text)
            piece, to_drop = data[to_drop:].decode(fonts.get(font) or usual, "replace"), 0
        elif brace == b"{":
            outer.append((skipped, only_rtf, font, fallback))
        elif brace and outer:
            (skipped, only_rtf, font, fallback), to_drop = outer.pop(), 0
        elif word in _NOT_TEXT:
            skipped = True
        elif word == b"htmltag":
            skipped, only_rtf, font = False, False, -1  # Tags are in the usual code page.
        elif word == b"htmlrtf":
            only_rtf = bool(number)
        elif word == b"ansicpg":
            usual = compound.codec(number) or usual
        elif word == b"f":
            font = number
        elif word == b"fcharset" and number in _CODE_PAGES:
            fonts[font] = compound.codec(_CODE_PAGES[number])
        elif word == b"uc":
            fallback = number
        elif word == b"u":  # A Unicode character, followed by a stand-in for older programs.
            piece, to_drop = chr(number & 0xFFFF), fallback
        else:
            piece = _CHARACTERS.get(word, "")
        if not (skipped or only_rtf):
            html.append(piece)
    return "".join(html).encode("utf-16", "surrogatepass").decode("utf-16", "replace")
