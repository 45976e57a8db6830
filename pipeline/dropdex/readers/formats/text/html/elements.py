"""Decides what an element is: hidden, navigation, a link, struck out, a label or a tick box."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from dropdex.readers.formats.text.html.css import Look, Node, Scripts, Styles
from dropdex.readers.formats.text.html.tags import BLOCKS, HEADINGS


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SKIPPED_TAGS = _names(
    "script style noscript svg iframe object select datalist button nav dialog rt rp annotation"
)
_SKIPPED_ROLES = _names("navigation search menu menubar toolbar contentinfo dialog")
# A class name is only a hint ("menu" may list food), so these elements lose only text that is mostly links.
_NAVIGATION_NAME = re.compile(
    r"[\s_-](?:(?:top|side|main)?nav(?:bar|box|igation)?|menu|sidebar|breadcrumbs?|toc|footer|pagination|"
    r"skip\w*|jump|editsection|catlinks)[\s_-]"
)
_COLLAPSIBLE_NAME = re.compile(r"faq|accordion|answer|tab-?(?:pane|content)")
_ICON_NAME = re.compile(r"icon|symbol|glyph", re.I)
# A formula is drawn as a picture or in many boxes, and its MathML is hidden beside that.
_FORMULA_NAME = re.compile(r"mathml|assistive-mml", re.I)
_DRAWN_FORMULA_NAME = re.compile(r"katex|mjx|math(?:jax|\b)|mwe-math", re.I)
_LIVE_TEMPLATE = ("shadowroot", "v-", "x-", "#")  # With such an attribute, a <template> is rendered.
_LABEL_NAME = re.compile(r"[\s_-](?:tag|badge|label|chip|pill|lozenge|selected-value)\s")
_TICK_NAME = re.compile(
    r"(?<!\S)(?:(checkbox-on|(?:checkbox-|is-)?checked)|checkbox-off|(?:checkbox-)?unchecked)(?!\S)"
)
# Confluence's storage format, as the nearest HTML elements.
_WIKI_TAGS = {
    **dict.fromkeys(("ac:rich-text-body", "ac:layout-cell", "ac:adf-content", "ac:caption"), "div"),
    **dict.fromkeys(("ac:task-id", "ac:task-uuid", "ac:placeholder", "ac:adf-attribute"), "script"),
    "ac:adf-fallback": "script",
    "ac:plain-text-body": "pre",
    "ac:task-list": "ul",
    "ac:task": "li",
}
_SHOWN_PARAMETERS = ("title", "key")  # A macro's other parameters are settings, such as a colour.


@dataclass(slots=True)
class Element:
    tag: str
    attributes: Mapping[str, str]
    look: Look
    node: Node
    depth: int = 0
    skipped: bool = False
    content: bool = False  # Within <main>, <article> or <section>.
    navigation: bool = False
    href: str | None = None
    separator: str = ""  # What parts the element from the text beside it, if it is drawn as a box.
    lists: int = 0  # How many lists it is inside.
    preformatted: bool = False
    item: bool = False
    collapsible: bool = False  # Within an accordion or tabs, whose buttons are titles.
    heading: int = 0
    is_button: bool = False
    unspoken: bool = False  # Screen readers skip it. It is still seen, but may be an icon or a copy.
    icon: bool = False
    text_before: int = 0  # How many pieces of text the page had shown at its start.
    fallback: str = ""  # The text to show if it has none.
    numbering: tuple[Iterator[int], str] | None = None
    last_child: "Element | None" = None
    body: Node | None = None  # Of a table: the <tbody> that a browser puts around bare rows.


def html_tag(tag: str, attributes: Mapping[str, str]) -> str:
    if tag == "ac:parameter":
        return "label" if attributes.get("ac:name") in _SHOWN_PARAMETERS else "script"
    return _WIKI_TAGS.get(tag, tag)


def root(styles: Styles) -> Element:
    return Element("", {}, styles.root, Node("", {}))


def child(parent: Element, tag: str, attributes: Mapping[str, str], styles: Styles) -> Element:
    is_block = tag in BLOCKS
    depth = parent.depth + is_block
    if parent.skipped or parent.look.gone:
        return Element(
            tag, attributes, parent.look, parent.node, depth, parent.skipped or tag in _SKIPPED_TAGS
        )
    node, look = _styled(parent, tag, attributes, styles)
    if look.opened and _opens(parent, tag, attributes, styles.scripts):
        look = look.opened
    role, classes = attributes.get("role"), attributes.get("class", "")
    navigation, collapsible, is_label = _hints(tag, attributes.get("id", ""), classes)
    collapsible = collapsible or parent.collapsible
    if is_button := tag == "button":
        expands = "aria-expanded" in attributes and not parent.navigation
        tag = "span" if parent.heading or expands or (collapsible and "copy" not in classes) else tag
    content = tag in ("main", "article") or role == "main"
    aside = (tag in ("header", "aside") and not parent.content) or role in ("banner", "complementary")
    preformatted = parent.preformatted or tag == "pre"
    is_box = look.is_box or "ac:name" in attributes
    # The arguments are not named, which takes a third of the time.
    parent.last_child = element = Element(
        tag,
        attributes,
        look,
        node,
        depth,
        tag in _SKIPPED_TAGS or role in _SKIPPED_ROLES or (tag == "footer" and not parent.content),
        parent.content or content or tag in ("section", "blockquote"),
        # A wrapper such as "has-sidebar" also contains the main text, whose links must be kept.
        not content and tag != "p" and (parent.navigation or navigation or aside),
        attributes.get("href", parent.href) if tag == "a" else parent.href,
        "" if is_block or preformatted or look.gone else ", " if is_label else " " * is_box,
        parent.lists + (tag in ("ul", "ol")),
        preformatted,
        parent.item or tag in ("li", "dt", "dd"),
        collapsible,
        int(tag[1]) if tag in HEADINGS else parent.heading,
        is_button,
    )
    if parent.unspoken or attributes.get("aria-hidden") == "true":
        element.unspoken, element.icon = True, tag == "i" or bool(_ICON_NAME.search(classes))
        element.skipped |= not parent.unspoken and bool(_DRAWN_FORMULA_NAME.search(tag + classes))
    return element


@lru_cache(maxsize=1024)
def _hints(tag: str, name: str, classes: str) -> tuple[bool, bool, bool]:
    """Whether an element's id and classes suggest navigation, an accordion and a label."""
    if tag in ("html", "body"):
        return False, False, False
    names = f" {name} {classes} ".lower()
    is_label = bool(_LABEL_NAME.search(names, len(name) + 1))
    return bool(_NAVIGATION_NAME.search(names)), bool(_COLLAPSIBLE_NAME.search(names)), is_label


def _styled(parent: Element, tag: str, attributes: Mapping[str, str], styles: Styles) -> tuple[Node, Look]:
    if tag in ("head", "title"):
        return Node("", {}), Look()
    if tag == "template" and not any(name.startswith(_LIVE_TEMPLATE) for name in attributes):
        return Node("", {}), Look(hidden=True, gone=True, removed=True)
    above = parent.node
    if tag == "tr" and parent.tag == "table":
        above = parent.body = parent.body or styles.enter(above, parent.look, "tbody", {})[0]
    return styles.enter(above, parent.look, tag, attributes)


def _opens(parent: Element, tag: str, attributes: Mapping[str, str], scripts: Scripts) -> bool:
    """Whether something on the page shows this hidden element. Its name alone does not say so."""
    role, classes = attributes.get("role"), attributes.get("class", "")
    is_meant = tag in ("html", "body") or role == "tabpanel" or _FORMULA_NAME.search(tag + classes)
    if is_meant or scripts.may_show(attributes):
        return True
    is_panel = role == "region" or parent.collapsible or _hints(tag, "", classes)[1]
    before = parent.last_child
    titles = [before, before.last_child] if before and before.heading else [before]
    return any(
        scripts.is_switch(each.tag, each.attributes) or (is_panel and each.is_button)
        for each in titles
        if each
    )


def ticked(tag: str, attributes: Mapping[str, str]) -> bool | None:
    """The state of a tick box or a task. None for any other element."""
    if tag == "input":
        is_box = attributes.get("type", "").lower() in ("checkbox", "radio")
        opens_menu = attributes.get("role") == "button" or "toggle" in attributes.get("class", "")
        return "checked" in attributes if is_box and not opens_menu else None
    if tag == "en-todo":  # Evernote.
        return attributes.get("checked") == "true"
    if state := attributes.get("aria-checked") or attributes.get("data-checked"):
        return state == "true"
    if "data-tag" in attributes and attributes["data-tag"].startswith("to-do"):  # OneNote.
        return attributes["data-tag"].endswith(":completed")
    names = attributes.get("class", "")
    if "checkbox" in names or tag == "li":
        if "check" in names and (found := _TICK_NAME.search(names)):
            return bool(found[1])
        if "data-inline-task-id" in attributes:
            return False
    return None
