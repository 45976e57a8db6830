"""When each service alert opens, and how soon work resumes."""

from dropdex.errors import Problem
from dropdex.ledger import history
from dropdex.ledger.pipeline.requests import Scan
from dropdex_workers.indexer import maintenance
from dropdex_workers.messaging.messages import ExitCause, ReadJob
from dropdex_workers.runtime import disk


def opens(watcher, kind):
    return watcher.run_until(lambda: kind in watcher.alerts())


def test_a_short_broker_outage_opens_no_alert(watcher):
    watcher.run(2)
    watcher.broker.is_down = True
    watcher.run(2)
    watcher.broker.is_down = False
    watcher.run(30)
    assert not watcher.ever_alerted()


def test_a_broker_outage_names_the_waiting_files_and_ends_with_the_outage(watcher):
    watcher.broker.is_down = True
    watcher.write("a.txt", "Some text.")
    assert 3 <= opens(watcher, "broker_unreachable") <= 4
    assert watcher.alerts()["broker_unreachable"].paths == ["a.txt"]
    watcher.run(60, tick=2)
    watcher.broker.is_down = False
    assert watcher.settle() <= 3 and not watcher.alerts()
    assert watcher.ever_alerted() == {"broker_unreachable"}


def test_a_broker_that_swallows_messages_is_reported(watcher):
    watcher.run(2)
    watcher.broker.copies = lambda message: 0
    assert opens(watcher, "broker_unreachable") <= 16


def test_without_a_worker_files_wait_and_an_alert_opens(watcher):
    watcher.worker.is_running = False
    watcher.write("a.txt", "Some text.")
    assert 25 <= opens(watcher, "no_workers") <= 26
    assert watcher.status().files[0].problem.code == "no_workers"
    watcher.worker.is_running = True
    watcher.settle()
    assert not watcher.alerts()


def test_a_worker_of_another_release_gets_no_job(watcher):
    watcher.worker.release = "0.0.1"
    watcher.write("a.txt", "Some text.")
    opens(watcher, "no_workers")
    assert "0.0.1" in watcher.alerts()["no_workers"].message and not watcher.broker.jobs


def test_a_worker_of_this_version_with_other_readers_gets_no_job(watcher):
    watcher.worker.readers = "1/t1"
    watcher.write("a.txt", "Some text.")
    opens(watcher, "no_workers")
    assert "other readers" in watcher.alerts()["no_workers"].message and not watcher.broker.jobs


def test_workers_without_the_folder_get_no_read_job(watcher):
    watcher.worker.has_folder = False
    watcher.write("a.txt", "Some text.")
    opens(watcher, "no_workers")
    assert not any(isinstance(job, ReadJob) for job in watcher.broker.jobs)


def test_workers_that_die_loading_the_model_open_an_alert(watcher):
    deaths = iter([ExitCause.CRASHED] * 3)
    watcher.worker.outcome = lambda job: next(deaths, "hold")
    opens(watcher, "embedder_unavailable")
    assert "die while they load" in watcher.alerts()["embedder_unavailable"].message


def test_refused_upserts_open_an_alert_and_an_edit_answers_by_keywords(watcher):
    watcher.write("a.txt", "The old text.")
    watcher.settle()
    watcher.chroma.fault = "refuses"
    watcher.write("a.txt", "The new text.")
    assert opens(watcher, "upsert_failed") <= 4
    assert watcher.provisional() == {"a.txt": "The new text."}


def test_upserts_back_off_to_five_seconds_and_resume_within_that(watcher):
    watcher.chroma.fault = "refuses"
    watcher.write("a.txt", "Some text.")
    watcher.run(20)
    before = len(watcher.chroma.upserts)
    watcher.run(100)
    assert len(watcher.chroma.upserts) - before == 20
    watcher.chroma.fault = None
    assert watcher.settle() <= 5 and not watcher.alerts()


def test_a_request_ends_the_back_off(watcher):
    watcher.chroma.fault = "refuses"
    watcher.write("a.txt", "Some text.")
    watcher.run_until(lambda: len(watcher.chroma.upserts) == 7)
    watcher.chroma.fault = None
    watcher.request(Scan())
    assert watcher.settle() <= 1


def test_an_idle_store_may_be_down_for_a_minute_without_an_alert(watcher):
    watcher.run(2)
    watcher.chroma.fault = "down"
    assert 60 <= opens(watcher, "upsert_failed") <= 72
    watcher.chroma.fault = None
    assert watcher.run_until(lambda: not watcher.alerts()) <= 6


def test_upserts_shrink_until_they_are_accepted(watcher):
    watcher.chroma.max_batch = 10
    paths = watcher.fill("a", 40)
    watcher.settle()
    assert set(watcher.searchable()) == paths


def test_lost_records_are_written_again_without_embedding(watcher):
    paths = watcher.fill("a", 5)
    watcher.settle()
    jobs = len(watcher.broker.jobs)
    watcher.chroma.collections.clear()
    assert watcher.run_until(watcher.chroma.records) <= 11
    assert {record.path for record in watcher.chroma.records()} == paths and len(watcher.broker.jobs) == jobs
    assert watcher.ever_alerted() == {"index_damaged"} and not watcher.alerts()


def test_a_write_that_lands_after_its_file_was_deleted_is_removed(watcher):
    watcher.write("a.txt", "Some text.")
    watcher.settle()
    ((records),) = watcher.chroma.collections.values()
    late = dict(records)
    watcher.delete("a.txt")
    watcher.run_until(lambda: not records)
    records.update(late)
    assert watcher.run_until(lambda: not records) <= 11


def test_a_full_disk_pauses_indexing_until_there_is_room(watcher, monkeypatch):
    with monkeypatch.context() as patch:
        patch.setattr(disk, "low_disk", lambda settings: Problem("disk_low", "It is full.", "Make room."))
        opens(watcher, "disk_low")
        watcher.write("a.txt", "Some text.")
        watcher.run(60, tick=2)
        assert not watcher.searchable() and watcher.ever_alerted() == {"disk_low"}
    assert watcher.settle() <= 2 and not watcher.alerts()


def test_the_store_is_rebuilt_once_it_has_had_more_deletes_than_records(watcher, monkeypatch):
    def edit_all(edition):
        for n in range(10):
            watcher.write(f"{n}.txt", f"Edition {edition} of file {n}.")
        watcher.run(12, tick=2)
        return next(iter(watcher.chroma.collections.values()))

    monkeypatch.setattr(maintenance, "_MIN_DELETES_TO_REBUILD", 5)
    first = edit_all(1)
    assert edit_all(2) is first
    assert edit_all(3) is not first
    assert len(watcher.chroma.records()) == 10 and not watcher.ever_alerted()


def test_damage_on_a_shared_chroma_names_the_project_id(watcher):
    watcher.fill("a", 1)
    watcher.settle()
    watcher.chroma.collections.clear()
    watcher.chroma.fault = "refuses"
    opens(watcher, "index_damaged")
    assert watcher.context.project_id in watcher.alerts()["index_damaged"].remedy


def test_a_copy_with_a_new_id_fills_its_own_collection_without_embedding(watcher):
    watcher.fill("a", 3)
    watcher.settle()
    (watcher.root / ".dropdex/id").write_text("0123456789ab")
    watcher.restart()
    watcher.run(15)
    assert [len(records) for records in watcher.chroma.collections.values()] == [3, 3]
    assert history.totals(watcher.ledger.db)["embedded"] == 3 and not watcher.ever_alerted()


def test_a_write_that_fails_among_others_is_not_recorded_and_opens_the_alert(watcher):
    watcher.configure("chroma_batch = 8")
    watcher.restart()
    watcher.chroma.refused_path = "a/7.txt"
    paths = watcher.fill("a", 48)
    opens(watcher, "upsert_failed")
    assert set(watcher.live()) == {record.path for record in watcher.chroma.records()} < paths
    watcher.chroma.refused_path = None
    watcher.settle()
    assert set(watcher.live()) == paths and not watcher.alerts()


def test_a_person_is_told_once_when_the_ledger_cannot_be_written(watcher, hook):
    watcher.configure(f'alert_urls = ["{hook.url}"]')
    watcher.run(2)
    watcher.ledger.db.execute("PRAGMA query_only = ON")
    watcher.write("a.txt", "Some text.")
    watcher.run(5)
    assert not hook.bodies
    watcher.run(60)
    assert [(body["severity"], "readonly" in body["message"]) for body in hook.bodies] == [("critical", True)]
