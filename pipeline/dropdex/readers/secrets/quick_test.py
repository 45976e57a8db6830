"""Tells from its bytes that a text or CSV file has no secret. These are read so fast that searching blocks shows.

Their readers only decode, clean and move white space. Other formats have escapes, so their bytes prove nothing.
"""

from functools import cache

from dropdex.readers.document import Source
from dropdex.text.secrets import CUE
from dropdex.text.secrets.fields import NAME_END, OTHER_SCRIPTS
from dropdex.text.secrets.spans import Scanner

_MIN_BYTES = 100_000  # In a smaller file, searching the blocks costs less than building the scanner.
# What cleaning removes from inside a word. NUL and ESC also show UTF-16 and ISO 2022.
_REMOVED = (
    r"[\x00-\x08\x0b\x0c\x0e-\x1f\x7f]"
    r"|\xc2[\x80-\x9f\xad]|\xe2\x80[\x8b\xa8\xa9]|\xe2\x81\xa0|(?s:.)\xef\xbb\xbf"
)
# Cues that only appear once lines are joined, or in which a character has several bytes.
_JOINED = r"PRIVATE\s+KEY|(?i:authorization:|bearer(?:[\r\n\t]| \s))|(?i:contrase)"
_NAMES = {
    "text": rf"{NAME_END}(?:[\"']?\s*[:=\r]|[\x80-\xff]{{1,3}}\s*[:=])",
    "csv": rf"{NAME_END} *[^A-Za-z ]",
}


def is_secret_free(source: Source, format: str) -> bool:
    if format not in _NAMES or len(source.data) < _MIN_BYTES or source.rule.encoding:
        return False
    is_like_ascii = b" " in source.data or b"," in source.data  # EBCDIC is not.
    return is_like_ascii and not _scanner(format).occurs_in_bytes(source.data)


@cache
def _scanner(format: str) -> Scanner:
    return Scanner(CUE, _REMOVED, _JOINED, _NAMES[format], OTHER_SCRIPTS)
