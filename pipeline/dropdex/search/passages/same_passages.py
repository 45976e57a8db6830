"""Finds the other files that have a passage, so that it is shown once and no file is hidden."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from itertools import groupby

from dropdex.ledger.answers import live_records
from dropdex.search.passages.expansion import Passage
from dropdex.search.ranking.ranker import Ranking, Searched

_CLOSE = 0.8  # A chunk with this share of its passage's score is a reason why the passage was found.


def with_other_files(
    searched: Searched, passages: Sequence[Passage], rankings: Sequence[Ranking], limit: int
) -> Iterator[tuple[Passage, tuple[str, ...]]]:
    """Each passage, with the files that have all of it. A clause that others share is split from its neighbours."""
    room = [limit] * len(rankings)
    given: set[tuple[str, str]] = (
        set()
    )  # The path and text of each chunk that an earlier `also_in` stands for.
    for passage in (rest for each in passages for rest in _without(given, each)):
        for part in _parts(searched, passage, rankings[passage.query])[: room[passage.query]]:
            room[passage.query] -= 1
            whole = range(part.first, part.last + 1)
            files = tuple(path for path, run in _runs(searched, part, part.first).items() if run == whole)
            given.update((path, chunk.text) for path in files for chunk in part.chunks)
            yield part, files


def _without(given: set[tuple[str, str]], passage: Passage) -> list[Passage]:
    runs = groupby(passage.chunks, lambda chunk: (passage.best.chunk.path, chunk.text) in given)
    return _split(passage, [[chunk.position for chunk in run] for is_given, run in runs if not is_given])


def _split(passage: Passage, parts: Sequence[Sequence[int]]) -> list[Passage]:
    """The part with the best chunk comes first."""
    # A chunk that repeats words of the one before it, or a table's head, could exceed the budget.
    if any(passage.known[part[0]].repeated for part in parts if part[0] != passage.first):
        return [passage]
    ordered = sorted(parts, key=lambda part: passage.best.chunk.position not in part)
    return [replace(passage, first=part[0], last=part[-1]) for part in ordered]


def _parts(searched: Searched, passage: Passage, ranking: Ranking) -> list[Passage]:
    best, whole = passage.best, range(passage.first, passage.last + 1)
    for each in ranking.scored:
        is_inside = each.chunk.path == best.chunk.path and each.chunk.position in whole
        if is_inside and each.copies and each.score >= _CLOSE * best.score:
            runs = _runs(searched, passage, each.chunk.position)
            shared = [whole, *(runs[path] for path in each.copies if path in runs)]
            start, stop = max(run.start for run in shared), min(run.stop for run in shared)
            parts = range(start, stop), range(whole.start, start), range(stop, whole.stop)
            return _split(passage, [part for part in parts if part])
    return [passage]


def _runs(searched: Searched, passage: Passage, position: int) -> dict[str, range]:
    """For each other file that has this chunk, the passage's chunks that it has around it."""
    chunk, runs = passage.best.chunk, dict[str, range]()
    span = passage.first, position, passage.last
    for path, held in live_records.copies(
        searched.db, searched.index.id, searched.scopes, chunk.version_id, span
    ):
        start, stop = position, position + 1
        while start - 1 in held:
            start -= 1
        while stop in held:
            stop += 1
        if position in held and path != chunk.path and not searched.findings.withholds(path):
            runs[path] = max(range(start, stop), runs.get(path, range(0)), key=len)
    return runs
