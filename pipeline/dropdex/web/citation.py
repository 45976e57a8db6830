"""What the file panel shows for a link's mark."""

from dataclasses import dataclass

from dropdex.freshness.findings import Findings
from dropdex.ledger import Db
from dropdex.ledger.answers import document_cards
from dropdex.ledger.pipeline.indexes import Index
from dropdex.library.marks import marked
from dropdex.library.pages.job import FORMATS


@dataclass(frozen=True)
class Citation:
    has_changed: bool
    has_original: bool = False
    positions: range = range(0)  # Of the marked chunks.
    mark: str = ""  # For its pictures, which are then all of one version.
    pages: int = 0  # That can be drawn.
    page: int | None = None  # The one that is cited.


def of(db: Db, findings: Findings, index: Index | None, path: str, mark: str) -> Citation:
    cards = findings.amend(document_cards.cards(db, index.id, [path]).values()) if index else []
    if not cards:
        return Citation(has_changed=bool(mark))
    card = cards[0]
    passage = marked(db, card, mark) if mark else []
    is_drawn = card.format in FORMATS and card.version_id
    return Citation(
        has_changed=passage is None,
        has_original=not card.is_fact and (bool(card.version_id) or card.state != "pending"),
        positions=range(passage[0].position, passage[-1].position + 1) if passage else range(0),
        mark=mark if passage else card.blank_hit().version,
        pages=(document_cards.size(db, card.version_id).pages or 1) if is_drawn else 0,
        page=passage[0].page if passage and is_drawn else None,
    )
