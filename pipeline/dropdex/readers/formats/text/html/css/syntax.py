"""Splits a style sheet into rules, and a rule into the declarations that change what text is shown.

tinycss2 reads about 1 MB a second, which is slower than all the rest of a page. So it only reads values.
"""

import re
from collections.abc import Iterator
from typing import NamedTuple

STRING = r""""(?:[^"\\\n]|\\.)*+"?|'(?:[^'\\\n]|\\.)*+'?"""
_COMMENT = re.compile(rf"({STRING}|url\([^)]*+)|/\*.*?(?:\*/|\Z)|<!--|-->", re.S)
_UP_TO_BRACE = re.compile(rf"""((?:[^{{}}"'\\]++|{STRING}|\\.?)*+)([{{}}]|\Z)""", re.S)
_LISTED = re.compile(rf"""(?:[^,("'\\]++|{STRING}|\((?:[^()]++|\([^()]*+\))*+\)?|\\.?)++""", re.S)
_DECLARATION = re.compile(rf"""(?:[^;("']++|{STRING}|\([^)]*+\)?)++""", re.S)
_ESCAPE = re.compile(r"\\(?:([0-9a-fA-F]{1,5})\s?|(.))", re.S)
_WORD = re.compile(r"(?:[^\s(]|\([^)]*+\)?)++")
_FONT = re.compile(
    r"(?<![\w.-])(0|[\d.]++(?:[a-z]++|%)|(?:x+-)?(?:small|medium|large)r?)(?![\w.])(?: ?/ ?\S++)?(.*)"
)
_GROUPS = ("@media", "@supports", "@container", "@scope")
_MAX_DEPTH = 16  # Of nested rules, each of which repeats its parent's selectors.
_MAX_NESTED_SELECTORS = 64
_SIDES = ("top", "right", "bottom", "left")
_SYNONYMS = {"background-color": "background", "text-decoration-line": "text-decoration", "flex-grow": "flex"}


class Rule(NamedTuple):
    selectors: list[str]
    declarations: str
    always: bool  # It applies on every screen and in print.


def rules(sheet: str, media: str) -> Iterator[Rule]:
    top = Rule([], "", _is_everywhere(media))
    around: list[Rule | None] = [top]  # None inside a rule such as @keyframes.
    for found in _UP_TO_BRACE.finditer(_without_comments(sheet)):
        (own, brace), outer = found.groups(), around[-1]
        if brace == "{":
            own, _, prelude = own.rpartition(";")
            around.append(_inner(outer, prelude.strip()) if outer and len(around) < _MAX_DEPTH else None)
        elif len(around) > 1:
            around.pop()
        if outer and outer.selectors and ":" in own:
            yield Rule(outer.selectors, own, outer.always)


def _inner(outer: Rule, prelude: str) -> Rule | None:
    if not prelude.startswith("@"):
        selectors = listed(prelude)
        if outer.selectors:
            selectors = [
                each.replace("&", parent, 1) if "&" in each else f"{parent} {each}"
                for parent in outer.selectors[:_MAX_NESTED_SELECTORS]
                for each in selectors[:_MAX_NESTED_SELECTORS]
            ]
        return Rule(selectors, "", outer.always)
    prelude = prelude.lower()
    if prelude.startswith("@layer"):
        return outer
    always = outer.always and _is_everywhere(prelude.removeprefix("@media"))
    return outer._replace(always=always) if prelude.startswith(_GROUPS) else None


def _is_everywhere(media: str) -> bool:
    names = {name.strip().removeprefix("only ") for name in media.lower().split(",")}
    return bool(names & {"", "all"}) or names >= {"screen", "print"}


def listed(selectors: str) -> list[str]:
    return [each.strip() for each in _LISTED.findall(selectors)] if "," in selectors else [selectors.strip()]


def unescaped(text: str) -> str:
    return _ESCAPE.sub(lambda found: found[2] or chr(int(found[1], 16)), text) if "\\" in text else text


def declarations(text: str) -> Iterator[tuple[str, str, bool]]:
    """Yield (property, value, important), in lower case and with shorthands taken apart."""
    for declaration in _DECLARATION.findall(_without_comments(text)):
        name, _, value = unescaped(declaration).lower().partition(":")
        value, _, priority = value.partition("!")
        if value := " ".join(value.split()):
            for longhand, part in _longhands(name.strip(), value):
                yield longhand, part, priority.strip() == "important"


def _longhands(name: str, value: str) -> list[tuple[str, str]]:
    if name == "background":
        # Anything but one colour is taken for a picture.
        return [(name, value), ("background-image", "none")]
    if name == "font":
        size, family = found.groups() if (found := _FONT.search(value)) else (value, value)
        weight = "bold" if "bold" in value.split() else "normal"
        return [("font-size", size), ("font-family", family), ("font-weight", weight)]
    if name in ("margin", "padding"):
        top, right, bottom, left = ((words := _WORD.findall(value)) * 4)[:4]
        values = top, right, bottom, right if len(words) == 3 else left
        return [(f"{name}-{side}", each) for side, each in zip(_SIDES, values, strict=True)]
    if name == "overflow":
        return [("overflow-x", value.split()[0]), ("overflow-y", value.split()[-1])]
    name = name.removeprefix("-webkit-")
    return [(_SYNONYMS.get(name, name), value)]


def _without_comments(text: str) -> str:
    return _COMMENT.sub(r"\1", text) if "/*" in text or "<!--" in text else text
