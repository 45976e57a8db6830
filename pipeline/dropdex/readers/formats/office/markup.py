"""Reads XML by names without their namespace, which differs between programs and in strict files."""

import math
from collections.abc import Mapping
from functools import lru_cache
from typing import Any

from lxml import etree

Element = etree._Element
Children = Mapping[str, Element]
TRUE, FALSE = ("1", "true", "on"), ("0", "false", "off")


@lru_cache(4_096)
def local(name: object) -> str:
    return name.rpartition("}")[2] if isinstance(name, str) else ""


def tag(element: Element) -> str:
    return local(element.tag)


def attribute(element: Element | None, name: str = "val") -> str | None:
    for key, value in element.items() if element is not None else ():
        if local(key) == name:
            return str(value)
    return None


def find(element: Element, *names: str) -> Element | None:
    """The child of a child with these tags. It is several times as fast as lxml's search by a path."""
    for name in names:
        if (child := next(element.iterchildren(f"{{*}}{name}"), None)) is None:
            return None
        element = child
    return element


def attributes(element: Element | None) -> dict[str, str]:
    items: Any = () if element is None else element.items()
    return {local(key): text for key, text in items}


def children(element: Element | None) -> Children:
    """By their tags. Asking for several is much faster than `find`."""
    parent: Any = () if element is None else element
    return {local(child.tag): child for child in parent[:]}  # A slice is faster than lxml's iterator.


def number(text: str | None, default: float = 0) -> float:
    """A size, a count or a tint. One that is not valid must not make the text unreadable."""
    try:
        return value if text and math.isfinite(value := float(text)) else default
    except ValueError:
        return default


def whole(text: str | None, default: int = 0) -> int:
    try:
        return int(text) if text else default
    except ValueError:
        return int(number(text, default))


def is_on(switch: Element | None) -> bool:
    return switch is not None and attribute(switch) not in FALSE
