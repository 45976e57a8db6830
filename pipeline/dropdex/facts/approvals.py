"""What the recent approvals changed, so that they can be undone.

It holds the text of replaced facts, so it is kept only in memory.
"""

import time
from dataclasses import dataclass, field
from pathlib import Path

from dropdex.config.settings import Settings
from dropdex.model.results.facts import Fact

_KEEP_SECONDS = 3600


@dataclass(frozen=True)
class Approval:
    proposal: Fact
    name: bytes  # The file that it was saved in.
    written: bytes | None
    # Each file that it changed, with the content that it had. None if the file is new.
    before: dict[bytes, bytes | None]
    was_settled: bool
    at: float = field(default_factory=time.monotonic)


_recent: dict[Path, dict[str, Approval]] = {}


def recent(settings: Settings) -> dict[str, Approval]:
    """By the id of the proposal."""
    found = _recent.get(settings.state, {})
    return {id: each for id, each in found.items() if time.monotonic() - each.at < _KEEP_SECONDS}


def add(settings: Settings, approval: Approval) -> None:
    _recent[settings.state] = recent(settings) | {approval.proposal.id: approval}


def drop(settings: Settings, id: str) -> None:
    _recent[settings.state] = {other: each for other, each in recent(settings).items() if other != id}
