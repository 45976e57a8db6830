"""Tells a table from a chart, a formula or a form, whose text lines up too."""

import re
from collections.abc import Sequence

from dropdex.readers.formats.pdf.tables.found import FoundTable
from dropdex.readers.layout.values import Kind, kind_of

_WORD = re.compile(r"[^\W\d_]{3}|[\u3040-\u9fff\uac00-\ud7af]|^(?:No|ID|[QH][1-4]|FY)\b")
_LONGEST_NAME = 250  # In characters. Longer text is a form's instructions.
_FORMULA = re.compile(r"[=∈∂∪∩⊆→⇒⇔∑∫√{}\uf8e5-\uf8fe]")
_FIELD_NUMBER = re.compile(r"^\d\d?\.(?:[a-z]\.|$| )")
_MAX_FORMULA_SHARE = 0.15  # Of the cells. If more have mathematical signs, they are aligned equations.
_MAX_NUMBERED_VALUES = 0.25  # Of the values. If more begin like "3.a.", they are the fields of a form.
_MAX_NUMBERED_NAMES = 0.4  # The same, of the names. It is higher, since some tables number their columns.
_MIN_UNLABELLED_ROWS = 4  # Fewer rows of figures with no words at all may be a chart's axes.


def is_plausible(table: FoundTable) -> bool:
    rows = [[cell.text for cell in row] for _, row in table.body if len(row) > 1]
    names = [cell.text for row in table.header for cell in row if cell.text]
    values = [text for row in rows for text in row[1:] if text]
    if not values or _share(_FORMULA, [*names, *values, *(row[0] for row in rows)]) > _MAX_FORMULA_SHARE:
        return False
    if (
        _share(_FIELD_NUMBER, values) > _MAX_NUMBERED_VALUES
        or _share(_FIELD_NUMBER, names) > _MAX_NUMBERED_NAMES
    ):
        return False
    if any(len(name) > _LONGEST_NAME for name in names) or any("☐" in name for name in names):
        return False
    named, labelled = _are_names(names), _are_names([row[0] for row in rows])
    dense = len(values) * 2 >= sum(len(row) - 1 for row in rows)
    if len(rows) == 1:
        return named and dense and len(names) >= len(table.columns) - labelled
    if named:
        return labelled or dense or len(names) >= len(table.columns) - 1
    return dense and (labelled or (len(rows) >= _MIN_UNLABELLED_ROWS and len(names) >= len(table.columns)))


def _share(pattern: re.Pattern[str], texts: Sequence[str]) -> float:
    return sum(pattern.search(text) is not None for text in texts) / max(len(texts), 1)


def _are_names(texts: Sequence[str]) -> bool:
    return sum(bool(_WORD.search(text)) or kind_of(text) is Kind.PERIOD for text in texts) * 2 > len(texts)
