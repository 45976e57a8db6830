"""Reads the runs of a Word paragraph, with its links, and lists what is anchored in it."""

from dataclasses import dataclass
from typing import NamedTuple

from dropdex.model.content.left_out import LeftOut
from dropdex.readers import symbol_fonts
from dropdex.readers.formats.office.equations import equation
from dropdex.readers.formats.office.markup import TRUE, Element, attribute, is_on, tag
from dropdex.readers.formats.office.pictures import is_hidden
from dropdex.readers.formats.office.runs import Look, Runs
from dropdex.readers.formats.office.word import fields
from dropdex.readers.formats.office.word.docx.fills import shape_style
from dropdex.readers.formats.office.word.docx.styles import Styles
from dropdex.readers.visibility import Fill, Paint

# Deleted text, fallback copies of drawings, phonetic guides, and properties (which list tab stops).
SKIPPED = frozenset(("del", "moveFrom", "Fallback", "rt", "pPr", "rPr", "sdtPr", "tcPr", "sectPr"))
_CHARACTERS = {"tab": " ", "ptab": " ", "br": "\n", "cr": "\n", "noBreakHyphen": "-"}
_ANCHORED = ("txbxContent", "chart", "relIds", "footnoteReference", "endnoteReference", "commentReference")
PICTURES = ("blip", "imagedata")
_MAX_FIELD_DEPTH = 20  # Word allows no more.
_SHAPES = ("wsp", "shape", "rect", "roundrect", "oval")


class Anchored(NamedTuple):
    """A text box, a chart, a diagram, a picture, or the reference to a note."""

    element: Element
    unseen: LeftOut | None
    fill: Paint = Fill.UNKNOWN


@dataclass
class _Field:
    instruction: str = ""
    start: int = 0  # The first run of its result.


class Inline:
    def __init__(self, styles: Styles, addresses: dict[str, str]) -> None:
        self.runs = Runs()
        self.anchored: list[Anchored] = []
        self._styles, self._addresses = styles, addresses
        self._fields: list[_Field] = []

    def read(self, paragraph: Element, look: Look) -> None:
        for child in paragraph:
            self._element(child, look)
        while self._fields:
            self._end_field(look)

    def _element(self, element: Element, look: Look) -> None:
        name = tag(element)
        if name == "t":
            self._add(look.characters(element.text or ""), look)
        elif name == "r":
            for child in element:
                if tag(child) == "rPr":
                    look = self._styles.run(child, look)
                else:
                    self._element(child, look)
        elif name in SKIPPED:
            return
        elif name in _CHARACTERS:
            self._add(_CHARACTERS[name], look)
        elif name in ("sym", "symEx"):
            self._add(_symbol(element, look), look)
        elif name == "fldChar":
            self._field(element, look)
        elif name == "checkBox":
            state = element.findall("{*}checked") or element.findall("{*}default")
            self._add("☒" if state and is_on(state[0]) else "☐", look)
        elif name == "instrText" and self._fields:
            self._fields[-1].instruction += element.text or ""
        elif name in ("oMath", "oMathPara"):
            text = equation(element, lambda part: self._term(part, look))
            # A figure before it must not join a numerator.
            self.runs.add(f" {text}" if text[:1].isdecimal() and self.runs.ends_in_digit() else text)
        elif name in ("drawing", "pict", "object", *_ANCHORED):
            self._drawing(element, LeftOut.HIDDEN_TEXT if look.hidden else None, Fill.UNKNOWN)
        else:
            start = len(self.runs)
            for child in element:
                self._element(child, look)
            if name == "hyperlink" and (url := self._addresses.get(attribute(element, "id") or "")):
                anchor = attribute(element, "anchor")
                self.runs.link(start, f"{url}#{anchor}" if anchor else url)
            elif name == "fldSimple":
                self._fields.append(_Field(attribute(element, "instr") or "", start))
                self._end_field(look)

    def _add(self, text: str, look: Look) -> None:
        self.runs.add(text, self._styles.fills.unseen(look), look.raised, look.struck)

    def _term(self, element: Element, look: Look) -> str:
        inner = Inline(self._styles, self._addresses)
        inner._element(element, look)
        self.anchored += inner.anchored
        self.runs.set_aside += inner.runs.unseen()
        return inner.runs.text()

    def _field(self, mark: Element, look: Look) -> None:
        kind = attribute(mark, "fldCharType")
        if kind == "begin":
            self._fields.append(_Field(start=len(self.runs)))
            for child in mark:
                self._element(child, look)
        elif kind == "end" and self._fields:
            self._end_field(look)

    def _end_field(self, look: Look) -> None:
        field = self._fields.pop()
        if field.start == len(self.runs):
            self._add(fields.symbol(field.instruction, look.font), look)
        if len(self._fields) < _MAX_FIELD_DEPTH:
            self.runs.link(field.start, fields.address(field.instruction))

    def _drawing(self, element: Element, unseen: LeftOut | None, fill: Paint) -> None:
        name = tag(element)
        if name in _ANCHORED or name in PICTURES:
            self.anchored.append(Anchored(element, unseen, fill))
        elif name != "Fallback" and len(element):
            switches = (each.get("hidden") in TRUE for each in element.iterchildren("{*}docPr", "{*}cNvPr"))
            if (
                any(switches)
                or (name == "pic" and is_hidden(element))
                or "visibility:hidden" in shape_style(element)
            ):
                unseen = LeftOut.HIDDEN_SHAPE
            fill = self._styles.fills.shape(element) if name in _SHAPES else fill
            for child in element:
                self._drawing(child, unseen, fill)


def _symbol(element: Element, look: Look) -> str:
    character = chr(int(attribute(element, "char") or "0", 16))
    shown = symbol_fonts.translated(character, attribute(element, "font") or look.font)
    return shown if shown.isprintable() else ""
