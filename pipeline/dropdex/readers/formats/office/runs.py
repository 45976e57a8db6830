"""Judges a word processor's runs of text by how they look, and joins those of a paragraph."""

from collections.abc import Callable
from itertools import groupby
from typing import Literal, NamedTuple

from dropdex.model.left_out import LeftOut
from dropdex.readers.items import Field, Link, Record, Unseen
from dropdex.readers.visibility import BLACK, MIN_POINTS, WHITE, Colour, blends_in
from dropdex.text.cleaning import is_address, squeeze, struck, superscript

# None is the automatic colour, or no fill. A pattern, a gradient or a picture is "unknown".
Paint = Colour | Literal["unknown"] | None
Effect = LeftOut | Literal["raised", "struck"] | None

MIN_RISE = 2  # In points. Smaller shifts of the baseline only align text with a picture or a formula.
_DARK = 384  # The sum of the three channels. On a darker shading, automatic text may be drawn in white.
_REDACTED = "[redacted]"


class Look(NamedTuple):
    hidden: bool = False
    points: float = 12
    colour: Paint = None
    outlined: bool = False  # An outline, a shadow or a relief shows letters of any colour.
    highlight: Paint = None
    shading: Paint = None
    behind: Paint = None  # The fill of the paragraph, or else of its cell or its shape.
    font: str = ""
    other_font: str = ""  # For characters beyond ASCII, in DOCX.
    raised: bool = False
    struck: bool = False

    def on(self, fill: Paint) -> "Look":
        return self._replace(behind=fill) if fill else self

    def effect(self, page: Callable[[Colour], bool]) -> Effect:
        """`page` says whether text of a colour is sure to blend in with the page."""
        if self.hidden or self.points < MIN_POINTS:
            return LeftOut.HIDDEN_TEXT
        blending = self._blending(page) if self.colour or self.highlight else None
        return blending or ("raised" if self.raised else "struck" if self.struck else None)

    def _blending(self, page: Callable[[Colour], bool]) -> LeftOut | None:
        colour, shading = self.colour, self.shading or self.behind
        # The automatic colour adapts to a shading, but not to a highlight.
        if colour is None and self.highlight and not (isinstance(shading, tuple) and sum(shading) < _DARK):
            colour = BLACK
        background = self.highlight or shading
        if not isinstance(colour, tuple) or self.outlined or background == "unknown":
            return None
        if background is None:
            return LeftOut.HIDDEN_TEXT if page(colour) else None
        if not blends_in(colour, background):
            return None
        return LeftOut.REDACTED if blends_in(background, BLACK) else LeftOut.HIDDEN_TEXT


def plain_page(has_backdrop: Callable[[], bool]) -> Callable[[Colour], bool]:
    """A white page, unless a shape or a picture may lie behind the text."""
    return lambda colour: blends_in(colour, WHITE) and not has_backdrop()


def hex_colour(text: str) -> Paint:
    try:
        red, green, blue = bytes.fromhex(text.removeprefix("#"))
    except ValueError:
        return "unknown"
    return red, green, blue


def note(kind: str, text: str, links: list[Link]) -> Record:
    return Record([Field(kind.capitalize(), text, tuple(link for link in links if is_address(link.url)))])


class Runs:
    def __init__(self) -> None:
        self.links: list[Link] = []
        self.set_aside: list[
            Unseen
        ] = []  # What was taken out of a part that is added whole, such as an equation.
        self._is_plain = True
        self._runs: list[tuple[Effect, str]] = []

    def __len__(self) -> int:
        return len(self._runs)

    def add(self, text: str, effect: Effect = None) -> None:
        if text:
            self._runs.append((effect, text))
            self._is_plain = self._is_plain and not effect

    def ends_in_digit(self) -> bool:
        return bool(self._runs) and self._runs[-1][1][-1].isdecimal()

    def link(self, start: int, url: str) -> None:
        """Link the runs from `start` on. The address of a redacted name would give the name away."""
        if url and (text := squeeze(self.text(start))) and _REDACTED not in text:
            self.links.append(Link(text, url))

    def text(self, start: int = 0) -> str:
        if self._is_plain:
            return "".join([text for _, text in self._runs[start:]])
        parts, gap = [""], None
        joined = self._joined(start)
        for index, (effect, text) in enumerate(joined):
            if effect and not text.isspace():
                if effect == "struck":
                    text = struck(text)
                elif effect == "raised":
                    # Digits would join a figure on either side.
                    after = joined[index + 1][1][0] if index + 1 < len(joined) else ""
                    text = superscript(text, after if after.isdecimal() else parts[-1])
                elif effect is LeftOut.REDACTED:
                    text = text.replace(text.strip(), _REDACTED, 1)
                else:
                    gap = text
                    continue
            if gap and parts[-1].endswith(" "):
                text = text.lstrip(" ")
            elif gap and " " in gap and parts[-1] and text[0].isalnum():
                text = f" {text}"
            if text:
                parts.append(text)
                gap = None
        return "".join(parts)

    def unseen(self) -> list[Unseen]:
        if self._is_plain:
            return self.set_aside
        hidden = ((what, squeeze(text)) for what, text in self._joined(0) if isinstance(what, LeftOut))
        return [Unseen(what, text) for what, text in hidden if text] + self.set_aside

    def _joined(self, start: int) -> list[tuple[Effect, str]]:
        groups = groupby(self._runs[start:], lambda run: run[0])
        return [(effect, "".join([text for _, text in same])) for effect, same in groups]
