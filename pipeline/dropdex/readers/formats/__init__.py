"""The table of formats. To add one, write a module whose `read(source, document)` yields items, and a line here."""

import importlib
import importlib.util
from typing import NamedTuple

from dropdex.errors import Problem, Unreadable, how_to_install


class Format(NamedTuple):
    module: str
    revision: int  # Raise it whenever the reader's blocks change: its files are then read again.
    label: str
    extensions: str


FORMATS = {
    "text": Format("text.plain", 5, "text", "txt text log rst adoc asciidoc org tex srt vtt yaml yml"),
    "markdown": Format("text.markdown", 14, "Markdown", "md markdown mdown mkd mdx qmd rmd"),
    "csv": Format("data.delimited", 9, "a table", "csv tsv tab psv"),
    "pdf": Format("pdf.reader", 45, "a PDF", "pdf"),
    "docx": Format("office.word.docx", 11, "a Word document", "docx docm dotx"),
    "pptx": Format("office.slides.pptx", 10, "a PowerPoint presentation", "pptx pptm ppsx potx"),
    "xlsx": Format("office.workbook.xlsx", 13, "an Excel workbook", "xlsx xlsm xltx"),
    "xls": Format("office.workbook.xls", 6, "an Excel workbook", "xls"),
    "html": Format("text.html", 10, "HTML", "html htm xhtml"),
    "json": Format("data.json", 5, "JSON", "json jsonl ndjson"),
    "image": Format("image", 4, "an image", "png jpg jpeg tif tiff"),
    "doc": Format("office.word.converted", 6, "a Word document", "doc dot"),
    "rtf": Format("office.word.converted", 6, "an RTF document", "rtf"),
    "odt": Format("office.word.converted", 6, "an OpenDocument text", "odt ott"),
    "epub": Format("office.epub", 6, "an EPUB book", "epub"),
    "ppt": Format("office.slides.ppt", 6, "a PowerPoint presentation", "ppt pps"),
    "odp": Format("office.slides.odp", 6, "an OpenDocument presentation", "odp otp"),
    "ods": Format("office.workbook.ods", 4, "an OpenDocument spreadsheet", "ods ots"),
    "xlsb": Format("office.workbook.xlsb", 4, "an Excel workbook", "xlsb"),
    "ipynb": Format("text.notebook", 4, "a notebook", "ipynb"),
    "xml": Format("data.xml", 2, "XML", "xml"),
    "eml": Format("mail.mime", 2, "a mail message", "eml"),
    "msg": Format("mail.outlook", 2, "an Outlook message", "msg"),
    "mbox": Format("mail.mbox", 2, "a mailbox", "mbox"),
    "ics": Format("text.calendar", 1, "a calendar", "ics ical"),
    "zip": Format("archive", 1, "a zip archive", "zip"),
}
CONTAINERS = ("eml", "msg", "mbox", "zip")  # They hold files of the other formats.
# Raise it when the builder, the table model or the handling of secrets changes. Every file is then read again.
SHARED_REVISION = 2
# The revision of containers, and of files that no reader accepted. It changes with any reader.
REVISION = f"t{SHARED_REVISION + sum(format.revision for format in FORMATS.values())}"

NO_EXTENSION = "unnamed"  # The format is detected from the content alone.
UNKNOWN = "unknown"

# Unsupported formats: what to save them as, and their extensions.
SAVE_AS = {
    "word-processor": ("DOCX or PDF", "pages wpd"),
    "spreadsheet": ("XLSX or CSV", "numbers parquet"),
    "picture": ("PNG or JPEG", "gif bmp webp heic heif avif svg"),
    "mail": ("EML, MSG or MBOX", "pst ost olm"),
}
_IMPLIED = {
    **dict.fromkeys(("gz", "tgz", "tar", "bz2", "xz", "7z", "rar", "zst"), "archive"),
    **{extension: name for name, (_, extensions) in SAVE_AS.items() for extension in extensions.split()},
    **{extension: name for name, format in FORMATS.items() for extension in format.extensions.split()},
}

NEEDS_OCR = Problem(
    "needs_ocr",
    "has text that only OCR can read.",
    how_to_install("ocr", 'Run `pip install ".[ocr]"` in the dropdex checkout to add the ocr extra.')
    + " The file is then read automatically.",
)


def implied(path: str) -> str:
    """The format that a file's extension implies."""
    _, dot, extension = path.rpartition(".")
    if known := dot and _IMPLIED.get(extension.lower().rstrip()):
        return known
    # In "Minutes 12.03.2024" or "v1.2/Notes", the text after the dot is not an extension.
    return UNKNOWN if dot and extension.isalnum() and not extension.isdecimal() else NO_EXTENSION


def unsupported(kind: str) -> Unreadable:
    if kind == "archive":
        return Unreadable(
            "unsupported", "is an archive that dropdex does not open.", "Unpack it, or use zip."
        )
    if kind in SAVE_AS:
        message = f"is in a {kind} format that dropdex does not read."
        return Unreadable("unsupported", message, f"Save it as {SAVE_AS[kind][0]}.")
    remedy = (
        'If it is source code or other plain text, list it in dropdex.toml, as in read_as_text = ["*.py"]. '
        "Otherwise save it as PDF, DOCX or XLSX, or add it to `ignore`."
    )
    return Unreadable("unsupported", "is of a type that dropdex does not read.", remedy)


def ocr_installed() -> bool:
    if importlib.util.find_spec("rapidocr"):
        return True
    importlib.invalidate_caches()  # Python caches folder listings, so it would miss a new install.
    return importlib.util.find_spec("rapidocr") is not None
