"""Seeded sequences of changes and crashes. The model is a dict of each path's text: `Rig.folder`."""

import time
from functools import partial

import pytest

from tests.faults.cuts import on_both_brokers


@on_both_brokers()
@pytest.mark.parametrize("seed", [1, 2, 3, 4, 5])
def test_the_index_follows_any_sequence_of_changes_and_crashes(any_broker, rig, seed):
    rig.random.seed(seed)
    rig.start()
    past = []

    def revert():  # Brings back bytes, and perhaps a path, that the ledger has known.
        rig.write(*rig.random.choice(past))

    def pause():
        time.sleep(rig.random.uniform(0.1, 0.5))

    changes = [rig.create, rig.edit, rig.edit, rig.copy, rig.rename, rig.delete, revert, pause, pause, pause]
    changes.append(partial(rig.rename, over_another=True))
    for _ in range(4):
        crash = partial(rig.kill, rig.random.choice(["child", "worker", "watcher", "chroma", "all"]))
        steps = [*rig.random.choices(changes, k=14), crash]
        rig.random.shuffle(steps)
        for step in steps:
            while len(rig.folder) < 4:
                rig.create()
            past += rig.folder.items()
            step()
        rig.wait_until_consistent()
        for path, text in rig.folder.items():
            hits = rig.kb.search(text[:200], scopes=path, limit=20).hits
            assert hits and all(not hit.stale and hit.text.splitlines()[-1] in text for hit in hits)
    rig.equals_a_clean_run()
