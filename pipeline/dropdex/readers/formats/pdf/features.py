"""Finds out what PDFium does not tell about a file."""

import zlib
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property

from dropdex.readers.document import Source
from dropdex.readers.formats.pdf.fallback import FallbackReader

_MAX_PACKED = 1 << 22  # In bytes. A stream of objects is much smaller.


class Features:
    def __init__(self, source: Source, fallback: FallbackReader) -> None:
        self._data, self._fallback = source.data, fallback
        self.max_pixels = source.reading.limits.image_megapixels * 1e6

    @property
    def has_layers(self) -> bool:
        """Whether the file may have optional content."""
        return b"/OCProperties" in self._names

    @property
    def has_symbol_fonts(self) -> bool:
        return not self._names.isdisjoint((b"Symbol", b"dings"))

    @property
    def has_type3_fonts(self) -> bool:
        return b"/Type3" in self._names

    def user_unit(self, page: int) -> float:
        """How many points one unit of the page is."""
        # pypdf raises many exception classes. A damaged entry is no entry.
        with suppress(Exception):
            if b"/UserUnit" in self._names:
                return float(self._fallback.pages[page - 1].user_unit)
        return 1

    @cached_property
    def _names(self) -> set[bytes]:
        """The names that the file may have. Where its objects cannot be searched, it may have any."""
        names = {b"/OCProperties", b"/UserUnit", b"/Type3", b"Symbol", b"dings"}
        found: set[bytes] = set()
        try:
            for part in self._parts():
                found.update(name for name in names - found if name in part)
        except zlib.error:
            return names
        return found

    def _parts(self) -> Iterator[bytes]:
        data = self._data
        yield data
        at = 0
        while (at := data.find(b"/ObjStm", at)) >= 0 and (start := data.find(b"stream", at)) >= 0:
            at = data.find(b"endstream", start)
            yield zlib.decompressobj().decompress(
                data[start + len(b"stream") : at].lstrip(b"\r\n"), _MAX_PACKED
            )
            if at < 0:
                return
