import pytest

from dropdex import readers
from dropdex.folder import changes
from dropdex.freshness.inspection import Inspection
from dropdex.ledger.answers import filtered_files
from dropdex.ledger.pipeline import provisional, records
from dropdex_workers.scheduler import registry
from tests.daemon.simulation import simulate

FOUND_FAULTS = (953, 1090, 1372, 2108)  # A worker misses a file that is then deferred, or has been moved.


@pytest.mark.parametrize(
    "seeds",
    [range(12), *(pytest.param(range(n, n + 100), marks=pytest.mark.slow) for n in (12, 112, 212))],
    ids=str,
)
def test_the_index_comes_to_equal_the_folder_and_no_answer_holds_withdrawn_text(tmp_path, seeds):
    for seed in seeds:
        simulate(tmp_path / "project", seed)


def test_the_runs_that_once_found_a_fault_pass(tmp_path):
    for seed in FOUND_FAULTS:
        simulate(tmp_path / "project", seed, basic=True)


PLANTED = {
    "leases never expire": (registry, "_MISSED_HEARTBEATS", 10**9),
    "old records are never retired": (records, "retire_others", lambda *_: None),
    "no file answers provisionally": (provisional, "awaiting_keywords", lambda *_: 0),
    "a file is known by its stamp alone": (changes, "_replaced", lambda *_: ({}, False)),
    "answers are not compared with the folder": (Inspection, "_judge", lambda *_, **__: ()),
    "ignored members are not looked for": (Inspection, "_has_ignored_member", lambda *_: False),
    "copies of an archive share their members": (readers, "depends_on", lambda *_: False),
    "an exclude is not applied": (filtered_files, "is_hidden", lambda *_: False),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", PLANTED)
def test_the_simulation_catches_a_planted_fault(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(*PLANTED[fault])
    with pytest.raises(AssertionError, match="Seed"):
        for seed in range(400):
            simulate(tmp_path / "project", seed)
