"""What the child process is told about the page, and how it refuses one."""

from typing import NamedTuple

from dropdex.errors import Unavailable, UsageError

FORMATS = ("pdf", "image")
SECONDS = 45  # An ordinary page takes under half a second, and finding a passage on a dense scan ten.
MAX_PIXELS, MAX_SIDE = 2_000_000, 7_000  # About 140 dpi on A4. Models refuse a side of 8,000.
MAX_BYTES = 3_500_000  # Models refuse a picture of 5 MB in base64.
INCLUDE_SECRETS = 'set include = ["secrets"] for the file under [[files]] in dropdex.toml.'


class Job(NamedTuple):
    source: str
    page: int
    path: str
    size: int
    digest: str
    is_pdf: bool
    passwords: list[str]
    include: list[str]
    memory_mb: float
    megapixels: float
    texts: list[str]  # The index's text of the page: before the marked passage, in it, and after it.
    has_hidden_text: bool  # Anywhere in the file.
    masked_text: str  # The index's text of the whole file, if it has a masked secret.
    has_unread_pictures: bool  # OCR has not read this page's pictures, so they may show secrets.


def not_shown(job: Job, cause: str, remedy: str) -> UsageError:
    return UsageError(
        "page_not_shown", f"Page {job.page} of {job.source} is not shown, because {cause}.", remedy
    )


def secret_not_found(job: Job) -> UsageError:
    return not_shown(
        job, "it has a masked secret whose place on it is not certain", f"Read its text, or {INCLUDE_SECRETS}"
    )


def changed(source: str) -> UsageError:
    remedy = "Search again, or ask for the page without a mark."
    return UsageError("document_changed", f"{source} has changed since this passage was cited.", remedy)


def unreachable(source: str) -> Unavailable:
    remedy = "Restore its folder, mount it or make it readable."
    return Unavailable("folder_missing", f"{source} cannot be opened.", remedy)


def check_page(job: Job, pages: int) -> None:
    if job.page > pages:
        message = f"{job.source} ends with page {pages:,}, so it has no page {job.page:,}."
        raise UsageError("no_such_page", message, "Ask for an earlier page.")


def scale_for(width: float, height: float) -> float:
    return float(min((MAX_PIXELS / (width * height)) ** 0.5, MAX_SIDE / max(width, height)))
