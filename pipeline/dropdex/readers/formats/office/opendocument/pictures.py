"""Translates the pictures of OpenDocument files."""

import re
from base64 import b64decode
from functools import partial

from dropdex.readers.formats.office.markup import Element, attribute, attributes
from dropdex.readers.formats.office.opendocument import text_of
from dropdex.readers.formats.office.opendocument.styles import Styles, fill, points
from dropdex.readers.formats.office.package import Package
from dropdex.readers.items import Picture

_LENGTH = re.compile(r"-?[\d.]+[a-z]*")
_RECTANGLES = re.compile("rect|ellipse|^$")  # The types of shapes that people draw over a screenshot.


def picture(package: Package, frame: Element, styles: Styles, family: str = "graphic") -> Picture | None:
    """A frame's last picture is the one that every program can show. That of a table or a chart is a copy."""
    images = frame.findall("{*}image")
    if not images or frame.find("{*}object") is not None or frame.find("{*}table") is not None:
        return None
    stated, part = attributes(frame), (attribute(images[-1], "href") or "").removeprefix("./")
    inline = images[-1].findtext("{*}binary-data")
    if not (inline or package.has(part)):
        return None
    style = styles.get(family, stated.get("style-name", ""))
    top, right, bottom, left = [
        *(points(each) or 0 for each in _LENGTH.findall(style.get("clip", ""))),
        0,
        0,
        0,
        0,
    ][:4]
    width, height = points(stated.get("width")), points(stated.get("height"))
    return Picture(
        inline or part,
        (width, height) if width and height else None,
        partial(b64decode, inline) if inline else partial(package.picture, part),
        crop=(left, top, right, bottom),
        crop_in_points=True,
        decorates=style.get("wrap") == "run-through" and style.get("run-through") == "background",
    )


def has_cover(parent: Element, styles: Styles) -> bool:
    """Whether it holds a filled box without text."""
    return any(
        isinstance(fill(style := styles.get("graphic", attribute(shape, "style-name") or "")), tuple)
        and style.get("run-through") != "background"
        and _RECTANGLES.search(attribute(shape.find("{*}enhanced-geometry"), "type") or "")
        and not text_of(shape)
        for shape in parent.iter("{*}rect", "{*}ellipse", "{*}custom-shape")
    )
