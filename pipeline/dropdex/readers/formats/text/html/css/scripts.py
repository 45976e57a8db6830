"""Finds the elements and classes that a page's scripts may change, and so may show."""

import re
from collections.abc import Mapping

_HANDLER = re.compile(
    r"""(?:on(?:click|change|mouse[a-z]{2,5}) ?= ?(["'])|(["'])javascript:)((?:(?!\1|\2)[^<>])*+)"""
)
_TARGET = re.compile(r"""(?:=["']#|(?:controls|target)=["'])([\w:-]++)""")
_QUOTED = re.compile(r"""["'#]([\w:-]++)(?=["'\s,])""")
_SELECTED = re.compile(r"""(?:["'`][a-z]*+\.|byclassname\(["'])([\w-]++)""")
_SWITCHED = re.compile(
    r"""(?:classlist\.(?:add|remove|toggle|replace)|(?:add|remove|toggle)class)\(\s*+["']([\w-]++)"""
)
# A script in another file cannot be read, so the usual names of states and of widgets count too.
_OPEN_STATE = re.compile(
    r"(?:^|[-_])(?:active|open(?:ed)?|shown?|visible|expanded|selected|current|in|js|loaded|animated?)$"
)
_CLOSED_STATE = ("collapsed", "closed", "inactive", "no-js")
_WIDGET = re.compile(r"collaps|carousel|slide|spoiler|toggle|expand|(?<![a-z])(?:tabs?|more)(?![a-z])")


class Scripts:
    def __init__(self) -> None:
        self.present = False
        self._ids: set[str] = set()
        self._selected: set[str] = set()  # Classes by which a script finds elements.
        self._switched: set[str] = set()  # Classes that a script adds or removes.

    def add(self, code: str) -> None:
        self.present, code = True, code.lower()
        self._ids.update(_QUOTED.findall(code))
        self._selected.update(_SELECTED.findall(code))
        self._switched.update(_SWITCHED.findall(code))

    def add_handlers(self, markup: str) -> None:
        markup = markup.lower()
        if "#" in markup or "controls=" in markup or "target=" in markup:
            self._ids.update(_TARGET.findall(markup))
        if any(word in markup for word in ("onclick", "onchange", "onmouse", "javascript:")):
            for found in _HANDLER.finditer(markup):
                self.add(found[3])

    def may_add(self, name: str) -> bool:
        return self.present and (name.lower() in self._switched or _OPEN_STATE.search(name) is not None)

    def may_remove(self, name: str) -> bool:
        return self.present and (name.lower() in self._switched or name.endswith(_CLOSED_STATE))

    def may_show(self, attributes: Mapping[str, str]) -> bool:
        id, classes = attributes.get("id", "").lower(), attributes.get("class", "").lower()
        return (
            id in self._ids or not self._selected.isdisjoint(classes.split()) or bool(_WIDGET.search(classes))
        )
