"""Reads the files in _facts. Only the text is embedded; all else goes to the ledger as details."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from dropdex.blocks import Block
from dropdex.errors import Unreadable
from dropdex.facts import front_matter
from dropdex.facts.fact import place
from dropdex.facts.front_matter import Fields
from dropdex.readers import decoding
from dropdex.readers.document import Document, Source
from dropdex.settings import FileRule, Reading

REVISION = 2
"""Raise it when the same file would give other blocks or details."""

_LISTS, _TIMES = ("categories", "runs"), ("time", "expires")


def recipe(path: str) -> str:
    return f"{'fact' if place(path) else 'no-fact'}:{REVISION}"


def read(source: Source, path: str) -> Document:
    if place(path) is None:
        raise Unreadable(
            "unsupported",
            "is in a _facts folder, and is not <scope>/_facts/<id>.md.",
            "Name it so if it is a fact. Move it out of _facts if it is a document.",
        )
    if len(source.data) > front_matter.MAX_BYTES:
        raise front_matter.too_long()
    document = Document()
    document.format = "fact"
    fields = front_matter.parse(_content(source, document))
    document.details |= {key: _detail(value) for key, value in fields.items() if value not in (None, ())}
    document.blocks = _blocks(fields["text"])
    return document


def decode(data: bytes) -> str:
    """The text, in whichever encoding an editor or a shell left it."""
    return _content(Source(data, "markdown", FileRule(""), Reading(), 1), Document())


def from_details(stored: str) -> Fields:
    """The fields that `read` left in the ledger."""
    fields: dict[str, Any] = {}
    for key, value in _details.decode(stored).items():
        if key in _LISTS:
            fields[key] = tuple(_strings.decode(value))
        elif key in _TIMES:
            fields[key] = datetime.fromisoformat(value)
        elif key == "importance":
            fields[key] = float(value)
        elif key == "text" or key in front_matter.KEYS:
            fields[key] = value
    return fields


def _content(source: Source, document: Document) -> str:
    if source.data and decoding.peek(source) is None:
        raise Unreadable("corrupt", "holds binary data, not text.", "Write it again, or remove it.")
    return decoding.open_text(source, document).read()


def _detail(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return msgspec.json.encode(value).decode() if isinstance(value, tuple) else str(value)


def _blocks(text: str) -> Iterator[Block]:
    # As typed: in so short a text, a "#" is as likely a ticket's number as a heading.
    return (Block("paragraph", paragraph) for paragraph in text.split("\n\n"))


_details = msgspec.json.Decoder(dict[str, str])
_strings = msgspec.json.Decoder(list[str])
