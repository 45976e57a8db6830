"""Plans and begins a move to the configured embedder. A watcher does the rest."""

import time
from dataclasses import dataclass

from dropdex import embedders, state
from dropdex.blocks import Block
from dropdex.chunking import chunk
from dropdex.embedders import Pin
from dropdex.ledger import Ledger, indexes, moves
from dropdex.ledger.indexes import Index
from dropdex.settings import Settings


@dataclass(frozen=True)
class Plan:
    source: Pin
    target: Pin
    needed: bool
    resumes: bool = False
    chunks: int = 0  # To embed. For files that are read again this is an estimate.
    tokens: int = 0
    reread: frozenset[int] = frozenset()  # The versions with a chunk beyond the new window.
    measured: frozenset[int] = frozenset()


def plan(settings: Settings, ledger: Ledger) -> Plan:
    with ledger.snapshot() as db:
        active = indexes.active(db)
    target = embedders.describe(settings) if settings.embedder or not active else active[0].pin
    if not active:
        return Plan(target, target, needed=False)
    live = active[0]
    begun = next((index for index in active[1:] if index.pin.fingerprint == target.fingerprint), None)
    if not begun and live.pin.fingerprint == target.fingerprint and not _drifted(live, target, settings):
        return Plan(live.pin, target, needed=False)
    ruler, chunks, tokens = embedders.ruler(target, settings), 0, 0
    reread, measured = set(), set()
    with ledger.snapshot() as db:
        seen = moves.embedded_texts(db, begun.id) if begun else set()
        for version in moves.live_versions(db, live.id):
            measured.add(version.id)
            counts = dict(zip(version.texts, ruler.count(list(version.texts.values())), strict=True))
            if max(counts.values(), default=0) > ruler.window:
                reread.add(version.id)
                blocks = (Block("paragraph", text) for text in version.texts.values())
                sizes = ruler.count([piece.text for piece in chunk(blocks, ruler)])
            else:
                sizes = [count for id, count in counts.items() if id not in seen]
                seen.update(counts)
            chunks, tokens = chunks + len(sizes), tokens + sum(sizes)
    return Plan(live.pin, target, True, bool(begun), chunks, tokens, frozenset(reread), frozenset(measured))


def begin(settings: Settings, ledger: Ledger, move: Plan) -> None:
    embedders.prepare(move.target, settings)
    if move.resumes:
        return
    same_cuts = move.source.cutting == move.target.cutting
    fitting = move.measured - move.reread  # A version that went live since the plan is not known to fit.
    with ledger.transaction() as db:
        project_id = state.project_id(settings.state) or ""
        moves.begin(
            db, move.target, project_id, settings.reading, lambda id: same_cuts or id in fitting, time.time()
        )


def _drifted(live: Index, target: Pin, settings: Settings) -> bool:
    """Whether the model has changed behind its name."""
    if live.probes is None:
        return False
    fresh = embedders.load(target, settings).embed(embedders.PROBES)
    return not embedders.probes_agree(live.probes, fresh.astype("<f4").tobytes())
