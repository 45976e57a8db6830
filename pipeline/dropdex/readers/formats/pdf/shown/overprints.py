"""Works around PDFium's dropping of text that repeats other text in the same place, as imitated bold does."""

import ctypes
from collections import defaultdict
from collections.abc import Container, Mapping

from dropdex.readers.formats.pdf import calls
from dropdex.readers.formats.pdf.geometry import core, overlap
from dropdex.readers.formats.pdf.objects import matrix
from dropdex.readers.formats.pdf.shown.suspects import Screen

_REACH = 7  # PDFium compares with this many of the objects or characters before.
_APART = 0.08  # In ems. PDFium takes equal characters within 0.07 for one.
_SAME_WIDTH = 2  # In points.


def set_apart(suspects: Mapping[int, bool], screen: Screen) -> bool:
    """Raise covered text a little if other text is laid over its cover, and return whether there is any.

    Otherwise "9,450" on a patch over "8,400" loses the characters that the two have in common.
    """
    objects, moved = screen.objects, False
    for at, address in enumerate(objects.texts if suspects else ()):
        if not suspects.get(address):
            continue
        box = core(objects.box_at(address))
        covered_at = min((cover.order for cover in screen.over(box) if cover.order > at), default=None)
        if covered_at is not None and any(
            objects.order[other] >= covered_at and overlap(core(objects.box_at(other)), box)
            for other in objects.texts[at + 1 : at + 1 + _REACH]
        ):
            item = calls.handle(address)
            calls.object_font_size(item, ctypes.byref(size := ctypes.c_float()))
            own, rise = matrix(item, None), _APART * size.value
            calls.transform(item, *map(ctypes.c_double, (1, 0, 0, 1, own.c * rise, own.d * rise)))
            moved = True
    return moved


def copies(screen: Screen, read: Container[int]) -> dict[int, list[int]]:
    """For a text object, the later ones that PDFium did not read because they repeat it."""
    found, objects = defaultdict(list), screen.objects
    for at, address in enumerate(objects.texts):
        if address in read:
            continue
        box = objects.box_at(address)
        for other in reversed(objects.texts[max(0, at - _REACH) : at]) if box[1] < box[3] else ():
            first = objects.box_at(other)
            if (
                other in read
                and overlap(core(first), box)
                and abs(first[2] - first[0] - box[2] + box[0]) < _SAME_WIDTH
            ):
                found[other].append(address)
                break
    return found
