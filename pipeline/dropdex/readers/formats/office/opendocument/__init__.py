"""What the OpenDocument formats share. anydoc gives no slide or row numbers, so only ODT is read with it."""

from collections.abc import Iterator

from dropdex.readers import metadata
from dropdex.readers.document import ParsedFile, Source, locked
from dropdex.readers.formats.office.markup import Element, attribute, tag, whole
from dropdex.readers.formats.office.opendocument.styles import Styles
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.runs import Look, Run
from dropdex.readers.visibility import Fill
from dropdex.text.cleaning import squeeze

CONTENT = "content.xml"
NOT_TEXT = ("annotation", "page-number", "title", "desc", "binary-data")
_SPACES = {"s": " ", "tab": "\t", "line-break": "\n"}
_MAX_SPACES = 100
_NO_STYLES = Styles([])


def open_package(source: Source, document: ParsedFile) -> Package:
    package = Package(source)
    if package.optional("META-INF/manifest.xml").find(".//{*}encryption-data") is not None:
        raise locked()
    root = package.optional("meta.xml")
    stated = (root.findtext(f"*/{{*}}{key}") for key in ("title", "date", "creation-date"))
    document.properties = metadata.saved(*stated)
    return package


def paragraphs(parent: Element) -> Iterator[Element]:
    for child in parent:
        if (name := tag(child)) in ("p", "h"):
            yield child
        elif name not in NOT_TEXT:
            yield from paragraphs(child)


def runs_in(element: Element, look: Look, styles: Styles = _NO_STYLES) -> Iterator[Run]:
    if element.text:
        yield Run(element.text.replace("\n", " "), look)
    for child in element:
        if (name := tag(child)) in _SPACES:
            yield Run(_SPACES[name] * min(max(whole(attribute(child, "c")), 1), _MAX_SPACES), look)
        elif name == "span":
            yield from runs_in(child, styles.look(look, "text", attribute(child, "style-name") or ""), styles)
        elif name == "a":  # A link has the program's colour for links.
            url, inner = attribute(child, "href") or "", runs_in(child, look, styles)
            yield from (Run(text, own._replace(ink=Fill.UNKNOWN, url=url)) for text, own in inner)
        elif name not in NOT_TEXT:
            yield from runs_in(child, look, styles)
        if child.tail:
            yield Run(child.tail.replace("\n", " "), look)


def text_of(parent: Element) -> str:
    return squeeze(
        " ".join("".join(text for text, _ in runs_in(each, Look())) for each in paragraphs(parent))
    )
