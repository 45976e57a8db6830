"""Finds the characters that do not show, by rendering the page with them and without them."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import groupby
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from dropdex.readers.formats.pdf.geometry import Box, area, centre, core, enclosing
from dropdex.readers.formats.pdf.glyphs import Glyphs
from dropdex.readers.formats.pdf.shown import picture, transcripts
from dropdex.readers.formats.pdf.shown.marks import Hidden
from dropdex.readers.formats.pdf.shown.picture import Camera, Pixels
from dropdex.readers.formats.pdf.shown.suspects import Screen
from dropdex.readers.visibility import WHITE, blends_in

_MAX_ROUNDS = 4  # Text that lies on other text is rendered in a later round. Deeper text shares the last.
_MIN_CHANGE = 6  # In one channel, of 255. A thin stroke has only about half of its colour's contrast.
_MIN_PALE_CHANGE = 12  # The same for text that is almost white, which shows only on another colour.
_MIN_SHOWN = 1 / 3  # Of a character's rows, and of its columns. Less is a tail that sticks out from a box.
_BACKGROUND = 0.9  # Of the page's area. A dark area that is larger is no redaction.
_LAST_LATIN = "\u024f"

_Trace = Literal["clear", "faint", "none"]
_Characters = Mapping[int, list[int]]  # The indexes of each text object's characters, by its address.


def unseen_characters(screen: Screen, glyphs: Glyphs, doubtful: _Characters, copies: _Characters) -> Hidden:
    inks = {index: glyphs.ink(index) for own in doubtful.values() for index in own}
    camera = Camera(screen.page, enclosing(list(inks.values())))
    unpainted = {
        address: own
        for address, own in doubtful.items()
        if all(map(screen.is_unpainted, (address, *copies.get(address, ()))))
    }
    painted = {address: own for address, own in doubtful.items() if address not in unpainted}
    hidden: Hidden = {}
    if painted:
        traces, page = _traces(screen, camera, painted, copies, inks)
        for address, own in painted.items():
            if all(traces[index] != "clear" for index in own) and transcripts.is_under_scan(screen, address):
                unpainted[address] = own
                continue
            places = {index: page[camera.window(inks[index])] for index in _without_trace(own, traces)}
            lost = {
                index: _black_box(screen, address, inks[index], pixels)
                for index, pixels in places.items()
                if _can_be_drawn(glyphs, index) or _is_blank(screen, address, inks[index], pixels)
            }
            # A line of underscores may lie on a rule of its own colour.
            is_gone = (
                traces[index] == "none"
                and (glyphs.text[index].isalnum() or picture.is_flat(page[camera.window(inks[index], 1)]))
                for index in lost
            )
            is_crossed = len(lost) == len(own) and _has_own_colour(screen, address, places.values())
            if (
                any(lost.values())
                or any(is_gone)
                or (is_crossed and any(glyphs.text[i].isalnum() for i in own))
            ):
                hidden |= lost
    if unpainted:
        hidden |= transcripts.unseen_characters(screen, glyphs, camera, unpainted)
    return hidden


def _without_trace(own: list[int], traces: Mapping[int, _Trace]) -> Iterator[int]:
    """The characters that leave no trace, with the faint ones beside them. An object may be all faint."""
    for is_clear, group in groupby(own, lambda index: traces[index] == "clear"):
        run = list(group)
        if not is_clear and (len(run) == len(own) or len(run) > 1 or traces[run[0]] == "none"):
            yield from run


def _can_be_drawn(glyphs: Glyphs, index: int) -> bool:
    """A font that is not embedded may be on the reader's computer, and not on this one."""
    return glyphs.text[index] <= _LAST_LATIN or glyphs.is_embedded(index)


def _is_blank(screen: Screen, address: int, ink: Box, pixels: Pixels) -> bool:
    """Whether the character's place has one colour, which is its own or that of a rectangle over it."""
    if not pixels.size or not picture.is_flat(pixels):
        return False
    colours = [cover.colour for cover in screen.later(address, ink)]
    colours.append(screen.colour(address))
    return any(colour and blends_in(colour, tuple(pixels[0, 0].tolist())) for colour in colours)


def _has_own_colour(screen: Screen, address: int, places: Iterable[Pixels]) -> bool:
    """Whether the text lies mostly on its own colour. White text leaves a trace where a thin line crosses it."""
    pixels = np.concatenate([place.reshape(-1, 3) for place in places])
    colour = screen.colour(address)
    return bool(pixels.size) and blends_in(colour, tuple(np.median(pixels, axis=0).tolist()))


def _black_box(screen: Screen, address: int, ink: Box, pixels: Pixels) -> Box | None:
    """The dark box that is over the character, or under it if that is dark too."""
    covers = screen.later(address, ink)
    solid = next((cover.colour for cover in covers if cover.is_solid), None)
    if not (solid and picture.is_dark(max(solid))) and not picture.is_black_box(pixels):
        return None
    if not covers and picture.is_dark(max(screen.colour(address))):
        covers = screen.over(centre(ink) * 2)
    boxes = (cover.box for cover in covers if cover.colour is None or picture.is_dark(max(cover.colour)))
    return next((box for box in boxes if area(box) < _BACKGROUND * area(screen.box)), None)


def _traces(
    screen: Screen, camera: Camera, painted: _Characters, copies: _Characters, inks: Mapping[int, Box]
) -> tuple[dict[int, _Trace], Pixels]:
    """How much each character changes the page, and the page with all of them."""
    off = {each for address in painted for each in (address, *copies.get(address, ()))}
    before = camera.shot(off)
    traces: dict[int, _Trace] = {}
    for addresses in _rounds(screen, camera, painted, before):
        off -= {each for address in addresses for each in (address, *copies.get(address, ()))}
        after = camera.shot(off)
        change = picture.difference(before, after)
        changed = {False: change >= _MIN_CHANGE, True: change >= _MIN_PALE_CHANGE}
        for address in addresses:
            own = changed[blends_in(screen.colour(address), WHITE)]
            for index in painted[address]:
                pixels = own[camera.window(inks[index])]
                if _is_clear(pixels):
                    traces[index] = "clear"
                else:
                    # PDFium moves a glyph to a whole pixel.
                    traces[index] = "faint" if own[camera.window(inks[index], 1)].any() else "none"
        before = after
    return traces, before


def _is_clear(changed: NDArray[np.bool_]) -> bool:
    rows, columns = changed.shape
    # The quick test, which most letters pass. So many pixels do not fit in fewer rows or columns.
    if np.count_nonzero(changed) > _MIN_SHOWN * changed.size:
        return True
    return bool(
        np.count_nonzero(changed.any(axis=1)) > _MIN_SHOWN * rows
        and np.count_nonzero(changed.any(axis=0)) > _MIN_SHOWN * columns
    )


def _rounds(screen: Screen, camera: Camera, painted: _Characters, page: Pixels) -> list[list[int]]:
    """The objects in groups that do not overlap, from the bottom up."""
    rounds: list[list[int]] = [[] for _ in range(_MAX_ROUNDS)]
    depths = np.zeros(page.shape[:2], np.uint8)
    for address in painted:
        window = camera.window(core(screen.objects.box_at(address)))
        depth = min(int(depths[window].max(initial=0)), _MAX_ROUNDS - 1)
        depths[window] = depth + 1
        rounds[depth].append(address)
    return [addresses for addresses in rounds if addresses]
