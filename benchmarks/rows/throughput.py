"""Imports with the real model, compared with the three baselines."""

import gc
import json
import os
import shutil
import sys
import time
from collections import deque
from collections.abc import Iterator
from importlib.util import find_spec
from operator import truediv
from pathlib import Path

from benchmarks import inputs, machine
from benchmarks.bench import Bench, timed, until
from benchmarks.figures import Figure, number, share_embedded
from benchmarks.project import Import, Project
from dropdex import embedders, readers
from dropdex.config.settings import ReaderSettings, Settings
from dropdex.embedders.files import fetch
from dropdex.embedders.pin import DEFAULT, DEFAULT_FP32

_TARGET_SPEEDUP = {"VNNI": 3.3, "AVX2": 2.15}
# No page of these needs OCR, which the baselines would skip.
PDFS = ("two-column-paper", "california-warn-report", "labor-review-columns", "census-disability-report")
_NO_TELEMETRY = {
    "CREWAI_DISABLE_TELEMETRY": "true",
    "CREWAI_TRACING_ENABLED": "false",
    "OTEL_SDK_DISABLED": "true",
}


def cold(bench: Bench) -> Iterator[Figure]:
    """A first sync of the covidqa papers, compared with (a), (b) and (c)."""
    project = _project_with(bench, bench.papers)
    done = project.first_sync()
    yield from _compare_with_bare(bench, project, done, 90)
    yield from _compare_with_others(bench, project, done, _TARGET_SPEEDUP.get(machine.instructions()))


def keywords(bench: Bench) -> Iterator[Figure]:
    """The covidqa papers, from the start of `up` until all answer, compared with the whole import and (a)."""
    project = _project_with(bench, bench.papers)
    files, began = len(list(project.knowledge.iterdir())), time.monotonic()
    with project.started("up"):
        until(lambda: project.answering() == files, "every paper to answer", 0.05)
        answering = time.monotonic() - began
        until(lambda: project.total("indexed") == files, "every paper to be embedded", 0.25)
        embedded = time.monotonic() - began
    yield Figure("Until all answer", answering, "s", f"{number(embedded)} s until all are embedded")
    yield Figure("  sooner than all are embedded", embedded / answering, "times", at_least=8)
    yield Figure(
        "  sooner than (a)", _baseline(bench, project, "script")[0] / answering, "times", at_least=15
    )


def filings(bench: Bench) -> Iterator[Figure]:
    """Reading long filings with their tables, compared with PDFium's bare text."""
    import pypdfium2

    paths = sorted((bench.data / "retrieval" / "filings" / "docs").glob("*10K.pdf"))
    sys.modules["rapidocr"] = None  # type: ignore[assignment]  # Else their pictures would go through OCR.
    usual, times = gc.get_threshold(), []
    gc.set_threshold(20_000)  # As in a worker.
    for path in paths[: bench.scaled(len(paths))]:
        data, began = path.read_bytes(), time.process_time()
        pages = len([page.get_textpage().get_text_range() for page in pypdfium2.PdfDocument(data)])
        bare = time.process_time() - began
        deque(readers.read(data, path.name, ReaderSettings()).blocks, maxlen=0)
        ours = time.process_time() - began - bare
        yield Figure(path.stem, ours / bare, "times", f"{pages} pages in {number(ours)} s", at_most=4)
        times.append((ours, bare))
    yield Figure("All of them", truediv(*map(sum, zip(*times, strict=True))), "times", at_most=4)
    gc.set_threshold(*usual)
    del sys.modules["rapidocr"]


def pdf(bench: Bench) -> Iterator[Figure]:
    """A first sync of four real PDFs, compared with (a) and (b)."""
    project = _project_with(bench, [bench.data / "pdf" / "files" / f"{name}.pdf" for name in PDFS])
    yield from _compare_with_others(bench, project, project.first_sync(), None)


def small(bench: Bench) -> Iterator[Figure]:
    """5,000 files of 50 words on the embedded broker, compared with (c)."""
    project = Project(bench.folder / "project")
    inputs.write_notes(project.knowledge, bench.words, bench.scaled(5_000), 50)
    yield from _compare_with_bare(bench, project, project.first_sync(), 70)


def _project_with(bench: Bench, files: list[Path]) -> Project:
    project = Project(bench.folder / "project")
    for file in files[: bench.scaled(len(files))]:
        shutil.copyfile(file, project.knowledge / file.name)
    return project


def _compare_with_bare(bench: Bench, project: Project, done: Import, target: float) -> Iterator[Figure]:
    (texts := bench.folder / "texts.json").write_text(json.dumps(project.texts()))
    bare = float(timed([sys.executable, "-m", "benchmarks.baselines.bare", texts])[1])
    yield Figure("dropdex, once started", done.rate, "chunks/s", f"CPU: {done.usage.shares()}")
    yield Figure("(c) bare embedder", bare, "chunks/s")
    whole = f"{100 * done.chunks / done.seconds / bare:.0f}% with start-up and exit"
    yield Figure("dropdex against (c)", 100 * done.rate / bare, "%", whole, at_least=target)


def _compare_with_others(
    bench: Bench, project: Project, done: Import, target: float | None
) -> Iterator[Figure]:
    yield Figure("dropdex sync", done.seconds, "s", _coverage(project.texts()))
    seconds, pieces = _baseline(bench, project, "script")
    yield Figure("(a) usual script", seconds, "s", _coverage(pieces))
    yield Figure("dropdex against (a)", seconds / done.seconds, "times", at_least=target)
    if find_spec("crewai"):
        seconds, pieces = _baseline(bench, project, "crewai_sources")
        yield Figure("(b) CrewAI's sources", seconds, "s", _coverage(pieces))
        yield Figure("dropdex against (b)", seconds / done.seconds, "times")


def _baseline(bench: Bench, project: Project, name: str) -> tuple[float, list[str]]:
    """Run a baseline with its own HOME, where Chroma finds the pinned fp32 model without a download."""
    home = bench.folder / name
    model = home / ".cache" / "chroma" / "onnx_models" / "all-MiniLM-L6-v2" / "onnx"
    model.mkdir(parents=True)
    for link, file in (("model.onnx", DEFAULT_FP32.weights), ("tokenizer.json", DEFAULT_FP32.tokenizer)):
        (model / link).symlink_to(fetch(DEFAULT_FP32, file, Settings(Path())))
    for unread in ("config.json", "special_tokens_map.json", "tokenizer_config.json", "vocab.txt"):
        (model / unread).touch()
    env = {**os.environ, **_NO_TELEMETRY, "HOME": str(home), "XDG_DATA_HOME": str(home)}
    env["CREWAI_STORAGE_DIR"] = str(home / "crewai")
    seconds, output = timed([sys.executable, "-m", f"benchmarks.baselines.{name}", project.knowledge], env)
    return seconds, json.loads(output.splitlines()[-1])


def _coverage(pieces: list[str]) -> str:
    counter = embedders.token_counter(DEFAULT, Settings(Path()))
    counts = counter.count(pieces)
    return (
        f"{len(pieces):,} pieces of {number(sum(counts) / len(counts))} tokens, "
        f"{share_embedded(counts, counter.window):.0f}% of the text embedded"
    )
