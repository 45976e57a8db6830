"""Replaces the tags of site generators (Hugo, Liquid, MDX) with the text that they would display."""

import re
from collections.abc import Callable, Mapping

from dropdex.model.content.blocks import Link

_TAG = re.compile(
    r"\{\{[<%](?P<hugo>(?:(?![>%]\}\}|\{\{[<%]).)*+)[>%]\}\}"
    r"|\{%(?P<liquid>(?:(?!%\}|\{%).)*+)%\}"
    r"|\{\{(?P<variable>[^{}]*+)\}\}"
    r"|\{: ?(?:[.#]|[\w-]+=|toc\b)[^{}]*+\}",  # Kramdown's attributes.
    re.S,
)
_NAME = re.compile(r"[-\s]*+/?\s*+([A-Za-z][\w./-]*+)")
_ARGUMENT = re.compile(
    r"""(?:([\w-]++)\s*+[=:](?!//)\s*+)?"""
    r"""(?:\{?(?:"([^"]*+)"|'([^']*+)'|`([^`]*+)`)\}?|(\{[^{}]*+\}|[^\s,"'`{]++))"""
)
_QUOTED = re.compile(r"""["']([^"']*+)["']""")
_SITE_VARIABLE = re.compile(r"\.[A-Z]|(?:site|page|layout|include|env|\$frontmatter)\.")
_ADDRESS = re.compile(
    r"(?:[a-z]+://|mailto:|\.{0,2}/)\S*|\S+\.(?:md|html?|pdf|png|jpe?g|gif|svg|webp)(?:#\S*)?"
)
_ADDRESS_TAGS = re.compile(r"(?:rel)?ref|page|link|download|(?:\w+_)?url|static|asset(?:_path)?")
# The positional arguments of these tags are code or ids.
_SILENT_TAGS = re.compile(
    r"if|els?if|unless|case|when|for|assign|set|capture|cycle|include\w*|render|import|extends|block|macro|"
    r"layout|param|partial|readfile|highlight|icon|octicon|youtube|vimeo|gist|tweet|tabs|data|ifversion"
)
_SHOWN_KEYS = re.compile(r"(?:title|text|caption|alt|label|name|summary|header|heading|description|content)$")
_ADDRESS_KEYS = ("href", "link", "url", "to", "src", "path")
_STYLE_KEYS = ("class", "classname", "style", "rel", "sizes", "srcset", "allow")


def expand(
    text: str, variables: Mapping[str, str], linked: Callable[[Link], str] = lambda link: link.text
) -> str:
    """A tag that is a link's address becomes that address. `linked` gives the text of a tag that is a link."""

    def replacement(found: re.Match[str]) -> str:
        before = text[max(0, found.start() - 4) : found.start()].rstrip()
        in_address = before.endswith(("](", '="', "='", "]:", "}}"))
        if found["variable"] is not None:
            return _variable(found["variable"].strip("- "), variables, found[0])
        if (body := found["hugo"] or found["liquid"]) is None:
            return ""
        if not (name := _NAME.match(body)):
            return found[0]
        shown, address = arguments(name[1], body[name.end() :].rstrip("-/ "))
        if address and not shown and in_address:
            return address
        if address:
            return linked(Link(shown, address))
        # Keep a title apart from the text that its tag encloses.
        return f"{shown} " if shown and text[found.end() : found.end() + 1].isalnum() else shown

    return _TAG.sub(replacement, text) if "{" in text else text


def arguments(name: str, text: str) -> tuple[str, str]:
    """The text that a tag's arguments display, and the address among them. An HTML tag has no `name`."""
    shown, address = [], ""
    for found in _ARGUMENT.finditer(text):
        key, bare = (found[1] or "").lower(), found[5]
        value = bare or found[2] or found[3] or found[4] or ""
        if key in _ADDRESS_KEYS:
            address = address or value
        elif key:
            is_text = _SHOWN_KEYS.search(key) or " " in value
            if is_text and key not in _STYLE_KEYS and not (bare and not bare.isalnum()):
                shown.append(value)
        elif name and not _SILENT_TAGS.fullmatch(name):
            if _ADDRESS.fullmatch(value) or (not address and _ADDRESS_TAGS.fullmatch(name)):
                address = address or value
            elif not bare or bare.replace(".", "").isalnum():
                # An image's last argument describes it, and the others are sizes and classes.
                if name.startswith(("image", "img")):
                    shown.clear()
                shown.append(value)
    return " ".join(dict.fromkeys(filter(None, shown))), address


def _variable(expression: str, variables: Mapping[str, str], typed: str) -> str:
    """An unknown name such as {{ customer }} stays, because it may be a blank in a form letter."""
    if quoted := _QUOTED.match(expression):
        return quoted[1]
    name = expression.partition("|")[0].strip()
    if (key := re.sub(r"^(?:page|\$frontmatter|\.Params|)\.", "", name).lower()) in variables:
        return variables[key]
    return "" if _SITE_VARIABLE.match(name) else typed
