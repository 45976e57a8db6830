"""Reads Word files: the body with its notes, then the headers and footers."""

import re
from collections.abc import Callable, Iterator

from dropdex.errors import Problem
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.formats.office.markup import Children, Element, attribute, children, find, is_on, tag
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.word.docx.body import Body, Flat, Notes, note_items
from dropdex.readers.formats.office.word.docx.fills import Fills
from dropdex.readers.formats.office.word.docx.numbering import Numbering
from dropdex.readers.formats.office.word.docx.styles import Styles
from dropdex.readers.items import Item, Line, Picture, Place, Unseen
from dropdex.text.cleaning import squeeze

_PAGE_NUMBER = re.compile(r"(?i)(?:[\W\d]|\b(?:p|pg|page|p[aá]gina|seite|of|de|di|sur|von|van|[ivx]+)\b)*+")
_IMPORTED = Problem(
    "unsupported", "embeds another document, which was not read.", "Open it in Word and save it."
)


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    package = Package(source)
    main = package.main("word/document.xml")
    document.properties = package.properties()
    settings = children(package.optional(package.first(main, "settings")))
    fills = Fills(package, main, settings)
    styles = Styles(map(package.root, package.related(main, "styles").values()), fills)
    numbering = Numbering(map(package.root, package.related(main, "numbering").values()))
    notes: Notes = {}

    def reader(part: str) -> Callable[[Element], Flat]:
        body = Body(package, part, styles, numbering, notes)
        return lambda element: body.flat(element, styles.default)

    for kind in ("comment", "footnote", "endnote"):
        for part in package.related(main, f"{kind}s").values():
            flat = reader(part)
            for note in package.elements(part, 2):
                if attribute(note, "type") in (None, "normal"):  # The others are the lines above the notes.
                    notes[kind, attribute(note, "id")] = flat(note)
    body, headers = Body(package, main, styles, numbering, notes), _Headers(settings)
    for element in package.elements(main, 3):
        if tag(element) == "altChunk":
            document.warn(_IMPORTED)
        headers.see(element)
        yield from body.items([element], styles.default)
    yield Place()
    for (kind, _), unused in notes.items():  # Their marks were deleted, so no page shows them.
        items = list(note_items(kind, unused))
        yield from [Unseen(LeftOut.HIDDEN_TEXT, items)] if items and kind != "comment" else items
    parts = package.related(main, "header") | package.related(main, "footer")
    ordered = sorted(parts, key=lambda key: (key not in headers.shown, parts[key]))
    yield from _header_items(
        (reader(parts[key])(package.root(parts[key])), key in headers.shown) for key in ordered
    )


class _Headers:
    """Finds the headers and footers that are switched on. A section inherits those that it does not name."""

    def __init__(self, settings: Children) -> None:
        self.shown: set[str | None] = set()
        self._has_even = is_on(settings.get("evenAndOddHeaders"))
        self._current: dict[tuple[str, str | None], str | None] = {}

    def see(self, element: Element) -> None:
        for section in element.iter("{*}sectPr"):
            if next(section.iterancestors("{*}sectPrChange"), None) is not None:
                continue
            for reference in section.iterchildren("{*}headerReference", "{*}footerReference"):
                self._current[tag(reference), attribute(reference, "type")] = attribute(reference, "id")
            used = {"first": is_on(find(section, "titlePg")), "even": self._has_even}
            self.shown.update(key for (_, pages), key in self._current.items() if used.get(pages or "", True))


def _header_items(headers: Iterator[tuple[Flat, bool]]) -> Iterator[Item]:
    """Each text once: it is often the only copy of the title, the number or the owner."""
    known = set()
    for header, is_shown in headers:
        text = squeeze(header.text)
        if text not in known and not _PAGE_NUMBER.fullmatch(text):
            yield Line(text, header.links) if is_shown else Unseen(LeftOut.UNUSED_HEADER, text)
        known.add(text)
        if is_shown:
            yield from (
                each._replace(decorates=True) if type(each) is Picture else each for each in header.after
            )
