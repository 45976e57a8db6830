"""Parses an Outlook message (MSG): a compound file with a stream for each property, as [MS-OXMSG] describes."""

import email
import email.utils
import io
import struct
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import olefile

from dropdex.readers.document import Document, Source
from dropdex.readers.formats.mail import message, mime
from dropdex.readers.formats.mail.message import AttachedMessage, Attachment, Body, Message
from dropdex.readers.formats.office import compound
from dropdex.readers.items import Item

_CLASS, _SUBJECT, _HEADERS, _SENT, _RECEIVED = 0x001A, 0x0037, 0x007D, 0x0039, 0x0E06
_TEXT, _RTF, _HTML = 0x1000, 0x1009, 0x1013
_CODE_PAGE, _LOCALE, _INTERNET_CODE_PAGE = 0x3FFD, 0x3FF1, 0x3FDE
_SENDER_NAMES, _SENDER_ADDRESSES = (0x0042, 0x0C1A), (0x5D02, 0x0065, 0x5D01, 0x0C1F)
_NAME, _ADDRESSES, _RECIPIENT_TYPE = 0x3001, (0x39FE, 0x3003), 0x0C15
_FILE_NAMES, _DATA, _CONTENT_ID = (0x3707, 0x3704, _NAME), 0x3701, 0x3712
_HIDDEN, _FLAGS, _SHOWN_IN_BODY = 0x7FFE, 0x3714, 0x4
_RECIPIENTS = {1: ("To", 0x0E04), 2: ("Cc", 0x0E03), 3: ("Bcc", 0x0E02)}  # With the list of their names.
_FILE_HEADER, _ATTACHED_HEADER, _CHILD_HEADER = 32, 24, 8
# The languages of each Windows code page but 1252, by the low ten bits of a locale.
_LANGUAGES = {
    874: (0x1E,),
    932: (0x11,),
    936: (0x04,),
    949: (0x12,),
    1250: (0x05, 0x0E, 0x15, 0x18, 0x1A, 0x1B, 0x1C, 0x24),
    1251: (0x02, 0x19, 0x22, 0x23, 0x2F, 0x3F),
    1253: (0x08,),
    1254: (0x1F, 0x2C),
    1255: (0x0D,),
    1256: (0x01, 0x20, 0x29),
    1257: (0x25, 0x26, 0x27),
    1258: (0x2A,),
}
_LOCALES = {0x0404: 950, 0x0C04: 950, 0x1404: 950, 0x0C1A: 1251, 0x1C1A: 1251, 0x281A: 1251}


class _Storage:
    """The properties of a message, a recipient or an attachment."""

    def __init__(self, file: olefile.OleFileIO, entry: Any, header: int, codec: str = "cp1252") -> None:
        self.file, self.entries = file, {kid.name.lower(): kid for kid in entry.kids}
        table = self._stream("__properties_version1.0")[header:]
        rows = struct.iter_unpack("<2xH4xQ", table[: len(table) // 16 * 16])
        self.numbers: dict[int, int] = dict(rows)
        locale = self.number(_LOCALE)
        usual = (page for page, languages in _LANGUAGES.items() if locale & 0x3FF in languages)
        by_locale = locale and (_LOCALES.get(locale) or next(usual, 1252))
        pages = (self.number(_CODE_PAGE), by_locale, self.number(_INTERNET_CODE_PAGE))
        self.codec = next(filter(None, map(compound.codec, pages)), codec)

    def number(self, key: int) -> int:
        return self.numbers.get(key, 0) & 0xFFFFFFFF

    def binary(self, key: int, kind: str = "0102") -> bytes:
        return self._stream(f"__substg1.0_{key:04x}{kind}")

    def text(self, key: int) -> str:
        wide = self.binary(key, "001f").decode("utf-16-le", "replace")
        return (wide or self.binary(key, "001e").decode(self.codec, "replace")).rstrip("\0")

    def children(self, prefix: str) -> list["_Storage"]:
        found = (entry for name, entry in sorted(self.entries.items()) if name.startswith(prefix))
        return [_Storage(self.file, entry, _CHILD_HEADER, self.codec) for entry in found]

    def _stream(self, name: str) -> bytes:
        entry = self.entries.get(name)
        if entry is None or entry.entry_type != olefile.STGTY_STREAM:
            return b""
        # `openstream` searches for the path again, which takes quadratic time with many recipients.
        return bytes(self.file._open(entry.isectStart, entry.size).read())


def read(source: Source, document: Document) -> Iterator[Item]:
    file = olefile.OleFileIO(io.BytesIO(source.data))
    return message.items(_message(_Storage(file, file.root, _FILE_HEADER)), source, document)


def _message(storage: _Storage) -> Message:
    found = Message(storage.text(_SUBJECT), _people(storage), _date(storage))
    attachments = storage.children("__attach_version")
    kind = storage.text(_CLASS).lower()
    if "smime.multipartsigned" in kind and attachments:  # The whole signed message is its one attachment.
        signed = mime.parse(attachments[0].binary(_DATA))
        found.bodies, found.attachments = signed.bodies, signed.attachments
    elif kind.endswith((".smime", ".rpmsg")):
        found.encrypted = True
    else:
        found.bodies = [_bodies(storage)]
        found.attachments = list(map(_attachment, attachments))
    return found


def _people(storage: _Storage) -> dict[str, list[str]]:
    def person(of: _Storage, names: tuple[int, ...], addresses: tuple[int, ...]) -> str:
        address = next((text for text in map(of.text, addresses) if "@" in text), "")  # Not Exchange's own.
        return message.person(next(filter(None, map(of.text, names)), ""), address)

    people = {"From": [person(storage, _SENDER_NAMES, _SENDER_ADDRESSES)]}
    recipients = storage.children("__recip_version")
    for kind, (header, names) in _RECIPIENTS.items():
        listed = [
            person(r, (_NAME,), _ADDRESSES) for r in recipients if r.number(_RECIPIENT_TYPE) & 3 == kind
        ]
        people[header] = listed or [message.person(name, "") for name in storage.text(names).split(";")]
    return {header: list(filter(None, names)) for header, names in people.items()}


def _date(storage: _Storage) -> datetime | None:
    with suppress(ValueError, OverflowError):  # The header has the sender's time zone.
        return email.utils.parsedate_to_datetime(
            str(email.message_from_string(storage.text(_HEADERS))["date"])
        )
    with suppress(OverflowError):
        if ticks := storage.numbers.get(_SENT) or storage.numbers.get(_RECEIVED):
            return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
    return None


def _bodies(storage: _Storage) -> list[Body]:
    html = Body("html", storage.binary(_HTML), compound.codec(storage.number(_INTERNET_CODE_PAGE)))
    if not html.data:
        html = Body("html", storage.text(_HTML).encode(), "utf-8")
    bodies = [html, Body("text", storage.text(_TEXT).encode(), "utf-8")]
    if not any(body.data.strip() for body in bodies) and (packed := storage.binary(_RTF)):
        import compressed_rtf

        return [Body("rtf", compressed_rtf.decompress(packed))]
    return bodies


def _attachment(storage: _Storage) -> Attachment | AttachedMessage:
    name = next(filter(None, map(storage.text, _FILE_NAMES)), "")
    inner = storage.entries.get(f"__substg1.0_{_DATA:04x}000d")
    if inner is not None and any(kid.name.lower() == "__properties_version1.0" for kid in inner.kids):
        attached = _Storage(storage.file, inner, _ATTACHED_HEADER, storage.codec)
        return AttachedMessage(name or "attached message", partial(_message, attached))
    embedded = bool(storage.number(_HIDDEN) & 1 or storage.number(_FLAGS) & _SHOWN_IN_BODY)
    return Attachment(name or "attachment", storage.binary(_DATA), embedded, False, storage.text(_CONTENT_ID))
