"""A project under test: seeded changes to its folder, kills, and the proof that its index is right.

After a fault, every file's live version must be the folder's, no service alert may be open, and the keyword table and
Chroma must hold the live chunks and no others. At the end, an undisturbed `sync` of the same files must give the same.

Fault                                              What dropdex does                           Alert
A worker, its child, the watcher or Chroma killed  Restarts it, and sends lost jobs again
A child or the embedded Chroma frozen              Replaces it                                 upsert_failed, for Chroma
No worker, or a frozen one                         Keeps files pending                         no_workers
Redis stopped or frozen                            Counts no lost job against a file           broker_unreachable
The broker flushed or garbled                      Derives the jobs from the ledger again
Chroma refuses, hangs, or drops a write            Answers by keywords, and retries            upsert_failed
A proxy limits a request's size                    Shrinks its writes
A write lands after its file's deletion            Never returns it; the audit removes it
A copy of the project on the same services         Gives the copy its own id
The store deleted or damaged                       Rebuilds it from the ledger                 index_damaged
The ledger deleted or damaged                      Rebuilds it from the folder                 index_damaged
The disk full                                      Pauses indexing, and still answers          disk_low
A job hangs, eats memory or kills its process      Fails only the file that causes it          file_failed
The machine sleeps, or its clock is set            Fires no timer early
A file rewritten continually                       Shows one whole version, never an older one
"""

import random
import sqlite3
import time
from contextlib import suppress
from pathlib import Path

import httpx
import psutil

from dropdex import DropdexError
from tests.faults import contents
from tests.harness import Site, until

TIMEOUT = 150  # Seconds. It only bounds a failing test.
CHEAP_EMBEDDER = """[embedder]
provider = "custom"
config.embedding_callable = "tests.word_embedder:embed"
"""
_HERE = Path(__file__).parent
_WORDS = [
    a + b + c for a in ("ba", "do", "fi", "ku", "me", "so") for b in "lnrt" for c in ("a", "en", "ix", "or")
]


class Rig:
    def __init__(self, site, hook, seed=0, embedder=CHEAP_EMBEDDER):
        self.site, self.hook, self.random = site, hook, random.Random(seed)
        self.folder = {}  # The model: each path with its text.
        self.failing = set()  # Paths that are expected to fail.
        self.chroma_url = None  # Of an external server, past any proxy.
        self.gate = site.root / "gate"
        self._embedder, self._serial, self._checked = embedder, 0, []
        paths = [str(_HERE / "sabotage"), str(_HERE.parent.parent), site.env.get("PYTHONPATH", "")]
        site.env |= {"PYTHONPATH": ":".join(filter(None, paths)), "FAULT_GATE": str(self.gate)}
        self.configure()
        self.kb = site.kb

    def configure(self, toml=""):
        self.site.configure(f'workers = 2\nalert_urls = ["{self.hook.url}"]\n{toml}\n{self._embedder}')

    def prose(self, paragraphs=3):
        def sentence():
            return " ".join(self.random.choices(_WORDS, k=self.random.randint(6, 12))).capitalize() + "."

        return "".join(
            f"## {sentence()}\n\n{' '.join(sentence() for _ in range(6))}\n\n" for _ in range(paragraphs)
        )

    def new_path(self, stem="note"):
        self._serial += 1
        return f"{self.random.choice(['', 'hr/', 'hr/leave/', 'sales/'])}{stem}-{self._serial}.md"

    def write(self, path, text):
        self.site.write(path, text)
        self.folder[path] = text
        return path

    def create(self, paragraphs=3):
        return self.write(self.new_path(), self.prose(paragraphs))

    def edit(self):
        path = self.random.choice(sorted(self.folder))
        sections = self.folder[path].split("## ")
        sections[self.random.randrange(1, len(sections))] = self.prose(1).removeprefix("## ")
        return self.write(path, "## ".join(sections))

    def copy(self):
        return self.write(self.new_path(), self.folder[self.random.choice(sorted(self.folder))])

    def rename(self, over_another=False):
        old, other = self.random.sample(sorted(self.folder), 2)
        new = self.site.knowledge / (path := other if over_another else self.new_path())
        new.parent.mkdir(parents=True, exist_ok=True)
        (self.site.knowledge / old).replace(new)
        self.folder[path] = self.folder.pop(old)

    def delete(self, path=None):
        path = path or self.random.choice(sorted(self.folder))
        (self.site.knowledge / path).unlink()
        del self.folder[path]

    def change(self):
        """One change of each kind."""
        for step in (self.create, self.create, self.rename, self.delete, self.edit):
            step()

    def start(self, *commands, files=6):
        """Start the daemons on a small folder, and wait until it is indexed."""
        while len(self.folder) < files:
            self.create()
        for command in commands or ["up"]:
            self.site.start(command)
        self.wait_until_consistent()

    def process(self, role):
        def living():
            return [process for process in self.site.processes(role) if runs(process)]

        found = until(living, TIMEOUT, role)
        return found[int(self.random.random() * len(found))]  # One draw, however many there are just now.

    def kill(self, target):
        """kill -9 a "child", the "worker", the "watcher" or "chroma"; or "all", which is started again."""
        if target != "all":
            victims = [self.process(target)]
        else:
            top = psutil.Process(self.site.daemons[-1].pid)
            victims = [top, *top.children(recursive=True)]
        kill(*victims)
        if target == "all":
            self.site.daemons.pop().wait()
            self.site.start("up")

    def busy_child(self):
        """Give a child a job that lasts until `gate` is removed."""
        self.gate.touch()
        self.write(self.new_path("held-up"), self.prose())
        mark = until(lambda: next(self.site.root.glob("busy-*"), None), TIMEOUT, "a busy child")
        mark.unlink()
        return psutil.Process(int(mark.name.removeprefix("busy-")))

    def ledger(self):
        return contents.in_ledger(self.site.state)

    def inconsistency(self):
        """The first difference between folder, ledger and Chroma, or None."""
        try:
            ledger = self.ledger()
            if odd := ledger.files.keys() ^ self.folder.keys():
                return f"only one of folder and ledger has {sorted(odd)[:10]}; alerts: {self.kb.alerts()}"
            for path, text in self.folder.items():
                wanted = (
                    ("failed", None) if path in self.failing else ("indexed", contents.digest(text.encode()))
                )
                if ledger.files[path] != wanted:
                    return f"{path} is {ledger.files[path]}"
            if ledger.loose or any(None in terms for terms in ledger.keywords.values()):
                return "records or keywords are left over or missing"
            if found := [a for a in self.kb.alerts() if a.kind != "file_failed" or not self.failing]:
                return f"open alerts: {found}"
            if not (url := self.chroma_url or ledger.chroma_socket):
                return "no Chroma runs"
            return contents.chroma_differs(url, ledger, has_text="DROPDEX_CHROMA_URL" in self.site.env)
        except (OSError, httpx.HTTPError, sqlite3.Error, DropdexError) as error:
            return repr(error)

    def wait_until_consistent(self):
        """Wait until folder, ledger, keywords and Chroma agree, and no service alert is open."""
        deadline = time.monotonic() + TIMEOUT
        while inconsistency := self.inconsistency():
            assert time.monotonic() < deadline, inconsistency
            time.sleep(0.25)
        indexed = {path: text for path, text in self.folder.items() if path not in self.failing}
        self._checked.append((indexed, self.ledger()))

    def equals_a_clean_run(self):
        """Compare each consistent state that was seen with one undisturbed `sync` of the same files."""
        self.wait_until_consistent()
        self.site.stop()
        clean = Site(self.site.root.with_name("clean"), PYTHONPATH=self.site.env["PYTHONPATH"])
        clean.env["FAULT_GATE"] = str(clean.root / "gate")
        clean.configure(f"workers = 2\n{self._embedder}")

        def place(path, text):  # Keywords hold the path, so those of the last state keep theirs.
            return path if self.folder.get(path) == text else f"earlier/{contents.digest(text.encode())}.md"

        for folder, _ in self._checked:
            for path, text in folder.items():
                clean.write(place(path, text), text)
        clean.sync(timeout=1_200)
        wanted = contents.in_ledger(clean.state)
        for folder, found in self._checked:
            assert found.chunks == {path: wanted.chunks[place(path, text)] for path, text in folder.items()}
            for path in (path for path, text in folder.items() if place(path, text) == path):
                assert found.keywords[path] == wanted.keywords[path]

    def notified(self, kind, state="open", times=1):
        """Wait until the webhook has received this many notifications of the kind, and return the last."""
        until(lambda: len(self.hook.heard(kind, state)) >= times, TIMEOUT, f"{kind} {state}")
        return self.hook.heard(kind, state)[-1]

    def opened(self, kind, since):
        """Wait until the alert has been opened. The webhook is not notified each time that an alert flaps."""

        def found():
            with suppress(DropdexError):
                alerts = self.kb.alerts(resolved=True)
                return next((a for a in alerts if a.kind == kind and a.opened_at.timestamp() >= since), None)

        return until(found, TIMEOUT, kind)


def runs(process):
    with suppress(psutil.NoSuchProcess):
        return process.is_running() and process.status() != psutil.STATUS_ZOMBIE
    return False


def kill(*processes):
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    until(lambda: not any(map(runs, processes)), what="the end of the killed")
