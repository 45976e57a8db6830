"""Translates anydoc's blocks."""

from collections.abc import Iterable, Iterator, Sequence

import anydoc

from dropdex.model.content.left_out import LeftOut
from dropdex.readers.formats.office.numbering import format_number
from dropdex.readers.formats.office.runs import Runs
from dropdex.readers.formats.office.word import note
from dropdex.readers.formats.office.word.converted import marks
from dropdex.readers.formats.office.word.converted.marks import Effect
from dropdex.readers.items import Heading, Item, Line, Paragraph, Picture, Table, Unseen
from dropdex.readers.tables import Cell
from dropdex.text.cleaning import clean, squeeze

_NUMBERING = {"lower_alpha": "lowerLetter", "upper_alpha": "upperLetter"}
_NUMBERING |= {"lower_roman": "lowerRoman", "upper_roman": "upperRoman"}


class _Text:
    """The runs of some blocks, and the notes that they refer to."""

    def __init__(self, content: Iterable[anydoc.Block]) -> None:
        self.runs = Runs()
        self.notes: list[tuple[str, Effect]] = []
        self.pictures: list[int] = []  # By number.
        self._effect: Effect = None
        self._comment: list[str] = []
        self._blocks(content)

    def cell(self, cell: anydoc.Cell) -> Cell:
        return Cell(squeeze(self.runs.text()), cell.row_span, cell.col_span, links=self.runs.links)

    def _blocks(self, content: Iterable[anydoc.Block]) -> None:
        for block in content:
            self._effect = None
            self.runs.add(" " if self.runs else "")
            if inlines := block.content:
                self._inlines(inlines)
            elif text := block.text:
                self._add(text)
            elif block.list:
                self._blocks(inner for item in block.list.items for inner in item.blocks)
            elif block.table:
                cells = (slot.cell for row in block.table.grid for slot in row)
                self._blocks(inner for cell in cells if cell for inner in cell.blocks)
            else:
                self._blocks(block.blocks or ())

    def _inlines(self, content: Iterable[anydoc.Inline]) -> None:
        for inline in content:
            if text := inline.text:
                self._add(text, bool((style := inline.style) and style.strike))
            elif inline.content:
                start = len(self.runs)
                self._inlines(inline.content)
                if inline.target and inline.target.kind == "external":
                    self.runs.link(start, inline.target.value)
            elif inline.kind == "line_break":
                self._add("\n")
            elif inline.kind == "checkbox":
                self._add("[x] " if inline.checked else "[ ] ")
            elif inline.source and inline.source.asset_id is not None:
                self.pictures.append(inline.source.asset_id)
            elif inline.note_id:
                self.notes.append((inline.note_id, self._effect))

    def _add(self, text: str, struck: bool = False) -> None:
        for piece in (text,) if text.isascii() else marks.MARK.split(text):
            if piece in marks.EFFECTS:
                self._effect = marks.EFFECTS[piece]
                if self._comment:
                    self.runs.set_aside.append(Unseen(LeftOut.COMMENT, squeeze("".join(self._comment))))
                    self._comment = []
            elif self._effect is LeftOut.COMMENT:
                self._comment.append(piece)
            elif self._effect == "picture":
                self.pictures += [int(piece)] if piece.isdecimal() else []
            elif self._effect == "raised":
                self.runs.add(piece, None, True, struck)
            else:
                self.runs.add(piece, self._effect, False, struck)


class Body:
    def __init__(self, converted: anydoc.Document, pictures: Sequence[Picture]) -> None:
        self._converted, self._pictures = converted, pictures
        self._notes = {each.id: each for each in converted.notes}

    def items(self) -> Iterator[Item]:
        for block in self._converted.blocks:
            yield from self._block(block, 0)
        for key in list(self._notes):  # The text does not refer to these.
            yield from self._note(key)

    def _block(self, block: anydoc.Block, level: int) -> Iterator[Item]:
        if block.table:
            yield from self._table(block.table)
        elif block.list:
            yield from self._list(block.list, level)
        elif block.blocks:
            for inner in block.blocks:
                yield from self._block(inner, level)
        else:
            text = _Text([block])
            shown = text.runs.text()
            if block.text:
                yield from (Line(line.rstrip()) for line in clean(shown).split("\n"))
            elif shown := "\n".join(filter(None, map(squeeze, shown.split("\n")))):
                is_heading, links = block.kind == "heading", text.runs.links
                yield Heading(block.level or 1, shown, links) if is_heading else Paragraph(shown, links)
            yield from self._after(text)

    def _list(self, items: anydoc.List, level: int) -> Iterator[Item]:
        for number, item in enumerate(items.items, items.start):
            numbered = f"{format_number(number, _NUMBERING.get(items.marker, 'decimal'))}."
            marker = "-" if items.marker == "bullet" else squeeze(item.marker_label or numbered)
            for inner in item.blocks:
                for made in self._block(inner, level + 1):
                    if isinstance(made, Paragraph):
                        text = f"{'  ' * level}{marker or ' '} {squeeze(made.text)}"
                        made, marker = Line(text, made.links), ""
                    yield made

    def _table(self, table: anydoc.Table) -> Iterator[Item]:
        rows = [[slot.cell for slot in row if slot.cell] for row in table.grid]
        inside = [block for row in rows for cell in row for block in cell.blocks]
        if table.kind == "layout" or any(block.table for block in inside):
            for block in inside:
                yield from self._block(block, 0)
            return
        texts = [[(cell, _Text(cell.blocks)) for cell in row] for row in rows]
        # anydoc also guesses header rows, so its count is not a statement of the file.
        cells = [[text.cell(cell) for cell, text in row] for row in texts]
        empty = (row for row, shown in zip(texts, cells, strict=True) if not any(cell.text for cell in shown))
        yield Table(cells, lost_rows=any(text.runs.unseen() for row in empty for _, text in row))
        yield from (item for row in texts for _, text in row for item in self._after(text))

    def _after(self, text: _Text) -> Iterator[Item]:
        """The notes that a text refers to follow it, so that they are cited under its heading."""
        yield from text.runs.unseen()
        yield from (self._pictures[at] for at in text.pictures if at < len(self._pictures))
        for key, effect in text.notes:
            items = list(self._note(key))
            yield from [Unseen(effect, items)] if isinstance(effect, LeftOut) and items else items

    def _note(self, key: str) -> Iterator[Item]:
        if found := self._notes.pop(key, None):
            text = _Text(found.blocks)
            if shown := squeeze(text.runs.text()):
                yield note(found.kind, shown, text.runs.links)
            yield from text.runs.unseen()
