"""The zip of XML parts that DOCX, PPTX and XLSX share. Nothing is unpacked before its size is checked."""

import io
import posixpath
import zipfile
from collections.abc import Iterator
from typing import TYPE_CHECKING
from urllib.parse import unquote

from dropdex.errors import Unreadable
from dropdex.readers.document import Source, check_nesting, check_unpacked, corrupt, too_large
from dropdex.readers.formats import FORMATS, SAVE_AS

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

_FOLDERS = {"word/": "docx", "ppt/": "pptx", "xl/": "xlsx"}
_OPEN_DOCUMENT = {b"text": "word-processor", b"spreadsheet": "spreadsheet", b"presentation": "presentation"}
_MOST_PARTS = 200_000
_ELEMENTS_PER_MB = 2_500  # Of the limit. An element held in memory takes some 150 bytes.
# No entity is expanded and nothing is fetched; comments would otherwise turn up as elements.
_SAFE = {"resolve_entities": False, "no_network": True, "remove_comments": True, "remove_pis": True}


def zip_format(source: Source) -> str:
    if source.implied in SAVE_AS and b"[Content_Types].xml" not in source.data:
        return source.implied
    try:
        if source.data.count(b"PK\x01\x02") > _MOST_PARTS:  # Listing them would take seconds and gigabytes.
            return "archive"
        archive = zipfile.ZipFile(io.BytesIO(source.data))
    except (zipfile.BadZipFile, ValueError, NotImplementedError):
        if source.implied in FORMATS:
            raise corrupt("is cut short or damaged") from None
        return "archive"
    names = archive.namelist()
    if "xl/workbook.bin" in names:
        return "spreadsheet"
    for folder, format in _FOLDERS.items():
        if any(name.startswith(folder) and name.endswith(".xml") for name in names):
            return format
    for kind, family in _OPEN_DOCUMENT.items():
        if b"vnd.oasis.opendocument." + kind in source.data[:200]:
            return family
    if source.implied in _FOLDERS.values() and "[Content_Types].xml" in names:
        raise corrupt("is an Office file that lacks its content")
    return "archive"


class Package:
    def __init__(self, source: Source) -> None:
        self._reading = source.reading
        self.zip = zipfile.ZipFile(io.BytesIO(source.data))
        self._names = {name.lower(): name for name in self.zip.namelist()}
        # zipfile stops at the size that a part declares, so these figures cannot lie.
        total = sum(part.file_size for part in self.zip.infolist())
        for part in self.zip.infolist():
            parsed = part.filename.lower().endswith((".xml", ".rels"))
            check_unpacked(total, part.file_size if parsed else 0, part.compress_size, source.reading)

    def main(self, usual: str) -> str:
        return next(iter(self.related("", "officeDocument").values()), usual)

    def related(self, part: str, kind: str = "") -> dict[str, str]:
        """The parts that this one refers to, by their id."""
        folder, name = posixpath.split(part)
        index = posixpath.join(folder, "_rels", f"{name}.rels")
        if index.lower() not in self._names:
            return {}
        return {
            link.get("Id", ""): posixpath.normpath(
                posixpath.join("/", folder, unquote(link.get("Target", "")))
            )[1:]
            for link in self.root(index)
            if link.get("TargetMode") != "External"
            and (not kind or link.get("Type", "").endswith(f"/{kind}"))
        }

    def root(self, part: str) -> "Element":
        return next(self.elements(part, 1))

    def elements(self, part: str, level: int) -> Iterator["Element"]:
        """Each element at one level of a part, whole. It is discarded once the next is asked for."""
        from lxml import etree

        depth, held, most = 0, 0, self._reading.limits.unpacked_mb * _ELEMENTS_PER_MB
        with self.zip.open(self._names.get(part.lower(), part)) as stream:
            try:
                for event, element in etree.iterparse(stream, ("start", "end"), **_SAFE):
                    if event == "start":
                        check_nesting(depth := depth + 1, self._reading)
                        if (held := held + 1) > most:
                            raise too_large("holds a table or a slide too large to unpack", "unpacked_mb")
                        continue
                    if depth == level:
                        held = 0
                        yield element
                        element.clear()
                        while element.getprevious() is not None:
                            del element.getparent()[0]
                    depth -= 1
            except etree.XMLSyntaxError as error:
                if "Excessive depth" in str(error):
                    raise RecursionError from None
                if "XML_PARSE_HUGE" in str(error):
                    message = "holds a single run of text of more than 10 MB."
                    raise Unreadable("too_large", message, "Save it as text.") from None
                raise


def tag(element: "Element") -> str:
    """Without its namespace, which differs between strict and transitional files."""
    return element.tag.rpartition("}")[2] if isinstance(element.tag, str) else ""


def attribute(element: "Element | None", name: str = "val") -> str | None:
    items = element.items() if element is not None else ()
    return next((str(value) for key, value in items if str(key).rpartition("}")[2] == name), None)
