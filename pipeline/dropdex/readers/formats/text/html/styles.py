"""Reads the few CSS rules that change what text says: lines through it, and boxes that part its words."""

import re
from collections.abc import Mapping

_COMMENT = re.compile(r"/\*(?:(?!\*/|/\*).)*+\*/", re.S)
_CLASS_SELECTOR = re.compile(r"\s*+[a-z]*+\.([\w-]++)\s*+")
_STRUCK = re.compile(r"text-decoration(?:-line)?\s*+:[\w\s]{0,40}line-through", re.I)
_BLOCK = re.compile(r"display\s*+:\s*+(?:block|flex|grid)", re.I)
_INLINE_BLOCK = re.compile(r"display\s*+:\s*+inline-(?:block|flex)", re.I)


class Styles:
    """Only a `style` attribute and a rule for one class count, because other selectors need a tree."""

    def __init__(self) -> None:
        self._struck: set[str] = set()
        self._boxes: set[str] = set()

    def add(self, sheet: str) -> None:
        for rule in _COMMENT.sub("", sheet).split("}"):
            selectors, _, declarations = rule.partition("{")
            if "{" in declarations:  # The start of a rule such as @media.
                continue
            for classes, applies in ((self._struck, _STRUCK.search), (self._boxes, _is_box)):
                if applies(declarations):
                    matches = map(_CLASS_SELECTOR.fullmatch, selectors.split(","))
                    classes.update(found[1] for found in matches if found)

    def is_struck(self, attributes: Mapping[str, str]) -> bool:
        return bool(_STRUCK.search(attributes.get("style", ""))) or _has_class(attributes, self._struck)

    def is_box(self, attributes: Mapping[str, str]) -> bool:
        return _is_box(attributes.get("style", "")) or _has_class(attributes, self._boxes)


def _is_box(declarations: str) -> bool:
    padded = "margin" in declarations or "padding" in declarations
    return bool(_BLOCK.search(declarations) or (padded and _INLINE_BLOCK.search(declarations)))


def _has_class(attributes: Mapping[str, str], classes: set[str]) -> bool:
    return bool(classes) and not classes.isdisjoint(attributes.get("class", "").split())
