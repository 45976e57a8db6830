"""Makes blocks of a reader's items. It owns the outline, tables, links, limits and what is left out."""

from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import groupby
from typing import cast

from dropdex.errors import Unreadable
from dropdex.model.blocks import Block, Link
from dropdex.model.left_out import LeftOut
from dropdex.readers import tables
from dropdex.readers.document import Document, Notice, OverLimit, Source, check_rows, parser_errors
from dropdex.readers.items import (
    TITLE_LEVEL,
    Heading,
    Item,
    LaidOut,
    Line,
    Paragraph,
    Part,
    Place,
    Record,
    Section,
    Sheet,
    Table,
    Unseen,
    labelled,
)
from dropdex.readers.secrets.masking import Masker
from dropdex.readers.titles import with_titles
from dropdex.text.cleaning import clean, is_address, squeeze

_MAX_HEADING = 300  # In characters. Longer text is a paragraph, because headings are repeated on every block.
_MAX_PART_NAME = 300


def build(items: Iterable[Item], source: Source, document: Document) -> Iterator[Block]:
    masker = Masker(source, document)
    return masker.blocks(_Builder(source, document, masker).blocks(items))


def build_unmasked(items: Iterable[Item], source: Source, document: Document) -> Iterator[Block]:
    """For blocks that become the text of another item, whose secrets are masked and counted with it."""
    return _Builder(source, document, Masker(source, document)).blocks(items)


class _Builder:
    def __init__(self, source: Source, document: Document, masker: Masker) -> None:
        self._source, self._document, self._masker = source, document, masker
        self._place = Place()
        self._levels: tuple[int, ...] = ()  # Of the open sections, whose titles are `_headings`.
        self._headings: tuple[str, ...] = ()
        self._rows = 0

    def blocks(self, items: Iterable[Item]) -> Iterator[Block]:
        for kind, run in groupby(with_titles(items), type):
            if kind is Record:
                yield from tables.record_blocks(cast("Iterator[Record]", run), self._location())
                continue
            for item in run:
                if isinstance(item, Paragraph | Line):
                    if block := self._text(item):
                        yield block
                elif isinstance(item, Heading):
                    yield from self._heading(item)
                elif isinstance(item, LaidOut):
                    yield self._laid_out(item)
                elif isinstance(item, Table):
                    yield from self._table(item)
                elif isinstance(item, Sheet):
                    yield from self._sheet(item)
                elif isinstance(item, Unseen):
                    yield from self._unseen(item)
                elif isinstance(item, Part):
                    yield from self._part(item)
                elif isinstance(item, Section):
                    self._enter(item.level, squeeze(item.title)[:_MAX_HEADING])
                elif isinstance(item, Place):
                    self._move(item)

    def _move(self, place: Place) -> None:
        self._place = place._replace(sheet=squeeze(place.sheet)) if place.sheet else place
        if not place.keeps_headings:
            self._levels, self._headings = (), ()

    def _enter(self, level: int, title: str) -> None:
        kept = sum(above < level for above in self._levels)
        # A page often repeats its title, or a message its subject, as the first heading.
        if title and not (
            kept == 1 and self._levels[0] == TITLE_LEVEL and self._headings[0].casefold() == title.casefold()
        ):
            self._levels, self._headings = (*self._levels[:kept], level), (*self._headings[:kept], title)
        else:
            self._levels, self._headings = self._levels[:kept], self._headings[:kept]

    def _location(self, numbered: bool = False) -> tables.TableLocation:
        return tables.TableLocation(self._headings, self._place.page, self._place.sheet, numbered)

    def _heading(self, heading: Heading) -> Iterator[Block]:
        if not (text := squeeze(heading.text)):
            return
        page, sheet, _ = self._place
        title, links = squeeze(heading.title) or text, _addresses(heading.links)
        if len(title) > _MAX_HEADING:
            yield Block("paragraph", text, (), self._headings, page, sheet, links=links)
            return
        self._enter(heading.level, title)
        level = heading.level if heading.guessed else None
        yield Block("heading", text, (), self._headings, page, sheet, links=links, level=level)

    def _text(self, item: Paragraph | Line) -> Block | None:
        text = clean(item.text)
        if not text or text.isspace():
            return None
        headings, (page, sheet, _), links = self._headings + item.under, self._place, _addresses(item.links)
        if isinstance(item, Paragraph):
            return Block("paragraph", text, (), headings, page, sheet, links=links)
        return Block("line", text, (), headings, page, sheet, links=links)

    def _laid_out(self, item: LaidOut) -> Block:
        self._rows += bool(item.cells)
        check_rows(self._rows, self._source.reading)
        shown, text, cells, values, table, topic, links = item
        place = self._headings, self._place.page, self._place.sheet, None
        return Block(
            "row" if cells else "line",
            text,
            cells,
            *place,
            table,
            values,
            topic,
            _addresses(links),
            shown=shown,
        )

    def _table(self, table: Table) -> Iterator[Block]:
        self._rows += len(table.rows) - 1  # Its header does not count.
        check_rows(self._rows, self._source.reading)
        location = replace(self._location(), headings=self._headings + table.under)
        return tables.blocks(table, location, self._source.rule.header)

    def _sheet(self, sheet: Sheet) -> Iterator[Block]:
        details = None if self._place.sheet else self._document.details
        rows, location, header = self._counted(sheet.rows), self._location(True), self._source.rule.header
        if sheet.hidden and not self._source.includes(LeftOut.HIDDEN_ROW):
            view = tables.View(sheet.hidden, self._document.leave_out)
            return view.blocks(tables.sheet_blocks(view.rows(rows, sheet.merges), location, header, details))
        rows = tables.with_merges(rows, sheet.merges) if sheet.merges else rows
        return tables.sheet_blocks(
            sheet.hidden.marked(rows) if sheet.hidden else rows, location, header, details
        )

    def _counted(self, rows: Iterable[tables.Row]) -> Iterator[tables.Row]:
        reading = self._source.reading
        for count, row in enumerate(rows, self._rows):  # The first row is a header, and does not count.
            self._rows = count
            check_rows(count, reading)
            yield row

    def _unseen(self, unseen: Unseen) -> Iterator[Block]:
        what, content = unseen.what, unseen.content
        if isinstance(content, str) and not (content := clean(content).strip()):
            return
        if not self._source.includes(what):
            self._document.leave_out(what)
        elif isinstance(content, str):
            yield from self.blocks([labelled(what.label, content, unseen.row)])
        else:
            outline = self._levels, self._headings
            yield from (replace(each, headings=(what.label, *each.headings)) for each in self.blocks(content))
            self._levels, self._headings = outline

    def _part(self, part: Part) -> Iterator[Block]:
        """Label the part's blocks and notices with its name. If it cannot be read, that is a notice too."""
        name, inner = self._masker.text(squeeze(part.name))[-_MAX_PART_NAME:] or "unnamed", Document()

        def within(member: str | None) -> str:
            return f"{name}, {member}" if member else name

        try:
            with parser_errors("cannot be unpacked"):
                inner = part.open()
                yield from (replace(block, part=within(block.part)) for block in inner.blocks)
        except OverLimit:
            raise
        except Unreadable as error:
            if error.problem.code != "empty":
                inner.warn(error.problem)
        self._document.notices += (
            Notice(each.problem, each.page, within(each.part)) for each in inner.notices
        )
        self._document.left_out.update(inner.left_out)


def _addresses(links: Sequence[Link]) -> tuple[Link, ...]:
    return tuple([link for link in links if is_address(link.url)]) if links else ()
