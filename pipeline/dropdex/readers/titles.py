"""Gives each table the caption and the unit that stand beside it in the text."""

import re
from collections import deque
from collections.abc import Iterable, Iterator
from dataclasses import replace

from dropdex.readers.items import Item, Line, Paragraph, Picture, Record, Table, Unseen
from dropdex.readers.tables import Row
from dropdex.readers.tables.thresholds import MAX_TITLES
from dropdex.readers.tables.tops import caption_and_unit
from dropdex.text.cleaning import squeeze
from dropdex.text.vocabulary import is_caption, words

_PICTURE = re.compile(words("pictures"), re.I)
_LIST_ITEM = re.compile(r"\s|[-*+•] |\w{1,3}[.)] ")
_MAX_CAPTION = 200  # In characters.
_MAX_TITLE = 150  # In characters, for a line that is not marked or numbered as a caption.
_MAX_RUN = 200  # Tables and captions that are held back to see which of the two comes last.


def with_titles(items: Iterable[Item]) -> Iterator[Item]:
    above: deque[Item] = deque(maxlen=MAX_TITLES)  # The lines since the last table or heading.
    table = Table([])
    for item in _with_captions_below(items):
        if isinstance(item, Paragraph | Line):
            above.append(item)
        elif not isinstance(item, Unseen | Record | Picture):
            if isinstance(item, Table):
                item = table = (
                    replace(item, caption=table.caption, titles=table.titles)
                    if item.continues
                    else _titled(item, above)
                )
            above.clear()
        yield item


def _titled(table: Table, above: Iterable[Item]) -> Table:
    lines: list[str] = []
    stated = ""
    for item in above:
        if caption := _caption(item):
            lines, stated = [], caption
        elif title := _title(item):
            lines += title
            stated = stated if _is_unit(item) else ""
        else:
            lines, stated = [], ""
    _, unit = caption_and_unit(Row(0, [line]) for line in lines[-MAX_TITLES:])
    # Without a line such as "(in millions)", short lines may be any text.
    titles = table.titles or (tuple(lines[-MAX_TITLES:]) if unit else ())
    return replace(table, caption=table.caption or stated, titles=titles)


def _with_captions_below(items: Iterable[Item]) -> Iterator[Item]:
    """In a run of tables and captions that begins with a table and ends with a caption, each caption is below."""
    run: list[Item] = []
    captions_above = False
    previous: Item | None = None
    for item in items:
        if _is_aside(item) and len(run) < _MAX_RUN:
            if run:
                run.append(item)
            else:
                yield item
            continue
        if isinstance(item, Table):
            captions_above |= not run and previous is not None and bool(_caption(previous))
            held = not captions_above and not item.continues
        else:
            held = bool(run) and (_is_unit(item) or (isinstance(previous, Table) and bool(_caption(item))))
        if run and (not held or len(run) >= _MAX_RUN):
            yield from _captioned(run)
            run = []
        if held:
            run.append(item)
        else:
            yield item
        previous = item
    yield from _captioned(run)


def _captioned(run: list[Item]) -> Iterator[Item]:
    flow = [item for item in run if not _is_aside(item)]
    below = bool(flow) and not isinstance(flow[-1], Table)
    following = iter(flow[1:])
    for item in run:
        after = None if _is_aside(item) else next(following, None)
        if below and isinstance(item, Table) and after is not None and not item.caption:
            item = replace(item, caption=_caption(after))
        yield item


def _is_aside(item: Item) -> bool:
    """A footnote, a comment or an icon may stand between a table and its caption. Lazy content cannot be held back."""
    return isinstance(item, Record | Picture) or (
        isinstance(item, Unseen) and isinstance(item.content, str | list)
    )


def _caption(item: Item) -> str:
    if not isinstance(item, Paragraph | Line) or len(item.text) > _MAX_CAPTION:
        return ""
    text = item.text.strip("*_ ")
    marked = isinstance(item, Paragraph) and item.is_caption and not _PICTURE.match(text)
    return squeeze(text) if marked or is_caption(text) else ""


def _title(item: Item) -> list[str]:
    """The lines of a short text that is neither a sentence nor in a list."""
    if not isinstance(item, Paragraph | Line) or len(item.text) > _MAX_TITLE or item.text.endswith("."):
        return []
    if isinstance(item, Line) and _LIST_ITEM.match(item.text):
        return []
    return [text for line in item.text.split("\n") if (text := line.strip("*_ "))]


def _is_unit(item: Item) -> bool:
    return bool(caption_and_unit(Row(0, [line]) for line in _title(item))[1])
