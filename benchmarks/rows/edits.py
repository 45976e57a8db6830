"""How many chunks a small edit costs: counted with the reader and chunker, and checked against a real sync."""

import csv
import io
import json
import random
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from pathlib import Path
from statistics import mean

from benchmarks import inputs
from benchmarks.bench import Bench, InvalidRun
from benchmarks.figures import Figure
from benchmarks.project import Project
from dropdex import embedders, readers
from dropdex.chunking import chunk
from dropdex.config.settings import ReaderSettings, Settings
from dropdex.embedders.pin import DEFAULT

_SENTENCE_END = re.compile(r"(?<=[a-z]{2}\. )(?=[A-Z][a-z])")
_Edit = tuple[str, str, str]  # A file's name, and its text before and after.


def edits(bench: Bench) -> Iterator[Figure]:
    """One sentence put into a long paper, or one row into a CSV of 1,000."""
    rng, counter = random.Random(1), embedders.token_counter(DEFAULT, Settings(Path()))
    project, last_edits = Project(bench.folder / "project", stand_in=True), {}

    def texts(name: str, text: str) -> set[str]:
        return {
            piece.text for piece in chunk(readers.read(text.encode(), name, ReaderSettings()).blocks, counter)
        }

    for what, made in (("sentence", _sentences(bench, rng)), ("row", _rows(bench, rng))):
        costs, known = [], {}
        for name, before, after in made:
            if name not in known:
                known[name] = texts(name, before)
                (project.knowledge / name).write_text(before, "utf-8")
            costs.append(len(texts(name, after) - known[name]))
            last_edits[name] = after, costs[-1]
        cheap = 100 * sum(cost <= 3 for cost in costs) / len(costs)
        note = f"{len(costs)} edits, mean {mean(costs):.2f} chunks, most {max(costs)}"
        yield Figure(f"A new {what} embeds at most 3 chunks", cheap, "% edits", note, at_least=95)

    project.run("sync")
    for name, (after, _) in last_edits.items():
        (project.knowledge / name).write_text(after, "utf-8")
    embedded = json.loads(project.run("sync", "--json")[1])["embedded"]
    if embedded != (counted := sum(cost for _, cost in last_edits.values())):
        raise InvalidRun(f"A sync embedded {embedded} chunks where {counted} were counted.")
    yield Figure(f"A real sync of {len(last_edits)} of those edits", embedded, "chunks", "as counted")


def _sentences(bench: Bench, rng: random.Random) -> Iterator[_Edit]:
    texts = {paper.name: paper.read_text("utf-8") for paper in bench.papers}
    longest = sorted(texts, key=lambda name: -len(texts[name]))
    runs = (run for name in longest[10:] for run in _SENTENCE_END.split(texts[name]))
    pool = [run for run in runs if not re.search(r"\n|[.?!] .", run)]  # Keep only single sentences.
    for number in range(bench.scaled(200)):
        text = texts[name := longest[number % 10]]
        at = rng.choice([end.start() for end in _SENTENCE_END.finditer(text)])
        yield name, text, text[:at] + rng.choice(pool) + text[at:]


def _rows(bench: Bench, rng: random.Random) -> Iterator[_Edit]:
    tickets = inputs.tickets(bench.words, rng)
    rows = list(islice(tickets, 1_001))
    for _ in range(bench.scaled(100)):
        at = rng.randrange(1, len(rows))
        yield "tickets.csv", _csv(rows), _csv([*rows[:at], next(tickets), *rows[at:]])


def _csv(rows: Iterable[list[str]]) -> str:
    csv.writer(text := io.StringIO(), lineterminator="\n").writerows(rows)
    return text.getvalue()
