"""Seeded runs of the real scanner, scheduler and writer through random changes and faults.

`python -m tests.daemon.simulation --seeds 10000` runs many. The model is a dict of each path's text.
After every step, no answer may hold text that the model lacks, ignores or has outside the answer's view.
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
from dropdex.errors import DropdexError
from dropdex.folder.scan import Entry
from dropdex.ledger.pipeline import files, postings
from dropdex.ledger.pipeline.requests import Audit, Scan
from dropdex.search.ranking.keywords import Keywords
from dropdex_workers.messaging.messages import EmbedJob, ExitCause
from tests.daemon.stepped import SteppedWatcher
from tests.parts import zip_of

FOLDERS = ("a", "b", "a/c", "d")
CORRUPT = "%PDF-1.4 is all that there is"
ARCHIVE = "ZIP "  # A text that begins so is written as a zip, with a member for each section.
STEPS = 30
IGNORES = {  # Each pattern, and what it means for a path in which an archive counts as a folder.
    "nothing": lambda path: False,
    "d": lambda path: "d" in path.split("/"),
    "1.md": lambda path: "1.md" in path.split("/"),
    "secret*": lambda path: "/secret" in path,
    "a/**/secret*": lambda path: path.startswith("a/") and "/secret" in path,
}
VIEWS = {  # Each view, and which paths it may show.
    "all": (lambda kb: kb, lambda path: True),
    "a": (lambda kb: kb.scoped("a"), lambda path: path.startswith("a/")),
    "b and a/c": (lambda kb: kb.scoped("b", "a/c"), lambda path: path.startswith(("b/", "a/c/"))),
    "not a": (lambda kb: kb.scoped(exclude="a"), lambda path: not path.startswith("a/")),
}


def words(text):
    return re.findall(r"w\d+", text)


def members(text):
    sections = re.findall(r"## [^#]*", text)
    return {f"{'secret' if at % 2 else 'open'}{at}.md": section for at, section in enumerate(sections)}


class Simulation:
    def __init__(self, root, seed, *, basic=False):
        """`basic` leaves out archives, facts, ignore rules and stops of the watcher."""
        self.random, self._asking, self._basic = random.Random(seed), random.Random(seed), basic
        self.ignore = "nothing"
        self.watcher = SteppedWatcher(root)
        self.folder = {}  # The model.
        self.texts = []  # Every text that any file has had.
        self.paths = []  # Every path that a file has been written to or moved to.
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
        if not self._basic:
            operations |= {
                self.write_archive: 4,
                self.write_fact: 3,
                self.set_ignore: 2.5,
                self.toggle_watcher: 1.5,
            }
        for operation in self.random.choices(list(operations), list(operations.values()), k=STEPS):
            if not self._away or operation.__name__ in _WITHOUT_FOLDER:
                self.log.append(operation.__name__)
                operation()
                self.check_answers()
            if seconds := self.random.choice([0, 0, 0.3, 0.3, 1, 1, 4]):
                self.watcher.run(seconds, tick=min(seconds, 2))
                self.check_status()
                self.check_answers()
        self.finish()

    # What must hold

    def expected(self, path):
        """The words that may be served from a path now."""
        text, is_ignored = self.folder.get(path, ""), IGNORES[self.ignore]
        if text.startswith(ARCHIVE):
            text = "".join(part for name, part in members(text).items() if not is_ignored(f"{path}/{name}"))
        return [] if is_ignored(path) else words(text)

    def check_answers(self):
        make_view, shows = VIEWS[self._asking.choice(list(VIEWS))]
        for path, text in self._answers(make_view(self.watcher.kb)):
            assert shows(path), f"an answer has {path}, which is outside its view"
            assert not IGNORES[self.ignore](path), f"an answer has {path}, which is ignored"
            if not self._away:  # A folder that cannot be reached says nothing of its files.
                assert path in self.folder, f"an answer has {path}, which is gone"
                assert {*words(text)} <= {*self.expected(path)}, f"an answer has withdrawn text of {path}"

    def _answers(self, view):
        """The path and text of all that a search gives, and one other call."""
        source = self._asking.choice(self.paths or ["none"])
        others = [
            lambda: [(hit.source, hit.citation + hit.text) for hit in view.read(source).passages],
            lambda: [(source, section.heading) for section in view.outline(source).sections],
            lambda: [(each.source, each.title) for each in view.documents(limit=3).documents],
            lambda: [(f.path, f.text) for f in view.recall("It says", scope=view.scopes or FOLDERS).facts],
            lambda: [(fact.path, fact.text) for fact in view.facts()],
        ]

        def search():
            hits = view.search("It says", limit=self._asking.choice([2, 50])).hits
            return [(hit.source, hit.citation + hit.text) for hit in hits]

        for call in (search, self._asking.choice(others)):
            try:
                yield from call()
            except DropdexError as error:
                assert error.problem.code in _REFUSALS, error

    def check_status(self):
        """Wherever the index differs from the folder, the status says so."""
        status, searchable = self.watcher.status(), self.watcher.searchable()
        known = [words(text) for text in self.texts]
        known += [
            words("".join([*members(text).values()][::2])) for text in self.texts if text.startswith(ARCHIVE)
        ]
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
            is_corrupt = self.folder.get(path) == CORRUPT and not IGNORES[self.ignore](path)
            if is_corrupt or words(searchable.get(path, "")) != self.expected(path):
                assert path in reported, f"the index differs for {path}, and the status does not say so"

    def check_keywords(self, status):
        """Whatever answers can be found by keywords, and a provisional file never counts as indexed."""
        db = self.watcher.ledger.db
        members = sorted(
            id for facts in (False, True) for id in Keywords().members(db, 1, None, facts).tolist()
        )
        assert members == [id for (id,) in db.execute("SELECT rowid FROM keywords_1")], (
            "packed postings differ"
        )
        answering = {id for (id,) in db.execute("SELECT id FROM live_chunks")}
        assert answering <= set(members), "a chunk answers, and is not in the keyword table"
        marked = {file.path for file in status.files if file.provisional and file.state != "indexed"}
        provisional = self.watcher.provisional()
        assert marked <= provisional.keys(), "the status marks other files as provisional"
        assert not any(file.state == "indexed" and file.path in provisional for file in status.files)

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
            self.check_answers()
            assert [file.provisional for file in watcher.kb.status(path).files] == [True]
            assert watcher.kb.read(path).passages[0].text == text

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
            assert words(searchable.get(path, "")) == self.expected(path), path
        present = {path for path in self.folder if not IGNORES[self.ignore](path)}
        assert watcher.states().keys() == present
        listed = {each.source for each in watcher.kb.documents(limit=1_000).documents if each.characters}
        listed |= {fact.path for fact in watcher.kb.facts()}
        assert listed == searchable.keys(), "a file is withheld for nothing"
        corrupt = {path for path in present if self.folder[path] == CORRUPT}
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
        documents = sorted(path for path in self.folder if "_facts" not in path)
        return self.random.choice(documents) if documents else self.create()

    def _write(self, path, text):
        self.texts.append(text)
        self.folder[path] = text
        self.paths.append(path)
        self.watcher.write(path, zip_of(members(text)) if text.startswith(ARCHIVE) else text)
        return path

    def _rename(self, old, new):
        if self._has_twins:
            time.sleep(0.011)  # Twins are told apart by their folders' real ctimes, which need a new tick.
        self.watcher.move(old, new)
        for path in [path for path in self.folder if f"{path}/".startswith(f"{old}/")]:
            self.folder[new + path[len(old) :]] = self.folder.pop(path)
            self.paths.append(new + path[len(old) :])

    def _top_folders(self):
        return sorted(os.listdir(self.watcher.knowledge))

    def create(self):
        return self._write(
            self._new_path(), "".join(self._section() for _ in range(self.random.randint(1, 3)))
        )

    def write_archive(self):
        self._write(
            self._new_path(), ARCHIVE + "".join(self._section() for _ in range(self.random.randint(2, 3)))
        )

    def write_fact(self):
        path = f"{self.random.choice(FOLDERS)}/_facts/{self.random.randrange(2)}.md"
        if path in self.folder and self.random.random() < 0.3:
            self.watcher.delete(path)
            del self.folder[path]
        else:
            self._write(path, f"It says w{self.random.randrange(100, 999)}.")

    def set_ignore(self):
        self.ignore = self.random.choice(list(IGNORES))
        self.watcher.configure(f'ignore = ["{self.ignore}"]')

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

    def toggle_watcher(self):
        self.watcher.is_stopped = not self.watcher.is_stopped
        self.watcher.restart()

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
        if watcher.is_stopped:
            self.toggle_watcher()
        watcher.sends_events, watcher.chroma.fault = True, None
        watcher.broker.is_down, watcher.broker.copies = False, lambda message: 1
        watcher.worker.is_running, watcher.worker.outcome = True, lambda job: None
        for worker in watcher.workers:
            worker.failing = ()


_REFUSALS = (
    "no_such_document",
    "not_indexed",
    "unknown_exclude",
    "corrupt",
    "empty",
    "crashed",
    "unreadable",
)
_WITHOUT_FOLDER = (
    "set_ignore",
    "toggle_folder",
    "heal",
    "restart_watcher",
    "sleep",
    "set_clock",
    "break_store",
    "kill_worker",
)


def simulate(root, seed, *, basic=False):
    """Raises AssertionError, with the seed and the operations, if something does not hold."""
    real = Entry.of

    def without_ctime(*arguments, **options):  # A test cannot set a ctime, so no two stamps could be equal.
        entry = real(*arguments, **options)
        return replace(entry, stamp=entry.stamp.rpartition(":")[0])

    simulation = Simulation(root, seed, basic=basic)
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
