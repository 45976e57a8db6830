"""Translates DrawingML's text. A run's look comes from the run, its shape, the layout and the master, in turn."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from dropdex.readers.formats.office.equations import equation
from dropdex.readers.formats.office.markup import TRUE, Children, Element, attributes, children, tag, whole
from dropdex.readers.formats.office.runs import Look, Run
from dropdex.readers.formats.office.slides.order import Box
from dropdex.readers.formats.office.slides.shapes import END, MIDDLE, START, Frame, Text
from dropdex.readers.formats.office.theme import Palette, share
from dropdex.readers.symbol_fonts import translated
from dropdex.readers.visibility import Fill, Paint

_LEVELS = {str(level): level for level in range(9)}
_LEVEL_STYLES = {f"lvl{level + 1}pPr": level for level in range(9)}
_ALIGNS = {"l": START, "ctr": MIDDLE, "r": END}
ANCHORS = {"t": START, "ctr": MIDDLE, "b": END}
_Address = Callable[[Element], str]  # Of a link.


class Level(NamedTuple):
    """The style of the paragraphs at one level of a list."""

    look: Look = Look(ink=Fill.UNKNOWN)
    align: float | None = START
    bullet: str = ""
    bullet_font: str = ""


class TextStyle(NamedTuple):
    levels: tuple[Level, ...] = (Level(),) * 9
    frame: Frame = Frame(anchor=START)
    scale: float = 1  # Of its font sizes. 0 for WordArt, which is stretched to fill its shape.

    def with_list(self, styles: Element | None, palette: Palette) -> "TextStyle":
        if styles is None or not len(styles):
            return self
        levels = list(self.levels)
        for name, properties in children(styles).items():
            if (at := _LEVEL_STYLES.get(name)) is not None:
                parts = children(properties)
                look = _look(levels[at].look, parts.get("defRPr"), palette)
                levels[at] = _level(levels[at], properties, parts)._replace(look=look)
        return self._replace(levels=tuple(levels))

    def with_ink(self, ink: Paint) -> "TextStyle":
        changed = {each: each._replace(look=each.look._replace(ink=ink)) for each in set(self.levels)}
        return TextStyle(tuple(map(changed.__getitem__, self.levels)), self.frame, self.scale)

    def with_body(self, body: Element | None) -> "TextStyle":
        if body is None:
            return self
        stated, parts, frame, scale = attributes(body), children(body), self.frame, self.scale
        if "normAutofit" in parts or "noAutofit" in parts:
            scale = share(parts["normAutofit"].get("fontScale")) if "normAutofit" in parts else 1
        if "prstTxWarp" in parts and parts["prstTxWarp"].get("prst") != "textNoShape":
            scale = 0
        if stated:
            margins = zip(("lIns", "tIns", "rIns", "bIns"), frame.margins, strict=True)
            plain = (stated.get("vert", "horz"), stated.get("rot", "0"), stated.get("numCol", "1"))
            frame = Frame(
                Box(*[whole(stated.get(name), inherited) for name, inherited in margins]),
                ANCHORS.get(stated["anchor"]) if "anchor" in stated else frame.anchor,
                stated["wrap"] != "none" if "wrap" in stated else frame.wraps,
                frame.is_plain and plain == ("horz", "0", "1") and stated.get("anchorCtr") not in TRUE,
            )
        return TextStyle(self.levels, frame if scale else frame._replace(is_plain=False), scale)


def texts(body: Element, style: TextStyle, palette: Palette, address: _Address) -> Iterator[Text]:
    for paragraph in body.iterchildren("{*}p"):
        depth, level, runs = 0, style.levels[0], []
        for child in paragraph:
            if (name := tag(child)) == "pPr":
                depth = _LEVELS.get(child.get("lvl", ""), 0)
                level = _level(style.levels[depth], child, children(child))
            elif name in ("r", "fld"):
                parts = children(child)
                look = _look(level.look, parts.get("rPr"), palette, address)
                if look.points and style.scale != 1:
                    look = look._replace(points=look.points * style.scale)
                runs.append(Run(parts["t"].text or "" if "t" in parts else "", look))
            elif name == "br":
                runs.append(Run("\n", level.look))
            elif name != "endParaRPr":
                runs.append(Run(_other_text(child), Look()))
        yield Text(runs, depth, level.align, translated(level.bullet, level.bullet_font))


def _other_text(element: Element) -> str:
    """Of an equation, or of runs that are wrapped in an extension."""
    parts = () if tag(element) == "Fallback" else element
    return (
        element.text or "" if tag(element) == "t" else "".join(equation(each, _other_text) for each in parts)
    )


def _level(level: Level, properties: Element, parts: Children) -> Level:
    look, align, bullet, font = level
    if stated := properties.get("algn"):
        align = _ALIGNS.get(stated)
    if properties.get("rtl") in TRUE:
        align = None
    if "buChar" in parts:
        bullet = parts["buChar"].get("char", "")
    elif "buNone" in parts or "buAutoNum" in parts or "buBlip" in parts:
        bullet = "" if "buNone" in parts else "•"
    return Level(look, align, bullet, parts["buFont"].get("typeface", "") if "buFont" in parts else font)


def _look(look: Look, properties: Element | None, palette: Palette, address: _Address | None = None) -> Look:
    if properties is None:
        return look
    points, ink, highlight, font, symbol_font, bold, raised, struck, url, *_ = look
    for name, value in properties.items():
        if name == "sz":
            points = whole(str(value)) / 100
        elif name == "b":
            bold = value in TRUE
        elif name == "baseline":
            raised = share(str(value), 0) > 0
        elif name == "strike":
            struck = value != "noStrike"
    if parts := children(properties):
        ink = palette.fill(parts) or ink
        # An outline or a shadow shows the letters, and a link has the theme's colour for links.
        outlined = "ln" in parts and palette.fill(children(parts["ln"])) not in (None, Fill.CLEAR)
        if outlined or len(parts.get("effectLst", ())) or "hlinkClick" in parts:
            ink, highlight = Fill.UNKNOWN, Fill.UNKNOWN
        elif "highlight" in parts:
            highlight = palette.colour(parts["highlight"])
        font = parts["latin"].get("typeface", "") if "latin" in parts else font
        symbol_font = parts["sym"].get("typeface", "") if "sym" in parts else symbol_font
        url = address(parts["hlinkClick"]) if address and "hlinkClick" in parts else url
    return Look(points, ink, highlight, font, symbol_font, bold, raised, struck, url)
