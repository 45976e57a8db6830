"""Runs dropdex and its baselines side by side, and prints the figures."""

import argparse
import os
import signal
import sys
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path

from benchmarks import machine
from benchmarks.bench import Bench, InvalidRun
from benchmarks.figures import Figure
from benchmarks.rows import (
    checks,
    crowd,
    daemon,
    edits,
    large,
    pages,
    questions,
    remote,
    scale,
    starts,
    throughput,
)

ROWS: dict[str, Callable[[Bench], Iterator[Figure]]] = {
    "cold": throughput.cold,
    "keywords": throughput.keywords,
    "filings": throughput.filings,
    "pdf": throughput.pdf,
    "small": throughput.small,
    "daemon": daemon.daemon,
    "checks": checks.checks,
    "questions": questions.questions,
    "crowd": crowd.crowd,
    "edits": edits.edits,
    "starts": starts.starts,
    "pages": pages.pages,
    "scale": scale.scale,
    "find": scale.find,
    "million": scale.million,
    "large": large.large,
    "limits": large.limits,
    "export": large.export,
    "sql": large.sql,
    "remote": remote.remote,
}


def main() -> int:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="rows:\n" + "\n".join(f"  {name:10}{row.__doc__}" for name, row in ROWS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    parser.add_argument("rows", nargs="*", metavar="ROW", help="the rows to run (default: all but million)")
    parser.add_argument("--size", type=float, default=1, help="scale every input; targets apply at 1 only")
    options = parser.parse_args()
    data = Path(os.environ.get("DROPDEX_TEST_DATA", Path(__file__).parents[2] / "shared" / "data"))
    if unknown := [name for name in options.rows if name not in ROWS]:
        parser.error(f"there is no row {unknown[0]!r}; choose from {', '.join(ROWS)}")
    if not 0 < options.size < float("inf"):
        parser.error("--size must be above 0")
    if not (data / "retrieval" / "covidqa").is_dir():
        parser.error(f"there is no test data at {data}; set DROPDEX_TEST_DATA")

    # Set the variables before importing or starting anything that reads them.
    for name in [name for name in os.environ if name.startswith("DROPDEX_")]:
        del os.environ[name]
    os.environ.update(ORT_DISABLE_TELEMETRY="1", ANONYMIZED_TELEMETRY="False")
    signal.signal(signal.SIGTERM, signal.default_int_handler)  # So that each row stops its daemons.

    print(machine.describe(), flush=True)
    invalid = False
    for name in options.rows or [name for name in ROWS if name != "million"]:
        print(f"\n{name}: {ROWS[name].__doc__} Load average {os.getloadavg()[0]:.1f}.", flush=True)
        began = time.monotonic()
        with tempfile.TemporaryDirectory(prefix="dropdex-bench-") as folder:
            try:
                for figure in ROWS[name](Bench(data.resolve(), Path(folder), options.size)):
                    print(f"  {figure.line(judged=options.size == 1)}", flush=True)
            except InvalidRun as error:
                print(f"  NOT MEASURED: {error}", flush=True)
                invalid = True
        print(f"  ({time.monotonic() - began:.0f} s)", flush=True)
    return int(invalid)


if __name__ == "__main__":
    sys.exit(main())
