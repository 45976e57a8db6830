"""The one meaning of clean text: NFC, with no control character but the line feed."""

import re
import unicodedata

_LINE_END = re.compile("\r\n?|[\v\f\x85\u2028\u2029]")
# Terminal colour codes, controls, soft hyphens, zero-width spaces, surrogates, BOMs and non-characters.
_INVISIBLE = re.compile(
    r"\x1b\[[0-9;]*[A-Za-z]|[\x00-\x08\x0e-\x1f\x7f-\x9f\xad\u200b\u2060\ud800-\udfff\ufeff\ufffe\uffff]"
)
_UNSPACED = re.compile("[\u0e00-\u0eff\u3000-\u30ff\u3400-\u9fff\uf900-\ufaff\uff00-\uffef]")
_RAISED = str.maketrans("0123456789+-−", "⁰¹²³⁴⁵⁶⁷⁸⁹⁺⁻⁻")
_EXPONENT = re.compile(r"[-+−]?[0-9]+")


def clean(text: str) -> str:
    if not text.isprintable():
        text = _INVISIBLE.sub("", _LINE_END.sub("\n", text)).replace("\t", " ")
    return text if text.isascii() else unicodedata.normalize("NFC", text)


def squeeze(text: str) -> str:
    """Clean text on one line, with single spaces."""
    return " ".join(clean(text).split())


def raised(text: str, before: str) -> str:
    """A superscript. An exponent or a footnote's mark must not become more digits of the figure before it."""
    return text.translate(_RAISED) if before[-1:].isdecimal() and _EXPONENT.match(text) else text


def unspaced(character: str) -> bool:
    """Whether it belongs to a script that puts no space between words."""
    return _UNSPACED.match(character) is not None


def joint(before: str, after: str) -> str:
    """What stands for the line break between two lines of one paragraph."""
    return "" if unspaced(before[-1:]) and unspaced(after[:1]) else " "
