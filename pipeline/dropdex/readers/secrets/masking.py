"""Masks the secrets in a file's blocks and properties, and counts them.

Blocks are searched in batches, as one text. That is quick, and finds a secret that spans several blocks.
"""

import re
from bisect import bisect_right
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import accumulate, chain, groupby, islice
from operator import attrgetter

from dropdex.model.content.blocks import Block, Link, TableHead
from dropdex.model.content.left_out import LeftOut
from dropdex.readers.document import ParsedFile, Source
from dropdex.readers.secrets import cells as secret_cells
from dropdex.readers.secrets import key_files
from dropdex.readers.secrets.quick_test import is_secret_free
from dropdex.readers.secrets.shown import ShownMasker
from dropdex.text import secrets
from dropdex.text.secrets import MARK, Span
from dropdex.text.secrets.assignments import REACH
from dropdex.text.secrets.fields import is_secret, test_for

_BATCH_BLOCKS = 200
_BATCH_CHARACTERS = 1 << 16
_WHITE_SPACE = re.compile(r"\s+")


class Masker:
    def __init__(self, source: Source, document: ParsedFile) -> None:
        self._source, self._document = source, document
        self._is_off = source.includes(LeftOut.SECRET)
        self._is_data = document.format in ("json", "xml")
        self._is_config = key_files.is_yaml(source.path)
        self._shown = ShownMasker(self.text)
        self._counted: set[int] = set()
        self._before = ""  # The earlier text that may make a secret of what follows it.
        self._titles: dict[str, str] = {}  # The masked form of the last batch's headings and column names.
        self._head: tuple[TableHead | None, TableHead | None] = None, None  # As it came, and masked.

    def text(self, text: str) -> str:
        spans = [] if self._is_off else secrets.find(text, self._is_config or self._is_data)
        self._count(text, spans, 0)
        return secrets.masked(text, spans)

    def blocks(self, blocks: Iterator[Block]) -> Iterator[Block]:
        if self._is_off or is_secret_free(self._source, self._document.format):
            return blocks
        return chain.from_iterable(self._batches(blocks))

    def _batches(self, blocks: Iterator[Block]) -> Iterator[Iterable[Block]]:
        try:
            # A batch ends with its page: a page can take seconds, and a worker reports progress with each block.
            for (page, part), group in groupby(blocks, attrgetter("page", "part")):
                if part:  # It was masked by its own settings.
                    yield group
                else:
                    yield from self._in_batches(group, _BATCH_BLOCKS if page else 1)
        finally:
            self._mask_document()

    def _in_batches(self, blocks: Iterator[Block], size: int) -> Iterator[list[Block]]:
        while True:
            batch: list[Block] = []
            try:
                batch.extend(islice(blocks, size))
            finally:  # What was read before an error is still given.
                if batch:
                    text = _quick_text(batch)
                    size = min(_BATCH_BLOCKS, 1 + len(batch) * _BATCH_CHARACTERS // (len(text) + 1))
                    yield self._batch(batch, text)
            if not batch:
                return

    def _batch(self, batch: list[Block], text: str) -> list[Block]:
        titles = _titles(batch)
        is_named = any(map(test_for, titles))
        if (
            is_named
            or self._titles
            or self._shown
            or secrets.may_hold("\n".join([*titles, self._before, text]))
        ):
            return self._masked(batch, titles)
        self._before = f"{self._before}\n{text}"[-REACH:] if len(text) < REACH else text[-REACH:]
        return batch

    def _masked(self, batch: list[Block], titles: list[str]) -> list[Block]:
        before, batch = batch, [self._without_secret_fields(block) for block in batch]
        changed = self._changed([text for block in batch for text in _texts(block)], titles)
        kept = {title: self._titles[title] for title in titles if title in self._titles}
        changed = kept | changed
        self._titles = {title: changed[title] for title in titles if title in changed}
        batch = [self._rewritten(block, changed) for block in batch] if changed else batch
        return self._shown.masked(before, batch) if any(block.shown for block in batch) else batch

    def _without_secret_fields(self, block: Block) -> Block:
        if block.cells:
            block, values = secret_cells.masked(block, self._is_data)
        elif self._is_data and block.headings and is_secret(block.headings[-1], block.text):
            block, values = replace(block, text=MARK), [block.text]  # A long text under its element's name.
        else:
            values = []
        for value in values:
            self._count_one(value)
        return block

    def _changed(self, texts: list[str], titles: list[str]) -> dict[str, str]:
        """The masked form of each text and title that has a secret, or a piece of one."""
        changed = {}
        if secrets.may_hold("\n".join(titles)):
            changed = {title: masked for title in titles if (masked := self.text(title)) != title}
        whole = "\n".join([self._before, *texts, ""])
        starts = list(accumulate((len(text) + 1 for text in texts), initial=len(self._before) + 1))
        spans = secrets.find(whole, self._is_config)
        self._count(whole, spans, starts[0])
        self._before = _carried(whole[:-1], spans)
        pieces: dict[int, list[Span]] = {}
        for span in spans:
            for at in range(max(0, bisect_right(starts, span.start) - 1), bisect_right(starts, span.end - 1)):
                if at < len(texts):
                    pieces.setdefault(at, []).append(
                        Span(max(0, span.start - starts[at]), span.end - starts[at], 0)
                    )
        return changed | {texts[at]: secrets.masked(texts[at], found) for at, found in pieces.items()}

    def _rewritten(self, block: Block, changed: dict[str, str]) -> Block:
        def new(text: str) -> str:
            return changed.get(text, text) if text else text

        # The rows of a table must go on sharing one head.
        if (head := block.table) and head is not self._head[0]:
            masked = replace(
                head, columns=(*map(new, head.columns),), caption=new(head.caption), unit=new(head.unit)
            )
            self._head = head, head if masked == head else masked
        return replace(
            block,
            text=new(block.text),
            cells=tuple([(new(name), new(value)) for name, value in block.cells]),
            values=tuple(map(new, block.values)),
            headings=tuple(map(new, block.headings)),
            opens=tuple([(level, new(title)) for level, title in block.opens]),
            sheet=block.sheet and new(block.sheet),
            table=head and self._head[1],
            topic=new(block.topic),
            links=tuple([Link(new(link.text), new(link.url)) for link in block.links]),
        )

    def _mask_document(self) -> None:
        document, found = self._document, self._document.properties
        metadata = tuple([(self.text(key), self._field(key, value)) for key, value in found.metadata])
        document.properties = replace(found, title=found.title and self.text(found.title), metadata=metadata)
        document.details.update({key: self.text(value) for key, value in document.details.items()})

    def _field(self, name: str, value: str) -> str:
        if not is_secret(name, value):
            return self.text(value)
        self._count_one(value)
        return MARK

    def _count(self, text: str, spans: Sequence[Span], since: int) -> None:
        """A secret that begins before `since` has been counted."""
        for _, pieces in groupby(spans, attrgetter("cue")):
            if (first := next(pieces)).start >= since:
                self._count_one(text[first.start : first.end])

    def _count_one(self, secret: str) -> None:
        if (key := hash(_WHITE_SPACE.sub("", secret))) not in self._counted:
            self._counted.add(key)
            self._document.leave_out(LeftOut.SECRET)


def _quick_text(batch: list[Block]) -> str:
    """All that `_texts` gives, and the names of cells that are not in a table, in whatever order is quickest."""
    join = "\n".join
    texts = [block.text or join(block.values or chain.from_iterable(block.cells)) for block in batch]
    links = [
        f"{link.text}\n{link.url}"
        for links in filter(None, map(attrgetter("links"), batch))
        for link in links
    ]
    shown = list(
        {text: None for block in batch if block.shown for text in (block.shown.lead, block.shown.text)}
    )
    return join(links + shown + texts)


def _texts(block: Block) -> Iterable[str]:
    cells = [value for _, value in block.cells]
    links = [text for link in block.links for text in (link.text, link.url) if secrets.may_hold(text)]
    others = set(block.values).difference(cells) if block.values else ()
    return filter(None, [*links, *sorted(others), block.text, *cells])


def _titles(batch: list[Block]) -> list[str]:
    """The texts that many blocks repeat."""
    titles = [title for block in batch for _, title in block.opens]
    for (headings, sheet, topic, head), run in groupby(
        batch, attrgetter("headings", "sheet", "topic", "table")
    ):
        titles += *headings, sheet or "", topic
        if head:
            titles += *head.columns, head.caption, head.unit
        else:
            titles += [name for block in run for name, _ in block.cells]
    return list(dict.fromkeys(titles))


def _carried(text: str, spans: Sequence[Span]) -> str:
    """The end of the text. If a secret may go on after it, the lines that began that secret come first."""
    cut = max(0, len(text) - REACH)
    if not spans or spans[-1].end < cut:
        return text[cut:]
    start = max(text.rfind("\n", 0, spans[-1].cue) + 1, spans[-1].cue - REACH)
    if cut - start < REACH:
        return text[min(start, cut) :]
    opening, ending = text[start : start + REACH], text[cut:]
    return f"{opening.rpartition(chr(10))[0] or opening}\n{ending.partition(chr(10))[2] or ending}"
