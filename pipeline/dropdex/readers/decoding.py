"""Decodes bytes in the encoding that the settings name, or else in the one that chardet detects."""

import codecs
import io
import re
from typing import TYPE_CHECKING, NamedTuple

from dropdex.errors import Problem

if TYPE_CHECKING:
    from dropdex.readers.document import ParsedFile, Source

_BOMS = (codecs.BOM_UTF8, codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE, codecs.BOM_UTF32_BE)
_HEAD_BYTES = 1 << 16
_BATCH_CHARACTERS = 1 << 20
# HZ and UTF-7 match some ordinary ASCII, and ISO 8859-15 ties with Windows-1252.
_EXCLUDED = ("hz", "utf-7", "iso8859-15")
# A Czech bank export and a short Japanese table score no higher than "£100". But in Windows-1252 they have
# words such as "Èástka", whose accents are not of one language, or bytes that no Western text has.
_ALPHABETS = ("àâæçéèêëîïôœùûüÿ", "äöüßé", "áéíóúñü", "áâãàçéêíóôõú", "àèéìòù", "åäæéöø", "áæéíðóöúýþ")
_WORD = re.compile("[a-zß-öø-ÿœšž]{2,}")
_ACCENTED_END = re.compile(rb"[\x80-\xff][@-\xff]*")
_NOT_WESTERN = re.compile(
    rb"[\x81\x8d\x8f\x90\x9d]|[\xa1-\xff]{3}|(?:[\x82-\x84\x86-\x9f][@-\xff]){3}|[a-z][\xb3\xb9\xbe\xbf][a-z]"
)
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f]")
# Shares of the characters. One tenth of random bytes are controls, and a coloured log has more.
_MAX_CONTROLS, _MAX_CONTROLS_IF_GARBLED, _GARBLED = 0.25, 0.03, 0.1
_STRAY_CONTROLS = 2  # So many are allowed in a text of any length.
_REMEDY = "Save it as UTF-8, or give its `encoding` under [[files]] in dropdex.toml."


class Encoding(NamedTuple):
    name: str
    origin: str = ""  # Shown after the name in the file's details.
    doubtful: bool = False


def detect(data: bytes) -> Encoding:
    """A guess below chardet's threshold is no match, and so Windows-1252 unless the bytes rule that out."""
    import chardet

    found = chardet.detect(
        data, max_bytes=len(data) or 1, prefer_superset=True, compat_names=False, exclude_encodings=_EXCLUDED
    )
    name = found["encoding"]
    if name and found["confidence"] > chardet.MINIMUM_THRESHOLD:
        if name == "utf-8" or (name == "cp1252" and data.isascii()):  # Its superset of ASCII is Windows-1252.
            return Encoding("utf-8")
        return Encoding(name, "" if data.startswith(_BOMS) else "guessed")
    if is_valid(data, "utf-8"):  # chardet calls text with many controls binary, such as a coloured log.
        return Encoding("utf-8")
    return Encoding(name if name and _is_foreign(data) else "cp1252", "guessed", doubtful=True)


def _is_foreign(data: bytes) -> bool:
    # Only the distinct words' ends can tell, from the letter before the first accent. An export has few.
    data = b" ".join({data[max(0, end.start() - 1) : end.end()] for end in _ACCENTED_END.finditer(data)})
    words = (found[0] for found in _WORD.finditer(data.decode("cp1252", "replace").lower()))
    accents = ({letter for letter in word if letter > "z"} for word in words if not word.isascii())
    return bool(_NOT_WESTERN.search(data)) or any(
        len(letters) > 1 and not any(map(letters.issubset, _ALPHABETS)) for letters in accents
    )


def encoding_of(data: bytes, setting: str | None) -> Encoding:
    if not setting or data.startswith(_BOMS):
        return detect(data)
    name = codecs.lookup(setting).name
    if name in ("utf-16", "utf-32"):  # These two names do not give the byte order.
        name += "-be" if detect(data).name.endswith("-be") else "-le"
    return Encoding(name, "from the settings")


def uncertain(encoding: str, of: str = "its encoding") -> Problem:
    message = f"does not state {of}. {encoding} is an uncertain guess, so some letters may be wrong."
    return Problem("doubtful_encoding", message, _REMEDY)


def invalid(encoding: str) -> Problem:
    message = f"has bytes that are not valid {encoding}, so some characters may be wrong."
    return Problem("doubtful_encoding", message, _REMEDY)


def peek(source: "Source") -> str | None:
    """The start of the file as text, for detecting its format. None if the file is binary."""
    head, encoding = source.data[:_HEAD_BYTES], source.encoding
    # Text may be padded with NULs.
    text = head.decode(encoding.name, "replace").replace("\0", "").removeprefix("\ufeff")
    garbled = len(text) - len(text.encode("ascii", "ignore")) if encoding.doubtful else text.count("\ufffd")
    share = _MAX_CONTROLS_IF_GARBLED if garbled > _GARBLED * len(text) else _MAX_CONTROLS
    binary = len(_CONTROL.findall(text)) > max(share * len(text), _STRAY_CONTROLS)
    return None if binary or (head and not text and head not in _BOMS) else text


def open_text(source: "Source", document: "ParsedFile") -> io.TextIOWrapper:
    """The file as a text stream in which every line ends in a line feed."""
    name, origin, doubtful = source.encoding
    label = name.removesuffix("-sig")
    document.details["encoding"] = f"{label} ({origin})" if origin else label
    if doubtful:
        document.warn(uncertain(label))
    elif not is_valid(source.data, name):
        document.warn(invalid(label))
    return io.TextIOWrapper(io.BytesIO(source.data), name, "replace")


def is_valid(data: bytes, encoding: str) -> bool:
    stream = io.TextIOWrapper(io.BytesIO(data), encoding)
    try:
        while stream.read(_BATCH_CHARACTERS):
            pass
    except UnicodeError:
        return False
    return True
