"""Decides what an element is: hidden, navigation, a link, struck out, a label or a tick box."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import lru_cache

from dropdex.readers.formats.text.html.css import Look, Node, Styles
from dropdex.readers.formats.text.html.tags import BLOCKS, HEADINGS


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SKIPPED_TAGS = _names(
    "script style noscript svg iframe object select datalist button nav dialog rt rp annotation"
)
_SKIPPED_ROLES = _names("navigation search menu menubar toolbar contentinfo dialog")
# A class name is only a hint ("menu" may list food), so these elements lose only text that is mostly links.
_NAVIGATION_NAME = re.compile(
    r"(?:^|[\s_-])(?:(?:top|side|main)?nav(?:bar|box|igation)?|menu|sidebar|breadcrumbs?|toc|footer|pagination|"
    r"skip\w*|jump|editsection|catlinks)(?:$|[\s_-])",
    re.I,
)
_COLLAPSIBLE_NAME = re.compile(r"faq|accordion|answer|tab-?(?:pane|content)", re.I)
# A formula is drawn as a picture or in many boxes, and its MathML is hidden beside that.
_FORMULA_NAME = re.compile(r"mathml|assistive-mml", re.I)
_DRAWN_FORMULA_NAME = re.compile(r"katex|mjx|math", re.I)
_LIVE_TEMPLATE = ("shadowroot", "v-", "x-", "#")  # With such an attribute, a <template> is rendered.
_LABEL_NAME = re.compile(r"(?:^|[\s_-])(?:tag|badge|label|chip|pill|lozenge|selected-value)(?:$|\s)", re.I)
_TICKED_NAME = re.compile(r"(?:^|\s)(?:checkbox-(?:on|checked)|checked|is-checked)(?:$|\s)")
_UNTICKED_NAME = re.compile(r"(?:^|\s)(?:checkbox-(?:off|unchecked)|unchecked)(?:$|\s)")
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
    look: Look
    node: Node
    skipped: bool = False
    content: bool = False  # Within <main>, <article> or <section>.
    navigation: bool = False
    href: str | None = None
    separator: str = ""  # What parts the element from the text beside it, if it is drawn as a box.
    lists: int = 0  # How many lists it is inside.
    text_before: int = 0  # How many pieces of text the page had shown at its start.
    fallback: str = ""  # The text to show if it has none.
    preformatted: bool = False
    item: bool = False
    collapsible: bool = False  # Within an accordion or tabs, whose hidden parts appear on a click.
    numbering: tuple[Iterator[int], str] | None = None
    heading: int = 0
    depth: int = 0
    after_switch: bool = False  # Its last child is one whose click may show the next.
    body: Node | None = None  # Of a table: the <tbody> that a browser puts around bare rows.


def html_tag(tag: str, attributes: Mapping[str, str]) -> str:
    if tag == "ac:parameter":
        return "label" if attributes.get("ac:name") in _SHOWN_PARAMETERS else "script"
    return _WIKI_TAGS.get(tag, tag)


def root(styles: Styles) -> Element:
    return Element("", styles.root, Node("", {}))


def child(
    parent: Element, tag: str, attributes: Mapping[str, str], controlled: bool, styles: Styles
) -> Element:
    is_block = tag in BLOCKS
    depth = parent.depth + is_block
    if parent.skipped or parent.look.gone:
        return Element(tag, parent.look, parent.node, parent.skipped or tag in _SKIPPED_TAGS, depth=depth)
    role, is_page = attributes.get("role", ""), tag in ("html", "body")
    names = f"{attributes.get('id', '')} {attributes.get('class', '')}" if attributes and not is_page else ""
    named_navigation, named_collapsible, is_formula, is_label = _hints(names)
    collapsible = parent.collapsible or named_collapsible
    # Collapsed answers and inactive tabs are hidden but are content. Their buttons are their titles.
    collapsed = role in ("tabpanel", "region") or "aria-labelledby" in attributes or is_page or controlled
    collapsed = collapsed or (collapsible and is_block) or is_formula or tag == "mjx-assistive-mml"
    node, look = _styled(parent, tag, attributes, collapsed, styles)
    expands = "aria-expanded" in attributes and not parent.navigation
    if tag == "button" and (parent.heading or expands or (collapsible and "copy" not in names)):
        tag = "span"
    skipped = tag in _SKIPPED_TAGS or role in _SKIPPED_ROLES or (tag == "footer" and not parent.content)
    # aria-hidden marks icons and duplicates, but also a whole page that is behind a dialog.
    if attributes.get("aria-hidden") == "true" and (not is_block or parent.depth > 2):
        # The other copy may be one for screen readers alone, which is left out.
        is_only_copy = styles.clips and not _DRAWN_FORMULA_NAME.search(tag + names)
        skipped = skipped or not (collapsed or look.hidden or is_only_copy)
    content = tag in ("main", "article") or role == "main"
    aside = (tag in ("header", "aside") and not parent.content) or role in ("banner", "complementary")
    preformatted = parent.preformatted or tag == "pre"
    is_box = look.is_box or "ac:name" in attributes
    return Element(
        tag,
        look,
        node,
        skipped,
        content=parent.content or content or tag in ("section", "blockquote"),
        # A wrapper such as "has-sidebar" also contains the main text, whose links must be kept.
        navigation=not content and tag != "p" and (parent.navigation or named_navigation or aside),
        href=attributes.get("href", parent.href) if tag == "a" else parent.href,
        separator="" if is_block or preformatted or look.gone else ", " if is_label else " " * is_box,
        lists=parent.lists + (tag in ("ul", "ol")),
        fallback=attributes.get("datetime", "") if tag == "time" else "",
        preformatted=preformatted,
        item=parent.item or tag in ("li", "dt", "dd"),
        collapsible=collapsible,
        heading=int(tag[1]) if tag in HEADINGS else parent.heading,
        depth=depth,
    )


@lru_cache(maxsize=1024)
def _hints(names: str) -> tuple[bool, ...]:
    """What an element's id and classes suggest."""
    found = [pattern.search(names) for pattern in (_NAVIGATION_NAME, _COLLAPSIBLE_NAME, _FORMULA_NAME)]
    return tuple(map(bool, [*found, _LABEL_NAME.search(names.partition(" ")[2])]))


def _styled(
    parent: Element, tag: str, attributes: Mapping[str, str], opens: bool, styles: Styles
) -> tuple[Node, Look]:
    if tag in ("head", "title"):
        return Node("", {}), Look()
    if tag == "template" and not any(name.startswith(_LIVE_TEMPLATE) for name in attributes):
        return Node("", {}), Look(hidden=True, gone=True, removed=True)
    if styles.scripts.present:
        is_widget = "class" in attributes and styles.scripts.acts_on(attributes["class"])
        opens = opens or is_widget or parent.after_switch or attributes.get("id") in styles.scripts.ids
        parent.after_switch = is_widget or tag == "button" or "onclick" in attributes
    above = parent.node
    if tag == "tr" and parent.tag == "table":
        above = parent.body = parent.body or styles.enter(above, parent.look, "tbody", {}, False)[0]
    return styles.enter(above, parent.look, tag, attributes, opens)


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
    if (state := attributes.get("data-tag", "")).startswith("to-do"):  # OneNote.
        return state.endswith(":completed")
    names = attributes.get("class", "")
    if "checkbox" in names or tag == "li":
        if _TICKED_NAME.search(names):
            return True
        if _UNTICKED_NAME.search(names) or "data-inline-task-id" in attributes:
            return False
    return None
