"""Reads the properties of an Office 97-2003 file."""

import codecs
import io
from contextlib import suppress

import olefile

from dropdex.model.blocks import Properties
from dropdex.readers import metadata

_CODE_PAGE, _TITLE, _CREATED, _SAVED = 1, 2, 12, 13


def properties(data: bytes) -> Properties:
    """Missing or damaged properties must not make the text unreadable."""
    with suppress(Exception):
        found = olefile.OleFileIO(io.BytesIO(data)).getproperties("\x05SummaryInformation", convert_time=True)
        title = found.get(_TITLE)
        if isinstance(title, bytes):
            title = title.decode(codec(found.get(_CODE_PAGE, 1252) & 0xFFFF) or "cp1252", "replace")
        return metadata.saved(title, str(found.get(_SAVED)), str(found.get(_CREATED)))
    return Properties()


def codec(code_page: int) -> str | None:
    """Python's name for a Windows code page."""
    named = {10000: "mac-roman", 20127: "ascii", 20866: "koi8-r", 21866: "koi8-u", 51932: "euc-jp"}
    named |= {
        51949: "euc-kr",
        54936: "gb18030",
        50220: "iso2022-jp",
        50221: "iso2022-jp",
        50222: "iso2022-jp",
    }
    name = f"iso8859-{code_page - 28590}" if 28590 < code_page <= 28606 else f"cp{code_page}"
    with suppress(LookupError):
        return codecs.lookup(named.get(code_page, name)).name
    return None
