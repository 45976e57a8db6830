"""A reader's input (`Source`), its output (`Document`), and the checks of limits."""

from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import TYPE_CHECKING

from dropdex.config.settings import FileRule, ReaderSettings
from dropdex.errors import DropdexError, Problem, Unreadable
from dropdex.model.content import left_out, pictures
from dropdex.model.content.blocks import Block, Properties
from dropdex.model.content.left_out import LeftOut
from dropdex.readers import decoding
from dropdex.readers.formats import NEEDS_OCR
from dropdex.text.phrases import listed

if TYPE_CHECKING:
    from dropdex.readers.items import Picture

EMPTY = Problem("empty", "holds no text.", "Add some, or remove the file.")
_ONLY_PICTURES = Problem("empty", "holds only pictures that gave no text.", "Save it as a PDF, or add text.")
COPY_AGAIN = "Copy it again, or open it and save a fresh copy."
# Codes that can explain why a file gave no text. Other codes are only warnings.
_CAUSES = ("needs_password", "needs_ocr", "too_large", "corrupt", "key_file", "unsupported")
_RANGES_SHOWN = 12
_PARTS_SHOWN = 20
_MAX_WARNINGS = 50
_BOMB_RATIO = 100  # Real documents compress by a factor of 10 to 30.


class OverLimit(Unreadable):
    """Refuses the outermost container, where any other problem only leaves out one member."""


@dataclass
class Unpacked:
    """What has been taken out of a file so far, with the containers inside it."""

    size: int = 0
    members: int = 0
    pictures: int = 0  # That went to OCR.
    inline: set[int] = field(default_factory=set)  # The checksums of the pictures in the bodies of messages.


@dataclass(frozen=True)
class Source:
    data: bytes
    implied: str  # The format that the extension implies.
    rule: FileRule
    reading: ReaderSettings
    first_page: int
    path: str = ""  # For a member of a container, the container's path and then the member's.
    depth: int = 0  # How many containers it is in.
    unpacked: Unpacked = field(default_factory=Unpacked)
    # For the body of a message: the picture that an `<img>` with these attributes shows.
    inline: "Callable[[Mapping[str, str]], Picture | None] | None" = None

    @cached_property
    def encoding(self) -> decoding.Encoding:
        return decoding.encoding_of(self.data, self.rule.encoding)

    def includes(self, what: LeftOut) -> bool:
        return what.kind in (self.rule.include or ())


@dataclass(frozen=True)
class Notice:
    """A warning about a file, or about one of its pages or parts."""

    problem: Problem
    page: int | None = None
    part: str | None = None


class ParsedFile:
    """A file being read. `format` is set at once; the other fields are set while `blocks` is consumed."""

    def __init__(self) -> None:
        self.format = ""
        self.blocks: Iterator[Block] = iter(())
        self.details: dict[str, str] = {}
        self.properties = Properties()
        self.notices: list[Notice] = []
        self.left_out = Counter[str]()  # By the name of a `LeftOut`.
        self.pictures = Counter[str]()  # By the name of an `Outcome`.
        self.page_count = 0  # Of a file that can be read from any page on.
        self.ocr_pages: list[int] = []
        self.next_page: int | None = None
        self.last_page: int | None = None
        self.pause: Callable[[], bool] = lambda: False
        self.progress: Callable[[], None] = lambda: None  # To call before slow work that may give no block.

    @property
    def counts(self) -> dict[str, int]:
        return {**self.left_out, **self.pictures}

    def warn(self, problem: Problem, page: int | None = None) -> None:
        self.notices.append(Notice(problem, page))

    def leave_out(self, what: LeftOut, count: int = 1) -> None:
        if count:
            self.left_out[what.name] += count

    def pages(self, first: int, last: int) -> Iterator[int]:
        """Yield page numbers up to `last`. Stop early, and set `next_page`, at `last_page` or on `pause`."""
        self.page_count = last
        for page in range(first, last + 1):
            yield page
            if page < last and (self.pause() or page == self.last_page):
                self.next_page = page + 1
                return


def conclude(
    chunk_count: int, notices: Sequence[Notice], counts: left_out.Counts | None = None
) -> tuple[Problem | None, list[Problem]]:
    """Return the file's problem (None if it gave chunks with more than marks of pictures) and its warnings.

    The file's own notices are merged by code, and those of its parts by message.
    """
    groups: dict[tuple[str, str | None], list[Notice]] = {}
    for notice in notices:
        code, message = notice.problem.code, notice.problem.message if notice.part else None
        if message and (code, message) not in groups and len(groups) >= _MAX_WARNINGS:
            message = "cannot be read in full."
        groups.setdefault((code, message), []).append(notice)
    merged = [
        _of_parts(same, message) if message else _of_file(same) for (_, message), same in groups.items()
    ]
    if chunk_count:
        return None, merged
    cause = next((problem for code in _CAUSES for problem in merged if problem.code == code), None)
    cause = cause or _without_text(counts or {})
    return cause, [problem for problem in merged if problem is not cause]


def _without_text(counts: left_out.Counts) -> Problem:
    if pictures.Outcome.PICTURE_NEEDS_OCR.name in counts:
        return NEEDS_OCR
    if not left_out.by_kind(counts):
        return _ONLY_PICTURES if pictures.marked(counts) else EMPTY
    remedy = f"If agents may see it, set {left_out.setting(counts)} for it under [[files]] in dropdex.toml."
    return Problem("not_shown", f"holds only what is left out ({left_out.described(counts)}).", remedy)


def _of_file(same: Sequence[Notice]) -> Problem:
    problem = same[0].problem
    if pages := {notice.page for notice in same if notice.page is not None}:
        return replace(problem, message=f"{problem.message.removesuffix('.')} ({format_pages(pages)}).")
    return problem


def _of_parts(same: Sequence[Notice], message: str) -> Problem:
    pages: dict[str | None, set[int]] = {}
    for notice in same:
        pages.setdefault(notice.part, set()).update(filter(None, [notice.page]))
    names = [f"{part}, {format_pages(numbers)}" if numbers else str(part) for part, numbers in pages.items()]
    shown = listed(names, len(names), _PARTS_SHOWN)
    start = (
        f"has {len(names):,} parts ({shown}), each of which" if names[1:] else f"has a part ({shown}) that"
    )
    return replace(same[0].problem, message=f"{start} {message}")


def format_pages(pages: Iterable[int]) -> str:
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


def locked() -> Unreadable:
    return Unreadable("needs_password", "needs a password.", "Save a copy without one.")


def corrupt(what: str, cause: Exception | None = None) -> Unreadable:
    from dropdex.text.cleaning import squeeze
    from dropdex.text.secrets import mask

    # Parsers quote their input.
    detail = f" ({squeeze(mask(str(cause)))[:120].rstrip('.') or type(cause).__name__})" if cause else ""
    return Unreadable("corrupt", f"{what}{detail}.", COPY_AGAIN)


@contextmanager
def parser_errors(what: str) -> Iterator[None]:
    try:
        yield
    except (DropdexError, MemoryError, ImportError):
        raise
    except RecursionError:
        raise too_large("is nested too deeply", "nesting") from None
    except Exception as error:  # Parsers raise many undocumented exception classes on bad input.
        raise corrupt(what, error) from error


def check_pages(count: int, reading: ReaderSettings) -> None:
    if count > reading.limits.pages:
        raise too_large(f"has more than {reading.limits.pages:,} pages", "pages")


def check_rows(count: int, reading: ReaderSettings) -> None:
    if count > reading.limits.rows:
        raise too_large(f"has more than {reading.limits.rows:,} rows", "rows")


def check_nesting(depth: int, reading: ReaderSettings) -> None:
    if depth > reading.limits.nesting:
        raise too_large(f"is nested more than {reading.limits.nesting:,} levels deep", "nesting")


def check_unpacked(total: int, part: int, packed: int, reading: ReaderSettings) -> None:
    """`total` is the file's unpacked size. `part` and `packed` are one part's unpacked and packed sizes."""
    limit = reading.limits.unpacked_mb
    if total > limit * 1e6:
        raise too_large(f"unpacks to more than {limit:,g} MB", "unpacked_mb")
    if part > max(limit * 1e6 / 20, _BOMB_RATIO * packed):
        what = f"has a part that unpacks to more than {limit / 20:,g} MB and {_BOMB_RATIO} times its size"
        raise too_large(what, "unpacked_mb")


def check_pixels(count: int, reading: ReaderSettings) -> None:
    if count > (limit := reading.limits.image_megapixels) * 1e6:
        raise too_large(f"holds an image of more than {limit:g} megapixels", "image_megapixels")
