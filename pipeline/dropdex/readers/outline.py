"""The trail of headings above a place in a file."""

from dropdex.blocks import Block

_LONGEST = 300  # Past this it is a paragraph in a heading's style, and would be repeated on every block.


class Outline:
    def __init__(self) -> None:
        self._levels: list[int] = []
        self.trail: tuple[str, ...] = ()

    def enter(self, level: int, text: str, page: int | None = None) -> Block:
        if len(text) > _LONGEST:
            return Block("paragraph", text, headings=self.trail, page=page)
        self._levels = [*(above for above in self._levels if above < level), level]
        self.trail = (*self.trail[: len(self._levels) - 1], text)
        return Block("heading", text, headings=self.trail, page=page)
