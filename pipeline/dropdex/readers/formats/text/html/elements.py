"""Decides what an element is: hidden, navigation, a link, struck out, a label or a tick box."""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass

from dropdex.readers.formats.text.html.styles import Styles


def _names(words: str) -> frozenset[str]:
    return frozenset(words.split())


_SKIPPED_TAGS = _names(
    "script style noscript template svg iframe object select button nav dialog rt rp annotation"
)
_SKIPPED_ROLES = _names("navigation search menu menubar toolbar contentinfo dialog")
HEADINGS = _names("h1 h2 h3 h4 h5 h6")
BLOCKS = HEADINGS | _names(
    "address article aside blockquote body caption center dd details div dl dt fieldset figcaption figure "
    "footer form header hr legend li main ol p pre section summary table td th title tr ul"
)
# A class name is only a hint ("menu" may list food), so these elements lose only text that is mostly links.
_NAVIGATION_NAME = re.compile(
    r"(?:^|[\s_-])(?:(?:top|side|main)?nav(?:bar|box|igation)?|menu|sidebar|breadcrumbs?|toc|footer|pagination|"
    r"skip\w*|jump|editsection|catlinks)(?:$|[\s_-])",
    re.I,
)
_COLLAPSIBLE_NAME = re.compile(r"faq|accordion|answer|tab-?(?:pane|content)", re.I)
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden", re.I)
_LABEL_NAME = re.compile(r"(?:^|[\s_-])(?:tag|badge|label|chip|pill|lozenge|selected-value)(?:$|\s)", re.I)
_TICKED_NAME = re.compile(r"(?:^|\s)(?:checkbox-(?:on|checked)|checked|is-checked)(?:$|\s)")
_UNTICKED_NAME = re.compile(r"(?:^|\s)(?:checkbox-(?:off|unchecked)|unchecked)(?:$|\s)")
# Confluence's storage format, as the nearest HTML elements.
_WIKI_TAGS = {
    **dict.fromkeys(("ac:rich-text-body", "ac:layout-cell", "ac:adf-content", "ac:caption"), "div"),
    **dict.fromkeys(("ac:task-id", "ac:task-uuid", "ac:placeholder", "ac:adf-attribute"), "template"),
    "ac:adf-fallback": "template",
    "ac:plain-text-body": "pre",
    "ac:task-list": "ul",
    "ac:task": "li",
}
_SHOWN_PARAMETERS = ("title", "key")  # A macro's other parameters are settings, such as a colour.


@dataclass(slots=True)
class Element:
    tag: str
    skipped: bool = False
    content: bool = False  # Within <main>, <article> or <section>.
    navigation: bool = False
    href: str | None = None
    struck: bool = False
    bold: bool = False
    separator: str = ""  # What parts the element from the text beside it, if it is drawn as a box.
    lists: int = 0  # How many lists it is inside.
    text_before: int = 0  # How many characters the page had shown at its start.
    fallback: str = ""  # The text to show if it has none.
    preformatted: bool = False
    item: bool = False
    collapsible: bool = False  # Within an accordion or tabs, whose hidden parts appear on a click.
    numbering: tuple[Iterator[int], str] | None = None
    heading: int = 0
    depth: int = 0


def html_tag(tag: str, attributes: Mapping[str, str]) -> str:
    if tag == "ac:parameter":
        return "label" if attributes.get("ac:name") in _SHOWN_PARAMETERS else "template"
    return _WIKI_TAGS.get(tag, tag)


def child(
    parent: Element, tag: str, attributes: Mapping[str, str], controlled: bool, styles: Styles
) -> Element:
    depth = parent.depth + (tag in BLOCKS)
    role = attributes.get("role", "")
    hidden = (
        attributes.get("hidden", "until-found") != "until-found"
        # aria-hidden marks icons and duplicates, but also a whole page that is behind a dialog.
        or (attributes.get("aria-hidden") == "true" and (tag not in BLOCKS or parent.depth > 2))
        or _HIDDEN_STYLE.search(attributes.get("style", ""))
    )
    # Collapsed answers and inactive tabs are hidden but are content. Their buttons are their titles.
    collapsed = role in ("tabpanel", "region") or "aria-labelledby" in attributes or tag in ("html", "body")
    names = f"{attributes.get('id', '')} {attributes.get('class', '')}"
    collapsible = parent.collapsible or (tag != "body" and _COLLAPSIBLE_NAME.search(names) is not None)
    collapsed = collapsed or controlled or (collapsible and tag in BLOCKS)
    expands = "aria-expanded" in attributes and not parent.navigation
    if tag == "button" and (parent.heading or expands or (collapsible and "copy" not in names)):
        tag = "span"
    boilerplate = tag in _SKIPPED_TAGS or role in _SKIPPED_ROLES or (tag == "footer" and not parent.content)
    if parent.skipped or boilerplate or (hidden and not collapsed):
        return Element(tag, skipped=True, depth=depth)
    content = tag in ("main", "article") or role == "main"
    named = tag not in ("html", "body") and _NAVIGATION_NAME.search(names)
    aside = (tag in ("header", "aside") and not parent.content) or role in ("banner", "complementary")
    return Element(
        tag,
        content=parent.content or content or tag in ("section", "blockquote"),
        # A wrapper such as "has-sidebar" also contains the main text, whose links must be kept.
        navigation=not content and tag != "p" and bool(parent.navigation or named or aside),
        href=attributes.get("href", parent.href) if tag == "a" else parent.href,
        struck=parent.struck or tag in ("del", "s", "strike") or styles.is_struck(attributes),
        bold=parent.bold or tag in ("b", "strong"),
        separator="" if tag in BLOCKS or parent.preformatted else _separator(attributes, styles),
        lists=parent.lists + (tag in ("ul", "ol")),
        fallback=attributes.get("datetime", "") if tag == "time" else "",
        preformatted=parent.preformatted or tag == "pre",
        item=parent.item or tag in ("li", "dt", "dd"),
        collapsible=collapsible,
        heading=int(tag[1]) if tag in HEADINGS else parent.heading,
        depth=depth,
    )


def _separator(attributes: Mapping[str, str], styles: Styles) -> str:
    if _LABEL_NAME.search(attributes.get("class", "")):
        return ", "
    return " " if "ac:name" in attributes or styles.is_box(attributes) else ""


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
