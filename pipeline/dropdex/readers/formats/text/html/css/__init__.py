"""Gives each element its look, from the page's own style sheets and the element's attributes.

A rule that applies only sometimes, as in print or under the pointer, can show text but never hides it.
"""

import re
from collections.abc import Iterable, Mapping
from functools import lru_cache
from itertools import count, islice

from dropdex.readers.formats.text.html.css import syntax
from dropdex.readers.formats.text.html.css.boxes import Values
from dropdex.readers.formats.text.html.css.look import Look, look_of
from dropdex.readers.formats.text.html.css.scripts import Scripts
from dropdex.readers.formats.text.html.css.selectors import (
    LAST_PLACES,
    YES,
    Matches,
    Node,
    Selectors,
    weighed,
)
from dropdex.readers.formats.text.html.tags import BLOCKS

__all__ = ["Look", "Node", "Scripts", "Styles"]

# Sheets inside a comment, <noscript> or <template> do not apply, so those are matched too.
_RAW_ELEMENT = re.compile(
    r"<(?=[!lsnt])(?:!--(?:[^-]++|-(?!->))*+|link\b([^<>]*+)"
    r"|(style|script|noscript|template|textarea)(?=[\s>])([^<>]*+)(?<!/)>((?:[^<]++|<(?!/\2))*+))",
    re.I,
)
_MEDIA = re.compile(r"""\bmedia\s*+=\s*+(?:"([^"]*+)|'([^']*+)|(\S*+))""", re.I)
_OTHER_TYPE = re.compile(r"""\btype\s*+=\s*+["']?+(?!text/css|[\w/-]*script|module|["'])""", re.I)
_IMPORT = re.compile(r"@import[^;]*+", re.I)
_NOT_FOR_OUTLOOK = re.compile(r"<!--\[if \(?!?mso", re.I)
_MAY_HIDE = re.compile(r"display\s*+:\s*+none|visibility|opacity|font-size\s*+:\s*+0(?![.\d])", re.I)
_URL = re.compile(r"url\([^)]*+\)?")
_HEX = re.compile(r"[0-9a-fA-F]{6}")
_UNKNOWN = "color:revert;background-color:revert;font-size:revert;"
_PAGE, _UNKNOWN_PAGE = Look(), Look(ink=None, paper=None)
_DEFAULTS = {
    **dict.fromkeys(BLOCKS, "display:block;"),
    **dict.fromkeys(("tr", "td", "th", "thead", "tbody", "tfoot"), "display:table-cell;"),
    **dict.fromkeys(("button", "textarea"), f"display:inline-block;{_UNKNOWN}"),
    **dict.fromkeys(("b", "strong"), "display:inline;font-weight:bold;"),
    **dict.fromkeys(("del", "s", "strike"), "display:inline;text-decoration:line-through;"),
    "sup": "display:inline;vertical-align:super;",
    "sub": "display:inline;vertical-align:sub;",
    "mark": f"display:inline;{_UNKNOWN}",
    # In a page without a doctype, a table does not inherit the font size.
    "table": "display:table;font-size:revert;",
}
_HINTS = {"bgcolor": "background-color", "color": "color", "text": "color", "face": "font-family"}
_HINTING = frozenset((*_HINTS, "background", "size", "hidden", "href"))


class Styles:
    def __init__(self, is_part: bool = False) -> None:
        """`is_part` says that the markup stands in a page whose style sheets are not known."""
        self.scripts = Scripts()
        self.root = _PAGE
        self.looks_ahead = False  # Some rule may hide an element for being the last of its siblings.
        self._has_others = is_part
        self._for_any_client = False  # It is a mail with parts for Outlook, and parts for other programs.
        self._selectors = Selectors(self.scripts)
        self._rules: dict[str, list[tuple[int, syntax.Rule]]] = {}  # By selector, with their places.
        self._places = count()
        self._are_named = lru_cache(maxsize=1024)(self._names_all)
        self._look = lru_cache(maxsize=2048)(self._cascade)

    @property
    def has_rules(self) -> bool:
        return bool(self._rules)

    def add(self, parts: Iterable[str]) -> None:
        """Take the sheets and scripts of some markup. They apply to the elements before them too."""
        stream, sheets = iter(parts), list[tuple[str, str]]()
        for text in stream:
            found = list(_RAW_ELEMENT.finditer(text))
            # An element may go on in the next parts. Twice as many are taken each time, so time stays linear.
            for doubled in count():
                if not (
                    found and found[-1].end() == len(text) and (more := "".join(islice(stream, 1 << doubled)))
                ):
                    break
                found = list(_RAW_ELEMENT.finditer(text := text + more))
            self.scripts.add_handlers(text)
            for each in found:
                sheets += self._take(each)
        known = len(self._rules)
        for sheet, media in sheets:
            for rule in syntax.rules(sheet.replace("<![CDATA[", "").replace("]]>", ""), media):
                placed = next(self._places), rule
                for selector in rule.selectors:
                    self._rules.setdefault(selector, []).append(placed)
                    if ":" in selector and any(map(selector.__contains__, LAST_PLACES)):
                        self.looks_ahead |= _MAY_HIDE.search(rule.declarations) is not None
        self._selectors.add(list(islice(self._rules, known, None)))
        self._look.cache_clear()
        self._are_named.cache_clear()

    def _take(self, found: re.Match[str]) -> list[tuple[str, str]]:
        link, tag, attributes, content = found.groups("")
        tag = "" if _OTHER_TYPE.search(attributes) else tag.lower()
        self._for_any_client |= _NOT_FOR_OUTLOOK.match(found[0]) is not None
        others = _IMPORT.findall(content) if tag == "style" else [link] * ("stylesheet" in link.lower())
        if any("font" not in address.lower() for address in others):
            self._has_others, self.root = True, _UNKNOWN_PAGE
        if tag == "script":
            self.scripts.add(content)
        media = _MEDIA.search(attributes)
        return [(content, "".join(media.groups("")) if media else "")] if tag == "style" else []

    def enter(self, parent: Node, around: Look, tag: str, attributes: Mapping[str, str]) -> tuple[Node, Look]:
        """For the next child of `parent`, whose look is `around`."""
        node, matched = self._selectors.enter(parent, tag, attributes) if self._rules else (parent, ())
        if self._selectors.allowed_tests < 0 and self._rules:
            self._rules, self._has_others, matched = {}, True, ()
            self._selectors.names.clear()
            self._are_named.cache_clear()
        defaults = _DEFAULTS.get(tag, "display:inline;")
        if not attributes:
            return node, self._look(around, defaults, matched, "")
        if self._has_others and "class" in attributes and not self._are_named(attributes["class"]):
            defaults += _UNKNOWN
        if not _HINTING.isdisjoint(attributes):
            defaults += _hints(tag, attributes)
        if "url(" in (style := attributes.get("style", "")):
            style = _URL.sub("url()", style)  # The caches should not hold a whole picture.
        return node, self._look(around, defaults, matched, style)

    def _names_all(self, classes: str) -> bool:
        return all(f".{name}" in self._selectors.names for name in classes.split())

    def _cascade(self, around: Look, defaults: str, matched: Matches, style: str) -> Look:
        rules = []
        for selector, level in matched:
            specificity, drawn = weighed(selector)
            self._selectors.allowed_tests -= len(self._rules[selector])
            for place, (_, text, always) in self._rules[selector]:
                # What is drawn before or after an element may lie behind its text.
                if not drawn or (drawn in ("before", "after") and "background" in text):
                    text = "background-image:revert!important" if drawn else text
                    rules.append((specificity, place, text, always and level == YES))
        sources = (defaults, True), *[rule[2:] for rule in sorted(rules)], (style, True)
        return _look(around, sources, self._for_any_client, self.scripts.present)


@lru_cache(maxsize=2048)
def _look(around: Look, sources: tuple[tuple[str, bool], ...], for_any_client: bool, scripted: bool) -> Look:
    """`sources` has declarations, from weak to strong, and whether each applies always."""
    values, parsed = Values(), [(_declared(text), always) for text, always in sources]
    for important in (False, True):
        for declared, always in parsed:
            if own := declared[important]:
                values.update(own if always else values.widened(own))
    # Only Outlook obeys this. A mail that is written for other programs too shows such text there.
    if values.is_in("mso-hide", "all") and not for_any_client and len(values["display"]) == 1:
        values["display"] = ("none",)
    return look_of(values, around, scripted)


@lru_cache(maxsize=2048)
def _declared(text: str) -> tuple[Values, Values]:
    """The normal declarations, and the important ones."""
    found = Values(), Values()
    for name, value, important in syntax.declarations(text):
        found[important][name] = (value,)
    return found


def _hints(tag: str, attributes: Mapping[str, str]) -> str:
    """The declarations that old attributes such as `bgcolor` stand for."""
    hints = ""
    if attributes.get("hidden", "until-found").lower() != "until-found":
        hints += "display:none;"
    if tag == "a":
        return hints + "color:#00e;" * ("href" in attributes)
    if tag == "font" and "size" in attributes:
        hints += "font-size:revert;"
    if attributes.get("background"):
        hints += "background-image:revert;"
    for name in {"font": ("color", "face"), "body": ("text", "bgcolor")}.get(tag, ("bgcolor",)):
        if value := attributes.get(name, "").strip():
            hints += f"{_HINTS[name]}:{'#' * bool(_HEX.fullmatch(value))}{value};"
    return hints
