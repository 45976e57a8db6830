"""Gathers what the index knows of a page, and has a child process draw it."""

import base64
import os
from pathlib import Path

from dropdex.config.settings import Settings
from dropdex.errors import Unavailable, UsageError
from dropdex.freshness.findings import Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import answering, chunks, document_cards
from dropdex.ledger.answers.document_cards import Card
from dropdex.library import child, lookup
from dropdex.library.marks import marked
from dropdex.library.pages.job import FORMATS, SECONDS, Job, changed, not_shown
from dropdex.model.content import pictures
from dropdex.model.content.left_out import LeftOut
from dropdex.model.content.pictures import Outcome
from dropdex.readers import formats
from dropdex.readers.dispatch import rule_for

_READ = "Read its text."


def job_for(db: Db, settings: Settings, findings: Findings, card: Card, page: int, mark: str | None) -> Job:
    if (passage := marked(db, card, mark) if mark else []) is None:
        raise changed(card.path)
    found = lookup.opened(db, findings, card)
    version, reading = found.version_id, settings.reading
    if card.format not in FORMATS:
        inside = ", and not while they are inside an archive or a message" * (
            card.format in formats.CONTAINERS
        )
        message = (
            f"{card.path} is {formats.FORMATS[card.format].label}. Only PDFs and images are drawn{inside}."
        )
        raise UsageError("not_drawable", message, f"{_READ} To see its pages, add it to the folder as a PDF.")
    file = answering.of_card(db, card.path, card.file_id)
    start, stop = chunks.of_page(db, version, page)
    cuts = (
        (passage[0].position, passage[-1].position + 1)
        if passage and passage[0].page == page
        else (stop, stop)
    )
    texts = [_text(db, version, *span) for span in ((start, cuts[0]), cuts, (cuts[1], stop))]
    counts, include = document_cards.left_out(db, version), rule_for(card.path, reading).include or ()
    is_unread = _has_unread_pictures({each.code for each in found.warnings}, counts, "".join(texts))
    return Job(
        card.path,
        page,
        os.path.join(settings.knowledge.absolute(), os.fsdecode(file.name)),
        file.size or 0,
        file.digest or "",
        card.format == "pdf",
        [*reading.pdf.passwords],
        [*include],
        reading.limits.job_memory_mb,
        reading.limits.image_megapixels,
        texts,
        has_hidden_text=LeftOut.HIDDEN_TEXT.name in counts or LeftOut.REDACTED.name in counts,
        masked_text=_text(db, version, 0, 2**62) if LeftOut.SECRET.name in counts else "",
        has_unread_pictures=is_unread and "secrets" not in include,
    )


def draw(job: Job) -> bytes:
    with child.started(str(Path(__file__).with_name("drawing.py"))) as ask:
        answer = ask(job)
    if "png" in answer:
        return base64.b64decode(answer["png"])
    if "problem" in answer:
        raise (UsageError if answer["is_final"] else Unavailable)(*answer["problem"])
    if answer:
        raise not_shown(job, f"the process that drew it failed ({answer['fault']})", _READ)
    raise not_shown(job, f"drawing it took more than {SECONDS} s", _READ)


def _has_unread_pictures(warnings: set[str], counts: dict[str, int], page_text: str) -> bool:
    is_over_limit = Outcome.PICTURE_OVER_LIMIT.name in counts
    if (is_over_limit or Outcome.PICTURE_UNREADABLE.name in counts) and pictures.MARK in page_text:
        return True
    has_huge_scan = "too_large" in warnings and not is_over_limit
    return has_huge_scan or "needs_ocr" in warnings or any(name.endswith("NEEDS_OCR") for name in counts)


def _text(db: Db, version_id: int, start: int, stop: int) -> str:
    return chunks.own_text(db, version_id, start, stop, "\n").decode()
