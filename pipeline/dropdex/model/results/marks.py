"""Names a passage in a link, so that an edit can never turn it into another passage."""

import re
import zlib
from contextvars import ContextVar
from dataclasses import replace
from typing import NamedTuple
from urllib.parse import urlencode

from dropdex.model.results.reports import Hit

_MARK = re.compile(r"([0-9a-f]{12})(?:-(\d{1,9})-(\d{1,9})-([0-9a-f]{1,4}))?")

# Where the current HTTP request was sent. Behind a published port or a proxy, the watcher's own address is of no use.
requested_address = ContextVar[str | None]("requested_address", default=None)


class Mark(NamedTuple):
    version: str
    start: int = 0
    stop: int = 0  # The position after its last chunk. It is 0 in a mark that names only a version.
    check: str = ""  # Of its text, because the same bytes give other chunks under other settings.

    @classmethod
    def of(cls, version: str, start: int, texts: list[str]) -> "Mark":
        check = zlib.crc32("".join(texts).encode(errors="replace")) & 0xFFFF
        return cls(version, start, start + len(texts), f"{check:x}")

    @classmethod
    def parse(cls, text: str) -> "Mark":
        """Text that is no mark, as in a link of an earlier release, gives one that fits no version."""
        found = _MARK.fullmatch(text)
        return cls(found[1], int(found[2] or 0), int(found[3] or 0), found[4] or "") if found else cls("?")

    def __str__(self) -> str:
        return "-".join(map(str, self))


def linked(hits: list[Hit], address: str | None) -> list[Hit]:
    """The hits, with their links to the status page at this address."""
    if not address:
        return hits
    return [
        replace(hit, url=f"{address}/?{urlencode({'file': hit.source, 'mark': hit.mark}, safe='/')}")
        for hit in hits
    ]
