import pytest

from dropdex.status import build_status
from dropdex_workers.messaging.messages import ReadJob


def history(watcher, path):
    report = build_status(watcher.settings.current(), watcher.ledger, (path,), path, now=watcher.clock.now())
    return [event.event for event in report.files[0].history]


@pytest.mark.parametrize("count", [1, 73, 230])
def test_a_renamed_folder_is_searchable_at_every_moment(watcher, count):
    watcher.fill("old", count)
    watcher.fill("other", 100)
    watcher.settle()
    texts = sorted(watcher.searchable().values())
    watcher.chroma.fault = "down"
    watcher.move("old", "new")
    for _ in range(20):
        watcher.run(0.1, tick=0.1)
        assert sorted(watcher.searchable().values()) == texts
    assert not any(path.startswith("old/") for path in watcher.searchable())


def test_a_moved_file_is_found_by_its_keywords_before_it_is_upserted(watcher):
    watcher.write("old/a.txt", "The lighthouse is painted every spring.")
    watcher.settle()
    watcher.chroma.fault = "down"
    watcher.move("old", "new")
    watcher.run(1)
    query = "SELECT path FROM live_chunks l JOIN keywords_1 k ON k.rowid = l.id"
    assert watcher.ledger.db.execute(query).fetchall() == [("new/a.txt",)]


def test_a_moved_file_keeps_its_history_and_is_not_read_again(watcher):
    watcher.write("old/a.txt", "Some text.")
    watcher.settle()
    watcher.move("old/a.txt", "new/b.txt")
    watcher.settle()
    assert history(watcher, "new/b.txt") == ["found", "indexed", "moved", "indexed"]
    assert sum(isinstance(job, ReadJob) for job in watcher.broker.jobs) == 1
    assert [record.path for record in watcher.chroma.records()] == ["new/b.txt"]


def test_a_file_that_comes_back_elsewhere_a_minute_later_keeps_its_history(watcher):
    watcher.write("a.txt", "Some text.")
    watcher.settle()
    watcher.delete("a.txt")
    watcher.run(60, tick=2)
    watcher.write("b.txt", "Some text.")
    watcher.settle()
    assert history(watcher, "b.txt") == ["found", "indexed", "moved", "indexed"]


def test_a_moved_file_that_failed_is_named_at_its_new_path_and_has_no_text(watcher):
    watcher.write("old/a.json", '{"colour": "green"}')
    watcher.settle()
    watcher.write("old/a.json", b"%PDF-1.4 and nothing else")
    watcher.settle()
    watcher.move("old", "new")
    watcher.settle()
    assert watcher.alerts()["file_failed"].paths == ["new/a.json"] and not watcher.searchable()
