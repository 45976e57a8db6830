"""Tracks the headings above the current position in a file."""

from dropdex.model.blocks import Block

_MAX_HEADING = 300  # Longer text is treated as a paragraph, because headings are repeated on every block.


class Outline:
    def __init__(self) -> None:
        self._levels: list[int] = []
        self.headings: tuple[str, ...] = ()

    def enter(self, level: int, text: str, page: int | None = None) -> Block:
        if len(text) > _MAX_HEADING:
            return Block("paragraph", text, headings=self.headings, page=page)
        self._levels = [*(above for above in self._levels if above < level), level]
        self.headings = (*self.headings[: len(self._levels) - 1], text)
        return Block("heading", text, headings=self.headings, page=page)
