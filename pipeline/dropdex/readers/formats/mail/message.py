"""Turns a message into blocks: its subject, its headers, its body, then its attachments."""

import re
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from dropdex.config.settings import FileRule
from dropdex.errors import Problem
from dropdex.model.blocks import Properties
from dropdex.readers import containers
from dropdex.readers.builder import build
from dropdex.readers.dispatch import items_of
from dropdex.readers.document import Document, Source
from dropdex.readers.items import TITLE_LEVEL, Heading, Item, Line, Part
from dropdex.text.cleaning import squeeze

ENCRYPTED = Problem("needs_password", "is encrypted.", "Open it in a mail program, and save it decrypted.")
_PICTURE = re.compile(rb"\x89PNG|\xff\xd8\xff|GIF8|BM|RIFF....WEBP|\s*<svg", re.S)
_DECORATION = re.compile(r"(?:image\d{3}|outlook-\w+|.*(?:logo|signature).*)\.\w+", re.I)
_CID = re.compile(rb"""cid:([^\s"'<>)\]]+)""")
_MAX_LOGO_BYTES = 30_000  # A photo that a phone sends inline is larger.


class Body(NamedTuple):
    format: str  # "text", "html" or "rtf".
    data: bytes
    encoding: str | None = None


class Attachment(NamedTuple):
    name: str
    data: bytes
    embedded: bool = False  # The body shows it.
    inline: bool = False
    content_id: str = ""


class AttachedMessage(NamedTuple):
    name: str
    parse: Callable[[], "Message"]


@dataclass
class Message:
    subject: str = ""
    people: dict[str, list[str]] = field(default_factory=dict)  # By header, each as `Name <address>`.
    date: datetime | None = None
    # Each entry lists the forms of one text, best first.
    bodies: list[list[Body]] = field(default_factory=list)
    attachments: list[Attachment | AttachedMessage] = field(default_factory=list)
    encrypted: bool = False


def person(name: str, address: str) -> str:
    name, address = squeeze(name).strip("'\""), squeeze(address)
    return f"{name} <{address}>" if name and address and name != address else name or address


def items(message: Message, source: Source, document: Document) -> Iterator[Item]:
    subject = squeeze(message.subject)
    document.properties = _properties(message, subject)
    attachments = _attachments(message, source)
    if message.encrypted:
        document.warn(ENCRYPTED)
        if not source.depth:  # Without text the file fails, and a person is told.
            return
    if subject:
        yield Heading(TITLE_LEVEL, subject)
    headers = {header: ", ".join(people) for header, people in message.people.items()}
    headers["Date"] = f"{message.date:%Y-%m-%d %H:%M %z}".strip() if message.date else ""
    headers["Attachments"] = ", ".join(squeeze(attachment.name) for attachment in attachments)
    for header, value in headers.items():
        if value:
            yield Line(f"{header}: {value}")
    for forms in message.bodies:
        yield from _body(forms, source, document)
    for attachment in attachments:
        if isinstance(attachment, Attachment):
            yield containers.file_part(attachment.name, partial(bytes, attachment.data), source)
        else:
            yield attached_part(attachment, source)


def attached_part(attached: AttachedMessage, source: Source) -> Part:
    member = containers.member_source(attached.name, source)

    def open_message() -> Document:
        inner = Document()
        inner.blocks = build(items(attached.parse(), member, inner), member, inner)
        return inner

    return Part(attached.name, open_message)


def _body(forms: list[Body], source: Source, document: Document) -> Iterator[Item]:
    """The first form that has any text."""
    for body in forms:
        form = replace(source, data=body.data, rule=FileRule("", body.encoding))
        inner, found = Document(), False
        inner.format = body.format
        for item in items_of(body.format, form, inner) if body.data.strip() else ():
            found = True
            yield item
        if found:
            document.notices += inner.notices
            return


def _attachments(message: Message, source: Source) -> list[Attachment | AttachedMessage]:
    """Those that are read, each with a name of its own. They count towards the container's limits."""
    kept: list[Attachment | AttachedMessage] = []
    seen = Counter[str]()
    shown = {
        id.decode("latin-1") for forms in message.bodies for body in forms for id in _CID.findall(body.data)
    }
    for attachment in message.attachments:
        name = attachment.name.replace("/", "_")
        if not containers.is_left_out(name, source) and not _is_decoration(attachment, shown):
            seen[name] += 1
            stem, dot, extension = name.rpartition(".") if "." in name else (name, "", "")
            kept.append(
                attachment._replace(name=f"{stem} ({seen[name]}){dot}{extension}" if seen[name] > 1 else name)
            )
    containers.count_members(len(kept), source)
    for attachment in kept:
        if isinstance(attachment, Attachment):
            containers.survey(attachment.data, source, source.depth + 1)
    return kept


def _is_decoration(attachment: Attachment | AttachedMessage, shown: set[str]) -> bool:
    """Pictures in the body are not read, like those in a document. Phones send their photos inline too."""
    if not isinstance(attachment, Attachment) or not _PICTURE.match(attachment.data):
        return False
    small = attachment.inline and len(attachment.data) < _MAX_LOGO_BYTES
    embedded = attachment.embedded or attachment.content_id in shown
    return embedded or small or bool(_DECORATION.fullmatch(attachment.name))


def _properties(message: Message, subject: str) -> Properties:
    """A person can be matched by name, by address or by both."""
    pairs = [
        (header.lower(), form)
        for header, people in message.people.items()
        for whole in people
        for form in (whole, *whole.removesuffix(">").rsplit(" <", 1))
    ]
    day = message.date.date().isoformat() if message.date else None
    pairs += [("subject", subject), ("date", day or "")]
    return Properties(subject or None, day, tuple(dict.fromkeys(pair for pair in pairs if pair[1])))
