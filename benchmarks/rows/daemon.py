"""What a running `up` uses when idle, and how soon a new file becomes searchable."""

import random
import time
from collections.abc import Iterator
from statistics import median

from benchmarks import inputs
from benchmarks.bench import Bench, InvalidRun, until
from benchmarks.figures import Figure, number
from benchmarks.project import Project
from benchmarks.usage import Usage
from dropdex_workers.runtime.clock import IDLE_SECONDS

_MEASURED_SECONDS = 61  # Long enough to include two scans of the folder and an audit of the store.


def daemon(bench: Bench) -> Iterator[Figure]:
    """`up` with a dropped file, with a backlog, and idle."""
    project, rng = Project(bench.folder / "project"), random.Random(1)
    (project.knowledge / "first.txt").write_text(inputs.prose(bench.words, 2_000, rng), "utf-8")
    backlog = bench.scaled(1_000)
    inputs.write_notes(bench.folder / "backlog", bench.words, backlog, 250)
    with project.up() as usage:
        project.kb.search("Loads the model.")
        waits = [drop(bench, project, rng) for _ in range(bench.scaled(11, 3))]
        yield Figure("Dropped file to search hit, median", median(waits), "s", _spread(waits), at_most=0.7)

        indexed = project.total("indexed")
        (bench.folder / "backlog").rename(project.knowledge / "backlog")
        until(lambda: project.total("indexed") > indexed, "the backlog to start")
        waits = []
        while project.total("indexed") - indexed < 0.8 * backlog:
            waits.append(drop(bench, project, rng))
        if not waits:
            raise InvalidRun("The backlog was gone before a file could be dropped.")
        yield Figure(f"The same behind {backlog:,} files", median(waits), "s", _spread(waits), at_most=2)

        project.run("sync")
        cpu, memory = idle(bench, usage)
        yield Figure("Idle after that: CPU", cpu, "% core", at_most=1)
        yield Figure("Idle after that: memory of all processes", memory, "MB", at_most=600)


def idle(bench: Bench, usage: Usage) -> tuple[float, float]:
    """The percentage of a core, and the megabytes."""
    time.sleep(IDLE_SECONDS)
    usage.sample()
    began, before = time.monotonic(), usage.seconds()
    time.sleep(bench.scaled(_MEASURED_SECONDS, 10))
    usage.sample()
    busy = (usage.seconds() - before) / (time.monotonic() - began)
    return 100 * busy, usage.total_mb()


def drop(bench: Bench, project: Project, rng: random.Random) -> float:
    time.sleep(rng.uniform(0.2, 0.7))  # Avoid staying in step with the daemon's timers.
    word = "".join(rng.choices("bcdfghklmnprtvz", k=12))
    path, text = f"{word}.txt", f"The password is {word}. {inputs.prose(bench.words, 100, rng)}"
    began = time.monotonic()
    (project.knowledge / path).write_text(text, "utf-8")
    # A search of an empty scope is cheap, so frequent polling takes little CPU from the daemon.
    until(lambda: project.kb.search(word, scopes=path).hits, f"{path} to be searchable", every=0.02)
    return time.monotonic() - began


def _spread(waits: list[float]) -> str:
    return f"{len(waits)} drops, slowest {number(max(waits))} s"
