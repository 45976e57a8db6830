"""Reads the number formats, fonts and fills of an XLSX file."""

from xlrd.formatting import excel_default_palette_b8

from dropdex.readers.formats.office.cell_values import BUILT_IN_FORMATS
from dropdex.readers.formats.office.markup import TRUE, Element, attribute, children, number, tag, whole
from dropdex.readers.formats.office.package import Package
from dropdex.readers.formats.office.runs import Look
from dropdex.readers.formats.office.theme import Palette, lightened
from dropdex.readers.formats.office.workbook.cells import RichText, Style
from dropdex.readers.visibility import WHITE, Paint, hex_colour

# Cells number the light colour of each pair first, though the theme lists the dark one first.
_THEME = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")
_PALETTE = (*excel_default_palette_b8[:8], *excel_default_palette_b8)  # Later indexes are system colours.


class Styles:
    def __init__(self, package: Package, main: str) -> None:
        self.by_index: dict[str, Style] = {}  # As a cell's attribute gives it.
        self._fonts: dict[Look, Look] = {}  # So that runs share them.
        theme = Palette(package.optional(package.first(main, "theme")), {}).colours
        self._theme = {str(at): theme.get(name) for at, name in enumerate(_THEME)}
        self._palette: dict[str, Paint] = {str(at): colour for at, colour in enumerate(_PALETTE)}
        for part in package.present(main, "styles"):
            self._read_styles(package, part)

    def text(self, string: Element) -> str | RichText:
        """A shared or inline string, without the phonetic guide that East Asian text may have."""
        if len(string) == 1 and (only := string[0]).tag.endswith("t"):
            return only.text or ""
        found: list[tuple[str, Look | None]] = []
        for child in string:
            if (name := tag(child)) == "t":
                found.append((child.text or "", None))
            elif name == "r":
                font = child.find("{*}rPr")
                found.append((child.findtext("{*}t") or "", None if font is None else self._font(font)))
        return tuple(found) if any(font for _, font in found) else "".join(text for text, _ in found)

    def _read_styles(self, package: Package, part: str) -> None:
        root = package.root(part)
        if own := root.findall("{*}colors/{*}indexedColors/{*}rgbColor")[: len(_PALETTE)]:
            self._palette |= {str(at): hex_colour(each.get("rgb", "")[-6:]) for at, each in enumerate(own)}
        formats = {str(key): code for key, code in BUILT_IN_FORMATS.items()}
        for each in root.iterfind("{*}numFmts/{*}numFmt"):
            formats[each.get("numFmtId", "")] = each.get("formatCode", "")
        fonts = {str(at): self._font(each) for at, each in enumerate(root.iterfind("{*}fonts/*"))}
        fills = {str(at): self._fill(each) for at, each in enumerate(root.iterfind("{*}fills/*"))}
        # Excel draws the first two as no fill and a grey pattern, whatever they say. Other programs do not.
        fills |= {"0": WHITE if fills.get("0") == WHITE else None, "1": None}
        for at, each in enumerate(root.iterfind("{*}cellXfs/*")):
            self.by_index[str(at)] = Style(
                formats.get(each.get("numFmtId", ""), ""),
                fonts.get(each.get("fontId", "0"), Look()),
                fills.get(each.get("fillId", "0")),
                whole(attribute(each.find("{*}alignment"), "indent")),
            )

    def _font(self, element: Element) -> Look:
        parts = children(element)
        values = {name: child.get("val", "1") for name, child in parts.items()}
        font = Look(
            number(values.get("sz")),
            self._colour(parts.get("color")),
            font=values.get("name") or values.get("rFont", ""),
            bold=values.get("b") in TRUE,
            raised=values.get("vertAlign") == "superscript",
            struck=values.get("strike") in TRUE,
        )
        return self._fonts.setdefault(font, font)

    def _fill(self, fill: Element) -> Paint | None:
        if (pattern := fill.find("{*}patternFill")) is None:
            return None
        if (kind := pattern.get("patternType")) == "solid":
            return self._colour(pattern.find("{*}fgColor"))
        return WHITE if kind == "none" or not (kind or len(pattern)) else None

    def _colour(self, element: Element | None) -> Paint | None:
        if element is None or element.get("auto") in TRUE:
            return None
        if theme := element.get("theme"):
            paint = self._theme.get(theme)
        else:
            rgb = element.get("rgb")
            paint = hex_colour(rgb[-6:]) if rgb else self._palette.get(element.get("indexed", ""))
        if not isinstance(paint, tuple) or not (tint := number(element.get("tint"))):
            return paint
        return lightened(paint, 1 - abs(tint), max(tint, 0)) if abs(tint) <= 1 else None
