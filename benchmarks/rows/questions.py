"""How often a question is rightly marked as unanswered and closed, and what recording and the report cost."""

import json
import multiprocessing
import shutil
import time
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import numpy as np

from benchmarks.bench import REPOSITORY, Bench
from benchmarks.figures import Figure, number, percentile
from benchmarks.project import Project
from dropdex import KnowledgeBase, connect
from dropdex.api import searches
from dropdex.api.local import LocalBackend
from dropdex.config.settings import Settings
from dropdex.model.search_request import SearchRequest
from dropdex.questions import gaps, recording
from dropdex.questions.journal import Asked, Journal
from dropdex.search.evaluation import Question, answers, read_questions
from dropdex.search.traces import Trace

_PROCESSES = 4


def questions(bench: Bench) -> Iterator[Figure]:
    """Each question of the handbook, with its page and without. Then four processes record past the cap."""
    project, handbook = Project(bench.folder / "project"), bench.data / "retrieval" / "handbook"
    shutil.copytree(handbook / "docs", project.knowledge, dirs_exist_ok=True)
    project.run("sync")
    asked = read_questions(handbook / "questions.jsonl")[: bench.scaled(97, 10)]
    yield from marks(project.root, asked)
    yield from closings(project.root, asked)
    yield from costs(project.root, bench.scaled(6_000, 100))


def marks(root: Path, asked: list[Question]) -> Iterator[Figure]:
    lines = (REPOSITORY / "tests" / "acceptance" / "handbook_searches.jsonl").read_text("utf-8").splitlines()
    kb, written = connect(root), [json.loads(line) for line in lines]
    for how, wordings, crew in (
        ("as asked", [[question.question] for question in asked], False),
        ("a model's searches", written, False),
        ("those, and a scripted crew", written, True),
    ):
        right = wrong = 0
        for question, queries in zip(asked, wordings, strict=False):
            right += _is_marked(root, kb.scoped(exclude=question.file), question, queries, crew)
            wrong += _is_marked(root, kb, question, queries, crew)
        yield Figure(
            f"Marks that are right: {how}", 100 * right / max(1, right + wrong), "%", f"{wrong} wrong"
        )
        yield Figure(
            f"Gaps that are marked: {how}", 100 * right / len(asked), "%", f"{right} of {len(asked)}"
        )


def _is_marked(root: Path, view: KnowledgeBase, question: Question, queries: list[str], crew: bool) -> bool:
    """The crew cites a passage exactly when its passages have the evidence."""
    shutil.rmtree(Settings(root).state / "questions", ignore_errors=True)
    hits = searches.search(view, queries, record=(task := f"{uuid4().hex}/task")).hits
    if crew:
        view.record_outcome(task, answers(question, hits))
    return bool(view.questions(unanswered=True).topics)


def closings(root: Path, asked: list[Question]) -> Iterator[Figure]:
    """Each question is a gap without its page. Then that page arrives, or the nearest of all the others."""
    kb, journal = connect(root), Journal(Settings(root))

    def closes(question: str, new: str, *absent: str) -> bool:
        kb.scoped(exclude=[new, *absent]).search(question)
        missed, view = journal.read()[-1], kb.scoped(exclude=absent) if absent else kb
        assert isinstance(missed, Asked)
        return new in gaps.better_files(missed, view.search(question, expand=False, record=False))

    right = [closes(each.question, each.file) for each in asked]
    wrong = [
        closes(each.question, hit.source, each.file)
        for each in asked
        for hit in kb.scoped(exclude=each.file).search(each.question, record=False).hits[:1]
    ]
    for page, closed in (("their page", right), ("the nearest other page", wrong)):
        note = f"{sum(closed)} of {len(closed)}"
        yield Figure(f"Gaps closed by {page}", 100 * sum(closed) / len(closed), "%", note)


def costs(root: Path, searches_each: int) -> Iterator[Figure]:
    request = SearchRequest(("How much parental leave do I get?",))
    (trace,) = LocalBackend.open(Settings(root)).searcher.traced(request)[1]
    with multiprocessing.get_context("fork").Pool(_PROCESSES) as pool:
        jobs = [(root, request, trace, searches_each)] * _PROCESSES
        waits, cpu = zip(*(pair for each in pool.starmap(_record, jobs) for pair in each), strict=True)
    note = f"by the clock: median {number(percentile(waits, 50))}, p99 {number(percentile(waits, 99))}"
    yield Figure("Recording a search, p99", percentile(cpu, 99), "CPU ms", note, at_most=1)
    began = time.process_time()
    report = connect(root).questions()
    yield Figure("The report", time.process_time() - began, "CPU s", f"{len(report.topics):,} topics")


def _record(root: Path, request: SearchRequest, trace: Trace, count: int) -> list[tuple[float, float]]:
    """Each question is a topic of its own, which is the most work for the report."""
    journal, rng, waits = Journal(Settings(root)), np.random.default_rng(), []
    assert trace.vector
    for _ in range(count):
        vector = replace(trace.vector, vector=rng.standard_normal(len(trace.vector.vector), np.float32))
        own = trace._replace(query=f"{trace.query} {rng.integers(10**9)}", vector=vector)
        time.sleep(0.001)  # In place of the search.
        began, cpu = time.perf_counter(), time.thread_time()
        recording.record(journal, request, [own])
        waits.append((1000 * (time.perf_counter() - began), 1000 * (time.thread_time() - cpu)))
    return waits
