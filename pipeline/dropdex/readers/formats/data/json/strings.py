"""Turns a JSON string into text: HTML is read as it is displayed, and base64 data is left out."""

import base64
import html
import re

from dropdex.model.content.blocks import Link
from dropdex.readers.document import ParsedFile, Source
from dropdex.text.cleaning import clean

_DATA_URL = re.compile(r"data:[\w/+.-]{0,80}(?:;[\w=.-]{1,40}){0,3};base64,[\w+/=%-]*+(?:\n[\w+/=]{40,}+)*+")
_BASE64 = re.compile(r"(?:[A-Za-z0-9+/_-]{60,}+\n)*+[A-Za-z0-9+/_-]*+={0,2}")
_MIN_BASE64 = 100  # A shorter string may be an id or a checksum that somebody looks for.
_TAG = re.compile(r"<(/?)([A-Za-z][\w:]*+)(?:\s[^<>]*+)?/?>")
_HTML_TAGS = re.compile(
    r"a|b|blockquote|body|br|code|del|div|em|font|h[1-6r]|html|i|img|li|[ou]l|p|pre|s|section|span|strong|"
    r"su[bp]|t[dhr]|table|tbody|thead|template|u|ac:\w+",
    re.I,
)
_ENTITY = re.compile(r"&(?:[a-zA-Z]{2,8}|#\d{1,7}|#x[\da-fA-F]{1,6});")


def read(value: str, source: Source, document: ParsedFile) -> tuple[str, tuple[Link, ...]]:
    """What the HTML does not show is counted in `document`."""
    text = clean(value).strip()
    if len(text) >= _MIN_BASE64 and _is_base64(text):
        return _decoded(text), ()
    if text.startswith("&lt;") and _is_html(html.unescape(text)):  # Some exports escape their HTML.
        text = html.unescape(text)
    if "<" in text and _is_html(text):
        return _displayed(text, source, document)
    if ";" in text:
        text = clean(_ENTITY.sub(lambda found: html.unescape(found[0]), _DATA_URL.sub("", text))).strip()
    return text, ()


def _is_base64(text: str) -> bool:
    """Hexadecimal digits, gene sequences and paths use the same letters, but not this mix of cases."""
    if not _BASE64.fullmatch(text):
        return False
    start = text[:2_000]
    upper, lower = sum(map(str.isupper, start)), sum(map(str.islower, start))
    return upper > len(start) / 4 and lower > 0 and any(map(str.isdigit, start))


def _decoded(data: str) -> str:
    """The text that the data encodes, or nothing if it is binary."""
    try:
        text = base64.urlsafe_b64decode(f"{data}==").decode()
    except ValueError:
        return ""
    return clean(text).strip() if "".join(text.split()).isprintable() else ""


def _is_html(text: str) -> bool:
    """A sentence that only mentions a tag, or has other words in angle brackets, is not HTML."""
    tags = _TAG.findall(text)
    closed = {name for slash, name in tags if slash}
    known = {name for _, name in tags if _HTML_TAGS.fullmatch(name)}
    if not any(name in closed or name.lower() == "br" for name in known):
        return False
    return text.startswith("<") or all(name in known or name in closed for _, name in tags)


def _displayed(markup: str, source: Source, document: ParsedFile) -> tuple[str, tuple[Link, ...]]:
    from dropdex.readers.builder import build_unmasked
    from dropdex.readers.formats.text.html import fragment

    lines, links = [], list[Link]()
    for block in build_unmasked(fragment(markup, source), source, document):
        labelled = "; ".join(f"{name}: {cell}" if name else cell for name, cell in block.cells)
        lines.append((block.shown and block.shown.text) or block.text or labelled)
        links += block.links
    return "\n".join(lines), tuple(links)
