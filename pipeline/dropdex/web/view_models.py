"""What the status page shows, worked out from reports: a page of files, and the chart."""

import math
import unicodedata
from collections import Counter
from dataclasses import dataclass, replace
from typing import Any
from urllib.parse import urlencode

from dropdex.facts.fact import Fact
from dropdex.reports import FileReport

FILES_SHOWN = 25
PROPOSALS_SHOWN = 10
CHART_MINUTES = 30
_TROUBLE_FIRST = {"failed": 0, "pending": 1, "skipped": 2, "indexed": 3}


@dataclass(frozen=True)
class Place:
    """Where the reader is. It is the page's query string, so a view can be bookmarked."""

    state: str = ""
    find: str = ""
    page: int = 1

    def link(self, file: str = "", **changes: Any) -> str:
        to = replace(self, **changes)
        parts = {"state": to.state, "find": to.find, "page": to.page > 1 and to.page, "file": file}
        return "?" + urlencode({key: value for key, value in parts.items() if value}, safe="/")


@dataclass(frozen=True)
class Shelf:
    files: list[FileReport]
    counts: Counter[str]  # Of the files that match the text, in every state.
    total: int  # Of those that match the state too.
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
    top: int  # A round number that no bar exceeds.


def shelf(files: list[FileReport], place: Place) -> Shelf:
    """The files whose path or problem code holds every word, those in trouble first."""
    if words := unicodedata.normalize("NFC", place.find).casefold().split():
        files = [file for file in files if _matches(file, words)]
    counts = Counter[str](file.state for file in files)
    shown = [file for file in files if place.state in ("", file.state)]
    shown.sort(key=lambda file: (_TROUBLE_FIRST[file.state], not file.warnings))
    pages = max(1, math.ceil(len(shown) / FILES_SHOWN))
    page = min(max(place.page, 1), pages)
    start = (page - 1) * FILES_SHOWN
    return Shelf(shown[start : start + FILES_SHOWN], counts, len(shown), start + 1, page, pages)


def chart(tallies: dict[int, dict[str, float]], now: float) -> Chart:
    minutes = []
    for ago in reversed(range(CHART_MINUTES)):
        tally = tallies.get((int(now // 60) - ago) * 60, {})
        minutes.append(
            Minute(ago, tally.get("stored", 0), tally.get("failed", 0) + tally.get("upsert_failures", 0))
        )
    peak = max(10, *(minute.chunks for minute in minutes))
    unit = 10 ** int(math.log10(peak))
    return Chart(minutes, math.ceil(peak / unit) * unit)


def _matches(file: FileReport, words: list[str]) -> bool:
    path = file.path.casefold()
    codes = [problem.code for problem in (file.problem, *file.warnings) if problem]
    return all(word in path or word in codes for word in words)
