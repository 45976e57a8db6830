"""Computes what the status page shows: one page of the file list, and the chart."""

import fnmatch
import math
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from dropdex.ledger.files import INCOMPLETE
from dropdex.model.blocks import Chunk
from dropdex.model.facts import Fact
from dropdex.model.reports import FileReport
from dropdex.model.scopes import ancestors
from dropdex.text.terms import normal, plain

FILES_SHOWN = 25
PROPOSALS_SHOWN = 10
CHART_MINUTES = 30
_FOLDERS_OFFERED = 200
_STATE_ORDER = {"failed": 0, "pending": 1, "skipped": 2, "indexed": 3}


@dataclass(frozen=True)
class PageQuery:
    """The current filter and page number. They are the query string, so a view can be bookmarked."""

    state: str = ""
    find: str = ""
    page: int = 1

    def link(self, file: str = "", mark: str = "", **changes: Any) -> str:
        to = replace(self, **changes)
        parts = {
            "state": to.state,
            "find": to.find,
            "page": to.page > 1 and to.page,
            "file": file,
            "mark": mark,
        }
        return "?" + urlencode({key: value for key, value in parts.items() if value}, safe="/")


@dataclass(frozen=True)
class FilePage:
    files: list[FileReport]
    counts: Counter[str]  # The files that match the filter text, by state.
    total: int  # The files that match both the text and the state.
    first: int
    page: int
    pages: int


@dataclass(frozen=True)
class Proposals:
    oldest: list[tuple[Fact, str | None]]  # Each with the text of the fact that it would replace.
    count: int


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
    """The files whose path, problem codes or alert kind contain every filter word. Files with problems come first."""
    if words := _folded(query.find).split():
        files = [file for file in files if _matches(file, words)]
    counts = Counter[str](file.state for file in files)
    shown = [file for file in files if query.state in ("", file.state)]
    shown.sort(key=lambda file: (_STATE_ORDER[file.state], not file.warnings))
    pages = max(1, math.ceil(len(shown) / FILES_SHOWN))
    page = min(max(query.page, 1), pages)
    start = (page - 1) * FILES_SHOWN
    return FilePage(shown[start : start + FILES_SHOWN], counts, len(shown), start + 1, page, pages)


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


def marked(chunks: list[Chunk], start: int, position: int, characters: int) -> range:
    """The positions of the chunks that make a passage of this length. `chunks` are those from `start` on."""
    end = max(position, start)
    while characters > 0 and position >= start and end < start + len(chunks):
        characters -= len(chunks[end - start].text) + len("\n\n")
        end += 1
    return range(position, end) if position >= start else range(0)


def _folded(text: str) -> str:
    return plain(normal(text))


def _matches(file: FileReport, words: list[str]) -> bool:
    path = _folded(file.path)
    codes = [problem.code for problem in (file.problem, *file.warnings) if problem]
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
