"""Bytes to text: the settings, then a BOM, then strict UTF-8, then a guess."""

import codecs
import io
import re

from dropdex.errors import Problem
from dropdex.readers.document import Document, Source

_BOMS = (
    (codecs.BOM_UTF32_LE, "utf-32-le"),  # Before UTF-16, whose mark it starts with.
    (codecs.BOM_UTF32_BE, "utf-32-be"),
    (codecs.BOM_UTF8, "utf-8"),
    (codecs.BOM_UTF16_LE, "utf-16-le"),
    (codecs.BOM_UTF16_BE, "utf-16-be"),
)
_HEAD = 1 << 16
_STEP = 1 << 20
_CONTROL = re.compile("[\x01-\x08\x0e-\x1a\x1c-\x1f]")
_NARROW_GAP = re.compile(rb"[ ,;\t\n][A-Za-z0-9]{2}|[A-Za-z0-9]{2}[ ,;\t\n]")
_ESCAPED = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile("[^\x00-\x7f]")
_REMEDY = "Save it as UTF-8, or give its encoding under [[files]] in dropdex.toml."


def _as_cp1252(error: UnicodeError) -> tuple[str, int]:
    assert isinstance(error, UnicodeDecodeError)
    return error.object[error.start : error.end].decode("cp1252", "replace"), error.end


codecs.register_error("dropdex-cp1252", _as_cp1252)


def peek(source: Source) -> str | None:
    """The start of the file, decoded well enough to tell its format; None if it is not text."""
    encoding, start = _marked(source.data)
    head = source.data[start : start + _HEAD]
    text = head.decode(encoding or source.rule.encoding or _wide(head) or "utf-8", "replace")
    visible = text.replace("\0", "")
    # Random bytes are one tenth control characters. Text has a stray few, and may be padded with NULs.
    controls = len(_CONTROL.findall(visible))
    broken = visible.count("\ufffd")
    binary = controls > (0.03 if broken > len(visible) / 10 else 0.25) * len(visible) and controls > 2
    return None if binary or (head and not visible) else visible


def open_text(source: Source, document: Document, declared: str | None = None) -> io.TextIOWrapper:
    """The file as a stream in which every line ends in a line feed."""
    encoding, start = _marked(source.data)
    if source.rule.encoding and not encoding:
        encoding = codecs.lookup(source.rule.encoding).name
        if encoding in ("utf-16", "utf-32"):  # With no mark, these names leave the byte order open.
            encoding = _wide(source.data[:_HEAD]) or f"{encoding}-le"
        document.details["encoding"] = f"{encoding} (from the settings)"
    elif encoding:
        document.details["encoding"] = encoding
    else:
        encoding = _choose(source.data, declared, document)
    errors = "dropdex-cp1252" if encoding == "utf-8" else "replace"
    if not _decodes(source.data, encoding):
        message = f"has bytes that are not valid {encoding}, so some characters may be wrong."
        document.warn(Problem("doubtful_encoding", message, _REMEDY))
    stream = io.BytesIO(source.data)
    stream.seek(start)
    return io.TextIOWrapper(stream, encoding, errors)


def _marked(data: bytes) -> tuple[str | None, int]:
    return next(((name, len(bom)) for bom, name in _BOMS if data.startswith(bom)), (None, 0))


def _choose(data: bytes, declared: str | None, document: Document) -> str:
    if encoding := _wide(data[:_HEAD]):
        document.details["encoding"] = f"{encoding} (guessed)"
        return encoding
    if data.isascii() and b"\x1b$B" in data and _decodes(data, "iso2022_jp_ext"):
        encoding = "iso2022_jp_ext"
    elif _decodes(data, "utf-8"):
        encoding = "utf-8"
    elif declared and _decodes(data, declared):
        encoding = declared
    if encoding:
        document.details["encoding"] = encoding
        return encoding
    from dropdex.readers import code_pages

    sample = code_pages.telling_lines(data)
    encoding, doubtful = ("utf-8", False) if _mostly_utf8(sample) else code_pages.guess(sample)
    document.details["encoding"] = f"{encoding} (guessed)"
    if doubtful:
        message = f"does not say its encoding, and {encoding} is only a guess, so some letters may be wrong."
        document.warn(Problem("doubtful_encoding", message, _REMEDY))
    return encoding


def _wide(head: bytes) -> str | None:
    """UTF-16 or UTF-32 with no mark: the NULs of its spaces, digits and line ends keep to one side."""
    head = head[: len(head.rstrip(b"\0")) + 3]
    if b"\0" not in head:
        return None
    for name, high in (("utf-32-le", head[3::4] + head[2::4]), ("utf-32-be", head[::4] + head[1::4])):
        if len(head) >= 8 and high.count(0) > 0.95 * len(high) and _decodes(head[: len(head) & ~3], name):
            return name
    even, odd = head[::2].count(0), head[1::2].count(0)
    name = "utf-16-le" if odd > even else "utf-16-be"
    if max(even, odd) > 0.35 * len(head) and min(even, odd) < 0.1 * len(head):
        return name
    narrow = head.decode("utf-8", "replace")
    odd_ones = (narrow.count("\ufffd") + len(_CONTROL.findall(narrow))) / len(narrow)
    if odd_ones < (0.25 if len(_NARROW_GAP.findall(head)) > len(head) / 20 else 0.05):
        return None  # Ordinary text with a stray NUL.
    for name in ("utf-16-le", "utf-16-be"):
        text = head[: len(head) & ~1].decode(name, "replace")[:-1]
        line_ends = text.count("\n") + text.count("\r") + text.count(" ")
        if line_ends and "".join(text.split()).isprintable() and "\ufffd" not in text:
            return name
    return None


def _mostly_utf8(sample: bytes) -> bool:
    """UTF-8 that was cut short or had a legacy line added. Code pages seldom form its sequences."""
    text = sample.decode("utf-8", "surrogateescape")
    invalid = len(_ESCAPED.findall(text))
    return len(_NOT_ASCII.findall(text)) - invalid >= invalid


def _decodes(data: bytes, encoding: str) -> bool:
    decoder = codecs.getincrementaldecoder(encoding)()
    try:
        for start in range(0, len(data), _STEP):
            decoder.decode(data[start : start + _STEP])
        decoder.decode(b"", final=True)
    except UnicodeError:
        return False
    return True
