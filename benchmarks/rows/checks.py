"""What 200 checks cost a running `up`: for a file that is dropped while they run, and when it is idle."""

import json
import random
from collections.abc import Iterator
from statistics import median

from benchmarks import inputs
from benchmarks.bench import Bench, until
from benchmarks.figures import Figure
from benchmarks.project import Project
from benchmarks.rows.daemon import drop, idle
from dropdex.checks.due import is_due
from dropdex.config.settings import Settings
from dropdex.ledger import Ledger


def checks(bench: Bench) -> Iterator[Figure]:
    """`up` without checks, and then with 200."""
    project, rng = Project(bench.folder / "project"), random.Random(1)
    inputs.write_notes(project.knowledge / "notes", bench.words, bench.scaled(200), 250)
    notes = sorted(project.knowledge.rglob("*.*"))
    lines = [
        {"question": " ".join(words), "file": str(note.relative_to(project.knowledge)), "evidence": words[3]}
        for note in notes
        for words in [note.read_text("utf-8").split()[:10]]
    ]
    settings = Settings(project.root)
    file, ledger = project.root / "checks.jsonl", Ledger(settings.state)
    with project.up() as usage:
        project.kb.search("Loads the model.")
        cpu_alone, memory_alone = idle(bench, usage)

        file.write_text("".join(json.dumps(line) + "\n" for line in lines), "utf-8")
        between, waits = [], []
        for _ in range(bench.scaled(5, 3)):
            between.append(drop(bench, project, rng))  # It also makes the next run due.
            until(usage.runs_checks, "the checks to start", 0.05)
            waits.append(drop(bench, project, rng))
            until(lambda: not usage.runs_checks(), "the checks to end", 0.05)
        alone = median(between)
        until(lambda: not ledger.read(lambda db: is_due(settings, db)), "the last run", 0.5)
        cpu, memory = idle(bench, usage)
    yield Figure(
        "Dropped file while the checks run", median(waits) / alone, "x", f"{alone:.2f} s without", at_most=1.2
    )
    yield Figure("Idle CPU with checks", cpu, "% core", f"{cpu_alone:.2f} without", at_most=1)
    yield Figure(
        "Idle memory with checks", memory / memory_alone, "x", f"{memory_alone:.0f} MB without", at_most=1.05
    )
