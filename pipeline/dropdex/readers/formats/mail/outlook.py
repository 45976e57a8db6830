"""Parses an Outlook message (MSG): a compound file with a stream for each property, as [MS-OXMSG] describes."""

import email
import io
import re
import struct
import uuid
from collections.abc import Iterator
from contextlib import suppress
from datetime import UTC, datetime, timedelta
from functools import partial
from typing import Any

import olefile

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.mail import (
    flags,
    headers,
    message,
    mime,
    packed_rtf,
    plain_text,
    smime,
    wrapped_html,
)
from dropdex.readers.formats.mail.charsets import Decoder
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
_STATUS, _MARKED_DELETED, _SPAM_LEVEL = 0x0E17, 0x8, 0x4076
_APPOINTMENT = uuid.UUID("00062002-0000-0000-c000-000000000046").bytes_le  # The set of the next properties.
_LOCATION, _START, _END, _ALL_DAY, _RECURRENCE, _ZONE = 0x8208, 0x820D, 0x820E, 0x8215, 0x8232, 0x8234
_PLAIN_START, _PLAIN_END = 0x0060, 0x0061
_FIRST_NAMED, _FIRST_SET = 0x8000, 3
_NOON = 13  # Hours from a midnight to a time of that day in UTC, for zones from UTC-10 to UTC+13.
_HIDES_TEXT = re.compile(rb"\\v1?(?![a-z\d])")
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
        self.cut_short = False  # A stream that was read is shorter than it should be.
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

    def time(self, key: int) -> datetime | None:
        with suppress(OverflowError):
            if ticks := self.numbers.get(key):
                return datetime(1601, 1, 1, tzinfo=UTC) + timedelta(microseconds=ticks // 10)
        return None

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
        data = bytes(self.file._open(entry.isectStart, entry.size).read())
        self.cut_short |= len(data) < entry.size
        return data


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    file = olefile.OleFileIO(io.BytesIO(source.data))
    storage = _Storage(file, file.root, _FILE_HEADER)
    return message.items(_message(storage, source.rule.encoding), source, document)


def _message(storage: _Storage, setting: str | None) -> Message:
    decoder = Decoder(setting)
    stated = headers.Headers(email.message_from_string(storage.text(_HEADERS)), decoder)
    attachments = storage.children("__attach_version")
    kind = storage.text(_CLASS).lower()
    # A signed or encrypted message is all in its one attachment.
    sealed = attachments[0].binary(_DATA) if ".smime" in kind and attachments else b""
    if smime.is_signed(sealed):
        content = smime.content(sealed)
        found = Message(problems=[message.CUT_SHORT]) if content is None else mime.parse(content, setting)
    elif sealed and "multipartsigned" in kind:
        found = mime.parse(sealed, setting)
    elif kind.endswith((".smime", ".rpmsg")):
        found = Message(encrypted=True)
    else:
        found = Message(bodies=[_bodies(storage, decoder)], problems=decoder.problems)
        found.attachments = [_attachment(each, setting) for each in attachments]
    found.subject, found.people = storage.text(_SUBJECT), _people(storage)
    found.bcc = found.people.pop("Bcc")
    # The header has the sender's time zone.
    found.date = stated.date() or storage.time(_SENT) or storage.time(_RECEIVED)
    found.flagged = _flagged(storage) or flags.unseen_as(stated.first)
    if kind.startswith(("ipm.schedule.meeting", "ipm.appointment")):
        found.meeting = _meeting(storage, cancelled="canceled" in kind)
    if storage.cut_short:
        found.problems.append(message.CUT_SHORT)
    return found


def _flagged(storage: _Storage) -> LeftOut | None:
    if storage.number(_STATUS) & _MARKED_DELETED:
        return LeftOut.DELETED_MAIL
    return LeftOut.SPAM if storage.number(_SPAM_LEVEL) in flags.SPAM_LEVELS else None


def _meeting(storage: _Storage, cancelled: bool) -> dict[str, str]:
    keys = _appointment_keys(storage.file)

    def written(key: int, plain: int, hours_into_day: int) -> str:
        if not (time := storage.time(keys.get(key, 0)) or storage.time(plain)):
            return ""
        if storage.number(keys.get(_ALL_DAY, 0)) & 1:  # It is stored as the organiser's midnight, in UTC.
            return f"{time + timedelta(hours=hours_into_day):%Y-%m-%d}"
        return f"{time:%Y-%m-%d %H:%M} UTC"

    texts = {"Organiser's time zone": _ZONE, "Repeats": _RECURRENCE, "Location": _LOCATION}
    return {
        "Status": "cancelled" if cancelled else "",
        "Start": written(_START, _PLAIN_START, _NOON),
        "End": written(_END, _PLAIN_END, _NOON - 24),
        **{label: storage.text(keys.get(key, 0)) for label, key in texts.items()},
    }


def _appointment_keys(file: olefile.OleFileIO) -> dict[int, int]:
    """Each file chooses its own keys for these properties, and lists them in a table."""
    keys = {}
    for names in _Storage(file, file.root, _FILE_HEADER).children("__nameid_version"):
        sets, table = names.binary(0x0002), names.binary(0x0003)
        for name, set_and_kind, index in struct.iter_unpack("<IHH", table[: len(table) // 8 * 8]):
            place, is_text = divmod(set_and_kind, 2)
            if (
                place >= _FIRST_SET
                and not is_text
                and sets.startswith(_APPOINTMENT, (place - _FIRST_SET) * 16)
            ):
                keys[name] = _FIRST_NAMED + index
    return keys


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


def _bodies(storage: _Storage, decoder: Decoder) -> list[Body]:
    """The plain body also has the words that the HTML or the RTF hides, so it comes last."""
    plain = Body("text", plain_text.unsigned(storage.text(_TEXT).replace("\r\n", "\n")).encode())
    html = decoder.text(storage.binary(_HTML), compound.codec(storage.number(_INTERNET_CODE_PAGE)))
    html = html or storage.text(_HTML)
    if not html.strip() and (packed := storage.binary(_RTF)):
        if (rtf := packed_rtf.unpacked(packed)) is None:
            storage.cut_short |= not plain.data.strip()
        elif wrapped_html.is_wrapped(rtf):
            html = wrapped_html.unwrapped(rtf)
        elif not plain.data.strip() or _HIDES_TEXT.search(rtf):
            return [Body("rtf", rtf)]
    return [Body("html", html.encode(errors="replace")), plain]


def _attachment(storage: _Storage, setting: str | None) -> Attachment | AttachedMessage:
    name = next(filter(None, map(storage.text, _FILE_NAMES)), "")
    inner = storage.entries.get(f"__substg1.0_{_DATA:04x}000d")
    if inner is not None and any(kid.name.lower() == "__properties_version1.0" for kid in inner.kids):
        attached = _Storage(storage.file, inner, _ATTACHED_HEADER, storage.codec)
        return AttachedMessage(name or "attached message", partial(_message, attached, setting))
    embedded = bool(storage.number(_HIDDEN) & 1 or storage.number(_FLAGS) & _SHOWN_IN_BODY)
    data = storage.binary(_DATA)
    return Attachment(
        name or "attachment", data, embedded, False, storage.text(_CONTENT_ID), storage.cut_short
    )
