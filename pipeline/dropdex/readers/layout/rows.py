"""Makes items of a layout. Each has its lines for an agent to read, and a text or labelled cells to be found by."""

from bisect import bisect
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from dropdex.model.content.blocks import GAP, Shown, TableHead
from dropdex.readers.items import LaidOut
from dropdex.readers.layout import leads
from dropdex.readers.layout.layouts import Layout
from dropdex.readers.layout.lines import TextLine
from dropdex.readers.layout.pieces import HYPHENS, Piece, continues_sentence, group_lines, join_lines, tidy
from dropdex.readers.layout.placing import NO_RULES, Rules, blank_lines, placed

_LONG = 8  # In lines. A shorter layout fits one chunk, with the text around it.
_MAX_WRAPPED = 300  # In characters, of a line with the lines that continue it.


class TextRow(NamedTuple):
    top: float
    text: str = ""
    cells: tuple[tuple[str, str], ...] = ()
    values: tuple[str, ...] = ()
    table: TableHead | None = None


class Labelled(NamedTuple):
    """A table as it was found. Its labels are a guess."""

    pieces: Sequence[Piece]
    rows: Sequence[TextRow]
    has_header: bool


class Carried(NamedTuple):
    """What heads a table that began on an earlier page."""

    page: int
    titles: list[str]
    header: Sequence[TextLine]  # Empty if the page repeats it.


def heads_of(layout: Layout, tables: Sequence[Labelled], is_continued: bool) -> list[range]:
    middles = [line.middle for line in layout.lines]
    found = (
        range(bisect(middles, min(piece.top for piece in table.pieces)), bisect(middles, table.rows[0].top))
        for table in tables
        if table.has_header
    )
    return leads.heads(layout.lines, sorted(filter(None, found), key=lambda run: run.start), is_continued)


def layout_items(
    layout: Layout,
    tables: Sequence[Labelled] = (),
    rules: Rules = NO_RULES,
    carried: Carried | None = None,
) -> Iterator[LaidOut]:
    lines, header = layout.lines, carried.header if carried else ()
    texts = placed([*header, *lines], NO_RULES if header else rules)
    header_texts, texts = texts[: len(header)], texts[len(header) :]
    titles = [*map(tidy, layout.titles)]
    # These lines are not where the layout is, so a passage has them even if it has the text above the layout.
    brought = []
    if carried:
        earlier = [title for title in map(tidy, carried.titles) if title not in titles]
        mark = f"[… continued from page {carried.page}]"
        brought, titles = [*earlier, *header_texts, mark] if earlier or header else [], [*titles, *earlier]
    above = [*map(tidy, layout.titles), *brought]
    runs = heads_of(layout, tables, bool(header))
    blanks = blank_lines(lines, rules) - {at for run in runs for at in run}
    lead_of, shown = list(leads.leads(lines, runs)), Shown("")
    names = " ".join(header_texts)
    begins = {0, *(run.start for run in runs[1:] if run.start - 1 in blanks)}
    for start, stop, row in _extents(lines, _rows(layout, tables), runs):
        lead = lead_of[max(start, stop - 1)]
        if start < stop:
            # A blank line before another table is the gap between two blocks.
            own = (texts[at] + "\n" * (at in blanks and at + 1 not in begins) for at in range(start, stop))
            text = "\n".join([*brought * (not start), *own])
            heading = above if start else above[: len(layout.titles)]
            shown = Shown(text, _lead(heading, texts, lead_of[start], start), start in begins)
        topic = []
        if row.cells or len(lines) > _LONG:
            own_names = [] if row.cells else [names, *(texts[at] for run in lead.heads[-1:] for at in run)]
            topic = [*titles, layout.caption_below, *own_names, *(texts[at] for at in lead.sections[-1:])]
        yield LaidOut(
            shown if start < stop else shown.later_part,
            row.text,
            row.cells,
            row.values,
            row.table,
            [" ".join(title.split()) for title in topic if title and not _is_remark(title)],
            [link for line in lines[start:stop] for piece in line.pieces for link in piece.links],
        )


def _is_remark(title: str) -> bool:
    """As "(in millions)" and "(unaudited)" are. Many tables have it, so it helps to find none."""
    return title.startswith("(") and title.endswith(")")


def _rows(layout: Layout, tables: Sequence[Labelled]) -> list[TextRow]:
    """The tables' rows and the other text, from the top down."""
    taken = {id(piece) for table in tables for piece in table.pieces}
    others: list[TextRow] = []
    rest = [piece for line in layout.lines for piece in line.pieces if id(piece) not in taken]
    for line in group_lines(rest, in_draw_order=True):
        text = " ".join([piece.text for piece in line])
        last = others[-1].text if others else ""
        if (
            0 < len(last) < _MAX_WRAPPED
            and len(line) == 1
            and (last.endswith(HYPHENS) or continues_sentence(text))
        ):
            others[-1] = others[-1]._replace(text=join_lines([last, text]))
        else:
            others.append(TextRow(min(piece.top for piece in line), text))
    rows = [row._replace(text=text) for row in others if (text := tidy(join_lines([row.text])))]
    return sorted([*(row for table in tables for row in table.rows), *rows], key=lambda row: row.top)


def _extents(
    lines: Sequence[TextLine], rows: list[TextRow], runs: Sequence[range]
) -> Iterator[tuple[int, int, TextRow]]:
    """Each row has the lines down to the next row. The first row of a table has its header too."""
    middles = [line.middle for line in lines]
    starts = [min(bisect(middles, row.top), len(lines) - 1) for row in rows]
    for run in runs:
        at = bisect(starts, run.start - 1)
        if at < len(starts) and starts[at] <= run.stop:
            starts[at] = run.start
    # Of rows that begin on one line, the first has the lines.
    stops = (starts[at] if (at := bisect(starts, start)) < len(starts) else len(lines) for start in starts)
    for (previous, start), stop, row in zip(pairwise([-1, *starts]), stops, rows, strict=True):
        yield (0, stop, row) if previous < 0 else (start, stop if start > previous else start, row)


def _lead(above: list[str], texts: list[str], lead: leads.Lead, start: int) -> str:
    shown, reached = list(above), 0
    for at in [*(at for run in lead.heads for at in run), *lead.sections]:
        if at < start:
            shown += [GAP, texts[at]] if at > reached else [texts[at]]
            reached = at + 1
    return "".join(f"{text}\n" for text in [*shown, *[GAP] * (start > reached and shown[-1:] != [GAP])])
