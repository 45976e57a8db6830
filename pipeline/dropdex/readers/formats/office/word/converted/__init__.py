"""Reads DOC, RTF and ODT through anydoc, which runs locally. None of them stores its page breaks."""

from collections.abc import Iterator

import anydoc

from dropdex.errors import Unreadable
from dropdex.readers.document import Document, Source, locked
from dropdex.readers.formats.office import compound, opendocument
from dropdex.readers.formats.office.word.converted import doc, odt, rtf
from dropdex.readers.formats.office.word.converted.body import Body
from dropdex.readers.items import Item


def read(source: Source, document: Document) -> Iterator[Item]:
    data = source.data
    if document.format == "doc":
        document.properties = compound.properties(data)
        data = doc.prepared(data)
    elif document.format == "odt":
        data = odt.prepared(opendocument.open_package(source, document), data)
    else:
        data = rtf.prepared(data)
    yield from Body(_convert(data, document.format)).items()


def _convert(data: bytes, format: str) -> anydoc.Document:
    try:
        return anydoc.to_document(data, format)  # type: ignore[arg-type]
    except anydoc.EncryptedError:
        raise locked() from None
    except anydoc.ResourceLimitError as error:
        message = f"is too large for the reader of its format ({error.limit})."
        raise Unreadable("too_large", message, "Split it, or save it as DOCX, XLSX or PDF.") from None
    except anydoc.UnsupportedError:
        message = "is in a version of its format that dropdex does not read."
        raise Unreadable("unsupported", message, "Save it as DOCX, XLSX or PDF.") from None
