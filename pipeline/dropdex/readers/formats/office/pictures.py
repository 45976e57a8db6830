"""Translates the pictures of Word, PowerPoint and Excel files, which all store them in the same way."""

from collections.abc import Mapping
from functools import partial

from dropdex.readers.formats.office.markup import TRUE, Element, attribute, children, find, number, tag, whole
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.theme import share
from dropdex.readers.items import Picture

NEAR = 2  # In paragraphs. A shape is anchored this near to the picture that it is drawn on.
_EMU = 12_700  # In a point.
_COVER_FORMS = ("rect", "roundRect", "ellipse", "flowChartProcess")
_UNITS = {"f": 65_536, "%": 100}  # Of an older shape's shares.


def picture(package: Package, parts: Mapping[str, str], reference: Element) -> Picture | None:
    """`reference` is a `blip`, or the `imagedata` of an older shape. A picture in another file gives None."""
    if not (part := parts.get(attribute(reference, "embed") or attribute(reference, "id") or "")):
        return None
    if tag(reference) == "imagedata":
        stated = (reference.get(f"crop{side}", "0") for side in ("left", "top", "right", "bottom"))
        crop = [number(each.rstrip("f%")) / _UNITS.get(each[-1:], 1) for each in stated]
    else:
        edges = children(reference.getparent()).get("srcRect", reference)
        crop = [share(edges.get(side), 0) for side in "ltrb"]
    return Picture(part, None, partial(package.picture, part), crop=tuple(crop))


def extent(element: Element | None) -> tuple[float, float] | None:
    """In points."""
    size = (0, 0) if element is None else (whole(element.get("cx")) / _EMU, whole(element.get("cy")) / _EMU)
    return size if all(size) else None


def is_hidden(shape: Element) -> bool:
    return any(name.get("hidden") in TRUE for name in shape.iterfind("*/{*}cNvPr"))


def is_cover(shape: Element) -> bool:
    """Whether it is a filled box without text, such as people draw over a part of a screenshot."""
    if any((text.text or "").strip() for text in shape.iter("{*}t")):
        return False
    if tag(shape) in ("rect", "roundrect", "oval"):
        return not shape.get("filled", "t").startswith("f")
    properties = children(find(shape, "spPr"))
    if attribute(properties.get("prstGeom"), "prst") not in _COVER_FORMS or {"noFill", "blipFill"} & set(
        properties
    ):
        return False
    is_filled = "solidFill" in properties or whole(attribute(find(shape, "style", "fillRef"), "idx")) > 0
    return is_filled and shape.find("{*}spPr/{*}solidFill//{*}alpha") is None
