"""Seeded runs of the real scanner, scheduler and writer through random changes and faults.

`python -m tests.daemon.simulation --seeds 10000` runs many. The model is a dict of each path's text.
"""

import argparse
import logging
import os
import random
import re
import shutil
import sys
import tempfile
import time
import traceback
from dataclasses import replace
from pathlib import Path
from unittest import mock

from dropdex.config import state_dir
from dropdex.folder.scan import Entry
from dropdex.ledger import files, postings
from dropdex.ledger.requests import Audit, Scan
from dropdex.search.keywords import Keywords
from dropdex_workers.messaging.messages import EmbedJob, ExitCause
from tests.daemon.stepped import SteppedWatcher

FOLDERS = ("a", "b", "a/c", "d")
CORRUPT = "%PDF-1.4 is all that there is"
STEPS = 30


def words(text):
    return re.findall(r"w\d+", text)


class Simulation:
    def __init__(self, root, seed):
        self.random = random.Random(seed)
        self.watcher = SteppedWatcher(root)
        self.folder = {}  # The model.
        self.texts = []  # Every text that any file has had.
        self.log = []
        self._away = self._has_twins = False

    def run(self):
        operations = {
            self.create: 6, self.edit: 6, self.append: 2, self.revert: 1, self.copy: 1, self.spoil: 1,
            self.delete: 2, self.move: 2, self.move_folder: 1, self.swap_folders: 1, self.write_twins: 0.5,
            self.fill_folder: 0.1, self.delete_folder: 0.5, self.toggle_folder: 0.5, self.toggle_events: 1,
            self.unreliable_messages: 1.5, self.toggle_broker: 0.7, self.break_store: 1.5, self.lose_records: 0.5,
            self.kill_worker: 1, self.dying_jobs: 1, self.toggle_worker: 0.7, self.slow_jobs: 1, self.add_worker: 0.3,
            self.restart_watcher: 0.7, self.sleep: 0.7, self.set_clock: 0.7, self.heal: 2,
        }  # fmt: skip
        for operation in self.random.choices(list(operations), list(operations.values()), k=STEPS):
            if not self._away or operation.__name__ in _WITHOUT_FOLDER:
                self.log.append(operation.__name__)
                operation()
            if seconds := self.random.choice([0, 0, 0.3, 0.3, 1, 1, 4]):
                self.watcher.run(seconds, tick=min(seconds, 2))
                self.check_status()
        self.finish()

    # What must hold

    def check_status(self):
        """Wherever the index differs from the folder, the status says so."""
        status, searchable = self.watcher.status(), self.watcher.searchable()
        known = [words(text) for text in self.texts]
        assert all(words(text) in known for text in searchable.values()), "a file mixes two versions"
        self.check_keywords(status)
        assert "internal_error" not in {
            alert.kind for alert in status.alerts if "Upsert jobs" not in alert.message
        }
        if self._away:
            assert not status.healthy, "a missing folder is not reported"
            return
        reported = {file.path for file in status.files if file.state != "indexed" and file.problem}
        for path in self.folder.keys() | searchable.keys():
            if (
                words(searchable.get(path, "")) != words(self.folder.get(path, ""))
                or self.folder.get(path) == CORRUPT
            ):
                assert path in reported, f"the index differs for {path}, and the status does not say so"

    def check_keywords(self, status):
        """Whatever answers can be found by keywords, and a provisional file never counts as indexed."""
        db = self.watcher.ledger.db
        members = Keywords().members(db, 1, None, facts=False).tolist()
        assert members == [id for (id,) in db.execute("SELECT rowid FROM keywords_1")], (
            "packed postings differ"
        )
        answering = {id for (id,) in db.execute("SELECT id FROM live_chunks")}
        assert answering <= set(members), "a chunk answers, and is not in the keyword table"
        marked = {file.path for file in status.files if file.provisional and file.state != "indexed"}
        assert marked == self.watcher.provisional().keys(), "the status marks other files as provisional"

    def check_outage(self):
        """With only Chroma or the embedder down, a new file answers provisionally, and so do its edits."""
        watcher, path = self.watcher, "late.md"
        if self.random.random() < 0.5:
            watcher.chroma.fault = "down"
        else:
            for worker in watcher.workers:
                worker.failing = EmbedJob
        for _ in range(2):
            text = self.folder[self._write(path, f"It is new, and says w{1_000 + len(self.texts)}.")]
            watcher.run_until(lambda text=text: watcher.provisional().get(path) == text, tick=2)
            self.check_status()

    def finish(self):
        """Once every fault has ended, the index comes to equal the folder."""
        watcher = self.watcher
        self.heal()
        self.check_outage()
        self.heal()
        watcher.run_until(self._is_finished, tick=2)
        self.check_status()
        searchable = watcher.searchable()
        for path, state in watcher.states().items():
            text = self.folder[path]
            assert state == {CORRUPT: "corrupt", "": "skipped"}.get(text, "indexed"), (path, state)
            assert text == CORRUPT or words(searchable.get(path, "")) == words(text), path
        assert watcher.states().keys() == self.folder.keys()
        corrupt = {path for path, text in self.folder.items() if text == CORRUPT}
        named = watcher.alerts().get("file_failed")
        assert set(named.paths if named else ()) == corrupt, (
            "the alert names other files than those that failed"
        )
        watcher.request(Audit(deep=True))  # A periodic audit compares only the count and a sample.
        watcher.run_until(self._is_finished, tick=2)
        db = watcher.ledger.db
        live = db.execute(
            "SELECT l.id, path, text FROM live_chunks l JOIN texts t ON t.id = text_id"
        ).fetchall()
        assert sorted((r.id, r.path, r.text) for r in watcher.chroma.records()) == sorted(live), (
            "Chroma differs"
        )
        keywords = {id for (id,) in db.execute("SELECT rowid FROM keywords_1")}
        assert keywords == {id for id, _, _ in live}, "the keyword table differs"

    def _is_finished(self):
        """Also does what the remedies ask of a person."""
        watcher, status = self.watcher, self.watcher.status()
        if "mass_delete" in watcher.alerts():
            with state_dir.confirming(watcher.root / ".dropdex"):
                watcher.request(Scan(confirm_deletes=True))
            return False
        if crashed := tuple(
            file.path for file in status.files if file.problem and file.problem.code == "crashed"
        ):
            with watcher.ledger.transaction() as db:
                files.retry(db, crashed, watcher.settings.current().reading, watcher.clock.now())
            return False
        unstored = watcher.ledger.db.execute("SELECT 1 FROM records WHERE state != 'stored'").fetchone()
        return not (
            status.counts["pending"] or unstored or any(a.severity == "critical" for a in status.alerts)
        )

    # Changes to the folder

    def _section(self):
        return f"## Part w{self.random.randrange(10, 40)}\n\nIt says w{self.random.randrange(100, 999)}.\n\n"

    def _new_path(self):
        return f"{self.random.choice(FOLDERS)}/{self.random.randrange(6)}.md"

    def _some_path(self):
        return self.random.choice(sorted(self.folder)) if self.folder else self.create()

    def _write(self, path, text):
        self.texts.append(text)
        self.folder[path] = text
        self.watcher.write(path, text)
        return path

    def _rename(self, old, new):
        if self._has_twins:
            time.sleep(0.011)  # Twins are told apart by their folders' real ctimes, which need a new tick.
        self.watcher.move(old, new)
        for path in [path for path in self.folder if f"{path}/".startswith(f"{old}/")]:
            self.folder[new + path[len(old) :]] = self.folder.pop(path)

    def _top_folders(self):
        return sorted(os.listdir(self.watcher.knowledge))

    def create(self):
        return self._write(
            self._new_path(), "".join(self._section() for _ in range(self.random.randint(1, 3)))
        )

    def edit(self):
        sections = re.findall(r"## [^#]*", self.folder[path := self._some_path()]) or [""]
        sections[self.random.randrange(len(sections))] = self._section()
        self._write(path, "".join(sections))

    def append(self):
        path = self._some_path()
        self._write(path, self.folder[path].removeprefix(CORRUPT) + self._section())

    def revert(self):
        self._write(self._some_path(), self.random.choice(self.texts))

    def copy(self):
        self._write(self._new_path(), self.folder[self._some_path()])

    def spoil(self):
        self._write(self._some_path(), self.random.choice([CORRUPT, ""]))

    def delete(self):
        self.watcher.delete(path := self._some_path())
        del self.folder[path]

    def move(self):
        if (old := self._some_path()) != (new := self._new_path()):
            self._rename(old, new)

    def move_folder(self):
        if folders := self._top_folders():
            self._rename(self.random.choice(folders), f"moved{len(self.log)}")

    def swap_folders(self):
        if len(folders := self._top_folders()) >= 2:
            one, other = ("a", "b") if {"a", "b"} <= set(folders) else self.random.sample(folders, 2)
            for old, new in ((one, "swapping"), (other, one), ("swapping", other)):
                self._rename(old, new)

    def write_twins(self):
        """Two files of one size, in one tick of the file system's clock."""
        self._has_twins, tick = True, 10**9 + len(self.log)
        for path in ("a/twin.md", "b/twin.md"):
            self._write(path, self._section())
            os.utime(self.watcher.knowledge / path, ns=(tick, tick))

    def fill_folder(self):
        for n in range(24):
            self._write(f"many/{n}.md", self._section())

    def delete_folder(self):
        if folders := self._top_folders():
            name = "many" if "many" in folders else self.random.choice(folders)
            shutil.rmtree(self.watcher.knowledge / name)
            self.watcher.event(name)
            self.folder = {
                path: text for path, text in self.folder.items() if not path.startswith(f"{name}/")
            }

    def toggle_folder(self):
        here, away = self.watcher.knowledge, self.watcher.root / "away"
        away.rename(here) if self._away else here.rename(away)
        self._away = not self._away

    # Faults

    def toggle_events(self):
        self.watcher.sends_events = not self.watcher.sends_events

    def unreliable_messages(self):
        copies = self.random.choice([(0, 1, 1, 1), (1, 1, 2), (0, 1, 2)])
        self.watcher.broker.copies = lambda message: self.random.choice(copies)

    def toggle_broker(self):
        self.watcher.broker.is_down = not self.watcher.broker.is_down
        if self.random.random() < 0.5:
            self.watcher.broker.queues.clear()

    def break_store(self):
        self.watcher.chroma.fault = self.random.choice(["down", "refuses", "loses_reply"])

    def lose_records(self):
        for records in self.watcher.chroma.collections.values():
            for id in self.random.sample(sorted(records), len(records) // 2):
                del records[id]

    def kill_worker(self):
        self.random.choice(self.watcher.workers).restart()

    def dying_jobs(self):
        self.watcher.worker.outcome = lambda job: self.random.choice([None, None, ExitCause.CRASHED])

    def toggle_worker(self):
        self.watcher.worker.is_running = not self.watcher.worker.is_running

    def slow_jobs(self):
        self.watcher.worker.job_seconds = self.random.choice([0.3, 1, 3])

    def add_worker(self):
        self.watcher.add_worker()

    def restart_watcher(self):
        self.watcher.restart()

    def sleep(self):
        self.watcher.clock.elapsed += self.random.choice([26, 700, 86_400])

    def set_clock(self):
        self.watcher.clock.epoch += self.random.choice([-86_400, -30, 30, 700])

    def heal(self):
        watcher = self.watcher
        if self._away:
            self.toggle_folder()
        watcher.sends_events, watcher.chroma.fault = True, None
        watcher.broker.is_down, watcher.broker.copies = False, lambda message: 1
        watcher.worker.is_running, watcher.worker.outcome = True, lambda job: None
        for worker in watcher.workers:
            worker.failing = ()


_WITHOUT_FOLDER = (
    "toggle_folder",
    "heal",
    "restart_watcher",
    "sleep",
    "set_clock",
    "break_store",
    "kill_worker",
)


def simulate(root, seed):
    """Raises AssertionError, with the seed and the operations, if something does not hold."""
    real = Entry.of

    def without_ctime(*arguments, **options):  # A test cannot set a ctime, so no two stamps could be equal.
        entry = real(*arguments, **options)
        return replace(entry, stamp=entry.stamp.rpartition(":")[0])

    simulation = Simulation(root, seed)
    try:
        small_ranges = mock.patch.multiple(postings, RANGE=4, _MIN_HOLDERS=2)
        with mock.patch.object(Entry, "of", without_ctime), small_ranges:
            simulation.run()
    except AssertionError as error:
        error.add_note(f"Seed {seed}, after: {', '.join(simulation.log)}")
        raise
    finally:
        simulation.watcher.close()
        shutil.rmtree(root)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--first", type=int, default=0)
    parser.add_argument("--seeds", type=int, default=1_000)
    options, failed = parser.parse_args(), 0
    logging.disable()
    with tempfile.TemporaryDirectory() as folder:
        for seed in range(options.first, options.first + options.seeds):
            try:
                simulate(Path(folder, "project"), seed)
            except AssertionError:
                failed += 1
                traceback.print_exc(limit=-2)
    print(f"{options.seeds - failed} passed, {failed} failed")
    return bool(failed)


if __name__ == "__main__":
    sys.exit(main())
