"""Finds the elements and classes that a page's scripts may change, and so may show."""

import re
from functools import lru_cache

# It begins with a fixed character, which makes a search of a whole page fast.
_ATTRIBUTE = re.compile(
    r"""=(?:["']#|(?<=controls=)["']|(?<=target=)["'])([\w:-]++)"""
    r"""|=(?:(?<=[kKeErRn ]=)(?i:(?<=click=)|(?<=click =)|(?<=change=)|(?<=mouse....=)|(?<=mouse.....=))"""
    r"""|(?=.javascript:)) ?("[^"]*+|'[^']*+)"""
)
_ARGUMENT = re.compile(r"""\(\s*+["'`]([\w#.][\w#.:> ,-]{0,80}+)["'`]""")
_QUOTED = re.compile(r"""["']([\w:-]++)["']""")
_NAME = re.compile(r"([#.]?)([\w-]++)")
_SWITCH = re.compile(r"(?:classList\.(?:add|remove|toggle|replace)|(?:add|remove|toggle)Class)$")
_MAX_CALL = 20  # In characters: the longest name that `_SWITCH` matches.
# A script that finds an element only to read it does not show it.
_ACTION = re.compile(r"display|show|toggle|fade|slide|hidden|Class\(|class[LN]|visib|opacity|eight|click")
_ACTION_REACH = 1_000  # In characters after the element's name.
# A script in another file cannot be read, so the usual names of states and of widgets count too.
_OPEN_STATE = re.compile(
    r"(?:^|[-_])(?:active|open(?:ed)?|shown?|visible|expanded|selected|current|in|js|loaded|animated?)$"
)
_CLOSED_STATE = ("collapsed", "closed", "inactive", "no-js")
_WIDGET = re.compile(r"collaps|carousel|slide|spoiler|toggle|expand|(?<![a-z])(?:tabs?|more)(?![a-z])", re.I)


class Scripts:
    def __init__(self) -> None:
        self.present = False
        self.ids: set[str] = set()  # Of the elements that a script or a link may show.
        self._selected: set[str] = set()  # Classes by which a script finds elements.
        self._switched: set[str] = set()  # Classes that a script adds or removes.

    def add(self, code: str) -> None:
        self.present = True
        for found in _ARGUMENT.finditer(code):
            call = code[max(0, found.start() - _MAX_CALL) : found.start()]
            if _SWITCH.search(call):
                self._switched.update(found[1].split())
            elif _ACTION.search(code, found.end(), found.end() + _ACTION_REACH):
                usual = "#" if call.endswith("ById") else "." if call.endswith("ByClassName") else ""
                for sign, name in _NAME.findall(found[1]):
                    if sign or usual:
                        (self.ids if (sign or usual) == "#" else self._selected).add(name)

    def add_handlers(self, markup: str) -> None:
        for target, code in _ATTRIBUTE.findall(markup):
            self.ids.update(_QUOTED.findall(code) if code else [target])
            if code:
                self.add(code)

    def may_add(self, name: str) -> bool:
        return self.present and (name in self._switched or _is_open_state(name))

    def may_remove(self, name: str) -> bool:
        return self.present and (name in self._switched or name.endswith(_CLOSED_STATE))

    def acts_on(self, classes: str) -> bool:
        return _is_widget(classes) or not self._selected.isdisjoint(classes.split())


@lru_cache(maxsize=4096)
def _is_open_state(name: str) -> bool:
    return _OPEN_STATE.search(name) is not None


@lru_cache(maxsize=1024)
def _is_widget(classes: str) -> bool:
    return _WIDGET.search(classes) is not None
