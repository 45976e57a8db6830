"""Detects a file's format from its content. The extension is used only when the content is ambiguous."""

import io
import re
import zipfile

from dropdex.errors import Problem, Unreadable
from dropdex.readers import decoding
from dropdex.readers.document import EMPTY, ParsedFile, Source, corrupt, locked
from dropdex.readers.error_pages import is_error_page
from dropdex.readers.formats import FORMATS, NO_EXTENSION, SAVE_AS, UNKNOWN, unsupported
from dropdex.readers.formats.text.subtitles import is_subtitles
from dropdex.text.cleaning import clean

_SIGNATURES = {
    "image": rb"\x89PNG\r\n|\xff\xd8\xff|II[*+]\x00|MM\x00[*+]",
    "picture": rb"GIF8[79]a|RIFF....WEBP|....ftyp(?:hei[cx]|mif1|avif)|BM....\x00\x00\x00\x00",
    "archive": rb"\x1f\x8b\x08|BZh\d1AY|\xfd7zXZ|7z\xbc\xaf|Rar!\x1a|\x28\xb5\x2f\xfd|.{257}ustar[ \x00]",
    "rtf": rb"(?:\xef\xbb\xbf)?\s{0,20}\{\\rtf",
    "xls": rb"\x09[\x00\x02\x04\x08][\x04\x06\x08\x10]\x00..(?:[\x05\x10]\x00|\x00\x01)",  # Without a container.
    "spreadsheet": rb"<\?xml.{0,400}urn:schemas-microsoft-com:office:spreadsheet",
    UNKNOWN: rb"\x7fELF|\x00...ftyp|RIFF....(?:WAVE|AVI )|ID3[\x02-\x04]|OggS\x00|SQLite format 3\x00|%!PS",
}
_PDF = re.compile(rb"%PDF-\d")
_PDF_HEAD_BYTES, _PDF_TAIL_BYTES = 1024, 32  # Where a PDF's header and its end mark may be.
_SUBTITLE_HEAD = 500  # In characters, enough for the first timing.
_HTML = re.compile(
    r"\s*(?:<\?xml[^>]*>\s*)?(?:<!--(?:(?!-->).)*+-->\s*)*+<(?:!doctype\s+html|html|head|body)[\s>]",
    re.I | re.S,
)
_HTML_FRAGMENT = re.compile(r"\s*<(?:table|div|meta|style|p|h1)[\s>]", re.I)
_JSON = re.compile(r'\s*(?:\[\s*)?\{\s*"[^"\n]*"\s*:')
_XML = re.compile(r"\s*<\?xml\s")
_NOTEBOOK = re.compile(r'\s*\{\s*"cells"\s*:\s*\[\s*\{.*?"cell_type"\s*:', re.S)
_CALENDAR = re.compile(r"\s*BEGIN:VCALENDAR\s", re.I)
_MBOX_SEPARATOR = re.compile(rb"From [^\r\n]*\r?\n")
_MAIL_HEADER = re.compile(rb"([!-9;-~]+):[^\r\n]*(?:\r?\n[ \t][^\r\n]*)*+(?:\r?\n|\Z)")
_ADDRESS_HEADERS = {b"from", b"to", b"subject", b"date"}
# A memo may also begin with "From:" and "To:". Only a mail program writes these.
_TRANSPORT_HEADERS = {b"message-id", b"mime-version", b"received", b"return-path", b"delivered-to"}
_MAIL_HEAD_BYTES = 1 << 17
_MAIL = ("eml", "mbox", "msg")
_OFFICE_FOLDERS = {"word/": "docx", "ppt/": "pptx", "xl/": "xlsx"}
_MEDIA_TYPES = {
    b"application/vnd.oasis.opendocument.text": "odt",
    b"application/vnd.oasis.opendocument.spreadsheet": "ods",
    b"application/vnd.oasis.opendocument.presentation": "odp",
    b"application/epub+zip": "epub",
}
_STREAMS = {
    "worddocument": "doc",
    "powerpoint document": "ppt",
    "workbook": "xls",
    "book": "xls",
    "__properties_version1.0": "msg",
    "__nameid_version1.0": "msg",
}
_MAX_ZIP_ENTRIES = 200_000
_BINARY_FORMATS = (
    *("pdf", "image", "zip", "msg", "xlsb", "rtf"),
    *_OFFICE_FOLDERS.values(),
    *_MEDIA_TYPES.values(),
    *("doc", "ppt", "xls"),
)
# Many programs export these with an Office extension, so they get no warning.
_EXPORTS = {
    "xls": ("csv", "html", "xml"),
    "xlsx": ("csv", "html"),
    "doc": ("html", "xml"),
    "rtf": ("html",),
}
# Office opens plain text under these names, or older programs use them.
_MAY_BE_TEXT = ("doc", "rtf", "xls", "msg")
_MIN_NOTE_BYTES = 32  # Shorter text under such a name is a failed download.


def identify(source: Source, document: ParsedFile) -> str:
    if not source.data:
        raise Unreadable(EMPTY.code, EMPTY.message, EMPTY.remedy)
    found = _by_signature(source) or _mail_format(source) or _by_text(source, document)
    if found not in FORMATS:
        raise unsupported(found)
    return found


def _by_signature(source: Source) -> str | None:
    data = source.data
    if data.startswith((b"PK\x03\x04", b"PK\x05\x06")):
        return _zip_format(source)
    if data.startswith(b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"):
        return _compound_format(data)
    for name, signature in _SIGNATURES.items():
        if re.match(signature, data, re.S):
            return name
    # Viewers accept other bytes before the header, but a text file may also quote a PDF header.
    header = _PDF.search(data, 0, _PDF_HEAD_BYTES)
    if header and (not header.start() or source.implied == "pdf" or b"%%EOF" in data[-_PDF_TAIL_BYTES:]):
        return "pdf"
    return None


def _zip_format(source: Source) -> str:
    """Many programs save their files as a zip. It is opened as an archive only if the name does not say otherwise."""
    implied = source.implied
    plain = "zip" if implied in FORMATS or implied == NO_EXTENSION else implied
    if source.data.count(b"PK\x01\x02") > _MAX_ZIP_ENTRIES:  # Listing them would take seconds and gigabytes.
        if plain != "zip":
            return plain
        raise Unreadable("too_large", f"holds more than {_MAX_ZIP_ENTRIES:,} files.", "Split it.")
    try:
        archive = zipfile.ZipFile(io.BytesIO(source.data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        if plain == "zip":
            raise corrupt("is cut short or damaged") from None
        return plain
    return _package_format(archive, implied) or plain


def _package_format(archive: zipfile.ZipFile, implied: str) -> str | None:
    names = archive.namelist()
    if "[Content_Types].xml" in names or implied in _OFFICE_FOLDERS.values():
        if "xl/workbook.bin" in names:
            return "xlsb"
        for folder, format in _OFFICE_FOLDERS.items():
            if any(name.startswith(folder) and name.endswith(".xml") for name in names):
                return format
    if "[Content_Types].xml" in names and implied in _OFFICE_FOLDERS.values():
        raise corrupt("is an Office file that lacks its content")
    if "mimetype" in names and not archive.getinfo("mimetype").flag_bits & 1:  # The bit means encrypted.
        with archive.open("mimetype") as stream:
            stated = stream.read(100).strip()
        for media_type, format in _MEDIA_TYPES.items():
            if stated.startswith(media_type):  # Templates add "-template".
                return format
    if implied in _MEDIA_TYPES.values() and {"content.xml", "META-INF/container.xml"} & set(names):
        return implied
    return None


def _compound_format(data: bytes) -> str:
    """Identify an OLE compound file: Office 97-2003, Outlook, or a later Office file with a password."""
    import olefile

    try:
        # Only the top level counts, because each of these formats can embed the others.
        names = {entry.name.lower() for entry in olefile.OleFileIO(io.BytesIO(data)).root.kids}
    except (OSError, ValueError):
        names = set()
    if not names:
        raise corrupt("is an Office file that is cut short or damaged")
    if "encryptedpackage" in names:
        raise locked()
    return next((format for name, format in _STREAMS.items() if name in names), UNKNOWN)


def _mail_format(source: Source) -> str | None:
    """Works on bytes, because each part of a message has its own encoding."""
    implied = source.implied
    if implied not in (*_MAIL, "text", "doc", NO_EXTENSION):
        return None
    head = source.data[:_MAIL_HEAD_BYTES].removeprefix(b"\xef\xbb\xbf").lstrip()
    head = head if b"\n" in head else head.replace(b"\r", b"\n")
    separator = _MBOX_SEPARATOR.match(head)
    names, end = set(), separator.end() if separator else 0
    while header := _MAIL_HEADER.match(head, end):
        names.add(header[1].lower())
        end = header.end()
    if implied in ("eml", "mbox"):
        is_mail = bool(names or separator)
    elif implied == "msg":
        is_mail = bool(names & (_ADDRESS_HEADERS | _TRANSPORT_HEADERS))
    else:
        ends_in_blank_line = head.startswith((b"\n", b"\r\n"), end)
        is_mail = ends_in_blank_line and bool(names & _ADDRESS_HEADERS and names & _TRANSPORT_HEADERS)
    if not is_mail:
        return None
    return "mbox" if separator and implied != "eml" else "eml"


def _by_text(source: Source, document: ParsedFile) -> str:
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
    if found != implied:
        _check_misnamed(found, head, source, document)
    return found


def _check_misnamed(found: str, head: str, source: Source, document: ParsedFile) -> None:
    """Text under the name of a binary format is a failed download, unless programs write such files."""
    implied = source.implied
    is_export, is_note = found in _EXPORTS.get(implied, ()), found == "text" and implied in _MAY_BE_TEXT
    if is_export or is_note or implied in ("csv", "json", "ics"):
        refused = is_error_page(head, found, implied) or (is_note and len(source.data) < _MIN_NOTE_BYTES)
    else:
        refused = implied in _BINARY_FORMATS or (found == "html" and implied in ("archive", *SAVE_AS))
    label = FORMATS[implied].label if implied in FORMATS else "what it should be"
    if refused:
        held = "a web page" if found == "html" else "text"
        message = f"is not {label}, but {held}. A failed download often leaves an error or sign-in page."
        extension = FORMATS[found].extensions.split()[0]
        remedy = f"Download it again. If its content is right, rename it to end in .{extension}."
        raise Unreadable("corrupt", message, remedy)
    if is_note:
        message = f"is not {label}, though its name says so, and was read as text."
        document.warn(Problem("wrong_extension", message, "Check that it is the right file, and rename it."))


def _text_format(head: str, source: Source) -> str:
    implied = source.implied
    if implied == "markdown":  # Markdown may start with HTML tags.
        return "html" if head.lstrip()[:14].lower() == "<!doctype html" else implied
    if _HTML.match(head):
        return "html"
    if implied in (UNKNOWN, "archive", *SAVE_AS):
        return "csv" if source.rule.delimiter else "text" if source.rule.encoding else implied
    if implied == "ipynb" or _NOTEBOOK.match(head):
        return "ipynb"
    if _CALENDAR.match(head):
        return "ics"
    if implied == "json":
        return implied
    if (implied == "xml" and head.lstrip().startswith("<")) or (implied != "html" and _XML.match(head)):
        return "xml"
    if implied not in ("text", NO_EXTENSION) and _HTML_FRAGMENT.match(head):
        return "html"
    if is_subtitles(
        clean(head[:_SUBTITLE_HEAD])
    ):  # The commas in their timings could be taken for a delimiter.
        return "text"
    if _JSON.match(head):
        from dropdex.readers.formats.data.json import is_json

        if is_json(source):
            return "json"
    if implied in ("csv", "html"):
        return "text" if implied == "html" and "<" not in head and "&" not in head else implied
    from dropdex.readers.formats.data.delimited import is_table

    return "csv" if source.rule.delimiter or is_table(head) else "text"
