"""The table of formats. A new one is a module with `blocks(source, document)` and a line here."""

import importlib
import importlib.util
from typing import NamedTuple

from dropdex.errors import Problem, Unreadable


class Format(NamedTuple):
    module: str
    revision: int  # Raise it whenever the reader's blocks change: its files are then read again.
    label: str
    extensions: str


FORMATS = {
    "text": Format("text", 2, "text", "txt text log rst adoc asciidoc org tex srt vtt yaml yml"),
    "markdown": Format("markdown", 2, "Markdown", "md markdown mdown mkd mdx qmd rmd"),
    "csv": Format("delimited", 2, "a table", "csv tsv tab psv"),
    "pdf": Format("pdf", 2, "a PDF", "pdf"),
    "docx": Format("docx", 2, "a Word document", "docx docm dotx"),
    "pptx": Format("pptx", 2, "a PowerPoint presentation", "pptx pptm ppsx potx"),
    "xlsx": Format("xlsx", 2, "an Excel workbook", "xlsx xlsm xltx"),
    "xls": Format("xls", 2, "an Excel workbook", "xls"),
    "html": Format("html", 2, "HTML", "html htm xhtml"),
    "json": Format("json", 2, "JSON", "json jsonl ndjson"),
    "image": Format("image", 2, "an image", "png jpg jpeg tif tiff"),
}
# Of the table as a whole, for files that no reader took: any new or better reader gives them another try.
REVISION = f"t{sum(format.revision for format in FORMATS.values())}"

UNNAMED = "unnamed"  # No extension, so only the content can tell.
UNKNOWN = "unknown"

# Formats that are not read, with the nearest one that is.
SAVE_AS = {
    "word-processor": ("DOCX or PDF", "doc dot odt rtf pages wpd epub"),
    "presentation": ("PPTX or PDF", "ppt pps odp"),
    "spreadsheet": ("XLSX or CSV", "ods xlsb numbers parquet"),
    "picture": ("PNG or JPEG", "gif bmp webp heic heif avif svg"),
    "mail": ("PDF or text", "eml msg mbox"),
}
_IMPLIED = {
    **dict.fromkeys(("zip", "gz", "tgz", "tar", "bz2", "xz", "7z", "rar", "zst"), "archive"),
    **{extension: name for name, (_, extensions) in SAVE_AS.items() for extension in extensions.split()},
    **{extension: name for name, format in FORMATS.items() for extension in format.extensions.split()},
}

NEEDS_OCR = Problem(
    "needs_ocr",
    "has text that only OCR can read.",
    'Run `pip install ".[ocr]"` in the dropdex checkout to add the ocr extra; the file is then read unasked.',
)


def implied(path: str) -> str:
    """The format that a file's name claims."""
    _, dot, extension = path.rpartition(".")
    if known := dot and _IMPLIED.get(extension.lower().rstrip()):
        return known
    # What follows the dot in "Minutes 12.03.2024" or "v1.2/Notes" is no extension.
    return UNKNOWN if dot and extension.isalnum() and not extension.isdecimal() else UNNAMED


def unsupported(kind: str) -> Unreadable:
    if kind == "archive":
        return Unreadable("unsupported", "is an archive, which dropdex does not open.", "Unpack it.")
    if kind in SAVE_AS:
        message = f"is in a {kind} format that dropdex does not read."
        return Unreadable("unsupported", message, f"Save it as {SAVE_AS[kind][0]}.")
    remedy = "Save it as PDF, DOCX, XLSX, CSV or text (.txt), or add it to `ignore` in dropdex.toml."
    return Unreadable("unsupported", "is of a type that dropdex does not read.", remedy)


def ocr_installed() -> bool:
    if importlib.util.find_spec("rapidocr"):
        return True
    importlib.invalidate_caches()  # The finders remember each folder's listing from before an install.
    return importlib.util.find_spec("rapidocr") is not None
