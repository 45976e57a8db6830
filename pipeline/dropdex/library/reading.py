"""A document's text by page, by heading or from a position."""

import re
from collections.abc import Iterator, Sequence
from dataclasses import replace

from dropdex.errors import Problem, UsageError
from dropdex.ledger import Db
from dropdex.ledger.answers import chunks, document_cards, sections
from dropdex.ledger.answers.chunks import StoredChunk
from dropdex.ledger.answers.sections import Run
from dropdex.library import by_heading
from dropdex.library.lookup import Found
from dropdex.model import search_request
from dropdex.model.results.documents import Bookmark, Reading, ReadRequest, version_tag
from dropdex.model.results.reports import Hit
from dropdex.search.passages.joining import added_text, same_place, with_passage
from dropdex.text.phrases import counted

_BATCH = 64
_LAST_WORD = re.compile(r"\s+\S*\Z")


def read(db: Db, found: Found, wanted: ReadRequest) -> Reading:
    page, heading = wanted.page, wanted.heading
    blank, size, warnings = (
        found.card.blank_hit(),
        document_cards.size(db, found.version_id),
        [*found.warnings],
    )
    # The same bytes give other chunks under other settings. A hit's bookmark knows only of the bytes.
    mark, tag = Bookmark.parse(wanted.start or 0), version_tag(f"{blank.version} {size.chunks}")
    if mark.tag not in (0, tag, version_tag(blank.version)):
        message = f"{blank.source} has changed since `start` was given out, so this is its beginning again."
        warnings.insert(0, Problem("document_changed", message, "Discard what you read of it before."))
        mark = Bookmark(0)
    elif mark.position and mark.position >= size.chunks:
        message = f"{blank.source} ends before position {mark.position:,}. It may have changed."
        warnings.insert(0, Problem("document_changed", message, "Read it from its beginning."))
    ranges = [(0, size.chunks)]
    if heading or (page and (page > 1 or size.pages)):  # A file without pages is one page.
        all_runs = sections.runs(db, found.version_id)
        runs = by_heading.runs_under(db, found, all_runs, heading) if heading else all_runs
        if heading and size.pages and not (page or wanted.start):
            warnings += by_heading.elsewhere(db, found, all_runs, runs, heading)
        if page:
            runs = _on_page(runs, blank.source, page, size.pages)
        ranges = [(run.start, run.stop) for run in runs]
        if not runs:
            where = f" under {heading!r}" if heading else ""
            message = f"Page {page} of {blank.source} has no text{where}."
            warnings.append(Problem("empty_page", message, "Read another page."))
    taken, rest = _take(_chunks(db, found.version_id, ranges, mark.position), mark, wanted.budget)
    passages = [_passage(db, found.version_id, blank, group, rest) for group in _groups(taken)]
    return Reading(passages, rest and rest._replace(tag=tag).start, warnings)


def _on_page(runs: list[Run], source: str, page: int, pages: int | None) -> list[Run]:
    last = max([pages or 1, *(run.page or 1 for run in runs)])
    if page > last:
        has = counted(last, "page") if pages else "no pages"
        raise UsageError("no_such_page", f"{source} has {has}, so no page {page:,}.", "Leave the page out.")
    return [run for run in runs if (run.page or 1) == page]


def _chunks(db: Db, version_id: int, ranges: list[tuple[int, int]], position: int) -> Iterator[StoredChunk]:
    for start, stop in ranges:
        for first in range(max(start, position), stop, _BATCH):
            yield from chunks.between(db, version_id, first, min(first + _BATCH, stop))


def _take(
    found: Iterator[StoredChunk], mark: Bookmark, room: int
) -> tuple[list[StoredChunk], Bookmark | None]:
    """The chunks that fit, and where the rest begins. Only a chunk that alone exceeds the budget is cut."""
    taken: list[StoredChunk] = []
    for chunk in found:
        if not taken:
            offset = mark.offset if chunk.position == mark.position else 0
            chunk = replace(chunk, text=chunk.text[offset:])
            if search_request.size(chunk.text) > room:
                end = len(search_request.fitting(chunk.text, room))
                line = chunk.text.rfind("\n", 1, end + 1) if chunk.laid_out else -1
                space = _LAST_WORD.search(chunk.text, 1, end + 1)
                end = line if line > 0 else space.start() if space else end
                skipped = len(chunk.text) - len(chunk.text[end:].lstrip("\n" if line > 0 else None))
                return [replace(chunk, text=chunk.text[:end])], Bookmark(chunk.position, 0, offset + skipped)
        room -= search_request.size(added_text(chunk) if taken and _joins(taken[-1], chunk) else chunk.text)
        if room < 0:
            # The rest of a table needs its header again.
            return taken, Bookmark(chunk.position, 0, 0 if chunk.laid_out else chunk.repeated)
        taken.append(chunk)
    return taken, None


def _joins(previous: StoredChunk, chunk: StoredChunk) -> bool:
    adjacent = chunk.position == previous.position + 1
    return adjacent and same_place(previous, chunk) and previous.heading == chunk.heading


def _groups(taken: Sequence[StoredChunk]) -> list[list[StoredChunk]]:
    groups: list[list[StoredChunk]] = []
    for chunk in taken:
        if not groups or not _joins(groups[-1][-1], chunk):
            groups.append([])
        groups[-1].append(chunk)
    return groups


def _passage(db: Db, version_id: int, blank: Hit, group: list[StoredChunk], rest: Bookmark | None) -> Hit:
    last = group[-1].position
    after = last if rest and rest.position == last else last + 1  # A chunk that was cut follows itself.
    following = next(iter(chunks.between(db, version_id, after, after + 1)), None)
    return with_passage(replace(blank, score=1.0), group, following)
