"""A project in a temporary folder, driven through the installed command."""

import os
import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from benchmarks.bench import InvalidRun, timed, until
from benchmarks.usage import Usage
from dropdex import embedders
from dropdex.api.knowledge_base import connect
from dropdex.config.settings import Settings
from dropdex.ledger import Ledger, history
from dropdex.ledger.answers import file_states
from dropdex.ledger.pipeline import indexes, provisional

COMMAND = Path(sys.executable).parent / "dropdex"
_SETTLE_SECONDS = 3  # The watcher waits for further changes to a file that is newer than this.


@dataclass(frozen=True)
class Import:
    seconds: float  # From the command's start to its exit.
    working_seconds: float  # From the first job's result until the last file is searchable.
    chunks: int
    usage: Usage

    @property
    def rate(self) -> float:
        return self.chunks / self.working_seconds


class Project:
    def __init__(self, root: Path, stand_in: bool = False) -> None:
        settings = Settings(root)
        self.root, self.knowledge = root, settings.knowledge
        self.knowledge.mkdir(parents=True, exist_ok=True)
        self.env = {**os.environ, "DROPDEX_LISTEN": "127.0.0.1:0"}
        if stand_in:
            shutil.copy(Path(__file__).with_name("stand_in.py"), root)
            (root / "dropdex.toml").write_text(
                '[embedder]\nprovider = "custom"\nconfig.embedding_callable = "stand_in:StandIn"\n'
            )
        embedders.prepare(
            embedders.describe(settings), settings
        )  # Download the model outside the timed part.
        self.kb, self._ledger, self._log = connect(root), Ledger(settings.state), root / "log"

    def run(self, *arguments: str) -> tuple[float, str]:
        return timed([COMMAND, "-C", self.root, *arguments], self.env)

    def total(self, name: str) -> int:
        """One of the ledger's running totals: files parsed or indexed, or chunks embedded."""
        with self._ledger.snapshot() as db:
            return round(history.totals(db).get(name, 0))

    def answering(self) -> int:
        """How many files a search can return, by keywords at least."""
        with self._ledger.snapshot() as db:
            index = indexes.live(db)
            return provisional.count(db, index.id) + self.total("indexed") if index else 0

    def texts(self) -> list[str]:
        """Every distinct chunk."""
        paths = [file.path for file in self.kb.status().files]
        with self._ledger.snapshot() as db:
            (index,) = indexes.active(db)
            return list({c.text: 0 for path in paths for c in file_states.chunks(db, index.id, path, 0, -1)})

    def settle(self) -> list[Path]:
        """Wait until the watcher would take the files at once, and return them."""
        files = [path for path in self.knowledge.rglob("*") if path.is_file()]
        time.sleep(max(0, max(path.stat().st_ctime for path in files) + _SETTLE_SECONDS - time.time()))
        return files

    def first_sync(self) -> Import:
        files = self.settle()
        began, first, last = time.monotonic(), None, None
        with self.started("sync") as process:
            usage = Usage(process.pid)
            while process.poll() is None:
                usage.sample()
                for _ in range(5):
                    before = time.monotonic()
                    time.sleep(0.05)
                    if first is None and (self.total("parsed") or self.total("embedded")):
                        first = before
                    if last is None and first and self.total("indexed") == len(files):
                        last = time.monotonic()
                        usage.sample()
                    if process.poll() is not None:
                        break
            ended = time.monotonic()
        if process.returncode or not first or self.total("indexed") != len(files):
            raise InvalidRun(f"`sync` exited {process.returncode}.\n{self._log.read_text()[-2000:]}")
        return Import(ended - began, (last or ended) - first, self.total("embedded"), usage)

    @contextmanager
    def up(self) -> Iterator[Usage]:
        with self.started("up") as process:
            usage = Usage(process.pid)
            until(lambda: (status := self.kb.status()).address and status.workers, "`up` to start", 0.5)
            self.run("sync")
            yield usage

    @contextmanager
    def started(self, *arguments: str) -> Iterator["subprocess.Popen[bytes]"]:
        with self._log.open("wb") as log:
            process = subprocess.Popen(
                [COMMAND, "-C", self.root, *arguments], env=self.env, stdout=log, stderr=log
            )
        with process:
            try:
                yield process
            finally:
                process.terminate()
