"""Finds the size and the place of a Word file's pictures."""

import re
from collections import Counter
from functools import cached_property

from dropdex.readers.formats.office.markup import TRUE, Element, attribute, find, tag
from dropdex.readers.formats.office.opendocument.styles import points
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.pictures import NEAR, extent, is_cover, picture
from dropdex.readers.formats.office.word.docx.fills import shape_style
from dropdex.readers.items import Picture

_SIDE = re.compile(r"(?:^|;)(width|height):([^;]*)")


class PartPictures:
    def __init__(self, package: Package, part: str, parts: dict[str, str]) -> None:
        self._package, self._part, self._parts = package, part, parts

    def of(self, reference: Element) -> Picture | None:
        if not (found := picture(self._package, self._parts, reference)):
            return None
        if tag(reference) == "blip":
            frame = next(reference.iterancestors("{*}inline", "{*}anchor"), reference)
            size, behind = (
                extent(find(frame, "extent")),
                frame.get("behindDoc") in TRUE and find(frame, "wrapNone") is not None,
            )
            if (
                own := next(reference.iterancestors("{*}pic"), None)
            ) is not None and own.getparent() is not frame.find("*/{*}graphicData"):
                size = extent(find(own, "spPr", "xfrm", "ext")) or size  # One of a group.
        else:
            style = shape_style(next(reference.iterancestors()))
            width, height = (points(dict(_SIDE.findall(style)).get(side)) for side in ("width", "height"))
            size, behind = (width, height) if width and height else None, "z-index:-" in style
        uses, covered = self._survey
        key = _key(reference)
        data = None if key in covered else found.data
        return found._replace(size=size, data=data, decorates=behind, later=uses[key] > 1)

    @cached_property
    def _survey(self) -> tuple[Counter[str], set[str]]:
        """How often each picture is shown, and those near a cover. Only a layout could tell what that covers."""
        places: list[tuple[int, str]] = []
        covers: set[int] = set()
        for at, element in enumerate(self._package.named(self._part, "p")):
            for each in element.iter(
                "{*}blip", "{*}imagedata", "{*}wsp", "{*}rect", "{*}roundrect", "{*}oval"
            ):
                if next(each.iterancestors("{*}Fallback", "{*}del"), None) is not None:
                    continue
                if tag(each) in ("blip", "imagedata"):
                    places.append((at, _key(each)))
                elif is_cover(each) and _floats_in_front(each):
                    covers.update(range(at - NEAR, at + NEAR + 1))
        return Counter(key for _, key in places), {key for at, key in places if at in covers}


def _key(reference: Element) -> str:
    return attribute(reference, "embed") or attribute(reference, "id") or ""


def _floats_in_front(shape: Element) -> bool:
    if tag(shape) != "wsp":
        return "position:absolute" in (style := shape_style(shape)) and "z-index:-" not in style
    return all(anchor.get("behindDoc") not in TRUE for anchor in shape.iterancestors("{*}anchor"))
