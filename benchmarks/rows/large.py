"""One large file at a time, through the whole pipeline."""

import os
import time
from collections.abc import Iterator
from pathlib import Path

from benchmarks import inputs
from benchmarks.bench import Bench, InvalidRun, until
from benchmarks.figures import Figure
from benchmarks.project import Project
from benchmarks.usage import Usage
from dropdex.config.settings import Limits

_KINDS = (
    ("tickets.csv", inputs.write_csv, 50_000_000, "CSV of {:,} bytes"),
    ("report.pdf", inputs.write_pdf, 2_000, "PDF of {:,} pages"),
)
_TOO_LONG = {
    "elements.xml": (
        "<r>",
        "<order><id>7</id><name>Ann Lee</name><sum>9.50</sum><paid>yes</paid></order>\n",
        "</r>",
    ),
    "attributes.xml": ("<r>", '<order id="7" name="Ann Lee" sum="9.50" state="paid"/>\n', "</r>"),
    "array.json": ("[", '{"id": 7, "to": {"name": "Ann Lee"}, "sum": 9.5, "tags": ["paid"]},\n', "{}]"),
    "lines.jsonl": ("", '{"id": 7, "name": "Ann Lee", "sum": 9.5, "state": "paid"}\n', ""),
}


def large(bench: Bench) -> Iterator[Figure]:
    """A 50 MB CSV and a 2,000-page PDF, each compared with a tenth of its size. Stand-in vectors."""
    for name, write, full, label in _KINDS:
        seconds = []
        for size in (bench.scaled(full // 10), bench.scaled(full, 10)):
            project = Project(bench.folder / f"{size}-{name}", stand_in=True)
            write(project.knowledge / name, bench.words, size)
            sizes = _record_message_sizes(project)
            done = project.first_sync()
            if not sizes.exists():
                raise InvalidRun("No message to the broker was seen.")
            seconds.append(done.seconds)
            role = max(peaks := done.usage.peak_mb, key=peaks.__getitem__)
            others = ", ".join(f"{other} {peak:.0f}" for other, peak in peaks.items() if other != role)
            yield Figure(label.format(size), done.seconds, "s", f"{done.chunks:,} chunks")
            yield Figure(f"  largest process: {role}", peaks[role], "MB", others, at_most=1_000)
            yield Figure("  largest message", max(map(int, sizes.read_text().split())) / 1e6, "MB", at_most=3)
        yield Figure("  time against the tenth", seconds[1] / seconds[0], "times")


def limits(bench: Bench) -> Iterator[Figure]:
    """XML and JSON with too many rows, from the start of `sync` until it has refused them."""
    rows = bench.scaled(Limits.rows)
    for name, (start, row, end) in _TOO_LONG.items():
        project = Project(bench.folder / name)
        (project.root / "dropdex.toml").write_text(f"limits.rows = {rows}\n")
        size = (project.knowledge / name).write_text(start + row * (rows + 1) + end)
        project.settle()
        began = time.monotonic()
        with project.started("sync") as process:
            until(lambda: project.total("failed") or process.poll() is not None, "the refusal", 0.05)  # noqa: B023
            seconds = time.monotonic() - began
        if not any(file.problem and file.problem.code == "too_large" for file in project.kb.status().files):
            raise InvalidRun(f"{name} was not refused.")
        yield Figure(f"{name}, {size / 1e6:.0f} MB", seconds, "s", at_most=5)


def export(bench: Bench) -> Iterator[Figure]:
    """A 50 MB export of figures, dates and codes, with the real model, and a search and a `find` in it."""
    project = Project(bench.folder / "project")
    inputs.write_export(project.knowledge / "orders.csv", bench.scaled(50_000_000))
    done = project.first_sync()
    yield Figure("The import", done.seconds, "s", f"{done.chunks:,} chunks embedded", at_most=120)
    costs = ", ".join(f"{role} {done.usage.seconds(role):.0f}" for role in ("workers", "watcher", "Chroma"))
    yield Figure("  CPU time", done.usage.seconds(), "s", costs)
    yield Figure("  largest process", max(done.usage.peak_mb.values()), "MB", at_most=1_000)
    project.kb.search("orders")
    for what, call in (("search", project.kb.search), ("find", project.kb.find)):
        began, cpu = time.monotonic(), time.process_time()
        call("SKU-0017")
        yield Figure(
            f"A {what} for a code", time.monotonic() - began, "s", f"CPU {time.process_time() - cpu:.2f} s"
        )


def sql(bench: Bench) -> Iterator[Figure]:
    """`dropdex query` sums a column of a 50 MB CSV, and of 500 files of that size in all, and joins two files."""
    project, size = Project(bench.folder / "project", stand_in=True), bench.scaled(50_000_000)
    orders, customers, months = bench.scaled(1_000_000), bench.scaled(100_000), bench.scaled(500, 2)
    inputs.write_csv(project.knowledge / "tickets.csv", bench.words, size)
    (project.knowledge / "months").mkdir()
    for month in range(months):  # The size is also the seed, so no two are the same.
        inputs.write_csv(project.knowledge / f"months/{month}.csv", bench.words, size // months + month)
    inputs.write_orders(project.knowledge, orders, customers)
    project.run("sync", "--until", "searchable")
    yield from queries(project, months, orders, customers)


def queries(project: Project, months: int, orders: int, customers: int) -> Iterator[Figure]:
    join = 'SELECT region, sum(amount) FROM "orders.csv" JOIN "customers.csv" USING (customer) GROUP BY 1'
    # Without `keep`, the notes that begin with "of which" would be refused as possible subtotals.
    for label, query, targets in (
        ("Sum of one file", 'SELECT sum(amount) FROM "tickets.csv:keep"', (15, 1)),
        (f"Sum of {months} files", 'SELECT sum(amount) FROM "months/*.csv:keep"', (20, 2)),
        (f"Join of {orders:,} rows with {customers:,}", join, (None, 5)),
    ):
        for which, target in zip(("first", "second"), targets, strict=True):
            began = time.monotonic()
            with project.started("query", query) as process:
                usage = Usage(process.pid)
                while process.poll() is None:
                    usage.sample()
                    time.sleep(0.02)
            if process.returncode:
                raise InvalidRun(f"`query` exited {process.returncode}.")
            yield Figure(f"{label}, the {which} time", time.monotonic() - began, "s", at_most=target)
            yield Figure("  largest process", max(usage.peak_mb.values()), "MB", at_most=1_000)


def _record_message_sizes(project: Project) -> Path:
    """Make every process record its messages' sizes in the file that is returned."""
    sizes, tap = project.root / "message-sizes", Path(__file__).parents[1] / "tap"
    project.env["PYTHONPATH"] = os.pathsep.join(filter(None, (str(tap), project.env.get("PYTHONPATH"))))
    project.env["BENCHMARK_MESSAGE_SIZES"] = str(sizes)
    return sizes
