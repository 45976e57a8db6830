"""Turns a parser's events into items."""

import re
from collections.abc import Callable, Mapping
from itertools import count

from dropdex.config.settings import ReaderSettings
from dropdex.model.content.blocks import Link
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import check_nesting
from dropdex.readers.formats.office.numbering import format_number
from dropdex.readers.formats.text.html.css import Look, Styles
from dropdex.readers.formats.text.html.elements import Element, child, html_tag, ticked
from dropdex.readers.formats.text.html.grid import Grid
from dropdex.readers.formats.text.html.mathml import Formula
from dropdex.readers.formats.text.html.places import Places
from dropdex.readers.formats.text.html.tags import BLOCKS, HEADINGS, ROW_GROUPS, TAGS_PER_LEVEL
from dropdex.readers.formats.text.html.text import Text
from dropdex.readers.formats.text.html.unseen import Held
from dropdex.readers.items import Heading, Item, Line, Paragraph, Picture
from dropdex.text.cleaning import squeeze

_LIST_STYLES = {"a": "lowerLetter", "A": "upperLetter", "i": "lowerRoman", "I": "upperRoman"}
_BOXES = {True: "[x] ", False: "[ ] "}
_BROWSER_META = re.compile("viewport|robots|theme-|msapplication|apple-|format-|referrer|csrf|twitter:")
_MAX_META = 100
_TABLE_PARTS = frozenset((*ROW_GROUPS, "col", "tr", "td", "th", "caption"))


class Page:
    """An lxml parser target. It receives tags and text as events, so no tree is built."""

    def __init__(self, reading: ReaderSettings, styles: Styles, parent: Element, places: Places) -> None:
        self._places = places
        self.meta: list[tuple[str, str]] = []  # The title and the meta tags.
        self.inline: Callable[[Mapping[str, str]], Picture | None] | None = None  # As in `Source`.
        self._reading = reading
        self._open = [parent]
        self._tables: list[Grid] = []
        self._text = Text()
        self._shown = 0  # Pieces of text so far.
        self._styles = styles
        self._held = Held()
        self._formula: Formula | None = None
        self._status = ""  # The text of a task's status.
        self._ready: list[Item] = []
        self._title = ""
        self._marker = ""  # The number or bullet to put before the current list item's text.
        self._box = ""  # The tick box to put before the next text.
        self._box_depth = 0  # The box is dropped if the element at this depth ends with no text.
        self._figure_caption = ""  # The caption of the open <figure>.
        self._figure_table: Grid | None = None  # Its table, while a caption may follow.
        self._paragraph = ""  # The last one, unless it had text that screen readers skip.

    def take(self) -> list[Item]:
        ready, self._ready = self._ready, []
        return ready

    def start(self, tag: str, attributes: Mapping[str, str]) -> None:
        attributes = attributes or {}  # lxml's empty mapping is slow to query.
        if self._places.are_known:
            attributes = self._places.added_to(attributes)
        if self._formula:
            check_nesting(self._formula.depth, self._reading)
            self._formula.start(tag, attributes)
            return
        parent, tag = self._open[-1], html_tag(tag, attributes) if ":" in tag else tag
        if tag == "button" and parent.tag in ("p", "li", "td") and self._text.ending().strip():
            tag = "span"  # The button's label is part of a sentence.
        element = child(parent, tag, attributes, self._styles)
        if tag in HEADINGS and self._in_data_cell():
            element.heading = 0
        check_nesting(max(element.depth, len(self._open) // TAGS_PER_LEVEL), self._reading)
        if tag in _TABLE_PARTS and self._tables and not element.skipped:
            self._begin_table_part(element, attributes)
        if element.look.gone and not element.skipped:
            self._begin_gone(element, attributes)
        elif not element.skipped:
            if (tag in HEADINGS and element.heading) or tag == "table":
                self._mark_layout_table()
            if tag in BLOCKS and tag not in _TABLE_PARTS:
                self._flush()
            self._begin(element, attributes)
        is_shown = tag == "img" and not (parent.skipped or element.look.hidden or element.look.gone)
        if is_shown and self.inline and (picture := self.inline(attributes)):
            self._held.items.append(picture)
        # Often a tick or a cross.
        if tag in ("img", "svg") and not (parent.skipped or element.look.gone) and self._in_data_cell():
            self._text.add(f" {attributes.get('alt') or attributes.get('aria-label', '')} ", parent)
        elif "math" in tag and tag.rpartition(":")[2] == "math":
            self._formula = Formula()
        self._open.append(element)

    def data(self, text: str) -> None:
        element = self._open[-1]
        if self._formula:
            self._formula.data(text)
        elif element.skipped:
            pass
        elif element.look.hidden:
            self._held.parts.append(text)
            if element.look.parts_words or (text.isspace() and not element.look.gone):
                self._text.add_mark(" ")
        elif element.tag == "ac:task-status":
            self._status += text
        elif not text.isspace():
            self._text.add(text, element)
            self._shown += 1
            if self._held.parts:
                self._held.end_piece()
        elif self._text.parts or element.preformatted:
            self._text.add(text, element)

    def comment(self, text: str) -> None:
        self._held.comment(text)

    def end(self, tag: str) -> None:
        if self._formula:
            if self._formula.depth:
                self._formula.end()
                return
            text, self._formula = self._formula.text(), None
            self.data(" " * self._text.ending()[-1:].isdecimal() + text)
        element = self._open[-1]
        if element.fallback and element.text_before == self._shown:
            self.data(element.fallback)
        if not element.skipped and (element.tag in BLOCKS or tag in ROW_GROUPS):
            self._end_block(element)
        self._open.pop()
        if element.look.gone:
            return
        if len(self._open) < self._box_depth and element.tag in BLOCKS and not self._text.ending().strip():
            self._box, self._box_depth = "", 0
        if self._status:
            status, self._status = self._status, ""
            self._tick(status.strip() == "complete", len(self._open))
        elif element.separator:
            self._text.end_box(element.separator)
        elif tag in ("span", "a", "label") and self._open[-1].tag == "div" and not element.preformatted:
            self._text.separator = self._text.separator or " " * self._text.ending()[-1:].isalnum()
        elif element.tag == "li":
            self._marker = ""

    def close(self) -> None:
        self._flush()
        self._release_figure_table()
        self._ready += self._held.take()

    def _begin_table_part(self, element: Element, attributes: Mapping[str, str]) -> None:
        tag, table = element.tag, self._tables[-1]
        if tag in BLOCKS and not element.look.removed:
            self._flush()
        if table.layout:
            return
        if tag in ROW_GROUPS:
            table.begin_group(tag)
        elif tag == "col":
            table.add_columns(attributes, element.look.invisible)
        elif not (table.in_cell and element.look.gone):
            if tag in ("td", "th") and table.in_collapsed_column(attributes):
                element.look = Look(hidden=True, gone=True)
            table.begin(tag, attributes, element.look.removed)
            if tag == "tr" and (element.look.gone or element.look.invisible) and table.has_header():
                self._held.end_piece()
                self._held.what, table.lost_rows = LeftOut.HIDDEN_ROW, True

    def _begin_gone(self, element: Element, attributes: Mapping[str, str]) -> None:
        tag, look = element.tag, element.look
        if tag in BLOCKS or tag == "br":
            self._held.parts.append(" ")
        if tag == "table":
            self._tables.append(Grid(layout=True))
        elif (
            tag == "input" and not self._open[-1].look.gone and ("checked" in attributes or not look.removed)
        ):
            self._begin(element, attributes)  # Forms hide a tick box, and draw their own in its place.

    def _end_block(self, element: Element) -> None:
        tag, table = element.tag, self._tables[-1] if self._tables else None
        if table and table.in_cell and tag in ("td", "th", "caption") and not element.look.removed:
            bold = self._text.bold
            table.end_cell(*self._take_text(), bold)
        elif table and tag in ROW_GROUPS:
            table.begin_group("")
        elif tag == "tr" and self._held.what is LeftOut.HIDDEN_ROW:
            self._held.end_piece()
        if element.look.gone:
            self._held.parts.append(" ")
            if table and tag == "table":
                self._tables.pop()
            return
        self._flush()
        if table and tag == "table":
            self._end_table(self._tables.pop())
        elif tag == "figure":
            self._release_figure_table()
            self._figure_caption = ""

    def _in_cell(self) -> bool:
        return bool(self._tables) and self._tables[-1].in_cell

    def _in_data_cell(self) -> bool:
        return self._in_cell() and self._tables[-1].has_header()

    def _begin(self, element: Element, attributes: Mapping[str, str]) -> None:
        tag, parent = element.tag, self._open[-1]
        element.text_before = self._shown
        if element.separator:
            self._text.begin_box(element.separator)
        may_tick = (attributes or tag == "en-todo") and not element.navigation
        if may_tick and (state := ticked(tag, attributes)) is not None:
            self._tick(state, len(self._open) + (tag in ("li", "p")))
        if tag == "br":
            self._text.add_break()
        elif tag == "ol" and "reversed" not in attributes:
            start, style = attributes.get("start", "")[:9], _LIST_STYLES.get(attributes.get("type", ""), "")
            element.numbering = count(int(start) if start.isdecimal() else 1), style
        elif tag == "li" and parent.numbering:
            self._marker = f"{format_number(next(parent.numbering[0]), parent.numbering[1])}. "
        elif tag == "li" and element.lists > 1:
            self._marker = "- "
        elif tag == "time":
            element.fallback = attributes.get("datetime", "")
        elif tag == "meta":
            name = attributes.get("name") or attributes.get("property") or attributes.get("itemprop")
            if name and not _BROWSER_META.match(name) and len(self.meta) < _MAX_META:
                self.meta.append((name, attributes.get("content", "")))
        elif parent.tag == "ac:link" and tag.startswith("ri:"):  # It shows its target's name by default.
            parent.fallback = attributes.get("ri:content-title") or attributes.get("ri:filename", "")
        elif tag == "table":
            self._release_figure_table()
            self._tables.append(Grid(layout=attributes.get("role") in ("presentation", "none")))

    def _tick(self, state: bool, depth: int) -> None:
        if self._in_cell() or self._text.ending().strip():
            self._text.add_mark(f" {_BOXES[state]}")
        else:
            self._box, self._box_depth = _BOXES[state], depth

    def _end_table(self, table: Grid) -> None:
        if any(element.tag == "figure" for element in self._open[-4:]):
            self._figure_table = table
        else:
            self._emit_table(table)

    def _release_figure_table(self) -> None:
        if table := self._figure_table:
            self._figure_table, table.caption = None, table.caption or self._figure_caption
            self._emit_table(table)

    def _emit_table(self, table: Grid) -> None:
        if (found := table.table()).rows or found.caption:
            self._show_title()
            self._ready.append(found)

    def _mark_layout_table(self) -> None:
        """A table that contains headings or tables is used for layout, so read its cells as ordinary text."""
        if self._in_cell():
            self._show_title()
            self._ready += self._tables[-1].as_text()
            self._tables[-1] = Grid(layout=True)

    def _flush(self) -> None:
        element = self._open[-1]
        if not self._text.parts:
            pass
        elif self._in_cell():
            self._text.add_break()
        elif element.preformatted:
            lines, self._text = self._text.lines(), Text()
            for line in filter(None, lines):
                self._emit(Line(line))
        else:
            starts_item = bool(self._marker)
            text, links = self._take_text()
            if element.tag == "title":
                self._title = squeeze(text)
                self.meta.insert(0, ("title", self._title))
            elif element.heading:
                if title := squeeze(text.removesuffix("¶")):
                    self._show_title(title)
                    self._emit(Heading(element.heading, title, links))
            elif text and not self._take_as_caption(text, links):
                depth = element.lists - starts_item if element.lists > 1 else 0
                self._emit((Line if element.item else Paragraph)("  " * depth + text, links))
        is_held = self._held.parts or self._held.items
        if is_held and not self._figure_table and (not self._tables or self._tables[-1].layout):
            self._ready += self._held.take()

    def _take_as_caption(self, text: str, links: tuple[Link, ...]) -> bool:
        """Note a figure's caption. Return whether the table above it now shows it, as its heading."""
        if all(above.tag != "figcaption" for above in self._open[-3:]):
            return False
        self._figure_caption = self._figure_caption or squeeze(text)
        taken = self._figure_table is not None and not self._figure_table.caption and not links
        self._release_figure_table()
        return taken

    def _emit(self, item: Item) -> None:
        self._show_title()
        self._release_figure_table()
        self._ready.append(item)

    def _show_title(self, heading: str = "") -> None:
        """Emit the <title> before the first text, unless that text is an identical heading."""
        if self._title and self._title != heading:
            self._ready.append(Paragraph(self._title))
        self._title = ""

    def _take_text(self) -> tuple[str, tuple[Link, ...]]:
        if not self._text.parts:
            return "", ()
        taken, self._text = self._text, Text()
        if not (text := taken.shown("" if self._in_cell() else self._paragraph)):
            return "", ()
        self._paragraph = "" if taken.unspoken else text
        text, self._marker, self._box = self._marker + self._box + text, "", ""
        return text, taken.links()
