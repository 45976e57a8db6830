"""The watcher: wires its threads together, and runs them for `watch` and for `sync` alike."""

import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from dropdex import state
from dropdex.alerts import outbox, wording
from dropdex.errors import DropdexError
from dropdex.ledger import Ledger, alerts, notes
from dropdex.settings_file import LiveSettings
from dropdex_workers.broker import Broker
from dropdex_workers.courier import Courier
from dropdex_workers.keeper import Keeper
from dropdex_workers.lookout import Lookout
from dropdex_workers.run import Run
from dropdex_workers.scheduler import Scheduler
from dropdex_workers.store_link import StoreLink
from dropdex_workers.upkeep import Upkeep
from dropdex_workers.writer import Writer

# A change to one of these restarts the watcher. Any other takes effect at once.
_WIRING = (
    "state_dir",
    "broker_url",
    "chroma_url",
    "chroma_headers",
    "chroma_timeout",
    "listen",
    "log_format",
)


class Watcher:
    """Needs the project's lock, and a ledger from `open_ledger`."""

    def __init__(self, settings: LiveSettings, ledger: Ledger, *, stays: bool, has_own_worker: bool) -> None:
        self._started_with = settings()
        self.run = run = Run(settings, ledger, state.project_id(settings().state) or "", stays)
        self._broker = Broker(settings())
        self._lookout, self._courier, link = Lookout(run), Courier(run), StoreLink(run)
        self._writer, self._keeper = Writer(run, link), Keeper(run, link)
        self._scheduler = Scheduler(run, self._broker, self._lookout, self._writer, has_own_worker)
        self._upkeep = Upkeep(run, self._lookout, self._scheduler, self._writer, self._keeper)
        self._round_at = 0.0
        # A `sync` begins with requests, so it looks for them more often at first.
        self._eager_until = 0 if stays else time.monotonic() + 5

    @contextmanager
    def running(self) -> Iterator[None]:
        run = self.run
        run.attempt("upkeep", lambda: self._upkeep.check_disk(run.settings()))
        with run.ledger.transaction() as db:
            for note in (notes.PULSE, notes.ADDRESS, notes.CHROMA, notes.UNSETTLED):
                note.set(db, None)
            for row in alerts.select(db):  # The threads that had these are gone.
                if row.kind == "internal_error":
                    alerts.resolve(db, row.kind, time.time(), row.cause)
        outbox.register(run.ledger, run.settings(), time.time())
        self._upkeep.check_embedder(run.settings())
        self._broker.define("dropdex.upsert", object, lambda _: self._writer.upsert())
        try:
            run.loop("store keeper", self._tend_store)
            run.loop("scheduler", self._scheduler.step)
            run.loop("lookout", self._lookout.step)
            run.loop("receiver", self._scheduler.receive)
            run.loop("index worker", self._serve_index_queue)
            run.loop("courier", self._courier.step)
            run.loop("upkeep", self._keep_up)
            if run.stays:
                run.loop("heartbeat", self._beat)
            yield
        finally:
            run.stopping.set()
            with suppress(DropdexError):
                self._keeper.close()
            with suppress(DropdexError):
                self._broker.withdraw(run.project_id)
            if not run.stays and not run.damage:
                self._courier.finish()

    @property
    def must_restart(self) -> bool:
        now = self.run.settings()
        return bool(self.run.damage) or any(
            getattr(now, key) != getattr(self._started_with, key) for key in _WIRING
        )

    def _tend_store(self) -> None:
        self._keeper.step()
        # Our Chroma would be killed with this thread, perhaps in mid-write.
        while self.run.stopping.is_set():
            time.sleep(60)

    def _serve_index_queue(self) -> None:
        self._broker.worker(self._writer.queue, pool_cls="solo", concurrency=1).start()
        self.run.stopping.wait(1)  # The broker is away, which the scheduler reports.

    def _keep_up(self) -> None:
        self._upkeep.pass_on_requests()
        if time.time() >= self._round_at:
            self._round_at = time.time() + 1
            self._upkeep.round()
        self.run.stopping.wait(0.03 if time.monotonic() < self._eager_until else 0.2)

    def _beat(self) -> None:
        if self.run.settings().heartbeat_url:
            with self.run.ledger.snapshot() as db:
                pulse = notes.PULSE.get(db)
                works = bool(
                    pulse and pulse.workers and time.time() - pulse.at < 15 and wording.pipeline_works(db)
                )
            self._courier.beat(works)
        self.run.stopping.wait(1)
