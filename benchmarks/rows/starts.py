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
    papers = Project(bench.folder / "papers")
    for paper in bench.papers[: bench.scaled(20)]:
        shutil.copyfile(paper, papers.knowledge / paper.name)
    chunks = papers.first_sync().chunks
    yield Figure("--help", _seconds(papers, "--help"), "s", at_most=0.3)
    yield Figure(f"search, {chunks:,} chunks", _seconds(papers, "search", bench.questions[0]), "s", at_most=1)

    yield from many_files(notes(bench, bench.scaled(10_000, 2)), notes(bench, bench.scaled(100)))


def notes(bench: Bench, files: int) -> Project:
    project = Project(bench.folder / f"{files}-notes", stand_in=True)
    inputs.write_notes(project.knowledge, bench.words, files, 20)
    project.first_sync()
    return project


def many_files(many: Project, few: Project) -> Iterator[Figure]:
    for command in ("sync", "status"):
        what = f"{command}, {many.total('indexed'):,} unchanged files"
        yield Figure(what, _seconds(many, command), "s", "stand-in vectors", at_most=1)
    paths = [(each, each.kb.status().files[0].path) for each in (many, few)]
    # In turns, because the machine's speed drifts by more than the target allows.
    runs = [[each.run("status", path)[0] for each, path in paths] for _ in range(7)]
    took, base = map(median, zip(*runs, strict=True))
    note = f"{took:.2f} s against {base:.2f}"
    yield Figure(
        f"status FILE there, against {few.total('indexed')} files", took / base, "times", note, at_most=1.1
    )


def _seconds(project: Project, *arguments: str) -> float:
    return median(project.run(*arguments)[0] for _ in range(5))
