"""Makes blocks of a reader's items. It owns the outline, tables, links, pictures, limits and what is left out."""

from collections.abc import Iterable, Iterator, Sequence
from copy import copy
from dataclasses import replace
from itertools import groupby, takewhile
from typing import cast

from dropdex.errors import Unreadable
from dropdex.model.content.blocks import Block, Link
from dropdex.model.content.left_out import LeftOut
from dropdex.readers import tables
from dropdex.readers.document import Notice, OverLimit, ParsedFile, Source, check_rows, parser_errors
from dropdex.readers.items import (
    TITLE_LEVEL,
    Guessed,
    Heading,
    Item,
    LaidOut,
    Line,
    Paragraph,
    Part,
    Picture,
    Place,
    Record,
    Section,
    Sheet,
    Table,
    Unseen,
    labelled,
)
from dropdex.readers.pictures import Pictures
from dropdex.readers.secrets.masking import Masker
from dropdex.readers.titles import with_titles
from dropdex.text.clauses import clause_of
from dropdex.text.cleaning import clean, is_address, squeeze
from dropdex.text.outline import Outline

_MAX_HEADING = 300  # In characters. Longer text is a paragraph, because headings are repeated on every block.
_MAX_PART_NAME = 300


def build(items: Iterable[Item], source: Source, document: ParsedFile) -> Iterator[Block]:
    masker = Masker(source, document)
    return masker.blocks(_Builder(source, document, masker).blocks(items))


def build_unmasked(items: Iterable[Item], source: Source, document: ParsedFile) -> Iterator[Block]:
    """For blocks that become the text of another item, whose secrets are masked and counted with it."""
    return _Builder(source, document, Masker(source, document)).blocks(items)


class _Builder:
    def __init__(self, source: Source, document: ParsedFile, masker: Masker) -> None:
        self._source, self._document, self._masker = source, document, masker
        self._pictures = Pictures(source, document)
        self._place = Place()
        self._outline = Outline()
        self._guessed: list[tuple[int, str]] = []  # Those since the last block.
        self._rows = 0

    def blocks(self, items: Iterable[Item]) -> Iterator[Block]:
        for kind, run in groupby(with_titles(items), type):
            if kind is Record:
                yield from tables.record_blocks(cast("Iterator[Record]", run), self._location())
                continue
            for item in run:
                if isinstance(item, Paragraph | Line):
                    if block := self._text(item):
                        yield self._marked(block)
                elif isinstance(item, Heading):
                    yield from self._heading(item)
                elif isinstance(item, LaidOut):
                    yield self._marked(self._laid_out(item))
                elif isinstance(item, Table):
                    yield from self._table(item)
                elif isinstance(item, Sheet):
                    yield from item.for_sql(self._sheet(item))
                elif isinstance(item, Picture):
                    yield from self.blocks(self._pictures.items(item, self._place.page))
                elif isinstance(item, Unseen):
                    yield from self._unseen(item)
                elif isinstance(item, Part):
                    yield from self._part(item)
                elif isinstance(item, Section):
                    self._enter(item.level, _title(item.title))
                elif isinstance(item, Guessed):
                    self._guessed += item.sections
                elif isinstance(item, Place):
                    self._move(item)

    @property
    def _headings(self) -> tuple[str, ...]:
        return self._outline.titles

    def _move(self, place: Place) -> None:
        self._place = place._replace(sheet=squeeze(place.sheet)) if place.sheet else place
        self._outline = Outline()

    def _enter(self, level: int, title: str) -> None:
        above = [(each.level, each.title.casefold()) for each in self._outline.open if each.level < level]
        # A page often repeats its title, or a message its subject, as the first heading.
        self._outline.enter(level, "" if above == [(TITLE_LEVEL, title.casefold())] else title)

    def _marked(self, block: Block) -> Block:
        """With the guessed sections that begin or end at it."""
        guessed, self._guessed = self._guessed, []
        if not guessed:
            return block
        return replace(block, opens=tuple((level, _title(title)) for level, title in guessed))

    def _location(self, numbered: bool = False) -> tables.TableLocation:
        return tables.TableLocation(self._headings, self._place.page, self._place.sheet, numbered)

    def _heading(self, heading: Heading) -> Iterator[Block]:
        if not (text := squeeze(heading.text)):
            return
        page, sheet = self._place
        title, links = squeeze(heading.title) or text, _addresses(heading.links)
        if not page:
            self._outline.end_before(title)
        if len(title) > _MAX_HEADING:
            if (clause := clause_of(text)) and clause.title:
                self._enter(heading.level, clause.title)
            yield Block("paragraph", text, (), self._headings, page, sheet, links=links)
            return
        self._enter(heading.level, title)
        yield self._marked(Block("heading", text, (), self._headings, page, sheet, links=links))

    def _text(self, item: Paragraph | Line) -> Block | None:
        text = clean(item.text)
        if not text or text.isspace():
            return None
        # A PDF's reader follows the numbers itself, since its sections go on over jobs.
        if not self._place.page and (section := self._outline.next_clause(text)):
            self._enter(*section)
        headings, (page, sheet), links = self._headings + item.under, self._place, _addresses(item.links)
        if isinstance(item, Paragraph):
            return Block("paragraph", text, (), headings, page, sheet, links=links)
        return Block("line", text, (), headings, page, sheet, links=links)

    def _laid_out(self, item: LaidOut) -> Block:
        self._rows += bool(item.cells)
        check_rows(self._rows, self._source.reading)
        shown, text, cells, values, table, titles, links = item
        # The heading is searched too, and what stands above it is not about this table.
        heading = self._headings[-1] if self._headings else "\n"
        topic = " ".join(
            reversed([*takewhile(lambda title: heading not in title and title not in heading, titles[::-1])])
        )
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
        return tables.blocks(table, self._location(), self._source.rule.header)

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
            outline, self._outline = self._outline, copy(self._outline)
            yield from (replace(each, headings=(what.label, *each.headings)) for each in self.blocks(content))
            self._outline = outline

    def _part(self, part: Part) -> Iterator[Block]:
        """Label the part's blocks and notices with its name. If it cannot be read, that is a notice too."""
        name, inner = self._masker.text(squeeze(part.name))[-_MAX_PART_NAME:] or "unnamed", ParsedFile()

        def within(member: str | None) -> str:
            return f"{name}, {member}" if member else name

        try:
            with parser_errors("cannot be unpacked"):
                inner = part.open()
                inner.progress = self._document.progress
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
        self._document.pictures.update(inner.pictures)


def _title(text: str) -> str:
    return squeeze(text)[:_MAX_HEADING]


def _addresses(links: Sequence[Link]) -> tuple[Link, ...]:
    return tuple([link for link in links if is_address(link.url)]) if links else ()
