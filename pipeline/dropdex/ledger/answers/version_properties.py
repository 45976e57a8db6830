"""What a version holds apart from its text: its properties."""

import msgspec

from dropdex.ledger.database import Db
from dropdex.model.content.blocks import Properties


def properties(db: Db, version_id: int) -> Properties:
    (stored,) = db.execute("SELECT properties FROM versions WHERE id = ?", (version_id,)).fetchone()
    return msgspec.json.decode(stored, type=Properties)
