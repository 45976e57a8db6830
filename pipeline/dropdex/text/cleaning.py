"""Text cleaning. Clean text is in NFC and has no control characters except the line feed."""

import re
import unicodedata

_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
# Terminal colour codes, controls, soft hyphens, zero-width spaces, surrogates, BOMs and non-characters.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ud800-\udfff\ufeff\ufffe\uffff]"
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")
SUPERSCRIPTS = str.maketrans("0123456789+-−–", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻⁻")
SUBSCRIPTS = str.maketrans("0123456789+-−–", "₀₁₂₃₄₅₆₇₈₉₊₋₋₋")
_MAX_ADDRESS = 2_000
_EXPONENT = re.compile(r"[-+−]?[0-9]+")


def clean(text: str) -> str:
    if not text.isprintable():
        text = _INVISIBLE.sub("", _LINE_END.sub("\n", text)).replace("\t", " ")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def squeeze(text: str) -> str:
    """Clean text on one line, with single spaces."""
    return " ".join(clean(text).split())


def superscript(text: str, before: str) -> str:
    """Write digits after a number as superscripts, so that 10 with the exponent 6 does not become 106."""
    return text.translate(SUPERSCRIPTS) if before[-1:].isdecimal() and _EXPONENT.match(text) else text


def is_unspaced(character: str) -> bool:
    """Whether the character belongs to a script that puts no space between words."""
    return _UNSPACED.match(character) is not None


def line_separator(before: str, after: str) -> str:
    """The text that replaces a line break within a paragraph: a space, or nothing in scripts without spaces."""
    return "" if is_unspaced(before[-1:]) and is_unspaced(after[:1]) else " "


def struck(text: str) -> str:
    """Mark text that is struck out, as Markdown does."""
    return text.replace(words, f"~~{words}~~", 1) if (words := text.strip()) else text


def is_address(url: str) -> bool:
    """Whether a link leads to something other than a script, embedded data or a place on the same page."""
    return 0 < len(url) <= _MAX_ADDRESS and not url.lower().startswith(("#", "javascript:", "data:"))
