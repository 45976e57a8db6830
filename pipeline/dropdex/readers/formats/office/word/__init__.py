"""Reads the formats of word processors."""

from dropdex.readers.items import Field, Link, Record
from dropdex.text.cleaning import is_address


def note(kind: str, text: str, links: list[Link]) -> Record:
    return Record([Field(kind.capitalize(), text, tuple(link for link in links if is_address(link.url)))])
