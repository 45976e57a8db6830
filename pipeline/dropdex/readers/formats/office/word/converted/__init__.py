"""Reads DOC, RTF and ODT through anydoc, which runs locally. None of them stores its page breaks."""

import re
from collections.abc import Iterator
from functools import partial

import anydoc

from dropdex.errors import Unreadable
from dropdex.readers.document import ParsedFile, Source, locked
from dropdex.readers.formats.office import compound, opendocument
from dropdex.readers.formats.office.word.converted import doc, odt, rtf
from dropdex.readers.formats.office.word.converted.body import Body
from dropdex.readers.items import Item, Picture
from dropdex.readers.pictures import own_size

_HIDES_A_PICTURE = re.compile(
    rb"\\piccrop[ltrb][1-9]|cropFrom\w+\}\s*\{\\sv [1-9]|\\(?:v|deleted|mvf|shpinst)(?![a-z0])"
)


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    data, pictures = source.data, list[Picture]()
    if document.format == "doc":
        document.properties = compound.properties(data)
        data = doc.prepared(data)
    elif document.format == "odt":
        data, pictures = odt.prepared(opendocument.open_package(source, document), data)
    else:
        data = rtf.prepared(data)
    converted = _convert(data, document.format)
    if document.format != "odt" and (assets := converted.assets):
        # anydoc gives the whole picture, and does not say how much of it is shown.
        is_whole = document.format == "rtf" and not _HIDES_A_PICTURE.search(source.data)
        pictures = [
            Picture(each.id, own_size(each.data), partial(bytes, each.data) if is_whole else None)
            for each in assets
        ]
    yield from Body(converted, pictures).items()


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
