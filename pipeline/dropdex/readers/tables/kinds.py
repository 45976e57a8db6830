"""Tells figures, dates and placeholders from text."""

import re
from collections.abc import Iterable, Sequence
from typing import Literal

Kind = Literal["text", "number", "amount", "year", "date"]  # An amount is a number with a unit.

_NUMBER = re.compile(
    r"[-+−(]?\s?(?:[$€£¥₹₩₽₺₪]|[A-Z]{3} (?!.*%)|[A-Z]{1,2}\$)?\s?[-+−(]?[.,]?\d[\d.,'’\s]*(?:[eE][-+]?\d+)?\s?[%$€£)-]?"
)
_AMOUNT = re.compile(r"[-+−]?\d[\d.,]* ?[^\d\s]{1,7}|-?(?:kr|zł|Fr|Rs|Rp|R)\.? ?\d[\d.,]*")
_DATE = re.compile(
    r"(?:\d{1,4}[-/.]\d\d?[-/.]\d{1,4}|\d\d?[- ][A-Za-z]{3,9}[- ]\d{2,4}|[A-Za-z]{3,9} \d\d?, \d{4})"
    r"(?:[T ]\d.*)?|(?:19|20)\d\d[-/][01]\d|[01]?\d/(?:19|20)\d\d"
)
_YEAR = re.compile(r"(?:19|20)\d\d")
_CODE = re.compile(r"\d[\d\s:/+()-]+|\(\d+\)[\d\s-]+|\S+@\S+\.\w+|https?://\S+")
_PLACEHOLDERS = frozenset(("n/a", "na", "nan", "null", "none", "tbd", "unknown"))
_ERROR = re.compile(r"#(?:N/A|[A-Z/0]+[!?])")  # A spreadsheet's, such as #DIV/0!.
# Words that often end a column's name and are seldom a value, in English, German, French and Spanish.
_USUAL_NAME = re.compile(
    r"(?:.* )?(?:name|surname|id|code|title|role|position|department|team|owner|contact|e-?mail|phone|address|city"
    r"|country|region|location|site|office|room|floor|building|status|type|category|description|notes?|comments?"
    r"|item|product|supplier|vendor|customer|company|project|task|term|definition|question|answer|language|day"
    r"|vorname|rolle|abteilung|stadt|land|ort|standort|raum|beschreibung|nom|prénom|rôle|ville|pays|adresse"
    r"|nombre|cargo|ciudad|país|dirección|descripción)",
    re.I,
)


def kind(cell: str) -> Kind:
    if len(cell) > 100:
        return "text"
    if _YEAR.fullmatch(cell):
        return "year"
    if _DATE.fullmatch(cell):
        return "date"
    if _NUMBER.fullmatch(cell) or _CODE.fullmatch(cell):
        return "number"
    return "amount" if _AMOUNT.fullmatch(cell) else "text"


def could_be_names(cells: Iterable[str]) -> bool:
    """Whether there is no number, and no placeholder such as "n/a" that stands for one."""
    return not any(
        (cell.isdecimal() and len(cell) != 4)
        or cell.lower() in _PLACEHOLDERS
        or _ERROR.fullmatch(cell)
        or kind(cell) == "number"
        or not (any(map(str.isalpha, cell)) or kind(cell) in ("year", "date"))
        for cell in cells
        if cell and cell not in "#%$€£"
    )


def are_usual_names(cells: Sequence[str]) -> bool:
    """Whether at least two of the filled cells, and at least half, are words such as "City" or "Job title"."""
    names = [cell for cell in cells[:200] if cell]
    usual = sum(name.count(" ") < 3 and bool(_USUAL_NAME.fullmatch(name)) for name in names)
    return usual >= max(2, len(names) / 2)


def column(rows: Iterable[Sequence[str]], index: int) -> list[str]:
    """The filled cells of a column."""
    return [cells[index] for cells in rows if index < len(cells) and cells[index]]


def are_figures(cells: Sequence[str]) -> bool:
    """Whether most of the cells are not text. Dashes and lone signs do not count."""
    kinds = [kind(cell) for cell in cells if len(cell) > 1 or cell.isalnum()]
    return kinds.count("text") * 2 < len(kinds)
