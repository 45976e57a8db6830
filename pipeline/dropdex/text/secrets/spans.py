"""The place of a secret in a text, and the scan that finds where to look for one."""

from collections.abc import Iterator
from typing import NamedTuple

import re2

MARK = "[secret]"


class Span(NamedTuple):
    start: int
    end: int
    cue: int  # Where the text that shows it to be a secret is. The pieces of one secret have the same cue.


class Scanner:
    """Searches for any of some patterns. RE2 takes 2 ns a character for this, and `re` takes over 80."""

    def __init__(self, *patterns: str) -> None:
        options = re2.Options()
        options.encoding = re2.Options.Encoding.LATIN1  # It matches bytes.
        self._pattern = re2.compile("|".join(patterns).encode(), options)

    def occurs(self, text: str) -> bool:
        return self.occurs_in_bytes(_ascii(text))

    def occurs_in_bytes(self, data: bytes) -> bool:
        return self._pattern.search(data) is not None

    def matches(self, text: str) -> Iterator[tuple[int, int]]:
        return (match.span() for match in self._pattern.finditer(_ascii(text)))


def _ascii(text: str) -> bytes:
    """Any other character becomes one question mark, so positions stay the same."""
    return text.encode("ascii", "replace")
