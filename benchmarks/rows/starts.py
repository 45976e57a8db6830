"""Commands that a person waits for, each in a new process."""

import shutil
from collections.abc import Iterator
from statistics import median

from benchmarks import inputs
from benchmarks.bench import Bench
from benchmarks.figures import Figure
from benchmarks.project import Project


def starts(bench: Bench) -> Iterator[Figure]:
    """Commands from a cold start with no daemon; the median of five."""

    def seconds(project: Project, *arguments: str) -> float:
        return median(project.run(*arguments)[0] for _ in range(5))

    papers = Project(bench.folder / "papers")
    for paper in bench.papers[: bench.scaled(20)]:
        shutil.copyfile(paper, papers.knowledge / paper.name)
    chunks = papers.first_sync().chunks
    yield Figure("--help", seconds(papers, "--help"), "s", at_most=0.3)
    yield Figure(f"search, {chunks:,} chunks", seconds(papers, "search", bench.questions[0]), "s", at_most=1)

    notes, files = Project(bench.folder / "notes", stand_in=True), bench.scaled(10_000)
    inputs.write_notes(notes.knowledge, bench.words, files, 20)
    notes.first_sync()
    for command in ("sync", "status"):
        took = seconds(notes, command)
        yield Figure(f"{command}, {files:,} unchanged files", took, "s", "stand-in vectors", at_most=1)
