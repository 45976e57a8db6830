"""Reads the title and the date in a PDF's properties."""

import re
from datetime import date

import pypdfium2

from dropdex.model.blocks import Properties
from dropdex.text.cleaning import squeeze

_MAX_TITLE = 300
# What programs write when the author gave no title: a default, a file's name, a path or an identifier.
_PLACEHOLDER = re.compile(
    r"""
    \(?(?:untitled|unknown|unspecified|anonymous|none|no\ title|title|unbenannt|sans\ titre|sin\ título|about:blank
        |(?:untitled|new|blank|pdf|scanned)?\ ?(?:document|dokument|presentation|spreadsheet|image)
        |powerpoint[ -]pr[aäeé]sentation|slide|book|sheet|layout|scan|print)[ _-]*\d*\)?
    | microsoft\ (?:office\ )?\w+\ -\ .*
    | .*\.(?:pdf|docx?|dotx?|xls[xm]?|pptx?|od[tspg]|rtf|txt|md|csv|html?|xml|tex|dvi|e?ps|indd|qx[dp]|ai|cdr
        |pub|fm|pmd|vsdx?|dwg|pages|jpe?g|png|tiff?|tmp)
    | (?:[a-z]:\\|\\\\|/|\w+://).*
    | \S*_\S* | [\da-f-]{16,} | [\W\d]*
    """,
    re.IGNORECASE | re.VERBOSE,
)
_DAY = re.compile(r"(?:D:)?(\d{4})-?(\d\d)-?(\d\d)")


def properties(pdf: pypdfium2.PdfDocument) -> Properties:
    title = _entry(pdf, "Title")
    usable = len(title) <= _MAX_TITLE and not _PLACEHOLDER.fullmatch(title)
    return Properties(
        title if usable else None, _day(_entry(pdf, "CreationDate")) or _day(_entry(pdf, "ModDate"))
    )


def _entry(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return squeeze(pdf.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""


def _day(text: str) -> str | None:
    found = _DAY.match(text)
    try:
        return date(*map(int, found.groups())).isoformat() if found else None
    except ValueError:
        return None
