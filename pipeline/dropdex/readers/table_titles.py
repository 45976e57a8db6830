"""Finds a table's title and unit in the short paragraphs just above it."""

from collections import deque

from dropdex.model.blocks import Block
from dropdex.readers.tables import Row
from dropdex.readers.tables.rows import caption_and_unit

_MAX_LINES = 4
_MAX_LENGTH = 150


class Titles:
    def __init__(self) -> None:
        self._lines: deque[str] = deque(maxlen=_MAX_LINES)

    def see(self, block: Block) -> None:
        if block.kind == "paragraph" and len(block.text) <= _MAX_LENGTH and not block.text.endswith("."):
            self._lines += (line.strip("*_ ") for line in block.text.split("\n"))
        else:
            self._lines.clear()

    def take(self) -> tuple[str, str]:
        """The caption and the unit. Without a line such as "(in millions)", short lines may be any text."""
        caption, unit = caption_and_unit(Row(0, [line]) for line in self._lines if line)
        self._lines.clear()
        return (caption, unit) if unit else ("", "")
