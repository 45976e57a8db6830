"""Decodes the names of a zip's members. Most programs write them in a code page that the zip does not state."""

import re
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import lru_cache

from dropdex.readers import decoding
from dropdex.readers.decoding import Encoding

_UTF8_FLAG = 0x800
# Info-ZIP's extra field: a version, the checksum of the plain name, and the UTF-8 name.
_UNICODE_PATH = 0x7075
# ASCII with accented letters of the DOS code page, which the format prescribes and Western Windows writes.
_DOS_NAMES = re.compile(rb"(?:[\0-\x7f]|[\x80-\xa5\xe1]{1,2}(?![\x80-\xff]))*+")
# After a wrong guess, the second byte of a character is a backslash. It must not make "表.txt" a hidden file.
_SEPARATOR = re.compile(r"/|(?<![^\0-\x7f])\\|\\(?![.\\/]|$)")


def decoded(archive: zipfile.ZipFile, setting: str | None) -> tuple[list[list[str]], Encoding]:
    """Each entry's path as a list of segments, and the encoding of the names that state none."""
    names = [_stated(info) for info in archive.infolist()]
    segments = (part for name in names if isinstance(name, bytes) for part in name.split(b"/"))
    sample = b"\n".join(dict.fromkeys(part for part in segments if not part.isascii()))
    encoding = _encoding(sample, setting)
    paths = [
        _SEPARATOR.split(name.decode(encoding.name, "replace"))
        if isinstance(name, bytes)
        else name.replace("\\", "/").split("/")
        for name in names
    ]
    return paths, encoding


@lru_cache(maxsize=16)  # An archive is listed twice: to check its limits, and to read it.
def _encoding(sample: bytes, setting: str | None) -> Encoding:
    if decoding.is_valid(sample, "utf-8"):  # macOS and Linux write UTF-8 without saying so.
        return Encoding("utf-8")
    found = decoding.encoding_of(sample, setting)
    return found._replace(name="cp437") if found.doubtful and _DOS_NAMES.fullmatch(sample) else found


def _stated(info: zipfile.ZipInfo) -> str | bytes:
    """The name, or its bytes if their encoding is not known."""
    name = info.orig_filename.partition("\0")[0]
    if info.flag_bits & _UTF8_FLAG:
        return name
    plain = name.encode("cp437")
    for kind, data in _extra_fields(info.extra):
        # A program that renames a member may leave the old field, whose checksum then differs.
        if kind == _UNICODE_PATH and data[5:] and data[:5] == struct.pack("<BI", 1, zlib.crc32(plain)):
            with suppress(UnicodeError):
                return data[5:].decode()
    return name if plain.isascii() else plain


def _extra_fields(extra: bytes) -> Iterator[tuple[int, bytes]]:
    start = 0
    while (data := start + 4) <= len(extra):
        kind, size = struct.unpack_from("<HH", extra, start)
        start = data + size
        yield kind, extra[data:start]
