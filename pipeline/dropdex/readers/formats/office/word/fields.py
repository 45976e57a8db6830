"""Reads the instructions of Word's fields, which are the same in DOCX, DOC and RTF."""

import re

from dropdex.readers import symbol_fonts

_HYPERLINK = re.compile(r'\s*+HYPERLINK\s++(?:\\[hmn]\s++)*+(?:"([^"]*+)"|([^\s"\\]\S*+))', re.I)
_ANCHOR = re.compile(r'\\l\s++"([^"]++)"')
_SYMBOL = re.compile(r'\s*+SYMBOL\s++(0x[0-9a-f]{1,4}|\d{1,5})\b(?:.*?\\f\s*+"([^"]*+)")?', re.I)


def address(instruction: str) -> str:
    if not (found := _HYPERLINK.match(instruction)):
        return ""
    url, anchor = (found[1] or found[2] or "").replace("\\\\", "\\"), _ANCHOR.search(instruction, found.end())
    return f"{url}#{anchor[1]}" if anchor else url


def symbol(instruction: str, font: str = "") -> str:
    """The character that a SYMBOL field shows. Word stores no result for it."""
    if not (found := _SYMBOL.match(instruction)):
        return ""
    code = int(found[1], 16 if "x" in found[1].lower() else 10)
    return symbol_fonts.translated(chr(code), found[2] or font)
