"""Reads a mailbox one message at a time. Each is a part, so an appended message changes no earlier chunk."""

import re
from collections.abc import Iterator
from functools import partial
from itertools import pairwise

from dropdex.readers.document import ParsedFile, Source, check_rows
from dropdex.readers.formats.mail import mime
from dropdex.readers.formats.mail.message import AttachedMessage, Message, attached_part
from dropdex.readers.items import Item

# Some programs do not escape "From " in a body, so a separator needs a time, or a header on the next line.
_SEPARATOR = re.compile(
    rb"\nFrom (?:[^\n]{0,200}\d\d?:\d\d[^\n]{0,40}\d{4}[^\n]{0,40}|\S*[ \r]*)\n(?=[!-9;-~]{1,100}:)"
)
_ESCAPED = re.compile(rb"\n>(>*From )")


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    data, starts = source.data if b"\n" in source.data else source.data.replace(b"\r", b"\n"), [0]
    for separator in _SEPARATOR.finditer(data):
        starts.append(separator.start() + 1)
        check_rows(len(starts), source.reading)
    document.details["messages"] = str(len(starts))
    members = source.unpacked.members
    for number, (start, end) in enumerate(pairwise([*starts, len(data)]), 1):
        # Years of mail have many attachments, so this limit is per message.
        source.unpacked.members = members
        attached = AttachedMessage(
            f"message {number}", partial(_parse, data, start, end, source.rule.encoding)
        )
        yield attached_part(attached, source)


def _parse(data: bytes, start: int, end: int, setting: str | None) -> Message:
    return mime.parse(_ESCAPED.sub(rb"\n\1", data[start:end]), setting)
