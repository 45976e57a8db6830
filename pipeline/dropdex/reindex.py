"""Plans and starts a reindex with the configured embedder. The watcher then builds the new index."""

import time
from dataclasses import dataclass

from dropdex import embedders
from dropdex.chunking import chunk
from dropdex.config import state_dir
from dropdex.config.settings import Settings
from dropdex.embedders import Pin
from dropdex.ledger import Ledger
from dropdex.ledger.pipeline import indexes, reindex
from dropdex.ledger.pipeline.indexes import Index
from dropdex.model.content.blocks import Block


@dataclass(frozen=True)
class ReindexPlan:
    source: Pin
    target: Pin
    needed: bool
    resumes: bool = False
    chunks: int = 0  # Chunks to embed. This is an estimate for files that are read again.
    tokens: int = 0
    reread: frozenset[int] = frozenset()  # Versions with a chunk too long for the new window.
    measured: frozenset[int] = frozenset()  # Versions whose chunks were checked against the new window.


def plan_reindex(settings: Settings, ledger: Ledger) -> ReindexPlan:
    with ledger.snapshot() as db:
        active = indexes.active(db)
    target = embedders.describe(settings) if settings.embedder or not active else active[0].pin
    if not active:
        return ReindexPlan(target, target, needed=False)
    live = active[0]
    building = next((index for index in active[1:] if index.pin.fingerprint == target.fingerprint), None)
    same_model = live.pin.fingerprint == target.fingerprint
    if not building and same_model and not _model_changed(live, target, settings):
        return ReindexPlan(live.pin, target, needed=False)
    counter, chunks, tokens = embedders.token_counter(target, settings), 0, 0
    reread, measured = set(), set()
    with ledger.snapshot() as db:
        seen = reindex.embedded_texts(db, building.id) if building else set()
        for version in reindex.live_versions(db, live.id):
            measured.add(version.id)
            counts = dict(zip(version.texts, counter.count(list(version.texts.values())), strict=True))
            if max(counts.values(), default=0) > counter.window:
                reread.add(version.id)
                blocks = (Block("paragraph", text) for text in version.texts.values())
                sizes = counter.count([piece.text for piece in chunk(blocks, counter)])
            else:
                sizes = [count for id, count in counts.items() if id not in seen]
                seen.update(counts)
            chunks, tokens = chunks + len(sizes), tokens + sum(sizes)
    return ReindexPlan(
        live.pin, target, True, bool(building), chunks, tokens, frozenset(reread), frozenset(measured)
    )


def begin_reindex(settings: Settings, ledger: Ledger, plan: ReindexPlan) -> None:
    embedders.prepare(plan.target, settings)
    if plan.resumes:
        return
    same_chunking = plan.source.chunking_key == plan.target.chunking_key

    def fits(version: int) -> bool:
        # A version published after planning was not measured, so it may not fit.
        return same_chunking or (version in plan.measured and version not in plan.reread)

    with ledger.transaction() as db:
        project_id = state_dir.project_id(settings.state) or ""
        reindex.begin(db, plan.target, project_id, settings.reading, fits, time.time())


def _model_changed(live: Index, target: Pin, settings: Settings) -> bool:
    """Whether the model now returns different vectors under the same name."""
    if live.probes is None:
        return False
    fresh = embedders.load(target, settings).embed(embedders.PROBES)
    return not embedders.probes_agree(live.probes, fresh.astype("<f4").tobytes())
