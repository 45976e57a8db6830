"""What a removal or an overwrite took from the folder."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

Reason = Literal["removed", "overwritten"]


@dataclass(frozen=True)
class TrashedFile:
    id: str
    path: str
    reason: Reason
    size: int
    modified_at: datetime
    trashed_at: datetime
    expires_at: datetime
