"""Matches selectors against elements in the order in which they start, so that no tree is needed.

An element matches surely, possibly or not at all. It possibly matches `:hover`, or a class that a script adds.
"""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from dropdex.readers.formats.text.html.css.scripts import Scripts
from dropdex.readers.formats.text.html.css.syntax import STRING, listed, unescaped

NO, MAYBE, YES = 0, 1, 2  # So `min` is "and", and `max` is "or".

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
_COPIES_PER_TEST = 20  # Copying this many matches takes about as long as testing one step.

Matches = dict["Step", int]


class Simple(NamedTuple):
    kind: str  # "" for a tag, or one of "#", ".", "[", ":" and "::". "?" if it is not valid.
    name: str
    argument: str = ""
    operator: str = ""
    any_case: bool = False


@dataclass(eq=False, slots=True)
class Step:
    """A selector up to the end of one of its compounds. Selectors that begin alike share their steps."""

    previous: "Step | None"
    combinator: str
    compound: tuple[Simple, ...]
    specificity: int
    is_only_key: bool = False  # Every element that has its key matches its compound.
    followed_by: str = ""  # The combinators that stand after it in some selector.


@dataclass(slots=True)
class Node:
    """An open element, with the steps that its descendants and its next child can go on from."""

    matched: Matches = field(default_factory=dict)
    within: Matches = field(default_factory=dict)  # Matched by it or by an ancestor.
    last_child: Matches = field(default_factory=dict)
    any_child: Matches = field(default_factory=dict)
    children: dict[str, int] = field(default_factory=dict)  # How many it has had, by tag.
    count: int = 0  # And in all.


class _Subject(NamedTuple):
    tag: str
    attributes: Mapping[str, str]
    classes: list[str]
    parent: Node


class Selectors:
    def __init__(self, scripts: Scripts) -> None:
        self.tried = 0  # How many steps have been tested, which is a measure of the time spent.
        self._scripts = scripts
        self._steps: dict[tuple[Step | None, str, str], Step] = {}
        self._by_key: dict[str, list[Step]] = {}

    def names_class(self, name: str) -> bool:
        return f".{name}" in self._by_key

    def add(self, selector: str) -> Step | None:
        """The selector's last step."""
        step, compounds = None, _COMPOUND.findall(selector)
        for number, (combinator, text) in enumerate(compounds, 1):
            previous, combinator = step, combinator or " "
            if not (step := self._steps.get((previous, combinator, text))):
                compound, specificity = _compound(text)
                step = Step(
                    previous, combinator, compound, specificity + (previous.specificity if previous else 0)
                )
                self._steps[previous, combinator, text] = step
                key = self._key(compound, number == len(compounds))
                self._by_key.setdefault(key, []).append(step)
                step.is_only_key = [key] == [
                    each.kind + each.name for each in compound
                ] and not self._scripts.may_remove(key[1:])
                if previous and combinator not in previous.followed_by:
                    previous.followed_by += combinator
        return step

    def _key(self, compound: tuple[Simple, ...], is_last: bool) -> str:
        """A name that an element must have to be tested at all."""
        key = state = ""
        for kind, name, *_ in compound:
            if kind == "." and self._scripts.may_add(name):
                state = kind + name
            elif kind in ("", ".", "#"):
                key = kind + name
        # A rule for ".show" alone does not say which elements a script gives that class.
        return (state if is_last and not key.startswith((".", "#")) else "") or key or "*"

    def enter(self, parent: Node, tag: str, attributes: Mapping[str, str]) -> Node:
        """Match the next child of `parent`."""
        parent.children[tag] = parent.children.get(tag, 0) + 1
        parent.count += 1
        by_key, classes = self._by_key, attributes.get("class", "").split()
        steps = by_key.get("*", []) + by_key.get(tag, [])
        for name in classes:
            steps += by_key.get(f".{name}", ())
        if "id" in attributes:
            steps += by_key.get(f"#{attributes['id']}", ())
        self.tried += len(steps)
        matched: Matches = {}
        for step in steps:
            level = YES
            if step.previous:
                if (combinator := step.combinator) == " ":
                    before = parent.within
                else:
                    before = (
                        parent.matched
                        if combinator == ">"
                        else parent.last_child
                        if combinator == "+"
                        else parent.any_child
                    )
                if not (level := before.get(step.previous, NO)):
                    continue
            if step.is_only_key or (
                level := min(level, self._test(step.compound, _Subject(tag, attributes, classes, parent)))
            ):
                matched[step] = level
        within, parent.last_child = parent.within, matched
        for step, level in matched.items():
            if " " in step.followed_by and within.get(step, NO) < level:
                within = dict(within) if within is parent.within else within
                within[step] = level
                self.tried += len(within) // _COPIES_PER_TEST
            if "~" in step.followed_by:
                parent.any_child[step] = max(level, parent.any_child.get(step, NO))
        return Node(matched, within, {}, {}, {})

    def _test(self, compound: tuple[Simple, ...], subject: _Subject) -> int:
        level = YES
        for simple in compound:
            kind, name = simple.kind, simple.name
            if kind == ".":
                if name in subject.classes:
                    found = MAYBE if self._scripts.may_remove(name) else YES
                else:
                    found = MAYBE if self._scripts.may_add(name) else NO
            elif kind in ("", "#"):
                found = YES * (name == (subject.attributes.get("id") if kind else subject.tag))
            elif kind == "[":
                found = self._attribute(simple, subject)
            else:
                found = self._pseudo_class(simple, subject) if kind == ":" else MAYBE * (kind == "::")
            if not (level := min(level, found)):
                break
        return level

    def _attribute(self, simple: Simple, subject: _Subject) -> int:
        _, name, wanted, operator, any_case = simple
        value = subject.attributes.get(name)
        if (name, subject.tag) == ("open", "details") or (
            value is not None and self._scripts.present and name in _STATE_ATTRIBUTES
        ):
            return MAYBE
        if value is not None and any_case:
            value, wanted = value.lower(), wanted.lower()
        return YES * (value is not None and _OPERATORS[operator](value, wanted))

    def _pseudo_class(self, simple: Simple, subject: _Subject) -> int:
        name, argument = simple.name, simple.argument
        if name in ("not", "is", "where"):
            options = _options(argument)
            found = MAYBE if options is None else max(self._test(each, subject) for each, _ in options)
            return YES - found if name == "not" else found
        if name in ("first-child", "nth-child", "first-of-type", "nth-of-type"):
            place = subject.parent.count if name.endswith("child") else subject.parent.children[subject.tag]
            return _is_nth(place, argument or "1")
        if name in ("root", "empty"):  # An empty element has no text to show or hide.
            return YES * (name == "root" and subject.tag == "html")
        if name == "checked" and subject.tag not in ("input", "option"):
            return NO
        return MAYBE if name != "target" or "id" in subject.attributes or subject.tag == "a" else NO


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
def _nth(argument: str) -> tuple[int, int] | None:
    from tinycss2.nth import parse_nth

    try:
        return parse_nth(argument)  # type: ignore[no-any-return]
    except (StopIteration, AttributeError, ValueError):  # As for "+" and "2n +".
        return None


def _is_nth(place: int, argument: str) -> int:
    if not (found := _nth(argument)):
        return MAYBE
    step, first = found
    return YES * (
        place == first or (step != 0 and (place - first) % step == 0 and (place - first) // step > 0)
    )
