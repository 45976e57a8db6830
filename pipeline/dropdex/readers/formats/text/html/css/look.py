"""Works out how an element's text looks, from its own values and its parent's look."""

import re
from dataclasses import dataclass, fields
from functools import lru_cache
from operator import attrgetter
from typing import Any

from dropdex.readers.formats.text.html.css import boxes
from dropdex.readers.formats.text.html.css.boxes import Values
from dropdex.readers.formats.text.html.css.values import DEFAULT_SIZE, POINT, colour, pixels
from dropdex.readers.symbol_fonts import is_symbol_font
from dropdex.readers.visibility import BLACK, MIN_POINTS, WHITE, Colour, blends_in

_INHERITED = ("", "inherit", "unset")
_SCALING = re.compile("scale|matrix")
_VARIABLE = re.compile(r"var\( ?(--[\w-]++) ?(?:,.*)?\)")
_MAX_ALIASES = 4  # A variable may name another.
_MIN_BOLD = 600  # A font's weight.
# With these, text has an outline of its own, or the colour that is stated is not the one that is seen.
_EFFECTS = ("text-shadow", "text-stroke", "text-stroke-width", "filter", "mix-blend-mode", "color-scheme")


class _Variables(Values):
    """Custom properties. Those that are inherited unchanged are one object, which is quick to hash."""

    __hash__ = object.__hash__  # type: ignore[assignment]


_NO_VARIABLES = _Variables()


@dataclass(eq=False, slots=True)
class Look:
    """A size or a colour is None where it is not sure."""

    hidden: bool = False  # The element's own text is not seen.
    gone: bool = False  # Nor is that of its children.
    removed: bool = False  # It takes no room either.
    parts_words: bool = False  # Its hidden text leaves a gap.
    invisible: bool = False
    indented_away: bool = False
    size: float | None = DEFAULT_SIZE  # In pixels.
    ink: tuple[Colour, float] | None = (BLACK, 1)
    paper: Colour | None = WHITE
    has_effects: bool = False
    symbol_font: str = ""
    bold: bool = False
    struck: bool = False
    shift: int = 0  # 1 for a superscript, and -1 for a subscript.
    is_box: bool = False  # It is set apart from the words beside it.
    variables: _Variables = _NO_VARIABLES
    opened: "Look | None" = None  # If it is hidden, its look after a click or a script has shown it.


_fields = attrgetter(*(field.name for field in fields(Look)))


@lru_cache(maxsize=1024)
def _shared(*values: Any) -> Look:
    """Equal looks are one object, so that what is cached for the children of one is found for all."""
    return Look(*values)


def look_of(values: Values, parent: Look, scripted: bool, opens: bool = False) -> Look:
    look = Look(*_fields(parent))
    if parent.variables or " --" in " ".join(values):
        _set_variables(look, values)
    look.is_box = _is_box(values)
    _set_font(look, values, parent)
    _set_colours(look, values)
    if opens:
        look.ink = look.ink if "color" not in values else None
    else:
        look.gone = parent.gone or boxes.is_gone(values, scripted)
        look.removed = parent.removed or values.is_in("display", "none")
    if "visibility" in values:
        hiding = ("hidden", "collapse", *(_INHERITED if parent.invisible else ()))
        look.invisible = values.is_in("visibility", *hiding) and not (
            opens or values.may_have(*boxes.ANIMATION)
        )
    if "text-indent" in values and not (values.is_in("display", "inline") and boxes.is_inline(values)):
        look.indented_away = values.always("text-indent", boxes.is_far)
    tiny = look.size is not None and look.size < MIN_POINTS * POINT
    look.hidden = look.gone or look.invisible or look.indented_away or tiny or _is_faint(look)
    look.parts_words = look.hidden and not (tiny or look.gone)
    look.opened = look_of(values, parent, scripted, True) if look.hidden and not opens else None
    return _shared(*_fields(look))


def _set_variables(look: Look, values: Values) -> None:
    """And put their values in the place of `var()`. One that is not set stays unknown."""
    own = {name: value for name, value in values.items() if name[:2] == "--"}
    if not own.items() <= look.variables.items():
        look.variables = _Variables(look.variables | own)
    for name, options in values.items():
        for _ in range(_MAX_ALIASES):
            if len(options) > 1 or not (found := _VARIABLE.fullmatch(options[0])):
                break
            values[name] = options = look.variables.get(found[1], options)


def _set_font(look: Look, values: Values, parent: Look) -> None:
    if "font-size" in values:
        sizes = [
            parent.size if value in (*_INHERITED, "smaller") else pixels(value, parent.size, parent.size)
            for value in values["font-size"]
        ]
        known = [size for size in sizes if size is not None and size >= 0]
        look.size = max(known) if len(known) == len(sizes) else None
    if values.may_have("zoom") or _SCALING.search("".join(values["transform"])):
        look.size = None
    if "font-family" in values and (family := values["font-family"][0].partition(",")[0]) not in _INHERITED:
        look.symbol_font = family if is_symbol_font(family) else ""
    if (weight := values["font-weight"][0]) not in _INHERITED:
        look.bold = weight.startswith("bold") or (weight.isdecimal() and int(weight[:4]) >= _MIN_BOLD)
    look.struck |= "line-through" in values["text-decoration"][0]
    if values["display"][0] in ("inline", "inline-block"):
        look.shift = _shift(values, look, parent) or parent.shift


def _shift(values: Values, look: Look, parent: Look) -> int:
    if (align := values["vertical-align"][0]) in ("super", "sub"):
        return 1 if align == "super" else -1
    # Filings and word processors raise smaller text by a distance, or to the top of the line.
    if look.size is None or parent.size is None or look.size >= parent.size:
        return 0
    rise = 1 if align in ("top", "text-top") else pixels(align) or 0
    if values["position"][0] == "relative":
        rise += (pixels(values["bottom"][0]) or 0) - (pixels(values["top"][0]) or 0)
    return (rise > 0) - (rise < 0)


def _set_colours(look: Look, values: Values) -> None:
    look.has_effects |= values.may_have(*_EFFECTS, *boxes.ANIMATION) or "text" in values["background-clip"]
    for name in ("color", "text-fill-color"):
        if name in values:
            inks = {
                look.ink if value in (*_INHERITED, "currentcolor") else colour(value)
                for value in values[name]
            }
            look.ink = inks.pop() if len(inks) == 1 else None
    # An element that is moved may lie over a picture.
    is_raised = " -" in " ".join(("", *values["margin-top"]))
    if is_raised or values.may_have("position", "grid-area", "grid-row", "transform"):
        look.paper = None
    if "background" in values:
        papers = {_paper(value, look) for value in values["background"]}
        look.paper = papers.pop() if len(papers) == 1 else None
    if values.may_have("background-image") or "inset" in "".join(values["box-shadow"]):
        look.paper = None


def _paper(value: str, look: Look) -> Colour | None:
    found = look.ink if value == "currentcolor" else colour(value)
    if value in (*_INHERITED, "none", "initial") or (found and not found[1]):
        return look.paper
    return found[0] if found and found[1] == 1 else None


def _is_faint(look: Look) -> bool:
    if look.ink is None or look.has_effects:
        return False
    return look.ink[1] < boxes.MIN_OPACITY or (look.paper is not None and blends_in(look.ink[0], look.paper))


def _is_box(values: Values) -> bool:
    if (display := values["display"][0]) in ("inline-block", "inline-flex"):
        return any(name.startswith(("margin", "padding")) for name in values)
    return display in ("block", "flex", "grid")
