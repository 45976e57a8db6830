"""Reads CSV and other delimited text. Detects the delimiter and keeps every value as typed."""

import csv
import io
import re
import sys
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import replace
from itertools import chain, islice

from dropdex.errors import Problem
from dropdex.model.content.blocks import TOO_LONG, Block
from dropdex.readers.decoding import open_text
from dropdex.readers.document import ParsedFile, Source, check_rows
from dropdex.readers.items import Item, Sheet
from dropdex.readers.tables import non_empty_rows
from dropdex.text.phrases import listed

# On a tie the first wins. The comma is last because it is common inside values.
_NAMES = {"\t": "tab", ";": "semicolon", "|": "pipe", ",": "comma"}
_SEP_LINE = re.compile(r'\ufeff?"?sep=([^\n])"?[,;\t ]*\n', re.I)
_SAMPLE = 1 << 16  # In characters.
# What a score looks at. The last is in characters.
_SAMPLE_ROWS, _SAMPLE_COLUMNS, _SAMPLE_CELL = 200, 50, 200
_MIN_TAB_ROWS, _MIN_ROWS = 2, 3  # To call text a table. Two lines of prose may have a comma each.
_MAX_COLUMN_NAME = 60  # In characters. Longer text before a comma is a sentence.
_QUOTED_PER_STRAY = 10  # Values in single quotes, for each further quote that opens and does not close.
_TWO_COLUMN_WEIGHT = 0.95  # One comma in each line may be a decimal comma, so more columns win a tie.
_MIN_EVEN_SHARE = 0.6  # Of the rows with the usual width. Below it, the delimiter is part of the values.
_BADLY_SPLIT = re.compile(r'^"|"$|\t|\||;(?! )|(?<!\d),(?! )|,(?![\d ])')
_FORMULA_TEXT = re.compile(r'="([^"]*)"')
_SWAP_QUOTES = str.maketrans("'\"", "\"'")
_OPENS = re.compile(r"(?:^|[,;\t|] ?)'", re.M)
_SINGLE_QUOTED = re.compile(r"(?:^|(?<=[,;\t|])) ?'((?:[^']|'(?![,;\t|\n])){0,2000}+)'(?=[,;\t|]|$)", re.M)
_DOUBLE_QUOTED = re.compile(r'(?:^|[,;\t|])"', re.M)

csv.field_size_limit(sys.maxsize)


def read(source: Source, document: ParsedFile) -> Iterator[Item]:
    stream = open_text(source, document)
    sample = stream.read(_SAMPLE)
    fenced = sample.startswith("```")  # A Markdown code fence, as in text pasted from a chat.
    stated = _SEP_LINE.match(sample)
    # The parser knows only double quotes, so the two kinds are swapped for it and swapped back afterwards.
    if single := _is_single_quoted(sample):
        sample = sample.translate(_SWAP_QUOTES)
        document.details["quotes"] = "single"
    delimiter = source.rule.delimiter or (stated[1] if stated else _guess(sample))
    document.details["delimiter"] = _NAMES.get(delimiter, delimiter) if delimiter else "none (one column)"
    unclosed: list[int] = []

    def records() -> Iterator[list[str]]:
        stream.seek(0)
        unclosed.clear()
        if stated:  # Spreadsheets hide the `sep=` line, so it gets no row number.
            stream.readline()
        lines = ("\n" if line.startswith("```") else line for line in stream) if fenced else stream
        if not single:
            return _records(lines, delimiter, unclosed)
        swapped = _records((line.translate(_SWAP_QUOTES) for line in lines), delimiter, unclosed)
        return ([cell.translate(_SWAP_QUOTES) for cell in record] for record in swapped)

    limit = source.reading.limits.rows
    if max(source.data.count(b"\n"), source.data.count(b"\r")) > limit:
        # Count first, so that a file over the limit is refused before chunking. The header does not count.
        check_rows(sum(1 for _ in islice(filter(any, records()), limit + 2)) - 1, source.reading)
    widths = _Widths()
    numbered = widths.numbered(map(_unwrap_formulas, records()) if '="' in sample else records())
    yield Sheet(non_empty_rows(numbered), for_sql=widths.marked)
    if widths.long:
        rows = listed([f"{number:,}" for number in widths.long[:5]], len(widths.long))
        message = f"has rows longer than its header, whose values may be in the wrong column: row {rows}."
        document.warn(
            Problem(
                "long_rows", message, "Put values that hold the delimiter in quotes, or name every column."
            )
        )
    if unclosed:
        message = f"has a quotation mark in row {unclosed[0]:,} that is not closed; it was read as text."
        document.warn(Problem("unclosed_quote", message, "Close it, or export the table again."))


class _Widths:
    """Finds the rows that have more cells than their header, even if the last ones are empty."""

    def __init__(self) -> None:
        self._widths, self.long = array("I", [0]), list[int]()

    def numbered(self, records: Iterable[list[str]]) -> Iterator[tuple[int, list[str]]]:
        for number, record in enumerate(records, 1):
            self._widths.append(len(record))
            yield number, record

    def marked(self, blocks: Iterator[Block]) -> Iterator[Block]:
        head, header, usual, named = None, 0, 0, 0
        for block in blocks:
            if block.table and block.row:
                if block.table is not head and not (head := block.table).continues:
                    above = [*filter(None, self._widths[max(block.row - _SAMPLE_ROWS, 0) : block.row])]
                    named = max((at for at, name in enumerate(head.columns, 1) if name), default=0)
                    header = above[-1] if above and named > 1 else sys.maxsize
                    # Some programs end every row but the header with a delimiter.
                    usual = Counter(filter(None, self._widths[block.row :][:_SAMPLE_ROWS])).most_common(1)[0][
                        0
                    ]
                width = self._widths[block.row]
                if width > header and (width > usual or any(block.values[named:])):
                    self.long.append(block.row)
                    block = replace(block, values=(*block.values, TOO_LONG))
            yield block


def is_table(head: str) -> bool:
    """Whether text without a table's extension is clearly a table."""
    head = head.replace("\r\n", "\n").replace("\r", "\n")
    if _SEP_LINE.match(head):
        return True
    if not (delimiter := _guess(head)):
        return False
    rows = _sample_rows(head, delimiter)
    even = (
        len(rows) >= (_MIN_TAB_ROWS if delimiter == "\t" else _MIN_ROWS)
        and len({len(row) for row in rows}) == 1
    )
    prose = delimiter != "\t" and head.count(f"{delimiter} ") * 2 > head.count(delimiter)
    names = all(
        cell.strip() and len(cell) < _MAX_COLUMN_NAME and not re.search(r"\d:\d", cell)
        for cell in rows[0][:2]
    )
    return even and names and not prose


def _is_single_quoted(sample: str) -> bool:
    """Whether values are enclosed in single quotes, and do not merely begin or end with an apostrophe."""
    quoted = _SINGLE_QUOTED.findall(sample) if "'" in sample else []
    rest = _SINGLE_QUOTED.sub("", sample) if quoted else ""
    strays = len(_OPENS.findall(rest)) - 1
    if len(quoted) <= _QUOTED_PER_STRAY * strays or not quoted or _DOUBLE_QUOTED.search(rest):
        return False
    if any(_OPENS.search(value, 1) for value in quoted):  # An apostrophe that marks a value as text: '007.
        return False
    swapped = sample.translate(_SWAP_QUOTES)
    delimiter = _guess(swapped)
    before, after = (len(set(map(len, _sample_rows(text, delimiter)))) for text in (sample, swapped))
    return after < before or (after == before and len(quoted) * 2 >= sample.count("\n"))


def _records(lines: Iterable[str], delimiter: str, unclosed: list[int]) -> Iterator[list[str]]:
    """Parse as strict CSV. After a quoting error, read the affected lines as one row each."""
    lines, consumed, retry, count = iter(lines), list[str](), list[str](), 0

    def track(source: Iterable[str]) -> Iterator[str]:
        for line in source:
            consumed.append(line)
            yield line.replace("\0", "")

    while True:
        feed = track(chain(retry, lines))
        try:
            # With one column, NUL serves as a delimiter that never occurs.
            for record in csv.reader(feed, delimiter=delimiter or "\0", skipinitialspace=True, strict=True):
                consumed.clear()
                count += 1
                yield record
            return
        except csv.Error:
            retry = [consumed.pop()] if len(consumed) > 1 else []
            if retry or consumed[0].count('"') % 2:
                unclosed[1:] = [count + 1]
            count += len(consumed)
            yield from (_split_loosely(line.rstrip("\n"), delimiter or "\0") for line in consumed)
            consumed.clear()


def _split_loosely(line: str, delimiter: str) -> list[str]:
    """A cell counts as quoted only if it both starts and ends with a quotation mark."""
    cells: list[str] = []
    opened = None
    for part in line.split(delimiter):
        if part.lstrip().startswith('"') and (opened is None or part.strip() != '"'):
            opened = len(cells)
        cells.append(part)
        if opened is not None and part.rstrip().endswith('"') and not part.endswith('\\"'):
            whole = delimiter.join(cells[opened:]).strip()
            if len(whole) > 1:
                cells[opened:] = [whole[1:-1].replace('\\"', '"').replace('""', '"')]
                opened = None
    return cells


def _unwrap_formulas(record: list[str]) -> list[str]:
    """Exports write ="007" to stop a spreadsheet from dropping the zeros."""
    return [found[1] if (found := _FORMULA_TEXT.fullmatch(cell)) else cell for cell in record]


def _guess(sample: str) -> str:
    """The delimiter that gives the most consistent row width, or "" for a single column."""
    scores = {delimiter: _score(sample, delimiter) for delimiter in _NAMES if delimiter in sample}
    best = max(scores, key=scores.__getitem__, default="")
    return best if scores.get(best) else ""


def _sample_rows(sample: str, delimiter: str) -> list[list[str]]:
    rows = list(
        islice((row for row in _records(io.StringIO(sample), delimiter, []) if any(row)), _SAMPLE_ROWS)
    )
    # The last row may be truncated.
    return rows[:-1] if len(sample) > _SAMPLE // 4 and len(rows) > 1 else rows


def _score(sample: str, delimiter: str) -> float:
    rows = _sample_rows(sample, delimiter)
    cut = [row for row in rows if len(row) > 1]
    if not cut:
        return 0
    width, even = Counter(map(len, cut)).most_common(1)[0]
    titles = rows.index(cut[0])
    body = len(rows) - titles
    if len(cut) * 2 < body and (titles or len(cut) == 1):
        return 0
    if titles and _one_column(rows[:titles], cut, delimiter, sample, even / body):
        return 0
    cells = [cell for row in cut for cell in row[:_SAMPLE_COLUMNS] if cell]
    clean_share = 1 - sum(_BADLY_SPLIT.search(cell[:_SAMPLE_CELL]) is not None for cell in cells) / len(cells)
    return (len(cut) + even) / len(rows) * (1 + clean_share) * (1 if width > 2 else _TWO_COLUMN_WEIGHT)


def _one_column(
    above: list[list[str]], cut: list[list[str]], delimiter: str, sample: str, even: float
) -> bool:
    """Whether the delimiter is only part of the values of one column, as in "Price" above "4,50"."""
    if len(above) > 1 and len(cut) == 1:
        return True
    if delimiter == "\t" or not sample.lstrip("\n").partition("\n")[2].partition("\n")[0].strip():
        return False  # A blank second line means that the first is a title.
    numbers = all(re.fullmatch(r"\D{0,4}\d[\d.,]*\D{0,4}", ",".join(row)) for row in cut)
    if delimiter == "," and numbers and all(len(row) == 2 or len(row[-1]) >= 3 for row in cut):
        return True
    numbers_below_names = not any(map(str.isdigit, "".join(cut[0]))) and any(
        cell[:1].isdigit() for cell in cut[-1]
    )
    punctuation = sample.count(f"{delimiter} ") * 2 > sample.count(delimiter)
    return not numbers_below_names and (punctuation or even < _MIN_EVEN_SHARE)
