"""Computes what the status page shows: one page of the file list, and the chart."""

import fnmatch
import math
import zlib
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any, TypeVar
from urllib.parse import urlencode

from dropdex.ledger.pipeline.files import INCOMPLETE
from dropdex.model.content.blocks import Chunk
from dropdex.model.paths.scopes import ancestors
from dropdex.model.results.reports import FileReport
from dropdex.text.terms import normal, plain

FILES_SHOWN = 25
CHART_MINUTES = 30
_FOLDERS_OFFERED = 200
_STATE_ORDER = {"failed": 0, "pending": 1, "skipped": 2, "indexed": 3}

T = TypeVar("T")


@dataclass(frozen=True)
class PageQuery:
    """The current filter and page numbers. They are the query string, so a view can be bookmarked."""

    state: str = ""
    find: str = ""
    page: int = 1
    proposals: int = 1
    facts: int = 1
    fact: str = ""

    def link(self, file: str = "", mark: str = "", **changes: Any) -> str:
        to = replace(self, **changes)
        parts = {
            "state": to.state,
            "find": to.find,
            "page": to.page > 1 and to.page,
            "proposals": to.proposals > 1 and to.proposals,
            "fact": to.fact,
            "facts": to.facts > 1 and to.facts,
            "file": file,
            "mark": mark,
        }
        return "?" + urlencode({key: value for key, value in parts.items() if value}, safe="/")


@dataclass(frozen=True)
class Page:
    """The place of one page in a list. Pages and items are counted from 1."""

    number: int
    pages: int
    first: int
    last: int
    total: int


@dataclass(frozen=True)
class FilePage:
    page: Page
    files: list[FileReport]
    counts: Counter[str]  # The files that match the filter text, by state.


@dataclass(frozen=True)
class Minute:
    ago: int
    chunks: float
    failures: float


@dataclass(frozen=True)
class Chart:
    minutes: list[Minute]  # The oldest first.
    top: int  # The top of the y axis, rounded up.


def file_page(files: list[FileReport], query: PageQuery) -> FilePage:
    """The files whose path, state or codes contain every filter word. Files with problems come first."""
    if words := folded(query.find).split():
        files = [file for file in files if _matches(file, words)]
    counts = Counter[str](file.state for file in files)
    shown = [file for file in files if query.state in ("", file.state)]
    shown.sort(key=lambda file: (_STATE_ORDER[file.state], not file.warnings))
    return FilePage(*paginate(shown, query.page, FILES_SHOWN), counts)


def paginate(items: list[T], number: int, size: int) -> tuple[Page, list[T]]:
    """A number past the end gives the last page."""
    pages = max(1, math.ceil(len(items) / size))
    number = min(max(number, 1), pages)
    start = (number - 1) * size
    shown = items[start : start + size]
    return Page(number, pages, start + 1, start + len(shown), len(items)), shown


def chart(totals: dict[int, dict[str, float]], now: float) -> Chart:
    minutes = []
    for ago in reversed(range(CHART_MINUTES)):
        total = totals.get((int(now // 60) - ago) * 60, {})
        minutes.append(
            Minute(ago, total.get("stored", 0), total.get("failed", 0) + total.get("upsert_failures", 0))
        )
    peak = max(10, *(minute.chunks for minute in minutes))
    unit = 10 ** int(math.log10(peak))
    return Chart(minutes, math.ceil(peak / unit) * unit)


def folders(files: list[FileReport]) -> list[str]:
    """The folders that hold files, outermost first."""
    parents = {file.path.rpartition("/")[0] for file in files} - {""}
    found = {
        folder for parent in parents for folder in ancestors(parent) if "_facts" not in folder.split("/")
    }
    return sorted(sorted(found, key=lambda folder: (folder.count("/"), folder))[:_FOLDERS_OFFERED])


def chunk_keys(chunks: list[Chunk]) -> list[str]:
    """A key for each chunk that stays the same when an edit elsewhere moves it."""
    sums = [zlib.crc32(f"{chunk.heading} {chunk.text}".encode(errors="replace")) for chunk in chunks]
    return [f"{each:x}-{sums[:at].count(each)}" for at, each in enumerate(sums)]


def folded(text: str) -> str:
    return plain(normal(text))


def _matches(file: FileReport, words: list[str]) -> bool:
    path = folded(file.path)
    codes = [file.state, *(problem.code for problem in (file.problem, *file.warnings) if problem)]
    codes += [f"file_{file.state}"] * (file.state in ("failed", "skipped"))

    def has(word: str) -> bool:
        name = word.rpartition("knowledge/")[2]  # A path may be pasted from a shell.
        in_codes = any(word == code or word in code.split("_") for code in codes)
        incomplete = word == "file_incomplete" and any(
            warning.code in INCOMPLETE for warning in file.warnings
        )
        return (
            name in path
            or in_codes
            or incomplete
            or ("*" in name and fnmatch.fnmatchcase(f"/{path}", f"*/{name}"))
        )

    return all(map(has, words))
