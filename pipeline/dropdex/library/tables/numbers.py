"""Decides whether a column holds numbers, and in which convention. It works on the cells' shapes."""

import re
from collections import Counter
from collections.abc import Sequence
from typing import NamedTuple

from dropdex.text.cells import GROUP_MARKS, Figure, Mark, figure, is_currency, shapes
from dropdex.text.vocabulary import words

_PERCENT = re.compile(r"%|percent|per cent|prozent", re.I)
_TOTAL = re.compile(rf"(?:{words('totals')}|{words('averages')}|sum)\.?", re.I)
_PLAIN = {mark: str.maketrans(mark, ".", group) for mark, group in GROUP_MARKS.items()}
_POINT_CURRENCIES = ("$", "£", "¥", "₹", "USD", "GBP")
_MAX_DIGITS, _ID_DIGITS = 15, 10
_MINORITY = 0.2  # A convention with a smaller share of the cells is taken for a mistake.


class Numbers(NamedTuple):
    mark: Mark
    unit: str
    decimals: int
    certain: bool  # Whether the cells show which mark they use, or it makes no difference.
    shown_by_cells: bool
    negative: str  # "CR" or "DR", if that is the sign of a negative amount.
    is_scaled: bool  # Some cells have a word such as "million".
    fitting: dict[str, Figure]  # By shape.

    def convert(self, cells: Sequence[str]) -> list[float | None]:
        found = zip(cells, map(self.fitting.get, shapes(cells)), strict=True)
        return [_value(cell, shape, self.mark, self.negative) if shape else None for cell, shape in found]


def amount(text: str, usual: Mark | None = None) -> tuple[float, str] | None:
    """The value and unit of one text. There is none for "1,250", unless a currency or `usual` gives the mark."""
    if not (shape := figure(shapes([text])[0])) or shape.side:
        return None
    usual = "." if shape.unit in _POINT_CURRENCIES else usual
    values = {mark: _value(text, shape, mark, "") for mark in shape.marks}
    if len({*values.values()}) == 1:
        return values.popitem()[1], shape.unit
    return (values[usual], shape.unit) if usual else None


def _value(cell: str, shape: Figure, mark: Mark, negative: str) -> float:
    value = shape.sign * float(cell[shape.start : shape.end].translate(_PLAIN[mark]))
    if shape.power:
        value = float(f"{value * 10**shape.power:.15g}")
    return -value if negative and shape.side == negative else value


def infer(counts: Counter[str], name: str, usual: Mark | None, hint: Mark | None) -> Numbers | None:
    """`counts` has the shapes of the filled cells. `usual` is the other columns' mark, and `hint` the format's."""
    # "2020 Total" is a subtotal's label, and no figure with a unit.
    parsed = {text: shape for text in counts if (shape := figure(text)) and not _TOTAL.fullmatch(shape.unit)}
    digits = {text: text[shape.start : shape.end] for text, shape in parsed.items()}
    total = sum(counts[text] for text in parsed)
    if 2 * total <= counts.total() or _are_codes(counts, digits, total):
        return None
    units, votes = Counter[str](), Counter[Mark]()
    for text, shape in parsed.items():
        units[shape.unit] += counts[text]
        votes.update(dict.fromkeys(shape.marks, counts[text]) if len(shape.marks) == 1 else {})
    # A statement has a few rows of percentages among its amounts, or a % on a few rows of a column of them.
    named = [unit for unit in units if unit not in ("", "%")]
    if 2 * units["%"] >= total or (units["%"] and not named and _PERCENT.search(name)):
        named = ["%"]
    elif len(named) == 1 and 2 * units[named[0]] < total and not is_currency(named[0]):
        named = []  # A word on a few cells, as in "30 min", is not the unit of the others.
    if len(named) > 1 or (len(votes) > 1 and min(votes.values()) > _MINORITY * votes.total()):
        return None
    unit = named[0] if named else ""
    stated = votes.most_common(1)[0][0] if votes else "." if unit in _POINT_CURRENCIES else usual
    mark, certain = (stated, True) if stated else _likely_mark(counts, digits, unit, hint)
    sides = {shape.side for text, shape in parsed.items() if "1" in text}
    negative = "" if len(sides) < 2 else "CR" if "CR" in sides else "DR"
    scaled = sum(counts[text] for text, shape in parsed.items() if shape.power)

    def fits(text: str, shape: Figure) -> bool:
        """A statement prints its currency on a few rows only, but a bare 4.1 among "£2.5m" may be either."""
        whole = digits[text].partition(mark)[0]
        is_bare = "1" in text and not (shape.unit or shape.power or shape.side)
        is_unclear = (
            (2 * scaled >= total and len(whole) <= 3)
            or (2 * units["%"] >= total and whole == "0")
            or sides >= {"CR", "DR"}
        )
        is_signed_twice = shape.side and shape.sign < 0
        is_usual = mark in shape.marks and shape.unit in (unit, "")
        return is_usual and not (is_bare and is_unclear) and not is_signed_twice

    fitting = {text: shape for text, shape in parsed.items() if fits(text, shape)}
    places = [
        _MAX_DIGITS if "e" in digits[text].lower() else len(digits[text].partition(mark)[2]) - shape.power
        for text, shape in fitting.items()
    ]
    unit = unit if len(sides) > 1 else " ".join([unit, *sides]).strip()
    decimals = max([0 if certain else 3, *places])
    return Numbers(mark, unit, decimals, certain, bool(votes), negative, scaled > 0, fitting)


def _are_codes(counts: Counter[str], digits: dict[str, str], total: int) -> bool:
    others = sum(n for text, n in counts.items() if text not in digits and "1" in text and " " not in text)
    is_long = all(text.lstrip("+").isdecimal() and len(text) >= _ID_DIGITS for text in digits)
    return (
        (others > 1 and others > _MINORITY * total)  # Such as 12, 14A and 15.
        or (is_long and len({*map(len, digits)}) == 1)
        or any(
            d.isdecimal() and ((d[0] == "0" and len(d) > 1) or len(d) > _MAX_DIGITS) for d in digits.values()
        )
        or all(text.isalnum() and text[0].isupper() for text in digits)  # PEN1001 is more likely an article.
    )


def _likely_mark(
    counts: Counter[str], digits: dict[str, str], unit: str, hint: Mark | None
) -> tuple[Mark, bool]:
    """For cells such as "1,250" and "1.250", in which every separator has three digits after it."""
    has_comma, has_point = (any(mark in each for each in digits.values()) for mark in ",.")
    is_continental = unit == "€" and all(text.rstrip(")").endswith("€") for text in digits if "€" in text)
    if has_comma:  # Fuel costs "1,459 €".
        return ".", not (has_point or is_continental or hint == ",")
    if not has_point or is_continental:
        return "," if has_point else ".", True
    # Beside 847, 3.597 may well be a whole number.
    hundreds = sum(counts[text] for text, each in digits.items() if len(each) == 3)
    return ".", hint == "." and not is_currency(unit) and hundreds <= _MINORITY * counts.total()
