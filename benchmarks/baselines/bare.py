"""(c) The bare embedder on all cores: the pipeline's own chunks, already in memory, and nothing stored."""

import json
import multiprocessing
import sys
import time
from functools import cache
from multiprocessing.synchronize import Barrier
from pathlib import Path

from dropdex import embedders
from dropdex.config.settings import Settings
from dropdex_workers.worker.capacity import default_workers


@cache
def _embedder() -> embedders.Embedder:
    settings = Settings(Path())
    return embedders.load(embedders.describe(settings), settings)


def _embed(texts: list[str]) -> None:
    _embedder().embed(texts)


def _warm(ready: Barrier) -> None:
    _embed(list(embedders.PROBES))
    ready.wait()


def chunks_per_second(texts: list[str]) -> float:
    ready = multiprocessing.Barrier(default_workers() + 1)
    with multiprocessing.Pool(default_workers(), _warm, [ready]) as pool:
        ready.wait(120)
        began = time.monotonic()
        pool.map(_embed, [texts[start : start + 32] for start in range(0, len(texts), 32)], chunksize=1)
        return len(texts) / (time.monotonic() - began)


if __name__ == "__main__":
    print(chunks_per_second(json.loads(Path(sys.argv[1]).read_text())))
