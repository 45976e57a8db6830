"""Joins consecutive chunks into a passage, and makes a hit of it."""

import re
from collections.abc import Sequence
from dataclasses import replace
from itertools import takewhile

import msgspec

from dropdex.ledger.answers.chunks import StoredChunk
from dropdex.model.content.blocks import Link
from dropdex.model.content.headings import SEPARATOR
from dropdex.model.results.marks import Mark
from dropdex.model.results.reports import Hit

_STEP = re.compile(r"(?:step|schritt|[eé]tap[ea]|pas+o|stap|шаг) ?\d", re.I)
_links = msgspec.json.Decoder(tuple[Link, ...])


def added_text(chunk: StoredChunk) -> str:
    """What the chunk adds to a passage that has the chunk before it."""
    return chunk.gap + chunk.text[chunk.repeated :]


def joined(chunks: Sequence[StoredChunk]) -> str:
    return chunks[0].text + "".join(map(added_text, chunks[1:]))


def same_place(one: StoredChunk, other: StoredChunk) -> bool:
    """Whether one citation can name both, so that they may be in one passage."""
    return (one.part, one.page, one.sheet) == (other.part, other.page, other.sheet)


def in_section(chunk: StoredChunk, heading: str) -> bool:
    """Whether the chunk is under this heading, or under one of its subheadings."""
    return chunk.heading == heading or chunk.heading.startswith(heading + SEPARATOR)


def in_one_procedure(one: StoredChunk, other: StoredChunk) -> bool:
    """Whether the second chunk is under a heading such as "Step 3", after an earlier step or their introduction."""
    parent, _, title = other.heading.rpartition(SEPARATOR)
    above, _, earlier = one.heading.rpartition(SEPARATOR)
    return bool(_STEP.match(title) and (one.heading == parent or (above == parent and _STEP.match(earlier))))


def common_heading(chunks: Sequence[StoredChunk]) -> str:
    paths = [chunk.heading.split(SEPARATOR) for chunk in chunks]
    shared = takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False))
    return SEPARATOR.join(level[0] for level in shared)


def with_passage(hit: Hit, chunks: Sequence[StoredChunk], following: StoredChunk | None) -> Hit:
    """The hit, which describes a file, with the text and place of these chunks. They have `same_place`.

    `following` is the next chunk of the file, if there is one.
    """
    first, last = chunks[0], chunks[-1]
    rows = [row for chunk in chunks for row in (chunk.first_row, chunk.last_row) if row]
    links = (link for chunk in chunks if chunk.links for link in _links.decode(chunk.links))
    return replace(
        hit,
        id=f"{hit.version}:{first.position}",  # A serial number would tell how much other scopes hold.
        text=joined(chunks).rstrip("\n"),
        laid_out=any(chunk.laid_out for chunk in chunks),
        page=first.page,
        sheet=first.sheet,
        rows=(min(rows), max(rows)) if rows else None,
        heading=common_heading(chunks) or None,
        links=tuple(dict.fromkeys(links)),
        part=first.part,
        position=first.position,
        mark=str(Mark.of(hit.version, first.position, [chunk.text for chunk in chunks])),
        continues=following is not None and _goes_on(last, following),
    )


def _goes_on(last: StoredChunk, following: StoredChunk) -> bool:
    if (following.part, following.sheet) != (last.part, last.sheet):
        return False
    # In a PDF without bookmarks, a heading ends with its page although its section does not.
    unheaded = following.page != last.page and not following.heading
    return unheaded or in_section(following, last.heading) or in_one_procedure(last, following)
