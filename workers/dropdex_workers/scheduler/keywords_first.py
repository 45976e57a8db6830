"""Lets files that have been read answer by keywords, and puts those that searches return first in the queue."""

from dropdex.ledger.pipeline import demand, provisional, ranks
from dropdex.ledger.pipeline.indexes import Index
from dropdex_workers.runtime.context import WatcherContext

_CHUNKS_PER_STEP = 500  # About a tenth of a second, so that a huge file holds up neither jobs nor the ledger.


class KeywordsFirst:
    def __init__(self, context: WatcherContext) -> None:
        self._ledger, self._clock = context.ledger, context.clock
        self._put_first: set[int] = set()  # Each only once, because that updates every record of the file.

    def write(self, index: Index) -> bool:
        """Write some keywords, and return whether there were any to write."""
        if not self._ledger.read(lambda db: provisional.awaiting_keywords(db, index.id, 1)):
            return False
        with self._ledger.transaction() as db:
            provisional.write_keywords(db, index.id, _CHUNKS_PER_STEP, self._clock.now())
        return True

    def follow_demand(self, index: Index) -> None:
        if not self._ledger.read(lambda db: provisional.count(db, index.id, 1)):
            self._put_first.clear()
        elif asked := demand.take(self._ledger, demand.Demand.EMBED_FIRST) - self._put_first:
            with self._ledger.transaction() as db:
                ranks.put_first(db, asked, self._clock.now())
            self._put_first |= asked
