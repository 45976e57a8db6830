"""What a reader is given, what it reports, and the verdict over its reports."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace

from dropdex.blocks import Block
from dropdex.errors import Problem, Unreadable
from dropdex.settings import FileRule, Reading

EMPTY = Problem("empty", "holds no text.", "Add some, or remove the file.")
FRESH_COPY = "Copy it again, or open it and save a fresh copy."
# When nothing was read, these explain why. Any other notice is a remark on text that was.
_CAUSES = ("needs_password", "needs_ocr", "too_large", "corrupt", "unsupported")
_RANGES_SHOWN = 12
_BOMB_RATIO = 100  # Real documents pack to a tenth or a thirtieth.


@dataclass(frozen=True)
class Source:
    data: bytes
    implied: str  # The format that the extension claims.
    rule: FileRule
    reading: Reading
    first_page: int


@dataclass(frozen=True)
class Notice:
    """Something that a person should know of a file that was read, or of one of its pages."""

    problem: Problem
    page: int | None = None


class Document:
    """A file being read. All but `format` fills in while `blocks` is consumed."""

    def __init__(self) -> None:
        self.format = ""
        self.blocks: Iterator[Block] = iter(())
        self.details: dict[str, str] = {}
        self.notices: list[Notice] = []
        self.ocr_pages: list[int] = []
        self.next_page: int | None = None
        self.pause: Callable[[], bool] = lambda: False

    def warn(self, problem: Problem, page: int | None = None) -> None:
        self.notices.append(Notice(problem, page))

    def pages(self, first: int, last: int) -> Iterator[int]:
        """The page numbers to read now: up to the last, or to a pause."""
        for page in range(first, last + 1):
            yield page
            if page < last and self.pause():
                self.next_page = page + 1
                return


def conclude(chunk_count: int, notices: Sequence[Notice]) -> tuple[Problem | None, list[Problem]]:
    """The file's problem, if nothing of it can be searched, and its warnings: one for each code."""
    merged = {}
    for code in dict.fromkeys(notice.problem.code for notice in notices):
        same = [notice for notice in notices if notice.problem.code == code]
        problem = same[0].problem
        if pages := {notice.page for notice in same if notice.page is not None}:
            problem = replace(problem, message=f"{problem.message.removesuffix('.')} ({name_pages(pages)}).")
        merged[code] = problem
    if chunk_count:
        return None, list(merged.values())
    cause = next((merged[code] for code in _CAUSES if code in merged), EMPTY)
    return cause, [problem for problem in merged.values() if problem is not cause]


def name_pages(pages: Iterable[int]) -> str:
    """As in "page 2" and "pages 1-3, 7"."""
    runs: list[list[int]] = []
    for page in sorted(pages):
        if runs and runs[-1][-1] == page - 1:
            runs[-1].append(page)
        else:
            runs.append([page])
    shown = ", ".join(f"{run[0]}-{run[-1]}" if run[1:] else str(run[0]) for run in runs[:_RANGES_SHOWN])
    if rest := sum(map(len, runs[_RANGES_SHOWN:])):
        shown += f" and {rest:,} more"
    return f"page {shown}" if shown.isdecimal() else f"pages {shown}"


def too_large(what: str, limit: str) -> Unreadable:
    return Unreadable("too_large", f"{what}.", f"Split it, or raise {limit} under [limits] in dropdex.toml.")


def corrupt(what: str, cause: Exception | None = None) -> Unreadable:
    from dropdex.readers.cleaning import squeeze

    detail = f" ({squeeze(str(cause))[:120].rstrip('.') or type(cause).__name__})" if cause else ""
    return Unreadable("corrupt", f"{what}{detail}.", FRESH_COPY)


def check_pages(count: int, reading: Reading) -> None:
    if count > reading.limits.pages:
        raise too_large(f"has more than {reading.limits.pages:,} pages", "pages")


def check_rows(count: int, reading: Reading) -> None:
    if count > reading.limits.rows:
        raise too_large(f"has more than {reading.limits.rows:,} rows", "rows")


def check_nesting(depth: int, reading: Reading) -> None:
    if depth > reading.limits.nesting:
        raise too_large(f"is nested more than {reading.limits.nesting:,} levels deep", "nesting")


def check_unpacked(total: int, part: int, packed: int, reading: Reading) -> None:
    """`total` is all that the file unpacks to; `part` is one piece of that, which takes up `packed`."""
    limit = reading.limits.unpacked_mb
    if total > limit * 1e6:
        raise too_large(f"unpacks to more than {limit:,g} MB", "unpacked_mb")
    if part > max(limit * 1e6 / 20, _BOMB_RATIO * packed):
        what = f"has a part that unpacks to more than {limit / 20:,g} MB and {_BOMB_RATIO} times its size"
        raise too_large(what, "unpacked_mb")


def check_pixels(count: int, reading: Reading) -> None:
    if count > (limit := reading.limits.image_megapixels) * 1e6:
        raise too_large(f"holds an image of more than {limit:g} megapixels", "image_megapixels")
