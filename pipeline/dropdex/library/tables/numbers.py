"""Decides whether a column holds numbers, and in which convention.

It works on shapes: cells with each digit but 0 replaced by 1. A column of a million cells has few of them.
"""

import re
from collections import Counter
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Literal, NamedTuple

Mark = Literal[".", ","]  # The decimal mark.

_SHAPE = str.maketrans("23456789０１２３４５６７８９", "111111110111111111")
_SIGN = r"[$€£¥₹₩₽₺₪₫฿]|[A-Z]{1,2}\$|[A-Z]{3}|kr\.?|zł|Fr\.|Rs\.?|Kč"
_NUMBER = re.compile(
    rf"[*†‡]{{0,2}}(?P<before>[-+−–( ]*(?P<sign>{_SIGN})?[-+−–( ]*)"
    r"(?P<digits>[.,]?[01](?:[01.,'’ \u00a0\u202f]*[01])?(?:[eE][-+]?[01]{1,2})?)"
    r"(?P<after>[ )]*(?P<unit>%|[$€£¥₹₩₽₺₪₫฿]|(?<= )[^\W\d]{1,8}\.?|°[CF]?|kg|km|cm|mm|g|m|h|[kKM]|bn)?[ )-]*)[*†‡]*"
)
_SCALE = re.compile(r"[kmb]|[bm]n|mm|mio\.?|mrd\.?|[bm]illion|thousand", re.I)
_PERCENT = re.compile(r"%|percent|per cent|prozent", re.I)
_CODES = {".": ",", ",": "."}
_DIGITS = {
    mark: re.compile(
        rf"(?:[01]*|1[01]{{0,2}}(?:(?:{re.escape(group)}[01][01])*[{group}'’ \u00a0\u202f][01]{{3}})+)"
        rf"(?:{re.escape(mark)}[01]+)?(?:[eE].+)?"
    )
    for mark, group in _CODES.items()
}
_PLAIN = {mark: str.maketrans(mark, ".", f"{group}'’ \u00a0\u202f") for mark, group in _CODES.items()}
_POINT_CURRENCIES = ("$", "£", "¥", "₹", "USD", "GBP")
_MAX_DIGITS, _ID_DIGITS = 15, 10
_MINORITY = 0.2  # A convention with a smaller share of the cells is taken for a mistake.


class Shape(NamedTuple):
    start: int
    end: int
    sign: int
    unit: str
    marks: frozenset[Mark]  # Those under which it is a number.
    has_separator: bool
    is_id: bool


@dataclass(frozen=True)
class Numbers:
    mark: Mark
    unit: str
    whole: bool
    certain: bool  # Whether the cells show which mark they use, or it makes no difference.
    shown_by_cells: bool

    def fits(self, shape: Shape | None) -> bool:
        """A statement prints its currency on a few rows only. A cell without "million" is not in millions."""
        if shape is None or self.mark not in shape.marks:
            return False
        return shape.unit == self.unit or not (shape.unit or _SCALE.fullmatch(self.unit.rpartition(" ")[2]))

    def convert(self, cells: Sequence[str]) -> list[float | None]:
        outlines, plain = shapes(cells), _PLAIN[self.mark]
        known = {text: shape for text in set(outlines) if (shape := parse(text)) and self.fits(shape)}
        return [
            shape.sign * float(cell[shape.start : shape.end].translate(plain)) if shape else None
            for cell, shape in zip(cells, map(known.get, outlines), strict=True)
        ]


def shapes(cells: Iterable[str]) -> list[str]:
    return "\0".join(cells).translate(_SHAPE).split("\0")  # Readers remove NULs from cells.


@lru_cache(maxsize=1 << 14)
def parse(shape: str) -> Shape | None:
    if len(shape) > 40 or not (found := _NUMBER.fullmatch(shape)):
        return None
    before, digits, after = found["before"], found["digits"], found["after"]
    marks = frozenset[Mark](mark for mark in (".", ",") if _DIGITS[mark].fullmatch(digits))
    is_code = found["sign"] and before.isalpha() and before.isupper() and digits.isdecimal()  # As in INV1001.
    if not marks or before.count("(") != after.count(")") or is_code or re.match("[A-Z]{3}-", before):
        return None
    negative = re.search("[-−–(]", before) or after.endswith("-")
    is_id = digits.isdecimal() and ((digits[0] == "0" and len(digits) > 1) or len(digits) > _MAX_DIGITS)
    unit = found["sign"] or found["unit"] or ""
    if found["sign"] and found["unit"] == "%":  # As in "VAT 20%".
        return None
    if found["sign"] and _SCALE.fullmatch(found["unit"] or ""):
        unit += f" {found['unit']}"
    return Shape(*found.span("digits"), -1 if negative else 1, unit, marks, not digits.isdecimal(), is_id)


def is_bare_fraction(shape: str) -> bool:
    return re.fullmatch(r"-?0[.,]0*1[01]*", shape) is not None


def infer(counts: Counter[str], usual: Mark | None, name: str) -> Numbers | Literal["mixed"] | None:
    """`counts` has the shapes of the filled cells. `usual` is the mark of the table's other columns."""
    parsed = {text: shape for text in counts if (shape := parse(text))}
    total = sum(counts[text] for text in parsed)
    codes = sum(
        count for text, count in counts.items() if text not in parsed and "1" in text and " " not in text
    )
    same_length = len({*map(len, parsed)}) == 1 and all(
        t.lstrip("+").isdecimal() and len(t) >= _ID_DIGITS for t in parsed
    )
    if 2 * total <= counts.total() or same_length or any(shape.is_id for shape in parsed.values()):
        return None
    units, votes = Counter[str](), Counter[Mark]()
    for text, shape in parsed.items():
        units[shape.unit] += counts[text]
        votes.update(dict.fromkeys(shape.marks, counts[text]) if len(shape.marks) == 1 else {})
    if codes > 1 and codes > _MINORITY * total:  # Such as 12, 14A and 15.
        return None
    # A statement has a few rows of percentages among its amounts, or a % on a few rows of a column of them.
    named = [unit for unit in units if unit not in ("", "%")]
    if 2 * units["%"] >= total or (units["%"] and not named and _PERCENT.search(name)):
        named = ["%"]
    elif len(named) == 1 and 2 * units[named[0]] < total and not re.fullmatch(_SIGN, named[0]):
        named = []  # A word on a few cells, as in "100 million" or "30 min", is not the unit of the others.
    if len(named) > 1 or (len(votes) > 1 and min(votes.values()) > _MINORITY * votes.total()):
        return "mixed"
    unit = named[0] if named else ""
    stated = (
        votes.most_common(1)[0][0] if votes else "." if unit.partition(" ")[0] in _POINT_CURRENCIES else usual
    )
    # Among whole numbers, 3.597 is more likely to be whole too.
    is_whole = unit == "€" or 4 * sum(counts[text] for text in parsed if text.isdecimal()) >= total
    mark: Mark = stated or ("," if is_whole and not any("," in text for text in parsed) else ".")
    separated = [text for text, shape in parsed.items() if shape.has_separator]
    whole = not unit and not any(mark in text or "e" in text.lower() for text in separated)
    certain = bool(stated) or not any(re.search("[.,]", text) for text in separated)
    return Numbers(mark, unit, whole, certain, bool(votes))
