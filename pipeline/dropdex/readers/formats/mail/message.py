"""Turns a message into items: its subject, its headers, its body, then its attachments."""

from collections import Counter
from collections.abc import Callable, Generator, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from functools import partial
from typing import NamedTuple

from dropdex.config.settings import FileRule
from dropdex.errors import Problem, Unreadable
from dropdex.model.content.blocks import Properties
from dropdex.model.content.left_out import LeftOut
from dropdex.readers import containers
from dropdex.readers.builder import build
from dropdex.readers.dispatch import items_of
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.mail.pictures import BodyPictures
from dropdex.readers.formats.text import calendar
from dropdex.readers.items import (
    TITLE_LEVEL,
    Heading,
    Item,
    Line,
    Paragraph,
    Part,
    Picture,
    Place,
    Section,
    Unseen,
)
from dropdex.text.cleaning import squeeze

ENCRYPTED = Problem("needs_password", "is encrypted.", "Open it in a mail program, and save it decrypted.")
_SAVE_AGAIN = "Save the message again from the mail program, or ask the sender for it."
CUT_SHORT = Problem("corrupt", "is cut short or damaged, so some of it may be missing.", _SAVE_AGAIN)


class Body(NamedTuple):
    format: str  # "text", "html" or "rtf".
    data: bytes  # In UTF-8, except for RTF.


class Attachment(NamedTuple):
    name: str
    data: bytes
    embedded: bool = False  # The body shows it.
    inline: bool = False
    content_id: str = ""
    cut_short: bool = False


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
    meeting: dict[str, str] = field(default_factory=dict)  # Its time and place, by label.
    calendars: list[str] = field(default_factory=list)  # Invitations, in iCalendar format.
    bcc: list[str] = field(default_factory=list)
    encrypted: bool = False
    flagged: LeftOut | None = None  # As deleted or as spam.
    problems: list[Problem] = field(default_factory=list)


def person(name: str, address: str) -> str:
    name, address = squeeze(name).strip("'\""), squeeze(address)
    return f"{name} <{address}>" if name and address and name != address else name or address


def items(message: Message, source: Source, document: ParsedFile) -> Iterator[Item]:
    content = _content(message, source, document)
    return iter([Unseen(message.flagged, content)]) if message.flagged else content


def _content(message: Message, source: Source, document: ParsedFile) -> Iterator[Item]:
    subject = squeeze(message.subject)
    blind = {"Bcc": message.bcc} if source.includes(LeftOut.BCC) else {}
    document.properties = _properties(message.people | blind, subject, message.date)
    for problem in message.problems:
        document.warn(problem)
    pictures = BodyPictures(
        (body.data for forms in message.bodies for body in forms if body.format == "html"), source
    )
    files = [each for each in message.attachments if not (type(each) is Attachment and pictures.takes(each))]
    attachments = _attachments(files, source)
    if message.encrypted:
        document.warn(ENCRYPTED)
        if not source.depth:  # Without text the file fails, and a person is told.
            return
    if subject:
        yield Heading(TITLE_LEVEL, subject)
    headers = {header: ", ".join(people) for header, people in message.people.items()}
    headers["Date"] = f"{message.date:%Y-%m-%d %H:%M %z}".strip() if message.date else ""
    headers["Attachments"] = ", ".join(squeeze(attachment.name) for attachment in attachments)
    for header, value in (headers | message.meeting).items():
        if value:
            yield Line(f"{header}: {value}")
    if message.bcc:
        yield Unseen(LeftOut.BCC, ", ".join(message.bcc))
    has_text = False
    for forms in message.bodies:
        has_text |= yield from _body(forms, replace(source, inline=pictures.named), document)
    yield from pictures.unnamed()
    for text in message.calendars:  # An invitation's description is one more form of the body.
        yield from calendar.events(text, source, document, described=not has_text)
    for attachment in attachments:
        if isinstance(attachment, Attachment):
            yield containers.file_part(attachment.name, partial(_data, attachment), source)
        else:
            yield attached_part(attachment, source)


def attached_part(attached: AttachedMessage, source: Source) -> Part:
    member = containers.member_source(attached.name, source)

    def open_message() -> ParsedFile:
        inner = ParsedFile()
        inner.blocks = build(items(attached.parse(), member, inner), member, inner)
        return inner

    return Part(attached.name, open_message)


def _data(attachment: Attachment) -> bytes:
    if attachment.cut_short:
        raise Unreadable(CUT_SHORT.code, "is cut short or damaged, and was not read.", CUT_SHORT.remedy)
    return attachment.data


def _body(forms: list[Body], source: Source, document: ParsedFile) -> Generator[Item, None, bool]:
    """The first form that has any text. Hidden text counts, or the next form would show what this one hides."""
    rule = FileRule("", "utf-8", include=source.rule.include)
    for body in forms:
        inner, found = ParsedFile(), False
        inner.format = body.format
        form = replace(source, data=body.data, rule=rule)
        for item in items_of(body.format, form, inner) if body.data.strip() else ():
            found = found or _has_content(item)
            yield item
        if found or inner.left_out:
            document.notices += inner.notices
            document.left_out.update(inner.left_out)
            return True
    return False


def _has_content(item: Item) -> bool:
    if isinstance(item, Paragraph | Line | Heading):
        return bool(squeeze(item.text))
    return not isinstance(item, Place | Section | Picture)


def _attachments(
    found: list[Attachment | AttachedMessage], source: Source
) -> list[Attachment | AttachedMessage]:
    """Those that are read, each with a name of its own. They count towards the container's limits."""
    kept: list[Attachment | AttachedMessage] = []
    seen = Counter[str]()
    for attachment in found:
        name = attachment.name.replace("/", "_")
        if not containers.is_left_out(name, source):
            kept.append(attachment._replace(name=containers.distinct(name, seen)))
    containers.count_members(len(kept), source)
    for attachment in kept:
        if isinstance(attachment, Attachment):
            containers.survey(attachment.data, source, source.depth + 1)
    return kept


def _properties(headers: dict[str, list[str]], subject: str, date: datetime | None) -> Properties:
    """A person can be matched by name, by address or by both."""
    pairs = [
        (header.lower(), form)
        for header, people in headers.items()
        for whole in people
        for form in (whole, *whole.removesuffix(">").rsplit(" <", 1))
    ]
    day = date.date().isoformat() if date else None
    pairs += [("subject", subject), ("date", day or "")]
    return Properties(subject or None, day, tuple(dict.fromkeys(pair for pair in pairs if pair[1])))
