import pytest

from dropdex.folder import changes
from dropdex.ledger import provisional, records
from dropdex_workers.scheduler import registry
from tests.daemon.simulation import simulate

FOUND_FAULTS = (953, 1090, 1372, 2108)  # A worker misses a file that is then deferred, or has been moved.


@pytest.mark.parametrize(
    "seeds", [range(30), FOUND_FAULTS, pytest.param(range(30, 400), marks=pytest.mark.slow)], ids=str
)
def test_the_index_comes_to_equal_the_folder_and_the_status_says_when_it_does_not(tmp_path, seeds):
    for seed in seeds:
        simulate(tmp_path / "project", seed)


PLANTED = {
    "leases never expire": (registry, "_MISSED_HEARTBEATS", 10**9),
    "old records are never retired": (records, "retire_others", lambda *_: None),
    "no file answers provisionally": (provisional, "awaiting_keywords", lambda *_: 0),
    "a file is known by its stamp alone": (changes, "_replaced", lambda *_: ({}, False)),
}


@pytest.mark.slow
@pytest.mark.parametrize("fault", PLANTED)
def test_the_simulation_catches_a_planted_fault(tmp_path, monkeypatch, fault):
    monkeypatch.setattr(*PLANTED[fault])
    with pytest.raises(AssertionError, match="Seed"):
        for seed in range(400):
            simulate(tmp_path / "project", seed)
