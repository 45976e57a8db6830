"""Reads the zip of XML parts in an Office, OpenDocument or EPUB file. Checks sizes before unpacking."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import IO, Any
from urllib.parse import unquote

from lxml import etree

from dropdex.errors import Unreadable
from dropdex.model.content.blocks import Properties
from dropdex.readers import metadata
from dropdex.readers.document import Source, check_nesting, check_unpacked, too_large
from dropdex.readers.formats.office.markup import Element, tag

_ELEMENTS_PER_MB = 2_500  # Per MB of `unpacked_mb`. An element takes about 150 bytes of memory.
_MAX_UNCOUNTED_BYTES = 5_000_000  # Below the 10 MB that libxml2 allows for one run of text.
_MAX_DEPTH = 256  # libxml2 refuses more levels.
_MAX_PICTURE_BYTES = 50_000_000  # Pictures are not covered by the check for parts that unpack too far.
_BUFFER = 1 << 14  # In bytes.
# Never expand entities or use the network. Remove comments, which lxml would return as elements.
# Do not check xml:id values, which some programs repeat.
_SAFE: dict[str, Any] = {
    "resolve_entities": False,
    "no_network": True,
    "remove_comments": True,
    "remove_pis": True,
    "collect_ids": False,
}


class Package:
    def __init__(self, source: Source) -> None:
        self._reading = source.reading
        self.zip = zipfile.ZipFile(io.BytesIO(source.data))
        self._names = {name.lower(): name for name in self.zip.namelist()}
        # zipfile stops reading at a part's declared size, so the declared sizes are safe to use.
        total = sum(part.file_size for part in self.zip.infolist())
        for part in self.zip.infolist():
            parsed = part.filename.lower().endswith((".xml", ".rels", "html", ".htm"))
            check_unpacked(total, part.file_size if parsed else 0, part.compress_size, source.reading)

    def main(self, default: str) -> str:
        return self.first("", "officeDocument") or default

    def first(self, part: str, kind: str) -> str:
        return next(iter(self.related(part, kind).values()), "")

    def related(self, part: str, kind: str = "") -> dict[str, str]:
        """The parts that this one refers to, by their id."""
        folder = posixpath.dirname(part)
        return {
            link.get("Id", ""): posixpath.normpath(
                posixpath.join("/", folder, unquote(link.get("Target", "")))
            )[1:]
            for link in self._relationships(part)
            if link.get("TargetMode") != "External"
            and (not kind or link.get("Type", "").endswith(f"/{kind}"))
        }

    def present(self, part: str, kind: str) -> list[str]:
        """The parts of this kind that the part refers to, and that the file has."""
        return [each for each in self.related(part, kind).values() if self.has(each)]

    def has(self, part: str) -> bool:
        return part.lower() in self._names

    def addresses(self, part: str) -> dict[str, str]:
        """The addresses that the part's links lead to, by their id."""
        external = (link for link in self._relationships(part) if link.get("TargetMode") == "External")
        return {link.get("Id", ""): link.get("Target", "") for link in external}

    def _relationships(self, part: str) -> list[Element]:
        folder, name = posixpath.split(part)
        index = posixpath.join(folder, "_rels", f"{name}.rels")
        return list(self.root(index)) if index.lower() in self._names else []

    def properties(self) -> Properties:
        root = self.optional(self.first("", "core-properties"))
        return metadata.saved(*(root.findtext(f"{{*}}{key}") for key in ("title", "modified", "created")))

    def open(self, part: str) -> IO[bytes]:
        return self.zip.open(self._names.get(part.lower(), part))

    def picture(self, part: str) -> bytes:
        with self.open(part) as stream:
            return stream.read(_MAX_PICTURE_BYTES)

    def root(self, part: str) -> Element:
        limits = self._reading.limits
        size = self.zip.getinfo(self._names.get(part.lower(), part)).file_size
        if size > min(limits.unpacked_mb * _ELEMENTS_PER_MB * len("<a/>"), _MAX_UNCOUNTED_BYTES):
            return next(self.elements(part, 1))
        # It cannot hold too many elements, so they need not be counted, which is five times as fast.
        with self.open(part) as stream, _parser_limits():
            root = etree.fromstring(stream.read(), etree.XMLParser(**_SAFE))
        if limits.nesting < _MAX_DEPTH and root.xpath(f"boolean(.{'/*' * limits.nesting})"):
            check_nesting(limits.nesting + 1, self._reading)
        return root

    def optional(self, part: str) -> Element:
        """The root of a part that the text can be read without. It is empty if the part is missing or damaged."""
        with suppress(KeyError, SyntaxError):
            return self.root(part)
        return etree.Element("none")

    def elements(self, part: str, level: int = 0, name: str = "") -> Iterator[Element]:
        """Yield each complete element at this depth, or the outermost ones of this name.

        An element is cleared when the next one is requested.
        """
        depth, deepest, in_memory, limit = 0, 0, 0, self._reading.limits.unpacked_mb * _ELEMENTS_PER_MB
        with self.open(part) as stream, _parser_limits():
            for event, element in etree.iterparse(stream, ("start", "end"), **_SAFE):
                if event == "start":
                    if (depth := depth + 1) > deepest:
                        check_nesting(deepest := depth, self._reading)
                    if (in_memory := in_memory + 1) > limit:
                        raise too_large("holds a table or a slide too large to unpack", "unpacked_mb")
                    if name and not level and tag(element) == name:
                        level = depth
                    continue
                if depth == level:
                    in_memory, level = 0, 0 if name else level
                    yield element
                    _release(element)
                depth -= 1

    def named(self, part: str, *names: str) -> Iterator[Element]:
        """Like `elements`, for every element of these names. It is several times faster on many small ones."""
        parser: Any = etree.XMLPullParser(tag=[f"{{*}}{name}" for name in names], **_SAFE)
        in_memory, limit = 0, self._reading.limits.unpacked_mb * _ELEMENTS_PER_MB
        with self.open(part) as stream, _parser_limits():
            while data := stream.read(_BUFFER):
                if (in_memory := in_memory + data.count(b"<") - data.count(b"</")) > limit:
                    raise too_large("holds a row too large to unpack", "unpacked_mb")
                parser.feed(data)
                for _, element in parser.read_events():
                    in_memory = 0
                    yield element
                    _release(element)
            parser.close()


def _release(element: Any) -> None:
    element.clear()
    while element.getprevious() is not None:
        del element.getparent()[0]


@contextmanager
def _parser_limits() -> Iterator[None]:
    try:
        yield
    except etree.XMLSyntaxError as error:
        if "Excessive depth" in str(error):
            raise RecursionError from None
        if "XML_PARSE_HUGE" in str(error):
            message = "holds a single run of text of more than 10 MB."
            raise Unreadable("too_large", message, "Save it as text.") from None
        raise
