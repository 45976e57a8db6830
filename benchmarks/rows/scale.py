"""The pipeline without the model's cost: its scaling, one watcher's maximum rate, and search times."""

import time
from collections.abc import Iterator
from itertools import islice
from statistics import median

import psutil

from benchmarks import inputs
from benchmarks.bench import Bench, InvalidRun
from benchmarks.figures import Figure, number, percentile
from benchmarks.project import Import, Project
from dropdex.api import searches
from dropdex.model.results.reports import UNKNOWN_NAME

_SCOPES = {"no scope": None, "a tenth in scope": "group-3", "a hundredth in scope": "group-3/team-3"}


def scale(bench: Bench) -> Iterator[Figure]:
    """An import of 100,000 chunks compared with a tenth of it, and searches in it. Stand-in vectors."""
    imports = []
    for files in (bench.scaled(265, 10), bench.scaled(2_650, 100)):
        project = Project(bench.folder / str(files), stand_in=True)
        inputs.write_notes(project.knowledge, bench.words, files, 2_000)
        imports.append(done := project.first_sync())
        costs = ", ".join(f"{role} {number(_cost(done, role))}" for role in ("workers", "watcher", "Chroma"))
        yield Figure(f"Import of {done.chunks:,} chunks", done.rate, "chunks/s", f"CPU ms a chunk: {costs}")
    tenth, whole = imports
    yield Figure("CPU a chunk, against the tenth", _cost(whole) / _cost(tenth), "times")
    for role in ("watcher", "Chroma"):
        note = f"{tenth.usage.peak_mb[role]:.0f} MB for the tenth"
        yield Figure(f"Peak memory: {role}", whole.usage.peak_mb[role], "MB", note)
    upserting = max(1, project.total("upsert_seconds"))
    yield Figure("One watcher's upserts, while they run", whole.chunks / upserting, "chunks/s")
    yield from with_and_without_up(bench, project)


def with_and_without_up(bench: Bench, project: Project) -> Iterator[Figure]:
    cold = median(project.run("search", question)[0] for question in bench.questions[:3])
    yield Figure("search from a cold start, no daemon", cold, "s")
    questions = iter(bench.questions)
    yield from _searches(bench, project, questions, "no daemon")
    yield _three_together(bench, project, "no daemon")
    with project.up():
        yield from _searches(bench, project, questions, "beside `up`")
        yield _three_together(bench, project, "beside `up`")


def find(bench: Bench) -> Iterator[Figure]:
    """`find` in 100,000 chunks, with no daemon. Stand-in vectors."""
    project = Project(bench.folder / "project", stand_in=True)
    inputs.write_notes(project.knowledge, bench.words, bench.scaled(2_650, 10), 2_000)
    project.run("sync", "--until", "searchable")
    yield from phrases(project)


def phrases(project: Project) -> Iterator[Figure]:
    for phrase in ("force majeure", "immune response", "of the", ["bats", "camels", "ferrets"]):
        began, cpu = time.monotonic(), time.process_time()
        found = project.kb.find(phrase)
        note = f"CPU {time.process_time() - cpu:.2f} s; {found.total:,} in {found.total_files:,} files"
        yield Figure(f"find {phrase!r}", time.monotonic() - began, "s", note, at_most=1)


def million(bench: Bench) -> Iterator[Figure]:
    """Searches in a million chunks, beside `up`. Stand-in vectors. It runs only when it is named."""
    project = Project(bench.folder / "project", stand_in=True)
    inputs.write_notes(project.knowledge, bench.words, bench.scaled(26_000, 100), 2_000)
    done = project.first_sync()
    yield Figure(f"Import of {done.chunks:,} chunks", done.rate, "chunks/s")
    yield from beside_up(bench, project)


def beside_up(bench: Bench, project: Project) -> Iterator[Figure]:
    with project.up() as usage:
        yield from _searches(bench, project, iter(bench.questions), "beside `up`", target=150)
        usage.sample()
    yield Figure(
        "Memory: the searching process", psutil.Process().memory_info().rss / 1e6, "MB", at_most=1_000
    )
    for role in ("watcher", "workers"):
        yield Figure(f"Peak memory: {role}", usage.peak_mb[role], "MB", at_most=1_000)
    yield Figure("Peak memory: Chroma", usage.peak_mb["Chroma"], "MB")


def _three_together(bench: Bench, project: Project, how: str) -> Figure:
    """As a crew searches, with no option set."""
    questions, seconds = iter(bench.questions), {1: 0.0, 3: 0.0}
    for count in [*seconds] * min(25, bench.scaled(25, 3)):
        queries = [*islice(questions, count)]
        began = time.monotonic()
        searches.search(project.kb, queries)
        seconds[count] += time.monotonic() - began
    return Figure(f"Three searches against one, {how}", seconds[3] / seconds[1], "times", at_most=2)


def _cost(done: Import, role: str | None = None) -> float:
    return 1000 * done.usage.seconds(role) / done.chunks


def _searches(
    bench: Bench, project: Project, questions: Iterator[str], how: str, target: int = 35
) -> Iterator[Figure]:
    """No question is asked twice. The first search of each scope fills its caches, and is shown separately.

    If the p95 of this process's CPU time is far lower, the slow searches waited for Chroma or for the machine.
    """
    for what, scope in _SCOPES.items():
        waits, work, answered = [], [], 0
        for _ in range(min(100, bench.scaled(100, 10))):
            began, cpu = time.monotonic(), time.process_time()
            result = project.kb.search(next(questions), scopes=scope)
            waits.append(1000 * (time.monotonic() - began))
            work.append(1000 * (time.process_time() - cpu))
            answered += bool(result.hits)
            if any(warning.code != UNKNOWN_NAME for warning in result.warnings):
                raise InvalidRun(f"A search warned of {result.warnings}.")
        if 2 * answered < len(waits):
            raise InvalidRun(f"Only {answered} of {len(waits)} searches had hits.")
        note = f"median {number(median(waits[1:]))}, first {number(waits[0])}"
        note += f", CPU p95 {number(percentile(work[1:], 95))}"
        yield Figure(f"Search p95, {how}, {what}", percentile(waits[1:], 95), "ms", note, at_most=target)
