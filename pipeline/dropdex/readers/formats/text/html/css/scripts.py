"""Finds the elements and classes that a page's scripts may change, and so may show."""

import re
from collections.abc import Mapping
from functools import lru_cache

# It begins with a fixed character, which makes a search of a whole page fast.
_ATTRIBUTE = re.compile(
    r"""=(?:(?<=controls=)["']([\w: -]++)|(?:["']#|(?<=target=)["'])([\w:-]++)"""
    r"""|(?i:(?<=click=)|(?<=click =)|(?<=change=)|(?<=mouseover=)|(?=.javascript:)) ?("[^"]*+|'[^']*+))"""
)
_ARGUMENT = re.compile(r"""\(\s*+["'`]([\w#.][\w#.:> ,-]{0,80}+)["'`]""")
_QUOTED = re.compile(r"""["']([\w:-]++)["']""")
_NAME = re.compile(r"[#.]?[\w-]++")
_SWITCH = re.compile(r"(?:classList\.(?:add|remove|toggle|replace)|(?:add|remove|toggle)Class)$")
_MAX_CALL = 20  # In characters: the longest name that `_SWITCH` matches.
# A script that finds an element only to read it does not show it.
_ACTION = re.compile(r"display|show|toggle|fade|slide|hidden|Class\(|class[LN]|visib|opacity|eight|click")
_ACTION_REACH = 1_000  # In characters after the element's name.
# A script in another file cannot be read, so the usual names of states in a sheet count too.
_OPEN_STATE = re.compile(
    r"(?:^|[-_])(?:active|open(?:ed)?|shown?|visible|expanded|selected|current|in|js|loaded|animated?)$"
)
_OPENING = re.compile(r"next|sibling|parent|toggle|show|expand|reveal|collaps", re.I)  # Not a click counter.
_TITLE_TAGS = frozenset(("button", "dt", "h2", "h3", "h4", "h5"))


class Scripts:
    def __init__(self) -> None:
        self.present = False
        self.switched = {"no-js"}  # Classes that a script adds or removes.
        self._controlled: set[str] = set()  # The ids of elements that a button says it expands.
        self._linked: set[str] = set()  # The ids that links and handlers name.
        self._selected: set[str] = set()  # Tags, "#ids" and ".classes" by which a script finds elements.

    def add(self, code: str) -> None:
        self.present = True
        for found in _ARGUMENT.finditer(code):
            call = code[max(0, found.start() - _MAX_CALL) : found.start()]
            if _SWITCH.search(call):
                self.switched.update(found[1].split())
            elif _ACTION.search(code, found.end(), found.end() + _ACTION_REACH):
                sign = "#" if call.endswith("ById") else "." if call.endswith("ByClassName") else ""
                self._selected.update([sign + name for name in _NAME.findall(found[1])])

    def add_handlers(self, markup: str) -> None:
        for controlled, linked, code in _ATTRIBUTE.findall(markup):
            self._controlled.update(controlled.split())
            self._linked.update(_QUOTED.findall(code) if code else [linked])
            if code:
                self.add(code)

    def may_add(self, name: str) -> bool:
        return self.present and (name in self.switched or _is_open_state(name))

    def may_show(self, attributes: Mapping[str, str]) -> bool:
        name = attributes.get("id") or None
        return name in self._controlled or (self.present and name in self._linked) or self._finds(attributes)

    def is_switch(self, tag: str, attributes: Mapping[str, str]) -> bool:
        """Whether a click on the element may show the one after it."""
        is_found = self._finds(attributes) or (tag in _TITLE_TAGS and tag in self._selected)
        is_found = is_found or any(name.endswith(("toggle", "aria-expanded")) for name in attributes)
        return is_found or bool(_OPENING.search(attributes.get("onclick", "")))

    def _finds(self, attributes: Mapping[str, str]) -> bool:
        names = [f"#{attributes.get('id')}", *(f".{name}" for name in attributes.get("class", "").split())]
        return not self._selected.isdisjoint(names)


@lru_cache(maxsize=4096)
def _is_open_state(name: str) -> bool:
    return _OPEN_STATE.search(name) is not None
