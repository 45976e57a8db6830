"""What the OpenDocument formats share. anydoc gives no slide or row numbers, so only ODT is read with it."""

from collections.abc import Iterator
from contextlib import suppress
from typing import TYPE_CHECKING

from dropdex.model.blocks import Link, Properties
from dropdex.readers import metadata
from dropdex.readers.document import Source, locked
from dropdex.readers.formats.office.package import Package, attribute, tag
from dropdex.text.cleaning import squeeze

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

CONTENT = "content.xml"
NOT_TEXT = ("annotation", "page-number", "title", "desc", "binary-data")


def open_package(source: Source) -> Package:
    package = Package(source)
    with suppress(KeyError, SyntaxError):
        if package.root("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
            raise locked()
    return package


def properties(package: Package) -> Properties:
    with suppress(KeyError, SyntaxError):  # Missing or damaged properties must not make the text unreadable.
        root = package.root("meta.xml")
        return metadata.saved(*(root.findtext(f"*/{{*}}{key}") for key in ("title", "date", "creation-date")))
    return Properties()


def text_of(parent: "Element") -> str:
    return " ".join(_paragraphs(parent))


def _paragraphs(parent: "Element") -> Iterator[str]:
    for child in parent:
        if (name := tag(child)) in ("p", "h"):
            if text := squeeze(_text(child)):
                yield text
        elif name not in NOT_TEXT:
            yield from _paragraphs(child)


def links_in(parent: "Element") -> list[Link]:
    """The links in a paragraph or a cell, without those in its comments."""
    links = []
    for child in parent:
        if (name := tag(child)) == "a" and (text := squeeze(_text(child))):
            links.append(Link(text, attribute(child, "href") or ""))
        elif name not in NOT_TEXT:
            links += links_in(child)
    return links


def _text(element: "Element") -> str:
    if (name := tag(element)) in ("s", "tab", "line-break"):
        return " "
    if name in NOT_TEXT:
        return ""
    return (element.text or "") + "".join(_text(child) + (child.tail or "") for child in element)
