"""Kills the daemons at seeded moments while the folder changes: `python -m tests.faults.soak`."""

import argparse
import shutil
import sqlite3
import statistics
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing, suppress
from pathlib import Path

from tests.faults.rig import TIMEOUT, Rig
from tests.harness import Site, redis_server, until
from tests.hook import Hook

TARGETS = ("child", "worker", "watcher", "chroma", "all")
MOST_SECONDS = 30
CHECK_EVERY = 20  # Kills between two full comparisons.


def indexed(rig, path):
    ledger = f"file:{rig.site.state}/ledger.sqlite3?mode=ro"
    with suppress(sqlite3.Error), closing(sqlite3.connect(ledger, uri=True)) as db:
        return db.execute("SELECT 1 FROM files WHERE path = ? AND stage = 'indexed'", (path,)).fetchone()


def resumes(rig, killed_at):
    """Seconds until a file that is written after the kill has been read, embedded, stored and made live."""
    path = rig.create(paragraphs=1)
    until(lambda: indexed(rig, path), TIMEOUT, path)
    return time.monotonic() - killed_at


def kill_target(rig, redis, target):
    """Returns when the kill was."""
    if target not in ("redis", "all"):
        rig.process(target)  # It may still be coming back from the last one.
    killed_at = time.monotonic()
    if target == "redis":
        redis.stop()
        redis.start()
    else:
        rig.kill(target)
    return killed_at


def soak(root, name, kills, seed):
    """Returns the kills and the seconds until work resumed, each by target, and any inconsistency."""
    counts, seconds = Counter(), defaultdict(list)
    with ExitStack() as stack:
        hook, site, redis = Hook(), Site(root / name / "project"), None
        stack.callback(hook.stop)
        if name.startswith("redis"):
            redis = redis_server()
            stack.callback(redis.stop)
            site.env["DROPDEX_BROKER_URL"] = redis.url
        stack.callback(site.stop)
        rig = Rig(site, hook, f"{seed} {name}", embedder="")
        try:
            rig.start(files=60)
            while counts.total() < kills:
                if rig.random.random() < 0.8:  # Otherwise the kill finds everything idle.
                    rig.change()  # The folder grows, so the guard against mass deletion stays out of it.
                    rig.create(paragraphs=rig.random.randint(1, 20))
                time.sleep(rig.random.uniform(0, 1))
                target = rig.random.choice(TARGETS + ("redis",) * bool(redis))
                killed_at = kill_target(rig, redis, target)
                counts[target] += 1
                # Otherwise the next hits the recovery.
                if rig.random.random() < 0.8 or counts.total() == kills:
                    seconds[target].append(resumes(rig, killed_at))
                if counts.total() % CHECK_EVERY == 0:
                    rig.wait_until_consistent()
                    print(f"{name}: consistent after {counts.total()} kills", file=sys.stderr)
            rig.equals_a_clean_run()
        except AssertionError as error:
            return counts, seconds, str(error) or "it differs"
    return counts, seconds, None


def row(name, kills, seconds):
    times = f"{statistics.median(seconds):9.1f} {max(seconds):9.1f}" if seconds else ""
    return f"{name:10} {kills:6} {times}"


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--kills", type=int, default=200, help="in all, shared between the projects")
    parser.add_argument("--projects", type=int, default=1, help="how many run on each broker")
    parser.add_argument("--seed", type=int, default=1)
    options = parser.parse_args()
    root = Path(tempfile.mkdtemp(prefix="dropdex-soak-"))
    names = [f"{broker}-{n + 1}" for broker in ("embedded", "redis") for n in range(options.projects)]
    shares = {name: len(range(at, options.kills, len(names))) for at, name in enumerate(names)}
    with ThreadPoolExecutor(len(names)) as pool:
        runs = {name: pool.submit(soak, root, name, kills, options.seed) for name, kills in shares.items()}
    counts, seconds, passed = Counter(), defaultdict(list), True
    for name, run in runs.items():
        killed, took, inconsistency = run.result()
        counts += killed
        for target, times in took.items():
            seconds[target] += times
        passed &= not inconsistency
        verdict = f"FAILED: {inconsistency}" if inconsistency else "the index equals a clean run's"
        print(f"{name}, {killed.total()} kills: {verdict}")
    every = [value for times in seconds.values() for value in times]
    print(
        f"\nSeconds until work resumed, with seed {options.seed}:\n{'target':10}  kills    median     worst"
    )
    for target in sorted(counts):
        print(row(target, counts[target], seconds[target]))
    print(row("any", counts.total(), every))
    if passed and max(every, default=0) <= MOST_SECONDS:
        shutil.rmtree(root)
        return 0
    print(f"\n{'Work took too long to resume. ' * passed}The projects and their logs are in {root}.")
    return 1


if __name__ == "__main__":
    sys.exit(main())
