"""What the formats of word processors share about how text looks."""

from collections.abc import Callable, Set
from functools import cache, lru_cache

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.visibility import WHITE, Paint, blends_in, hex_colour

MIN_RISE = 2  # In points. Smaller shifts of the baseline only align text with a picture or a formula.
_CACHED_LOOKS = 4_096
_MAX_INKS = 32  # The quick test compares each colour of text with each fill.
# Word's sixteen colours, in the order that DOC numbers them.
_NAMES = "black blue cyan green magenta red yellow white"
_NAMES += " darkBlue darkCyan darkGreen darkMagenta darkRed darkYellow darkGray lightGray"
_CODES = "000000 0000FF 00FFFF 00FF00 FF00FF FF0000 FFFF00 FFFFFF"
_CODES += " 000080 008080 008000 800080 800000 808000 808080 C0C0C0"
COLOURS = dict(zip(_NAMES.split(), map(hex_colour, _CODES.split()), strict=True))


def judge(
    has_backdrop: Callable[[], object], page: Callable[[], Paint] = lambda: WHITE
) -> Callable[[Look], LeftOut | None]:
    """`has_backdrop` says whether a shape or a picture may lie behind the text. It is slow, so it is asked last."""
    has_backdrop, page = cache(has_backdrop), cache(page)

    @lru_cache(_CACHED_LOOKS)
    def unseen(look: Look) -> LeftOut | None:
        if what := look.unseen():
            return what
        return (
            look.unseen([page()], page())
            if look.ink and look.unseen([page()]) and not has_backdrop()
            else None
        )

    return unseen


def may_blend(inks: Set[Paint | None], fills: Set[Paint | None]) -> bool:
    """Whether a file's fills need to be read, given all the colours that it names."""
    pairs = ((ink, fill) for ink in inks for fill in (WHITE, *fills))
    return len(inks) > _MAX_INKS or any(ink and fill and blends_in(ink, fill) for ink, fill in pairs)
