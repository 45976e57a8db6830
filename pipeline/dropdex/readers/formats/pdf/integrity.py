"""Detects what PDFium does not report: truncated files, damaged streams and decompression bombs."""

import re
import zlib
from collections.abc import Iterator

from dropdex.readers.document import Source, check_unpacked, corrupt

_OBJECT = re.compile(rb"\d\s+\d+\s+obj\b|\bendstream\b")
_STREAM = re.compile(rb"stream\r?\n")
_DEFLATED = re.compile(rb"/Filter\s*\[?\s*/FlateDecode")
_NOT_TEXT = re.compile(rb"/Subtype\s*/Image|/EmbeddedFile")
_STEP = 1 << 14  # Unpacks to 17 MB at most.


def refuse_if_cut_short(data: bytes) -> None:
    """Refuse a truncated file. PDFium and pypdf would both silently read only the part that is there."""
    end = max(map(data.rfind, (b"%%EOF", b"startxref", b"trailer")))
    if end < 0 or _OBJECT.search(data, end):
        raise corrupt("is a PDF that is cut short")


def streams_are_valid(source: Source) -> bool:
    """Whether each compressed stream matches its checksum. Encrypted ones cannot be checked."""
    valid, total = True, 0
    for stream in _deflated(source.data) if b"/Encrypt" not in source.data else ():
        inflater, size = zlib.decompressobj(), 0
        try:
            for start in range(0, len(stream), _STEP):
                size += len(inflater.decompress(stream[start : start + _STEP]))
                check_unpacked(total + size, size, start + _STEP, source.reading)
                if inflater.eof:
                    break
        except zlib.error:
            valid = False
        total += size
    return valid


def _deflated(data: bytes) -> Iterator[memoryview]:
    position = 0
    while (found := _STREAM.search(data, position)) and (end := data.find(b"endstream", found.end())) >= 0:
        entries = data[max(position, found.start() - 2_000) : found.start()].rpartition(b" obj")[2]
        position = end + len(b"endstream")
        if _DEFLATED.search(entries) and not _NOT_TEXT.search(entries):
            # Strip the line end. If the writer omitted the checksum, zlib would read it as a wrong one.
            yield memoryview(data)[found.end() : end - 2 + len(data[end - 2 : end].rstrip(b"\r\n"))]
