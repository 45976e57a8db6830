"""Finds the passage that a mark names."""

from dropdex.ledger import Db
from dropdex.ledger.answers import chunks
from dropdex.ledger.answers.chunks import StoredChunk
from dropdex.ledger.answers.document_cards import Card
from dropdex.model.results.marks import Mark

_MAX_CHUNKS = 10_000  # In one passage.


def marked(db: Db, card: Card, text: str) -> list[StoredChunk] | None:
    """Its chunks, or None if the file has changed since. A mark of only a version has none."""
    mark = Mark.parse(text)
    if card.version_id is None or mark.version != card.blank_hit().version:
        return None
    if not mark.stop:
        return []
    found = chunks.between(db, card.version_id, mark.start, min(mark.stop, mark.start + _MAX_CHUNKS))
    return found if Mark.of(mark.version, mark.start, [chunk.text for chunk in found]) == mark else None
