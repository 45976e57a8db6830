from dropdex.folder import Entry
from dropdex_workers.settling import Arrivals


def entry(size, changed_at):
    return Entry(f"{size}:{changed_at}", size, changed_at)


def names(batch):
    return [name for name, _ in batch]


def test_a_file_is_ripe_only_once_it_has_stopped_changing():
    arrivals = Arrivals()
    for step in range(100):
        now = 100.05 + step / 10
        arrivals.notice(b"log", entry(step, now), now, settle=0.25)
        assert arrivals.next_batch(now + 0.09) == []
    assert arrivals.slow(now) == [b"log"] and not arrivals.imminent(now)
    assert names(arrivals.next_batch(now + 0.3)) == [b"log"]


def test_a_clock_of_whole_seconds_makes_the_wait_longer():
    arrivals = Arrivals()
    arrivals.notice(b"fat", entry(1, 100.0), 100.2, settle=0.25)
    assert arrivals.next_batch(101.5) == [] and names(arrivals.next_batch(103)) == [b"fat"]


def test_a_fresh_file_overtakes_a_backlog_that_goes_in_full_batches():
    arrivals = Arrivals()
    for n in range(1000):
        arrivals.notice(b"%d" % n, entry(n, 1.5), 100, settle=0.25)
    assert names(arrivals.next_batch(100)) == [b"%d" % n for n in range(200)]
    arrivals.notice(b"huge", entry(10**8, 100.5), 100.5, settle=0.25)
    arrivals.notice(b"fresh", entry(5000, 101.5), 101.5, settle=0.25)
    assert names(arrivals.next_batch(102)) == [b"fresh"]


def test_a_file_that_never_comes_to_rest_is_named_in_the_end():
    arrivals = Arrivals()
    for now in (100.5, 400.5, 701.5):
        arrivals.notice(b"log", entry(now, now), now, settle=0.25)
    ((_, file),) = arrivals.next_batch(now)
    assert "ten minutes" in file.entry.problem.message
