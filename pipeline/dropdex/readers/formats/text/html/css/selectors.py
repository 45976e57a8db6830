"""Matches selectors against elements in the order in which they start, so that no tree is needed.

An element matches surely, possibly or not at all. It possibly matches `:hover`, or a class that a script adds.
"""

import re
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import NamedTuple

from dropdex.readers.formats.text.html.css.scripts import Scripts
from dropdex.readers.formats.text.html.css.syntax import STRING, listed, unescaped

NO, MAYBE, YES = 0, 1, 2  # So `min` is "and", and `max` is "or".
LAST_PLACES = ("last-child", "only-child", "last-of-type", "only-of-type")
LAST = " last"  # An attribute that the reader adds. It has "child" and "of-type" if the element is the last.

_NAME = r"(?:[\w-]|\\[0-9a-fA-F]{1,5}\s?|\\.|[^\0-\x7f])++"
_BRACKETS = rf"""\[(?:[^\]"']|{STRING})*+\]?"""
_PARENTHESES = r"\((?:[^()]++|\([^()]*+\))*+\)?"
_COMPOUND = re.compile(rf"\s*+([>+~]?)\s*+((?:{_NAME}|{_BRACKETS}|{_PARENTHESES}|[^\s>+~])++)")
_SIMPLE = re.compile(rf"(::?|[.#]|)({_NAME})({_PARENTHESES})?|({_BRACKETS})|([^*])", re.S)
_ATTRIBUTE = re.compile(rf"\[\s*+({_NAME})\s*+(?:([~|^$*]?=)\s*+({STRING}|{_NAME})\s*+([iIsS]?)\s*+)?\]")
_OPERATORS: dict[str, Callable[[str, str], bool]] = {
    "": lambda value, wanted: True,
    "=": str.__eq__,
    "~=": lambda value, wanted: wanted in value.split(),
    "|=": lambda value, wanted: f"{value}-".startswith(f"{wanted}-"),
    "^=": lambda value, wanted: bool(wanted) and value.startswith(wanted),
    "$=": lambda value, wanted: bool(wanted) and value.endswith(wanted),
    "*=": lambda value, wanted: bool(wanted) and wanted in value,
}
_STATE_ATTRIBUTES = ("aria-expanded", "aria-selected", "data-state", "data-open", "data-active")
# What one id, one class and one tag add to a selector's specificity.
_ID, _CLASS, _TAG = 1 << 20, 1 << 10, 1
_PLAIN_END = re.compile(r"(?:.*[\s>+~]|)([.#][\w-]++|[a-z][a-z\d]*+)")
_NAMED = re.compile(rf"[.#]{_NAME}")
_MAX_COMPOUNDS = 32  # In one selector.
_MAX_SIBLINGS = 256  # How many earlier children an open element keeps.
_MAX_PATHS = 4_096
# Selectors no longer match once they have cost this many tests, since rules times elements has no bound.
_FREE_TESTS, _TESTS_PER_ELEMENT = 1_000_000, 300

Matches = tuple[tuple[str, int], ...]  # Each selector, and how surely it matches.


class Simple(NamedTuple):
    kind: str  # "" for a tag, or one of "#", ".", "[", ":" and "::". "?" if it is not valid.
    name: str
    argument: str = ""
    operator: str = ""
    any_case: bool = False


class _Selector(NamedTuple):
    text: str
    steps: list[tuple[str, tuple[Simple, ...]]]  # Each compound, after the combinator on its left.
    needs: frozenset[str]  # Tags, ids and classes that the element or its ancestors must have.
    by_path: bool  # It asks for nothing else, such as an attribute or a sibling.


@dataclass(eq=False, slots=True)
class _Path:
    """What is the same for all elements with the same names, below ancestors with the same names."""

    names: frozenset[str] = frozenset()
    matched: Matches = ()
    undecided: tuple[_Selector, ...] = ()


@dataclass(slots=True)
class Node:
    tag: str
    attributes: Mapping[str, str]
    parent: "Node | None" = None
    previous: "Node | None" = None
    place: int = 1  # Among its parent's children.
    path: _Path | None = None
    last_child: "Node | None" = None
    # For each "~": up to which child, and the result.
    tested: dict[tuple[str, int], tuple[int, int]] | None = None


class Selectors:
    def __init__(self, scripts: Scripts) -> None:
        self.allowed_tests = _FREE_TESTS
        self.names: set[str] = set()  # The ids and classes in all selectors, with their "#" or ".".
        self._scripts = scripts
        self._waiting: dict[str, list[str]] = {}  # Most match nothing, so each is parsed when its key is met.
        self._parsed: dict[str, list[_Selector]] = {}
        self._paths: dict[tuple[_Path | None, str, str, str | None], _Path] = {}

    def add(self, texts: list[str]) -> None:
        self.names.update(map(unescaped, _NAMED.findall(",".join(texts))))
        for text in texts:
            found = "\\" not in text and _PLAIN_END.fullmatch(text)
            self._waiting.setdefault(found[1] if found else self._key(text), []).append(text)
            self._paths.clear()

    def _key(self, text: str) -> str:
        """A name that an element must have to be tested at all."""
        key = state = ""
        for kind, name, *_ in _compound(_COMPOUND.findall(f"* {text}")[-1][1])[0]:
            if kind == "." and self._scripts.may_add(name):
                state = kind + name
            elif kind in ("", ".", "#"):
                key = kind + name
        # A rule for ".show" alone does not say which elements a script gives that class.
        return key if key.startswith((".", "#")) else state or key or "*"

    def _parse(self, text: str) -> _Selector:
        steps = [(combinator, _compound(each)[0]) for combinator, each in _COMPOUND.findall(text)]
        needs, by_path = set(), True
        for (_, compound), (following, _) in pairwise([*steps, ("", ())]):
            is_sibling = following in ("+", "~")
            by_path &= not is_sibling and all(each.kind in ("", ".", "#", "::") for each in compound)
            for kind, name, *_ in () if is_sibling else compound:
                if kind in ("", "#") or (kind == "." and not self._scripts.may_add(name)):
                    needs.add(kind + name)
        return _Selector(text, steps if len(steps) <= _MAX_COMPOUNDS else [], frozenset(needs), by_path)

    def enter(self, parent: Node, tag: str, attributes: Mapping[str, str]) -> tuple[Node, Matches]:
        """Match the next child of `parent`."""
        self.allowed_tests += _TESTS_PER_ELEMENT
        node = Node(tag, attributes, parent, parent.last_child)
        if previous := node.previous:
            node.place, previous.last_child = previous.place + 1, None
            if not node.place % _MAX_SIBLINGS:
                previous.previous = None
        parent.last_child, name = node, f"#{attributes['id']}" if "id" in attributes else None
        key = parent.path, tag, attributes.get("class", ""), name if name in self.names else None
        if not (path := self._paths.get(key)):
            if len(self._paths) >= _MAX_PATHS:
                self._paths.clear()
            path = self._paths[key] = self._path(node, *key)
        node.path = path
        return node, path.matched + self._matches(path.undecided, node) if path.undecided else path.matched

    def _path(self, node: Node, above: _Path | None, tag: str, classes: str, name: str | None) -> _Path:
        keys = self.names.intersection([name, *[f".{each}" for each in classes.split()]]) | {"*", tag}
        names, found = above.names if above else frozenset(), []
        if not keys <= names:
            names |= keys
            self.allowed_tests -= len(names)
        for key in keys:
            if key in self._waiting:
                self._parsed.setdefault(key, []).extend(map(self._parse, self._waiting.pop(key)))
            if key in self._parsed:
                self.allowed_tests -= len(self._parsed[key])
                found += [each for each in self._parsed[key] if each.needs <= names and each.steps]
        if not found:
            return _Path(names)
        matched = self._matches([each for each in found if each.by_path], node)
        return _Path(names, matched, tuple([each for each in found if not each.by_path]))

    def _matches(self, selectors: Iterable[_Selector], node: Node) -> Matches:
        levels = [(each.text, self._match(each, len(each.steps) - 1, node)) for each in selectors]
        return tuple([pair for pair in levels if pair[1]])

    def _match(self, selector: _Selector, at: int, node: Node) -> int:
        """Of the selector up to the compound `at`."""
        self.allowed_tests -= 1
        if self.allowed_tests < 0:
            return MAYBE
        combinator, compound = selector.steps[at]
        level = self._test(compound, node)
        # A script may take a class off a wrapper. One such as "hidden" is on many elements that it never finds.
        if level == YES and at < len(selector.steps) - 1 and self._scripts.present:
            level -= any(each.kind == "." and each.name in self._scripts.switched for each in compound)
        if not level or not at:
            return level
        if combinator == "~":
            return min(level, self._match_earlier(selector, at - 1, node))
        best = NO
        while best < level and (other := node.previous if combinator == "+" else node.parent):
            best, node = max(best, self._match(selector, at - 1, other)), other
            if combinator or self.allowed_tests < 0:
                break
        return min(level, best)

    def _match_earlier(self, selector: _Selector, at: int, node: Node) -> int:
        """Of any earlier sibling. The parent keeps the answer, so each sibling is tested once."""
        parent = node.parent or node
        known = parent.tested = parent.tested or {}
        tested, best = known.get((selector.text, at), (1, NO))
        tested, best = (tested, best) if tested <= node.place else (1, NO)
        other = node
        while best < YES and other.place > tested and other.previous and self.allowed_tests >= 0:
            other = other.previous
            best = max(best, self._match(selector, at, other))
        known[selector.text, at] = node.place, (best := max(best, MAYBE * (other.place > tested)))
        return best

    def _test(self, compound: tuple[Simple, ...], subject: Node) -> int:
        level = YES
        for simple in compound:
            kind, name = simple.kind, simple.name
            if kind == ".":
                is_there = name in subject.attributes.get("class", "").split()
                found = YES if is_there else MAYBE * self._scripts.may_add(name)
            elif kind in ("", "#"):
                found = YES * (name == (subject.attributes.get("id") if kind else subject.tag))
            elif kind == "[":
                found = self._attribute(simple, subject)
            else:
                found = self._pseudo_class(simple, subject) if kind == ":" else MAYBE * (kind == "::")
            if not (level := min(level, found)):
                break
        return level

    def _attribute(self, simple: Simple, subject: Node) -> int:
        _, name, wanted, operator, any_case = simple
        value = subject.attributes.get(name)
        if (name, subject.tag) == ("open", "details") or (
            value is not None and self._scripts.present and name in _STATE_ATTRIBUTES
        ):
            return MAYBE
        if value is not None and any_case:
            value, wanted = value.lower(), wanted.lower()
        return YES * (value is not None and _OPERATORS[operator](value, wanted))

    def _pseudo_class(self, simple: Simple, subject: Node) -> int:
        name, argument = simple.name, simple.argument
        if name in ("not", "is", "where"):
            options = _options(argument)
            found = MAYBE if options is None else max(self._test(each, subject) for each, _ in options)
            return YES - found if name == "not" else found
        if name in ("first-child", "nth-child"):
            return _is_nth(subject.place, argument or "1")
        if name in ("first-of-type", "nth-of-type"):
            place, first = 1, subject
            while first.previous:
                place, first = place + (first.previous.tag == subject.tag), first.previous
            self.allowed_tests -= subject.place - first.place
            return _is_nth(place, argument or "1") if first.place == 1 else MAYBE
        if name in LAST_PLACES:
            kind = name.partition("-")[2]
            is_first = self._pseudo_class(Simple(":", f"first-{kind}"), subject) if "only" in name else YES
            last = subject.attributes.get(LAST)
            return min(is_first, MAYBE if last is None else YES * (kind in last))
        if name in ("root", "empty"):  # An empty element has no text to show or hide.
            return YES * (name == "root" and subject.tag == "html")
        if name == "checked" and subject.tag not in ("input", "option"):
            return NO
        return MAYBE if name != "target" or "id" in subject.attributes or subject.tag == "a" else NO


@lru_cache(maxsize=4096)
def weighed(selector: str) -> tuple[int, str]:
    """Its specificity, and the pseudo-element that it styles, such as "before"."""
    compounds = [_compound(text) for _, text in _COMPOUND.findall(selector)]
    drawn = next((each.name for each in compounds[-1][0] if each.kind == "::"), "")
    return sum(specificity for _, specificity in compounds), drawn


@lru_cache(maxsize=4096)
def _compound(text: str) -> tuple[tuple[Simple, ...], int]:
    """Its simple selectors, and its specificity."""
    parts, specificity = [], 0
    for kind, name, argument, brackets, _ in _SIMPLE.findall(text):
        if found := brackets and _ATTRIBUTE.fullmatch(brackets):
            name, operator, value, flag = found.groups("")
            value = value[1:-1] if value.startswith(("'", '"')) else value
            part = Simple("[", unescaped(name).lower(), unescaped(value), operator, flag.lower() == "i")
        elif name:
            name = unescaped(name if kind in (".", "#") else name.lower())
            is_element = kind == ":" and name in ("before", "after", "first-line", "first-letter")
            part = Simple("::" if is_element else kind, name, argument[1:-1])
        else:
            part = Simple("?", "")
        parts.append(part)
        if part.kind == ":" and name in ("not", "is") and (options := _options(part.argument)):
            specificity += max(each for _, each in options)
        elif (part.kind, name) != (":", "where"):
            specificity += {"#": _ID, "": _TAG, "::": _TAG}.get(part.kind, _CLASS)
    return tuple(parts), specificity


@lru_cache(maxsize=1024)
def _options(argument: str) -> list[tuple[tuple[Simple, ...], int]] | None:
    """The compounds in the parentheses of `:is` or `:not`. None if they have combinators."""
    texts = listed(argument)
    return [_compound(text) for text in texts] if texts and all(map(_COMPOUND.fullmatch, texts)) else None


@lru_cache(maxsize=1024)
def _is_nth(place: int, argument: str) -> int:
    from tinycss2.nth import parse_nth

    try:
        step, first = parse_nth(argument)
    except (StopIteration, AttributeError, TypeError, ValueError):  # As for "+", "2n +" and "2 of p".
        return MAYBE
    return YES if place == first or (step and (place - first) % step == 0 < (place - first) // step) else NO
