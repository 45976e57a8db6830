"""How a run of text looks, and what the runs of a paragraph or a cell read as."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from itertools import groupby
from operator import attrgetter, itemgetter
from typing import NamedTuple

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.items import Link, Unseen
from dropdex.readers.symbol_fonts import is_symbol_font, symbol, translated
from dropdex.readers.visibility import BLACK, REDACTED, WHITE, Fill, Paint, concealed
from dropdex.text.cleaning import squeeze, struck, superscript

_DARK = 384  # The sum of the three channels. On a darker shading, automatic text may be drawn in white.


class Look(NamedTuple):
    points: float = 0  # 0 if it is not known.
    ink: Paint | None = None  # None is the automatic colour.
    highlight: Paint | None = None
    font: str = ""
    symbol_font: str = ""  # For the private use area, on slides.
    bold: bool = False
    raised: bool = False
    struck: bool = False
    url: str = ""
    hidden: bool = False
    outlined: bool = False  # An outline, a shadow or a relief shows letters of any colour.
    shading: Paint | None = None
    behind: Paint | None = None  # The fill of the paragraph, or else of its cell or its shape.
    other_font: str = ""  # For all that is beyond ASCII, in DOCX.

    def on(self, fill: Paint | None) -> "Look":
        return self._replace(behind=fill) if fill else self

    def unseen(self, grounds: Sequence[Paint] = (), page: Paint = WHITE) -> LeftOut | None:
        """`grounds` counts only if the run has no fill of its own."""
        ink, shading = self.ink, self.shading or self.behind
        # The automatic colour adapts to a shading, but not to a highlight.
        if not ink and self.highlight and not (isinstance(shading, tuple) and sum(shading) < _DARK):
            ink = BLACK
        ink = Fill.CLEAR if self.hidden else Fill.UNKNOWN if self.outlined or not ink else ink
        return concealed(ink, self.points, [own] if (own := self.highlight or shading) else grounds, page)

    def characters(self, text: str) -> str:
        """The text as its fonts show it."""
        other = self.other_font or self.font
        if text.isascii() or not any(map(is_symbol_font, (self.font, other, self.symbol_font))):
            return translated(text, self.font)
        private = self.symbol_font or other
        fonts = (self.font if c.isascii() else private if "\uf020" <= c <= "\uf0ff" else other for c in text)
        return "".join(symbol(each, font) or each for each, font in zip(text, fonts, strict=True))


class Run(NamedTuple):
    text: str
    look: Look


# A text, why it is not seen, and whether it is raised and struck.
_Piece = tuple[str, LeftOut | None, bool, bool]


class Runs:
    def __init__(self, keeps_gaps: bool = False) -> None:
        """With `keeps_gaps`, hidden text takes room, so it parts the words around it."""
        self.links: list[Link] = []
        self.set_aside: list[Unseen] = []  # Taken out of a part that is added whole, such as an equation.
        self._keeps_gaps, self._is_plain = keeps_gaps, True
        self._pieces: list[_Piece] = []

    def __len__(self) -> int:
        return len(self._pieces)

    def add(
        self, text: str, unseen: LeftOut | None = None, raised: bool = False, struck: bool = False
    ) -> None:
        if text:
            self._pieces.append((text, unseen, raised, struck))
            self._is_plain = self._is_plain and not (unseen or raised or struck)

    def ends_in_digit(self) -> bool:
        return bool(self._pieces) and self._pieces[-1][0][-1].isdecimal()

    def link(self, start: int, url: str) -> None:
        """Link the runs from `start` on. The address of a redacted name would give the name away."""
        if url and (text := squeeze(self.text(start))) and REDACTED not in text:
            self.links.append(Link(text, url))

    def text(self, start: int = 0) -> str:
        return _plain(self._pieces[start:]) if self._is_plain else _written(self._shown(start))

    def unseen(self) -> list[Unseen]:
        if self._is_plain:
            return self.set_aside
        groups = groupby(self._pieces, itemgetter(1))
        hidden = ((what, squeeze(_written(same))) for what, same in groups if what)
        return [Unseen(what, text) for what, text in hidden if text] + self.set_aside

    def _shown(self, start: int) -> Iterator[_Piece]:
        last = gap = ""
        for what, same in groupby(self._pieces[start:], itemgetter(1)):
            pieces = list(same)
            if what and not (text := _plain(pieces)).isspace():
                if what is not LeftOut.REDACTED:
                    gap = text
                    continue
                pieces = [(text.replace(text.strip(), REDACTED, 1), None, False, False)]
            for text, _, raised, crossed in pieces:
                if gap and last.endswith(" "):
                    text = text.lstrip(" ")
                elif gap and (self._keeps_gaps or " " in gap) and last and text[0].isalnum():
                    yield " ", None, False, False
                if text:
                    yield text, None, raised, crossed
                    last, gap = text, ""


def joined(
    runs: Iterable[Run], unseen: Callable[[Look], LeftOut | None] | None = None, url: str = ""
) -> Runs:
    """For a slide or a sheet. `url` is the link of the runs that have none of their own."""
    whole = Runs(keeps_gaps=True)
    for own, same in groupby(runs, attrgetter("look.url")):
        start = len(whole)
        for text, look in same:
            whole.add(look.characters(text), unseen(look) if unseen else None, look.raised, look.struck)
        whole.link(start, own or url)
    return whole


def _plain(pieces: Iterable[_Piece]) -> str:
    return "".join([piece[0] for piece in pieces])


def _written(pieces: Iterable[_Piece]) -> str:
    by_marks = groupby(pieces, itemgetter(2, 3))
    groups: list[_Piece] = [(_plain(same), None, raised, crossed) for (raised, crossed), same in by_marks]
    for at, (text, _, raised, crossed) in enumerate(groups):
        if raised:  # Digits would join a figure on either side.
            before, after = groups[at - 1][0] if at else "", _plain(groups[at + 1 : at + 2])[:1]
            groups[at] = superscript(text, after if after.isdecimal() else before), None, raised, crossed
    parts = ((crossed, _plain(same)) for crossed, same in groupby(groups, itemgetter(3)))
    return "".join([struck(text) if crossed else text for crossed, text in parts])
