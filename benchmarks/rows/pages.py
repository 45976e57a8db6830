"""The picture of a cited page."""

import os
import shutil
from collections.abc import Iterator
from statistics import median

from benchmarks.bench import Bench
from benchmarks.figures import Figure, percentile
from benchmarks.project import Project
from benchmarks.rows.throughput import PDFS


def pages(bench: Bench) -> Iterator[Figure]:
    """`page_image` with a highlight, for up to five pages of four real PDFs. It counts the child process."""
    project, seconds = Project(bench.folder / "project", stand_in=True), []
    for name in PDFS[: bench.scaled(len(PDFS))]:
        shutil.copy(bench.data / "pdf" / "files" / f"{name}.pdf", project.knowledge)
    project.first_sync()
    for document in project.kb.documents().documents:
        by_page = {hit.page or 1: hit for hit in project.kb.read(document.source, budget=40_000).passages}
        for page, hit in [*by_page.items()][:5]:
            before = sum(os.times()[:4])
            project.kb.page_image(hit.source, page, mark=hit)
            seconds.append(sum(os.times()[:4]) - before)
    yield Figure(f"page_image, median of {len(seconds)} pages", median(seconds), "CPU s", at_most=0.5)
    yield Figure("page_image, the slowest", percentile(seconds, 100), "CPU s")
