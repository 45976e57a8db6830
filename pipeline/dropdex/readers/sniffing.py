"""Decides a file's format from its content. The extension only settles what the content leaves open."""

import re

from dropdex.errors import Problem, Unreadable
from dropdex.readers import decoding
from dropdex.readers.document import EMPTY, Document, Source, corrupt
from dropdex.readers.formats import FORMATS, SAVE_AS, UNKNOWN, UNNAMED, unsupported

_SIGNATURES = {
    "image": rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\x00|MM\x00[*+]",
    "picture": rb"GIF8[79]a|RIFF....WEBP|....ftyp(?:hei[cx]|mif1|avif)|BM....\x00\x00\x00\x00",
    "archive": rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[ \x00]",
    "word-processor": rb"\{\\rtf",
    "spreadsheet": rb"<\?xml.{0,400}urn:schemas-microsoft-com:office:spreadsheet",
    UNKNOWN: rb"\x7fELF|\x00...ftyp|RIFF....(?:WAVE|AVI )|ID3[\x02-\x04]|OggS\x00|SQLite format 3\x00|%!PS",
}
_PDF = re.compile(rb"%PDF-\d")
_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*+-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.I | re.S,
)
_HTML_FRAGMENT = re.compile(r"\s*<(?:table|div|meta|style|p|h1)[\s>]", re.I)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_BINARY_FORMATS = ("pdf", "docx", "pptx", "xlsx", "xls", "image")
_SHORTEST_IMPOSTOR = 32  # Less text than this under a binary format's name is a failed download.


def identify(source: Source, document: Document) -> str:
    if not source.data:
        raise Unreadable(EMPTY.code, EMPTY.message, EMPTY.remedy)
    found = _by_signature(source) or _by_text(source, document)
    if found not in FORMATS:
        raise unsupported(found)
    return found


def _by_signature(source: Source) -> str | None:
    data = source.data
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        from dropdex.readers.package import zip_format

        return zip_format(source)
    if data.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        return _compound_format(data)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data, re.S):
            return name
    # Viewers allow junk before the header, but a note about PDFs may quote one too.
    header = _PDF.search(data, 0, 1024)
    if header and (not header.start() or source.implied == "pdf" or b"%%EOF" in data[-32:]):
        return "pdf"
    return None


def _compound_format(data: bytes) -> str:
    """The container of Office 97-2003, and of any later Office file with a password."""

    def has_stream(name: str) -> bool:
        return f"{name}\0".encode("utf-16-le") + bytes(16) in data

    if has_stream("EncryptedPackage"):
        raise Unreadable("needs_password", "needs a password.", "Save a copy without one.")
    if has_stream("WordDocument"):
        return "word-processor"
    if has_stream("PowerPoint Document"):
        return "presentation"
    if has_stream("Workbook") or has_stream("Book"):
        return "xls"
    if has_stream("Root Entry"):
        return UNKNOWN
    raise corrupt("is an Office file that is cut short or damaged")


def _by_text(source: Source, document: Document) -> str:
    implied = source.implied
    head = decoding.peek(source)
    if head is None:
        if implied in FORMATS and implied not in _BINARY_FORMATS:
            remedy = (
                "Copy it again. If it is text after all, give its encoding under [[files]] in dropdex.toml."
            )
            raise Unreadable("corrupt", "holds binary data, though its name says text.", remedy)
        if implied in FORMATS:
            raise corrupt(f"is not {FORMATS[implied].label}, though its name says so")
        return implied
    if implied in FORMATS and head.startswith("version https://git-lfs"):
        raise Unreadable("corrupt", "is a Git LFS pointer, not the file itself.", "Run `git lfs pull`.")
    found = _text_format(head, source)
    # Many programs export a table as HTML or as text and call it a workbook; that is no cause for concern.
    if implied in _BINARY_FORMATS and not (implied in ("xls", "xlsx") and found in ("csv", "html")):
        label = FORMATS[implied].label
        if len(source.data) < _SHORTEST_IMPOSTOR:
            raise corrupt(f"is not {label}, though its name says so")
        message = f"is not {label}, though its name says so, and was read as {FORMATS[found].label}."
        document.warn(Problem("wrong_extension", message, "Check that it is the right file, and rename it."))
    return found


def _text_format(head: str, source: Source) -> str:
    implied = source.implied
    if implied == "markdown":  # It may open with any HTML.
        return "html" if head.lstrip()[:14].lower() == "<!doctype html" else implied
    if _HTML.match(head):
        return "html"
    if implied in (UNKNOWN, "archive", *SAVE_AS):
        return "csv" if source.rule.delimiter else "text" if source.rule.encoding else implied
    if implied == "json":
        return implied
    if implied not in ("text", UNNAMED) and _HTML_FRAGMENT.match(head):
        return "html"
    if _JSON.match(head):
        from dropdex.readers.json import is_json

        if is_json(source):
            return "json"
    if implied in ("csv", "html"):
        return "text" if implied == "html" and "<" not in head and "&" not in head else implied
    from dropdex.readers.delimited import is_table

    return "csv" if source.rule.delimiter or is_table(head) else "text"
