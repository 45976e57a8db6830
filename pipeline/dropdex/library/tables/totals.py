"""Finds the rows of a loaded table that are totals or notes, and those that may be.

A row is suspected for its label, or for leaving empty what the others fill. Its figures then confirm it or not.
"""

import re
import sqlite3
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import Literal, NamedTuple

from dropdex.library.tables import sums
from dropdex.library.tables.columns import IN_LIST, TypedColumn
from dropdex.model.results.tables import Value
from dropdex.text.vocabulary import is_note, words

LABEL_COLUMNS = 5  # A word for a total is looked for in so many first columns.
_MAX_LABEL = 80  # In characters.
MAX_FIGURES, _MAX_WIDTH = 12, 200  # In columns, of those that are added up and those that are looked at.
_MAX_LONE_SHARE = 0.5  # Of the rows. More rows of one cell are records with empty cells.
_MIN_SENTENCE = 3  # In words.
_MAX_TRAILING = 4  # In rows, of those that follow a table: its notes, or a count below its total.
_MAX_TOTAL_TEXTS = 3  # In cells. A row that says more may be a record, and add up by chance.
_LONGER = 4  # In characters. A lone cell that is so much longer than its column's others may be no record.
_TOTAL = rf"(?:{words('totals')}|sum|gesamt\w+)[\d¹²³⁴-⁹]?"  # It may have a footnote.
_GRADES = {
    "exact": rf"\W*{_TOTAL}\W*(?:\(.*\)\W*)?",
    "carried": rf".*\b{words('carried')}\W*",
    # "Total Energies" is a name, and "Total costs" or "Total for May" is not.
    "name": rf"{_TOTAL} (?!(?:for|of|due|all|net|to|[QH]\d|{words('amounts')})\b)(?-i:[^\W\da-zà-ÿа-я]).*",
    "worded": rf"\W*{_TOTAL}\b.*|.*\W{_TOTAL}\W*",
    "average": rf"{words('averages')}\W*",
    "share": rf"\W*{words('shares')}\b.*",  # "Of which online" is counted in the row above.
    "whole": rf"{words('wholes')}(?: .*)?",
}
_LABEL = "(?i)" + "|".join(f"(?P<{grade}>{pattern})" for grade, pattern in _GRADES.items())
_GRAND = rf"(?i)(?!sub|sous|zwischen)\W*{_TOTAL}\b.*"
_BEGINNING = rf"^(?:{words('averages')}|{words('wholes')})(?:\W|$)"
_ANY_LABEL = rf"(?im){_TOTAL}|{words('carried')}|{words('shares')}|{_BEGINNING}".encode()
# "World" and "All ages" are wholes. "World music", "All Saints" and "All other" need not be.
_PLAIN_WHOLE = rf"(?i:{words('wholes')})|(?i:all) (?!other)[^A-Z].*"


class OddRow(NamedTuple):
    number: int
    kind: Literal["total", "note", "doubt"]
    label: str


class _Suspect(NamedTuple):
    number: int
    label: str
    grade: str  # A key of `_GRADES`, or "" if it is suspected for its empty cells.
    empty: tuple[int, ...]  # Of the columns that most rows fill.
    is_record: bool  # It has all that the other rows have, and that is more than a label.
    has_date: bool
    texts: int  # The number of its cells that have words.

    @property
    def group(self) -> object:
        return self.grade, self.empty


def labelled(cells: Sequence[str]) -> list[int]:
    """The indexes of the cells that may be the label of a total."""
    import re2  # It is a hundred times as fast at finding that there is none.

    if not re2.search(_ANY_LABEL, "\n".join(cells).encode()):
        return []
    match = re.compile(_LABEL).fullmatch
    found = {cell for cell in {*cells} if len(cell) <= _MAX_LABEL and match(cell)}
    return [at for at, cell in enumerate(cells) if cell in found] if found else []


def odd_rows(
    copy: sqlite3.Connection,
    name: str,
    columns: list[TypedColumn],
    numbers: set[int],
    formulas: set[int],
    count: int,
) -> list[OddRow]:
    """`numbers` are those of the rows that are `labelled`, and `formulas` of those that the file itself adds up."""

    def as_odd(some: set[int], kind: Literal["total", "doubt"]) -> dict[int, OddRow]:
        rows = copy.execute(
            f"SELECT rowid, {_cells(columns)} FROM {name} WHERE rowid {IN_LIST}", (str([*some]),)
        )
        return {number: OddRow(number, kind, label_of(row)) for number, *row in rows}

    columns = columns[:_MAX_WIDTH]
    found = {row.number: row for row in _notes(copy, name, columns, count)} | as_odd(formulas, "total")
    figures = [
        f"iif(typeof(c{at}) IN ('text', 'null'), 0, c{at})" for at, each in enumerate(columns) if each.numbers
    ]
    # The record numbered 3 is not the sum of those numbered 1 and 2.
    is_numbered = f"SELECT count(*) > 2 AND min(c0 - rowid) = max(c0 - rowid) FROM {name}"
    is_numbered += " WHERE typeof(c0) NOT IN ('text', 'null')"
    if columns[0].numbers and (figures[1:] or not numbers) and copy.execute(is_numbered).fetchone()[0]:
        del figures[0]
    if figures and count > 1:
        query = f"SELECT {', '.join(figures[-MAX_FIGURES:])} FROM {name}"
        table = sums.Sheet(copy.execute(query), count, [*found])
        suspects = [
            each for each in _suspects(copy, name, columns, numbers, count) if each.number not in found
        ]
        found |= {row.number: row for row in _totals(suspects, table)}
        doubtful = table.section_sums(found)
        totals = [row for row in found.values() if row.kind == "total"]
        if (
            totals
            and (last := max(totals)).number > max(count - _MAX_TRAILING, count / 2)
            and is_grand(last.label)
        ):
            doubtful.update(
                n for n in range(last.number + 1, count + 1) if n not in found and table.has_figures(n)
            )
        if count <= sums.MAX_ROWS and table.has_sum(found):
            rows = enumerate(zip(copy.execute(query), copy.execute(f"SELECT * FROM {name}"), strict=True), 1)
            others = [
                sums.FigureRow(n, each, [cell is not None for cell in row])
                for n, (each, row) in rows
                if n not in found
            ]
            doubtful.update(sums.sum_rows(others))
        found |= as_odd(doubtful, "doubt")
    return sorted(found.values())


def is_grand(label: str) -> bool:
    return re.fullmatch(_GRAND, label) is not None


def _cells(columns: list[TypedColumn]) -> str:
    return ", ".join(f"c{at}" for at in range(len(columns)))


def label_of(row: Sequence[Value]) -> str:
    return next((cell[:_MAX_LABEL] for cell in row if isinstance(cell, str)), "")


def _notes(copy: sqlite3.Connection, name: str, columns: list[TypedColumn], count: int) -> Iterator[OddRow]:
    """Rows with one cell, of text: a note, the label of a section, or a record whose other cells are empty."""
    no_figures = "".join(f" AND c{at} IS NULL" for at, each in enumerate(columns) if at and each.is_typed)
    for number, cell in copy.execute(
        f"SELECT rowid, c0 FROM {name} WHERE rowid > {count - _MAX_TRAILING}{no_figures}"
    ):
        if no_figures and is_note(str(cell)):  # A comma in it may have made several cells.
            yield OddRow(number, "note", cell[:_MAX_LABEL])
    used = [each for each in columns if each.filled]
    if len(used) < 2 or sum(each.filled == count for each in used) > 1:
        return
    filled = " + ".join(f"(c{at} NOT NULL)" for at in range(len(columns)))
    query = f"SELECT rowid, {_cells(columns)} FROM {name} WHERE {filled} = 1"
    lone = [(row[0], at, cell) for row in copy.execute(query) for at, cell in enumerate(row[1:]) if cell]
    if not lone:
        return
    # Other rows fill two columns without fail, so a record would hardly leave both empty.
    is_unlike = sum(count - len(lone) <= each.filled for each in used) > 2
    is_sectioned = lone[0][0] == 1 and len(lone) <= _MAX_LONE_SHARE * count
    lengths = ", ".join(f"max(length(c{at}))" for at in range(len(columns)))
    longest = copy.execute(f"SELECT {lengths} FROM {name} WHERE {filled} > 1").fetchone()
    for index, (number, at, cell) in enumerate(lone):
        if isinstance(cell, str) and not (columns[at].is_typed and cell[:1].isdecimal()):
            is_last, is_long = (
                count - number == len(lone) - index - 1,
                len(cell) > (longest[at] or 0) + _LONGER,
            )
            is_label = (is_sectioned and is_unlike) or (
                (is_sectioned or is_unlike) and len(lone) > 1 and not is_last
            )
            is_sentence = (
                is_last and is_long and len(cell.split()) >= _MIN_SENTENCE and re.search(" [a-z]", cell)
            )
            if is_sentence or is_note(cell) or (columns[at].is_typed and not at):
                yield OddRow(number, "note", cell[:_MAX_LABEL])
            elif is_label or cell.endswith(":") or (is_long and is_last) or (is_unlike and (is_long or at)):
                yield OddRow(number, "doubt", cell[:_MAX_LABEL])


def _suspects(
    copy: sqlite3.Connection, name: str, columns: list[TypedColumn], numbers: set[int], count: int
) -> Iterator[_Suspect]:
    usual = [
        at for at, each in enumerate(columns) if (not each.numbers or not at) and 2 * each.filled >= count
    ]
    tests = [f"c{at} IS NULL" for at in usual[:LABEL_COLUMNS] if columns[at].filled < count]
    condition = " OR ".join([f"rowid {IN_LIST}", *tests])
    for number, *row in copy.execute(
        f"SELECT rowid, {_cells(columns)} FROM {name} WHERE {condition}", (str([*numbers]),)
    ):
        texts = (cell for cell in row if isinstance(cell, str) and len(cell) <= _MAX_LABEL)
        matches = [found for cell in texts if (found := re.fullmatch(_LABEL, cell))]
        best = min(matches, key=lambda found: found.lastindex or 0, default=None)
        empty = tuple(at for at in usual[:LABEL_COLUMNS] if row[at] is None)
        has_date = any(columns[at].orders is not None and str(row[at])[:4].isdecimal() for at in usual)
        worded = len({cell for at, cell in enumerate(row) if cell and not columns[at].is_typed})
        label, grade = (best[0], best.lastgroup or "") if best else (label_of(row), "")
        yield _Suspect(number, label, grade, empty, len(usual) > 1 and not empty, has_date, worded)


def _totals(suspects: list[_Suspect], table: sums.Sheet) -> Iterator[OddRow]:
    presumed = {s.number for s in suspects if s.grade in ("exact", "carried", "share") or _is_worded(s)}
    # A supplier with a date beside it is no total, even if the two payments above add up to its own.
    suspects = [s for s in suspects if not (s.grade in ("name", "whole") and s.is_record and s.has_date)]
    addends = table.confirm({s.number: bool(s.grade) for s in suspects}, presumed)
    members, confirmed = Counter(s.group for s in suspects), Counter[object]()
    confirmed.update(
        s.group for s in suspects if len(addends.get(s.number, ())) > (s.grade not in ("exact", "worded"))
    )
    grand = {
        number
        for each in suspects
        if len(rows := addends.get(each.number, ())) > 1 and each.grade in ("exact", "worded")
        for number in rows
    }
    end = table.end_of_items({s.number for s in suspects})
    for each in suspects:
        grade, is_trailing, is_confirmed = each.grade, each.number > end, each.number in addends
        has_company = confirmed.total() > 1 or (is_trailing and bool(each.empty))
        kind: Literal["total", "doubt", None] = None
        if grade == "share":
            kind = "doubt"
        elif grade == "average":
            is_summary = is_trailing and (table.is_mean(each.number, end) or bool(each.empty))
            kind = "total" if is_summary else "doubt" if is_trailing and members[each.group] == 1 else None
        elif is_confirmed and 2 * confirmed[each.group] >= members[each.group]:
            kind = "total" if grade in ("exact", "worded", "whole") or has_company else "doubt"
        elif grade == "exact" and (each.empty or (is_trailing and not each.has_date)):
            kind = "total"  # Rows may be hidden, or its figure is out of date.
        elif each.number in presumed:
            kind = "doubt"
        elif each.number not in grand:
            is_like_totals = 2 * confirmed[each.group] >= members[each.group]
            is_bare = is_trailing and not each.label and members[each.group] == 1
            is_whole = grade == "whole" and bool(
                re.fullmatch(_PLAIN_WHOLE, each.label) or table.towers(each.number)
            )
            is_named = grade in ("name", "worded") and not (each.has_date and each.is_record)
            kind = "doubt" if is_like_totals or is_bare or is_whole or is_named else None
        is_full = each.texts > _MAX_TOTAL_TEXTS
        if kind and table.has_figures(each.number):
            yield OddRow(each.number, "doubt" if is_full else kind, each.label)
        elif grade == "exact" and not (each.is_record or is_full):
            yield OddRow(each.number, "total", each.label)


def _is_worded(suspect: _Suspect) -> bool:
    """On a full record, "Total refit of the roof" is a description."""
    return suspect.grade == "worded" and not suspect.is_record
