"""Chooses the chunks that are scored: the best by keywords, and the nearest by vector."""

from collections.abc import Iterable

import numpy as np

from dropdex.ledger import Db
from dropdex.ledger.answers import live_records
from dropdex.search.ranking.arrays import Floats, Ids, top_positions

BY_KEYWORDS, BY_VECTOR = 50, 40
_MAX_COPIES = 6  # Of one text. Copies are scored too, so that the current file can be cited.

Chosen = dict[int, list[int]]  # The records of each text.


def by_keywords(db: Db, members: Ids, scores: Floats, count: int) -> Chosen:
    matched = int(np.count_nonzero(scores))
    lists = (members[top_positions(scores, size)] for size in (min(2 * count, matched), matched) if size)
    return distinct(db, lists, count, enough=count)


def distinct(db: Db, lists: Iterable[Ids], count: int, enough: int) -> Chosen:
    """Up to `count` texts, with their live records. Stop after a list once there are `enough`."""
    chosen: Chosen = {}
    for ids in lists:
        for start in range(0, len(ids), step := count + count // 4):
            batch = ids[start : start + step].tolist()
            texts = live_records.live_texts(db, batch)
            for id in filter(texts.__contains__, batch):
                if len(chosen) < count or texts[id] in chosen:
                    chosen.setdefault(texts[id], []).append(id)
            if len(chosen) == count:
                return chosen
        if len(chosen) >= enough:
            break
    return chosen


def record_ids(sources: Iterable[Chosen]) -> list[int]:
    """Of many copies, the best match and those that were added last."""
    copies = (ids for chosen in sources for ids in chosen.values())
    return [*{id for ids in copies for id in (ids[0], *sorted(ids)[1 - _MAX_COPIES :])}]
