"""Reads the title and the date in a PDF's properties."""

import re

import pypdfium2

from dropdex.model.content.blocks import Properties
from dropdex.readers import metadata
from dropdex.text.cleaning import squeeze

_MAX_TITLE = 300  # In characters. Longer text is an abstract, or the document's first lines.
# What scanners and printer drivers write when the author gave no title: a word of their own, or an identifier.
_DRIVER_TITLE = re.compile(
    r"\(?(?:unspecified|anonymous|about:blank|(?:pdf|scanned)? ?(?:document|image)|layout|scan|print)[ _-]*\d*\)?"
    r"|\S*_\S*|[\da-f-]{16,}|[\W\d]*",
    re.I,
)
_DAY = re.compile(r"^(?:D:)?(\d{4})-?(\d\d)-?(\d\d)")


def properties(pdf: pypdfium2.PdfDocument) -> Properties:
    title = _entry(pdf, "Title")
    usable = len(title) <= _MAX_TITLE and not _DRIVER_TITLE.fullmatch(title)
    days = (_DAY.sub(r"\1-\2-\3 ", _entry(pdf, key)) for key in ("CreationDate", "ModDate"))
    return metadata.saved(title if usable else None, *days)


def _entry(pdf: pypdfium2.PdfDocument, key: str) -> str:
    try:
        return squeeze(pdf.get_metadata_value(key))
    except UnicodeDecodeError:
        return ""
