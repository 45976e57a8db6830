"""Many clients searching over HTTP while every core is importing."""

import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from statistics import median

import httpx

from benchmarks import inputs
from benchmarks.bench import Bench, InvalidRun, until
from benchmarks.figures import Figure, percentile
from benchmarks.project import Project
from dropdex.config.settings import Settings
from dropdex.web.tokens import TokenStore

_CLIENTS = 20


def crowd(bench: Bench) -> Iterator[Figure]:
    """20 HTTP clients that search without a pause during a bulk import."""
    project = Project(bench.folder / "project")
    inputs.write_notes(bench.folder / "bulk", bench.words, 1_000, 1_000)
    with project.up():
        (bench.folder / "bulk").rename(project.knowledge / "bulk")
        until(lambda: project.total("published") >= bench.scaled(1_000), "chunks to search")
        url = f"{project.kb.status().address}/v1/search"
        seconds, embedded = bench.scaled(15, 3), project.total("embedded")
        deadline = time.monotonic() + seconds
        token, _ = TokenStore(Settings(project.root).state).create("crowd")
        headers = {"authorization": f"Bearer {token}"}
        with (
            httpx.Client(timeout=60, trust_env=False, headers=headers) as client,
            ThreadPoolExecutor(_CLIENTS) as pool,
        ):
            asked = pool.map(
                lambda at: _ask(client, url, bench.questions[at::_CLIENTS], deadline), range(_CLIENTS)
            )
            answers = [answer for answers in asked for answer in answers]
        rate = (project.total("embedded") - embedded) / seconds
        if not project.kb.status().counts["pending"]:
            raise InvalidRun("The import ended before the searches did.")
    waits = [1000 * wait for wait, _ in answers]
    yield Figure("Errors", sum(not good for _, good in answers), "", f"of {len(waits):,} searches", at_most=0)
    yield Figure("Search, median", median(waits), "ms", f"{len(waits) / seconds:.0f} searches/s")
    yield Figure("Search, p95", percentile(waits, 95), "ms")
    yield Figure("The import meanwhile", rate, "chunks/s")


def _ask(client: httpx.Client, url: str, questions: list[str], deadline: float) -> list[tuple[float, bool]]:
    """Each search's seconds, and whether it had hits."""
    answers: list[tuple[float, bool]] = []
    while (began := time.monotonic()) < deadline:
        try:
            reply = client.post(url, json={"query": questions[len(answers) % len(questions)]})
            good = bool(reply.raise_for_status().json()["hits"])
        except httpx.HTTPError:
            good = False
        answers.append((time.monotonic() - began, good))
    return answers
