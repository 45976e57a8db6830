"""Falls back to pypdf for a file that PDFium cannot open, or a page on which it finds nothing."""

import io
import logging
from collections.abc import Iterator, Sequence
from functools import cached_property
from typing import TYPE_CHECKING, Any

from dropdex.errors import Problem, Unreadable
from dropdex.readers.document import COPY_AGAIN, ParsedFile, Source
from dropdex.readers.formats.text.plain import paragraphs
from dropdex.readers.items import Item
from dropdex.text.cleaning import clean

if TYPE_CHECKING:
    from pypdf import PageObject, PdfReader

DAMAGED = Problem("corrupt", "is damaged, so some of its text may be missing.", COPY_AGAIN)


def needs_password(tried: bool) -> Unreadable:
    if tried:
        message = "needs a password, and none in the settings opens it."
        remedy = "Add the right one to `passwords`, below the line [pdf] in dropdex.toml."
    else:
        message, remedy = "needs a password.", 'In dropdex.toml, add passwords = ["…"] below a line [pdf].'
    return Unreadable("needs_password", message, f"{remedy} Or save a copy without one.")


class FallbackReader:
    def __init__(self, source: Source) -> None:
        self._source = source

    @property
    def pages(self) -> "Sequence[PageObject]":
        return self._reader.pages

    @cached_property
    def _reader(self) -> "PdfReader":
        import pypdf

        logging.getLogger("pypdf").setLevel(logging.CRITICAL)  # Its warnings do not name the file.
        reader = pypdf.PdfReader(io.BytesIO(self._source.data))
        passwords = self._source.reading.pdf.passwords
        if reader.is_encrypted and not any(map(reader.decrypt, ("", *passwords))):
            raise needs_password(bool(passwords))
        return reader

    def repaired(self) -> bytes | None:
        """The file as pypdf writes it. PDFium may open that, and can then tell which of its text is shown."""
        import pypdf

        reader = self._reader
        try:
            pypdf.PdfWriter(clone_from=reader).write(buffer := io.BytesIO())
        except MemoryError:
            raise
        except Exception:  # pypdf raises many exception classes.
            return None
        return buffer.getvalue()

    def items(self, number: int, document: ParsedFile) -> Iterator[Item]:
        """Yield the page's text, or add a warning if its content is damaged."""
        try:
            text = self._text(number)
        except MemoryError:
            raise
        except Exception:  # pypdf raises many exception classes. One damaged page must not stop the others.
            document.warn(DAMAGED, number)
            return
        yield from paragraphs([line for line in map(str.strip, clean(text).split("\n")) if line])

    def _text(self, number: int) -> str:
        page = self.pages[number - 1]
        if "/Contents" not in page:
            return ""
        contents = page["/Contents"]
        for part in contents if isinstance(contents, list) else [contents]:
            stream: Any = part.get_object()
            # An empty stream is a few bytes when packed; a longer one that unpacks to nothing is broken.
            if not stream.get_data() and len(stream._data) > 40:
                raise ValueError("the page's content does not unpack")
        return page.extract_text()
