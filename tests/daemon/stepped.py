"""The real watcher on a real folder and ledger, stepped in one thread on a fake clock."""

import os
from collections import defaultdict
from contextlib import ExitStack

from dropdex.alerts import views
from dropdex.api.access import Access
from dropdex.api.knowledge_base import KnowledgeBase
from dropdex.api.local import LocalBackend
from dropdex.config import state_dir
from dropdex.config.loader import LiveSettings, load_settings
from dropdex.ledger import alerts
from dropdex.ledger.pipeline import requests
from dropdex.status import build_status
from dropdex_workers.runtime.context import WatcherContext
from dropdex_workers.watcher.startup import open_ledger
from dropdex_workers.watcher.watcher import Watcher
from tests.daemon.fakes import FakeBroker, FakeChroma, FakeClock, FakeWorker

EMBEDDER = '[embedder]\nprovider = "custom"\nconfig.embedding_callable = "tests.word_embedder:embed"\n'
_CONSUMERS = {"receiver": "receive", "upsert worker": "worker"}  # Their steps would block on the broker.


class SteppedWatcher:
    def __init__(self, root, toml=""):
        self.root, self.knowledge = root, root / "knowledge"
        self.knowledge.mkdir(parents=True)
        self.clock, self.broker, self.chroma = FakeClock(), FakeBroker(), FakeChroma()
        self.sends_events, self.is_stopped = True, False
        self.configure(toml)
        self.settings = LiveSettings(load_settings(root), skip_empty=True)
        self._stack = ExitStack()
        self._stack.enter_context(state_dir.hold_lock(self.settings.current().state, "watch"))
        self.workers = []
        self.worker = self.add_worker()
        self.ledger, self._writes = None, 0
        self.restart()

    def restart(self):
        """Start a new watcher, as after kill -9."""
        if self.ledger:
            self.ledger.close()
        self.ledger = open_ledger(self.settings.current(), check=False)
        self.kb = KnowledgeBase(LocalBackend(self.settings, self.ledger), Access(opened_here=True))
        self.context = WatcherContext(self.settings, self.ledger, self.clock, is_daemon=True)
        self.watcher = Watcher(
            self.context, self.broker, self.chroma.client, has_own_worker=True, follow_events=False
        )
        self.watcher.prepare()
        self.broker.consumed.clear()
        self._due_at = defaultdict(float)

    def close(self):
        self.ledger.close()
        self._stack.close()

    def add_worker(self):
        self.workers.append(FakeWorker(f"worker{len(self.workers)}", self.broker, self.settings, self.clock))
        return self.workers[-1]

    def configure(self, toml, embedder=EMBEDDER):
        (self.root / "new.toml").write_text(f'chroma_url = "http://127.0.0.1:1"\n{toml}\n{embedder}')
        (self.root / "new.toml").replace(self.root / "dropdex.toml")

    # Time

    def step(self):
        """Step each part that is due or woken, until none is."""
        if self.is_stopped:
            return
        for _ in range(10_000):
            busy = [self._step(loop) for loop in list(self.watcher.loops)]
            if not any([*busy, *(worker.step() for worker in self.workers)]):
                return
        raise AssertionError("the watcher never becomes idle")

    def _step(self, loop):
        kind = _CONSUMERS.get(loop.name)
        if kind and not self.broker.is_down:
            due = self.broker.has_work_for(kind)
        else:
            due = loop.wake.is_set() or self.clock.elapsed >= self._due_at[loop.name]
        if due:
            delay = loop.run_once(self.context)
            self._due_at[loop.name] = self.clock.elapsed + (
                1 if delay is None else delay and max(delay, 1e-6)
            )
            if delay is None:
                loop.wake.clear()
        return due

    def run(self, seconds, tick=0.5):
        end = self.clock.elapsed + seconds
        self.step()
        while self.clock.elapsed < end:
            self.clock.elapsed += tick
            self.step()

    def run_until(self, condition, limit=120, tick=0.5):
        """Returns the seconds that it took."""
        began = self.clock.elapsed
        self.step()
        while not condition():
            assert self.clock.elapsed - began < limit, (self.alerts(), self.states())
            self.run(tick, tick)
        return self.clock.elapsed - began

    def settle(self):
        return self.run_until(lambda: not self.status().counts["pending"])

    def request(self, request):
        with self.ledger.transaction() as db:
            id = requests.post(db, request, self.clock.now())
        self.run_until(lambda: self.ledger.read(lambda db: requests.answered_at(db, id)))

    # The folder

    def write(self, path, content):
        file = self.knowledge / path
        file.parent.mkdir(parents=True, exist_ok=True)
        file.write_bytes(content.encode() if isinstance(content, str) else content)
        self._writes += (
            1  # Real timestamps are too coarse for writes that are seconds apart on the fake clock.
        )
        os.utime(file, ns=(self._writes, self._writes))
        self.event(path)

    def fill(self, folder, count):
        for n in range(count):
            self.write(f"{folder}/{n}.txt", f"Crate {n} of {folder} holds {n + 3} lanterns.")
        return {f"{folder}/{n}.txt" for n in range(count)}

    def delete(self, path):
        (self.knowledge / path).unlink()
        self.event(path)

    def move(self, old, new):
        (self.knowledge / new).parent.mkdir(parents=True, exist_ok=True)
        (self.knowledge / old).replace(self.knowledge / new)
        self.event(old, new)

    def event(self, *paths):
        for path in paths if self.sends_events else ():
            if not path.startswith("../"):
                self.watcher.scanner.mark_dirty(path.encode())

    # What can be observed

    def status(self):
        return build_status(self.settings.current(), self.ledger, now=self.clock.now())

    def states(self):
        return {
            file.path: file.problem.code if file.state == "failed" else file.state
            for file in self.status().files
        }

    def searchable(self, condition="1"):
        """Each file that has a version in the index, with its text. An answer also checks the folder."""
        texts = defaultdict(list)
        query = f"""SELECT path, text FROM live_chunks JOIN texts t ON t.id = text_id
                    WHERE {condition} ORDER BY position"""
        for path, text in self.ledger.db.execute(query):
            texts[path].append(text)
        return {path: "\n\n".join(chunks) for path, chunks in texts.items()}

    def live(self):
        return self.searchable("NOT provisional")

    def provisional(self):
        return self.searchable("provisional")

    def alerts(self):
        return {alert.kind: alert for alert in self.ledger.read(lambda db: views.current(db, "", None))}

    def ever_alerted(self):
        return {row.kind for row in self.ledger.read(lambda db: alerts.select(db, resolved=True))}
