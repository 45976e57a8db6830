"""Reads the number formats, fonts and fills of an XLSX file."""

import colorsys
import re
from typing import TYPE_CHECKING

from xlrd.formatting import excel_default_palette_b8

from dropdex.readers.formats.office.cell_values import BUILT_IN_FORMATS
from dropdex.readers.formats.office.package import Package, tag
from dropdex.readers.formats.office.workbook.cells import Font, Runs, Style
from dropdex.readers.visibility import WHITE, Colour

if TYPE_CHECKING:
    from lxml.etree import _Element as Element

# Cells number the light colour of each pair first, though the theme lists the dark one first.
_THEME = ("lt1", "dk1", "lt2", "dk2", *(f"accent{number}" for number in range(1, 7)), "hlink", "folHlink")
_PALETTE = (*excel_default_palette_b8[:8], *excel_default_palette_b8)  # Later indexes are system colours.
_RGB = re.compile("(?:..)?([0-9A-Fa-f]{6})")


class Styles:
    def __init__(self, package: Package, main: str) -> None:
        self.by_index: dict[str, Style] = {}  # As a cell's attribute gives it.
        self._fonts: dict[Font, Font] = {}  # So that runs share them.
        self._theme: dict[str, Colour | None] = {}
        self._palette: dict[str, Colour | None] = {str(at): colour for at, colour in enumerate(_PALETTE)}
        for part in package.present(main, "theme"):
            self._read_theme(package, part)
        for part in package.present(main, "styles"):
            self._read_styles(package, part)

    def text(self, string: "Element") -> str | Runs:
        """A shared or inline string, without the phonetic guide that East Asian text may have."""
        if len(string) == 1 and (only := string[0]).tag.endswith("t"):
            return only.text or ""
        found: list[tuple[str, Font | None]] = []
        for child in string:
            if (name := tag(child)) == "t":
                found.append((child.text or "", None))
            elif name == "r":
                font = child.find("{*}rPr")
                found.append((child.findtext("{*}t") or "", None if font is None else self._font(font)))
        return tuple(found) if any(font for _, font in found) else "".join(text for text, _ in found)

    def _read_theme(self, package: Package, part: str) -> None:
        try:
            scheme = next(package.named(part, "clrScheme"), ())
            named = {tag(each): _rgb(c.get("lastClr") or c.get("val")) for each in scheme for c in each}
        except SyntaxError:  # A damaged theme must not make the text unreadable.
            return
        self._theme = {str(at): named.get(name) for at, name in enumerate(_THEME)}

    def _read_styles(self, package: Package, part: str) -> None:
        root = package.root(part)
        if own := root.findall("{*}colors/{*}indexedColors/{*}rgbColor")[: len(_PALETTE)]:
            self._palette |= {str(at): _rgb(each.get("rgb")) for at, each in enumerate(own)}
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
                fonts.get(each.get("fontId", "0"), Font()),
                fills.get(each.get("fillId", "0")),
            )

    def _font(self, element: "Element") -> Font:
        children = {tag(child): child for child in element}
        values = {name: child.get("val", "1") for name, child in children.items()}
        font = Font(
            values.get("name") or values.get("rFont", ""),
            number(values.get("sz")),
            self._colour(children.get("color")),
            is_on(values.get("b")),
            is_on(values.get("strike")),
            values.get("vertAlign") == "superscript",
        )
        return self._fonts.setdefault(font, font)

    def _fill(self, fill: "Element") -> Colour | None:
        if (pattern := fill.find("{*}patternFill")) is None:
            return None
        if (kind := pattern.get("patternType")) == "solid":
            return self._colour(pattern.find("{*}fgColor"))
        return WHITE if kind == "none" or not (kind or len(pattern)) else None

    def _colour(self, element: "Element | None") -> Colour | None:
        if element is None or is_on(element.get("auto")):
            return None
        if theme := element.get("theme"):
            colour = self._theme.get(theme)
        else:
            colour = _rgb(element.get("rgb")) or self._palette.get(element.get("indexed", ""))
        return _tinted(colour, tint) if colour and (tint := number(element.get("tint"))) else colour


def is_on(value: str | None) -> bool:
    return value in ("1", "true")


def number(value: str | None, default: float = 0) -> float:
    """A size or a tint. One that is not valid must not make the text unreadable."""
    try:
        return float(value) if value else default
    except ValueError:
        return default


def _rgb(value: str | None) -> Colour | None:
    if not (found := _RGB.fullmatch(value or "")):
        return None
    red, green, blue = bytes.fromhex(found[1])
    return red, green, blue


def _tinted(colour: Colour, tint: float) -> Colour | None:
    if not -1 <= tint <= 1:
        return None
    hue, light, saturation = colorsys.rgb_to_hls(*(part / 255 for part in colour))
    light += tint * (light if tint < 0 else 1 - light)
    red, green, blue = (round(part * 255) for part in colorsys.hls_to_rgb(hue, light, saturation))
    return red, green, blue
