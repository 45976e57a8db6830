"""Chooses the lines that head each line of a layout. They are shown as they stand, and label nothing."""

from collections.abc import Iterator, Sequence
from typing import NamedTuple

from dropdex.readers.layout.layouts import are_names
from dropdex.readers.layout.lines import TextLine
from dropdex.text.vocabulary import TOTAL, is_unit

_MAX_HEAD = 8  # In lines. The names of narrow columns wrap at every word.
_MAX_TITLES = 3  # In lines, above a later header.
_HEADS_SHOWN = 2  # A row of words, such as "Unlimited", may pass for a header. The true one then stays too.
_WRAP_GAP = 0.5  # In ems, between the lines of one name.
_INDENT = 0.4  # In ems.


class Lead(NamedTuple):
    heads: tuple[range, ...] = ()
    sections: tuple[int, ...] = ()  # Lines such as "Current assets:".


def heads(lines: Sequence[TextLine], found: Sequence[range], is_continued: bool) -> list[range]:
    """The runs of lines that may name the columns below them. `found` are the headers of the found tables."""
    starts = {head.start: head for head in found}
    runs: list[range] = []
    at = 0
    while at < len(lines):
        floor = runs[-1].stop if runs else 0
        if at in starts:
            head = starts[at]
        elif (stop := _words_over_figures(lines, at)) > at:
            head = range(at, stop)
        elif at == 0 and not is_continued and not (found and found[0].start < _MAX_HEAD):
            head = _first_words(lines)
        else:
            head = range(0)
        if not head:
            at += 1
            continue
        start, stop = head.start, max([head.stop, *(each.stop for each in found if each.start in head)])
        while start > max(floor, head.start - _MAX_TITLES) and not lines[start - 1].has_figures:
            start -= 1
        while stop < len(lines) and is_unit(lines[stop].text):
            stop += 1
        runs.append(
            range(runs.pop().start if runs and start == floor and len(runs[-1]) < _MAX_HEAD else start, stop)
        )
        at = stop
    return runs


def leads(lines: Sequence[TextLine], runs: Sequence[range]) -> Iterator[Lead]:
    """One for each line."""
    lead = Lead()
    starts = {run.start: run for run in runs}
    for at, line in enumerate(lines):
        if at in starts:
            lead = Lead((*lead.heads, starts[at])[-_HEADS_SHOWN:])
        is_section = not (lead.heads and at in lead.heads[-1]) and _is_section(line, lines[at + 1 : at + 2])
        if lead.sections:
            lead = lead._replace(
                sections=tuple(s for s in lead.sections if _encloses(lines, s, at, is_section))
            )
        if is_section:
            lead = lead._replace(sections=(*lead.sections, at))
        yield lead
        if lead.sections and not is_section and TOTAL.match(line.cells[0].text):
            lead = lead._replace(sections=lead.sections[:-1])


def _words_over_figures(lines: Sequence[TextLine], start: int) -> int:
    """The end of lines without figures that have names above the first figures below them, or else `start`."""
    near = lines[start : start + _MAX_HEAD]
    if not near[0].cells[1:] or not near[0].may_be_names or not are_names(near[0], near):
        return start
    stop = next(at for at, line in enumerate(near, start) if line.has_figures)
    while stop > start + 1 and _is_label(lines[stop - 1], lines[start]):
        stop -= 1
    return stop


def _is_label(line: TextLine, head: TextLine) -> bool:
    return len(line.cells) == 1 and line.cells[0].right < head.cells[1].left and not is_unit(line.text)


def _first_words(lines: Sequence[TextLine]) -> range:
    """Down to the first line that has columns, with the rest of its wrapped names. Empty if it has values."""
    at = next((at for at, line in enumerate(lines[:_MAX_HEAD]) if line.cells[1:]), 0)
    if not lines[at].may_be_names:
        return range(0)
    stop = at + 1
    while (
        stop < min(len(lines), _MAX_HEAD)
        and not lines[stop].has_figures
        and lines[stop].top - lines[stop - 1].bottom < _WRAP_GAP * lines[stop].size
        and (
            lines[stop].cells[0].left > lines[at].cells[0].right
            or (lines[stop].is_bold and lines[at].is_bold)
        )
    ):
        stop += 1
    return range(stop)


def _is_section(line: TextLine, below: Sequence[TextLine]) -> bool:
    """Whether the page marks the line as the title of the rows below it."""
    if len(line.cells) > 1 or not below or not line.text[0].isupper():
        return False
    first = below[0].cells[0]
    if first.right < line.cells[0].left and not line.is_bold:  # It is a wrapped cell of a later column.
        return False
    return (
        line.text.endswith(":") or line.is_bold or (_is_indented(below[0], line) and first.text[0].isupper())
    )


def _encloses(lines: Sequence[TextLine], section: int, at: int, is_section: bool) -> bool:
    """Where a section's rows are indented, it ends with them. Any other ends at the next section."""
    if _is_indented(lines[section + 1], lines[section]):
        return _is_indented(lines[at], lines[section])
    return not is_section or at == section + 1


def _is_indented(line: TextLine, above: TextLine) -> bool:
    return line.cells[0].left > above.cells[0].left + _INDENT * line.size
