"""Decides whether a column holds numbers, and in which convention. It works on the cells' shapes."""

import re
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

from dropdex.text.cells import GROUP_MARKS, SCALE, Figure, Mark, figure, is_currency, shapes

_PERCENT = re.compile(r"%|percent|per cent|prozent", re.I)
_PLAIN = {mark: str.maketrans(mark, ".", group) for mark, group in GROUP_MARKS.items()}
_POINT_CURRENCIES = ("$", "£", "¥", "₹", "USD", "GBP")
_MAX_DIGITS, _ID_DIGITS = 15, 10
_MINORITY = 0.2  # A convention with a smaller share of the cells is taken for a mistake.


@dataclass(frozen=True)
class Numbers:
    mark: Mark
    unit: str
    whole: bool
    certain: bool  # Whether the cells show which mark they use, or it makes no difference.
    shown_by_cells: bool

    def fits(self, shape: Figure | None) -> bool:
        """A statement prints its currency on a few rows only. A cell without "million" is not in millions."""
        if shape is None or self.mark not in shape.marks:
            return False
        return shape.unit == self.unit or not (
            shape.unit or re.fullmatch(SCALE, self.unit.rpartition(" ")[2])
        )

    def convert(self, cells: Sequence[str]) -> list[float | None]:
        outlines, plain = shapes(cells), _PLAIN[self.mark]
        known = {text: shape for text in set(outlines) if (shape := figure(text)) and self.fits(shape)}
        return [
            shape.sign * float(cell[shape.start : shape.end].translate(plain)) if shape else None
            for cell, shape in zip(cells, map(known.get, outlines), strict=True)
        ]


def is_bare_fraction(shape: str) -> bool:
    return re.fullmatch(r"-?0[.,]0*1[01]*", shape) is not None


def infer(counts: Counter[str], usual: Mark | None, name: str) -> Numbers | Literal["mixed"] | None:
    """`counts` has the shapes of the filled cells. `usual` is the mark of the table's other columns."""
    parsed = {text: shape for text in counts if (shape := figure(text))}
    total = sum(counts[text] for text in parsed)
    codes = sum(
        count for text, count in counts.items() if text not in parsed and "1" in text and " " not in text
    )
    same_length = len({*map(len, parsed)}) == 1 and all(
        t.lstrip("+").isdecimal() and len(t) >= _ID_DIGITS for t in parsed
    )
    digits = {text: text[shape.start : shape.end] for text, shape in parsed.items()}
    is_id = any(
        d.isdecimal() and ((d[0] == "0" and len(d) > 1) or len(d) > _MAX_DIGITS) for d in digits.values()
    )
    lettered = all(
        text.isalnum() and text[0].isupper() for text in parsed
    )  # PEN1001 is more likely an article.
    if 2 * total <= counts.total() or same_length or is_id or lettered:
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
    elif len(named) == 1 and 2 * units[named[0]] < total and not is_currency(named[0]):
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
    separated = [each for each in digits.values() if not each.isdecimal()]
    whole = not unit and not any(mark in text or "e" in text.lower() for text in separated)
    certain = bool(stated) or not any(re.search("[.,]", text) for text in separated)
    return Numbers(mark, unit, whole, certain, bool(votes))
