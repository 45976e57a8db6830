"""Writes a MathML formula on one line, as in (a+b)/2, 10³ and √16."""

import re
from collections.abc import Mapping
from typing import NamedTuple

from dropdex.text.cleaning import SUBSCRIPTS, SUPERSCRIPTS

_SILENT = ("annotation", "annotation-xml", "mphantom")
_INVISIBLE_OPERATORS = dict.fromkeys(range(0x2061, 0x2065))
_TERM = re.compile(r"[\d.,]++|[^\W\d]++|.|\([^()]*+\)")
_INTEGER = re.compile(r"[-+−]?[0-9]+")
_ROOTS = {"2": "√", "3": "∛", "4": "∜"}
_PRESCRIPTS = "\0"


class _Open(NamedTuple):
    tag: str
    attributes: Mapping[str, str]
    parts: list[str]


class Formula:
    """Receives the events inside one <math> element."""

    def __init__(self) -> None:
        self._open = [_Open("math", {}, [])]

    @property
    def depth(self) -> int:
        return len(self._open) - 1

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        self._open.append(_Open(tag.rpartition(":")[2], attributes, []))

    def data(self, text: str) -> None:
        tag, _, parts = self._open[-1]
        if tag in ("mi", "mn", "mo", "mtext", "ms") or not text.isspace():
            parts.append(text.translate(_INVISIBLE_OPERATORS))

    def end(self) -> None:
        element = self._open.pop()
        self._open[-1].parts.append(_written(*element))

    def text(self) -> str:
        return _row(self._open[0].parts).replace(_PRESCRIPTS, "")


def _written(tag: str, attributes: Mapping[str, str], parts: list[str]) -> str:
    first, second, third = [*parts, "", "", ""][:3]
    if tag in _SILENT:
        return ""
    if tag in ("mi", "mn", "mo"):
        return "".join(parts).strip()
    if tag == "mfrac":
        # Without its line, it is a binomial coefficient.
        has_line = not re.fullmatch(r"0[a-z]*", attributes.get("linethickness", ""))
        return f"{_term(first)}/{_term(second)}" if has_line else f"{first}; {second}"
    if tag in ("msqrt", "mroot"):
        index, radicand = (second, first) if tag == "mroot" else ("2", _row(parts))
        return f"{_ROOTS.get(index) or _upper(index) + '√'}{_term(radicand)}"
    if tag in ("msup", "mover"):
        is_accent = tag == "mover" and len(second) == 1 and not second.isalnum()
        return (_term(first) if "/" in first else first) + (second if is_accent else _upper(second))
    if tag in ("msub", "munder", "msubsup", "munderover"):
        return first + _lower(second) + _upper(third)
    if tag == "mmultiscripts":
        cut = parts.index(_PRESCRIPTS) if _PRESCRIPTS in parts else len(parts)
        return _scripts(parts[cut + 1 :]) + first + _scripts(parts[1:cut])
    if tag == "mfenced":
        inside = attributes.get("separators", ",").strip()[:1].join(parts)
        return attributes.get("open", "(") + inside + attributes.get("close", ")")
    if tag in ("mtable", "mtr", "mlabeledtr"):
        return ("; " if tag == "mtable" else ", ").join(filter(None, parts))
    return {"mspace": " ", "mprescripts": _PRESCRIPTS, "maction": first}.get(tag) or _row(parts)


def _row(parts: list[str]) -> str:
    """A space keeps 2 and 1/2 from reading as 21/2, and 1/2 and x from reading as 1/2x."""
    written, last = [], ""
    for part in filter(None, parts):
        is_open = any(sign in last for sign in "/√∛∜^_") or (last[-1:].isdecimal() and "/" in part)
        written.append(f" {part}" if is_open and last[-1].isalnum() and part[0].isalnum() else part)
        last = part
    return "".join(written)


def _term(text: str) -> str:
    return text if not text or _TERM.fullmatch(text) else f"({text})"


def _upper(text: str) -> str:
    if _INTEGER.fullmatch(text) or not text.strip("′″*∗°"):
        return text.translate(SUPERSCRIPTS)
    return f"^{_term(text)}"


def _lower(text: str) -> str:
    return text.translate(SUBSCRIPTS) if not text or _INTEGER.fullmatch(text) else f"_{_term(text)}"


def _scripts(parts: list[str]) -> str:
    return "".join(_upper(part) if at % 2 else _lower(part) for at, part in enumerate(parts))
