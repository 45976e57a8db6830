"""What PDFium would pass over in silence: a file cut short, a damaged stream, a stream that is a bomb."""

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
    """Both parsers would mend a half-copied file into its first half."""
    end = max(map(data.rfind, (b"%%EOF", b"startxref", b"trailer")))
    if end < 0 or _OBJECT.search(data, end):
        raise corrupt("is a PDF that is cut short")


def streams_are_sound(source: Source) -> bool:
    """Whether each compressed stream matches its checksum. Encrypted ones cannot be checked."""
    sound, total = True, 0
    for stream in _deflated(source.data) if b"/Encrypt" not in source.data else ():
        inflater, size = zlib.decompressobj(), 0
        try:
            for start in range(0, len(stream), _STEP):
                size += len(inflater.decompress(stream[start : start + _STEP]))
                check_unpacked(total + size, size, start + _STEP, source.reading)
                if inflater.eof:
                    break
        except zlib.error:
            sound = False
        total += size
    return sound


def _deflated(data: bytes) -> Iterator[memoryview]:
    position = 0
    while (found := _STREAM.search(data, position)) and (end := data.find(b"endstream", found.end())) >= 0:
        entries = data[max(position, found.start() - 2_000) : found.start()].rpartition(b" obj")[2]
        position = end + len(b"endstream")
        if _DEFLATED.search(entries) and not _NOT_TEXT.search(entries):
            # Without the line end, which would pass for a wrong checksum where a writer left that out.
            yield memoryview(data)[found.end() : end - 2 + len(data[end - 2 : end].rstrip(b"\r\n"))]
