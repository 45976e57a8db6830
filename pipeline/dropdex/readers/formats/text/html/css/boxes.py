"""Decides whether an element's box is shown at all, from the values that its properties can have."""

import re
from collections.abc import Callable

from dropdex.readers.formats.text.html.css.values import fraction, pixels

MIN_OPACITY = 0.04  # Black at this opacity differs from white by less than `visibility.blends_in` asks.
ANIMATION = ("animation", "animation-name")
_MAX_SLIT = 1  # In pixels. Text for screen readers stands in a box of 1 by 1.
_FAR = 999  # In pixels. Text is moved off the screen by -999px or more, and layouts move it by less.
_FAR_FROM_RIGHT = 5_000  # In pixels. This is wider than a screen.
_FAR_SHIFT = 9_000  # In pixels.
_MAX_TRANSFORM = 200  # In characters.
_NOTHING = frozenset(("", "none", "0", "0px", "auto", "normal", "static", "initial", "unset"))
_CLIPPING = ("hidden", "clip", "auto", "scroll")
_UNSIZED = ("inline", "contents", "table", "inline-table", "table-row", "table-cell", "table-row-group")
_HIDING = {"opacity", "overflow-x", "overflow-y", "position", "margin-left", "clip-path", "transform"}
_NINES = re.compile(r"9{4,}px|9{3,}r?em")  # Other text that is far to the right is reached by scrolling.
_ARGUMENTS = re.compile(r"([a-z3]++)\(([^()]*+)\)")


class Values(dict[str, tuple[str, ...]]):
    """For each property, its usual value and then those of other screens and states. "" is none."""

    def __missing__(self, name: str) -> tuple[str, ...]:
        return ("",)

    def always(self, name: str, test: Callable[[str], object]) -> bool:
        return name in self and all(map(test, self[name]))

    def is_in(self, name: str, *wanted: str) -> bool:
        return name in self and all(map(wanted.__contains__, self[name]))

    def may_have(self, *names: str) -> bool:
        return not self.keys().isdisjoint(names) and any(not _NOTHING.issuperset(self[n]) for n in names)

    def widened(self, others: "Values") -> dict[str, tuple[str, ...]]:
        return {name: self[name] + value for name, value in others.items() if value[0] not in self[name]}


def is_gone(values: Values, scripted: bool) -> bool:
    """Whether nothing in the box is shown, whatever the styles of its children."""
    if values.is_in("display", "none") or values.is_in("content-visibility", "hidden"):
        return True
    if _HIDING.isdisjoint(values):
        return False
    # Pages fade and slide their text in as it is scrolled to.
    if values.may_have(*ANIMATION) or (
        scripted and values.may_have("transition", "transition-property", "will-change")
    ):
        return False
    if values.always("opacity", _is_clear):
        return not (scripted and values.may_have("transform"))
    return (
        _is_flat(values, "height", "y", "top", "bottom")
        or _is_flat(values, "width", "x", "left", "right")
        or _is_off_screen(values)
        or (values.always("clip", _clips_all) and values.is_in("position", "absolute", "fixed"))
        or values.always("clip-path", _clips_all)
        or (values.always("transform", _removes) and not is_inline(values))
    )


def is_inline(values: Values) -> bool:
    """Whether it may be laid out as text or as part of a table, where a size that is too small has no effect."""
    taken_out = values.is_in("position", "absolute", "fixed") or values.is_in("float", "left", "right")
    return not taken_out and any(value in _UNSIZED for value in values["display"])


def is_far(value: str) -> bool:
    return (pixels(value) or 0) <= -_FAR and not value.endswith(("%", "vw", "vh"))


def _is_clear(value: str) -> bool:
    return (opacity := fraction(value)) is not None and opacity < MIN_OPACITY


def _is_slit(value: str) -> bool:
    return (size := pixels(value)) is not None and 0 <= size <= _MAX_SLIT


def _is_flat(values: Values, size: str, axis: str, start: str, end: str) -> bool:
    if f"overflow-{axis}" not in values:
        return False
    # A flexible box grows from a size of zero, and a video's frame is all padding.
    flat = values.always(f"max-{size}", _is_slit) or (
        values.always(size, _is_slit) and not values.may_have("flex")
    )
    return (
        flat
        and values.is_in(f"overflow-{axis}", *_CLIPPING)
        and not values.may_have(f"min-{size}", f"padding-{start}", f"padding-{end}")
        and not is_inline(values)
    )


def _is_off_screen(values: Values) -> bool:
    def beyond(offset: str, size: str) -> bool:
        # The strip of a slide show is moved far to the left, but is wider still.
        reach = sum(max(pixels(each) or 0 for each in values[name]) for name in (offset, size))
        return reach <= 0 and values.always(offset, is_far)

    if values.is_in("position", "absolute", "fixed") and (
        beyond("top", "height")
        or beyond("margin-top", "height")
        or values.always("right", lambda value: (pixels(value) or 0) >= _FAR_FROM_RIGHT)
        or values.always("left", _NINES.fullmatch)
        or values.always("right", lambda value: value[:1] == "-" and _NINES.fullmatch(value[1:]))
    ):
        return True
    if beyond("left", "width") and values.is_in("position", "absolute", "fixed", "relative"):
        return not values.may_have("right", "padding-left")
    return beyond("margin-left", "width") and not values.may_have("padding-left", "margin-right", "float")


def _clips_all(value: str) -> bool:
    if not (found := _ARGUMENTS.fullmatch(value)) or not (words := found[2].replace(",", " ").split()):
        return False
    if found[1] == "rect" and len(words) == 4:
        top, right, bottom, left = map(pixels, words)
        spans = (top, bottom), (left, right)
        return any(start is not None and end is not None and end - start <= _MAX_SLIT for start, end in spans)
    if found[1] == "inset":
        return all(word.endswith("%") and 2 * (fraction(word) or 0) >= 1 for word in words)
    return all(pixels(word) == 0 for word in (words if found[1] == "polygon" else words[:1]))


def _removes(transform: str) -> bool:
    for name, arguments in _ARGUMENTS.findall(transform[:_MAX_TRANSFORM]):
        first = arguments.partition(",")[0].strip()
        if name.startswith("scale") and fraction(first) == 0:
            return True
        # A slide show moves its strip by less.
        if name.startswith("translate") and is_far(first) and (pixels(first) or 0) <= -_FAR_SHIFT:
            return True
    return False
