"""Reads the files in _facts. Only the text is embedded. The other fields are stored in the ledger."""

from collections.abc import Iterator
from datetime import datetime
from typing import Any

import msgspec

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.errors import Unreadable
from dropdex.model.content.blocks import Block
from dropdex.model.content.left_out import LeftOut
from dropdex.model.results.facts import parse_fact_path
from dropdex.readers import decoding
from dropdex.readers.dispatch import rule_for
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.fact import front_matter
from dropdex.readers.fact.front_matter import Fields

REVISION = 3
"""Raise it when the same file would give other blocks or details."""

_LISTS, _TIMES = ("categories", "runs"), ("time", "expires")


def recipe(path: str) -> str:
    return f"{'fact' if parse_fact_path(path) else 'no-fact'}:{REVISION}"


def read(source: Source, path: str) -> ParsedFile:
    if parse_fact_path(path) is None:
        raise Unreadable(
            "unsupported",
            "is in a _facts folder, but its path is not <scope>/_facts/<id>.md.",
            "If it is a fact, rename it to that form. If it is a document, move it out of _facts.",
        )
    if len(source.data) > front_matter.MAX_BYTES:
        raise front_matter.too_long()
    document = ParsedFile()
    document.format = "fact"
    fields, count = without_secrets(front_matter.parse(_content(source, document)), path, source.reading)
    document.leave_out(LeftOut.SECRET, count)
    document.details |= {key: _detail(value) for key, value in fields.items() if value not in (None, ())}
    document.blocks = _blocks(fields["text"])
    return document


def without_secrets(fields: Fields, path: str, reading: ReaderSettings) -> tuple[Fields, int]:
    """The fields as the ledger and agents get them, and how many secrets were masked."""
    from dropdex.text import secrets

    if LeftOut.SECRET.kind in (rule_for(path, reading).include or ()):
        return fields, 0
    count = 0

    def mask(text: str) -> str:
        nonlocal count
        spans = secrets.find(text)
        count += len({span.cue for span in spans})
        return secrets.masked(text, spans)

    masked: Fields = {key: mask(fields[key]) for key in ("text", "source") if fields.get(key)}
    if fields.get("categories"):
        masked["categories"] = tuple(map(mask, fields["categories"]))
    return fields | masked, count


def rewritten(fields: Fields, earlier: str, path: str, reading: ReaderSettings) -> str:
    """The file's new content. What a person wrote there is kept, and is not replaced by its masked form."""
    written = front_matter.parse(earlier) if earlier else {}
    shown, _ = without_secrets(written, path, reading)
    same = {key: value for key, value in written.items() if shown[key] == fields[key]}
    return front_matter.render(fields | same, earlier)


def decode(data: bytes) -> str:
    """Decode a fact's file or standard input, detecting the encoding."""
    return _content(Source(data, "markdown", FileRule(""), ReaderSettings(), 1), ParsedFile())


def from_details(stored: str) -> Fields:
    """Parse the details that `read` stored in the ledger."""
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


def _content(source: Source, document: ParsedFile) -> str:
    if source.data and decoding.peek(source) is None:
        raise Unreadable("corrupt", "holds binary data, not text.", "Write it again, or remove it.")
    return decoding.open_text(source, document).read()


def _detail(value: object) -> str:
    if isinstance(value, datetime):
        return value.isoformat()
    return msgspec.json.encode(value).decode() if isinstance(value, tuple) else str(value)


def _blocks(text: str) -> Iterator[Block]:
    # Not parsed as Markdown: in a fact, "#" often starts a ticket number and not a heading.
    return (Block("paragraph", paragraph) for paragraph in text.split("\n\n"))


_details = msgspec.json.Decoder(dict[str, str])
_strings = msgspec.json.Decoder(list[str])
