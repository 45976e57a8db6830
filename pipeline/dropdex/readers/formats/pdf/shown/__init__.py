"""Takes the text that a page does not show out of its text layer.

The page's objects tell cheaply which text may be hidden. Only that text is rendered, to see whether it shows.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from contextlib import closing, contextmanager
from typing import NamedTuple

import pypdfium2

from dropdex.readers.formats.pdf.annotations import Annotations
from dropdex.readers.formats.pdf.features import Features
from dropdex.readers.formats.pdf.geometry import centre, holds, overlap
from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.formats.pdf.objects import PageObjects
from dropdex.readers.formats.pdf.shown import overprints, small_print
from dropdex.readers.formats.pdf.shown.marks import Hidden, taken_out
from dropdex.readers.formats.pdf.shown.suspects import Screen
from dropdex.readers.items import Unseen
from dropdex.readers.visibility import BLACK, blends_in

_CHARACTER = re.compile(r"\S")


class Shown(NamedTuple):
    glyphs: Glyphs
    text: str  # With the same indexes as `glyphs`.
    unseen: list[Unseen]


@contextmanager
def shown_text(
    page: pypdfium2.PdfPage, objects: PageObjects, annotations: Annotations, features: Features, number: int
) -> Iterator[Shown]:
    screen = Screen(page, objects, annotations, features)
    with closing(page.get_textpage()) as text_page:
        glyphs = Glyphs(text_page)
        suspects = screen.suspects(glyphs)
        if not overprints.set_apart(suspects, screen):
            yield _shown(glyphs, suspects, screen, number)
            return
    with closing(page.get_textpage()) as text_page:
        yield _shown(Glyphs(text_page), suspects, screen, number)


def _shown(glyphs: Glyphs, suspects: dict[int, bool], screen: Screen, number: int) -> Shown:
    if not suspects:
        return Shown(glyphs, glyphs.text, [])
    indexes = [found.start() for found in _CHARACTER.finditer(glyphs.text)]
    owned = defaultdict(list)
    for index, owner in zip(indexes, glyphs.owners(indexes), strict=True):
        owned[owner].append(index)
    characters = {address: owned[address] for address in suspects if address in owned}
    hidden: Hidden = dict.fromkeys(small_print.too_small(glyphs, characters, screen, number))
    for index in (index for own in characters.values() for index in own):
        ink = glyphs.ink(index)
        if not overlap(ink, screen.box):
            hidden[index] = None
        for patch in screen.annotations.patches:
            if holds(patch.box, centre(ink)):
                hidden[index] = patch.box if patch.redacts else None
    doubtful = {
        address: rest
        for address, own in characters.items()
        if suspects[address] and (rest := [index for index in own if index not in hidden])
    }
    if doubtful and screen.can_render():
        from dropdex.readers.formats.pdf.shown.rendering import unseen_characters

        hidden |= unseen_characters(screen, glyphs, doubtful, overprints.copies(screen, owned))
    elif doubtful:
        hidden |= _under_solid_covers(glyphs, doubtful, screen)
    return Shown(glyphs, *taken_out(glyphs, hidden, screen))


def _under_solid_covers(glyphs: Glyphs, characters: dict[int, list[int]], screen: Screen) -> Hidden:
    """What is sure without rendering, for a page that cannot be rendered."""
    return {
        index: cover.box if blends_in(cover.colour, BLACK) else None
        for address, own in characters.items()
        for index in own
        for cover in screen.later(address, glyphs.ink(index))
        if cover.is_solid and cover.colour
    }
