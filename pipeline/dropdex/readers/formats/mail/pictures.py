"""Finds the pictures that belong to a message's body, and are not files of their own."""

import re
import zlib
from base64 import b64decode
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from typing import TYPE_CHECKING
from urllib.parse import unquote

from dropdex.readers import containers
from dropdex.readers.document import Source
from dropdex.readers.items import Picture, Size
from dropdex.readers.pictures import POINTS_PER_PIXEL

if TYPE_CHECKING:
    from dropdex.readers.formats.mail.message import Attachment

_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM|RIFF....WEBP|\s*<svg", re.S)
_PASTED = re.compile(r"image\d{3}\.\w+", re.I)
_LOGO = re.compile(r"^outlook-\w+\.|logo|signature", re.I)
_CID = re.compile(rb"""cid:([^\s"'<>)\]]+)""")
_MAX_INLINE_BYTES = 30_000  # A photo that a phone sends inline is larger, and is read as a file.


class BodyPictures:
    def __init__(self, bodies: Iterable[bytes], source: Source) -> None:
        self._source = source
        self._ids = {unquote(id.decode("latin-1")) for body in bodies for id in _CID.findall(body)}
        self._named: dict[str, Attachment] = {}
        self._unnamed: list[Attachment] = []

    def takes(self, attachment: "Attachment") -> bool:
        name, data = attachment.name, attachment.data
        if not _PICTURE.match(data) or containers.is_left_out(name.replace("/", "_"), self._source):
            return False
        is_small = attachment.inline and len(data) < _MAX_INLINE_BYTES
        if attachment.content_id in self._ids:
            self._named[attachment.content_id] = attachment
        elif attachment.embedded or is_small or _PASTED.fullmatch(name) or _LOGO.search(name):
            self._unnamed.append(attachment)
        else:
            return False
        return True

    def named(self, attributes: Mapping[str, str]) -> Picture | None:
        """The picture that an `<img>` shows, if it is in the message."""
        scheme, _, address = attributes.get("src", "").strip().partition(":")
        sides = [attributes.get(side, "").removesuffix("px")[:9] for side in ("width", "height")]
        stated = [int(side) * POINTS_PER_PIXEL for side in sides if side.isdecimal()]  # One must do for both.
        size, alt = (stated[0], stated[-1]) if stated else None, attributes.get("alt", "")
        if scheme == "cid" and (found := self._named.get(unquote(address))):
            return self._picture(found.data, f"{found.name} {alt}", size)
        with suppress(ValueError):
            if scheme == "data" and _PICTURE.match(data := b64decode(address.partition(";base64,")[2])):
                return self._picture(data, alt, size)
        return None

    def unnamed(self) -> Iterator[Picture]:
        """Those that no body gives a place. Mail programs show them below it."""
        return (self._picture(each.data, each.name, None) for each in self._unnamed)

    def _picture(self, data: bytes, name: str, size: Size | None) -> Picture:
        key, known = zlib.crc32(data) | len(data) << 32, self._source.unpacked.inline
        earlier = key in known
        known.add(key)
        return Picture(key, size, lambda: data, decorates=bool(_LOGO.search(name)), earlier=earlier)
