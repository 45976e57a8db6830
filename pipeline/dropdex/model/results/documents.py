"""A list of documents, the places of a phrase, a document's outline, and a part of its text."""

import zlib
from dataclasses import dataclass
from datetime import date as Day
from typing import NamedTuple

from dropdex.errors import Problem
from dropdex.model.results.reports import FileState, Gap, Hit
from dropdex.model.results.tables import Table

DEFAULT_READ_BUDGET = 8_000


@dataclass(frozen=True)
class Document:
    source: str
    title: str
    format: str
    date: Day
    pages: int | None
    characters: int  # Of its text. 0 if it could not be read, or has not been yet.
    metadata: dict[str, str | list[str]]
    state: FileState
    stale: bool = False
    outdated: bool = False
    problem: Problem | None = None  # Why it is failed or skipped.
    score: float | None = None  # Set if it is about the query.
    has_own_date: bool = True  # If not, `date` is the day on which its file was modified.
    opening: str = ""  # The start of its first line, if it has no title of its own.
    superseded_by: str | None = None


@dataclass(frozen=True)
class Folder:
    scope: str
    documents: int


@dataclass(frozen=True)
class DocumentList:
    documents: list[Document]
    total: int
    next: str | None  # The cursor of the next page.
    folders: list[Folder]  # The largest folders among which the documents are divided.
    warnings: list[Gap]
    unreadable: int = 0  # How many of the total have no text, since they failed or are not read yet.


@dataclass(frozen=True)
class Match:
    text: str  # The phrase as the file has it, with the words around it.
    citation: str
    page: int | None = None
    sheet: str | None = None
    rows: tuple[int, int] | None = None
    heading: str | None = None
    part: str | None = None
    position: int = 0  # A `start` for `read`.


@dataclass(frozen=True)
class FoundFile:
    source: str
    count: int
    matches: list[Match]  # The first few.
    outdated: bool = False
    superseded_by: str | None = None


@dataclass(frozen=True)
class FindResult:
    files: list[FoundFile]
    total: int  # The matches, on all pages.
    total_files: int
    next: str | None  # The cursor of the next page.
    warnings: list[Gap]


@dataclass(frozen=True)
class Section:
    # With those that enclose it. Text under no heading has the name of its sheet or part, or else "".
    heading: str
    page: int | None
    position: int
    characters: int  # Without its subsections.
    sheet: str | None = None
    part: str | None = None


@dataclass(frozen=True)
class Outline:
    document: Document
    version: str
    sections: list[Section]
    tables: list[Table]
    warnings: list[Problem]


@dataclass(frozen=True)
class Reading:
    passages: list[Hit]
    next: int | None  # The `start` of the rest of the file, or of the page or section that was asked for.
    warnings: list[Problem]


@dataclass(frozen=True)
class ReadRequest:
    page: int | None
    heading: str | None
    start: int | None
    budget: int


class Bookmark(NamedTuple):
    """A `start`, which is one number so that a model can copy it. A plain position is a bookmark too."""

    position: int
    tag: int = 0  # From `version_tag`, so that a change of the file is noticed.
    offset: int = 0  # In the chunk's text.

    @classmethod
    def parse(cls, start: int) -> "Bookmark":
        rest, position = divmod(start, 10**7)
        offset, tag = divmod(rest, 10**5)
        return cls(position, tag, offset)

    @classmethod
    def of(cls, hit: Hit) -> "Bookmark":
        return cls(hit.position, version_tag(hit.version))

    @property
    def start(self) -> int:
        return (self.offset * 10**5 + self.tag) * 10**7 + self.position


def version_tag(version: str) -> int:
    return zlib.crc32(version.encode()) % (10**5 - 1) + 1
