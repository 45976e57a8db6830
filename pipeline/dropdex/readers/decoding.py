"""Decodes a file's bytes in the encoding that the settings name, or else in the one that chardet detects."""

import codecs
import io
import re
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.readers.document import Document, Source

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HEAD_BYTES = 1 << 16
_BATCH_CHARACTERS = 1 << 20
# HZ and UTF-7 match some ordinary ASCII, and ISO 8859-15 ties with Windows-1252.
_EXCLUDED = ("hz", "utf-7", "iso8859-15")
_MIN_CONFIDENCE = 0.2  # chardet's own threshold for a usable result.
_MIN_CP1252_CONFIDENCE = 0.1  # Lower, because Windows-1252 is by far the most common legacy encoding.
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_REMEDY = "Save it as UTF-8, or give its encoding under [[files]] in dropdex.toml."


class _Encoding(NamedTuple):
    name: str
    origin: str = ""  # Shown after the name in the file's details.
    confidence: float = 1.0


def peek(source: Source) -> str | None:
    """The start of the file as text, for detecting its format. None if the file is binary."""
    head = source.data[:_HEAD_BYTES]
    text = head.decode(_encoding(source).name, "replace").replace("\0", "").removeprefix("\ufeff")
    # One tenth of random bytes are control characters. Text has only a few, and may be padded with NULs.
    controls, invalid = len(_CONTROL.findall(text)), text.count("\ufffd")
    binary = controls > (0.03 if invalid > len(text) / 10 else 0.25) * len(text) and controls > 2
    return None if binary or (head and not text and head not in _BOMS) else text


def open_text(source: Source, document: Document) -> io.TextIOWrapper:
    """The file as a text stream in which every line ends in a line feed."""
    encoding = _encoding(source)
    name = encoding.name
    label = name.removesuffix("-sig")
    document.details["encoding"] = f"{label} ({encoding.origin})" if encoding.origin else label
    if encoding.confidence < (_MIN_CP1252_CONFIDENCE if name == "cp1252" else _MIN_CONFIDENCE):
        message = f"does not state its encoding. {label} is an uncertain guess, so some letters may be wrong."
        document.warn(Problem("doubtful_encoding", message, _REMEDY))
    elif not _is_valid(source.data, name):
        message = f"has bytes that are not valid {label}, so some characters may be wrong."
        document.warn(Problem("doubtful_encoding", message, _REMEDY))
    return io.TextIOWrapper(io.BytesIO(source.data), name, "replace")


def _encoding(source: Source) -> _Encoding:
    data, has_bom = source.data, source.data.startswith(_BOMS)
    named = codecs.lookup(source.rule.encoding).name if source.rule.encoding and not has_bom else None
    if named and named not in ("utf-16", "utf-32"):  # These two names do not give the byte order.
        return _Encoding(named, "from the settings")
    import chardet

    result = chardet.detect(
        data,
        max_bytes=len(data) or 1,
        prefer_superset=True,
        compat_names=False,
        include_encodings=[f"{named}-le", f"{named}-be"] if named else None,
        exclude_encodings=_EXCLUDED,
        no_match_encoding=f"{named}-le" if named else "utf-8",
    )
    # chardet gives no name for text with many control characters, such as a coloured log.
    name = result["encoding"] or (f"{named}-le" if named else "utf-8")
    name = "utf-8" if name == "cp1252" and data.isascii() else name  # Its superset for ASCII is Windows-1252.
    if named or has_bom or name == "utf-8":
        return _Encoding(name, "from the settings" if named else "")
    return _Encoding(name, "guessed", result["confidence"])


def _is_valid(data: bytes, encoding: str) -> bool:
    stream = io.TextIOWrapper(io.BytesIO(data), encoding)
    try:
        while stream.read(_BATCH_CHARACTERS):
            pass
    except UnicodeError:
        return False
    return True
